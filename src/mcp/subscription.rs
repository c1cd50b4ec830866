//! Notifies one caller when that caller's lists change.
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
use super::slot::Slot;
use super::view::{View, ViewChoice};
use super::{Exchange, Transport, envelope, methods, open_response};
use crate::call::Failure;
use crate::pipeline::{self, Context};
use crate::plan::{Caller, Digest, List, PublicationKind, digest};
use crate::runtime::{LiveSnapshot, Snapshot};

/// How often the caller's access is checked between reloads. The heartbeat also keeps a proxy from
/// closing the stream.
pub const HEARTBEAT: Duration = Duration::from_secs(3);
const MAX_PER_CALLER: u32 = 2000;
const ID: &str = "io.modelcontextprotocol/subscriptionId";

/// Each kind's key in the request, and its name in the notification's method.
const KINDS: [(&str, &str); 3] = [
    ("toolsListChanged", "tools"),
    ("promptsListChanged", "prompts"),
    ("resourcesListChanged", "resources"),
];

pub struct Subscription {
    opening: Opening,
    choice: ViewChoice,
    /// For each kind that the client asked for, the digests of the lists as the client last knew
    /// them.
    known: [Option<[Digest; 2]>; 3],
    phase: Phase,
    _slot: Slot,
}

/// How the client has subscribed.
enum Opening {
    /// By `subscriptions/listen`, with this id.
    Listen(Box<RawValue>),
    /// By a GET of the endpoint.
    Get,
    /// By its handshake on standard input. It cannot subscribe again, so the subscription outlasts
    /// a time without access.
    Handshake,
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
            request, caller, ..
        } = exchange;
        let requested: RequestedNotifications =
            envelope::field(request.params.notifications, "notifications")?;
        let requested = [
            requested.tools_list_changed,
            requested.prompts_list_changed,
            requested.resources_list_changed,
        ];
        let opening = Opening::Listen(request.id.to_owned());
        let kinds = requested.map(|requested| requested == Some(true));
        Self::new(cx, caller, choice, opening, kinds).map_err(|failure| {
            cx.record.fail(&failure);
            RpcError::from_failure(&failure, cx.snapshot.plan.project.language)
        })
    }

    pub fn for_get(cx: &Context, caller: &Caller, choice: &ViewChoice) -> Result<Self, Failure> {
        Self::new(cx, caller, choice, Opening::Get, declared_kinds(cx))
    }

    /// Returns `None` if the client has no access, and so its handshake has failed.
    pub async fn after_handshake(transport: &impl Transport, choice: &ViewChoice) -> Option<Self> {
        let snapshot = transport.live().snapshot();
        let (cx, caller) = check_access(transport, &snapshot).await?;
        Self::new(
            &cx,
            &caller,
            choice,
            Opening::Handshake,
            declared_kinds(&cx),
        )
        .ok()
    }

    fn new(
        cx: &Context,
        caller: &Caller,
        choice: &ViewChoice,
        opening: Opening,
        kinds: [bool; 3],
    ) -> Result<Self, Failure> {
        let lists = digests(cx.snapshot, caller, choice.view(&cx.snapshot.plan)?);
        Ok(Self {
            opening,
            choice: choice.clone(),
            known: std::array::from_fn(|kind| kinds[kind].then_some(lists[kind])),
            phase: Phase::Unacknowledged,
            _slot: Slot::take(cx, "listening", MAX_PER_CALLER).ok_or(Failure::TooManyRunning)?,
        })
    }

    /// Returns `None` once the subscription has ended.
    pub async fn next(&mut self, transport: &impl Transport) -> Option<Event> {
        let live = transport.live();
        let changes = match &mut self.phase {
            Phase::Ended => return None,
            Phase::Unacknowledged => return Some(self.acknowledge(live)),
            Phase::Open(changes) => changes,
        };
        let _ = tokio::time::timeout(HEARTBEAT, changes.changed()).await;
        let snapshot = live.snapshot();
        let is_switched_off = matches!(self.opening, Opening::Get) && !snapshot.plan.mcp.sessions;
        if *changes.borrow() || is_switched_off {
            return self.end(&snapshot);
        }
        let admitted = Box::pin(check_access(transport, &snapshot)).await;
        let (Some((_, caller)), Ok(view)) = (admitted, self.choice.view(&snapshot.plan)) else {
            return match self.opening {
                Opening::Handshake => Some(Event::Heartbeat),
                Opening::Listen(_) | Opening::Get => self.end(&snapshot),
            };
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
        Some(self.notification(&format!("{}/list_changed", KINDS[kind].1), ""))
    }

    fn acknowledge(&mut self, live: &LiveSnapshot) -> Event {
        let mut changes = live.changes();
        // There may have been a reload since the digests were taken.
        changes.mark_changed();
        self.phase = Phase::Open(changes);
        if !matches!(self.opening, Opening::Listen(_)) {
            return Event::Heartbeat;
        }
        let accepted: Value = KINDS
            .iter()
            .zip(self.known)
            .filter_map(|((key, _), known)| known.map(|_| (*key, true)))
            .collect();
        let params = format!("\"notifications\":{accepted},");
        self.notification("subscriptions/acknowledged", &params)
    }

    /// `params` is the text of the members that come before `_meta`.
    fn notification(&self, name: &str, params: &str) -> Event {
        let params = match &self.opening {
            Opening::Listen(id) => format!("{params}\"_meta\":{{\"{ID}\":{id}}}"),
            Opening::Get | Opening::Handshake => String::new(),
        };
        Event::Message(envelope::notification(name, &params))
    }

    /// Returns the response to `subscriptions/listen`. The other openings have none.
    fn end(&mut self, snapshot: &Snapshot) -> Option<Event> {
        self.phase = Phase::Ended;
        let Opening::Listen(id) = &self.opening else {
            return None;
        };
        let mut out = Vec::new();
        open_response(Some(id), &mut out);
        let meta = format!("\"result\":{{\"resultType\":\"complete\",\"_meta\":{{\"{ID}\":{id},");
        out.extend_from_slice(meta.as_bytes());
        methods::write_server_info(&snapshot.plan.mcp, &mut out);
        out.extend_from_slice(b"}}}");
        Some(Event::Message(out))
    }
}

/// Returns the client's caller under this snapshot, if the snapshot admits it. Nothing is recorded.
async fn check_access<'a>(
    transport: &'a impl Transport,
    snapshot: &'a Arc<Snapshot>,
) -> Option<(Context<'a>, Arc<Caller>)> {
    let mut cx = transport.context(snapshot);
    cx.record.is_silent = true;
    let endpoint = transport.endpoint(&mut cx).ok()?;
    let caller = pipeline::check_access(&mut cx, endpoint).await.ok()?;
    Some((cx, caller))
}

/// Returns the kinds that the response to `initialize` declares, in the order of [`KINDS`].
fn declared_kinds(cx: &Context) -> [bool; 3] {
    let has = |kind| cx.snapshot.plan.published_kinds.contains(&kind);
    [
        true,
        has(PublicationKind::Prompt),
        has(PublicationKind::Resource),
    ]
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
