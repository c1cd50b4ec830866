//! Writes one row under a savepoint, and reads back what the database has made of it.

use super::outcome::{SkipReason, Stop};
use super::session::Session;
use super::table::{Image, Place, Table, title};
use super::work::Work;
use super::{referrers, vetoes};
use crate::call::Failure;

const SAVEPOINT: &str = "routegate_undo_row";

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

enum Written {
    /// The row as the write has left it.
    Kept(Option<Image>),
    /// The correction has run, and triggers have rewritten it.
    InVain,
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

    /// Returns whether the write is kept, or why it is refused. The transaction can go on.
    pub async fn attempt(
        &mut self,
        index: usize,
        attempt: Attempt<'_>,
    ) -> Result<Result<bool, SkipReason>, Stop> {
        self.session.begin_savepoint(SAVEPOINT).await?;
        let written = match self.write(index, attempt).await {
            Ok(written) => Ok(written),
            Err(Stop::Skip(reason)) => Err(reason),
            Err(failure) => return Err(failure),
        };
        let is_kept = matches!(written, Ok(Written::Kept(_)));
        let ended = self.session.end_savepoint(SAVEPOINT, is_kept).await;
        ended.map_err(Stop::Fail)?;
        Ok(written.map(|written| {
            if let Written::Kept(now) = written {
                let row = &mut self.work.rows[index];
                row.is_written = !matches!(attempt, Attempt::Detour(_));
                if let Some(now) = now.as_ref().filter(|_| row.is_written) {
                    row.note_derived(now);
                }
                self.work.set_now(index, now);
            }
            is_kept
        }))
    }

    async fn write(&mut self, index: usize, attempt: Attempt<'_>) -> Result<Written, Stop> {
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
            let has_helped =
                table.differences(written, next).len() < table.differences(now, next).len();
            let is_in_vain = matches!(attempt, Attempt::Correction) && !has_helped;
            if (is_in_vain || matches!(attempt, Attempt::Target))
                && vetoes::is_vetoed(session, row, now, next, written).await?
            {
                return Err(ignored());
            }
            if is_in_vain {
                return Ok(Written::InVain);
            }
        }
        Ok(Written::Kept(written))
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
