//! The pages that a person sees. They have no script, and their templates escape every value.

use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use minijinja::value::Serde;
use minijinja::{Environment, State};
use serde_json::{Value, json};

use super::error::Error;
use super::redirect_uri::Destination;
use super::sign_in::ClientRequest;
use super::{Body, Response, clients};
use crate::call::Failure;
use crate::plan::{Caller, Plan, Publication, Rights, Route, digest};

const STYLE: &str = include_str!("style.css");
const MAX_LISTED_TOOLS: usize = 300;
const MAX_DESCRIPTION_LENGTH: usize = 160;

/// There is no `form-action`, because browsers apply it to each redirect after the form, and a
/// client's address may redirect anywhere.
pub static CONTENT_SECURITY_POLICY: LazyLock<String> = LazyLock::new(|| {
    let style = BASE64_STANDARD.encode(digest(STYLE));
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; base-uri 'none'; frame-ancestors 'none'"
    )
});

static TEMPLATES: LazyLock<Environment> = LazyLock::new(|| {
    let mut templates = Environment::new();
    for (name, text) in [
        ("layout.html", include_str!("layout.html")),
        ("client.html", include_str!("client.html")),
        ("password.html", include_str!("password.html")),
        ("consent.html", include_str!("consent.html")),
        ("error.html", include_str!("error.html")),
    ] {
        templates
            .add_template(name, text)
            .expect("the pages are valid templates");
    }
    templates.add_global("style", minijinja::Value::from_safe_string(STYLE.into()));
    templates.add_function(
        "t",
        |state: &State, english: String, russian: String| match state
            .lookup("language")
            .as_ref()
            .and_then(|code| code.as_str())
        {
            Some("ru") => russian,
            _ => english,
        },
    );
    templates
});

/// `attempt` is the name that was typed before, and why it was refused.
pub(super) fn password(
    plan: &Plan,
    handle: &str,
    request: &ClientRequest,
    attempt: Option<(&str, &Failure)>,
) -> Response {
    let values = json!({
        "handle": handle,
        "client": client(request),
        "username": attempt.map_or("", |(name, _)| name),
        "problem": attempt.map(|(_, failure)| failure.message(plan.project.language)),
    });
    // A 401 would need a challenge, which makes the browser show a password box of its own.
    let status = match attempt {
        None => 200,
        Some((_, Failure::Unauthorized(_))) => 403,
        Some((_, failure)) => failure.status(),
    };
    render(plan, status, "password.html", values)
}

pub(super) fn consent(
    plan: &Plan,
    handle: &str,
    proof: &str,
    request: &ClientRequest,
    caller: &Caller,
) -> Response {
    let reader = Rights {
        read_only: true,
        ..caller.rights.clone()
    };
    let (reading, writing) = plan
        .publications()
        .filter(|(route, _)| route.allows(&caller.rights))
        .partition(|(route, _)| route.allows(&reader));
    let may_write = request.may_write && !caller.rights.read_only;
    let values = json!({
        "handle": handle,
        "proof": proof,
        "client": client(request),
        "user": caller.name,
        "reading": tools(reading),
        "writing": may_write.then(|| tools(writing)),
    });
    render(plan, 200, "consent.html", values)
}

pub(super) fn error(plan: &Plan, error: &Error) -> Response {
    let back = error
        .way_back()
        .map(|address| json!({ "address": address, "name": Destination::of(address).name() }));
    let values = json!({ "problem": error.message(plan.project.language), "back": back });
    render(plan, error.status(), "error.html", values)
}

fn client(request: &ClientRequest) -> Value {
    let destination = Destination::of(&request.reply_to.redirect_uri);
    json!({
        "name": request.client_name,
        "publisher": clients::document_url(&request.client_id).map(|url| url.authority().to_owned()),
        "redirect_uri": request.reply_to.redirect_uri,
        "destination": destination.name(),
        "is_local": matches!(destination, Destination::Program(_)),
    })
}

fn tools(all: Vec<(&Route, &Publication)>) -> Value {
    let describe = |(_, tool): &(&Route, &Publication)| {
        let text = tool.title.as_ref().unwrap_or(&tool.description);
        let more = if text.chars().count() > MAX_DESCRIPTION_LENGTH {
            "…"
        } else {
            ""
        };
        json!({ "code": tool.code, "text": format!("{text:.MAX_DESCRIPTION_LENGTH$}{more}") })
    };
    let listed: Vec<_> = all.iter().take(MAX_LISTED_TOOLS).map(describe).collect();
    json!({ "count": all.len(), "listed": listed })
}

fn render(plan: &Plan, status: u16, name: &str, mut values: Value) -> Response {
    values["language"] = plan.project.language.code().into();
    values["project"] = plan.project.name.as_str().into();
    let template = TEMPLATES.get_template(name);
    match template.and_then(|template| template.render(minijinja::Value::from(Serde(values)))) {
        Ok(html) => Response::new(status, Body::Page(html)),
        Err(error) => Error::from(Failure::internal(error)).to_json(),
    }
}
