//! Column types, grouped by how their values are written and compared.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    Integer,
    Number,
    /// A float of four bytes. It does not equal a wider number that is written the same way.
    Float32,
    /// An exact number, which may have more digits than a JSON number has.
    Decimal,
    Boolean,
    Text,
    Date,
    /// A date and time with no zone.
    LocalDateTime,
    ZonedDateTime,
    /// A type with a text form that the database reads, such as a UUID.
    TextForm,
    Bytes,
    /// The column has no type, so SQLite would not treat `'5'` as 5.
    Untyped,
    Json,
    /// An array of plain values.
    List,
    /// Geometry, ranges and similar types.
    #[default]
    Other,
}

/// A declared type that is not an array, in lower case.
pub(super) struct TypeName<'a>(&'a str);

impl Kind {
    /// Classifies a declared type. `scalar_kind` classifies it, or its items if it is an array.
    pub(super) fn of(declared: &str, scalar_kind: fn(&TypeName) -> Self) -> Self {
        let declared = declared.to_ascii_lowercase();
        let Some(item) = declared.strip_suffix("[]") else {
            return scalar_kind(&TypeName(&declared));
        };
        match Self::of(item, scalar_kind) {
            Self::Bytes | Self::Json | Self::Other => Self::Other,
            _ => Self::List,
        }
    }
}

impl TypeName<'_> {
    pub fn first_word(&self) -> &str {
        self.0.split(['(', ' ']).next().unwrap_or_default()
    }

    pub fn contains_any(&self, parts: &[&str]) -> bool {
        parts.iter().any(|part| self.0.contains(part))
    }

    /// The kind of a type whose name means the same on every engine. Returns `None` for the others.
    pub fn common_kind(&self) -> Option<Kind> {
        Some(match self.first_word() {
            "" | "any" => Kind::Untyped,
            "json" | "jsonb" => Kind::Json,
            "tinyint" | "smallint" | "mediumint" | "int" | "integer" | "bigint" | "year" => {
                Kind::Integer
            }
            "double" => Kind::Number,
            "boolean" | "bool" => Kind::Boolean,
            "date" => Kind::Date,
            "timestamp" if self.contains_any(&["with time zone"]) => Kind::ZonedDateTime,
            "datetime" | "timestamp" => Kind::LocalDateTime,
            "time" | "uuid" | "enum" | "set" | "inet" | "cidr" | "macaddr" | "interval" => {
                Kind::TextForm
            }
            "bytea" | "binary" | "varbinary" | "blob" | "tinyblob" | "mediumblob" | "longblob" => {
                Kind::Bytes
            }
            "text" | "char" | "character" | "varchar" | "tinytext" | "mediumtext" | "longtext" => {
                Kind::Text
            }
            _ => return None,
        })
    }
}
