//! The list of database engines, and the dialect of each.

use super::Dialect;
use super::mysql::Mysql;
use super::postgres::Postgres;
use super::sqlite::Sqlite;

/// A kind of database. It has no `PartialEq` on purpose: code that depends on the engine asks its
/// [`Dialect`], so that a new engine gets no other engine's behaviour by accident.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
