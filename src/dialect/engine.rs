//! The list of database engines, and the dialect of each.

use super::Dialect;
use super::mysql::Mysql;
use super::postgres::Postgres;
use super::sqlite::Sqlite;

/// A kind of database. It has no `PartialEq` on purpose: code that depends on the engine asks its
/// [`Dialect`], so that a new engine gets no other engine's behaviour by accident.
#[derive(Clone, Copy, Debug)]
pub enum Engine {
    Sqlite,
    Postgres,
    Mysql,
}

impl Engine {
    pub const ALL: [Self; 3] = [Self::Sqlite, Self::Postgres, Self::Mysql];

    /// The engine that is built into the program. It stores the state in a folder, and replaces
    /// every database in `routegate test`.
    pub const EMBEDDED: Self = Self::Sqlite;

    /// The engine of the state database that replicas share.
    pub const STATE_SERVER: Self = Self::Postgres;

    pub fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::Sqlite => &Sqlite,
            Self::Postgres => &Postgres,
            Self::Mysql => &Mysql,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dialect::quoted;

    #[test]
    fn the_engines_of_the_state_can_store_it() {
        assert!(Engine::EMBEDDED.dialect().store().is_some());
        assert!(Engine::STATE_SERVER.dialect().store().is_some());
    }

    #[test]
    fn an_engine_with_business_data_uses_standard_quotes() {
        for data in Engine::ALL
            .iter()
            .filter_map(|engine| engine.dialect().data())
        {
            assert_eq!(data.quote_name("a\"b"), quoted("a\"b"), "{}", data.key());
        }
    }

    #[test]
    fn no_route_can_end_its_transaction_or_change_its_connection() {
        for engine in Engine::ALL {
            for verb in [
                "BEGIN", "COMMIT", "ROLLBACK", "SET", "PRAGMA", "ATTACH", "USE",
            ] {
                let mut allowed = engine.dialect().verbs().all();
                assert!(!allowed.any(|other| other == verb), "{engine:?} {verb}");
            }
        }
    }

    #[test]
    fn no_query_can_call_a_function_that_reaches_outside_its_arguments() {
        let unsafe_functions = [
            "",
            "load_extension",
            "readfile",
            "zeroblob",
            "pg_read_file",
            "pg_sleep",
            "nextval",
            "set_config",
            "current_setting",
            "query_to_xml",
        ];
        for data in Engine::ALL
            .iter()
            .filter_map(|engine| engine.dialect().data())
        {
            for name in unsafe_functions {
                assert!(!data.allows_function(name), "{} {name}", data.key());
            }
        }
    }
}
