//! A route's SQL, split around its parameters so that no argument ever becomes text of a statement.

use std::ops::Range;

use crate::diagnostic::Span;

/// The number of rows that a route returns if the caller sends no `limit`.
pub const DEFAULT_ROWS: usize = 100;
/// The largest `limit` that a caller can send.
pub const MAX_ROWS: usize = 1000;

/// The compiled `sql` section of a route.
#[derive(Clone)]
pub struct Sql {
    /// An index into the plan's databases.
    pub database: usize,
    /// There is at least one statement. They run in one transaction, and the last one gives the
    /// result.
    pub statements: Vec<Statement>,
    pub shape: Shape,
    /// The maximum number of rows that all the statements together may change.
    pub max_affected: Option<u64>,
}

/// The form of a SQL route's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A list of rows. `limit` is the index of the argument that the gateway added to limit them.
    Rows { limit: Option<usize> },
    /// A single row.
    Row,
    /// The number of changed rows.
    Affected,
}

/// One SQL statement, with the facts that the compiler found in its text.
#[derive(Clone, Default)]
pub struct Statement {
    pub span: Span,
    /// The text with one marker for each slot: `$n` on PostgreSQL, otherwise `?`.
    pub text: String,
    /// The offset of the main statement, if it follows common table expressions that write.
    pub after_writing_tables: Option<usize>,
    pub slots: Vec<Slot>,
    /// They are in the order of their slots.
    pub optional_filters: Vec<OptionalFilter>,
    /// The table or view that it changes.
    pub target: Option<String>,
    /// Whether it is a SELECT or a similar statement, whose rows do not count as changes.
    pub only_queries: bool,
    /// Whether it may change data that its count of rows leaves out, as `CALL` does.
    pub may_write_uncounted: bool,
    /// Whether it is an UPDATE or a DELETE with no condition.
    pub changes_every_row: bool,
    pub changes_schema: bool,
    pub must_affect: bool,
    pub max_affected: Option<u64>,
    /// The result columns that, according to the text, a JSON function builds.
    pub json_columns: Vec<String>,
    /// How many of its last columns give a row's position for a cursor. They are not sent.
    pub position_columns: usize,
    /// Whether it belongs to a step, so that the statements after it may depend on its result.
    pub is_step: bool,
}

/// One occurrence of `:name` in a statement.
#[derive(Clone)]
pub struct Slot {
    /// An index into the route's arguments. For a step's `:copy.id`, it is past those that its SQL
    /// can use.
    pub param: usize,
    /// The offset of its marker in the statement's text.
    pub at: usize,
    pub name: String,
    pub kind: SlotKind,
    /// The type that the argument's schema declares.
    pub declared: Option<Scalar>,
}

/// A `:name IS NULL` that is an operand of `OR`. The ranges are in its statement's text.
#[derive(Clone)]
pub struct OptionalFilter {
    /// The index of the test's slot.
    pub slot: usize,
    pub test: Range<usize>,
    /// The test together with the `OR` that joins it to the filter.
    pub with_or: Range<usize>,
}

/// How a statement uses a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotKind {
    Value,
    /// The slot is alone in `IN (...)`, where an array is expanded to its items.
    List,
    /// The slot is followed by `IS NULL` or `IS NOT NULL`.
    NullTest,
}

/// The types that PostgreSQL gives to a literal. Any other value gets its type from its position in
/// the statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Integer,
    Number,
    Boolean,
    /// An exact decimal that an earlier step has read, and that is kept as a string.
    Decimal,
}

impl Slot {
    /// If the slot takes an earlier step's result, returns the step's id and the path of the member.
    pub fn reference(&self) -> Option<(&str, &str)> {
        self.name.split_once('.')
    }

    /// Returns the index of the route's argument that fills the slot, if one does.
    pub fn argument(&self) -> Option<usize> {
        self.reference().is_none().then_some(self.param)
    }
}

impl Sql {
    /// Returns each statement, and whether it is the last one, which gives the result.
    pub fn in_order(&self) -> impl Iterator<Item = (&Statement, bool)> {
        let count = self.statements.len();
        self.statements
            .iter()
            .enumerate()
            .map(move |(index, statement)| (statement, index + 1 == count))
    }

    /// Whether some statement is more than a query.
    pub fn changes_data(&self) -> bool {
        self.statements
            .iter()
            .any(|statement| !statement.only_queries || statement.after_writing_tables.is_some())
    }

    pub fn may_write_uncounted(&self) -> bool {
        let mut statements = self.statements.iter();
        statements.any(|statement| statement.may_write_uncounted)
    }

    /// Whether MySQL may commit while it runs, as it does for a procedure's own COMMIT or a change
    /// of schema.
    pub fn may_commit(&self) -> bool {
        self.statements
            .iter()
            .any(|statement| !statement.only_queries && statement.target.is_none())
    }
}
