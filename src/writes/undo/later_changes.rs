//! Finds out whether anyone has changed an object after the write that an undo would take back.

use crate::call::Failure;
use crate::objects::model::Row;
use crate::objects::model::state::{ObjectState, is_same_state};
use crate::objects::rules::value::{is_current_time, is_time_since};
use crate::objects::sql::Session;
use crate::objects::sql::statement::{full_name, quoted};
use crate::objects::sql::versions::{EXTERNAL, Version};
use crate::writes::undo::revert::UndoStep;

pub enum LaterChange {
    ByUser { user: String, version: i64 },
    ByAnotherProgram,
}

impl Session<'_> {
    /// The latest change that stands after version `number`. A column that a trigger stamps is no change.
    pub async fn later_change(
        &mut self,
        reversal: &UndoStep<'_>,
        number: i64,
    ) -> Result<Option<LaterChange>, Failure> {
        let UndoStep {
            entity,
            identity,
            found: now,
            ..
        } = *reversal;
        // Each column that changed outside the gateway, with a value that it had before.
        let mut drifted = Row::new();
        let mut next = now.cloned();
        let mut version = self
            .latest_version(entity, identity)
            .await?
            .ok_or(Failure::NoRow)?;
        loop {
            let stored = version.state()?;
            let Some(columns) = differing_columns(stored.as_ref(), next.as_ref()) else {
                return Ok(Some(LaterChange::ByAnotherProgram));
            };
            drifted.extend(columns);
            let undone = version.undoes.filter(|undone| *undone < version.version);
            if undone.is_none() && (version.event != EXTERNAL || version.version <= number) {
                break;
            }
            let Some(earlier) = self
                .version(entity, identity, undone.unwrap_or(version.version) - 1)
                .await?
            else {
                return Ok(Some(LaterChange::ByAnotherProgram));
            };
            // An undo stands for the version that it went back to.
            next = if undone.is_some() {
                earlier.state()?
            } else {
                stored
            };
            version = earlier;
        }
        let is_untouched = match now {
            _ if drifted.is_empty() => true,
            Some(now) => self.are_stamped(reversal, now, drifted).await?,
            None => false,
        };
        Ok(match version {
            Version { version, .. } if is_untouched && version == number => None,
            Version {
                caller: Some(user),
                version,
                ..
            } if is_untouched => Some(LaterChange::ByUser { user, version }),
            _ => Some(LaterChange::ByAnotherProgram),
        })
    }

    /// Whether a trigger keeps each of these columns as a time or a count of changes. It tries, and rolls back.
    async fn are_stamped(
        &mut self,
        reversal: &UndoStep<'_>,
        now: &ObjectState,
        mut earlier: Row,
    ) -> Result<bool, Failure> {
        let head = &reversal.entity.head;
        earlier.retain(|name, _| {
            head.column(name)
                .is_some_and(|column| !column.is_generated())
        });
        if earlier.is_empty() {
            return Ok(false);
        }
        for (name, _) in now
            .row
            .iter()
            .filter(|(_, value)| is_time_since(value, reversal.time))
        {
            if earlier.contains_key(name) && self.is_set_from_another_table(head, name).await? {
                earlier.remove(name);
            }
        }
        if earlier.is_empty() {
            return Ok(true);
        }
        let stamped = self
            .probe(async |session| session.try_stamping(reversal, now, earlier).await)
            .await?;
        stamped.or_else(|failure| {
            if failure.status() <= 500 {
                Ok(false)
            } else {
                Err(failure)
            }
        })
    }

    async fn try_stamping(
        &mut self,
        reversal: &UndoStep<'_>,
        now: &ObjectState,
        mut earlier: Row,
    ) -> Result<bool, Failure> {
        let head = &reversal.entity.head;
        let identity = now.identity(reversal.entity);
        let is_settable = |name: &String| {
            head.column(name)
                .is_some_and(|own| own.filler.is_none() && !own.refuses_updates)
        };
        // A trigger that only other columns fire says nothing about this step.
        let mut set: Vec<_> = reversal
            .columns_to_set()
            .into_iter()
            .filter(is_settable)
            .collect();
        if set.is_empty() {
            set.extend(
                earlier
                    .keys()
                    .chain(now.row.keys())
                    .find(|name| is_settable(name))
                    .cloned(),
            );
        }
        let unchanged: Vec<_> = set
            .iter()
            .map(|name| format!("{0} = {0}", quoted(name)))
            .collect();
        // A time from before the write is no stamp of a later change, whatever a trigger would do with it.
        let is_recent = |name: &String| {
            now.row
                .get(name)
                .is_some_and(|value| is_time_since(value, reversal.time))
        };
        let mut binder = self.binder();
        let row = binder.equal_to(&identity);
        self.execute(
            format!(
                "UPDATE {} SET {} WHERE {row}",
                full_name(&head.table),
                unchanged.join(", ")
            ),
            binder,
        )
        .await?;
        self.check_deferred_constraints().await?;
        let touched = self
            .read_rows(head, &identity)
            .await?
            .pop()
            .unwrap_or_default();
        earlier.retain(|name, _| {
            let Some((old, new)) = now.row.get(name).zip(touched.get(name)) else {
                return true;
            };
            let is_counted = old
                .as_i64()
                .is_some_and(|old| old.checked_add(1) == new.as_i64());
            !(is_counted || new != old && is_current_time(new) && is_recent(name))
        });
        if earlier.is_empty() {
            return Ok(true);
        }
        // A clock may not have moved since. Then the sign is that the column does not take an earlier time.
        if !head.table.counts_its_changes()
            || earlier
                .iter()
                .any(|(name, old)| old.is_null() || !is_recent(name))
        {
            return Ok(false);
        }
        self.has_ignored_write = false;
        self.update(head, &identity, (&touched, earlier.clone()), &[])
            .await?;
        let written = self
            .read_rows(head, &identity)
            .await?
            .pop()
            .unwrap_or_default();
        let is_overridden = |(name, old)| {
            written
                .get(name)
                .is_some_and(|new| new != old && is_current_time(new))
        };
        Ok(!self.has_ignored_write && earlier.iter().all(is_overridden))
    }
}

/// The columns of the object's own row that differ, with their earlier values. Nothing if more than those differ.
fn differing_columns(earlier: Option<&ObjectState>, later: Option<&ObjectState>) -> Option<Row> {
    let Some((earlier, later)) = earlier.zip(later) else {
        return is_same_state(earlier, later).then(Row::new);
    };
    let is_alike = earlier.row.len() == later.row.len()
        && earlier.row.keys().all(|name| later.row.contains_key(name));
    let differing = earlier
        .row
        .iter()
        .filter(|(name, value)| later.row.get(*name) != Some(*value));
    (is_alike && earlier.has_same_lines(later) && earlier.has_same_movements(later)).then(|| {
        differing
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect()
    })
}
