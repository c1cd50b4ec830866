//! A route's SQL, split around its parameters so that no argument ever becomes text of a statement.

use std::borrow::Cow;

use serde_json::Value;

use crate::call::Args;
use crate::diagnostic::Span;

pub const DEFAULT_ROWS: usize = 100;
pub const MAX_ROWS: usize = 1000;

pub struct Sql {
    /// An index into the plan's databases.
    pub database: usize,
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

#[derive(Default)]
pub struct Statement {
    pub span: Span,
    /// The text with one marker for each slot: `$n` on PostgreSQL, otherwise `?`.
    pub text: String,
    /// Where the main statement starts, if common tables that write come before it.
    pub after_writing_tables: Option<usize>,
    pub slots: Vec<Slot>,
    /// The table or view that it changes.
    pub target: Option<String>,
    /// A SELECT or its like, whose rows are no changes.
    pub only_queries: bool,
    /// An UPDATE or DELETE with no condition.
    pub changes_every_row: bool,
    pub changes_schema: bool,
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
    pub name: String,
    pub usage: Usage,
    pub declared: Option<Scalar>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Value,
    /// Alone in `IN (...)`, where an array stands for its items.
    List,
    /// Before `IS NULL` or `IS NOT NULL`.
    NullTest,
}

/// The types that PostgreSQL gives a literal. Any other value is typed by where it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Integer,
    Number,
    Boolean,
}

impl Sql {
    /// Each statement, and whether it is the one that gives the result.
    pub fn in_order(&self) -> impl Iterator<Item = (&Statement, bool)> {
        self.statements.iter().zip(
            (0..self.statements.len())
                .rev()
                .map(|following| following == 0),
        )
    }

    /// Whether MySQL may commit while it runs, as it does for a procedure's own COMMIT or a change of schema.
    pub fn may_commit(&self) -> bool {
        self.statements
            .iter()
            .any(|statement| !statement.only_queries && statement.target.is_none())
    }
}

impl Statement {
    /// The text with a marker for each item of each list, and `empty` for a list of none. `marker`
    /// may give something other than `?` for a value.
    pub fn expanded(
        &self,
        args: &Args,
        empty: &str,
        marker: fn(&Value) -> Option<String>,
    ) -> Cow<'_, str> {
        let mut text = Cow::from(&self.text);
        for slot in self.slots.iter().rev() {
            let markers = match slot.list(args) {
                Some([]) => Some(empty.into()),
                Some(items) => Some(
                    items
                        .iter()
                        .map(|item| marker(item).unwrap_or("?".into()))
                        .collect::<Vec<_>>()
                        .join(","),
                ),
                None => marker(&args[slot.param]),
            };
            if let Some(markers) = markers {
                text.to_mut().replace_range(slot.at..=slot.at, &markers);
            }
        }
        text
    }

    /// The value of each `?` of the expanded text.
    pub fn values<'a>(&'a self, args: &'a Args) -> impl Iterator<Item = &'a Value> {
        self.slots.iter().flat_map(|slot| {
            slot.list(args)
                .unwrap_or(std::slice::from_ref(&args[slot.param]))
        })
    }
}

impl Slot {
    fn list<'a>(&self, args: &'a Args) -> Option<&'a [Value]> {
        args[self.param]
            .as_array()
            .filter(|_| self.usage == Usage::List)
            .map(Vec::as_slice)
    }
}
