//! Warns of credentials that are written in the map, because a map is shared and committed.

use std::collections::HashSet;

use serde_json::Value;
use url::Url;

use crate::diagnostic::{Report, Span, Spanned};
use crate::map::{RouteMap, contains_variable};
use crate::plan::{
    CallerValue, ConnectionOption, ConnectionString, Pattern, Plan, Route, Setting, Template,
    credential_in_argument, is_credential_name, is_credential_variable, may_be_credential_name,
    proxy_url,
};

/// This stands for each variable in a URL. A digit is valid as a host, a port or a password.
const PLACEHOLDER: &str = "7";

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    check_users(plan, report);
    check_user_secrets(plan, report);
    check_attributes(map, plan, report);
    check_sources(plan, report);
    check_provider(plan, report);
    check_commands(plan, report);
    check_requests(map, plan, report);
    check_forwards(plan, report);
}

fn check_sources(plan: &Plan, report: &mut Report) {
    let mut check = |source: &str, setting: &Spanned<Setting>, has_credential: bool| {
        if has_credential {
            report_source(source, setting.span, report);
        }
    };
    for database in &plan.databases {
        let address = &database.address;
        check(&database.name, address, has_literal_secret(address));
    }
    for service in plan.http_sources() {
        check(
            &service.name,
            &service.url,
            has_literal_secret(&service.url),
        );
        if let Some(proxy) = &service.proxy {
            let url = proxy_url(&proxy.written_with(PLACEHOLDER)).ok().flatten();
            check(
                &service.name,
                proxy,
                url.is_some_and(has_written_credential),
            );
        }
    }
    for pin in &plan.pins {
        let has_credential = is_credential_name(&pin.name) && pin.value.has_written_value();
        check(&pin.source, &pin.value, has_credential);
    }
    for url in plan.state.database.iter().chain(&plan.state.redis) {
        check("state", url, has_literal_secret(url));
    }
    if let Some(key) = &plan.state.key {
        check("state", key, is_written(key));
    }
    for service in plan.http_sources() {
        for (name, value) in &service.headers {
            let has_credential = may_be_credential_name(name) && value.has_written_value();
            check(&service.name, value, has_credential);
        }
        // A user without a password is how some services take their key.
        if let Some(key) = service.password.as_ref().or(service.user.as_ref()) {
            check(&service.name, key, is_written(key));
        }
        if let Some(oauth) = &service.oauth {
            let url = &oauth.token_url;
            check(&service.name, url, has_literal_secret(url));
            for secret in oauth.credentials() {
                check(&service.name, secret, secret.has_written_value());
            }
        }
    }
}

fn check_provider(plan: &Plan, report: &mut Report) {
    let providers = plan.sign_in.iter().flat_map(|sign_in| &sign_in.provider);
    let secrets = providers.flat_map(|provider| &provider.client_secret);
    for secret in secrets.filter(|secret| is_written(secret)) {
        let message = "the provider's `client_secret` is written in the map";
        report
            .warning("literal-secret", secret.span, message)
            .hint("write \"${NAME}\" or \"${file:PATH}\" in its place");
    }
}

fn check_commands(plan: &Plan, report: &mut Report) {
    for server in &plan.servers {
        let Some(command) = server.command() else {
            continue;
        };
        let in_arguments = command
            .words
            .windows(2)
            .any(|pair| is_secret_argument(&pair[0], &pair[1]));
        let in_env = command.env.iter().filter(|(name, value)| {
            is_credential_variable(name) && is_written(value) || has_literal_secret(value)
        });
        let spans = in_env.map(|(_, value)| value.span);
        for span in spans.chain(in_arguments.then_some(command.words.span)) {
            report_source(&server.name, span, report);
        }
    }
}

fn report_source(source: &str, span: Span, report: &mut Report) {
    let message = format!("a credential of the source `{source}` is written in the map");
    report
        .warning("literal-secret", span, message)
        .hint("write \"${NAME}\" in its place");
}

fn is_secret_argument(previous: &Setting, word: &Setting) -> bool {
    let text = word.written_with("");
    let value =
        credential_in_argument(&previous.written_with(""), &text).map(|start| &text[start..]);
    word.has_written_value() && value.is_some_and(|value| !value.trim().is_empty())
        || has_literal_secret(word)
}

fn check_forwards(plan: &Plan, report: &mut Report) {
    let is_credential = |(name, value): &(String, Pattern)| {
        matches!(value, Pattern::Literal(Value::String(text)) if !text.is_empty())
            && is_credential_name(name)
    };
    for forward in plan.routes.iter().flat_map(Route::forwards) {
        if forward.arguments.iter().any(is_credential) {
            report
                .warning(
                    "literal-secret",
                    forward.span,
                    "a credential is written in the arguments of this call",
                )
                .hint("move it to the source's `pins`, as \"${NAME}\"");
        }
    }
}

fn is_written(setting: &Setting) -> bool {
    setting.has_written_value() && !setting.is_blank()
}

fn check_requests(map: &RouteMap, plan: &Plan, report: &mut Report) {
    for (written, route) in map.routes.iter().zip(&plan.routes) {
        let requests = written.all_requests().zip(route.requests());
        for (http, _) in requests.filter(|(_, sent)| sent.written_credentials().next().is_some()) {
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

/// Whether the address has a password or another credential that is not from a variable.
fn has_literal_secret(address: &Setting) -> bool {
    const GAP: &str = "\0";
    let is_in_url = |text: &str| Url::parse(text).is_ok_and(has_written_credential);
    // The stricter test of the name leaves out `sslkey` and `passfile`, which are paths.
    let is_written = |option: &ConnectionOption| {
        is_credential_name(option.key) && !option.value.replace(GAP, "").is_empty()
            || is_in_url(&option.value.replace(GAP, PLACEHOLDER))
    };
    // After an empty value, the next option would be read as the password.
    let text = address.written_without_gaps(GAP);
    ConnectionString::parse(&text).is_some_and(|words| words.options.iter().any(is_written))
        || is_in_url(&address.written_with(PLACEHOLDER))
}

fn has_written_credential(url: Url) -> bool {
    let in_query = url
        .query_pairs()
        .filter(|(key, _)| may_be_credential_name(key))
        .map(|(_, value)| value);
    in_query
        .chain(url.password().map(Into::into))
        .any(|value| !value.is_empty() && value != PLACEHOLDER)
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

fn check_user_secrets(plan: &Plan, report: &mut Report) {
    for user in &plan.users {
        for (name, setting) in user.secrets.iter().filter(|(_, value)| is_written(value)) {
            let message = format!(
                "the secret `{name}` of `{}` is written in the map",
                user.name.value
            );
            report
                .warning("literal-secret", setting.span, message)
                .hint("write \"${NAME}\" or \"${file:PATH}\" in its place");
        }
    }
}

/// Checks the users' attributes. An attribute is a credential if it has the name of one, or if a
/// request sends it in a field that has such a name.
fn check_attributes(map: &RouteMap, plan: &Plan, report: &mut Report) {
    let sent = attributes_sent_as_credentials(plan);
    for definition in &map.users {
        let Some(user) = &definition.body else {
            continue;
        };
        let name = &definition.name;
        for (key, value) in &user.attrs {
            let is_written = if sent.contains(key) {
                is_literal(value)
            } else {
                contains_credential(key, value)
            };
            if is_written && let Some(&span) = user.attribute_spans.get(key) {
                report.redact(span);
                let message = format!(
                    "the attribute `{key}` of `{}` is a credential written in the map",
                    name.value
                );
                report
                    .warning("literal-secret", span, message)
                    .hint("move it to the user's `secrets`, as \"${NAME}\"");
            }
        }
    }
}

fn contains_credential(key: &str, value: &Value) -> bool {
    let mut members = value.as_object().into_iter().flatten();
    (is_credential_name(key) && is_literal(value))
        || members.any(|(key, member)| contains_credential(key, member))
}

fn is_literal(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_empty() && !contains_variable(text),
        Value::Null | Value::Bool(_) => false,
        Value::Number(_) | Value::Array(_) | Value::Object(_) => true,
    }
}

/// Returns the attributes that some request sends in a field with the name of a credential.
fn attributes_sent_as_credentials(plan: &Plan) -> HashSet<String> {
    // Most routes are skipped without analysing their flows, because that would slow down a reload.
    let may_send = |route: &&Route| {
        let reads_caller =
            |template: &Template| template.names.iter().any(|name| name.starts_with("caller"));
        route.requests().next().is_some()
            && (route.params.iter().any(|param| param.attribute().is_some())
                || route.request_templates().any(reads_caller))
    };
    let attribute = |(field, value): (String, CallerValue)| match value {
        CallerValue::Attribute(name) if is_credential_name(&field) => Some(name),
        _ => None,
    };
    plan.routes
        .iter()
        .filter(may_send)
        .flat_map(Route::caller_bindings)
        .filter_map(attribute)
        .collect()
}
