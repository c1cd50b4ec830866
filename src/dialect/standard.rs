//! SQL that several engines write in the same way. A dialect uses a piece only by choosing it.

/// The functions that the query guard allows on every engine so far.
pub(super) const FUNCTIONS: &str = "abs avg ceil ceiling concat concat_ws count cume_dist \
    dense_rank exp first_value floor json_array_length lag last_value lead length ln log log10 \
    lower ltrim max min mod nth_value ntile octet_length percent_rank pow power random rank \
    replace round row_number rtrim sign sqrt string_agg substr substring sum trunc upper";

pub(super) const CLOCKS: &[&str] = &[
    "current_date",
    "current_time",
    "current_timestamp",
    "localtime",
    "localtimestamp",
];

#[rustfmt::skip]
pub(super) const TYPES: &[&str] = &[
    "bigint", "blob", "bool", "boolean", "bytea", "char", "character", "character varying", "date",
    "decimal", "double precision", "float", "float4", "float8", "int", "int2", "int4", "int8",
    "integer", "interval", "json", "jsonb", "numeric", "real", "smallint", "text", "time",
    "timestamp", "timestamp with time zone", "timestamp without time zone", "timestamptz",
    "timetz", "tsquery", "tsvector", "uuid", "varchar",
];

#[rustfmt::skip]
pub(super) const OPERATORS: &[&str] = &[
    "+", "-", "*", "/", "%", "^", "||", "<", "<=", "=", "<>", ">=", ">", "AND", "OR", "IS",
    "IS NOT", "&", "|", "GLOB", "~", "~*", "!~", "!~*", "->", "->>", "#>", "#>>", "@>", "<@", "&&",
    "OVERLAPS", "NOT GLOB", "<<", ">>", "#", "#-", "?", "?|", "?&", "@?", "@@", "^@",
];

/// Quotes a name with double quotes, whatever characters it has.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Joins conditions with AND. With no conditions, the result is always true.
pub fn all_of(conditions: impl IntoIterator<Item = String>) -> String {
    conditions
        .into_iter()
        .reduce(|all, next| format!("{all} AND {next}"))
        .unwrap_or_else(|| "1 = 1".into())
}

pub(super) fn string_literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// What a statement does with a savepoint.
#[derive(Clone, Copy)]
pub enum Savepoint {
    Create,
    RollBack,
    Release,
}

pub(super) fn savepoint(action: Savepoint, name: &str) -> String {
    match action {
        Savepoint::Create => format!("SAVEPOINT {name}"),
        Savepoint::RollBack => format!("ROLLBACK TO {name}"),
        Savepoint::Release => format!("RELEASE {name}"),
    }
}

/// Whether a list of words, separated by spaces, has this word.
pub(super) fn has_word(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// A pattern's character class that matches a letter in either case. Returns `None` if the
/// character has no case.
pub(super) fn either_case(letter: char) -> Option<String> {
    let lower = letter.to_lowercase().next()?;
    let upper = letter.to_uppercase().next()?;
    (lower != upper).then(|| format!("[{letter}{lower}{upper}]"))
}
