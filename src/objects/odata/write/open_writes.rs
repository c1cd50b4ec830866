//! Keeps the record of a write from before its first request until its outcome is known.
//!
//! The record is also the object's lock, for all replicas. If its call loses an answer or is killed,
//! the next call that reads the object finds out what became of the write.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::steps::Step;
use super::{Writer, subject_of};
use crate::call::{DataError, Failure, StepKind};
use crate::objects::model::{Author, Entity, ObjectState, Row, Version, is_same_state};
use crate::objects::store::{Finding, UnsettledWrite};
use crate::store::history::{Edit, OpenWrite, Subject};
use crate::store::{micros, now, random_text};

const INTENT_FORMAT: u32 = 1;
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// A request whose answer was lost may still take effect for this long.
const LATE_ARRIVAL: Duration = Duration::from_secs(600);

/// What an open write means to do. It is stored, so a change to it needs a new format.
#[derive(Serialize, Deserialize)]
pub struct Intent {
    format: u32,
    found: Option<ObjectState>,
    /// The steps that may have been sent since `found`.
    steps: Vec<Step>,
    /// Whether the write has no further step.
    is_whole: bool,
}

impl Intent {
    pub fn text(found: Option<&ObjectState>, steps: &[Step], is_whole: bool) -> String {
        let intent = Self {
            format: INTENT_FORMAT,
            found: found.cloned(),
            steps: steps.into(),
            is_whole,
        };
        json!(intent).to_string()
    }

    fn of(write: &OpenWrite) -> Option<Self> {
        let intent: Self = serde_json::from_str(write.intent.as_deref()?).ok()?;
        (intent.format == INTENT_FORMAT).then_some(intent)
    }
}

pub fn new_open_write(
    subject: Subject,
    author: Author,
    intent: String,
    time: Duration,
) -> OpenWrite {
    OpenWrite {
        token: random_text::<16>(),
        subject,
        time: now(),
        caller: author.caller,
        event: author.event,
        undoes: author.undoes,
        running_until: now().saturating_add(micros(time)),
        intent: Some(intent),
    }
}

impl Writer<'_> {
    /// Stores the write, after waiting for any other write of its object.
    pub(super) async fn open(
        &self,
        entity: &Entity,
        key: &Row,
        write: &OpenWrite,
    ) -> Result<(), Failure> {
        while !self.history.edit([Edit::Open(write)]).await? {
            if self.base.client.deadline.is_near() {
                return Err(DataError::Contended.into());
            }
            match self.history.open_write(&write.subject).await? {
                Some(other) if other.running_until < now() => {
                    self.settle_by_reading(entity, key, other, true).await?;
                }
                _ => tokio::time::sleep(POLL_INTERVAL).await,
            }
        }
        Ok(())
    }

    /// Settles the object's open write, if its call had ended by the time `state` was read.
    pub async fn settle(
        &self,
        entity: &Entity,
        key: &Row,
        state: Option<&ObjectState>,
        read_at: i64,
    ) -> Result<(), Failure> {
        let write = self.history.open_write(&subject_of(entity, key)).await?;
        if let Some(write) = write.filter(|write| write.running_until < read_at) {
            self.judge(entity, write, state, false).await?;
        }
        Ok(())
    }

    /// An interrupted undo is settled too, so that none of its steps is made twice.
    pub async fn settle_writes(
        &mut self,
        user: &str,
        since: i64,
    ) -> Result<Vec<UnsettledWrite>, Failure> {
        let mut unsettled = Vec::new();
        for write in self.history.open_writes(since).await? {
            let is_undo = author_of(&write).is_undo();
            if !is_undo && write.caller.as_deref() != Some(user) {
                continue;
            }
            self.renew_deadline();
            let key: Row = serde_json::from_str(&write.subject.id).map_err(Failure::internal)?;
            let entity = self
                .base
                .model
                .entity_with_identity(&write.subject.object, &key);
            let finding = match entity {
                _ if write.running_until >= now() => Some(Finding::Running),
                Some(entity) if write.intent.is_some() => {
                    let write = write.clone();
                    self.settle_by_reading(entity, &key, write, false).await?
                }
                _ => Some(Finding::Unclear),
            };
            if let Some(finding) = finding.filter(|_| !is_undo) {
                unsettled.push(UnsettledWrite {
                    object: write.subject.object,
                    identity: key,
                    time: write.time,
                    event: write.event,
                    finding,
                });
            }
        }
        Ok(unsettled)
    }

    /// Stores a state that the gateway has only read, unless a write has come since `read_at`.
    pub async fn keep_found(
        &self,
        entity: &Entity,
        state: &ObjectState,
        read_at: i64,
    ) -> Result<(), Failure> {
        let subject = subject_of(entity, &state.row);
        let latest = self.versions(&subject, i64::MAX, 1).await?.pop();
        if latest.as_ref().is_some_and(|latest| latest.time >= read_at) {
            return Ok(());
        }
        if let Some(found) = Version::of_found(latest.as_ref(), Some(state))? {
            // The lock fails while a write is open, whose changes would pass for another program's.
            let author = Author::nobody(&found.event);
            let lock = new_open_write(subject, author, String::new(), Duration::ZERO);
            let adding = Edit::AddVersion(&lock.subject, found.into_values());
            let edits = [Edit::Open(&lock), adding, Edit::Close(&lock)];
            self.history.edit(edits).await?;
        }
        Ok(())
    }

    async fn settle_by_reading(
        &self,
        entity: &Entity,
        key: &Row,
        write: OpenWrite,
        must_unlock: bool,
    ) -> Result<Option<Finding>, Failure> {
        // The service was to choose the key, so there is nothing to look for.
        if !has_whole_key(entity, key) {
            return self.give_up(write).await;
        }
        let state = self.base.find(entity, key).await?.map(|found| found.state);
        self.judge(entity, write, state.as_ref(), must_unlock).await
    }

    /// Stores the write's version if `state` shows that it was made. Returns what is left in doubt.
    async fn judge(
        &self,
        entity: &Entity,
        write: OpenWrite,
        state: Option<&ObjectState>,
        must_unlock: bool,
    ) -> Result<Option<Finding>, Failure> {
        let Some(intent) = Intent::of(&write) else {
            return self.give_up(write).await;
        };
        if is_same_state(intent.found.as_ref(), state) {
            // A service may have created the object under a key of its own.
            let creates = intent
                .steps
                .iter()
                .any(|step| step.kind == StepKind::Create);
            if creates || now() < write.running_until + micros(LATE_ARRIVAL) {
                return match must_unlock {
                    true => self.give_up(write).await,
                    false => Ok(Some(Finding::NotSeen)),
                };
            }
            self.history.edit([Edit::Close(&write)]).await?;
            return Ok(None);
        }
        let mut steps = intent.steps.iter();
        let Some(position) = steps.position(|step| step.explains(entity, state)) else {
            return self.give_up(write).await;
        };
        let mut author = author_of(&write);
        let is_finished = intent.is_whole && position + 1 == intent.steps.len();
        author.undoes = author.undoes.filter(|_| is_finished);
        let latest = self.versions(&write.subject, i64::MAX, 1).await?.pop();
        let mut versions =
            Version::of_write(latest.as_ref(), author, intent.found.as_ref(), state)?;
        // Undo takes writes back in the order in which they were sent.
        for version in &mut versions {
            version.time = write
                .time
                .max(latest.as_ref().map_or(0, |latest| latest.time + 1));
        }
        let add = |version: Version| Edit::AddVersion(&write.subject, version.into_values());
        let edits = versions.into_iter().map(add).chain([Edit::Close(&write)]);
        self.history.edit(edits).await?;
        Ok(None)
    }

    /// Unlocks the object, and keeps the write for undo to list.
    async fn give_up(&self, write: OpenWrite) -> Result<Option<Finding>, Failure> {
        let write = OpenWrite {
            intent: None,
            ..write
        };
        self.history.edit([Edit::Amend(&write)]).await?;
        Ok(Some(Finding::Unclear))
    }
}

pub fn has_whole_key(entity: &Entity, row: &Row) -> bool {
    entity.identity.iter().all(|name| row.contains_key(name))
}

fn author_of(write: &OpenWrite) -> Author {
    Author {
        caller: write.caller.clone(),
        event: write.event.clone(),
        undoes: write.undoes,
    }
}
