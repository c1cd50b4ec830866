//! An HTTP service: its address, its credentials, and one request to it.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use encoding_rs::{Encoding, UTF_8};
use mime_guess::Mime;
use percent_encoding::percent_decode_str;
use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use reqwest::{Client, Response, redirect, retry};
use url::Url;

use super::{CONNECT_TIMEOUT, explained, tls};
use crate::call::{ELLIPSIS, Failure, Reply, UpstreamRefusal, concealed};
use crate::plan::{Deadline, Method, names_a_credential, service_url};

/// Shorter than most servers keep a connection, so that a write is seldom sent down one that is closing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
const LONGEST_EXCERPT: usize = 1000;
/// Reading a short failure to its end keeps the connection usable.
const LONGEST_FAILURE: usize = 16 << 10;
/// Masking shorter values would only garble the text.
const SHORTEST_SECRET: usize = 4;
/// A webhook keeps its key in its path.
const SHORTEST_PATH_SECRET: usize = 20;

thread_local! {
    /// A connection lives on the worker that opened it. The pool is kept by host, so it outlives reloads.
    static CLIENT: Client = Client::builder()
        .tls_backend_preconfigured(tls::strict_client_config())
        .user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")))
        .default_headers(HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("application/json, */*;q=0.8"))]))
        .no_proxy()
        .redirect(redirect::Policy::none())
        .retry(retry::never())
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT)
        .build()
        .expect("the client's settings are fixed and valid");
}

pub struct Service {
    name: String,
    url: Url,
    headers: HeaderMap,
    /// What must not come back to a caller when the service repeats its request in an error.
    secrets: Vec<String>,
    /// Answers in its place, so that nothing is sent.
    pub stand_in: Option<Box<StandIn>>,
}

/// Nothing stands for a service that cannot be reached.
pub type StandIn = dyn Fn(&reqwest::Request) -> Option<http::Response<Vec<u8>>> + Send + Sync;

/// Its path and query are already percent-encoded.
pub struct Request {
    pub method: Method,
    pub path: String,
    pub query: String,
    pub headers: Vec<(String, String)>,
    /// With the content type that it has unless a header gives another.
    pub body: Option<(&'static str, Vec<u8>)>,
}

impl Service {
    /// The error never repeats a value.
    pub fn new(name: &str, url: &str, headers: &[(&str, String)], mut secrets: Vec<String>) -> Result<Self, String> {
        let mut url = service_url(url)?;
        // `?key=${KEY:-}` with no key is no credential, as with a header.
        let given: Vec<_> = url
            .query()
            .unwrap_or_default()
            .split('&')
            .filter(|pair| !pair.ends_with('=') || pair.matches('=').count() > 1)
            .collect();
        let given = given.join("&");
        url.set_query(Some(given.as_str()).filter(|query| !query.is_empty()));

        if let Some(password) = url.password() {
            let [user, password] = [url.username(), password].map(|part| percent_decode_str(part).decode_utf8_lossy());
            secrets.extend([BASE64_STANDARD.encode(format!("{user}:{password}")), password.into()]);
        }
        secrets.extend(url.query_pairs().filter(|(key, _)| names_a_credential(key)).map(|(_, value)| value.into()));
        let credentials = headers.iter().filter(|(name, _)| names_a_credential(name));
        secrets.extend(credentials.filter_map(|(_, value)| value.split_whitespace().last().map(str::to_owned)));
        secrets
            .extend(url.path().split('/').filter(|segment| segment.len() >= SHORTEST_PATH_SECRET).map(str::to_owned));
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);

        let headers = headers.iter().map(|(name, value)| header(name, value.trim())).collect::<Result<_, _>>()?;
        Ok(Self { name: name.into(), url, headers, secrets, stand_in: None })
    }

    pub fn concealed_in(&self, text: &str) -> String {
        concealed(text, &self.secrets)
    }

    /// The query string that every request starts with.
    pub fn query(&self) -> &str {
        self.url.query().unwrap_or_default()
    }

    /// Sends it once. Dropping the future closes the connection, which is how HTTP cancels.
    pub async fn send(
        &self,
        request: Request,
        writes: bool,
        max_bytes: usize,
        deadline: Deadline,
    ) -> Result<Reply, Failure> {
        let request = self.prepare(request)?;
        let sent = match &self.stand_in {
            None => {
                deadline
                    .bound(async {
                        CLIENT.with(|client| client.execute(request)).await.map_err(|error| self.lost(error))
                    })
                    .await
            }
            Some(stand_in) => stand_in(&request).map(Response::from).ok_or_else(|| Failure::SourceUnavailable {
                source: self.name.clone(),
                cause: "it has no canned answer".into(),
            }),
        };
        let response = sent.map_err(|failure| match failure {
            Failure::SourceUnavailable { .. } => failure,
            _ if writes => failure.after_write(false),
            _ => failure,
        })?;
        let status = response.status();
        if status.is_success() {
            let reply = deadline.bound(self.reply(response, max_bytes)).await;
            return reply.map_err(|failure| if writes { failure.after_write(true) } else { failure });
        }
        let failure = self.refusal(response, deadline).await;
        Err(if writes && !status.is_client_error() { failure.after_write(false) } else { failure })
    }

    /// The request as it would be sent, with its credentials and `secrets` masked.
    pub fn describe(&self, request: Request, secrets: &[String]) -> Result<String, Failure> {
        let request = self.prepare(request)?;
        let shown = |name: &str, value: &str| if names_a_credential(name) { "***".into() } else { value.to_owned() };
        let mut url = request.url().clone();
        let masked = |pair: &str| match pair.split_once('=') {
            Some((name, value)) if self.query().split('&').any(|own| own == pair) => {
                format!("{name}={}", shown(name, value))
            }
            _ => pair.into(),
        };
        url.set_query(
            request.url().query().map(|query| query.split('&').map(masked).collect::<Vec<_>>().join("&")).as_deref(),
        );
        let mut text = format!("{} {url}", request.method());
        for (name, value) in request.headers() {
            text += &format!("\n{name}: {}", shown(name.as_str(), &String::from_utf8_lossy(value.as_bytes())));
        }
        if let Some(body) = request.body().and_then(reqwest::Body::as_bytes).filter(|body| !body.is_empty()) {
            text += &format!("\n\n{}", String::from_utf8_lossy(body));
        }
        Ok(concealed(&text, &[secrets, &self.secrets].concat()))
    }

    fn prepare(&self, request: Request) -> Result<reqwest::Request, Failure> {
        let mut url = self.url.clone();
        if !request.path.is_empty() {
            url.set_path(&format!("{}{}", self.url.path().trim_end_matches('/'), request.path));
        }
        url.set_query(Some(request.query.as_str()).filter(|query| !query.is_empty()));

        let mut headers = self.headers.clone();
        for (name, value) in &request.headers {
            let (name, value) = header(name, value).map_err(Failure::internal)?;
            headers.insert(name, value);
        }
        let (content_type, body) = request.body.unzip();
        if let Some(content_type) = content_type {
            headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(content_type));
        }
        let body = body.unwrap_or_default();
        // Some servers answer 411 to a POST that states no length.
        if body.is_empty() && matches!(request.method, Method::Post | Method::Put | Method::Patch) {
            headers.insert(CONTENT_LENGTH, 0.into());
        }
        let method = request.method.name().parse().map_err(Failure::internal)?;
        CLIENT
            .with(|client| client.request(method, url))
            .headers(headers)
            .body(body)
            .build()
            .map_err(|error| self.lost(error))
    }

    async fn reply(&self, mut response: Response, max_bytes: usize) -> Result<Reply, Failure> {
        let mut body = Vec::new();
        let is_declared_too_long = response.content_length().is_some_and(|length| length > max_bytes as u64);
        if is_declared_too_long || !self.read(&mut response, max_bytes, &mut body).await? {
            return Err(Failure::AnswerTooLarge { limit: max_bytes });
        }
        let (content_type, body) = in_utf8(&response, body);
        Ok(Reply { status: response.status().as_u16(), content_type: content_type.into(), ..Reply::json(body) })
    }

    async fn refusal(&self, mut response: Response, deadline: Deadline) -> Failure {
        let mut body = Vec::new();
        // The status is the answer. Whatever came of the body only explains it.
        let _ = deadline.bound(self.read(&mut response, LONGEST_FAILURE, &mut body)).await;
        let mut text = String::from_utf8_lossy(&in_utf8(&response, body).1).trim().to_owned();
        if text.len() > LONGEST_EXCERPT {
            text.replace_range(text.floor_char_boundary(LONGEST_EXCERPT).., ELLIPSIS);
        }
        let excerpt = concealed(&text, &self.secrets);
        let (source, status) = (self.name.clone(), response.status().as_u16());
        match status {
            400 | 404 | 409 | 422 | 429 => {
                let retry_after = response.headers().get(RETRY_AFTER).and_then(|time| time.to_str().ok());
                let retry_after = retry_after.filter(|time| time.len() < 40).map(str::to_owned);
                let refusal = UpstreamRefusal { source, status, excerpt, is_private: false, retry_after };
                Failure::UpstreamRefused(Box::new(refusal))
            }
            300..400 => {
                let cause = format!("status {status}: redirects are not followed; give the source its final URL");
                Failure::UpstreamFailed { source, status: Some(status), cause }
            }
            _ => Failure::UpstreamFailed { source, status: Some(status), cause: format!("status {status}: {excerpt}") },
        }
    }

    /// Reads, and unpacks, no more than `limit` bytes. Returns whether that was all of the body.
    async fn read(&self, response: &mut Response, limit: usize, body: &mut Vec<u8>) -> Result<bool, Failure> {
        while let Some(chunk) = response.chunk().await.map_err(|error| self.lost(error))? {
            let room = limit - body.len();
            body.extend_from_slice(&chunk[..chunk.len().min(room)]);
            if chunk.len() > room {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn lost(&self, error: reqwest::Error) -> Failure {
        let (source, never_connected) = (self.name.clone(), error.is_connect());
        let cause = explained(&error.without_url());
        match never_connected {
            true => Failure::SourceUnavailable { source, cause },
            false => Failure::UpstreamFailed { source, status: None, cause },
        }
    }
}

fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), String> {
    let parsed = name.parse().ok().zip(HeaderValue::from_bytes(value.as_bytes()).ok());
    parsed.ok_or_else(|| format!("the header `{name}` holds a line break or a control character"))
}

/// A body with its content type, recoded if that names another character set.
fn in_utf8(response: &Response, body: Vec<u8>) -> (String, Vec<u8>) {
    let content_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let content_type = content_type.unwrap_or("application/octet-stream");
    let recoded = content_type.parse::<Mime>().ok().and_then(|media| {
        let encoding =
            Encoding::for_label(media.get_param("charset")?.as_str().as_bytes()).filter(|named| *named != UTF_8)?;
        Some((format!("{}; charset=utf-8", media.essence_str()), encoding.decode(&body).0.into_owned().into()))
    });
    recoded.unwrap_or_else(|| (content_type.into(), body))
}
