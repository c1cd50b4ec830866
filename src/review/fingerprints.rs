//! What a route does, in a form that is the same however it is laid out, ordered or split into files.

use serde_json::{Value, json};

use crate::plan::{
    Body, Completion, Item, ItemSource, LimitOverrides, Param, Plan, Publication, Question, Quota,
    Rate, Respond, Route, Template, digest, fingerprint,
};

/// The part that also depends on the route's source.
pub const HANDLER: &str = "handler";

/// Each part, after its name.
pub fn route_fingerprints(route: &Route, plan: &Plan) -> [(&'static str, Value); 9] {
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
    let filled = params
        .iter()
        .filter_map(|param| Some(json!([param.attribute()?, of_unsent(param)])));
    let [confirm, complete, hints] = publication
        .as_ref()
        .map(|publication| of_publication(publication, route, plan))
        .unwrap_or_default();
    [
        (HANDLER, handler.operation().fingerprint(route, plan)),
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
        ("set of `from` arguments", fingerprint::unordered(filled)),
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
        json!([
            key,
            fingerprint::template(message, route),
            fingerprint::unordered(asked)
        ])
    };
    let completion = |Completion {
                          argument,
                          route,
                          field,
                          typed_text_argument,
                      }: &Completion| {
        json!([
            argument,
            plan.route(*route).pattern(),
            field,
            typed_text_argument
        ])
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
        source: _,
        // Only what a caller sends has a place.
        also_in_body: _,
        schema,
        required,
        default,
        secret,
        not_before,
    } = param;
    json!([
        fingerprint::schema(&schema.json),
        *required && param.is_asked(),
        default.as_slice(),
        secret,
        not_before.is_some()
    ])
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
    let template = |template: &Template| fingerprint::template(template, route);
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
        Body::Json(pattern) => json!(["json", fingerprint::pattern(pattern, route)]),
        Body::File(bytes) => json!(["file", hex::encode(digest(bytes))]),
        Body::Items { key, items } => json!([key, items.iter().map(of_item).collect::<Value>()]),
    }
}
