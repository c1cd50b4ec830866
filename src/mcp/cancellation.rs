//! `notifications/cancelled` over HTTP. Dropping a call is all that it takes to cancel it.

use std::future::pending;

use serde_json::{Value, json};
use tokio::task::yield_now;

use super::session::{self, Session, Topic};
use super::{Client, Headers};
use crate::call::Failure;
use crate::pipeline::Context;
use crate::plan::{Digest, Route, digest};
use crate::store::{Mailbox, Senders, Store};

/// Cancels the client's request with this id, if it is running.
pub async fn cancel(
    cx: &Context<'_>,
    client: &Client<'_>,
    session: Option<&Session>,
    id: &str,
) -> Result<(), Failure> {
    if let Some(session) = session {
        let subject = (Topic::Cancellation, id);
        return session::relay(cx, client.caller, session, subject, &Value::Null).await;
    }
    // A modern client cancels by disconnecting.
    if !client.headers.is_some_and(Headers::is_modern) {
        let mailbox = &cx.snapshot.state.store().mailbox;
        mailbox.deliver(&sessionless_address(cx, id), &Value::Null);
    }
    Ok(())
}

/// Whether the calls of this route watch for a cancellation that comes with no session. The calls of
/// other routes do not pay for that.
pub fn is_watched_without_session(cx: &Context, route: &Route) -> bool {
    cx.snapshot.plan.mcp.sessions || route.forwards().next().is_some()
}

/// Runs a call that has no session. Returns `None` if its client has cancelled it.
///
/// Two clients with one credential may use the same id, so a cancellation may be meant for another
/// call. It therefore never stops a write, and stops nothing while two calls have its id.
pub async fn run_without_session<'a, T>(
    cx: &mut Context<'a>,
    route: &Route,
    id: &str,
    call: impl AsyncFnOnce(&mut Context<'a>) -> T,
) -> Option<T> {
    let address = sessionless_address(cx, id);
    let mailbox = &cx.snapshot.state.store().mailbox;
    let cancelled = async {
        loop {
            let mut mail = mailbox.expect(address, Senders::ThisReplica);
            mail.receive().await;
            if !route.writes {
                break;
            }
        }
    };
    tokio::select! {
        biased;
        result = call(cx) => Some(result),
        () = cancelled => None,
    }
}

/// Completes when the session's client cancels this request.
pub async fn requested(mailbox: &Mailbox, session: Option<&Session>, id: &str) {
    let Some(session) = session else {
        return pending().await;
    };
    let topic = Topic::Cancellation;
    let mut mail = mailbox.expect(session.address(topic, id), session.senders(topic));
    mail.receive().await;
}

/// Fetches a cancellation that another replica has accepted, without waiting for the next poll.
/// If there is one, [`requested`] is ready before this returns.
pub async fn catch_up(store: &Store, session: &Session, id: &str) -> Result<(), Failure> {
    let address = session.address(Topic::Cancellation, id);
    store.collect_mail_at(&address).await?;
    yield_now().await;
    Ok(())
}

fn sessionless_address(cx: &Context, id: &str) -> Digest {
    let credential = cx.authorization.map(String::from_utf8_lossy);
    digest(json!([credential, cx.record.address, id]).to_string())
}
