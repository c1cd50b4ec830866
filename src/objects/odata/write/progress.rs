//! Sends the steps of a write, and reads the object back after each, so that what stands is known
//! wherever the write stops.

use super::open_writes::has_whole_key;
use super::steps::{Step, with_posted};
use crate::call::{DataError, Failure, StepKind};
use crate::objects::model::{Entity, ObjectState, Row};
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
    /// If another program has written the object before it was read back, the object as the service
    /// had answered. That program's work must not become a part of this write's version.
    pub overtaken: Option<ObjectState>,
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
        let answered = answer.and_then(|answer| self.answered_state(step, &answer));
        if let Some(answered) = answered.as_ref().filter(|_| step.kind == StepKind::Create) {
            self.key = answered.state.row.clone();
        }
        let read = self.read_back().await;
        let Some(after) = read.filter(|after| after.is_some() || step.kind == StepKind::Delete)
        else {
            let presumed = answered.or_else(|| self.presumed_state(step));
            self.advance(step, presumed, false);
            return Ok(());
        };
        if let (Some(answered), Some(after)) = (answered, &after)
            && step.was_overtaken(&answered, after)
        {
            self.overtaken = Some(answered.state);
        } else if !matches!(step.kind, StepKind::Update | StepKind::Repost)
            && !self.shows(step, after.as_ref())
        {
            // What an update has lost is reported field by field.
            return Err(Stop::Refused(DataError::Ignored.into()));
        }
        self.advance(step, after, true);
        Ok(())
    }

    fn answered_state(&self, step: &Step, answer: &Row) -> Option<Found> {
        let mut answered = self.base.found_in(self.entity, answer).ok()?;
        answered
            .state
            .scope
            .clone_from(&step.expected.as_ref()?.scope);
        Some(answered)
    }

    /// Returns what the step has left, as far as can be said without the service's word.
    fn presumed_state(&self, step: &Step) -> Option<Found> {
        let expected = step.expected.as_ref()?;
        let state = match &self.known {
            Some(known) if step.fields.is_empty() => self.with_flag_of(&known.state, expected),
            _ => expected.clone(),
        };
        Some(Found { state, tag: None })
    }

    /// Returns the object as this write alone has left it.
    pub fn own_state(&self) -> Option<ObjectState> {
        let known = &self.known.as_ref()?.state;
        Some(self.with_flag_of(self.overtaken.as_ref().unwrap_or(known), known))
    }

    fn with_flag_of(&self, state: &ObjectState, other: &ObjectState) -> ObjectState {
        with_posted(self.entity, state, other.is_posted(self.entity))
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
