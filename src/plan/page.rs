//! The pages of a route with `sql`, and the order of their rows.

use crate::call::Args;
use crate::diagnostic::Span;

/// The compiled `page` section of a route with `sql`.
pub struct Page {
    pub span: Span,
    /// The columns of the result that together tell one row from another.
    pub key: Vec<String>,
    /// The columns that a caller may sort by.
    pub sort: Vec<String>,
    /// The index of the argument `cursor`.
    pub cursor_param: usize,
    /// The index of the argument `limit`.
    pub limit_param: usize,
    /// The index of the argument `sort`, if there are columns to sort by.
    pub sort_param: Option<usize>,
}

/// The order of the rows of one call.
pub struct Order<'a> {
    /// The column that the caller chose, if any, and then the rest of the key.
    pub columns: Vec<&'a str>,
    /// Whether the first column is outside the key.
    pub starts_outside_key: bool,
    /// This applies to every column, so that one index serves both directions.
    pub is_descending: bool,
}

impl Page {
    /// Returns the order that a call's argument `sort` asks for.
    pub fn order_of(&self, args: &Args) -> Order<'_> {
        let asked = self.sort_param.and_then(|index| args[index].as_str());
        let reversed = asked.and_then(|asked| asked.strip_prefix('-'));
        let is_asked = |column: &&String| Some(column.as_str()) == reversed.or(asked);
        Order {
            is_descending: reversed.is_some(),
            ..self.ascending(self.sort.iter().find(is_asked))
        }
    }

    pub fn ascending<'a>(&'a self, first: Option<&'a String>) -> Order<'a> {
        let rest = self.key.iter().filter(|column| Some(*column) != first);
        Order {
            columns: first.into_iter().chain(rest).map(String::as_str).collect(),
            starts_outside_key: first.is_some_and(|first| !self.key.contains(first)),
            is_descending: false,
        }
    }

    pub fn uses_argument(&self, index: usize) -> bool {
        [self.cursor_param, self.limit_param].contains(&index) || self.sort_param == Some(index)
    }
}
