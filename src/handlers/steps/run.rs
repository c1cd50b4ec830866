//! Runs one step after another, and keeps what each has given.

use std::sync::Arc;

use super::transactions::Transactions;
use super::writes::Writes;
use super::{Position, SENT, references, result_of};
use crate::call::{
    Failure, RefusalReason, Reply, StepRefusal, StepResult, Variables, WriteEvidence,
};
use crate::handlers::{Call, HandlerOutput, Renderer, StepContext, forward, http, sql};
use crate::memory::weight_of_json;
use crate::plan::{
    Action, Expression, LATEST_RESULT, MAX_ROWS, Shape, Sql, Step, Steps, Template, Upstream,
};
use crate::trace::{self, Span, SpanKind, key};

/// One attempt to run a list of steps.
pub struct Run<'a> {
    steps: &'a Steps,
    call: &'a Call<'a>,
    /// Whether `result` is that of the call that these steps undo.
    has_fixed_result: bool,
    pub transactions: Transactions<'a>,
    pub variables: Variables,
    /// The reply of the last step that has one.
    pub reply: Reply,
    pub writes: Writes,
    /// Whether the attempt has failed because a table was altered.
    pub has_met_changed_table: bool,
    /// What each writing step has done, for the journal.
    pub summaries: Vec<String>,
    pub changed_rows: Vec<(String, u64)>,
    pub evidence: WriteEvidence,
}

impl<'a> Run<'a> {
    pub fn new(steps: &'a Steps, call: &'a Call<'a>, earlier: Variables) -> Self {
        Self {
            steps,
            call,
            has_fixed_result: earlier.result.is_some(),
            transactions: Transactions::new(steps, call),
            variables: earlier,
            reply: Reply::empty(),
            writes: Writes::of(steps),
            has_met_changed_table: false,
            summaries: Vec::new(),
            changed_rows: Vec::new(),
            evidence: WriteEvidence::default(),
        }
    }

    /// After a failure, the transactions are rolled back.
    pub async fn all_steps(&mut self) -> Result<(), Failure> {
        let ended = self.each_step().await;
        if ended.is_err() {
            self.has_met_changed_table = self.transactions.met_changed_table();
            self.transactions = Transactions::new(self.steps, self.call);
            self.writes.note_rollback(self.steps, self.call).await;
        }
        ended
    }

    async fn each_step(&mut self) -> Result<(), Failure> {
        self.transactions.check_recording().await?;
        self.report_progress(0);
        for step in &self.steps.all {
            if self.is_due(step).await? {
                self.perform(step).await?;
            }
            self.transactions.end_reads_after(step);
            self.report_progress(step.name.number);
        }
        self.transactions.finish_recording().await
    }

    /// Returns the call as this step's templates and request see it.
    pub fn call_of(&self, step: &Step) -> Call<'_> {
        Call {
            args: self.call.args.clone(),
            step: Some(StepContext {
                variables: &self.variables,
                writes: step.writes,
                position: self.position(step.name.number - 1),
            }),
            ..*self.call
        }
    }

    /// Whether the step's `when` holds.
    pub async fn is_due(&mut self, step: &Step) -> Result<bool, Failure> {
        let is_due = match &step.when {
            Some(condition) => self.holds(condition, step).await?,
            None => true,
        };
        if !is_due {
            self.writes.skip(step);
            self.evidence.has_skipped_write |= step.writes || self.may_write_uncounted(step);
        }
        Ok(is_due)
    }

    pub async fn perform(&mut self, step: &Step) -> Result<(), Failure> {
        trace::run(start_span(step), self.act(step), Span::record).await
    }

    async fn act(&mut self, step: &Step) -> Result<(), Failure> {
        let performed = match &step.action {
            Action::Sql(statements) => self.run_sql(statements, step).await,
            Action::Http(request) => self.send(request, step).await,
            Action::Forward(request) => {
                let sent = Box::pin(forward::run(request, &self.call_of(step))).await;
                self.keep_answer(sent, step)
            }
            Action::Require(condition) if self.holds(condition, step).await? => Ok(()),
            Action::Require(_) => Err(self.refusal(step, RefusalReason::ConditionIsFalse).await),
        };
        match performed {
            Err(failure) if step.otherwise.is_some() && has_found_nothing(&failure) => {
                Err(self.refusal(step, RefusalReason::FoundNothing).await)
            }
            Err(Failure::Internal { cause }) => {
                Err(Failure::internal(format!("{}: {cause}", step.name)))
            }
            performed => performed,
        }
    }

    async fn run_sql(&mut self, statements: &Arc<Sql>, step: &Step) -> Result<(), Failure> {
        let (statements, args) = references::bind(statements, &self.call.args, &self.variables)?;
        let job = sql::job(&statements, args, self.call)?;
        let max_rows = job.max_rows;
        let ran = self.transactions.run(job).await;
        let mut result = ran.map_err(|failure| self.writes.note_failure(step, failure))?;
        self.writes.note_uncommitted(step);
        let decimals = std::mem::take(&mut result.decimals);
        let mut reply = sql::reply(&statements, result, max_rows, self.call);
        self.call.memory.take(weight_of_json(&reply.body))?;
        let value = serde_json::from_slice(&reply.body).map_err(Failure::internal)?;
        let result = StepResult { value, decimals };
        let is_empty = match statements.shape {
            Shape::Rows { .. } => result.value["rows"][0].is_null(),
            Shape::Affected => result.value["affected"] == 0,
            Shape::Row => false,
        };
        if is_empty && step.otherwise.is_some() {
            return Err(Failure::NoRow);
        }
        if reply.truncation.is_some() && !self.is_last(step) {
            let reason = RefusalReason::TooManyRows(MAX_ROWS);
            return Err(StepRefusal::new(step.name.clone(), reason, None).into());
        }
        self.summaries.extend(reply.summary.clone());
        self.evidence.has_uncounted_write |= self.may_write_uncounted(step);
        self.changed_rows.append(&mut reply.changed_rows);
        self.keep(step, Some(result), reply);
        Ok(())
    }

    async fn send(&mut self, request: &Upstream, step: &Step) -> Result<(), Failure> {
        let call = self.call_of(step);
        if let Some(field) = http::empty_filter_from_step(request, &call).await? {
            let reason = RefusalReason::EmptyFilter(field.name.clone());
            return Err(StepRefusal::new(step.name.clone(), reason, None).into());
        }
        let sent = Box::pin(http::run(request, &call)).await;
        self.keep_answer(sent, step)
    }

    fn keep_answer(
        &mut self,
        sent: Result<HandlerOutput, Failure>,
        step: &Step,
    ) -> Result<(), Failure> {
        let output = sent.map_err(|failure| self.writes.note_failure(step, failure))?;
        if step.writes {
            self.writes.note_made(step);
            self.evidence.has_sent_write = true;
            self.summaries.push(format!("{SENT}{}", step.name));
        }
        // An answer that nothing reads need not be valid.
        let later = &self.steps.all[step.name.number..];
        let is_read = step.name.id.is_some() || later.iter().any(|it| it.may_read(LATEST_RESULT));
        let result = is_read
            .then(|| result_of(&output.reply, self.call.memory))
            .transpose()?;
        self.keep(step, result, output.reply);
        Ok(())
    }

    fn keep(&mut self, step: &Step, result: Option<StepResult>, reply: Reply) {
        if let (Some(id), Some(result)) = (&step.name.id, &result) {
            self.variables.steps.insert(id.clone(), result.clone());
        }
        if !self.has_fixed_result {
            self.variables.result = result;
        }
        self.reply = reply;
    }

    fn may_write_uncounted(&self, step: &Step) -> bool {
        let is_written = |sql: &&Arc<Sql>| Some(sql.database) == self.steps.written_database;
        step.sql()
            .filter(is_written)
            .is_some_and(|sql| sql.may_write_uncounted())
    }

    fn position(&self, ended: usize) -> Position {
        let total = self.steps.all.len();
        Position { ended, total }
    }

    fn report_progress(&self, ended: usize) {
        if let Some(sender) = self.call.progress {
            sender.send(self.position(ended).progress());
        }
    }

    fn is_last(&self, step: &Step) -> bool {
        step.name.number == self.steps.all.len()
    }

    async fn holds(&self, condition: &Expression, step: &Step) -> Result<bool, Failure> {
        Renderer::for_condition(&self.call_of(step))
            .fill(|renderer| renderer.holds(condition))
            .await
    }

    /// A service may repeat the gateway's credentials in its answer.
    fn without_credentials(&self, text: String) -> String {
        let Call {
            snapshot, caller, ..
        } = self.call;
        let requests = self.call.route.requests();
        let services = requests.filter_map(|it| snapshot.services[it.service].of(caller).ok());
        let forwards = self.call.route.forwards();
        let servers = forwards.filter_map(|it| snapshot.servers[it.server].of(caller).ok());
        let text = services.fold(text, |text, service| service.redact_in(&text));
        servers.fold(text, |text, server| server.redact_in(&text))
    }

    /// Returns the failure that has the step's `else` as its message.
    async fn refusal(&self, step: &Step, reason: RefusalReason) -> Failure {
        let call = self.call_of(step);
        let render = |renderer: &Renderer| {
            let message = step.otherwise.as_ref();
            message.map(|text| renderer.text(text)).transpose()
        };
        match Renderer::for_message(&call).fill(render).await {
            Ok(message) => {
                let message = message.map(|text| self.without_credentials(text));
                let refusal = StepRefusal {
                    quotes_result: step.otherwise.iter().any(Template::may_read_steps),
                    ..StepRefusal::new(step.name.clone(), reason, message)
                };
                refusal.into()
            }
            Err(failure) => failure,
        }
    }
}

fn start_span(Step { name, .. }: &Step) -> Option<Span> {
    let span = Span::child(SpanKind::Internal, || match &name.id {
        Some(id) => format!("step {id}"),
        None => format!("step {}", name.number),
    })?;
    span.set(key::STEP, name.number as i64);
    Some(span)
}

/// A rule of `errors` has a message of its own, so `else` does not replace that.
fn has_found_nothing(failure: &Failure) -> bool {
    match failure {
        Failure::NoRow | Failure::NothingChanged => true,
        Failure::UpstreamRefused(refusal) => refusal.status == 404,
        _ => false,
    }
}
