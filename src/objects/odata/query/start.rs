//! Reads only the first rows of a table, for a query that has a limit.

use super::MAX_ROWS;
use super::mention::Mention;
use super::read::{Fetched, Stop, read, read_all};
use super::requests::Requests;
use super::source::{Shape, Source, value_of};
use crate::objects::odata::Base;
use crate::objects::query::outline::{FirstRows, Operand, Order, Predicate};
use crate::sources::odata::{Comparison, Edm, Protocol};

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
}

/// Returns how many of a table's first rows to try. Some may be out of scope or fail a condition.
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

/// The service's order is not trusted. It only suggests a value, and then all the rows up to
/// that value are fetched.
pub async fn read_start(
    base: Base<'_>,
    source: &Source<'_>,
    Start { rows, order }: Start<'_>,
) -> Result<Fetched, Stop> {
    let schema = base.schema;
    let terms = match order {
        Some(Order {
            column,
            is_descending: true,
            ..
        }) => format!("{column} desc"),
        Some(Order { column, .. }) => column.clone(),
        None => source.sortable_key().join(","),
    };
    let Some(requests) = Requests::new(source, schema, Some(&terms)) else {
        return Ok(Fetched::default());
    };
    let (first, last) = read(base, source, requests.whole(), rows, None).await?;
    let Some(order) = order else {
        return Ok(Fetched {
            is_ordered: true,
            ..first
        });
    };
    if !first.is_cut {
        return Ok(first);
    }
    let mut source = source.clone();
    let bound = value_of(&last, &order.column, source.row_type(), schema.protocol);
    let is_cut = !bound.is_null();
    if is_cut {
        let operand = Operand {
            column: order.column.clone(),
            length: None,
        };
        let side = if order.is_descending {
            Comparison::AtLeast
        } else {
            Comparison::AtMost
        };
        source
            .conditions
            .push(Predicate::Compare(operand, side, bound));
    }
    let rows = match Requests::new(&source, schema, None) {
        Some(requests) => read_all(base, &source, requests.whole(), None).await?.rows,
        None => Vec::new(),
    };
    Ok(Fetched {
        rows,
        is_cut,
        is_ordered: false,
    })
}
