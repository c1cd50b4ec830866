//! Runs a whole test in one transaction that is never committed.
//!
//! Each call runs after a savepoint, and its commit only moves that savepoint. So the server itself
//! undoes the test when the connection ends, however it ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures_util::future::LocalBoxFuture;

use super::{Link, Server, Settings, settings_script};
use crate::call::Failure;
use crate::dialect::Engine;
use crate::dialect::lex::{Lexeme, lex};
use crate::sources::sql::Role;
use crate::sources::sql::error::DriverError;
use crate::sources::sql::isolation::{Contents, Isolation};
use crate::sources::sql::link::Link as _;
use crate::sources::sql::pool::Pool;

const NEXT_CALL: &str = "RELEASE routegate_call; SAVEPOINT routegate_call";

/// While the test waits for a lock, the server's other users may wait behind it.
const LOCK_TIMEOUT: &str = "SET LOCAL lock_timeout = '5s'";

/// A rollback does not take back `nextval`. But altering a sequence moves it to a new file, and a
/// rollback discards that file.
const PROTECT_SEQUENCES: &str = "
DO $$
DECLARE
  found record;
BEGIN
  FOR found IN SELECT c.oid::regclass AS name, s.seqincrement AS step, pg_has_role(c.relowner, 'USAGE') AS is_own
    FROM pg_catalog.pg_sequence s JOIN pg_catalog.pg_class c ON c.oid = s.seqrelid
    WHERE c.relpersistence <> 't' ORDER BY c.oid
  LOOP
    IF NOT found.is_own THEN
      RAISE insufficient_privilege USING MESSAGE = format(
        'a test that writes could advance the sequence %s for good; connect as its owner', found.name);
    END IF;
    EXECUTE format('ALTER SEQUENCE %s INCREMENT BY %s', found.name, found.step);
  END LOOP;
END $$";

/// Renames each schema that has objects, and puts an empty one in its place if it is on the search
/// path. So even a name with its schema finds only what the test has made. Extensions stay usable.
const HIDE_SCHEMAS: &str = "
DO $$
DECLARE
  path name[] := current_schemas(false);
  found record;
  extension name;
BEGIN
  FOR found IN SELECT n.oid, n.nspname AS name FROM pg_catalog.pg_namespace n
    WHERE n.nspname !~ '^(pg_|information_schema$)' AND (n.nspname = ANY(path) OR pg_has_role(n.nspowner, 'USAGE'))
      AND EXISTS (SELECT FROM pg_catalog.pg_depend d
        WHERE d.refclassid = 'pg_namespace'::regclass AND d.refobjid = n.oid
          AND d.classid NOT IN ('pg_extension'::regclass, 'pg_default_acl'::regclass)
          AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend e WHERE (e.classid, e.objid, e.deptype) = (d.classid, d.objid, 'e')))
    ORDER BY n.oid
  LOOP
    EXECUTE format('ALTER SCHEMA %I RENAME TO %I', found.name, 'routegate_hidden_' || found.oid);
    CONTINUE WHEN found.name <> ALL(path);
    EXECUTE format('CREATE SCHEMA %I', found.name);
    FOR extension IN SELECT extname FROM pg_catalog.pg_extension
      WHERE extnamespace = found.oid AND pg_has_role(extowner, 'USAGE') ORDER BY oid
    LOOP
      BEGIN
        EXECUTE format('ALTER EXTENSION %I SET SCHEMA %I', extension, found.name);
      EXCEPTION WHEN insufficient_privilege OR feature_not_supported OR undefined_object THEN
        EXECUTE format('DROP EXTENSION IF EXISTS %1$I CASCADE; CREATE EXTENSION %1$I SCHEMA %2$I CASCADE', extension, found.name);
      END;
    END LOOP;
  END LOOP;
END $$";

/// Checks what a commit would check, and then defers it again for the next call.
const CHECK_DEFERRED: &str = "
SET CONSTRAINTS ALL IMMEDIATE;
DO $$
DECLARE
  names text := (SELECT string_agg(DISTINCT format('%s.%I', connamespace::regnamespace, conname), ', ')
    FROM pg_catalog.pg_constraint WHERE condeferred AND has_schema_privilege(connamespace, 'USAGE'));
BEGIN
  IF names IS NOT NULL THEN
    EXECUTE 'SET CONSTRAINTS ' || names || ' DEFERRED';
  END IF;
END $$";

/// The server refuses a COMMIT inside EXECUTE, however the script spells it. It also refuses a text
/// that ends with SELECT INTO, so another statement follows the script.
const RUN_SCRIPT: &str = "
DO $$
DECLARE
  hidden text;
BEGIN
  EXECUTE current_setting('routegate.script') || chr(10) || '; SELECT 1';
EXCEPTION
  WHEN undefined_object OR undefined_function THEN
    hidden := (SELECT string_agg(extname, ', ' ORDER BY extname) FROM pg_catalog.pg_extension
      WHERE starts_with(extnamespace::regnamespace::text, 'routegate_hidden_'));
    IF hidden IS NULL THEN RAISE; END IF;
    RAISE USING ERRCODE = SQLSTATE, MESSAGE = format(
      '%s; a test that starts empty cannot use these extensions unless it connects as their owner: %s', SQLERRM, hidden);
  WHEN feature_not_supported THEN
    IF NOT starts_with(SQLERRM, 'EXECUTE of transaction') THEN RAISE; END IF;
    RAISE USING ERRCODE = SQLSTATE, MESSAGE =
      'the test runs in one transaction, so a script can have no transaction commands but a plain BEGIN, COMMIT or END';
END $$";

/// What the driver knows of a test's transaction.
#[derive(Default)]
pub struct TestTransaction {
    has_begun: AtomicBool,
    protects_sequences: AtomicBool,
}

/// Returns a pool whose only connection is in the test's transaction.
pub async fn isolate(
    name: &str,
    settings: Settings,
    contents: Contents,
) -> Result<Arc<Pool<Link>>, String> {
    let server = Server {
        test: Some(Arc::default()),
        ..Server::new(settings)
    };
    let pool = Pool::new(name, server, 1);
    drop(pool.lease().await.map_err(|error| error.to_string())?);
    if contents == Contents::Empty {
        let hidden = pool.run_script(HIDE_SCHEMAS).await;
        hidden
            .map_err(|cause| format!("its own tables cannot be hidden from the test: {cause}"))?;
    }
    Ok(pool)
}

impl Isolation for Arc<Pool<Link>> {
    fn run_script<'a>(&'a self, script: &'a str) -> LocalBoxFuture<'a, Result<(), String>> {
        Box::pin(async move {
            let run = async { self.lease().await?.link().run_test_script(script).await };
            run.await.map_err(|error| error.to_string())
        })
    }
}

impl Link {
    pub(super) async fn begin_test(&mut self, test: &TestTransaction) -> Result<(), DriverError> {
        // Another connection would show the rest of the test other data.
        if test.has_begun.swap(true, Relaxed) {
            let cause = "the test's data ended with its connection, as it does after a timeout";
            return Err(DriverError::Unreachable(cause.into()));
        }
        let settings = settings_script();
        self.run_own(&format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; {settings}; {LOCK_TIMEOUT}; SAVEPOINT routegate_call"
        ))
        .await
    }

    /// Each of these scripts fails outside a transaction, where a statement would commit by itself.
    pub(super) async fn begin_test_call(&mut self, role: Role) -> Result<(), DriverError> {
        self.is_clean = false;
        let test = self.test.clone();
        let test = test.ok_or_else(|| Failure::internal("the connection is in no test"))?;
        self.run_own(NEXT_CALL).await?;
        if role == Role::Reader {
            return self.run_own("SET LOCAL transaction_read_only = on").await;
        }
        if !test.protects_sequences.load(Relaxed) {
            self.run_own(&format!("{PROTECT_SEQUENCES}; {NEXT_CALL}"))
                .await?;
            test.protects_sequences.store(true, Relaxed);
        }
        Ok(())
    }

    pub(super) async fn commit_test_call(&mut self) -> Result<(), DriverError> {
        let (reset, settings) = (self.reset_script(), settings_script());
        self.run_own(&format!(
            "{CHECK_DEFERRED}; {reset}; {settings}; {LOCK_TIMEOUT}; {NEXT_CALL}"
        ))
        .await?;
        self.mark_clean();
        Ok(())
    }

    pub(super) async fn roll_back_test_call(&mut self) -> Result<(), DriverError> {
        self.run_own("ROLLBACK TO routegate_call; SELECT pg_catalog.pg_advisory_unlock_all()")
            .await?;
        self.mark_clean();
        Ok(())
    }

    async fn run_test_script(&mut self, script: &str) -> Result<(), DriverError> {
        self.begin_test_call(Role::Writer).await?;
        let store = "SELECT pg_catalog.set_config('routegate.script', $1, true)";
        self.wire.parse(super::wire::UNNAMED, store, &[])?;
        let script = without_own_transaction(script);
        self.wire.execute(super::wire::UNNAMED, [Some(script)])?;
        self.wire.command(RUN_SCRIPT)?;
        self.wire.sync();
        self.wire.finish().await?;
        self.commit().await
    }

    async fn run_own(&mut self, script: &str) -> Result<(), DriverError> {
        self.wire.settle().await?;
        self.wire.script(script)?;
        Ok(self.wire.finish().await?)
    }
}

/// Removes the BEGIN, COMMIT and END that many scripts have, and that the server would refuse here.
fn without_own_transaction(script: &str) -> String {
    let Ok(lexed) = lex(script, Engine::Postgres.dialect()) else {
        return script.into();
    };
    let is_end = |lexeme: &Lexeme| &script[lexeme.range.clone()] == ";";
    let mut kept = script.to_owned();
    let mut is_in_function = false;
    for statement in lexed.lexemes.split(is_end) {
        // The body of a function in standard SQL has an END of its own.
        let opens_body =
            |words: &[Lexeme]| words[0].is("BEGIN") && words[1].is("ATOMIC") && !words[2].is("END");
        if is_in_function || statement.windows(3).any(opens_body) {
            is_in_function = !matches!(statement, [only] if only.is("END"));
        } else if let [first, rest @ ..] = statement
            && let Some(last) = statement.last()
            && first.is_any(&["BEGIN", "START", "COMMIT", "END"])
            && rest
                .iter()
                .all(|word| word.is_any(&["TRANSACTION", "WORK"]))
        {
            let range = first.range.start..last.range.end;
            kept.replace_range(range.clone(), &" ".repeat(range.len()));
        }
    }
    kept
}
