//! The operation of a route with `steps`.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{DryRun, Operation, ResultKind, UndoMethod, WriteEffect};
use crate::plan::{
    Action, Destination, Flow, Forward, Outgoing, Plan, Route, SourceId, Sql, Step, Steps,
    Template, Upstream, fingerprint,
};

impl Step {
    /// Returns `None` for `require`, which uses no source and has no result.
    pub fn operation(&self) -> Option<&dyn Operation> {
        match &self.action {
            Action::Sql(sql) => Some(sql),
            Action::Http(request) => Some(&**request),
            Action::Forward(forward) => Some(&**forward),
            Action::Require(_) => None,
        }
    }
}

impl Steps {
    fn operations(&self) -> impl Iterator<Item = &dyn Operation> {
        self.all.iter().filter_map(Step::operation)
    }

    fn written_sql(&self) -> impl Iterator<Item = &Arc<Sql>> {
        let all = self.all.iter().filter_map(Step::sql);
        all.filter(|sql| Some(sql.database) == self.written_database)
    }
}

impl Operation for Steps {
    fn sources(&self, plan: &Plan) -> Vec<SourceId> {
        without_repeats(self.operations().flat_map(|step| step.sources(plan)))
    }

    fn written_sources(&self, _: &Plan) -> Vec<SourceId> {
        let writes = self.all.iter().filter(|step| step.writes);
        let sent_to = writes.filter_map(Step::outgoing).map(Outgoing::source);
        without_repeats(sent_to.chain(self.written_database.map(SourceId::Database)))
    }

    fn write_effect(&self, plan: &Plan) -> WriteEffect {
        let may_commit_early = self
            .written_sql()
            .any(|sql| sql.write_effect(plan) == WriteEffect::MayCommitEarly);
        match self.written_database {
            _ if self.sends_write() => WriteEffect::Staged { may_commit_early },
            None => WriteEffect::ReadsOnly,
            Some(_) if may_commit_early => WriteEffect::MayCommitEarly,
            Some(_) => WriteEffect::Transactional,
        }
    }

    fn dry_run(&self, _: &Plan) -> DryRun<'_> {
        if self.sends_write() {
            DryRun::ShowSteps(self)
        } else {
            DryRun::RunAndRollBack
        }
    }

    fn undo_method(&self, route: &Route, plan: &Plan) -> UndoMethod {
        let mut methods = self.written_sql().map(|sql| sql.undo_method(route, plan));
        if self.sends_write() || methods.any(|method| method != UndoMethod::NotNeeded) {
            UndoMethod::Manual
        } else {
            UndoMethod::NotNeeded
        }
    }

    fn result(&self) -> ResultKind {
        // Any step from the last one that always runs may be the one that gives the result.
        let mut kinds = Vec::new();
        for step in self.all.iter().rev() {
            kinds.extend(step.operation().map(Operation::result));
            if step.operation().is_some() && step.when.is_none() {
                break;
            }
        }
        match kinds[..] {
            [] => ResultKind::Empty,
            _ if kinds.contains(&ResultKind::Foreign) => ResultKind::Foreign,
            [first, ..] if kinds.iter().all(|kind| *kind == first) => first,
            _ => ResultKind::Object,
        }
    }

    fn flows<'a>(&'a self, route: &'a Route) -> Vec<Flow<'a>> {
        let flow = |destination, template| Flow {
            destination,
            inputs: route.template_inputs(template),
        };
        let mut flows: Vec<_> = self
            .operations()
            .flat_map(|step| step.flows(route))
            .collect();
        for step in &self.all {
            let conditions = step.conditions();
            flows.extend(conditions.map(|condition| flow(Destination::Condition, condition)));
            let message = step.otherwise.iter();
            flows.extend(message.map(|message| flow(Destination::Errors, message)));
        }
        flows
    }

    fn uses_argument(&self, index: usize) -> bool {
        self.operations().any(|step| step.uses_argument(index))
    }

    fn fingerprint(&self, route: &Route, plan: &Plan) -> Value {
        let Self {
            all,
            // This follows from the steps.
            written_database: _,
        } = self;
        let of_step = |step: &Step| {
            let Step {
                name,
                // `conditions` and `operation` cover these.
                when: _,
                action: _,
                otherwise,
                writes,
            } = step;
            let of_template = |template: &Template| fingerprint::template(template, route);
            let action = step.operation().map(|action| {
                // Two steps could trade sources, and leave the route with the same ones.
                json!([name.source, action.fingerprint(route, plan)])
            });
            let conditions: Value = step.conditions().map(of_template).collect();
            let message = otherwise.as_ref().map(of_template);
            json!([name.id, conditions, action, message, writes])
        };
        all.iter().map(of_step).collect()
    }

    fn sql(&self) -> Vec<&Arc<Sql>> {
        self.all.iter().filter_map(Step::sql).collect()
    }

    fn requests(&self) -> Vec<&Upstream> {
        self.all.iter().filter_map(Step::request).collect()
    }

    fn forwards(&self) -> Vec<&Forward> {
        self.all.iter().filter_map(Step::forward).collect()
    }

    fn steps(&self) -> &[Step] {
        &self.all
    }
}

fn without_repeats(sources: impl Iterator<Item = SourceId>) -> Vec<SourceId> {
    let mut distinct = Vec::new();
    for source in sources {
        if !distinct.contains(&source) {
            distinct.push(source);
        }
    }
    distinct
}
