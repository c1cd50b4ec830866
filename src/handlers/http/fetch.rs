//! Gets a successful answer to a request, within the source's `retry`.

use super::errors;
use crate::call::Failure;
use crate::handlers::Call;
use crate::plan::{SourceId, Upstream};
use crate::sources::http::{Answer, Request, Service, Terms, retry};

pub async fn fetch(
    upstream: &Upstream,
    service: &Service,
    request: &Request,
    call: &Call<'_>,
) -> Result<Answer, Failure> {
    let retries = call.snapshot.plan.services[upstream.service].retry;
    let attempt = || ask(upstream, service, request, call);
    let answer = match attempt().await {
        Err(failure) if !call.writes() && retries > 0 => {
            Box::pin(retry::repeat(failure, retries, call.deadline, attempt)).await
        }
        answer => answer,
    };
    if let Some(traffic) = call.traffic_of(SourceId::Service(upstream.service)) {
        traffic.record_outcome(answer.as_ref().err());
    }
    answer
}

/// Sends the request once, and fails unless the answer is a success.
async fn ask(
    upstream: &Upstream,
    service: &Service,
    request: &Request,
    call: &Call<'_>,
) -> Result<Answer, Failure> {
    let terms = Terms {
        packs_body: false,
        caller: call.sender,
        writes: call.writes(),
        max_bytes: call.limits.max_response,
        deadline: call.deadline,
        memory: call.memory,
    };
    let sent = match service.send(request, terms).await {
        Ok(answer) if answer.is_packed() && needs_content(call, &answer) => {
            Err(service.packed_body_error(terms.writes))
        }
        sent => sent,
    };
    let answer = match upstream.error_rules().next() {
        Some(_) => Box::pin(errors::check(sent, upstream, service, call)).await?,
        None => sent?,
    };
    service.check_status(&answer, terms.writes)?;
    Ok(answer)
}

/// A file may stay packed, and so may a body that nothing reads.
fn needs_content(call: &Call, answer: &Answer) -> bool {
    let route = call.route;
    let may_show_body =
        call.step.is_some() || route.returns_handler_result() || route.responds_with_items();
    let mut templates = route.error_templates().chain(route.response_templates());
    (may_show_body && answer.is_text()) || templates.any(|template| template.answer_use().result)
}
