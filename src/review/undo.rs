//! Compares how a route's calls are undone.

use super::change::{Diff, Impact};
use super::policy::Policy;
use super::sources;
use crate::plan::{Operation, Route, Undo, UndoTables};

pub fn compare((before, old): (&Route, &Policy), (after, new): (&Route, &Policy), diff: &mut Diff) {
    let mut add = |message: String| diff.add(Impact::Review, &after.key, message);
    match (before.undo.as_deref(), after.undo.as_deref()) {
        (None, None) => {}
        (None, Some(_)) => add("its calls can now be undone".into()),
        (Some(_), None) => add("its calls can no longer be undone".into()),
        (Some(Undo::Tables(before)), Some(Undo::Tables(after))) => {
            for table in tables_only_in(before, after) {
                add(format!("its `undo` no longer covers the table `{table}`"));
            }
            for table in tables_only_in(after, before) {
                add(format!("its `undo` now covers the table `{table}`"));
            }
        }
        (Some(Undo::Handler(earlier)), Some(Undo::Handler(now))) => {
            let is_same = sources::use_the_same((old, earlier), (new, now))
                && earlier.fingerprint(before, old.plan) == now.fingerprint(after, new.plan);
            if !is_same {
                add("the handler of its `undo` changed".into());
            }
        }
        (Some(_), Some(_)) => add("its calls are now undone in another way".into()),
    }
}

fn tables_only_in<'a>(one: &'a UndoTables, other: &UndoTables) -> Vec<&'a str> {
    let UndoTables {
        // This follows from the handler.
        database: _,
        tables,
    } = one;
    let names = tables.iter().map(|table| table.as_str());
    names
        .filter(|name| other.tables.iter().all(|table| table.as_str() != *name))
        .collect()
}
