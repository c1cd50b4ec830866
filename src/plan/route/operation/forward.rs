//! The operation of a route with `forward`.

use std::sync::Arc;

use serde_json::{Value, json};

use super::http::add_field_flows;
use super::{DryRun, Operation, ResultKind, UndoMethod, WriteEffect};
use crate::call::ArgumentLocation;
use crate::plan::{
    Destination, Flow, Forward, Outgoing, Pattern, Plan, Route, SourceId, Sql, Step, Target,
    Upstream, fingerprint,
};

impl Operation for Forward {
    fn sources(&self, _: &Plan) -> Vec<SourceId> {
        vec![SourceId::Server(self.server)]
    }

    fn written_sources(&self, plan: &Plan) -> Vec<SourceId> {
        self.sources(plan)
    }

    fn write_effect(&self, _: &Plan) -> WriteEffect {
        WriteEffect::Irreversible
    }

    fn dry_run(&self, _: &Plan) -> DryRun<'_> {
        DryRun::ShowRequest(Outgoing::Forward(self))
    }

    fn undo_method(&self, _: &Route, _: &Plan) -> UndoMethod {
        UndoMethod::Manual
    }

    fn result(&self) -> ResultKind {
        ResultKind::Foreign
    }

    fn flows<'a>(&'a self, route: &'a Route) -> Vec<Flow<'a>> {
        let mut flows = Vec::new();
        for (name, value) in &self.arguments {
            if let Target::Resource(uri) = &self.target {
                flows.extend(uri.places_of(name).map(|place| Flow {
                    destination: Destination::Uri(place),
                    inputs: route.pattern_inputs(value),
                }));
                continue;
            }
            let location = ArgumentLocation::Body;
            add_field_flows(route, location, name.clone(), value, &mut flows);
        }
        flows
    }

    fn uses_argument(&self, index: usize) -> bool {
        let mut leaves = self.arguments.iter().flat_map(|(_, value)| value.leaves());
        leaves.any(|leaf| matches!(leaf, Pattern::Argument(used) if *used == index))
    }

    fn fingerprint(&self, route: &Route, _: &Plan) -> Value {
        let Self {
            // `diff` compares the sources separately.
            server: _,
            span: _,
            target,
            arguments,
            // Only `server-drift` reads these.
            imported: _,
            reviewed: _,
            words: _,
        } = self;
        let named =
            |(name, value): &(String, Pattern)| json!([name, fingerprint::pattern(value, route)]);
        let arguments = fingerprint::unordered(arguments.iter().map(named));
        json!([target.key(), target.name(), arguments])
    }

    fn sql(&self) -> Vec<&Arc<Sql>> {
        Vec::new()
    }

    fn requests(&self) -> Vec<&Upstream> {
        Vec::new()
    }

    fn forwards(&self) -> Vec<&Forward> {
        vec![self]
    }

    fn steps(&self) -> &[Step] {
        &[]
    }
}
