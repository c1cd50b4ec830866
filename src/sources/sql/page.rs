//! Turns a route's statements into those that read one page of their rows.

use std::sync::Arc;

use serde_json::Value;

use super::Job;
use crate::dialect::{Dialect, PageQuery, Seek, SortKind, SortValue};
use crate::plan::{Order, Slot, SlotKind, Sql, Statement};

/// The most bytes that a collation needs to sort one byte of text.
const SORT_BYTES_PER_BYTE: usize = 8;
const MAX_SORT_LENGTH: usize = 8 << 20;

pub fn query<'a>(
    order: &'a Order,
    seek: Seek<'a>,
    rows: usize,
    dialect: &dyn Dialect,
) -> PageQuery<'a> {
    let mut ordinals = vec![false; order.columns.len()];
    if let Seek::After(position) | Seek::From(position) | Seek::Key(position) = seek {
        for (is_ordinal, value) in ordinals.iter_mut().rev().zip(position.iter().rev()) {
            *is_ordinal = value.kind == SortKind::Ordinal;
        }
    }
    PageQuery {
        columns: &order.columns,
        is_descending: order.is_descending,
        seek,
        rows,
        ordinals,
        last_ordinal: None,
        sort_length: dialect.pages().default_sort_length(),
    }
}

/// Returns the query for the last row of the order, if `query` needs to know its enum's member.
pub fn last_member_query<'a>(query: &PageQuery<'a>) -> Option<PageQuery<'a>> {
    let goes_on = matches!(query.seek, Seek::After(_));
    (goes_on && query.ordinals[0] && !query.is_descending).then(|| PageQuery {
        is_descending: true,
        seek: Seek::First,
        rows: 1,
        ordinals: query.ordinals.clone(),
        ..*query
    })
}

/// Returns the job with its last statement inside the query of a page.
pub fn job(whole: &Job, query: &PageQuery, dialect: &dyn Dialect) -> Job {
    let own_args = (0..whole.args.iter().count()).map(|index| whole.args.given(index).cloned());
    let mut args: Vec<_> = own_args.collect();
    Job {
        sql: Arc::new(wrap(&whole.sql, query, dialect, &mut args)),
        args: args.into_iter().collect(),
        ..whole.clone()
    }
}

/// Appends the values of the new parameters to `args`.
pub(super) fn wrap(
    whole: &Sql,
    query: &PageQuery,
    dialect: &dyn Dialect,
    args: &mut Vec<Option<Value>>,
) -> Sql {
    let mut sql = whole.clone();
    if let Some(last) = sql.statements.last_mut() {
        wrap_statement(last, query, dialect, args);
    }
    sql
}

fn wrap_statement(
    statement: &mut Statement,
    query: &PageQuery,
    dialect: &dyn Dialect,
    args: &mut Vec<Option<Value>>,
) {
    let wrapping = query.wrapping(dialect.pages(), statement.slots.len());
    for slot in &mut statement.slots {
        slot.at += wrapping.before.len();
    }
    statement.text.insert_str(0, &wrapping.before);
    for (at, value) in wrapping.values {
        statement.slots.push(Slot {
            param: args.len(),
            at: statement.text.len() + at,
            name: "cursor".into(),
            kind: SlotKind::Value,
            declared: None,
        });
        args.push(Some(value));
    }
    statement.text += &wrapping.after;
    statement.after_writing_tables = None;
    statement.position_columns = query.columns.len();
}

/// Learns from the positions that a query returned. Returns true if they cannot be relied on, so
/// that the changed query must run again. That is so if a column proves to be an enum, or if a
/// value is longer than the part of it that was sorted.
pub fn revise(query: &mut PageQuery, positions: &mut [SortValue]) -> bool {
    let mut is_changed = false;
    for (index, value) in positions.iter_mut().enumerate() {
        let is_ordinal = &mut query.ordinals[index % query.columns.len()];
        match value.kind {
            SortKind::Label => is_changed |= !std::mem::replace(is_ordinal, true),
            SortKind::Integer if *is_ordinal => value.kind = SortKind::Ordinal,
            _ => {}
        }
        let needed = (value.bytes.len() * SORT_BYTES_PER_BYTE).min(MAX_SORT_LENGTH);
        if query.sort_length.is_some_and(|length| length < needed) {
            query.sort_length = Some(needed.next_power_of_two());
            is_changed = true;
        }
    }
    is_changed
}
