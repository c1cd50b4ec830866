//! Calls a route over REST.

use actix_web::HttpRequest;

use super::request_body::RequestBody;
use super::{arguments, bulk};
use crate::call::{Argument, CallResult, Failure, Reply};
use crate::pipeline::{self, Admission, Context};
use crate::plan::Route;

/// Runs a route with the arguments in the request. They are read only after the caller has been
/// admitted.
pub async fn call<'a>(
    cx: &mut Context<'a>,
    route: &'a Route,
    placeholders: Vec<Vec<u8>>,
    request: &HttpRequest,
    body: &mut RequestBody,
) -> Result<Reply, Failure> {
    let admission = pipeline::admit(cx, route).await?;
    let mut sent = arguments::of_head(route, placeholders, request, &cx.memory)?;
    let content_type = arguments::content_type(request);
    let body = body.read(admission.limits, &cx.memory).await?;
    if !bulk::is_large(&body) {
        arguments::add_body(route, &content_type, &body, &cx.memory, &mut sent)?;
        return run(cx, route, admission, sent).await;
    }
    let id = route.id;
    let rest = async move |cx: &mut Context<'_>| {
        let route = cx.snapshot.plan.route(id);
        arguments::add_body(route, &content_type, &body, &cx.memory, &mut sent)?;
        drop(body);
        run(cx, route, admission, sent).await
    };
    Box::pin(bulk::finish(cx, rest)).await
}

async fn run<'a>(
    cx: &mut Context<'a>,
    route: &'a Route,
    admission: Admission,
    sent: Vec<Argument>,
) -> Result<Reply, Failure> {
    let invocation = pipeline::prepare_admitted(cx, route, admission, sent)?;
    match pipeline::execute(cx, invocation).await? {
        CallResult::Done(reply) => Ok(reply),
        CallResult::NeedsInput(_) => Err(Failure::nobody_to_ask()),
        CallResult::Pending(pending) => Ok(pending.reply()),
    }
}
