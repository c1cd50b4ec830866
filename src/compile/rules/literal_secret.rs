//! A map is shared and committed, so a credential should not stand in it.

use std::collections::HashSet;

use serde_json::Value;
use url::Url;

use crate::diagnostic::Report;
use crate::map::{RouteMap, holds_variable};
use crate::plan::{
    CallerValue, Plan, Route, Setting, Template, Upstream, is_surely_a_credential,
    names_a_credential,
};

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    check_users(plan, report);
    check_attributes(map, plan, report);
    let databases = plan
        .databases
        .iter()
        .map(|database| (&database.name, &database.address));
    let addresses = databases.chain(
        plan.services
            .iter()
            .map(|service| (&service.name, &service.url)),
    );
    let state = "state".to_owned();
    let addresses = addresses.chain(
        [&plan.state.postgres, &plan.state.redis]
            .into_iter()
            .flatten()
            .map(|url| (&state, url)),
    );
    let headers = plan
        .services
        .iter()
        .flat_map(|service| service.headers.iter().map(move |header| (service, header)));
    let literal_headers = headers
        .filter(|(_, (name, value))| names_a_credential(name) && value.has_written_value())
        .map(|(service, (_, value))| (&service.name, value));
    for (source, setting) in addresses
        .filter(|(_, address)| spells_a_secret(address))
        .chain(literal_headers)
    {
        let message = format!("a credential of the source `{source}` is written in the map");
        report
            .warning("literal-secret", setting.span, message)
            .hint("write \"${NAME}\" in its place");
    }
    for (written, route) in map.routes.iter().zip(&plan.routes) {
        let has_credential = |request: &&Upstream| request.written_credentials().next().is_some();
        if let Some(http) = written.http()
            && route.operation().requests().iter().any(has_credential)
        {
            let hint = "move it to the source's URL or `headers`, as \"${NAME}\"";
            report
                .warning(
                    "literal-secret",
                    http.span,
                    "a credential is written in this request",
                )
                .hint(hint);
        }
    }
}

fn spells_a_secret(address: &Setting) -> bool {
    // A digit can stand for a host, a port or a password.
    const STAND_IN: &str = "7";
    let Ok(url) = Url::parse(&address.written_with(STAND_IN)) else {
        return false;
    };
    let in_query = url
        .query_pairs()
        .filter(|(key, _)| names_a_credential(key))
        .map(|(_, value)| value);
    in_query
        .chain(url.password().map(Into::into))
        .any(|value| !value.is_empty() && value != STAND_IN)
}

fn check_users(plan: &Plan, report: &mut Report) {
    for user in &plan.users {
        let credentials = [
            (
                "token",
                &user.token,
                "sha256:",
                "write \"${NAME}\" to read it from a variable, or its digest as \"sha256:HEX\"",
            ),
            (
                "password",
                &user.password,
                "$argon2",
                "write \"${NAME}\", or the hash that `routegate password` prints",
            ),
        ];
        for (key, setting, hash_prefix, hint) in credentials {
            if let Some(setting) = setting
                && setting
                    .literal()
                    .is_some_and(|text| !text.to_ascii_lowercase().starts_with(hash_prefix))
            {
                let message = format!("the {key} of `{}` is written in the map", user.name.value);
                report
                    .warning("literal-secret", setting.span, message)
                    .hint(hint);
            }
        }
    }
}

/// An attribute is a credential if its name says so, or that of a field which a request sends it in.
fn check_attributes(map: &RouteMap, plan: &Plan, report: &mut Report) {
    let sent = sent_as_credentials(plan);
    for (name, user) in map
        .users
        .iter()
        .filter_map(|user| Some((&user.name, user.body.as_ref()?)))
    {
        for (key, value) in &user.attrs {
            let is_written = if sent.contains(key) {
                is_literal(value)
            } else {
                holds_credential(key, value)
            };
            if let Some(span) = user
                .attribute_spans
                .get(key)
                .copied()
                .filter(|_| is_written)
            {
                report.conceal(span);
                let message = format!(
                    "the attribute `{key}` of `{}` is a credential written in the map",
                    name.value
                );
                report
                    .warning("literal-secret", span, message)
                    .hint("move it to a source's `headers`, as \"${NAME}\"");
            }
        }
    }
}

fn holds_credential(key: &str, value: &Value) -> bool {
    let mut members = value.as_object().into_iter().flatten();
    is_surely_a_credential(key) && is_literal(value)
        || members.any(|(key, own)| holds_credential(key, own))
}

fn is_literal(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_empty() && !holds_variable(text),
        Value::Null | Value::Bool(_) => false,
        Value::Number(_) | Value::Array(_) | Value::Object(_) => true,
    }
}

fn sent_as_credentials(plan: &Plan) -> HashSet<String> {
    // Most routes are passed over without following their values, which would slow a reload.
    let may_send = |route: &&Route| {
        let reads_caller =
            |template: &Template| template.names.iter().any(|name| name.starts_with("caller"));
        !route.operation().requests().is_empty()
            && (route.params.iter().any(|param| param.attribute().is_some())
                || route.request_templates().any(reads_caller))
    };
    let attribute = |(place, value): (String, CallerValue)| match value {
        CallerValue::Attribute(name) if is_surely_a_credential(&place) => Some(name),
        _ => None,
    };
    plan.routes
        .iter()
        .filter(may_send)
        .flat_map(Route::pins)
        .filter_map(attribute)
        .collect()
}
