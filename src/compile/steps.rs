//! Compiles a list of steps.

use std::sync::Arc;

use super::Compiler;
use super::condition::MissingValues;
use super::earlier_steps::Earlier;
use super::sql::SqlUse;
use crate::call::StepName;
use crate::diagnostic::{Span, Spanned};
use crate::map;
use crate::plan::{Action, Expression, LATEST_RESULT, Param, Step, Steps};

impl Compiler<'_> {
    /// `earlier` has what the first step can read, and gains each step. The pinned arguments that
    /// the steps use are added to `params`.
    pub(super) fn steps(
        &mut self,
        written: &map::Steps,
        route: &map::Route,
        params: &mut Vec<Param>,
        writes: bool,
        earlier: &mut Earlier,
    ) -> Option<Steps> {
        earlier.expect(written);
        let mut compiled = Vec::new();
        for (index, step) in written.all.iter().enumerate() {
            self.check_id(step, earlier);
            let usage = SqlUse {
                writes,
                is_result: index + 1 == written.all.len(),
                earlier: Some(earlier),
            };
            let compiled_step = self.step(step, index + 1, route, params, usage);
            earlier.add(step, compiled_step.as_ref());
            compiled.push(compiled_step);
        }
        let all: Vec<_> = compiled.into_iter().collect::<Option<_>>()?;
        Some(Steps {
            written_database: writes
                .then(|| self.written_database(&all, written))
                .flatten(),
            all,
        })
    }

    fn step(
        &mut self,
        written: &map::Step,
        number: usize,
        route: &map::Route,
        params: &mut Vec<Param>,
        usage: SqlUse,
    ) -> Option<Step> {
        let key = |key: &str| format!("step {number}: {key}");
        let when = written.when.as_ref();
        let when = when.and_then(|text| self.step_condition(text, &key("when")));
        let otherwise = written.otherwise.as_ref();
        let otherwise = otherwise.and_then(|text| self.inline_template(text, &key("else")));
        let (action, source, changes_data) = match written.action.as_ref()? {
            map::Action::Sql(sql) => {
                let sql = self.sql(sql, route, params, usage)?;
                let (source, changes_data) = (self.database_name(sql.database), sql.changes_data());
                (Action::Sql(Arc::new(sql)), source, changes_data)
            }
            map::Action::Http(http) => {
                if let (None, Some(body)) = (http.method, &http.body) {
                    self.report
                        .warning("get-with-body", body.span, "this step sends a body by GET")
                        .hint("a step's method is GET unless it names one: add `method`");
                }
                let request = self.step_request(http, route, params)?;
                self.guard_pinned_names(route, &request, params);
                let source = self.service_name(request.service);
                (Action::Http(request.into()), source, written.sends_write())
            }
            map::Action::Forward(forward) => {
                let forward = self.forward(forward, route, params)?;
                let source = self.server_name(forward.server);
                (
                    Action::Forward(forward.into()),
                    source,
                    written.sends_write(),
                )
            }
            map::Action::Require(text) => {
                let condition = self.step_condition(text, &key("require"))?;
                (Action::Require(condition), None, false)
            }
        };
        if let Some(read_only) = written.read_only.as_ref().filter(|only| !only.value)
            && !usage.writes
        {
            let message = "this step writes, and its route says `read_only: true`";
            self.invalid_step(read_only.span, message, "remove one of the two");
        }
        let step = Step {
            name: StepName {
                number,
                id: written.id.as_deref().cloned(),
                source,
            },
            when,
            action,
            otherwise,
            writes: usage.writes && changes_data,
        };
        let rules = step.request().into_iter().flat_map(|it| &it.errors);
        for template in rules.flat_map(|rule| rule.templates()) {
            usage.earlier?.check_steps_in(template, self.report);
        }
        for template in step.templates() {
            usage.earlier?.check_template(template, self.report);
        }
        // Without its condition, the step would always run.
        (step.when.is_some() == written.when.is_some()).then_some(step)
    }

    /// A condition that cannot be decided fails the call, so that no check is passed by mistake.
    fn step_condition(&mut self, text: &Spanned<String>, name: &str) -> Option<Expression> {
        self.condition(text, name, MissingValues::NeverOrdered)
    }

    fn check_id(&mut self, step: &map::Step, earlier: &Earlier) {
        let Some(id) = &step.id else {
            return;
        };
        let is_word = id.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_word {
            let hint = "use Latin letters, digits and `_`, and start with a letter";
            self.invalid_step(id.span, "SQL and templates could not name this step", hint);
        } else if id.value == LATEST_RESULT {
            let message = "`result` is the name of the latest step's result";
            self.invalid_step(id.span, message, "choose another id");
        } else if let Some(first) = earlier.span_of(id) {
            let message = format!("two steps have the id `{}`", id.value);
            self.report
                .error("invalid-step", id.span, message)
                .related(first, "first used here")
                .hint("rename one of them");
        }
    }

    /// Returns the database that a writing route commits to, and reports a second one.
    fn written_database(&mut self, steps: &[Step], written: &map::Steps) -> Option<usize> {
        let with_sql = steps.iter().zip(&written.all);
        let with_sql: Vec<_> = with_sql
            .filter_map(|(step, written)| Some((step, step.sql()?.database, written.span)))
            .collect();
        let mut writing = with_sql.iter().filter(|(step, ..)| step.writes);
        let Some(&(_, database, first)) = writing.next() else {
            // A query may lock rows or call a function that writes, as it may in an `sql` route.
            let may_write = |index: &usize| {
                self.dialect_of(*index)
                    .is_some_and(|it| it.queries_may_write())
            };
            let mut candidates = with_sql.iter().map(|it| it.1).filter(may_write);
            let only = candidates.next()?;
            return candidates.all(|other| other == only).then_some(only);
        };
        for (_, _, span) in writing.filter(|(_, other, _)| *other != database) {
            let hint = "two databases cannot commit together: \
                        give this write a route of its own, or make it an `http` step";
            self.report
                .error(
                    "invalid-step",
                    *span,
                    "this step writes to a second database",
                )
                .related(first, "the first one is written here")
                .hint(hint);
        }
        Some(database)
    }

    fn invalid_step(&mut self, span: Span, message: &str, hint: &str) {
        self.report.error("invalid-step", span, message).hint(hint);
    }
}
