//! What a route does, in a form that is the same however it is laid out, ordered or split into files.

use serde_json::{Value, json};

use crate::compile::words_of;
use crate::plan::{
    Body, Completion, Field, Handler, Item, ItemSource, PathPiece, Pattern, Plan, Question, Route, Shape, Sql,
    Statement, Template, Upstream, digest,
};

/// Each part, after its name.
pub fn meaning(route: &Route, plan: &Plan) -> [(&'static str, Value); 7] {
    let handler = match &route.handler {
        Handler::Sql(sql) => of_sql(sql, plan),
        Handler::Http(upstream) => of_request(upstream, route),
        Handler::Builtin(builtin) => format!("{builtin:?}").into(),
        Handler::Nothing => Value::Null,
    };
    let respond = route.respond.as_ref().map(|respond| {
        json!([respond.status, respond.content_type, respond.body.as_ref().map(|body| of_body(body, route))])
    });
    let question = |question: &Question| {
        let asked: Vec<_> = question.asks.iter().map(|index| &route.params[*index].name).collect();
        json!([of_template(&question.message), asked])
    };
    let completion =
        |own: &Completion| (own.argument.clone(), json!([plan.route(own.route).pattern(), own.field, own.typed_as]));
    let limits = route.limits;
    let rate = limits.quota.rate.map(|rate| (rate.calls, rate.per));
    [
        ("handler", json!([plan.source_of(route), handler])),
        ("`respond`", json!(respond)),
        ("`type`", format!("{:?}", route.kind).into()),
        (
            "`limits` section",
            json!([limits.timeout, limits.max_body, limits.max_response, rate, limits.quota.concurrent]),
        ),
        ("`cache`", json!(route.cache)),
        ("`confirm`", route.questions().iter().map(question).collect()),
        ("`complete`", route.publication.iter().flat_map(|own| &own.completions).map(completion).collect()),
    ]
}

fn of_body(body: &Body, route: &Route) -> Value {
    let of_item = |item: &Item| {
        let source = match &item.source {
            ItemSource::Body(body) => of_body(body, route),
            ItemSource::Base64(template) => of_template(template),
            ItemSource::Result => Value::Null,
        };
        json!([item.role, source, item.content_type.as_ref().map(of_template), item.uri.as_ref().map(of_template)])
    };
    match body {
        Body::Template(template) => of_template(template),
        Body::Json(pattern) => of_pattern(pattern, route),
        Body::File(bytes) => hex::encode(digest(bytes)).into(),
        Body::Items { items, .. } => items.iter().map(of_item).collect(),
    }
}

fn of_sql(sql: &Sql, plan: &Plan) -> Value {
    let statement = |statement: &Statement| {
        let arguments: Vec<_> = statement.slots.iter().map(|slot| &slot.name).collect();
        json!([
            words_of(&statement.text, plan.databases[sql.database].engine),
            arguments,
            statement.must_affect,
            statement.max_affected
        ])
    };
    json!([sql.statements.iter().map(statement).collect::<Value>(), sql.shape == Shape::Row, sql.max_affected])
}

fn of_request(upstream: &Upstream, route: &Route) -> Value {
    let field = |field: &Field| json!([of_pattern(&field.value, route), field.style.name(), field.explode]);
    let fields = |fields: &[Field]| fields.iter().map(|own| (own.name.as_str(), field(own))).collect::<Value>();
    let piece = |piece: &PathPiece| match piece {
        PathPiece::Text(text) => text.clone(),
        PathPiece::Placeholder(own) => field(own).to_string(),
    };
    let body = upstream
        .body
        .as_ref()
        .map(|body| json!([body.whole.as_ref().map(field), fields(&body.fields), format!("{:?}", body.encoding)]));
    let path: String = upstream.path.iter().map(piece).collect();
    json!([
        upstream.method.name(),
        path,
        upstream.fixed_query,
        fields(&upstream.query),
        fields(&upstream.headers),
        body
    ])
}

fn of_pattern(pattern: &Pattern, route: &Route) -> Value {
    match pattern {
        Pattern::Literal(value) => json!(["literal", value]),
        Pattern::Argument(index) => json!(["argument", route.params[*index].name]),
        Pattern::Json(template) | Pattern::Text(template) => of_template(template),
        Pattern::List(items) => items.iter().map(|item| of_pattern(item, route)).collect(),
        Pattern::Object(members) => {
            members.iter().map(|(name, member)| (name.as_str(), of_pattern(member, route))).collect()
        }
    }
}

fn of_template(template: &Template) -> Value {
    json!(template.sources())
}
