//! Writes one row under a savepoint, and reads back what the database has made of it.

use super::outcome::{SkipReason, Stop};
use super::referrers;
use super::session::Session;
use super::table::{Image, Place, Table, title};
use super::work::Work;
use crate::call::Failure;
use crate::objects::model::is_current_time;

const SAVEPOINT: &str = "routegate_undo_row";
const PROBE: &str = "routegate_undo_probe";

pub struct RowWriter<'r, 's, 't> {
    pub session: &'r mut Session<'s>,
    pub work: &'r mut Work<'t>,
    /// Whether rows that refer to each other may be deleted by their own cascades.
    pub only_deletes_remain: bool,
}

#[derive(Clone, Copy)]
pub enum Attempt<'a> {
    /// Writes the row's target.
    Target,
    /// Writes the target again, and keeps that only if fewer columns then differ.
    Correction,
    /// Writes a state on the way to the target.
    Detour(Option<&'a Image>),
}

impl RowWriter<'_, '_, '_> {
    /// Reads every row where it was last seen.
    pub async fn read_all(&mut self) -> Result<(), Failure> {
        let (indices, places) = self.work.places();
        let images = self.session.read_all(&places).await?;
        for (index, image) in indices.into_iter().zip(images) {
            self.work.set_now(index, image);
        }
        Ok(())
    }

    /// Reads the row again. A cascade may have moved it to a key that it had during the call.
    pub async fn read(&mut self, index: usize) -> Result<(), Failure> {
        let row = &self.work.rows[index];
        let table = row.table;
        let place = self.work.place_of(index);
        let key = place.as_ref().map(|place| place.key.clone());
        let mut now = match place {
            Some(place) => self.session.read(place).await?,
            None => None,
        };
        // Someone else's row may have a key that this one had only in between.
        let ends = row.target.iter().chain(&row.change.after);
        let between = row.change.between.iter().flatten();
        let states = ends.map(|end| (end, true));
        for (state, is_end) in states.chain(between.map(|state| (state, false))) {
            let place = Place {
                was_free: true,
                ..Place::of(table, state)
            };
            let is_lost = now.is_none() && !self.work.is_taken(index, &place.key);
            if Some(&place.key) != key.as_ref() && (is_lost || Some(state) == row.target.as_ref()) {
                let found = self.session.read(place).await?;
                if is_lost && is_end || table.is_same(found.as_ref(), Some(state)) {
                    now = found;
                }
            }
        }
        self.work.set_now(index, now);
        Ok(())
    }

    /// Returns why the write was not kept, if it was not. The transaction can then go on.
    pub async fn attempt(
        &mut self,
        index: usize,
        attempt: Attempt<'_>,
    ) -> Result<Result<(), SkipReason>, Stop> {
        self.session.begin_savepoint(SAVEPOINT).await?;
        let written = match self.write(index, attempt).await {
            Ok(now) => Ok(now),
            Err(Stop::Skip(reason)) => Err(reason),
            Err(failure) => return Err(failure),
        };
        let ended = self.session.end_savepoint(SAVEPOINT, written.is_ok()).await;
        ended.map_err(Stop::Fail)?;
        Ok(written.map(|now| {
            self.work.set_now(index, now);
            self.work.rows[index].is_written = !matches!(attempt, Attempt::Detour(_));
        }))
    }

    /// Returns the row as the write has left it.
    async fn write(&mut self, index: usize, attempt: Attempt<'_>) -> Result<Option<Image>, Stop> {
        let Self { session, work, .. } = self;
        let row = &work.rows[index];
        let (table, now) = (row.table, row.now.as_ref());
        let next = match attempt {
            Attempt::Target | Attempt::Correction => row.target.as_ref(),
            Attempt::Detour(state) => state,
        };
        let ignored = || Stop::from(SkipReason::Ignored { row: row.label() });
        let Some(subject) = next.or(now).filter(|_| !table.is_same(now, next)) else {
            return Err(ignored());
        };
        // A row that is missing may only have been moved, and inserting it would make a copy.
        if now.is_none()
            && !row.was_deleted
            && referrers::may_move_rows(table, &session.references().await?)
        {
            return Err(ignored());
        }
        let place = Place::of(table, subject);
        if next.is_some() && work.is_taken(index, &place.key) {
            let table = title(&table.shape);
            return Err(SkipReason::KeyTaken { table }.into());
        }
        referrers::require_no_cascade(session, work, index, next, self.only_deletes_remain).await?;
        let count = write_row(session, table, now, next).await?;
        let written = session.read(place).await?;
        if count != 1 || written.is_some() != next.is_some() {
            return Err(ignored());
        }
        if let (Some(now), Some(next), Some(written)) = (now, next, &written) {
            let is_kept = match attempt {
                Attempt::Target => are_stamps(session, table, now, next, written).await?,
                Attempt::Correction => {
                    table.differences(written, next).len() < table.differences(now, next).len()
                }
                Attempt::Detour(_) => true,
            };
            if !is_kept {
                return Err(ignored());
            }
        }
        Ok(written)
    }
}

/// Returns the number of rows that the statement has changed.
async fn write_row(
    session: &mut Session<'_>,
    table: &Table,
    now: Option<&Image>,
    next: Option<&Image>,
) -> Result<u64, Failure> {
    let Some(next) = next else {
        return match now {
            Some(now) => session.execute(table.delete(&table.key_of(now))).await,
            None => Ok(0),
        };
    };
    let mut columns = match now {
        Some(now) => table.differences(now, next),
        None => table.data_columns().collect(),
    };
    // The row gets its old rowid back, unless another row has that by now.
    if let Some(rowid) = table.spare_row_number()
        && now.is_none_or(|now| now[rowid] != next[rowid])
        && !session
            .has_rows(table.select_any(rowid, &next[rowid]))
            .await?
    {
        columns.push(rowid);
    }
    let statement = match now {
        Some(now) => table.update(&table.key_of(now), next, &columns),
        None => table.insert(next, &columns),
    };
    session.execute(statement).await
}

/// Returns whether each column that the update has failed to change is one that triggers maintain:
/// a time of last change, or a number that any update raises. Otherwise a trigger has vetoed it.
async fn are_stamps(
    session: &mut Session<'_>,
    table: &Table,
    before: &Image,
    wanted: &Image,
    written: &Image,
) -> Result<bool, Failure> {
    let columns = table.differences(before, wanted);
    let mut held = columns.clone();
    held.retain(|at| {
        written[*at] == before[*at] && !is_current_time(&table.shown(*at, &written[*at]))
    });
    if held.is_empty() {
        return Ok(true);
    }
    let key = table.key_of(written);
    session.begin_savepoint(PROBE).await?;
    session
        .execute(table.update(&key, written, &columns))
        .await?;
    let touched = session.read(Place::of(table, written)).await?;
    session.end_savepoint(PROBE, false).await?;
    Ok(touched.is_some_and(|touched| held.iter().all(|at| touched[*at] != written[*at])))
}
