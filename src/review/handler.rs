//! What a route does, in a form that is the same however it is laid out, ordered or split into files.

use serde_json::{Value, json};

use super::arguments::position;
use super::schema::{canonical, sorted};
use crate::compile::words_of;
use crate::plan::{
    ArgumentSource, Body, Completion, Field, Handler, Item, ItemSource, LimitOverrides, Param,
    PathPiece, Pattern, Payload, Plan, Publication, Question, Quota, Rate, Respond, Route, Shape,
    Slot, Sql, Statement, Style, Template, Upstream, digest,
};

/// The part that also depends on the route's source.
pub const HANDLER: &str = "handler";

/// Each part, after its name.
pub fn meaning(route: &Route, plan: &Plan) -> [(&'static str, Value); 9] {
    let Route {
        // These say which route it is.
        id: _,
        key: _,
        span: _,
        method: _,
        path: _,
        has_path: _,
        // `access` tries these on each caller.
        is_served: _,
        requirements: _,
        writes: _,
        // Each use of an argument says which placeholder it is.
        placeholders: _,
        kind,
        limits,
        cache,
        params,
        handler,
        respond,
        publication,
    } = route;
    let handler = match handler {
        Handler::Sql(sql) => of_sql(sql, route, plan),
        Handler::Http(upstream) => of_request(upstream, route),
        Handler::Builtin(builtin) => {
            json!([
                format!("{builtin:?}"),
                sorted(
                    params
                        .iter()
                        .map(|param| json!([param.name, of_argument(param, route)]))
                )
            ])
        }
        Handler::Nothing => Value::Null,
    };
    let filled = params
        .iter()
        .filter_map(|param| Some(json!([param.attribute()?, of_unsent(param)])));
    let [confirm, complete, hints] = publication
        .as_ref()
        .map(|publication| of_publication(publication, route, plan))
        .unwrap_or_default();
    [
        (HANDLER, handler),
        (
            "`respond`",
            respond
                .as_ref()
                .map(|respond| of_respond(respond, route))
                .into(),
        ),
        ("`type`", format!("{kind:?}").into()),
        ("`limits` section", of_limits(limits)),
        ("`cache`", json!(cache)),
        ("set of `from` arguments", sorted(filled)),
        ("`confirm`", confirm.into()),
        ("`complete`", complete.into()),
        ("`destructive` or `idempotent` hint", hints.into()),
    ]
}

fn of_limits(
    LimitOverrides {
        timeout,
        max_body,
        max_response,
        quota,
    }: &LimitOverrides,
) -> Value {
    let Quota { rate, concurrent } = quota;
    json!([
        timeout,
        max_body,
        max_response,
        rate.map(|Rate { calls, per }| (calls, per)),
        concurrent
    ])
}

/// Its questions, completions and hints.
fn of_publication(publication: &Publication, route: &Route, plan: &Plan) -> [Vec<Value>; 3] {
    let Publication {
        // `interface` compares these.
        kind: _,
        code: _,
        output: _,
        uri: _,
        // These are wording.
        title: _,
        description: _,
        descriptor,
        questions,
        completions,
    } = publication;
    let question = |Question { key, message, asks }: &Question| {
        let asked = asks
            .iter()
            .map(|index| &route.params[*index])
            .map(|param| json!([param.name, of_unsent(param)]));
        json!([key, of_template(message, route), sorted(asked)])
    };
    let completion = |Completion {
                          argument,
                          route,
                          field,
                          typed_as,
                      }: &Completion| {
        json!([argument, plan.route(*route).pattern(), field, typed_as])
    };
    let mut completions: Vec<_> = completions.iter().map(completion).collect();
    completions.sort_by_key(Value::to_string);
    // A client may decide by a hint whether to ask its person. `readOnlyHint` only repeats `writes`.
    let descriptor: Value = serde_json::from_str(descriptor).unwrap_or_default();
    let hints = descriptor["annotations"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, _)| *name != "readOnlyHint");
    [
        questions.iter().map(question).collect(),
        completions,
        hints.map(|hint| json!(hint)).collect(),
    ]
}

/// What an argument that the gateway or a person fills may be.
fn of_unsent(param: &Param) -> Value {
    let Param {
        // Whoever asks for this says which argument it is.
        name: _,
        supplier: _,
        // Only what a caller sends has a place.
        also_in_body: _,
        schema,
        required,
        default,
        secret,
        not_before,
    } = param;
    json!([
        canonical(&schema.json),
        *required && param.is_asked(),
        default.as_slice(),
        secret,
        not_before.is_some()
    ])
}

/// Where its value comes from. The name of a placeholder or a `from` argument is the map's own affair.
fn of_argument(param: &Param, route: &Route) -> Value {
    match (&param.supplier, position(param, route)) {
        (ArgumentSource::Attribute(name), _) => {
            json!(["from", name, canonical(&param.schema.json)])
        }
        (ArgumentSource::Request(_), Some(position)) => json!(["placeholder", position]),
        (ArgumentSource::Request(_), None) => json!(["argument", param.name]),
        (ArgumentSource::Person, _) => json!(["asked", param.name]),
    }
}

fn of_respond(
    Respond {
        status,
        content_type,
        body,
    }: &Respond,
    route: &Route,
) -> Value {
    json!([
        status,
        content_type,
        body.as_ref().map(|body| of_body(body, route))
    ])
}

fn of_body(body: &Body, route: &Route) -> Value {
    let template = |template: &Template| of_template(template, route);
    let of_item = |Item {
                       role,
                       source,
                       content_type,
                       uri,
                   }: &Item| {
        let source = match source {
            ItemSource::Body(body) => of_body(body, route),
            ItemSource::Base64(text) => json!(["base64", template(text)]),
            ItemSource::Result => Value::Null,
        };
        json!([
            role,
            source,
            content_type.as_ref().map(template),
            uri.as_ref().map(template)
        ])
    };
    match body {
        Body::Template(text) => json!(["template", template(text)]),
        Body::Json(pattern) => json!(["json", of_pattern(pattern, route)]),
        Body::File(bytes) => json!(["file", hex::encode(digest(bytes))]),
        Body::Items { key, items } => json!([key, items.iter().map(of_item).collect::<Value>()]),
    }
}

fn of_sql(
    Sql {
        database,
        statements,
        shape,
        max_affected,
    }: &Sql,
    route: &Route,
    plan: &Plan,
) -> Value {
    let slot = |slot: &Slot| {
        // The text decides the rest, and the argument's schema its type.
        let Slot {
            param,
            at: _,
            name: _,
            usage: _,
            declared: _,
        } = slot;
        of_argument(&route.params[*param], route)
    };
    let statement = |statement: &Statement| {
        let Statement {
            span: _,
            // The text decides these.
            after_writing_tables: _,
            target: _,
            only_queries: _,
            changes_every_row: _,
            changes_schema: _,
            json_columns: _,
            text,
            slots,
            must_affect,
            max_affected,
        } = statement;
        let words = words_of(text, plan.databases[*database].engine);
        json!([
            words,
            slots.iter().map(slot).collect::<Value>(),
            must_affect,
            max_affected
        ])
    };
    let shape = match shape {
        Shape::Rows { limit } => json!(["rows", limit.is_some()]),
        Shape::Row => "row".into(),
        Shape::Affected => "affected".into(),
    };
    json!([
        statements.iter().map(statement).collect::<Value>(),
        shape,
        max_affected
    ])
}

fn of_request(upstream: &Upstream, route: &Route) -> Value {
    // `sources` says whether the service is the same.
    let Upstream {
        service: _,
        method,
        path,
        fixed_query,
        query,
        headers,
        body,
    } = upstream;
    let field = |field: &Field| {
        // The name is no part of a placeholder or a whole body, and `argument` only words a failure.
        let Field {
            name: _,
            argument: _,
            value,
            style,
            explode,
        } = field;
        json!([of_pattern(value, route), style.name(), explode])
    };
    let fields = |fields: &[Field]| sorted(fields.iter().map(|own| json!([own.name, field(own)])));
    let piece = |piece: &PathPiece| match piece {
        PathPiece::Text(text) => text.clone(),
        PathPiece::Placeholder(own) => json!([
            (own.style == Style::Matrix).then_some(&own.name),
            field(own)
        ])
        .to_string(),
    };
    let body = body.as_ref().map(
        |Payload {
             whole,
             fields: named,
             encoding,
         }| {
            json!([
                whole.as_ref().map(field),
                fields(named),
                format!("{encoding:?}")
            ])
        },
    );
    let path: String = path.iter().map(piece).collect();
    json!([
        method.name(),
        path,
        fixed_query,
        fields(query),
        fields(headers),
        body
    ])
}

fn of_pattern(pattern: &Pattern, route: &Route) -> Value {
    match pattern {
        Pattern::Literal(value) => json!(["literal", value]),
        Pattern::Argument(index) => of_argument(&route.params[*index], route),
        Pattern::Json(template) => json!(["json", of_template(template, route)]),
        Pattern::Text(template) => json!(["text", of_template(template, route)]),
        Pattern::List(items) => items.iter().map(|item| of_pattern(item, route)).collect(),
        Pattern::Object(members) => members
            .iter()
            .map(|(name, member)| (name.as_str(), of_pattern(member, route)))
            .collect(),
    }
}

/// The same text means something else once an argument that it reads has another origin.
fn of_template(template: &Template, route: &Route) -> Value {
    let inputs = route.template_inputs(template);
    let read = route.params.iter().filter(|param| {
        inputs
            .iter()
            .any(|input| input.argument == Some(&param.name))
    });
    json!([
        template.tokens(),
        read.map(|param| (&param.name, of_argument(param, route)))
            .collect::<Value>()
    ])
}
