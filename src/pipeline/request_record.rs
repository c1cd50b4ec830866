//! The account of one request, for the log, the metrics and the journal.

use std::borrow::Cow;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use crate::call::{Args, CONFIRMATION_REQUIRED, Failure, phrase, write_json};
use crate::plan::{Caller, Route};
use crate::runtime::Snapshot;
use crate::store::{self, OK, Record, UNKNOWN, WriteOutcome, without_tokens};

const ABANDONED: &str = "ABANDONED";
/// The journal keeps a longer argument's size in place of its value.
const MAX_ARGUMENT_BYTES: usize = 16 << 10;
/// Also within what PostgreSQL can index: a record that it refused would hold back every other.
const MAX_TEXT_BYTES: usize = 1000;

/// How a call ended for its caller.
#[derive(Clone, Copy)]
pub struct RecordedOutcome {
    code: &'static str,
    level: &'static str,
}

/// It is given in when dropped, so a caller who leaves is accounted for too.
pub struct RequestRecord<'a> {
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
    /// A write that runs journals itself, so here nothing was made unless the pipeline says otherwise.
    pub write_outcome: WriteOutcome,
    /// The gateway's own check, which is no request.
    pub is_silent: bool,
    outcome: Option<RecordedOutcome>,
    cause: Option<String>,
    /// Of its failure. A tool's goes in the header too, though the status is 200.
    pub retry_after: Option<String>,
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
            comment: None,
            subject: None,
            is_journalled: false,
            is_dry_run: false,
            is_silent: false,
            write_outcome: WriteOutcome::NotMade,
            outcome: None,
            cause: None,
            retry_after: None,
        }
    }

    /// The first outcome stands: a tool that fails is still answered with HTTP 200.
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

    /// Records that the call ended with a question for a person.
    pub(super) fn end_with_question(&mut self) {
        self.outcome.get_or_insert(RecordedOutcome::QUESTION);
        self.comment = Some(phrase!(
            self.snapshot.plan.project.language,
            "The person is being asked.",
            "У человека запрошено подтверждение."
        ));
    }

    /// Stores its record as a success now, for an answer that must not be given without one.
    pub async fn store_success(&mut self) -> Result<(), Failure> {
        let record = self
            .journal_record()
            .map(|record| RecordedOutcome::OK.conclude(record, self.comment.clone()));
        self.snapshot
            .state
            .store()
            .conclude(record.as_slice(), &[])
            .await?;
        self.is_journalled = true;
        Ok(())
    }

    /// Its record as it stands. Nothing if the journal is off.
    pub fn journal_record(&self) -> Option<Record> {
        let route = self.route.filter(|_| self.snapshot.plan.journal.enabled)?;
        let event = self
            .tool
            .as_deref()
            .or(route.publication.as_ref().map(|tool| tool.code.as_str()))
            .unwrap_or(&route.key);
        Some(Record {
            seq: 0,
            id: self.id.clone(),
            time: self.time,
            caller: self
                .caller
                .as_ref()
                .and_then(|caller| caller.name.as_deref())
                .map(truncate_text),
            address: self.address.map(|address| address.to_string()),
            event: truncate_text(event),
            route: route.key.clone(),
            writes: (route.writes && !self.is_dry_run).into(),
            level: RecordedOutcome::UNKNOWN.level.into(),
            outcome: RecordedOutcome::UNKNOWN.code.into(),
            duration: 0,
            arguments: self.args.as_ref().map(|args| arguments_json(route, args)),
            comment: None,
            subject: self.subject.map(truncate_text),
            write_outcome: route.writes.then_some(self.write_outcome),
            reversal: None,
        })
    }

    /// Handshakes, lists and health checks would drown the records that matter.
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
        let fields = [
            ("id", Some(self.id.as_str())),
            (
                "caller",
                Some(
                    self.caller
                        .as_ref()
                        .and_then(|caller| caller.name.as_deref())
                        .unwrap_or("-"),
                ),
            ),
            (
                "route",
                Some(
                    self.route
                        .filter(|_| self.request.is_empty())
                        .map_or(&self.request, |route| &route.key),
                ),
            ),
            ("rpc", self.rpc.as_deref()),
            ("tool", self.tool.as_deref()),
            ("outcome", Some(outcome.code)),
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

fn arguments_json(route: &Route, args: &Args) -> String {
    let mut json = vec![b'{'];
    for (param, value) in route.argument_values(args) {
        json.extend((json.len() > 1).then_some(b','));
        write_json(&mut json, &param.name);
        json.push(b':');
        let start = json.len();
        if param.secret {
            write_json(&mut json, "***")
        } else {
            write_json(&mut json, value)
        }
        if let size @ MAX_ARGUMENT_BYTES.. = json.len() - start {
            json.truncate(start);
            write_json(&mut json, &format!("({size} bytes)"));
        }
    }
    json.push(b'}');
    let json = String::from_utf8(json).unwrap_or_default();
    // The console shows a new token beside its forms, so one may be pasted into any of them.
    if route.console_task().is_some() {
        without_tokens(&json)
    } else {
        json
    }
}
