//! The `http` handler, which sends a request to the route's upstream.

mod empty_fields;
mod request;
mod style;

use super::{Call, Effect, HandlerOutput};
use crate::call::Failure;
use crate::plan::Upstream;

pub async fn run(upstream: &Upstream, call: &Call<'_>) -> Result<HandlerOutput, Failure> {
    let service = &call.snapshot.services[upstream.service];
    let request = request::build(upstream, service, call).await?;
    let writes = call.route.writes;
    let reply = service
        .send(request, writes, call.limits.max_response, call.deadline)
        .await;
    if let Some(traffic) = &call.snapshot.traffic[call.route.id] {
        traffic.record_outcome(reply.as_ref().err());
    }
    Ok(HandlerOutput {
        reply: reply?,
        cursors: None,
        effect: if writes {
            Effect::Permanent
        } else {
            Effect::None
        },
    })
}

/// Returns the request as text for a dry run, with the secrets redacted. Nothing is sent.
pub async fn describe_request(
    upstream: &Upstream,
    call: &Call<'_>,
    secrets: &[String],
) -> Result<String, Failure> {
    let service = &call.snapshot.services[upstream.service];
    let secrets: Vec<_> = secrets
        .iter()
        .cloned()
        .chain(upstream.written_credentials())
        .collect();
    service.describe(request::build(upstream, service, call).await?, &secrets)
}
