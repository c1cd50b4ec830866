//! `subscriptions/listen`: tells one caller when their own lists change.
//!
//! It is asked for its next event and queues none, so a client that stops reading costs nothing more.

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

/// How often the caller's access is checked between reloads. It also keeps a proxy from closing the stream.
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
    /// For each kind that was asked for, the lists as the caller last knew them.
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

    /// Nothing once it has ended. `admit` says who the caller is under a snapshot, if it still lets them in.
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
        let (is_stopping, snapshot) = (*changes.borrow(), live.snapshot());
        let admitted = if is_stopping {
            None
        } else {
            Box::pin(admit(&snapshot)).await
        };
        let Some((caller, view)) = admitted.zip(self.choice.view(&snapshot.plan).ok()) else {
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
        // A reload may have come since the lists were noted.
        changes.mark_changed();
        self.phase = Phase::Open(changes);
        let accepted = KINDS
            .iter()
            .zip(self.known)
            .filter_map(|((key, _), known)| known.map(|_| (*key, true)));
        self.notification("subscriptions/acknowledged", Some(accepted.collect()))
    }

    fn notification(&self, method: &str, accepted: Option<Value>) -> Event {
        let (id, accepted) = (
            self.id.get(),
            accepted
                .map(|kinds| format!("\"notifications\":{kinds},"))
                .unwrap_or_default(),
        );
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

/// In the order of [`KINDS`].
fn digests(snapshot: &Snapshot, caller: &Caller, view: View) -> [[Digest; 2]; 3] {
    let listings = snapshot.listings(&caller.rights, view.toolset);
    let tools = match view.is_search_mode {
        true => digest([u8::from(listings.has_writing_tool)]),
        false => listings.digest(List::Tools),
    };
    let of = |list| listings.digest(list);
    [
        [tools; 2],
        [of(List::Prompts); 2],
        [of(List::Resources), of(List::ResourceTemplates)],
    ]
}
