//! Runs a write from its lock to its last step.

use std::time::Duration;

use super::ending::Halt;
use super::open_writes::{Intent, has_whole_key, new_open_write};
use super::progress::{Progress, Stop};
use super::steps::{self, Step};
use super::{Writer, subject_of};
use crate::call::{DataError, Failure, StepKind};
use crate::objects::model::{Entity, Version, is_same_state};
use crate::objects::odata::reading::Found;
use crate::objects::rules::scope::Scope;
use crate::objects::store::{ObjectChange, Saved};
use crate::plan::Deadline;
use crate::store::history::{Edit, OpenWrite};

/// How long past the call's timeout a write may go on reading back what stands.
const READ_BACK_TIME: Duration = Duration::from_secs(3);
/// How much longer than that it may take to store its version.
const STORING_TIME: Duration = Duration::from_secs(5);

impl Writer<'_> {
    /// `register_scopes` has the scope of each register that the document moves.
    pub async fn send(
        &mut self,
        entity: &Entity,
        change: ObjectChange<'_>,
        steps: Vec<Step>,
        register_scopes: &[Scope],
    ) -> Result<Saved, Failure> {
        let key = change.row()?;
        let time = self.base.client.deadline.time_left() + READ_BACK_TIME;
        let mut reader = self.base;
        reader.client.deadline = Deadline::after(time);
        let intent = Intent::text(change.before, &steps, true);
        let subject = subject_of(entity, key);
        let write = new_open_write(subject, change.author.clone(), intent, time + STORING_TIME);
        self.open(entity, key, &write).await?;
        let known = match self.store_found(entity, &change, &write).await {
            Ok(found) => found,
            Err(failure) => {
                // If this fails too, the lock runs out by itself.
                let _ = self.history.edit([Edit::Close(&write)]).await;
                return Err(failure);
            }
        };
        let mut progress = Progress {
            base: self.base,
            reader,
            entity,
            key: key.clone(),
            known,
            is_read_back: true,
            overtaken: None,
            made: Vec::new(),
        };
        let mut halt = take_all(&mut progress, &steps, change.scope).await.err();
        if halt.is_none() {
            halt = check_movements(&mut progress, register_scopes).await.err();
        }
        self.end(write, change, &steps, progress, halt).await
    }

    /// Reads the object again under the lock, because 1C applies a write whatever `If-Match` says.
    /// Then stores what it has found, so that no write can be sent without a way back.
    async fn store_found(
        &self,
        entity: &Entity,
        change: &ObjectChange<'_>,
        write: &OpenWrite,
    ) -> Result<Option<Found>, Failure> {
        let key = change.row()?;
        if !has_whole_key(entity, key) {
            return Ok(None);
        }
        let found = self.base.find(entity, key).await?;
        if !is_same_state(change.before, found.as_ref().map(|found| &found.state)) {
            return Err(Failure::from(match change.before {
                Some(_) => DataError::Contended,
                None => DataError::KeyTaken(entity.name()),
            }));
        }
        let latest = self.versions(&write.subject, i64::MAX, 1).await?.pop();
        let version = Version::of_found(latest.as_ref(), change.before)?;
        let add = |version: Version| Edit::AddVersion(&write.subject, version.into_values());
        if !self.history.edit(version.map(add)).await? {
            return Err(DataError::Contended.into());
        }
        Ok(found)
    }
}

async fn take_all(progress: &mut Progress<'_>, steps: &[Step], scope: &Scope) -> Result<(), Halt> {
    for (index, step) in steps.iter().enumerate() {
        let later = &steps[index + 1..];
        let taken = progress.take(step).await;
        taken.map_err(|stop| Halt::at(step, stop, later))?;
        // The service's own code may have changed a field that decides the scope.
        let known = progress.known.as_ref();
        if known.is_some_and(|known| !scope.admits_current(&known.state)) {
            return Err(Halt::before(later, scope.refusal()));
        }
    }
    Ok(())
}

/// Only the service knows a document's movements before they are written. So a document whose
/// movements turn out to be outside the scope is unposted.
async fn check_movements(progress: &mut Progress<'_>, scopes: &[Scope]) -> Result<(), Halt> {
    let Progress { reader, entity, .. } = *progress;
    let Some(Found { state, .. }) = progress.known.clone() else {
        return Ok(());
    };
    let identity = state.identity(entity);
    for (register, scope) in reader.model.registers(entity).zip(scopes) {
        let outside = reader.has_movements_outside(entity, &identity, register, scope);
        if !scope.is_limited() || !outside.await.map_err(|cause| Halt::before(&[], cause))? {
            continue;
        }
        let unposting = Step::bare(
            StepKind::Unpost,
            Some(steps::with_posted(entity, &state, false)),
        );
        // Posting may have used up the call's own time.
        progress.base = reader;
        return Err(match progress.take(&unposting).await {
            Ok(()) => Halt::before(&[], scope.refusal()),
            Err(Stop::Refused(_)) => Halt::at(&unposting, Stop::Refused(scope.refusal()), &[]),
            Err(Stop::Unknown(_)) => Halt::at(&unposting, Stop::Unknown(scope.refusal()), &[]),
        });
    }
    Ok(())
}
