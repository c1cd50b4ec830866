//! Recognizes a 401 that plainly refuses a request for its token. Only then is it certain that the
//! service has not carried out a write.

use http::header::WWW_AUTHENTICATE;
use serde_json::Value;

use crate::sources::http::Answer;

/// The first is from RFC 6750. The last two are those of Microsoft Graph and Salesforce.
const CODES: [&str; 5] = [
    "invalid_token",
    "expired_token",
    "token_expired",
    "InvalidAuthenticationToken",
    "INVALID_SESSION_ID",
];
/// Where a JSON body may have such a code.
const CODE_POINTERS: [&str; 4] = ["/error", "/error/code", "/code", "/0/errorCode"];

pub fn blames_the_token(answer: &Answer) -> bool {
    let is_code = |text: &str| CODES.iter().any(|code| code.eq_ignore_ascii_case(text));
    let challenges = answer.headers.get_all(WWW_AUTHENTICATE).iter();
    let mut in_challenges = challenges
        .filter_map(|challenge| challenge.to_str().ok())
        .flat_map(|challenge| challenge.split([' ', ',']))
        .filter_map(|parameter| parameter.strip_prefix("error="));
    let body: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
    let mut in_body = CODE_POINTERS
        .iter()
        .filter_map(|pointer| body.pointer(pointer)?.as_str());
    in_challenges.any(|code| is_code(code.trim_matches('"'))) || in_body.any(is_code)
}
