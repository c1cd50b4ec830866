//! `resources/read` runs the route of the resource that a URI names.

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::error::RpcError;
use super::invoke::{self, RawArguments};
use super::view::View;
use super::{Exchange, MethodResult, envelope};
use crate::call::{CallResult, Content, Forwarded, ForwardedKind, Reply, TEXT, write_json};
use crate::pipeline::Context;
use crate::plan::{Match, Method, Plan, Publication, Route};

const MAX_URI_BYTES: usize = 8 << 10;

pub async fn read(
    cx: &mut Context<'_>,
    exchange: &Exchange<'_>,
    out: &mut Vec<u8>,
) -> Result<MethodResult, RpcError> {
    let plan = &cx.snapshot.plan;
    let uri = exchange
        .request
        .params
        .uri
        .and_then(envelope::text)
        .filter(|uri| uri.len() <= MAX_URI_BYTES);
    let uri = uri.ok_or(RpcError::BadParam("uri"))?;
    let unknown = || RpcError::UnknownResource {
        uri: uri.to_string(),
        era: exchange.era,
    };
    let (resource, sent) = locate(plan, exchange.view, &uri).ok_or_else(unknown)?;
    let result = match invoke::for_request(cx, exchange, resource, sent).await? {
        Ok(CallResult::Done(reply)) => Ok(reply),
        // The compiler refuses `approve` here.
        Ok(CallResult::Pending(pending)) => Ok(pending.reply()),
        Ok(CallResult::NeedsInput(form)) => return Ok(MethodResult::InputRequired(form)),
        Err(failure) => Err(failure),
    };
    let status = match &result {
        Ok(reply) => reply.status,
        Err(failure) => failure.status(),
    };
    if status == 404 {
        return Err(unknown());
    }
    let reply = invoke::require_success(result, cx)?;
    let mut contents =
        forwarded_contents(&reply, &uri).unwrap_or_else(|| vec![reply.content().resource(&uri)]);
    if let Some(truncation) = &reply.truncation {
        let warning = truncation.warning(plan.project.language);
        let content = Content {
            bytes: warning.as_bytes(),
            content_type: TEXT,
        };
        contents.push(content.resource(&format!("{uri}#warning")));
    }
    out.extend_from_slice(b"\"contents\":");
    write_json(out, &contents);
    Ok(MethodResult::Complete)
}

/// Returns another server's contents. The resource that was read has the URI that its client knows.
fn forwarded_contents(reply: &Reply, uri: &str) -> Option<Vec<Value>> {
    let Forwarded { kind, items, .. } = reply.forwarded.as_deref()?;
    let ForwardedKind::Resource(asked) = kind else {
        return None;
    };
    let renamed = |item: &RawValue| {
        let mut content: Map<String, Value> = serde_json::from_str(item.get()).ok()?;
        if items.len() == 1 || content.get("uri").is_none_or(|own| own == asked) {
            content.insert("uri".into(), uri.into());
        }
        Some(content.into())
    };
    items.iter().map(|item| renamed(item)).collect()
}

/// Returns the resource that `uri` names, and the values of its template's variables.
fn locate<'p>(
    plan: &'p Plan,
    view: View,
    uri: &str,
) -> Option<((&'p Route, &'p Publication), RawArguments<'static>)> {
    let (path, query) = uri.split_once('?').unwrap_or((uri, ""));
    let Match { route, values } = plan.resources.find(Method::Get, path)?;
    let route = plan.route(route);
    if !plan.is_in_toolset(route, view.toolset) {
        return None;
    }
    let resource = route.publication.as_ref()?;
    let template = resource.uri.as_ref()?;
    let in_path = template
        .in_path
        .iter()
        .zip(values)
        .map(|(name, value)| Some((name.clone(), String::from_utf8(value).ok()?)));
    let in_query = url::form_urlencoded::parse(query.as_bytes()).into_owned();
    let in_query =
        in_query.map(|(name, value)| template.in_query.contains(&name).then_some((name, value)));
    Some((
        (route, resource),
        RawArguments::Texts(in_path.chain(in_query).collect::<Option<_>>()?),
    ))
}
