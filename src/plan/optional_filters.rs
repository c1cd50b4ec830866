//! Decides a statement's optional filters before the database sees them.
//!
//! A database plans `:code IS NULL OR code = :code` for any value, so it scans the table. When the
//! argument is given, the test is false and is removed, which leaves `code = :code` for an index.
//! When it is absent, the test becomes a true constant.

use std::ops::Range;
use std::sync::Arc;

use super::{Slot, SlotKind, Sql, Statement};
use crate::call::Args;
use crate::dialect::Dialect;

/// SQLite would read `TRUE` as a column, if a table had one of that name.
const TRUE: &str = " 1 = 1 ";

impl Sql {
    /// Returns SQL that does the same for these arguments, and has no optional filters.
    pub fn with_filters_decided(self: &Arc<Self>, args: &Args, dialect: &dyn Dialect) -> Arc<Self> {
        let statements = self.statements.iter();
        if statements
            .clone()
            .all(|statement| statement.optional_filters.is_empty())
        {
            return self.clone();
        }
        Arc::new(Self {
            statements: statements
                .map(|statement| decide(statement, args, dialect))
                .collect(),
            ..**self
        })
    }
}

fn decide(written: &Statement, args: &Args, dialect: &dyn Dialect) -> Statement {
    let mut decided = Statement {
        text: String::with_capacity(written.text.len()),
        slots: Vec::with_capacity(written.slots.len()),
        optional_filters: Vec::new(),
        target: written.target.clone(),
        json_columns: written.json_columns.clone(),
        ..*written
    };
    let mut copied = 0;
    let mut replace = |range: Range<usize>, new: &str, decided: &mut Statement| {
        if let Some(main) = written.after_writing_tables
            && (copied..=range.start).contains(&main)
        {
            decided.after_writing_tables = Some(decided.text.len() + main - copied);
        }
        decided.text.push_str(&written.text[copied..range.start]);
        decided.text.push_str(new);
        copied = range.end;
    };
    let mut filters = written.optional_filters.iter().peekable();
    for (index, slot) in written.slots.iter().enumerate() {
        match filters.next_if(|filter| filter.slot == index) {
            Some(filter) if args[slot.param].is_null() => {
                replace(filter.test.clone(), TRUE, &mut decided);
            }
            Some(filter) => replace(filter.with_or.clone(), " ", &mut decided),
            None => {
                let numbers = [index + 1, decided.slots.len() + 1];
                let [old, new] = markers(slot, &written.text[slot.at..], numbers, dialect);
                replace(slot.at..slot.at + old.len(), &new, &mut decided);
                decided.slots.push(Slot {
                    at: decided.text.len() - new.len(),
                    ..slot.clone()
                });
            }
        }
    }
    let end = written.text.len();
    replace(end..end, "", &mut decided);
    decided
}

/// Returns the slot's marker under each number. `text` starts with the marker of the first.
fn markers(slot: &Slot, text: &str, numbers: [usize; 2], dialect: &dyn Dialect) -> [String; 2] {
    let list_marker = |number, is_negated| match slot.kind {
        SlotKind::List => dialect.list_marker(number, is_negated),
        SlotKind::Value | SlotKind::NullTest => None,
    };
    let is_negated = list_marker(numbers[0], true).is_some_and(|marker| text.starts_with(&marker));
    numbers.map(|number| {
        list_marker(number, is_negated).unwrap_or_else(|| dialect.route_marker(number))
    })
}
