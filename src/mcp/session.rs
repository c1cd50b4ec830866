//! The session of a client of 2025 that can show forms.
//!
//! No session is stored. Over HTTP its id is signed, and says all that a replica has to know.

use std::time::Duration;

use aws_lc_rs::hmac;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use serde_json::{Value, json};

use super::envelope::Request;
use super::era::LEGACY;
use super::{Client, negotiation};
use crate::call::Failure;
use crate::pipeline::Context;
use crate::plan::{Caller, Digest, Plan, Rate, caller_key, digest};
use crate::store::{Senders, now, random_text};

/// An id is `FORMAT.REVISION.NONCE.SIGNATURE`. In this format, its client can show forms.
const FORMAT: &str = "1";
const PARTS: usize = 4;
/// How many messages one caller may make one replica leave for the others.
const MAIL_RATE: Rate = Rate {
    calls: 300,
    per: Duration::from_secs(60),
};

#[derive(Clone)]
pub struct Session {
    /// The client on standard input has no id.
    id: Option<String>,
    pub(super) revision: &'static str,
}

/// What a client's message is about. With the id of a request, it names the call that waits for it.
#[derive(Clone, Copy)]
pub(super) enum Topic {
    Answer,
    Cancellation,
}

impl Session {
    /// Returns a session with no id, if this `initialize` declares that the client shows forms.
    pub(super) fn declared_by(request: &Request) -> Option<Self> {
        let revision = negotiation::negotiate(request);
        let capabilities = serde_json::from_str(request.params.capabilities?.get()).ok()?;
        (negotiation::has_elicitation(revision) && negotiation::shows_forms(&capabilities))
            .then_some(Self { id: None, revision })
    }

    /// Returns the id for the response to `initialize`. While the state is down there is none, and
    /// the client can still make the calls that need no confirmation.
    pub(super) async fn issue_id(&self, cx: &Context<'_>, caller: &Caller) -> Option<String> {
        let key = cx.snapshot.state.store().session_key().await.ok()?;
        let payload = format!("{FORMAT}.{}.{}", self.revision, random_text::<16>());
        let signature = hmac::sign(key, &signed_text(&payload, caller));
        Some(format!("{payload}.{}", BASE64.encode(signature)))
    }

    /// Returns the session that the request's header names. Fails if the gateway has not given that
    /// id to this caller. A value that does not look like an id names no session, because scripts
    /// that got no id send back `None`, `null` or nothing.
    pub async fn named_by(cx: &Context<'_>, client: &Client<'_>) -> Result<Option<Self>, Failure> {
        let id = client
            .headers
            .filter(|it| cx.snapshot.plan.mcp.sessions && !it.is_modern())
            .and_then(|headers| str::from_utf8(headers.session?).ok())
            .filter(|id| id.split('.').next() == Some(FORMAT) && id.split('.').count() == PARTS);
        let Some(id) = id else {
            return Ok(None);
        };
        // This is boxed, so that the future of a request with no session stays small.
        let key = Box::pin(cx.snapshot.state.store().session_key()).await?;
        let session = Self::verify(id, key, client.caller);
        session.map(Some).ok_or(Failure::NoSession)
    }

    fn verify(id: &str, key: &hmac::Key, caller: &Caller) -> Option<Self> {
        let (payload, signature) = id.rsplit_once('.')?;
        let signature = BASE64.decode(signature).ok()?;
        hmac::verify(key, &signed_text(payload, caller), &signature).ok()?;
        let (revision, _nonce) = payload
            .strip_prefix(FORMAT)?
            .strip_prefix('.')?
            .split_once('.')?;
        Some(Self {
            id: Some(id.into()),
            revision: LEGACY.into_iter().find(|known| *known == revision)?,
        })
    }

    /// Whether the client's answers can reach a call under this map.
    pub(super) fn is_served_by(&self, plan: &Plan) -> bool {
        plan.served_endpoint().is_some() && (self.id.is_none() || plan.mcp.sessions)
    }

    /// Only a request that has this session's id can name the address.
    pub(super) fn address(&self, topic: Topic, request_id: &str) -> Digest {
        let topic = match topic {
            Topic::Answer => "answer",
            Topic::Cancellation => "cancellation",
        };
        digest(json!([self.id, topic, request_id]).to_string())
    }

    /// Returns who may send a message on this topic.
    pub(super) fn senders(&self, topic: Topic) -> Senders {
        match (&self.id, topic) {
            (None, _) => Senders::ThisReplica,
            (Some(_), Topic::Answer) => Senders::AnyReplica,
            // Some clients use the id of a request again.
            (Some(_), Topic::Cancellation) => Senders::AnyReplicaFromNow,
        }
    }
}

/// Sends a client's message to the calls that wait for it, whichever replicas run them.
pub(super) async fn relay(
    cx: &Context<'_>,
    caller: &Caller,
    session: &Session,
    (topic, request_id): (Topic, &str),
    message: &Value,
) -> Result<(), Failure> {
    let store = cx.snapshot.state.store();
    let address = session.address(topic, request_id);
    let sent = now();
    if let Topic::Answer = topic {
        // An answer that another replica has already accepted comes first.
        store.collect_mail_at(&address).await?;
    }
    let is_delivered = store.mailbox.deliver_shared(&address, message, sent);
    let post = async {
        charge_mail(cx, caller)?;
        let senders = session.senders(topic);
        store.post_mail(&address, message, sent, senders).await
    };
    match topic {
        Topic::Answer if is_delivered => Ok(()),
        // Another replica may run a second call with this id.
        Topic::Cancellation if is_delivered => post.await.or(Ok(())),
        Topic::Answer | Topic::Cancellation => post.await,
    }
}

fn charge_mail(cx: &Context, caller: &Caller) -> Result<(), Failure> {
    let sender = caller_key(caller.name.as_deref(), cx.record.address);
    cx.snapshot
        .state
        .counters
        .charge_rate(format!("mail\n{sender}"), MAIL_RATE)
}

/// The signature covers the caller's name, which is not in the id.
fn signed_text(payload: &str, caller: &Caller) -> Vec<u8> {
    json!([payload, caller.name]).to_string().into()
}
