//! Sends the draft of one object to the service, and records what became of it.
//!
//! - `steps` works out the requests, and `references` checks what they send.
//! - `open_writes` stores the write before anything is sent, which also locks the object.
//! - `sending` goes through the steps. `progress` sends one, and `evidence` judges what it has left.
//! - `ending` stores the version, and tells the caller what stands.

mod ending;
mod evidence;
mod open_writes;
mod progress;
mod references;
mod sending;
mod steps;

use self::steps::Step;
use super::Base;
use crate::call::Failure;
use crate::objects::model::{Entity, Row, Version, pick_columns};
use crate::objects::store::ObjectChange;
use crate::store::WriteOutcome;
use crate::store::history::{self, History, Subject};

pub struct Writer<'a> {
    pub base: Base<'a>,
    pub history: History<'a>,
    pub report: Report,
}

/// What the writes of one call have done, beyond what their versions say.
#[derive(Default)]
pub struct Report {
    /// The method and the address of each request that a write has planned.
    pub requests: Vec<String>,
    pub has_made_a_change: bool,
    /// Whether some request is not known to have been made or refused.
    pub has_lost_an_answer: bool,
    /// The fields in which the service has kept another value than it was sent.
    pub altered: Vec<String>,
    /// Whether the object could not be read back after a write that the service had accepted.
    pub is_unverified: bool,
}

impl Report {
    pub fn outcome(&self) -> WriteOutcome {
        if self.has_made_a_change {
            WriteOutcome::Made
        } else if self.has_lost_an_answer {
            WriteOutcome::Unknown
        } else {
            WriteOutcome::NotMade
        }
    }

    pub fn may_have_changed_data(&self) -> bool {
        self.has_made_a_change || self.has_lost_an_answer
    }
}

/// `row` has at least the object's identity.
pub fn subject_of(entity: &Entity, row: &Row) -> Subject {
    Subject {
        object: entity.name(),
        id: Version::id_of(&pick_columns(row, &entity.identity)),
    }
}

impl<'a> Writer<'a> {
    pub fn new(base: Base<'a>, history: History<'a>) -> Self {
        Self {
            base,
            history,
            report: Report::default(),
        }
    }

    /// Gives the next part of an undo the whole timeout, because a service takes long over each.
    pub fn renew_deadline(&mut self) {
        let client = &mut self.base.client;
        client.deadline = client.deadline.renewed();
    }

    pub async fn versions(
        &self,
        subject: &Subject,
        last: i64,
        count: usize,
    ) -> Result<Vec<Version>, Failure> {
        let versions = self.history.versions(subject, last, count).await?;
        Version::require_known_format(&versions, history::TABLE)?;
        Ok(versions)
    }

    /// Returns the steps of a write that has passed every check which needs no lock.
    pub async fn prepare(
        &mut self,
        entity: &Entity,
        change: &ObjectChange<'_>,
        posts: bool,
    ) -> Result<Vec<Step>, Failure> {
        // An earlier undo may have put the content back, and then failed to post it again.
        let reposts = posts || change.author.is_undo();
        let steps = steps::plan(entity, change.before, change.after, reposts);
        let base = self.base;
        for step in &steps {
            base.check_references(entity, change.before, step).await?;
            let set = base.set_of(entity);
            let request = step.request(entity, set, change.row()?, None, base.schema.protocol)?;
            self.report.requests.push(request.title());
        }
        Ok(steps)
    }
}
