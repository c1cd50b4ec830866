//! Tries the `errors` rules of a route and its source on an upstream's answer.

use http::StatusCode;

use super::answer::response_for;
use crate::call::{Failure, Reply, RuleCode};
use crate::handlers::Call;
use crate::handlers::render::Renderer;
use crate::plan::{ErrorRule, Upstream};
use crate::sources::http::{Answer, Service};

/// Takes the outcome of `Service::send`, and fails if a rule holds for the answer.
pub async fn check(
    sent: Result<Answer, Failure>,
    upstream: &Upstream,
    service: &Service,
    call: &Call<'_>,
) -> Result<Answer, Failure> {
    let answer = sent.map_err(|failure| match failure {
        // A body that could not be read may have reported an error.
        Failure::AfterWrite { failure, .. } => failure.after_write(false),
        other => other,
    })?;
    let rules: Vec<_> = upstream.error_rules().collect();
    let (failure, is_refusal) = match apply_rules(&rules, &answer, service, call).await {
        Ok(None) => return Ok(answer),
        Ok(Some((code, failure))) => (failure, is_refusal(code, &answer)),
        // The rule might have found an error, so the answer cannot count as a success.
        Err(failure) if answer.status.is_success() => (failure, false),
        // The status makes this answer a failure in any case.
        Err(_) => return Ok(answer),
    };
    Err(if call.writes() && !is_refusal {
        failure.after_write(false)
    } else {
        failure
    })
}

/// Returns the code and the failure of the first rule that holds. Fails if a condition does.
pub async fn apply_rules(
    rules: &[&ErrorRule],
    answer: &Answer,
    service: &Service,
    call: &Call<'_>,
) -> Result<Option<(RuleCode, Failure)>, Failure> {
    let templates = rules.iter().flat_map(|rule| rule.templates());
    let reply = Reply {
        status: answer.status.as_u16(),
        content_type: answer.content_type.clone().into(),
        response: response_for(answer, templates, |value| service.redact_in(value)),
        ..Reply::json(answer.body.clone())
    };
    let find = |renderer: &Renderer| {
        for rule in rules {
            if renderer.holds(&rule.when)? {
                return Ok(Some(*rule));
            }
        }
        Ok(None)
    };
    let Some(rule) = Renderer::for_response(call, &reply).fill(find).await? else {
        return Ok(None);
    };
    let message = render_message(rule, &reply, call).await;
    let failure = service.reported_error(answer, rule.code, message);
    Ok(Some((rule.code, failure)))
}

async fn render_message(
    rule: &ErrorRule,
    reply: &Reply,
    call: &Call<'_>,
) -> Result<String, Failure> {
    let Some(message) = &rule.message else {
        return Ok(String::new());
    };
    Renderer::for_response(call, reply)
        .fill(|renderer| renderer.text(message))
        .await
}

/// Whether the service has surely not carried out the request. A service that answers 5xx may have
/// broken down halfway, and a redirect may lead to what it has made, whatever a broad rule says. But
/// some answer 503 to limit the rate.
fn is_refusal(code: RuleCode, answer: &Answer) -> bool {
    let status = answer.status;
    let is_rate_limit = code == RuleCode::RATE_LIMITED && status == StatusCode::SERVICE_UNAVAILABLE;
    let is_doubtful =
        status.is_server_error() || (status.is_redirection() && !answer.asks_to_repeat());
    is_rate_limit || (code.is_refusal() && !is_doubtful)
}
