//! How the gateway's own state is stored on a PostgreSQL server, which replicas share.

use super::Postgres;
use crate::dialect::standard::either_case;
use crate::dialect::{FileQueries, StoreDialect, StoreSetup};

/// IF NOT EXISTS alone does not settle a race between replicas.
const LOCK_FORMAT: &str = "SELECT pg_advisory_xact_lock(hashtext('routegate_format'))";

const CREATE_FORMAT_TABLE: &str =
    "CREATE TABLE IF NOT EXISTS routegate_format AS SELECT 1 AS version";

/// The account that serves may not be the account that upgrades, so a new table gets the same
/// grants as the journal.
const COPY_GRANTS: &str = "
DO $$ DECLARE own record; BEGIN
  FOR own IN SELECT grantee, privilege_type FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))
    WHERE oid = 'routegate_journal'::regclass
  LOOP
    EXECUTE format('GRANT %s ON routegate_meta, routegate_oauth, routegate_history, routegate_open_writes,
      routegate_requests, routegate_undo_records, routegate_clients, routegate_sign_ins, routegate_grants TO %s',
      own.privilege_type,
      CASE own.grantee WHEN 0 THEN 'PUBLIC' ELSE own.grantee::regrole::text END);
  END LOOP;
END $$";

impl StoreDialect for Postgres {
    fn counter_column(&self) -> &'static str {
        "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"
    }

    fn setup(&self, tables: &str) -> StoreSetup {
        StoreSetup::Server {
            accepts_any_text_query: "SELECT 1 AS number \
                WHERE current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII')",
            encoding_error: "it could not hold every caller's text; create it with ENCODING 'UTF8'",
            exists_query: "SELECT count(to_regclass('routegate_format')) AS number",
            script: format!("{LOCK_FORMAT}; {tables}; {CREATE_FORMAT_TABLE}"),
        }
    }

    fn format_query(&self) -> &'static str {
        "SELECT coalesce(max(version), 0) AS number FROM routegate_format"
    }

    fn upgrade_statements(&self, steps: &str, format: u64) -> Vec<String> {
        let record = format!("UPDATE routegate_format SET version = greatest(version, {format})");
        // While a change of the journal waits for a reader, such as a backup, all writes wait too.
        let script = format!("{LOCK_FORMAT}; SET LOCAL lock_timeout = 250; {steps}; {record}");
        let statements = script.split(';').chain([COPY_GRANTS]);
        statements.map(String::from).collect()
    }

    fn clock_micros(&self) -> &'static str {
        "CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS BIGINT)"
    }

    fn comment_matches(&self) -> &'static str {
        "comment ~ ?"
    }

    fn contains_pattern(&self, part: &str) -> String {
        let piece = |letter| match either_case(letter) {
            Some(class) => class,
            None if letter.is_ascii_punctuation() => format!("\\{letter}"),
            None => letter.into(),
        };
        part.chars().map(piece).collect()
    }

    fn json_integer(&self, column: &str, field: &str) -> String {
        format!("CAST(CAST({column} AS json) ->> '{field}' AS BIGINT)")
    }

    fn journal_bytes_query(&self) -> &'static str {
        "SELECT pg_total_relation_size('routegate_journal') AS number"
    }

    fn lock_statement(&self) -> Option<&'static str> {
        Some("SELECT pg_advisory_xact_lock(CAST(? AS BIGINT))")
    }

    fn file_queries(&self) -> Option<FileQueries> {
        None
    }
}
