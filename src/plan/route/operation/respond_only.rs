//! The operation of a route that has `respond` and nothing else.

use std::sync::Arc;

use serde_json::Value;

use super::{DryRun, Operation, ResultKind, UndoMethod, WriteEffect};
use crate::plan::{Flow, Forward, Plan, Route, SourceId, Sql, Step, Upstream};

pub struct RespondOnly;

impl Operation for RespondOnly {
    fn sources(&self, _: &Plan) -> Vec<SourceId> {
        Vec::new()
    }

    fn written_sources(&self, plan: &Plan) -> Vec<SourceId> {
        self.sources(plan)
    }

    fn write_effect(&self, _: &Plan) -> WriteEffect {
        WriteEffect::ReadsOnly
    }

    fn dry_run(&self, _: &Plan) -> DryRun<'_> {
        DryRun::RunAndRollBack
    }

    fn undo_method(&self, _: &Route, _: &Plan) -> UndoMethod {
        UndoMethod::NotNeeded
    }

    fn result(&self) -> ResultKind {
        ResultKind::Empty
    }

    fn flows<'a>(&'a self, _: &'a Route) -> Vec<Flow<'a>> {
        Vec::new()
    }

    fn uses_argument(&self, _: usize) -> bool {
        false
    }

    fn fingerprint(&self, _: &Route, _: &Plan) -> Value {
        Value::Null
    }

    fn sql(&self) -> Vec<&Arc<Sql>> {
        Vec::new()
    }

    fn requests(&self) -> Vec<&Upstream> {
        Vec::new()
    }

    fn forwards(&self) -> Vec<&Forward> {
        Vec::new()
    }

    fn steps(&self) -> &[Step] {
        &[]
    }
}
