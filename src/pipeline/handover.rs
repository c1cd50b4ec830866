//! Carries an admitted request to another thread.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use super::Context;
use crate::memory::Account;
use crate::plan::{Caller, Origin, RouteId};
use crate::runtime::Snapshot;
use crate::trace::Span;

/// What a context holds once its caller is admitted. It borrows nothing.
pub struct Handover {
    snapshot: Arc<Snapshot>,
    origin: Origin,
    authorization: Option<Box<[u8]>>,
    idempotency_key: Option<String>,
    memory: Account,
    id: String,
    started: Instant,
    time: i64,
    address: Option<IpAddr>,
    caller: Option<Arc<Caller>>,
    route: Option<RouteId>,
    span: Option<Span>,
}

impl Context<'_> {
    /// The context that is made from the handover takes over the request's record.
    pub fn hand_over(&mut self) -> Handover {
        let record = &mut self.record;
        record.is_silent = true;
        Handover {
            snapshot: self.snapshot.clone(),
            origin: self.origin,
            authorization: self.authorization.map(Box::from),
            idempotency_key: self.idempotency_key.clone(),
            memory: self.memory.clone(),
            id: record.id.clone(),
            started: record.started,
            time: record.time,
            address: record.address,
            caller: record.caller.clone(),
            route: record.route.map(|route| route.id),
            span: record.span.take(),
        }
    }
}

impl Handover {
    pub fn context(&self) -> Context<'_> {
        let mut cx = Context::new(&self.snapshot, self.origin, self.authorization.as_deref());
        cx.idempotency_key.clone_from(&self.idempotency_key);
        cx.memory = self.memory.clone();
        let record = &mut cx.record;
        record.id.clone_from(&self.id);
        (record.started, record.time) = (self.started, self.time);
        record.address = self.address;
        record.caller.clone_from(&self.caller);
        record.route = self.route.map(|id| self.snapshot.plan.route(id));
        record.span.clone_from(&self.span);
        cx
    }
}
