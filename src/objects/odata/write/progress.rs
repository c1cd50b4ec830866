//! Sends the steps of a write, and reads the object back after each, so that what stands is known
//! wherever the write stops.

use super::open_writes::has_whole_key;
use super::steps::Step;
use crate::call::{DataError, Failure, StepKind};
use crate::objects::model::{Entity, Row};
use crate::objects::odata::Base;
use crate::objects::odata::reading::Found;

/// A write that is under way.
pub struct Progress<'a> {
    pub base: Base<'a>,
    /// The same, with a later deadline. A write that has timed out is still read back.
    pub reader: Base<'a>,
    pub entity: &'a Entity,
    /// The object's key. The service may choose another for a new object.
    pub key: Row,
    /// The object after the last step that was made.
    pub known: Option<Found>,
    /// Whether `known` was read from the service after that step.
    pub is_read_back: bool,
    pub made: Vec<StepKind>,
}

/// Why a step has not been made.
pub enum Stop {
    Refused(Failure),
    /// The request has left, and the service neither refused it nor shows its effect.
    Unknown(Failure),
}

impl Progress<'_> {
    pub async fn take(&mut self, step: &Step) -> Result<(), Stop> {
        let base = self.base;
        let set = base.set_of(self.entity);
        let tag = self.known.as_ref().and_then(|known| known.tag.as_deref());
        let request = step.request(self.entity, set, &self.key, tag, base.schema.protocol);
        let request = request.map_err(Stop::Refused)?;
        match base.client.write(&request).await {
            Ok(answer) => self.confirm(step, answer).await,
            Err(Failure::AfterWrite { failure, .. }) => match self.read_back().await {
                Some(after) if self.shows(step, after.as_ref()) => {
                    self.advance(step, after, true);
                    Ok(())
                }
                _ => Err(Stop::Unknown(*failure)),
            },
            Err(refusal) => Err(Stop::Refused(refusal)),
        }
    }

    /// Follows a step that the service has accepted, which does not mean that it was stored.
    async fn confirm(&mut self, step: &Step, answer: Option<Row>) -> Result<(), Stop> {
        let answered = answer.and_then(|answer| self.base.found_in(self.entity, &answer).ok());
        if let Some(answered) = answered.as_ref().filter(|_| step.kind == StepKind::Create) {
            self.key = answered.state.row.clone();
        }
        let is_judged_by_flag = !matches!(step.kind, StepKind::Update | StepKind::Repost);
        match self.read_back().await {
            Some(after) if after.is_some() || step.kind == StepKind::Delete => {
                if is_judged_by_flag && !self.shows(step, after.as_ref()) {
                    return Err(Stop::Refused(DataError::Ignored.into()));
                }
                self.advance(step, after, true);
            }
            _ => {
                let after = step.expected.clone().map(|expected| match answered {
                    Some(mut answered) => {
                        answered.state.scope = expected.scope;
                        answered
                    }
                    None => Found {
                        state: expected,
                        tag: None,
                    },
                });
                self.advance(step, self.keeping_known_values(step, after), false);
            }
        }
        Ok(())
    }

    /// A step that sends no field leaves the values that the service has made of the earlier ones.
    fn keeping_known_values(&self, step: &Step, after: Option<Found>) -> Option<Found> {
        let (Some(known), Some(flag), true) =
            (&self.known, &self.entity.posted, step.fields.is_empty())
        else {
            return after;
        };
        let mut state = known.state.clone();
        let is_posted = after?.state.is_posted(self.entity);
        state.row.insert(flag.clone(), is_posted.into());
        Some(Found { state, tag: None })
    }

    /// Returns `None` if the object cannot be read.
    async fn read_back(&self) -> Option<Option<Found>> {
        if !has_whole_key(self.entity, &self.key) {
            return None;
        }
        self.reader.find(self.entity, &self.key).await.ok()
    }

    fn shows(&self, step: &Step, after: Option<&Found>) -> bool {
        step.has_taken_effect(self.entity, self.known.as_ref(), after)
    }

    fn advance(&mut self, step: &Step, after: Option<Found>, is_read_back: bool) {
        self.made.push(step.kind);
        self.known = after;
        self.is_read_back = is_read_back;
    }
}
