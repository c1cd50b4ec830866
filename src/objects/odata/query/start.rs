//! Asks for only the first rows of a table, for a query that has a limit. This file does no I/O.

use super::MAX_ROWS;
use super::mention::Mention;
use super::source::{Shape, Source};
use crate::objects::query::outline::{FirstRows, Operand, Order, Predicate};
use crate::sources::odata::{Comparison, Edm, Protocol};
use crate::sources::sql::scratch::Datum;

/// A query that needs only the first rows of a table starts with at least so many.
const MIN_START: usize = 200;
/// If they do not fill the result, it tries so many times more before it fetches the whole table.
const START_GROWTH: usize = 25;
/// In a set with this field, a folder has nulls where an item has values, or the reverse.
const IS_FOLDER: &str = "IsFolder";

/// Asks only for the first rows of a source.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    pub rows: usize,
    pub order: Option<&'a Order>,
}

impl Start<'_> {
    /// Whether the service can be asked for only the first rows of this table.
    pub fn suits(self, mention: &Mention, protocol: Protocol) -> bool {
        let Source { set, shape, .. } = &mention.source;
        let Some(order) = self.order else {
            // Which rows come first must not depend on a hidden column.
            let key = &set.row.key;
            let has_visible_key = !key
                .iter()
                .any(|name| mention.entity.head.hidden.contains(name));
            return has_visible_key && !key.is_empty() && !matches!(shape, Shape::Virtual { .. });
        };
        let property = set.row.property(&order.column);
        let property = property.filter(|_| matches!(shape, Shape::Entities));
        property.is_some_and(|property| {
            let may_be_null = match protocol {
                Protocol::OneC => set.row.property(IS_FOLDER).is_some(),
                Protocol::V4 => !property.is_required && !set.row.key.contains(&property.name),
            };
            let sorts_alike = matches!(
                property.edm,
                Edm::Integer
                    | Edm::Int64
                    | Edm::Double
                    | Edm::Decimal
                    | Edm::Date
                    | Edm::DateTime
                    | Edm::DateTimeOffset
            );
            sorts_alike && !(may_be_null && order.puts_nulls_first)
        })
    }

    /// Returns the value of `$orderby`.
    pub fn terms(self, source: &Source) -> String {
        match self.order {
            Some(order) if order.is_descending => format!("{} desc", order.column),
            Some(order) => order.column.clone(),
            None => source.sortable_key().join(","),
        }
    }

    /// Returns how many entities to ask for in each try, until enough of them are in scope.
    pub fn tops(self) -> impl Iterator<Item = usize> + use<> {
        let grown = |top: &usize| (*top < MAX_ROWS).then(|| MAX_ROWS.min(top * START_GROWTH));
        std::iter::successors(Some(self.rows), grown)
    }

    /// Returns the condition that a row is sorted no later than the last of these, unless that one
    /// has a null.
    pub fn bound(self, source: &Source, rows: &[Vec<Datum>]) -> Option<Predicate> {
        let order = self.order?;
        let at = source
            .columns
            .iter()
            .position(|name| *name == order.column)?;
        let value = rows.last()?[at].to_json();
        let operand = Operand {
            column: order.column.clone(),
            length: None,
        };
        let side = if order.is_descending {
            Comparison::AtLeast
        } else {
            Comparison::AtMost
        };
        (!value.is_null()).then_some(Predicate::Compare(operand, side, value))
    }
}

/// Returns how many of a table's first rows to try. Some may fail a condition.
pub fn sizes(first: &FirstRows, max_rows: usize) -> impl Iterator<Item = usize> + use<> {
    // One row more shows that the result is truncated.
    let shown = first.limit.unwrap_or(usize::MAX).min(max_rows + 1);
    let least = first
        .offset
        .saturating_add(shown)
        .saturating_mul(2)
        .max(MIN_START);
    let sizes = [least, least.saturating_mul(START_GROWTH)];
    sizes.into_iter().filter(|rows| *rows <= MAX_ROWS)
}
