//! Follows the foreign keys of a call's rows, so that an undo changes no other row through one.

use std::sync::Arc;

use super::outcome::{SkipReason, Stop};
use super::session::{Session, images_in};
use super::table::{Image, Table, title};
use super::work::{Row, Work};
use crate::call::Failure;
use crate::dialect::{Reference, TableLookup, TableShape, all_of};

/// Decides whether a row of the call may refer to the row that is being changed.
type IsHarmless<'a> = &'a (dyn Fn(&Row, &Reference) -> bool + Sync);

/// Skips the call if a row that stays as it is refers to a value that the undo removes.
pub async fn require_none_left(session: &mut Session<'_>, work: &Work<'_>) -> Result<(), Stop> {
    let stops_referring = |row: &Row, reference: &Reference| match (&row.now, &row.target) {
        (Some(now), Some(target)) => {
            let columns = reference.columns.iter().map(|(own, _)| own);
            changes_any(row.table, columns, now, target)
        }
        _ => true,
    };
    for (index, row) in work.rows.iter().enumerate() {
        let target = row.target.as_ref();
        check(session, work, index, target, false, &stops_referring).await?;
    }
    Ok(())
}

/// Fails if writing `next` now would cascade to a row that is not ready for it. An update may carry
/// along the rows that go back too. `only_deletes_remain` lets a delete do that as well.
pub async fn require_no_cascade(
    session: &mut Session<'_>,
    work: &Work<'_>,
    index: usize,
    next: Option<&Image>,
    only_deletes_remain: bool,
) -> Result<(), Stop> {
    let may_follow = |row: &Row, _: &Reference| match next {
        Some(_) => row.target.is_some(),
        None => only_deletes_remain && row.target.is_none(),
    };
    check(session, work, index, next, true, &may_follow).await
}

async fn check(
    session: &mut Session<'_>,
    work: &Work<'_>,
    index: usize,
    next: Option<&Image>,
    only_cascades: bool,
    is_harmless: IsHarmless<'_>,
) -> Result<(), Stop> {
    let row = &work.rows[index];
    let Some(now) = &row.now else { return Ok(()) };
    for reference in session.references().await?.iter() {
        let acts = match next {
            Some(_) => reference.acts_on_update,
            None => reference.acts_on_delete,
        };
        if !removes_referred_value(row.table, reference, now, next) || only_cascades && !acts {
            continue;
        }
        let Some(child) = session.shape(TableLookup::Id, &reference.from).await? else {
            continue;
        };
        let names = || (row.label(), title(&child));
        if !reference.is_readable || reference.is_filtered {
            // The database itself refuses to break a foreign key that has no action.
            if acts {
                let (row, by) = names();
                return Err(SkipReason::ReferrersHidden { row, by }.into());
            }
            continue;
        }
        let is_other = |owner: Option<usize>| match owner {
            Some(owner) if only_cascades && owner == index => false,
            Some(owner) => !is_harmless(&work.rows[owner], reference),
            None => true,
        };
        let owners = referrers(session, work, row, now, reference, &child).await?;
        if owners.into_iter().any(is_other) {
            let (row, by) = names();
            return Err(SkipReason::RowReferred { row, by }.into());
        }
    }
    Ok(())
}

/// Returns, for each row that refers to `now`, its index among the call's rows if it is one of them.
/// It reads only enough rows to show that some are not.
async fn referrers(
    session: &mut Session<'_>,
    work: &Work<'_>,
    row: &Row<'_>,
    now: &Image,
    reference: &Reference,
    child: &TableShape,
) -> Result<Vec<Option<usize>>, Failure> {
    let mut tables = work.tables.iter();
    let own = tables.position(|table| table.has_id(&reference.from));
    let (key, limit) = match own.map(|index| &work.tables[index]) {
        Some(table) => (
            table.text_of("child.", table.key.iter().copied()),
            work.rows.len() + 1,
        ),
        None => ("'()'".into(), 1),
    };
    let condition = join_condition(session, reference).await?;
    let mut binder = session.binder();
    let query = format!(
        "SELECT {key} AS image FROM {} parent JOIN {} child ON {condition} WHERE {} LIMIT {limit}",
        row.table.rows(),
        session.dialect.own_rows(child),
        row.table
            .has_key("parent.", &row.table.key_of(now), &mut binder),
    );
    let keys = images_in(&session.query(query, binder).await?)?;
    Ok(keys.into_iter().map(|key| work.owner(own?, key)).collect())
}

/// Skips the call if a restored row refers to a row that is gone. This is for an engine that checks
/// a deferred foreign key only at the commit, where it would fail the whole undo.
pub async fn require_parents(session: &mut Session<'_>, work: &Work<'_>) -> Result<(), Stop> {
    for reference in session.references().await?.iter() {
        for row in &work.rows {
            let Some(now) = row
                .now
                .as_ref()
                .filter(|_| row.table.has_id(&reference.from))
            else {
                continue;
            };
            let columns = || reference.columns.iter().map(|(own, _)| own);
            let is_null =
                |name: &String| row.table.position(name).is_none_or(|at| now[at].is_none());
            let after = row.change.after.as_ref();
            if columns().any(is_null)
                || after.is_some_and(|after| !changes_any(row.table, columns(), after, now))
            {
                continue;
            }
            let Some(parent) = session.shape(TableLookup::Id, &reference.to).await? else {
                continue;
            };
            let condition = join_condition(session, reference).await?;
            let mut binder = session.binder();
            let query = format!(
                "SELECT 1 AS one FROM {} child WHERE {} AND NOT EXISTS (SELECT 1 FROM {} parent WHERE {condition})",
                row.table.rows(),
                row.table
                    .has_key("child.", &row.table.key_of(now), &mut binder),
                session.dialect.own_rows(&parent),
            );
            if session.has_rows((query, binder)).await? {
                let (row, parent) = (row.label(), title(&parent));
                return Err(SkipReason::ParentMissing { row, parent }.into());
            }
        }
    }
    Ok(())
}

/// Returns the row with NULL in each of its foreign keys that allows it. Rows that refer to each
/// other can be written in that state.
pub fn detached(table: &Table, row: &Image, references: &[Reference]) -> Image {
    let mut row = row.clone();
    let own = references.iter().filter(|own| table.has_id(&own.from));
    let columns = own.flat_map(|reference| &reference.columns);
    for index in columns.filter_map(|(name, _)| table.position(name)) {
        if !table.columns()[index].is_not_null && !table.key.contains(&index) {
            row[index] = None;
        }
    }
    row
}

/// Whether a foreign key can change the keys of the table's rows.
pub fn may_move_rows(table: &Table, references: &[Reference]) -> bool {
    let own = references
        .iter()
        .filter(|own| own.acts_on_update && table.has_id(&own.from));
    let mut columns = own.flat_map(|reference| &reference.columns);
    columns.any(|(name, _)| table.shape.key.contains(name))
}

/// Returns the tables that are not listed, and that a foreign key for which `acts` is true changes.
pub async fn unlisted_children(
    session: &mut Session<'_>,
    listed: &[String],
    acts: impl Fn(&Reference, &[Arc<TableShape>]) -> bool,
) -> Result<Vec<String>, Failure> {
    let mut shapes = Vec::new();
    for name in listed {
        shapes.extend(session.shape(TableLookup::Name, name).await?);
    }
    let mut children = Vec::new();
    for reference in session.references().await?.iter() {
        let is_listed = shapes
            .iter()
            .any(|shape| shape.ids.contains(&reference.from));
        if !is_listed && acts(reference, &shapes) {
            let child = session.shape(TableLookup::Id, &reference.from).await?;
            children.extend(child.as_deref().map(title));
        }
    }
    children.sort();
    children.dedup();
    Ok(children)
}

/// Whether going from one state to the next removes a value that this foreign key can refer to.
pub fn removes_referred_value(
    table: &Table,
    reference: &Reference,
    from: &Image,
    to: Option<&Image>,
) -> bool {
    let columns = reference.columns.iter().map(|(_, other)| other);
    table.has_id(&reference.to) && to.is_none_or(|to| changes_any(table, columns, from, to))
}

pub fn changes_any<'a>(
    table: &Table,
    mut columns: impl Iterator<Item = &'a String>,
    one: &Image,
    other: &Image,
) -> bool {
    columns.any(|name| table.position(name).is_some_and(|at| one[at] != other[at]))
}

/// Returns the condition that `child` refers to `parent`.
async fn join_condition(
    session: &mut Session<'_>,
    reference: &Reference,
) -> Result<String, Failure> {
    let mut comparisons = Vec::new();
    for (own, other) in &reference.columns {
        let query = session.dialect.comparison_query();
        let names = [&reference.from, &reference.to, own, other];
        let found = session.texts(query, &names).await?.pop();
        comparisons.push(found.ok_or_else(|| Failure::internal("a foreign key has changed"))?);
    }
    Ok(all_of(comparisons))
}
