//! Fingerprints of what a route does. They stay the same when only the map's layout, order or
//! division into files changes.

use serde_json::{Value, json};

use crate::plan::{
    Body, Completion, Item, ItemSource, LimitOverrides, Page, PageToken, Param, Plan, Publication,
    Question, Quota, Rate, Respond, Route, Template, UpstreamPage, digest, fingerprint,
};

/// The name of the handler's part. That part also changes when the route's source changes.
pub const HANDLER: &str = "handler";

/// Returns the name and the fingerprint of each part of the route.
pub fn route_fingerprints(route: &Route, plan: &Plan) -> [(&'static str, Value); 10] {
    let Route {
        // These fields identify the route.
        id: _,
        key: _,
        span: _,
        method: _,
        path: _,
        has_path: _,
        // `access` checks these for each caller.
        is_served: _,
        requirements: _,
        writes: _,
        // `approval` compares this.
        approval: _,
        // The fingerprint of each use of an argument contains its placeholder's position.
        placeholders: _,
        kind,
        limits,
        cache,
        params,
        handler,
        page,
        // `undo` compares this.
        undo: _,
        respond,
        publication,
    } = route;
    let from_arguments = params
        .iter()
        .filter_map(|param| Some(json!([param.attribute()?, unsent_param_fingerprint(param)])));
    let [confirm, complete, hints] = publication
        .as_ref()
        .map(|publication| publication_fingerprints(publication, route, plan))
        .unwrap_or_default();
    let of_upstream = route
        .upstream_page()
        .map(|page| upstream_page_fingerprint(page, route));
    let page = page.as_deref().map(page_fingerprint).or(of_upstream);
    let respond = respond
        .as_ref()
        .map(|respond| respond_fingerprint(respond, route));
    [
        (HANDLER, handler.operation().fingerprint(route, plan)),
        ("`page`", page.into()),
        ("`respond`", respond.into()),
        ("`type`", format!("{kind:?}").into()),
        ("`limits` section", limits_fingerprint(limits)),
        ("`cache`", json!(cache)),
        (
            "set of `from` arguments",
            fingerprint::unordered(from_arguments),
        ),
        ("`confirm`", confirm.into()),
        ("`complete`", complete.into()),
        ("`destructive` or `idempotent` hint", hints.into()),
    ]
}

fn page_fingerprint(page: &Page) -> Value {
    let Page {
        span: _,
        // `arguments` compares these.
        cursor_param: _,
        limit_param: _,
        sort_param: _,
        key,
        sort,
    } = page;
    json!([
        key,
        fingerprint::unordered(sort.iter().map(|column| json!(column)))
    ])
}

fn upstream_page_fingerprint(page: &UpstreamPage, route: &Route) -> Value {
    let UpstreamPage {
        items,
        next,
        // `arguments` compares this.
        cursor_param: _,
        token,
    } = page;
    let token = token.as_ref().map(|PageToken { name, param, first }| {
        json!([
            name,
            fingerprint::argument(&route.params[*param], route),
            first
        ])
    });
    let [items, next] = [items, next].map(|pattern| fingerprint::pattern(pattern, route));
    json!([items, next, token])
}

fn limits_fingerprint(limits: &LimitOverrides) -> Value {
    let LimitOverrides {
        timeout,
        max_body,
        max_response,
        quota,
    } = limits;
    let Quota { rate, concurrent } = quota;
    json!([
        timeout,
        max_body,
        max_response,
        rate.map(|Rate { calls, per }| (calls, per)),
        concurrent
    ])
}

/// Returns the fingerprints of the publication's questions, completions and hints.
fn publication_fingerprints(
    publication: &Publication,
    route: &Route,
    plan: &Plan,
) -> [Vec<Value>; 3] {
    let Publication {
        // `interface` compares these.
        kind: _,
        code: _,
        output: _,
        uri: _,
        // These are only descriptive text.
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
            .map(|param| json!([param.name, unsent_param_fingerprint(param)]));
        json!([
            key,
            fingerprint::template(message, route),
            fingerprint::unordered(asked)
        ])
    };
    let completion = |completion: &Completion| {
        let Completion {
            argument,
            route,
            field,
            typed_text_argument,
        } = completion;
        json!([
            argument,
            plan.route(*route).pattern(),
            field,
            typed_text_argument
        ])
    };
    let mut completions: Vec<_> = completions.iter().map(completion).collect();
    completions.sort_by_key(Value::to_string);
    // A client may use a hint to decide whether to ask for confirmation. `readOnlyHint` only
    // repeats `writes`.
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

/// Returns the fingerprint of an argument that the caller does not send, because the gateway or a
/// person fills it.
fn unsent_param_fingerprint(param: &Param) -> Value {
    let Param {
        // The calling function identifies the argument.
        name: _,
        source: _,
        // These matter only for an argument that the caller sends.
        also_in_body: _,
        reserved_keys: _,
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

fn respond_fingerprint(respond: &Respond, route: &Route) -> Value {
    let Respond {
        status,
        content_type,
        body,
    } = respond;
    json!([
        status,
        content_type,
        body.as_ref().map(|body| body_fingerprint(body, route))
    ])
}

fn body_fingerprint(body: &Body, route: &Route) -> Value {
    let template = |template: &Template| fingerprint::template(template, route);
    let item_fingerprint = |item: &Item| {
        let Item {
            role,
            source,
            content_type,
            uri,
        } = item;
        let source = match source {
            ItemSource::Body(body) => body_fingerprint(body, route),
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
        Body::Items { key, items } => {
            json!([key, items.iter().map(item_fingerprint).collect::<Value>()])
        }
    }
}
