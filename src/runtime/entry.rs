//! The account of one request, for the log, the metrics and the journal.

use std::borrow::Cow;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use super::Snapshot;
use crate::call::{Args, Failure, write_json};
use crate::plan::{Caller, Route};
use crate::store::{self, Record, UNKNOWN};

pub const OK: &str = "ok";
pub const ABANDONED: &str = "ABANDONED";
/// The journal keeps a longer argument's size in place of its value.
const LONGEST_ARGUMENT: usize = 16 << 10;
/// Also within what PostgreSQL can index: a record that it refused would hold back every other.
const LONGEST_TEXT: usize = 1000;

/// It is given in when dropped, so a caller who leaves is accounted for too.
pub struct Entry<'a> {
    snapshot: &'a Snapshot,
    started: Instant,
    time: i64,
    pub id: String,
    pub address: Option<IpAddr>,
    pub caller: Option<Arc<Caller>>,
    pub route: Option<&'a Route>,
    /// What the log shows where no route matched.
    pub request: String,
    pub rpc: Option<Cow<'a, str>>,
    pub tool: Option<Cow<'a, str>>,
    /// Only once they are checked: until then a secret may stand under any name.
    pub args: Option<Args>,
    pub comment: Option<String>,
    pub subject: Option<&'a str>,
    /// A write journals itself, durably.
    pub is_journalled: bool,
    /// Then it is no write, whatever its route.
    pub is_dry_run: bool,
    /// The gateway's own check, which is no request.
    pub is_silent: bool,
    outcome: Option<&'static str>,
    cause: Option<String>,
    /// Of its failure. A tool's goes in the header too, though the status is 200.
    pub retry_after: Option<String>,
}

impl<'a> Entry<'a> {
    pub fn begin(snapshot: &'a Snapshot) -> Self {
        Self {
            snapshot,
            started: Instant::now(),
            time: store::now(),
            id: snapshot.state.next_request_id(),
            address: None,
            caller: None,
            route: None,
            request: String::new(),
            rpc: None,
            tool: None,
            args: None,
            comment: None,
            subject: None,
            is_journalled: false,
            is_dry_run: false,
            is_silent: false,
            outcome: None,
            cause: None,
            retry_after: None,
        }
    }

    /// The first outcome stands: a tool that fails is still answered with HTTP 200.
    pub fn conclude(&mut self, outcome: &'static str) {
        self.outcome.get_or_insert(outcome);
    }

    pub fn end<T>(&mut self, result: &Result<T, Failure>) {
        match result {
            Ok(_) => self.succeed(),
            Err(failure) => self.fail(failure),
        }
    }

    pub fn succeed(&mut self) {
        self.conclude(OK);
    }

    pub fn fail(&mut self, failure: &Failure) {
        self.conclude(failure.code());
        self.retry_after = failure.retry_after();
        self.cause = failure.cause().map(str::to_owned);
        self.comment = Some(failure.for_journal(self.snapshot.plan.project.language));
    }

    /// Its record as it stands. Nothing if the journal is off.
    pub fn record(&self) -> Option<Record> {
        let route = self.route.filter(|_| self.snapshot.plan.journal.enabled)?;
        let event =
            self.tool.as_deref().or(route.publication.as_ref().map(|tool| tool.code.as_str())).unwrap_or(&route.key);
        Some(Record {
            seq: 0,
            id: self.id.clone(),
            time: self.time,
            caller: self.caller.as_ref().and_then(|caller| caller.name.as_deref()).map(shortened),
            address: self.address.map(|address| address.to_string()),
            event: shortened(event),
            route: route.key.clone(),
            writes: (route.writes && !self.is_dry_run).into(),
            level: level(UNKNOWN).into(),
            outcome: UNKNOWN.into(),
            duration: 0,
            arguments: self.args.as_ref().map(|args| masked(route, args)),
            comment: None,
            subject: self.subject.map(shortened),
        })
    }

    /// Handshakes, lists and health checks would drown the records that matter.
    fn is_routine(&self) -> bool {
        self.outcome == Some(OK) && self.route.is_some_and(Route::is_routine)
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        if self.is_silent {
            return;
        }
        let (state, took, outcome) = (&self.snapshot.state, self.started.elapsed(), self.outcome.unwrap_or(ABANDONED));
        let fields = [
            ("id", Some(self.id.as_str())),
            ("caller", Some(self.caller.as_ref().and_then(|caller| caller.name.as_deref()).unwrap_or("-"))),
            ("route", Some(self.route.filter(|_| self.request.is_empty()).map_or(&self.request, |route| &route.key))),
            ("rpc", self.rpc.as_deref()),
            ("tool", self.tool.as_deref()),
            ("outcome", Some(outcome)),
            ("cause", self.cause.as_deref()),
        ];
        state.log.request(&fields, took);
        state.metrics.count(self.route.map_or("", |route| &route.key), outcome, took);
        if !self.is_journalled
            && !self.is_routine()
            && let Some(record) = self.record()
        {
            state.journal.push(concluded(record, outcome, self.comment.take()));
        }
    }
}

pub fn concluded(record: Record, outcome: &str, comment: Option<String>) -> Record {
    Record {
        level: level(outcome).into(),
        outcome: outcome.into(),
        duration: store::now() - record.time,
        comment: comment.as_deref().map(shortened),
        ..record
    }
}

fn shortened(text: &str) -> String {
    text[..text.floor_char_boundary(LONGEST_TEXT)].into()
}

fn level(outcome: &str) -> &'static str {
    match outcome {
        OK => "info",
        UNKNOWN | ABANDONED | "INTERNAL" | "UPSTREAM_ERROR" | "TIMEOUT" | "SOURCE_UNAVAILABLE" => "error",
        _ => "warning",
    }
}

fn masked(route: &Route, args: &Args) -> String {
    let mut json = vec![b'{'];
    for (param, value) in route.given(args) {
        json.extend((json.len() > 1).then_some(b','));
        write_json(&mut json, &param.name);
        json.push(b':');
        let start = json.len();
        if param.secret {
            write_json(&mut json, "***")
        } else {
            write_json(&mut json, value)
        }
        if let size @ LONGEST_ARGUMENT.. = json.len() - start {
            json.truncate(start);
            write_json(&mut json, &format!("({size} bytes)"));
        }
    }
    json.push(b'}');
    String::from_utf8(json).unwrap_or_default()
}
