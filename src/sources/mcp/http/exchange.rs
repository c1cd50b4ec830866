//! Posts one request, and finds its response in a JSON body or in a stream of events.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::loss::LOST;
use super::remote::{Remote, SESSION_ID};
use crate::call::Failure;
use crate::memory::Meter;
use crate::plan::Method;
use crate::sources::http::{Answer, Event, EventStream};
use crate::sources::mcp::message::{self, Incoming, Request};
use crate::sources::mcp::throttle::{TIME_PER_LINE, TIME_PER_MESSAGE, Throttle};
use crate::sources::mcp::{Delivery, RequestError, Response, Terms};

/// A server may not make the gateway ask for the rest of a stream more often than this.
const MIN_RESUME_WAIT: Duration = Duration::from_millis(100);
/// A call's stream is read on its worker, so whatever exceeds the size of an answer is slowed this
/// many times more than the output of a process.
const SLOWDOWN: usize = 10;

/// Tells a legacy server of a call that ends without an answer. Closing the connection is not
/// enough there.
struct Unanswered<'a> {
    remote: &'a Arc<Remote>,
    id: Option<u64>,
}

impl Remote {
    pub async fn exchange(
        self: &Arc<Self>,
        request: &Request<'_>,
        terms: Terms<'_>,
        probe: impl Fn() -> Request<'static>,
    ) -> Result<Response, RequestError> {
        if self.is_lost_before(terms, &probe).await {
            return Err(RequestError::SessionGone {
                cause: LOST.into(),
                delivery: Delivery::Unsent,
            });
        }
        let mut unanswered = Unanswered {
            remote: self,
            id: (!request.is_modern() && !request.is_handshake()).then_some(request.id),
        };
        let response = self.post(request, terms, probe).await;
        if !matches!(&response, Err(RequestError::Failed(failure)) if failure.status() == 504) {
            unanswered.id = None;
        }
        response
    }

    async fn post(
        self: &Arc<Self>,
        request: &Request<'_>,
        terms: Terms<'_>,
        probe: impl Fn() -> Request<'static>,
    ) -> Result<Response, RequestError> {
        let post = self.post_of(request, terms.progress.is_some());
        let mut answer = match self.send(&post, terms).await {
            Ok(answer) => answer,
            // A tool that fails has the status 200 too, so that status proves nothing.
            Err(Failure::AfterWrite { failure, .. }) => Err(failure.after_write(false))?,
            Err(failure) => Err(failure)?,
        };
        if !answer.status.is_success() {
            let is_lost = !request.is_handshake()
                && Box::pin(self.is_lost_after(&answer, terms, &probe())).await;
            return self.refusal(request.id, &answer, terms, is_lost);
        }
        *self.last_accepted.lock() = Instant::now();
        if request.method == "initialize"
            && let Some(Ok(id)) = answer.headers.get(SESSION_ID).map(|id| id.to_str())
        {
            let _ = self.session_id.set(id.into());
        }
        let response = match answer.events.take() {
            Some(events) => {
                let response = self.read_events(request.id, events, terms);
                terms.deadline.bound(response).await
            }
            None => match Incoming::parse(&answer.body) {
                Some(Incoming::Response(id, response)) if answers(request.id, id, &response) => {
                    Ok(response)
                }
                _ => Err(self.service.unusable_answer(&answer)),
            },
        };
        Ok(response.map_err(|failure| terms.after_sending(failure))?)
    }

    pub(super) async fn read_events(
        self: &Arc<Self>,
        own_id: u64,
        mut events: Box<EventStream>,
        terms: Terms<'_>,
    ) -> Result<Response, Failure> {
        let mut throttle = Throttle::default();
        let mut room = terms.max_bytes;
        let mut meter = Meter::new(terms.memory.clone());
        loop {
            let data = match events.next().await? {
                Some(Event::Data(data)) => data,
                Some(Event::Nothing { bytes }) => {
                    let surplus = bytes.saturating_sub(room);
                    room = room.saturating_sub(bytes);
                    meter.reach(terms.max_bytes - room)?;
                    throttle.charge(surplus * SLOWDOWN, TIME_PER_LINE).await;
                    continue;
                }
                None => {
                    events = Box::pin(self.resume(&events, terms)).await?;
                    continue;
                }
            };
            match (Incoming::parse(&data), terms.progress) {
                (Some(Incoming::Response(id, response)), _) if answers(own_id, id, &response) => {
                    events.release();
                    return Ok(response);
                }
                (Some(Incoming::Progress(id, update)), Some(report)) if id == own_id => {
                    report(update)
                }
                (Some(other), _) => self.hear(other),
                (None, _) => {}
            }
            throttle.charge(0, TIME_PER_MESSAGE).await;
        }
    }

    /// A legacy server may end a stream on purpose, and say when to ask for the rest. That does not
    /// repeat the request.
    async fn resume(
        &self,
        ended: &EventStream,
        terms: Terms<'_>,
    ) -> Result<Box<EventStream>, Failure> {
        let failure =
            || Failure::no_answer(self.service.name(), "its stream ended without an answer");
        let invitation = ended.last_id().zip(ended.retry);
        let invitation = invitation.filter(|_| self.session_id.get().is_some());
        let (last_id, wait) = invitation.ok_or_else(failure)?;
        tokio::time::sleep(wait.max(MIN_RESUME_WAIT)).await;
        let mut get = self.in_session(Method::Get, None);
        get.headers.push(("last-event-id".into(), last_id.into()));
        let terms = Terms {
            writes: false,
            ..terms
        };
        let answer = self.send(&get, terms).await.ok();
        let mut events = answer.and_then(|it| it.events).ok_or_else(failure)?;
        events.continue_from(ended);
        Ok(events)
    }

    fn refusal(
        &self,
        own_id: u64,
        answer: &Answer,
        terms: Terms,
        is_lost: bool,
    ) -> Result<Response, RequestError> {
        let (id, response) = match Incoming::parse(&answer.body) {
            Some(Incoming::Response(id, response)) if answers(own_id, id, &response) => {
                (id, Some(response))
            }
            _ => (None, None),
        };
        // A server that names the request has read it, and may have acted on it.
        let may_have_acted =
            id.is_some() || !(answer.status.is_client_error() || answer.asks_to_repeat());
        let failure = match (answer.status.as_u16(), response) {
            (400 | 404, Some(error @ Response::Error { .. })) if !is_lost => return Ok(error),
            (429, _) => self.service.refusal(answer),
            _ => self.service.unusable_answer(answer),
        };
        Err(match (is_lost, may_have_acted) {
            (true, _) => RequestError::SessionGone {
                cause: format!("{LOST}: {}", failure.for_operator()),
                delivery: match may_have_acted {
                    true => Delivery::Unknown,
                    false => Delivery::Refused,
                },
            },
            (false, true) => terms.after_sending(failure).into(),
            (false, false) => failure.into(),
        })
    }
}

/// An error has no id if the server could not read the request.
fn answers(own_id: u64, id: Option<u64>, response: &Response) -> bool {
    id.map_or(matches!(response, Response::Error { .. }), |id| {
        id == own_id
    })
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.id {
            self.remote.send_note(message::cancelled(id));
        }
    }
}
