//! The messages that a client sends about a call that has begun: answers and cancellations.
//!
//! They must get through while that call uses up the client's limits.

use serde_json::value::RawValue;

use super::elicitation::{self, MAX_ANSWER_BYTES};
use super::envelope::{self, Body, Message};
use super::error::RpcError;
use super::slot::Slot;
use super::{Client, MAX_BATCH_SIZE, Session, cancellation};
use crate::call::Failure;
use crate::pipeline::Context;
use crate::plan::Plan;

/// How many requests of one caller are read at once although the endpoint's limits refuse them.
const MAX_READ_PER_CALLER: u32 = 16;

pub enum FollowUp<'a> {
    /// An error has no result.
    Answer {
        id: &'a RawValue,
        result: Option<&'a RawValue>,
    },
    Cancellation(&'a RawValue),
}

impl<'a> FollowUp<'a> {
    /// The largest answer, with room for its envelope.
    pub const MAX_BYTES: usize = MAX_ANSWER_BYTES + (1 << 10);

    fn of(message: &Message<'a>) -> Option<Self> {
        match *message {
            Message::Notification { cancels, .. } => cancels.map(Self::Cancellation),
            Message::Response { id, result } => Some(Self::Answer { id: id?, result }),
            Message::Request(_) => None,
        }
    }

    /// Returns the follow-ups in a message or a batch, in their order.
    pub(super) fn all_in(body: &Body<'a>) -> Vec<Self> {
        match body {
            Body::Single(message) => Vec::from_iter(Self::of(message)),
            Body::Batch(members) if members.len() > MAX_BATCH_SIZE => Vec::new(),
            Body::Batch(members) => members
                .iter()
                .filter_map(|member| Self::of(&envelope::message(member.get()).ok()?))
                .collect(),
        }
    }

    /// Whether the body has follow-ups and nothing else.
    pub fn is_all_of(body: &[u8]) -> bool {
        body.len() <= Self::MAX_BYTES
            && envelope::read(body).is_ok_and(|body| {
                let count = match &body {
                    Body::Single(_) => 1,
                    Body::Batch(members) => members.len().max(1),
                };
                FollowUp::all_in(&body).len() == count
            })
    }

    /// Whether a call over HTTP can wait for a follow-up under this map.
    pub fn is_possible(plan: &Plan) -> bool {
        plan.mcp.sessions || !plan.servers.is_empty()
    }

    /// Returns a place to read a refused request in, unless the caller has too many already.
    pub fn slot(cx: &Context) -> Option<Slot> {
        Slot::take(cx, "follow-up", MAX_READ_PER_CALLER)
    }
}

/// Passes on the follow-ups that came over HTTP. The inner error is one of the protocol.
pub(super) async fn relay(
    cx: &Context<'_>,
    client: &Client<'_>,
    session: Option<&Session>,
    body: &Body<'_>,
) -> Result<Result<(), RpcError>, Failure> {
    for follow_up in FollowUp::all_in(body) {
        match (follow_up, session) {
            (FollowUp::Cancellation(id), _) => {
                cancellation::cancel(cx, client, session, id.get()).await?;
            }
            (FollowUp::Answer { id, result }, Some(session)) => {
                elicitation::relay_answer(cx, client, session, id, result).await?;
            }
            (FollowUp::Answer { id, .. }, None) => {
                if cx.snapshot.plan.mcp.sessions && elicitation::is_question_id(id) {
                    return Ok(Err(RpcError::AnswerWithoutSession));
                }
            }
        }
    }
    Ok(Ok(()))
}
