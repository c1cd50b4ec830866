//! Reads the error in a service's answer, so that the agent gets it in the service's own words.

use futures_util::future::LocalBoxFuture;
use quick_xml::Reader;
use quick_xml::events::Event;
use serde_json::Value;

use super::Protocol;
use crate::call::{Failure, RuleCode};
use crate::sources::http::{Answer, Service};

/// The codes of 1C for a missing entity, for a lack of rights, and for a refusal by the base's code.
const NO_ENTITY: &str = "9";
const NO_RIGHTS: &str = "20";
const BUSINESS_RULE: &str = "-1";

/// The source's `errors`. They are templates, which only a call can render.
pub trait ErrorRules {
    /// Returns the failure that the first rule which holds gives for this answer.
    fn failure<'a>(&'a self, answer: &'a Answer) -> LocalBoxFuture<'a, Option<Failure>>;
}

/// An error in the form of OData. Any other error comes from a server in front of the service.
struct ServiceError {
    code: String,
    message: String,
}

/// Whether the answer says that the entity does not exist. A web server's own 404 does not.
pub fn is_missing_entity(answer: &Answer, protocol: Protocol) -> bool {
    answer.status == 404
        && ServiceError::of(answer)
            .is_some_and(|error| protocol == Protocol::V4 || error.code == NO_ENTITY)
}

/// Returns the failure for an answer that is not a success. Unless the answer is a refusal, a write
/// may have been made. `by_rule` replaces the code and the message, and has no say in that.
pub fn failure(
    service: &Service,
    answer: &Answer,
    writes: bool,
    by_rule: Option<Failure>,
) -> Failure {
    let status = answer.status.as_u16();
    let error = ServiceError::of(answer);
    let code = match (status, error.as_ref().map(|error| error.code.as_str())) {
        (429, _) => RuleCode::RATE_LIMITED,
        (401, Some(NO_RIGHTS)) | (403, Some(_)) => RuleCode::FORBIDDEN,
        (500, Some(BUSINESS_RULE)) if writes => RuleCode::CONFLICT,
        (409 | 412, Some(_)) => RuleCode::CONFLICT,
        (400 | 422, Some(_)) => RuleCode::INVALID_ARGUMENT,
        _ => RuleCode::UPSTREAM_ERROR,
    };
    let failure = by_rule.unwrap_or_else(|| match error {
        Some(error) => service.reported_error(answer, code, Ok(error.message)),
        None if code.is_refusal() => service.reported_error(answer, code, Ok(String::new())),
        None => service.unusable_answer(answer),
    });
    let is_refusal = code.is_refusal() || answer.status.is_client_error();
    if writes && !is_refusal && !answer.asks_to_repeat() {
        failure.after_write(false)
    } else {
        failure
    }
}

/// Whether the service may have refused a read for one of its query options.
pub fn is_refused_query(failure: &Failure) -> bool {
    matches!(failure, Failure::UpstreamReported(error) if matches!(error.status, 400 | 500 | 501))
}

impl ServiceError {
    fn of(answer: &Answer) -> Option<Self> {
        let text = String::from_utf8_lossy(&answer.body);
        let text = text.trim_start_matches('\u{feff}');
        Self::of_json(text).or_else(|| Self::of_xml(text))
    }

    fn of_json(text: &str) -> Option<Self> {
        let body: Value = serde_json::from_str(text).ok()?;
        let error = body.get("odata.error").or(body.get("error"))?;
        let message_of = |error: &Value| {
            let message = &error["message"];
            Some(message.as_str().or(message["value"].as_str())?.to_owned())
        };
        let mut messages = vec![message_of(error)?];
        let details = error["details"].as_array().into_iter().flatten();
        messages.extend(details.filter_map(message_of));
        Some(Self {
            code: error["code"].to_string().trim_matches('"').into(),
            message: messages.join(" "),
        })
    }

    fn of_xml(text: &str) -> Option<Self> {
        let mut reader = Reader::from_str(text);
        let (mut code, mut message) = (None, None);
        while code.is_none() || message.is_none() {
            let start = match reader.read_event().ok()? {
                Event::Start(start) => start,
                Event::Eof => return None,
                _ => continue,
            };
            let field = match start.local_name().as_ref() {
                "error" => continue,
                "code" => &mut code,
                "message" => &mut message,
                _ => return None,
            };
            let content = reader.read_text(start.name()).ok()?;
            *field = Some(
                quick_xml::escape::unescape(&content)
                    .ok()?
                    .trim()
                    .to_owned(),
            );
        }
        Some(Self {
            code: code?,
            message: message?,
        })
    }
}
