//! Carries a form to a client of 2025 as an `elicitation/create` request, and brings back the answer.
//!
//! The pipeline decides what is asked and what an answer means.

use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use tokio::time::{Instant, sleep_until};

use super::session::{self, Session, Topic};
use super::slot::Slot;
use super::{Client, Outbox, envelope, negotiation};
use crate::call::{ConfirmationError, Failure, Form, are_all_exact};
use crate::pipeline::{Consent, Context};
use crate::runtime::{LiveSnapshot, State};
use crate::store::random_text;

const MAX_WAITING_PER_CALLER: u32 = 100;
/// A client that keeps giving an answer that does not fit is not asked for ever.
const MAX_TRIES: usize = 5;
pub(super) const MAX_ANSWER_BYTES: usize = 64 << 10;
/// How the id of each question starts.
const ID_PREFIX: &str = "confirm-";

/// The questions of one call.
pub struct Interview {
    /// It is `None` if too many of the caller's calls were waiting.
    slot: Option<Slot>,
    deadline: Instant,
    /// The signed state of the last form, which is the same when a question is repeated.
    last_state: String,
    tries: usize,
}

/// A question that the client is showing. Dropping it tells the client to close the form.
struct OpenQuestion<'a> {
    /// The id of the gateway's request as JSON, until the client has responded.
    id: Option<&'a str>,
    outbox: &'a Outbox,
}

impl Interview {
    pub fn begin(cx: &Context) -> Self {
        Self {
            slot: Slot::take(cx, "asking", MAX_WAITING_PER_CALLER),
            deadline: Instant::now() + cx.snapshot.plan.mcp.confirm_timeout,
            last_state: String::new(),
            tries: 0,
        }
    }

    /// Shows the form, and returns what the pipeline is to go on with.
    pub async fn ask(
        &mut self,
        form: Form,
        session: &Session,
        live: &LiveSnapshot,
        outbox: &Outbox,
    ) -> Consent {
        if self.slot.is_none() {
            return Consent::Failed(ConfirmationError::TooManyWaiting);
        }
        if !negotiation::has_choice_fields(session.revision) && has_list(&form.schema) {
            return Consent::Failed(ConfirmationError::NoLists);
        }
        if self.last_state != form.state {
            self.last_state.clone_from(&form.state);
            self.tries = 0;
        }
        self.tries += 1;
        if self.tries > MAX_TRIES {
            return Consent::Failed(ConfirmationError::Unanswered);
        }
        let mut changes = live.changes();
        let is_over =
            |is_stopping: &bool| *is_stopping || !session.is_served_by(&live.snapshot().plan);
        let answer = tokio::select! {
            biased;
            answer = exchange(&form, session, live, outbox) => answer,
            () = sleep_until(self.deadline) => Value::Null,
            _ = changes.wait_for(is_over) => Value::Null,
        };
        if answer.is_null() {
            return Consent::Failed(ConfirmationError::Unanswered);
        }
        Consent::Dialogue {
            state: Some(form.state),
            responses: Map::from_iter([(form.key, answer)]),
        }
    }
}

/// Returns the client's result, or null if it has responded with an error.
async fn exchange(form: &Form, session: &Session, live: &LiveSnapshot, outbox: &Outbox) -> Value {
    let id = json!(format!("{ID_PREFIX}{}", random_text::<16>()));
    let id_text = id.to_string();
    let state = live.snapshot().state.clone();
    let address = session.address(Topic::Answer, &id_text);
    let mailbox = &state.store().mailbox;
    let mut mail = mailbox.expect(address, session.senders(Topic::Answer));
    let mut request = request(form, session.revision);
    request["jsonrpc"] = "2.0".into();
    request["id"] = id;
    let _ = outbox.send(request.to_string().into()).await;
    let mut question = OpenQuestion {
        id: Some(&id_text),
        outbox,
    };
    let answer = mail.receive().await;
    question.id = None;
    answer
}

/// Returns the method and the params that ask for this form in this revision.
pub fn request(form: &Form, revision: &str) -> Value {
    let mut params = Map::new();
    if negotiation::has_elicitation_modes(revision) {
        params.insert("mode".into(), "form".into());
    }
    params.insert("message".into(), form.message.as_str().into());
    let mut schema = form.schema.clone();
    if !negotiation::has_choice_fields(revision)
        && let Some(fields) = schema["properties"].as_object_mut()
    {
        fields.values_mut().for_each(use_enum_names);
    }
    params.insert("requestedSchema".into(), schema);
    json!({ "method": "elicitation/create", "params": params })
}

fn has_list(schema: &Value) -> bool {
    let fields = schema["properties"].as_object();
    fields.is_some_and(|fields| fields.values().any(|field| field["type"] == "array"))
}

/// Writes a choice with titles as revision 2025-06-18 does.
fn use_enum_names(field: &mut Value) {
    if let Some(Value::Array(choices)) = field.as_object_mut().and_then(|it| it.remove("oneOf")) {
        let all = |keyword: &str| choices.iter().map(|it| it[keyword].clone()).collect();
        field["enum"] = all("const");
        field["enumNames"] = all("title");
    }
}

/// Whether the gateway may have given this id to a question.
pub fn is_question_id(id: &RawValue) -> bool {
    envelope::text(id).is_some_and(|id| id.starts_with(ID_PREFIX))
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.id {
            // If a slow client misses this, its answer reaches no call.
            let params = format!("\"requestId\":{id}");
            let _ = self
                .outbox
                .try_send(envelope::notification("cancelled", &params));
        }
    }
}

/// Passes on a response that a client has sent over HTTP.
pub async fn relay_answer(
    cx: &Context<'_>,
    client: &Client<'_>,
    session: &Session,
    id: &RawValue,
    result: Option<&RawValue>,
) -> Result<(), Failure> {
    if result.is_some_and(|result| result.get().len() > MAX_ANSWER_BYTES) {
        return Err(Failure::BodyTooLarge {
            limit: MAX_ANSWER_BYTES,
        });
    }
    let subject = (Topic::Answer, id.get());
    session::relay(cx, client.caller, session, subject, &read_answer(result)).await
}

/// Passes on a response that the client on standard input has sent.
pub fn deliver_answer(state: &State, session: &Session, id: &RawValue, result: Option<&RawValue>) {
    let address = session.address(Topic::Answer, id.get());
    let mailbox = &state.store().mailbox;
    mailbox.deliver(&address, &read_answer(result));
}

/// An answer with a number that would be rounded becomes an empty one, so the person is asked again.
fn read_answer(result: Option<&RawValue>) -> Value {
    let Some(result) = result else {
        return Value::Null;
    };
    serde_json::from_str(result.get())
        .ok()
        .filter(|_| are_all_exact(result.get().as_bytes()))
        .unwrap_or_else(|| json!({}))
}
