//! How the gateway's own state is stored in a SQLite file.

use super::Sqlite;
use crate::dialect::standard::either_case;
use crate::dialect::{FileQueries, StoreDialect, StoreSetup};

impl StoreDialect for Sqlite {
    fn counter_column(&self) -> &'static str {
        "INTEGER PRIMARY KEY AUTOINCREMENT"
    }

    fn setup(&self, tables: &str) -> StoreSetup {
        StoreSetup::File {
            script: format!("{tables}; PRAGMA user_version = 1; PRAGMA journal_mode = WAL"),
        }
    }

    fn format_query(&self) -> &'static str {
        "SELECT user_version AS number FROM pragma_user_version"
    }

    fn upgrade_statements(&self, steps: &str, format: u64) -> Vec<String> {
        let script = format!("{steps}; PRAGMA user_version = {format}");
        script.split(';').map(String::from).collect()
    }

    fn clock_micros(&self) -> &'static str {
        "CAST(unixepoch('subsec') * 1000000 AS INTEGER)"
    }

    fn comment_matches(&self) -> &'static str {
        "comment GLOB ?"
    }

    fn contains_pattern(&self, part: &str) -> String {
        let piece = |letter| match either_case(letter) {
            Some(class) => class,
            None if matches!(letter, '*' | '?' | '[') => format!("[{letter}]"),
            None => letter.into(),
        };
        let pattern: String = part.chars().map(piece).collect();
        format!("*{pattern}*")
    }

    fn json_integer(&self, column: &str, field: &str) -> String {
        format!("({column} ->> '{field}')")
    }

    fn journal_bytes_query(&self) -> &'static str {
        "SELECT (page_count - freelist_count) * page_size AS number \
         FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    }

    fn lock_statement(&self) -> Option<&'static str> {
        None
    }

    fn file_queries(&self) -> Option<FileQueries> {
        Some(FileQueries {
            checkpoint: "PRAGMA wal_checkpoint(PASSIVE)",
            unused_bytes: "SELECT freelist_count * page_size AS number \
                FROM pragma_freelist_count, pragma_page_size",
            quick_check: "PRAGMA quick_check(1)",
            corruption_message: "malformed",
        })
    }
}
