//! Takes one recorded call back, whole or not at all.

use std::collections::HashSet;

use super::calls::{self, RecordedCall};
use super::changes::{RowChange, Step, net_changes, steps_in};
use super::outcome::{ChangedRow, Restored, RowAction, SkipReason, Stop, TakenBack};
use super::progress::Progress;
use super::rewrites::{self, Rewrite};
use super::session::Session;
use super::side_effects::{TableWrite, Watch};
use super::table::{Image, Place, Table, title};
use super::work::Work;
use super::{other_rows, referrers, restore};
use crate::call::Failure;
use crate::dialect::{Reference, TableLookup};
use crate::sources::sql::changed_rows::TableChanges;
use crate::writes::stamps::Stamps;

const SAVEPOINT: &str = "routegate_undo_call";

pub async fn run(
    session: &mut Session<'_>,
    call: &RecordedCall,
    stamps: &Stamps,
    progress: &mut Progress,
) -> Result<TakenBack, Failure> {
    session.begin_savepoint(SAVEPOINT).await?;
    let outcome = match take_back(session, call, stamps, progress).await {
        Ok(restored) => TakenBack::Restored(restored),
        Err(Stop::Skip(reason)) => TakenBack::Skipped(reason),
        Err(Stop::Fail(failure)) => return Err(failure),
    };
    let is_restored = matches!(outcome, TakenBack::Restored(_));
    session.end_savepoint(SAVEPOINT, is_restored).await?;
    Ok(outcome)
}

async fn take_back(
    session: &mut Session<'_>,
    call: &RecordedCall,
    stamps: &Stamps,
    progress: &mut Progress,
) -> Result<Restored, Stop> {
    let record = calls::claim(session, &call.id).await?;
    let watch = Watch::start(session).await?;
    let mut tables = Vec::new();
    let mut changes = Vec::new();
    for parts in by_table(record.changes) {
        let (table, steps) = steps_of(session, &parts).await?;
        let rows = net_changes(&table, steps).ok_or_else(|| SkipReason::UnclearKey {
            table: title(&table.shape),
        })?;
        changes.extend(rows.into_iter().map(|row| (tables.len(), row)));
        tables.push(table);
    }
    let mut work = Work::new(&tables, changes);
    require_unchanged(session, &mut work, call.time, stamps).await?;
    require_old_keys_free(session, &work).await?;
    let restored_row = |index: usize| {
        let row = &work.rows[index];
        let change = &row.change;
        row.table
            .describe(change.after.as_ref(), change.before.as_ref())
    };
    let rows = (0..work.rows.len()).filter_map(restored_row).collect();

    let by_triggers = restore_rows(session, &mut work, watch, call.time).await?;
    progress.add(&work, call.time);
    let has_acted = |reference: &Reference, _: &[_]| has_acted(reference, &work);
    Ok(Restored {
        rows,
        by_triggers,
        unrecorded_tables: referrers::unlisted_children(session, &record.listed, has_acted).await?,
        listed: record.listed,
    })
}

/// Gives each row its target, and returns what triggers have written besides. `time` is the call's.
pub async fn restore_rows(
    session: &mut Session<'_>,
    work: &mut Work<'_>,
    watch: Watch,
    time: i64,
) -> Result<Vec<ChangedRow>, Stop> {
    referrers::require_none_left(session, work).await?;
    session.check_deferred_constraints().await?;
    restore::run(session, work).await?;
    if session.dialect.deferred_constraint_checks().is_empty() {
        referrers::require_parents(session, work).await?;
    }
    let (by_triggers, rewrites) = side_effects(session, work, watch).await?;
    rewrites::save(session, rewrites, time).await?;
    Ok(by_triggers)
}

/// Puts together the partitions of each table.
fn by_table(mut all: Vec<TableChanges>) -> Vec<Vec<TableChanges>> {
    all.sort_by(|one, other| one.table.cmp(&other.table));
    let mut groups: Vec<Vec<TableChanges>> = Vec::new();
    for changes in all {
        match groups.last_mut() {
            Some(group) if group[0].table == changes.table => group.push(changes),
            _ => groups.push(vec![changes]),
        }
    }
    groups
}

/// Returns the table as it is now, and the changes of its rows. `parts` is not empty.
async fn steps_of(
    session: &mut Session<'_>,
    parts: &[TableChanges],
) -> Result<(Table, Vec<Step>), Stop> {
    let recorded = &parts[0];
    let altered = || SkipReason::TableAltered {
        table: recorded.table.clone(),
    };
    let shape = session.shape(TableLookup::Name, &recorded.table).await?;
    let shape = shape.filter(|shape| shape.is_stored && shape.key == recorded.key);
    let mut table = Table {
        shape: shape.ok_or_else(altered)?,
        key: Vec::new(),
        dialect: session.dialect,
    };
    let key = recorded.key.iter().map(|name| table.position(name));
    table.key = key.collect::<Option<_>>().ok_or_else(altered)?;
    let mut steps = Vec::new();
    for part in parts {
        steps.extend(steps_in(&table, part).ok_or_else(altered)?);
    }
    Ok((table, steps))
}

/// Locks each row, and skips the call unless the row is as the call left it. What triggers wrote
/// while later calls were undone is no change, and it stays in the columns that this call left alone.
async fn require_unchanged(
    session: &mut Session<'_>,
    work: &mut Work<'_>,
    time: i64,
    stamps: &Stamps,
) -> Result<(), Stop> {
    let (indices, mut places) = work.places();
    for place in &mut places {
        place.was_free = false;
    }
    let images = session.read_all(&places).await?;
    for ((index, Place { table, key, .. }), now) in indices.into_iter().zip(places).zip(images) {
        let row = &mut work.rows[index];
        let after = row.change.after.as_ref();
        if !table.is_same(after, now.as_ref()) {
            let [expected, actual] =
                [after, now.as_ref()].map(|row| rewrites::state(table, &key, row));
            let states = after.zip(now.as_ref());
            let is_stamped =
                states.is_some_and(|(after, now)| is_stamped(table, after, now, stamps));
            if !is_stamped && !rewrites::explain(session, (expected, actual), time).await? {
                return Err(SkipReason::RowChanged { row: row.label() }.into());
            }
            if let (Some(target), Some(after), Some(now)) = (&mut row.target, after, &now) {
                for column in table.data_columns() {
                    if target[column] == after[column] {
                        target[column].clone_from(&now[column]);
                    }
                }
            }
        }
        work.set_now(index, now);
    }
    Ok(())
}

/// Whether undoing versions is what has changed each column that differs.
fn is_stamped(table: &Table, after: &Image, now: &Image, stamps: &Stamps) -> bool {
    let (name, key) = (title(&table.shape), table.shown_key(now));
    table.differences(after, now).into_iter().all(|at| {
        let [expected, actual] = [after, now].map(|row| table.shown(at, &row[at]));
        stamps.cover(&name, &key, &table.columns()[at].name, &expected, &actual)
    })
}

/// Skips the call if it has changed a row's key, and someone else's row has the old key now.
async fn require_old_keys_free(session: &mut Session<'_>, work: &Work<'_>) -> Result<(), Stop> {
    let moved = work.rows.iter().filter(|row| row.change.after.is_some());
    let old_places = moved.filter_map(|row| {
        let place = Place::of(row.table, row.target.as_ref()?);
        work.owner(row.table_index, place.key.clone())
            .is_none()
            .then_some(place)
    });
    let places: Vec<_> = old_places.collect();
    for (place, found) in places.iter().zip(session.read_all(&places).await?) {
        if let Some(found) = found {
            let row = place.table.label(&found);
            return Err(SkipReason::RowChanged { row }.into());
        }
    }
    Ok(())
}

/// Returns what triggers have written, for the report and for the undo of earlier calls. Skips the
/// call if they have harmed someone else's row.
async fn side_effects(
    session: &mut Session<'_>,
    work: &Work<'_>,
    watch: Watch,
) -> Result<(Vec<ChangedRow>, Vec<Rewrite>), Stop> {
    let (captured, mut unknown) = watch.finish(session).await?;
    let references = session.references().await?;
    let mut report = Vec::new();
    let mut rewrites = Vec::new();
    let mut own_keys = HashSet::new();
    for row in &work.rows {
        let (before, now) = (row.change.before.as_ref(), row.now.as_ref());
        report.extend(row.table.describe(row.target.as_ref(), now));
        if !row.table.is_same(before, now) {
            rewrites.extend(rewrites::between(row.table, before, now));
        }
        let images = before.into_iter().chain(&row.change.after);
        own_keys.extend(images.map(|image| (title(&row.table.shape), row.table.key_of(image))));
    }
    let mut tables = Vec::new();
    for parts in by_table(captured) {
        tables.push(steps_of(session, &parts).await?);
    }
    for (table, steps) in &tables {
        let Some(changes) = net_changes(table, steps.clone()) else {
            let deletes = steps.iter().any(|(.., after)| after.is_none());
            unknown.push(TableWrite {
                id: table.id().clone(),
                table: title(&table.shape),
                action: if deletes {
                    RowAction::Delete
                } else {
                    RowAction::Update
                },
            });
            continue;
        };
        let is_own = |image: &Image| own_keys.contains(&(title(&table.shape), table.key_of(image)));
        let mut has_new_row = false;
        for change in &changes {
            let RowChange { before, after, .. } = change;
            if !before.iter().chain(after).any(is_own) {
                other_rows::require_unharmed(table, change, &references)?;
                report.extend(table.describe(before.as_ref(), after.as_ref()));
                rewrites.extend(rewrites::between(table, before.as_ref(), after.as_ref()));
                has_new_row |= before.is_none();
            }
        }
        if has_new_row {
            other_rows::require_no_duplicate(table, work)?;
        }
    }
    other_rows::require_harmless(session, &unknown, &tables).await?;
    let somewhere = |write: &TableWrite| ChangedRow::somewhere_in(&write.table, write.action);
    report.extend(unknown.iter().map(somewhere));
    Ok((report, rewrites))
}

/// Whether the call has made a change to which this foreign key responds by changing its own rows.
fn has_acted(reference: &Reference, work: &Work) -> bool {
    work.rows.iter().any(|row| {
        let RowChange { before, after, .. } = &row.change;
        let Some(before) = before else { return false };
        let removes =
            |after| referrers::removes_referred_value(row.table, reference, before, after);
        reference.acts_on_delete && row.was_deleted && removes(None)
            || reference.acts_on_update && after.is_some() && removes(after.as_ref())
    })
}
