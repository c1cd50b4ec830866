//! Column types, sorted by how their values are written and compared.

use crate::plan::Engine;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    Integer,
    Number,
    /// Of four bytes, so that it equals no wider number that is written the same.
    Single,
    /// Exact, and perhaps with more digits than a JSON number has.
    Decimal,
    Boolean,
    Text,
    Date,
    /// A date and time with no zone.
    Moment,
    ZonedMoment,
    /// Has a text form that the database reads, as a UUID does.
    Spelt,
    Bytes,
    /// SQLite knows no type for it, so it would not take `'5'` for 5.
    Untyped,
    Json,
    /// An array of plain values.
    List,
    /// Geometry, ranges and the like.
    #[default]
    Other,
}

impl Kind {
    pub(super) fn of(declared: &str, engine: Engine) -> Self {
        let declared = declared.to_ascii_lowercase();
        let has = |parts: &[&str]| parts.iter().any(|part| declared.contains(part));
        match declared.split(['(', ' ']).next().unwrap_or_default() {
            _ if let Some(item) = declared.strip_suffix("[]") => match Self::of(item, engine) {
                Self::Bytes | Self::Json | Self::Other => Self::Other,
                _ => Self::List,
            },
            "json" | "jsonb" => Self::Json,
            "character" => Self::Text,
            "" | "any" => Self::Untyped,
            "bigint" if has(&["unsigned"]) && engine == Engine::Mysql => Self::Decimal,
            "bit" if engine == Engine::Mysql => Self::Integer,
            "numeric" | "decimal" if engine != Engine::Sqlite => Self::Decimal,
            "real" | "float" if engine != Engine::Sqlite => Self::Single,
            "timestamp" if has(&["with time zone"]) => Self::ZonedMoment,
            "tinyint" | "smallint" | "mediumint" | "int" | "integer" | "bigint" | "year" => {
                Self::Integer
            }
            "numeric" | "decimal" | "real" | "float" | "double" => Self::Number,
            "boolean" | "bool" => Self::Boolean,
            "date" => Self::Date,
            "datetime" | "timestamp" => Self::Moment,
            "time" | "uuid" | "enum" | "set" | "inet" | "cidr" | "macaddr" | "interval" => {
                Self::Spelt
            }
            "bytea" | "binary" | "varbinary" | "blob" | "tinyblob" | "mediumblob" | "longblob" => {
                Self::Bytes
            }
            "text" | "char" | "varchar" | "tinytext" | "mediumtext" | "longtext" => Self::Text,
            _ if engine != Engine::Sqlite || has(&["json"]) => Self::Other,
            // SQLite takes any word for a type, and goes by its parts.
            _ if has(&["int"]) => Self::Integer,
            _ if has(&["char", "clob", "text"]) => Self::Text,
            _ => Self::Spelt,
        }
    }
}
