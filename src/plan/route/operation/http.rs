//! The operation of a route with `http`.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{DryRun, Operation, ResultKind, UndoMethod, WriteEffect};
use crate::call::ArgumentLocation;
use crate::plan::{
    Destination, ErrorRule, Field, Flow, Forward, Outgoing, PathPiece, Pattern, Payload, Plan,
    Route, SourceId, Sql, Step, Style, Upstream, fingerprint,
};

impl Operation for Upstream {
    fn sources(&self, _: &Plan) -> Vec<SourceId> {
        vec![SourceId::Service(self.service)]
    }

    fn written_sources(&self, plan: &Plan) -> Vec<SourceId> {
        self.sources(plan)
    }

    fn write_effect(&self, _: &Plan) -> WriteEffect {
        WriteEffect::Irreversible
    }

    fn dry_run(&self, _: &Plan) -> DryRun<'_> {
        DryRun::ShowRequest(Outgoing::Http(self))
    }

    fn undo_method(&self, _: &Route, _: &Plan) -> UndoMethod {
        UndoMethod::Manual
    }

    fn result(&self) -> ResultKind {
        match self.page {
            Some(_) => ResultKind::Page,
            None => ResultKind::Foreign,
        }
    }

    fn flows<'a>(&'a self, route: &'a Route) -> Vec<Flow<'a>> {
        let path_inputs = self
            .placeholders()
            .flat_map(|field| route.pattern_inputs(&field.value));
        let mut flows = vec![Flow {
            destination: Destination::Path(&self.path),
            inputs: path_inputs.collect(),
        }];
        let mut add = |location, name: &str, value| {
            add_field_flows(route, location, name.into(), value, &mut flows);
        };
        for field in &self.query {
            add(ArgumentLocation::Query, &field.name, &field.value);
        }
        for field in &self.headers {
            add(ArgumentLocation::Header, &field.name, &field.value);
        }
        if let Some(body) = &self.body {
            for field in &body.fields {
                add(ArgumentLocation::Body, &field.name, &field.value);
            }
            for field in &body.filenames {
                let name = format!("{}.filename", field.name);
                add(ArgumentLocation::Body, &name, &field.value);
            }
            match body.whole.as_ref().map(|whole| &whole.value) {
                Some(Pattern::Object(members)) => {
                    for (name, member) in members {
                        add(ArgumentLocation::Body, name, member);
                    }
                }
                Some(whole) => add(ArgumentLocation::WholeBody, "body", whole),
                None => {}
            }
        }
        let templates = self.error_rules().flat_map(ErrorRule::templates);
        let error_inputs = templates.flat_map(|template| route.template_inputs(template));
        flows.push(Flow {
            destination: Destination::Errors,
            inputs: error_inputs.collect(),
        });
        flows
    }

    fn uses_argument(&self, index: usize) -> bool {
        let mut leaves = self.fields().flat_map(|field| field.value.leaves());
        self.page.iter().any(|page| page.cursor_param == index)
            || leaves.any(|leaf| matches!(leaf, Pattern::Argument(used) if *used == index))
    }

    fn fingerprint(&self, route: &Route, _: &Plan) -> Value {
        let Upstream {
            // `diff` compares the sources separately.
            service: _,
            method,
            path,
            fixed_query,
            query,
            headers,
            body,
            errors,
            source_errors: _,
            // `diff` names this on its own.
            page: _,
        } = self;
        json!([
            method.name(),
            path_fingerprint(path, route),
            fixed_query,
            fields_fingerprint(query, route),
            fields_fingerprint(headers, route),
            body.as_ref().map(|body| body_fingerprint(body, route)),
            ErrorRule::fingerprint(errors, |template| fingerprint::template(template, route))
        ])
    }

    fn sql(&self) -> Vec<&Arc<Sql>> {
        Vec::new()
    }

    fn requests(&self) -> Vec<&Upstream> {
        vec![self]
    }

    fn forwards(&self) -> Vec<&Forward> {
        Vec::new()
    }

    fn steps(&self) -> &[Step] {
        &[]
    }
}

/// Adds a flow for the field, or one for each member if its value is an object.
pub(super) fn add_field_flows<'a>(
    route: &'a Route,
    location: ArgumentLocation,
    name: String,
    value: &Pattern,
    flows: &mut Vec<Flow<'a>>,
) {
    if let Pattern::Object(members) = value {
        for (key, member) in members {
            add_field_flows(route, location, format!("{name}.{key}"), member, flows);
        }
    } else {
        flows.push(Flow {
            destination: Destination::Field(location, name),
            inputs: route.pattern_inputs(value),
        });
    }
}

fn path_fingerprint(path: &[PathPiece], route: &Route) -> String {
    let piece = |piece: &PathPiece| match piece {
        PathPiece::Text(text) => text.clone(),
        PathPiece::Placeholder(field) => {
            // Only the matrix style sends the name of a placeholder.
            let name = (field.style == Style::Matrix).then_some(&field.name);
            json!([name, value_fingerprint(field, route)]).to_string()
        }
    };
    path.iter().map(piece).collect()
}

fn body_fingerprint(body: &Payload, route: &Route) -> Value {
    let Payload {
        whole,
        fields,
        encoding,
        part_formats,
        filenames,
    } = body;
    json!([
        whole.as_ref().map(|whole| value_fingerprint(whole, route)),
        fields_fingerprint(fields, route),
        format!("{encoding:?}"),
        format!("{part_formats:?}"),
        fields_fingerprint(filenames, route)
    ])
}

fn fields_fingerprint(fields: &[Field], route: &Route) -> Value {
    let named = |field: &Field| json!([field.name, value_fingerprint(field, route)]);
    fingerprint::unordered(fields.iter().map(named))
}

fn value_fingerprint(field: &Field, route: &Route) -> Value {
    let Field {
        // The code that calls this function adds the name if the name is sent.
        name: _,
        // This appears only in error messages.
        argument: _,
        value,
        style,
        explode,
    } = field;
    json!([fingerprint::pattern(value, route), style.name(), explode])
}
