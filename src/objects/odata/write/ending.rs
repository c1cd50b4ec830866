//! Ends a write: stores a version of what was made, and tells the caller what stands.

use serde_json::Value;

use super::open_writes::Intent;
use super::progress::{Progress, Stop};
use super::steps::Step;
use super::{Writer, subject_of};
use crate::call::{Failure, Interruption, StepKind};
use crate::objects::model::{Author, ObjectState, Version};
use crate::objects::rules::presentation::present_id;
use crate::objects::store::{ObjectChange, Saved};
use crate::store::history::{Edit, OpenWrite, Subject};
use crate::store::now;

/// Why a write has stopped before its end.
pub struct Halt {
    cause: Failure,
    unknown: Option<Step>,
    not_made: Vec<StepKind>,
}

/// The object before the write, as the write alone has left it, and as it is now.
struct States<'a> {
    before: Option<&'a ObjectState>,
    own: Option<&'a ObjectState>,
    current: Option<&'a ObjectState>,
}

impl Halt {
    /// The write has stopped at `step`, which `later` would have followed.
    pub fn at(step: &Step, stop: Stop, later: &[Step]) -> Self {
        match stop {
            Stop::Refused(cause) => {
                let mut halt = Self::before(later, cause);
                halt.not_made.insert(0, step.kind);
                halt
            }
            Stop::Unknown(cause) => Self {
                unknown: Some(step.clone()),
                ..Self::before(later, cause)
            },
        }
    }

    pub fn before(later: &[Step], cause: Failure) -> Self {
        Self {
            cause,
            unknown: None,
            not_made: later.iter().map(|step| step.kind).collect(),
        }
    }
}

impl Writer<'_> {
    pub(super) async fn end(
        &mut self,
        write: OpenWrite,
        change: ObjectChange<'_>,
        steps: &[Step],
        progress: Progress<'_>,
        halt: Option<Halt>,
    ) -> Result<Saved, Failure> {
        let own = progress.own_state();
        let Progress {
            entity, key, made, ..
        } = progress;
        let state = progress.known.map(|known| known.state);
        self.report.has_made_a_change |= !made.is_empty();
        self.report.has_lost_an_answer |= halt.as_ref().is_some_and(|halt| halt.unknown.is_some());

        let author = match halt {
            None => Some(change.author),
            Some(_) if made.is_empty() => None,
            Some(_) => Some(Author {
                undoes: None,
                ..change.author
            }),
        };
        let subject = subject_of(entity, &key);
        let states = States {
            before: change.before,
            own: own.as_ref(),
            current: state.as_ref(),
        };
        let stored = self
            .close(write, &subject, author, states, halt.as_ref())
            .await;
        let (halt, version) = match (halt, stored) {
            (None, Ok(Some(version))) => {
                let mut altered = Vec::new();
                if let Some(own) = &own {
                    altered.extend(
                        steps
                            .iter()
                            .flat_map(|step| step.altered_fields(entity, own)),
                    );
                }
                self.report.altered.clone_from(&altered);
                self.report.is_unverified = !progress.is_read_back;
                return Ok(Saved {
                    version,
                    state,
                    altered,
                });
            }
            (Some(halt), stored) => (halt, stored.ok().flatten()),
            (None, stored) => {
                let cause = stored.err().unwrap_or(Failure::NothingChanged);
                (Halt::before(&[], cause), None)
            }
        };
        if made.is_empty() && halt.unknown.is_none() {
            return Err(halt.cause);
        }
        let is_in_scope = state.is_none_or(|state| change.scope.admits_current(&state));
        let interruption = Interruption {
            made,
            unknown: halt.unknown.map(|step| step.kind),
            not_made: halt.not_made,
            id: if is_in_scope {
                present_id(entity, &key)
            } else {
                Value::Null
            },
            version,
        };
        Err(halt.cause.interrupting(interruption))
    }

    /// Stores the write's version if it has an `author`, and returns the number of the object's current
    /// state. The write stays open if the outcome of a step is unknown, or if the state store fails.
    async fn close(
        &self,
        mut write: OpenWrite,
        subject: &Subject,
        author: Option<Author>,
        states: States<'_>,
        halt: Option<&Halt>,
    ) -> Result<Option<i64>, Failure> {
        let latest = self.versions(subject, i64::MAX, 1).await?.pop();
        let mut versions = Vec::new();
        if let Some(author) = author {
            // What was found is stored already, unless the service has changed the key.
            versions = Version::of_write(latest.as_ref(), author, states.before, states.own)?;
            versions.extend(Version::of_found(versions.last(), states.current)?);
        }
        let number = versions.last().map(|version| version.number);
        let ending = match halt {
            Some(Halt {
                unknown: Some(step),
                not_made,
                ..
            }) => {
                let steps = std::slice::from_ref(step);
                write.intent = Some(Intent::text(states.current, steps, not_made.is_empty()));
                write.running_until = now();
                Edit::Amend(&write)
            }
            _ => Edit::Close(&write),
        };
        let add = |version: Version| Edit::AddVersion(subject, version.into_values());
        let edits = versions.into_iter().map(add).chain([ending]);
        if !self.history.edit(edits).await? {
            return Err(Failure::internal("another call has settled this write"));
        }
        Ok(number)
    }
}
