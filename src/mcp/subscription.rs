//! `subscriptions/listen` notifies one caller when that caller's lists change.
//!
//! The transport asks for each event, and nothing is queued. So a client that stops reading uses no
//! more memory.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::watch;

use super::error::RpcError;
use super::view::{View, ViewChoice};
use super::{Exchange, envelope, methods, open_response};
use crate::call::Failure;
use crate::pipeline::Context;
use crate::plan::{Caller, Charge, Digest, List, Quota, caller_key, digest};
use crate::runtime::{LiveSnapshot, Snapshot, State};
use crate::store::Verdict;

/// How often the caller's access is checked between reloads. The heartbeat also keeps a proxy from
/// closing the stream.
const HEARTBEAT: Duration = Duration::from_secs(3);
const MAX_PER_CALLER: u32 = 2000;
const ID: &str = "io.modelcontextprotocol/subscriptionId";

/// Each kind's key in the request, and its name in the notification's method.
const KINDS: [(&str, &str); 3] = [
    ("toolsListChanged", "tools"),
    ("promptsListChanged", "prompts"),
    ("resourcesListChanged", "resources"),
];

pub struct Subscription {
    id: Box<RawValue>,
    choice: ViewChoice,
    /// For each kind that the client asked for, the digests of the lists as the client last knew
    /// them.
    known: [Option<[Digest; 2]>; 3],
    phase: Phase,
    state: Arc<State>,
    counter: String,
}

enum Phase {
    Unacknowledged,
    Open(watch::Receiver<bool>),
    Ended,
}

pub enum Event {
    Message(Vec<u8>),
    Heartbeat,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RequestedNotifications {
    tools_list_changed: Option<bool>,
    prompts_list_changed: Option<bool>,
    resources_list_changed: Option<bool>,
}

impl Subscription {
    pub(super) fn open(
        cx: &mut Context,
        exchange: &Exchange,
        choice: &ViewChoice,
    ) -> Result<Self, RpcError> {
        let Exchange {
            request,
            caller,
            view,
            ..
        } = exchange;
        let requested: RequestedNotifications =
            envelope::field(request.params.notifications, "notifications")?;
        let requested = [
            requested.tools_list_changed,
            requested.prompts_list_changed,
            requested.resources_list_changed,
        ];
        let lists = digests(cx.snapshot, caller, *view);

        let counter = format!(
            "listening\n{}",
            caller_key(caller.name.as_deref(), cx.record.address)
        );
        let charge = Charge {
            counter,
            quota: Quota {
                rate: None,
                concurrent: Some(MAX_PER_CALLER),
            },
        };
        let state = cx.snapshot.state.clone();
        if !matches!(
            state.counters.charge(std::slice::from_ref(&charge)),
            Verdict::Admitted
        ) {
            cx.record.fail(&Failure::TooManyRunning);
            return Err(RpcError::from_failure(
                &Failure::TooManyRunning,
                cx.snapshot.plan.project.language,
            ));
        }
        Ok(Self {
            id: request.id.to_owned(),
            choice: choice.clone(),
            known: std::array::from_fn(|kind| {
                (requested[kind] == Some(true)).then_some(lists[kind])
            }),
            phase: Phase::Unacknowledged,
            state,
            counter: charge.counter,
        })
    }

    /// Returns `None` once the subscription has ended. `admit` returns the caller under a snapshot,
    /// if that snapshot still admits the caller.
    pub async fn next(
        &mut self,
        live: &LiveSnapshot,
        admit: impl AsyncFn(&Arc<Snapshot>) -> Option<Arc<Caller>>,
    ) -> Option<Event> {
        let changes = match &mut self.phase {
            Phase::Ended => return None,
            Phase::Unacknowledged => return Some(self.acknowledge(live)),
            Phase::Open(changes) => changes,
        };
        let _ = tokio::time::timeout(HEARTBEAT, changes.changed()).await;
        let is_stopping = *changes.borrow();
        let snapshot = live.snapshot();
        let admitted = if is_stopping {
            None
        } else {
            Box::pin(admit(&snapshot)).await
        };
        let (Some(caller), Ok(view)) = (admitted, self.choice.view(&snapshot.plan)) else {
            return Some(self.end(&snapshot));
        };
        let lists = digests(&snapshot, &caller, view);
        let Some(kind) = (0..KINDS.len())
            .find(|kind| self.known[*kind].is_some_and(|known| known != lists[*kind]))
        else {
            return Some(Event::Heartbeat);
        };
        self.known[kind] = Some(lists[kind]);
        // Another list may have changed too.
        changes.mark_changed();
        Some(self.notification(&format!("{}/list_changed", KINDS[kind].1), None))
    }

    fn acknowledge(&mut self, live: &LiveSnapshot) -> Event {
        let mut changes = live.changes();
        // There may have been a reload since the digests were taken.
        changes.mark_changed();
        self.phase = Phase::Open(changes);
        let accepted = KINDS
            .iter()
            .zip(self.known)
            .filter_map(|((key, _), known)| known.map(|_| (*key, true)));
        self.notification("subscriptions/acknowledged", Some(accepted.collect()))
    }

    fn notification(&self, method: &str, accepted: Option<Value>) -> Event {
        let id = self.id.get();
        let accepted = accepted
            .map(|kinds| format!("\"notifications\":{kinds},"))
            .unwrap_or_default();
        let params = format!("{{{accepted}\"_meta\":{{\"{ID}\":{id}}}}}");
        Event::Message(
            format!(
                "{{\"jsonrpc\":\"2.0\",\"method\":\"notifications/{method}\",\"params\":{params}}}"
            )
            .into(),
        )
    }

    fn end(&mut self, snapshot: &Snapshot) -> Event {
        self.phase = Phase::Ended;
        let mut out = Vec::new();
        open_response(Some(&self.id), &mut out);
        let meta = format!(
            "\"result\":{{\"resultType\":\"complete\",\"_meta\":{{\"{ID}\":{},",
            self.id.get()
        );
        out.extend_from_slice(meta.as_bytes());
        methods::write_server_info(&snapshot.plan.mcp, &mut out);
        out.extend_from_slice(b"}}}");
        Event::Message(out)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.state
            .counters
            .release(std::slice::from_ref(&self.counter));
    }
}

/// Returns the digests of the caller's lists, in the order of [`KINDS`].
fn digests(snapshot: &Snapshot, caller: &Caller, view: View) -> [[Digest; 2]; 3] {
    let listings = snapshot.listings(&caller.rights, view.toolset);
    let tools = if view.is_search_mode {
        digest([u8::from(listings.has_writing_tool)])
    } else {
        listings.digest(List::Tools)
    };
    [
        [tools; 2],
        [listings.digest(List::Prompts); 2],
        [
            listings.digest(List::Resources),
            listings.digest(List::ResourceTemplates),
        ],
    ]
}
