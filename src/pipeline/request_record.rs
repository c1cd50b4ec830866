//! The record of one request, for the log, the metrics and the journal.

use std::borrow::Cow;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;

use crate::call::{Args, CONFIRMATION_REQUIRED, Failure, phrase, write_json};
use crate::objects::odata::PRESENTATION_SUFFIX;
use crate::plan::{Caller, Layout, Route, TYPE_SUFFIX};
use crate::runtime::Snapshot;
use crate::store::{self, OK, Record, Storing, UNKNOWN, WriteOutcome, redact_tokens};
use crate::trace::{Span, key};

pub const ABANDONED: &str = "ABANDONED";
/// For a longer argument, the journal stores the size and not the value.
const MAX_ARGUMENT_BYTES: usize = 16 << 10;
/// This is also within what PostgreSQL can index. A record that it refused would block all later
/// ones.
const MAX_TEXT_BYTES: usize = 1000;

/// How a call ended for its caller: its code, and its level in the journal.
#[derive(Clone, Copy)]
pub struct RecordedOutcome {
    code: &'static str,
    level: &'static str,
}

/// The record is written when it is dropped, so a request whose caller leaves is recorded too.
pub struct RequestRecord<'a> {
    snapshot: &'a Snapshot,
    pub(super) started: Instant,
    pub(super) time: i64,
    pub id: String,
    pub address: Option<IpAddr>,
    pub caller: Option<Arc<Caller>>,
    pub route: Option<&'a Route>,
    /// What the log shows for a request that matched no route.
    pub request: String,
    pub rpc: Option<Cow<'a, str>>,
    pub tool: Option<Cow<'a, str>>,
    /// The arguments are set only after they are checked. Before that, a secret could be under any
    /// name.
    pub args: Option<Args>,
    pub comment: Option<String>,
    /// Names the request and its approver, at the start of the comment of an approved call.
    pub(super) approval: Option<Box<str>>,
    /// The business object or function that the call is about.
    pub subject: Option<&'a str>,
    /// Whether the journal already has the call. A write stores its own record, durably.
    pub is_journalled: bool,
    /// Whether the store may have saved a record of the call, although it reported an error.
    pub(super) may_be_journalled: bool,
    /// A dry run is not journalled as a write, even if its route writes.
    pub is_dry_run: bool,
    /// A write that runs stores its own record, so this is `NotMade` unless the pipeline changes
    /// it.
    pub write_outcome: WriteOutcome,
    /// Nothing is recorded if this is set. It marks a check that the gateway makes for itself.
    pub is_silent: bool,
    outcome: Option<RecordedOutcome>,
    cause: Option<String>,
    /// The `Retry-After` of the failure. The header is sent for a tool's failure too, although the
    /// HTTP status is 200.
    pub retry_after: Option<String>,
    /// The span that is told the request's id, route and outcome.
    pub span: Option<Span>,
}

impl<'a> RequestRecord<'a> {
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
            approval: None,
            comment: None,
            subject: None,
            is_journalled: false,
            may_be_journalled: false,
            is_dry_run: false,
            is_silent: false,
            write_outcome: WriteOutcome::NotMade,
            outcome: None,
            cause: None,
            retry_after: None,
            span: None,
        }
    }

    /// Only the first outcome counts, because a tool that fails still gets HTTP status 200 later.
    pub fn end_with_code(&mut self, outcome: &'static str) {
        self.outcome
            .get_or_insert_with(|| RecordedOutcome::with_code(outcome));
    }

    pub fn end<T>(&mut self, result: &Result<T, Failure>) {
        match result {
            Ok(_) => self.succeed(),
            Err(failure) => self.fail(failure),
        }
    }

    pub fn succeed(&mut self) {
        self.outcome.get_or_insert(RecordedOutcome::OK);
    }

    pub fn fail(&mut self, failure: &Failure) {
        self.outcome
            .get_or_insert_with(|| RecordedOutcome::of(failure));
        self.retry_after = failure.retry_after();
        self.cause = failure.cause().map(str::to_owned);
        self.comment = Some(failure.for_journal(self.snapshot.plan.project.language));
    }

    /// Records a refusal whose code another protocol defines.
    pub fn refuse(&mut self, code: &'static str, cause: String) {
        self.end_with_code(code);
        self.cause = Some(cause);
    }

    /// Records that the call ended with a question for a person.
    pub(super) fn end_with_question(&mut self) {
        self.outcome.get_or_insert(RecordedOutcome::QUESTION);
        self.comment = Some(phrase!(
            self.snapshot.plan.project.language,
            "The person is being asked.",
            "У человека запрошено подтверждение."
        ));
    }

    /// Records that the call waits for approval.
    pub(super) fn end_with_request(&mut self, id: &str) {
        self.outcome.get_or_insert(RecordedOutcome::PENDING);
        self.comment = Some(phrase!(
            self.snapshot.plan.project.language,
            "The call waits for approval as request {id}.",
            "Вызов ждёт согласования, заявка {id}."
        ));
    }

    /// Journals the call as a success now. This is for a reply that must not be sent without a
    /// record.
    pub async fn store_success(&mut self) -> Result<(), Failure> {
        let record = self
            .journal_record()
            .map(|record| RecordedOutcome::OK.conclude(record, self.comment.clone()));
        self.may_be_journalled = true;
        self.snapshot
            .state
            .store()
            .save_outcomes(record.as_slice(), &[])
            .await?;
        self.is_journalled = true;
        Ok(())
    }

    /// Returns the start of a record about this request. Returns `None` if the journal is off.
    pub fn record_of_event(&self, event: &str) -> Option<Record> {
        self.snapshot.plan.journal.enabled.then(|| Record {
            id: self.id.clone(),
            time: self.time,
            caller: self.caller_name().map(truncate_text),
            client: self.client().map(truncate_text),
            address: self.address.map(|address| address.to_string()),
            event: truncate_text(event),
            route: self.request.clone(),
            level: RecordedOutcome::UNKNOWN.level.into(),
            outcome: RecordedOutcome::UNKNOWN.code.into(),
            ..Record::default()
        })
    }

    /// Returns the journal's record of the call so far. Returns `None` if the journal is off or no
    /// route matched.
    pub fn journal_record(&self) -> Option<Record> {
        let route = self.route?;
        let record = self.record_of_event(self.event(route))?;
        Some(Record {
            route: route.key.clone(),
            writes: (route.writes && !self.is_dry_run).into(),
            arguments: self
                .args
                .as_ref()
                .map(|args| arguments_json(route, args, &self.masked_layouts(route))),
            comment: self.approval.as_deref().map(truncate_text),
            subject: self.subject.map(truncate_text),
            write_outcome: route.writes.then_some(self.write_outcome),
            storing: if self.may_be_journalled {
                Storing::Replace
            } else {
                Storing::Insert
            },
            ..record
        })
    }

    /// Returns the code of the call's tool, or else the key of its route.
    pub(super) fn event<'s>(&'s self, route: &'s Route) -> &'s str {
        let code = route.publication.as_ref().map(|tool| tool.code.as_str());
        self.tool.as_deref().or(code).unwrap_or(&route.key)
    }

    /// Returns the layouts whose hidden fields the journal masks. A write that names no known object
    /// may have been meant for any of them.
    fn masked_layouts(&self, route: &Route) -> Vec<&Layout> {
        let (Some(data), Some(_)) = (&self.snapshot.plan.data, route.data_tool()) else {
            return Vec::new();
        };
        let is_meant = |name: &str| self.subject.map_or(route.writes, |subject| subject == name);
        let objects = data.objects.iter().filter(|object| is_meant(&object.name));
        let has_exception =
            |layout: &Layout| layout.hide.iter().any(|column| !column.except.is_empty());
        objects
            .map(|object| &object.layout)
            .filter(|layout| data.is_on_odata() || has_exception(layout))
            .collect()
    }

    fn caller_name(&self) -> Option<&str> {
        self.caller.as_ref()?.name.as_deref()
    }

    fn client(&self) -> Option<&str> {
        self.caller.as_ref()?.client()
    }

    /// Successful handshakes, lists and health checks are not journalled, because they would hide
    /// the records that matter.
    fn is_routine(&self) -> bool {
        self.outcome.is_some_and(|outcome| outcome.code == OK)
            && self.route.is_some_and(Route::is_infrastructure)
    }
}

impl Drop for RequestRecord<'_> {
    fn drop(&mut self) {
        if self.is_silent {
            return;
        }
        let state = &self.snapshot.state;
        let duration = self.started.elapsed();
        let outcome = self.outcome.unwrap_or(RecordedOutcome::ABANDONED);
        let route = match self.route {
            Some(route) if self.request.is_empty() => &route.key,
            _ => &self.request,
        };
        if let Some(span) = &self.span {
            span.set_text(key::REQUEST_ID, &self.id);
            span.set(key::OUTCOME, outcome.code);
            if let Some(route) = self.route {
                span.set_text(key::ROUTE, &route.key);
            }
        }
        let trace_id = self
            .span
            .take()
            .or_else(Span::current)
            .map(|span| span.trace_id());
        let fields = [
            ("id", Some(self.id.as_str())),
            ("caller", Some(self.caller_name().unwrap_or("-"))),
            ("client", self.client()),
            ("route", Some(route.as_str())),
            ("rpc", self.rpc.as_deref()),
            ("tool", self.tool.as_deref()),
            ("outcome", Some(outcome.code)),
            ("trace_id", trace_id.as_deref()),
            ("cause", self.cause.as_deref()),
        ];
        state.log.request(&fields, duration);
        state.metrics.count(
            self.route.map_or("", |route| &route.key),
            outcome.code,
            duration,
        );
        if !self.is_journalled
            && !self.is_routine()
            && let Some(record) = self.journal_record()
        {
            state
                .journal
                .push(outcome.conclude(record, self.comment.take()));
        }
    }
}

impl RecordedOutcome {
    pub const OK: Self = Self {
        code: OK,
        level: "info",
    };
    pub const ABANDONED: Self = Self {
        code: ABANDONED,
        level: "error",
    };
    /// A question for a person is not a refusal, so it is not a warning.
    const QUESTION: Self = Self {
        code: CONFIRMATION_REQUIRED,
        level: "info",
    };
    const PENDING: Self = Self {
        code: crate::store::PENDING,
        level: "info",
    };
    const UNKNOWN: Self = Self {
        code: UNKNOWN,
        level: "error",
    };

    pub fn of(failure: &Failure) -> Self {
        match failure {
            // A write that may have been made is an error, whatever response its caller got.
            Failure::AfterWrite { .. } => Self {
                code: failure.code(),
                level: "error",
            },
            _ => Self::with_code(failure.code()),
        }
    }

    fn with_code(code: &'static str) -> Self {
        let level = match code {
            OK => "info",
            ABANDONED | "INTERNAL" | "UPSTREAM_ERROR" | "TIMEOUT" | "SOURCE_UNAVAILABLE" => "error",
            _ => "warning",
        };
        Self { code, level }
    }

    pub fn conclude(self, record: Record, comment: Option<String>) -> Record {
        let comment = match (&record.comment, comment) {
            (Some(start), Some(rest)) => Some(format!("{start} {rest}")),
            (start, rest) => rest.or_else(|| start.clone()),
        };
        Record {
            level: self.level.into(),
            outcome: self.code.into(),
            duration: store::now() - record.time,
            comment: comment.as_deref().map(truncate_text),
            ..record
        }
    }
}

fn truncate_text(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_TEXT_BYTES)].into()
}

/// Returns the arguments as a JSON object for the journal, with secrets masked.
fn arguments_json(route: &Route, args: &Args, layouts: &[&Layout]) -> String {
    let mut json = vec![b'{'];
    for (param, value) in route.argument_values(args) {
        if json.len() > 1 {
            json.push(b',');
        }
        write_json(&mut json, &param.name);
        json.push(b':');
        let start = json.len();
        if param.secret {
            write_json(&mut json, "***")
        } else if !layouts.is_empty() {
            write_json(&mut json, &mask_hidden_fields(value, layouts))
        } else {
            write_json(&mut json, value)
        }
        let size = json.len() - start;
        if size >= MAX_ARGUMENT_BYTES {
            json.truncate(start);
            write_json(&mut json, &format!("({size} bytes)"));
        }
    }
    json.push(b'}');
    let json = String::from_utf8(json).unwrap_or_default();
    // The console shows a new token beside its forms, so a user may paste the token into any of
    // them.
    if route.console_task().is_some() {
        redact_tokens(&json)
    } else {
        json
    }
}

/// A caller whom `hide` excepts may write a value that the readers of the journal may not see. So may
/// any caller who sends back a presentation, which comes from another object.
pub(super) fn mask_hidden_fields(value: &Value, layouts: &[&Layout]) -> Value {
    let mask = |value| mask_hidden_fields(value, layouts);
    let entry = |name: &str| layouts.iter().find_map(|layout| layout.hiding(name));
    let is_masked = |name: &str| {
        let hiding = entry(name).or_else(|| entry(name.strip_suffix(TYPE_SUFFIX)?));
        hiding.is_some() || name.ends_with(PRESENTATION_SUFFIX)
    };
    match value {
        Value::Array(items) => items.iter().map(mask).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, value)| {
                let shown = if is_masked(name) {
                    "***".into()
                } else {
                    mask(value)
                };
                (name, shown)
            })
            .collect(),
        other => other.clone(),
    }
}
