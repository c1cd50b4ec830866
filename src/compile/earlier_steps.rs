//! Knows which results a step can read, and reports a name that is not one of them.

use crate::diagnostic::{Report, Span, Spanned, quoted_list};
use crate::map;
use crate::plan::{LATEST_RESULT, Shape, Step, Template};

/// The steps that come before the one that is being compiled.
#[derive(Clone, Default)]
pub struct Earlier {
    steps: Vec<(Spanned<String>, StepResult)>,
    /// The ids of the steps that have not run yet.
    later: Vec<Spanned<String>>,
    has_result: bool,
}

/// What the compiler knows of a step's result.
#[derive(Clone, Copy)]
enum StepResult {
    None,
    Sql(Shape),
    Unknown,
}

impl Earlier {
    /// Makes `result` available, as it is to the handler that undoes a call.
    pub fn add_result_of_call(&mut self) {
        self.has_result = true;
    }

    pub fn expect(&mut self, steps: &map::Steps) {
        self.later = steps.all.iter().filter_map(|it| it.id.clone()).collect();
    }

    pub fn add(&mut self, written: &map::Step, compiled: Option<&Step>) {
        let result = match (&written.action, compiled.and_then(Step::sql)) {
            (Some(map::Action::Require(_)), _) => StepResult::None,
            (_, Some(sql)) => StepResult::Sql(sql.shape),
            (_, None) => StepResult::Unknown,
        };
        self.has_result |= !matches!(result, StepResult::None);
        self.steps.extend(written.id.clone().map(|id| (id, result)));
    }

    pub fn span_of(&self, id: &str) -> Option<Span> {
        let mut ids = self.steps.iter().map(|(known, _)| known);
        Some(ids.find(|known| known.value == id)?.span)
    }

    /// Checks a statement's `:step.member`. `name` is what follows the colon.
    pub fn check_reference(&self, name: &str, span: Span, report: &mut Report) {
        match name.split_once('.') {
            Some((LATEST_RESULT, _)) => self.check_result(span, report),
            _ => self.check_step(name, span, report),
        }
    }

    pub fn check_template(&self, template: &Template, report: &mut Report) {
        self.check_steps_in(template, report);
        for name in template.names.iter() {
            if name.split('.').next() == Some(LATEST_RESULT) {
                self.check_result(name.span, report);
            }
        }
    }

    /// Checks each `steps.ID` that the template reads.
    pub fn check_steps_in(&self, template: &Template, report: &mut Report) {
        for name in template.names.iter() {
            if let Some(path) = name.strip_prefix("steps.") {
                self.check_step(path, name.span, report);
            }
        }
    }

    fn check_result(&self, span: Span, report: &mut Report) {
        if !self.has_result {
            report
                .error("unknown-step", span, "no step before this one has a result")
                .hint("`result` is that of the last `sql` or `http` step that ran");
        }
    }

    /// `path` is a step's id, and the members after it.
    fn check_step(&self, path: &str, span: Span, report: &mut Report) {
        let mut parts = path.split('.');
        let id = parts.next().unwrap_or_default();
        let Some((_, result)) = self.steps.iter().find(|(known, _)| known.value == id) else {
            return self.report_unknown(id, span, report);
        };
        let members: &[&str] = match result {
            StepResult::None => {
                let message = format!("the step `{id}` is a `require`, which has no result");
                report
                    .error("unknown-step", span, message)
                    .hint("name an `sql` or `http` step");
                return;
            }
            StepResult::Sql(Shape::Rows { .. }) => &["rows", "truncated"],
            StepResult::Sql(Shape::Affected) => &["affected"],
            StepResult::Sql(Shape::Row) | StepResult::Unknown => return,
        };
        if let Some(member) = parts.next().filter(|member| !members.contains(member)) {
            let known = quoted_list(members.iter().copied());
            let message = format!("the result of `{id}` has no `{member}`, only {known}");
            let hint = "to read a column, give that step `result: row`, \
                        and `RETURNING` if it writes";
            report.error("unknown-step", span, message).hint(hint);
        }
    }

    fn report_unknown(&self, id: &str, span: Span, report: &mut Report) {
        if let Some(later) = self.later.iter().find(|later| later.value == id) {
            let message = format!("the step `{id}` has not run yet");
            report
                .error("unknown-step", span, message)
                .related(later.span, "it is here")
                .hint("steps run in order: move it above this one");
        } else {
            let known = self.steps.iter().map(|(known, _)| known.as_str());
            report
                .error("unknown-step", span, format!("no step has the id `{id}`"))
                .suggest(id, known, "give an earlier step this `id`");
        }
    }
}
