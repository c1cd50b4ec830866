//! Sends requests to the provider, with the client that sources use.

use std::time::Duration;

use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use openidconnect::{HttpRequest, HttpResponse};
use url::Url;

use super::SOURCE_NAME;
use crate::memory::Account;
use crate::plan::{Deadline, Method, Redirects};
use crate::sources::http::{Answer, Request, Service, Settings, Terms, Transport};

const READ_TIMEOUT: Duration = Duration::from_secs(5);
/// This is long, because an answer that comes too late takes a rotated refresh token with it.
const TOKEN_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_ANSWER_BYTES: usize = 1 << 20;

/// Why the provider gave no answer, or answered that it cannot work now. It has no secret.
#[derive(Debug)]
pub struct Outage(pub String);

impl std::fmt::Display for Outage {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

impl std::error::Error for Outage {}

/// `what` names the URL in an error.
pub async fn get(what: &str, url: &Url, access_token: Option<&str>) -> Result<Answer, Outage> {
    let bearer = access_token.map(|token| format!("Bearer {token}"));
    send(what, url.as_str(), bearer.as_deref(), None).await
}

/// Sends a form that `openidconnect` has written for the token endpoint.
pub async fn post_form(request: HttpRequest) -> Result<HttpResponse, Outage> {
    let (head, form) = request.into_parts();
    let basic = head.headers.get(AUTHORIZATION);
    let basic = basic.and_then(|value| value.to_str().ok());
    let url = head.uri.to_string();
    let answer = send("the token endpoint", &url, basic, Some(form)).await?;
    let mut response = HttpResponse::new(answer.body.into());
    *response.status_mut() = answer.status;
    if let Some(content_type) = answer.headers.get(CONTENT_TYPE) {
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, content_type.clone());
    }
    Ok(response)
}

async fn send(
    what: &str,
    url: &str,
    authorization: Option<&str>,
    form: Option<Vec<u8>>,
) -> Result<Answer, Outage> {
    let outage = |cause: String| Outage(format!("{what} failed: {cause}"));
    // A redirect would take the secrets along.
    let transport = Transport {
        redirects: Redirects::None,
        ..Transport::default()
    };
    let settings = Settings::of_url(url.into());
    let service = Service::new(SOURCE_NAME, &settings, None, transport).map_err(outage)?;
    // A form spends a code or a refresh token, so it must not be sent twice. The provider could
    // close an idle connection just as the form is sent on it.
    let writes = form.is_some();
    let (method, timeout) = if writes {
        (Method::Post, TOKEN_TIMEOUT)
    } else {
        (Method::Get, READ_TIMEOUT)
    };
    let mut headers = vec![
        (ACCEPT.to_string(), "application/json".into()),
        ("Connection".into(), "close".into()),
    ];
    headers.extend(authorization.map(|value| (AUTHORIZATION.to_string(), value.into())));
    let request = Request {
        method,
        path: String::new(),
        is_path_absolute: false,
        query: service.query().into(),
        headers,
        body: form.map(|form| ("application/x-www-form-urlencoded", form.into())),
    };
    let terms = Terms {
        memory: Account::UNCOUNTED,
        caller: SOURCE_NAME,
        writes,
        max_bytes: MAX_ANSWER_BYTES,
        packs_body: false,
        deadline: Deadline::after(timeout),
    };
    let answer = service.send(&request, terms).await;
    let answer = answer.map_err(|failure| outage(failure.for_operator()))?;
    match answer.status.as_u16() {
        status @ 300..400 => Err(outage(format!(
            "it answered {status}, and redirects are not followed"
        ))),
        status @ (408 | 429 | 500..) => Err(outage(format!("it answered {status}"))),
        _ => Ok(answer),
    }
}
