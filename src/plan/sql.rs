//! A route's SQL, split around its parameters so that no argument ever becomes text of a statement.

use crate::diagnostic::Span;

pub const DEFAULT_ROWS: usize = 100;
pub const MAX_ROWS: usize = 1000;

pub struct Sql {
    /// An index into the plan's sources.
    pub source: usize,
    /// Never empty. Several are one transaction, and the last gives the result.
    pub statements: Vec<Statement>,
    pub shape: Shape,
    /// For all the statements together.
    pub max_affected: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// `limit` is the index of the argument that the gateway added to bound the rows.
    Rows {
        limit: Option<usize>,
    },
    Row,
    Affected,
}

pub struct Statement {
    pub span: Span,
    /// The text with one marker for each slot.
    pub text: String,
    pub slots: Vec<Slot>,
    pub must_affect: bool,
    pub max_affected: Option<u64>,
    /// Result columns that the text shows to be built by a JSON function.
    pub json_columns: Vec<String>,
}

/// One use of `:name`.
pub struct Slot {
    /// An index into the route's arguments.
    pub param: usize,
    /// The offset of its marker in the statement's text.
    pub at: usize,
    /// It stands alone in `IN (...)`, where an array expands.
    pub in_list: bool,
}
