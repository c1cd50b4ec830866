//! Writes one step of an undo, and reads back what it has left.

use crate::call::{DataError, Failure};
use crate::objects::model::Row;
use crate::objects::model::state::ObjectState;
use crate::objects::model::{Entity, Section};
use crate::objects::rules::lines::Origin;
use crate::objects::rules::scope::Scope;
use crate::objects::rules::value::is_time_since;
use crate::objects::sql::Session;
use crate::objects::sql::rows::require_all_columns_stored;
use crate::writes::undo::read_back::{KeptColumn, kept_columns};

/// The taking back of one write. An absent state is an object that does not exist.
pub struct UndoStep<'a> {
    pub entity: &'a Entity,
    pub identity: &'a Row,
    /// When the write was made, in microseconds.
    pub time: i64,
    /// The object as the write left it.
    pub made: Option<&'a ObjectState>,
    /// The object as it is before the step.
    pub found: Option<&'a ObjectState>,
    pub wanted: Option<&'a ObjectState>,
    pub is_mark: bool,
}

/// The object after a step, and the columns that did not get their old values back.
type Outcome = (Option<ObjectState>, Vec<KeptColumn>);

impl UndoStep<'_> {
    /// The columns of the object's own row that the step changes.
    pub fn columns_to_set(&self) -> Vec<String> {
        let Some((found, written)) = self.found.zip(self.written(&[])) else {
            return Vec::new();
        };
        written
            .row
            .into_iter()
            .filter(|(name, value)| found.row.get(name) != Some(value))
            .map(|own| own.0)
            .collect()
    }

    /// What is wanted, without the columns of `left_out` and those that have changed since the write.
    fn written(&self, left_out: &[String]) -> Option<ObjectState> {
        let mut written = self.wanted?.clone();
        if let Some((made, found)) = self.made.zip(self.found) {
            written.row.retain(|name, _| {
                let is_free = made.row.get(name) == found.row.get(name) && !left_out.contains(name);
                self.entity.is_flag(name)
                    || self.entity.identity.contains(name)
                    || is_free && !self.is_mark
            });
        }
        Some(written)
    }

    /// The columns to set that look like a count of changes, or a time of last change.
    fn possible_stamps(&self) -> Vec<String> {
        let Some((found, wanted)) = self.found.zip(self.wanted) else {
            return Vec::new();
        };
        let looks_stamped = |name: &String| {
            let Some((new, old)) = found.row.get(name).zip(wanted.row.get(name)) else {
                return false;
            };
            !self.entity.is_flag(name)
                && (new.as_i64() > old.as_i64() || is_time_since(new, self.time))
        };
        self.columns_to_set()
            .into_iter()
            .filter(looks_stamped)
            .collect()
    }
}

impl Session<'_> {
    /// A trigger that keeps a column may refuse its old value. So a step that is refused is tried again without such
    /// columns.
    pub async fn reverse(&mut self, reversal: &UndoStep<'_>) -> Result<Outcome, Failure> {
        if let Some(wanted) = reversal.wanted {
            self.require_same_columns(reversal.entity, reversal.found, wanted)?;
        }
        let refusal = match self.try_without(reversal, &[]).await? {
            Ok(outcome) => return Ok(outcome),
            Err(refusal) => refusal,
        };
        for left_out in combinations(&reversal.possible_stamps()) {
            if let Ok(outcome) = self.try_without(reversal, &left_out).await? {
                return Ok(outcome);
            }
        }
        Err(refusal)
    }

    /// The inner failure is a refusal, which leaves nothing behind.
    async fn try_without(
        &mut self,
        reversal: &UndoStep<'_>,
        left_out: &[String],
    ) -> Result<Result<Outcome, Failure>, Failure> {
        self.attempt("routegate_attempt", async |session| {
            session.write_and_read_back(reversal, left_out).await
        })
        .await
    }

    async fn write_and_read_back(
        &mut self,
        reversal: &UndoStep<'_>,
        left_out: &[String],
    ) -> Result<Outcome, Failure> {
        let UndoStep {
            entity,
            identity,
            found,
            wanted,
            ..
        } = *reversal;
        self.has_ignored_write = false;
        let written = reversal.written(left_out);
        self.revert(entity, identity, found, written.as_ref())
            .await
            .map_err(|failure| match failure {
                // One table that refuses a statement must not keep the other objects from being put back.
                Failure::Internal { cause } => Failure::Constraint(cause),
                other => other,
            })?;
        // Otherwise this step's fault would show only at the commit, and fail every other.
        self.check_deferred_constraints().await?;

        let after = self.find(entity, identity, &Scope::default()).await?;
        let kept = match (wanted, &after) {
            (Some(wanted), Some(after)) => kept_columns(self.model, reversal, wanted, after)?,
            (None, None) if self.count_owned_rows(entity, identity).await? == 0 => Vec::new(),
            _ => return Err(DataError::Ignored.into()),
        };
        // A column that was left out is a trigger's only if it has moved by itself.
        let stands_still = |name: &String| {
            found
                .zip(after.as_ref())
                .is_none_or(|(found, after)| found.row.get(name) == after.row.get(name))
        };
        if self.has_ignored_write && !kept.is_empty() || left_out.iter().any(stands_still) {
            return Err(DataError::Ignored.into());
        }
        Ok((after, kept))
    }

    /// A row that is still there shows a change of its table by itself. One that was deleted does not.
    fn require_same_columns(
        &self,
        entity: &Entity,
        now: Option<&ObjectState>,
        wanted: &ObjectState,
    ) -> Result<(), Failure> {
        let is_shorter = |section: &&Section| {
            now.map_or(0, |now| now.lines(section).len()) < wanted.lines(section).len()
        };
        let lines = entity
            .sections
            .iter()
            .filter(is_shorter)
            .map(|own| (&own.lines, wanted.lines(own).first()));
        for (relation, row) in lines.chain([(&entity.head, now.is_none().then_some(&wanted.row))]) {
            if row.is_some_and(|row| wanted.predates_a_rename(relation, row)) {
                return Err(DataError::NotWhole(relation.table.title()).into());
            }
        }
        Ok(())
    }

    /// Movements are put back as they were, and not worked out anew from data that may have changed.
    async fn revert(
        &mut self,
        entity: &Entity,
        identity: &Row,
        now: Option<&ObjectState>,
        wanted: Option<&ObjectState>,
    ) -> Result<(), Failure> {
        let moves = !now.zip(wanted).is_some_and(|(now, wanted)| {
            now.has_same_movements(wanted) && now.sections == wanted.sections
        }) && now
            .into_iter()
            .chain(wanted)
            .any(ObjectState::has_movements);
        if moves {
            self.remove_movements(entity, identity).await?;
        }
        let Some(wanted) = wanted else {
            for section in &entity.sections {
                self.delete(&section.lines, &section.owner_values(entity, identity))
                    .await?;
            }
            return self.delete_one(&entity.head, identity).await;
        };
        self.put_back(entity, now, wanted, Origin::Undo).await?;
        for register in self.model.registers(entity).filter(|_| moves) {
            let movements = wanted.movements_in(register);
            if !movements.is_empty() {
                require_all_columns_stored(&register.head)?;
                self.reinsert(&register.head, movements.to_vec()).await?;
            }
        }
        Ok(())
    }
}

/// All of them, then all but one, and then each alone.
fn combinations(names: &[String]) -> Vec<Vec<String>> {
    let all = Some(names.to_vec()).filter(|_| names.len() > 1);
    let without = |name: &String| names.iter().filter(|own| *own != name).cloned().collect();
    let all_but_one = names.iter().filter(|_| names.len() > 2).map(without);
    all.into_iter()
        .chain(all_but_one)
        .chain(names.chunks(1).map(<[_]>::to_vec))
        .collect()
}
