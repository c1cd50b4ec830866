//! How the gateway's own state is stored in a SQLite file.

use super::Sqlite;
use crate::dialect::standard::either_case;
use crate::dialect::{StoreDialect, StoreSetup};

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
}
