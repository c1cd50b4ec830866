//! The `http` handler, which sends a request to the route's upstream.

mod answer;
mod empty_fields;
mod errors;
mod fetch;
mod page;
mod parts;
mod request;
mod style;
mod taken_names;

pub(super) use self::empty_fields::empty_filter_from_step;
pub(super) use self::errors::apply_rules;
use super::{Call, HandlerOutput};
use crate::call::Failure;
use crate::plan::Upstream;

pub async fn run(upstream: &Upstream, call: &Call<'_>) -> Result<HandlerOutput, Failure> {
    let service = call.snapshot.services[upstream.service].of(call.caller)?;
    if let Some(page) = &upstream.page {
        return Box::pin(page::read(upstream, page, service, call)).await;
    }
    let request = request::build(upstream, service, call).await?;
    let answer = fetch::fetch(upstream, service, &request, call).await?;
    let of_undo = call.route.undo_templates().filter(|_| call.step.is_none());
    Ok(HandlerOutput {
        reply: answer::into_reply(
            answer,
            service,
            call.route.respond_templates().chain(of_undo),
        ),
        cursors: None,
        effect: call.effect_of_request(),
    })
}

pub async fn describe(
    upstream: &Upstream,
    call: &Call<'_>,
    secrets: &[String],
) -> Result<String, Failure> {
    let service = call.snapshot.services[upstream.service].of(call.caller)?;
    let secrets: Vec<_> = secrets
        .iter()
        .cloned()
        .chain(upstream.written_credentials())
        .collect();
    let request = match &upstream.page {
        Some(page) => page::request_for_dry_run(upstream, page, service, call).await?,
        None => request::build(upstream, service, call).await?,
    };
    service.describe(&request, &secrets)
}
