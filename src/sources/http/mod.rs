//! An HTTP service: its address, its credentials, and one request to it.

mod connection;
mod response;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::header::{
    ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HOST, USER_AGENT,
};
use http::{HeaderMap, HeaderName, HeaderValue};
use http_body_util::Full;
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use self::connection::{Connections, SendError};
use crate::call::{Failure, Problem, Reply, redacted};
use crate::plan::{Deadline, Method, may_be_credential_name, service_url};

/// The maximum length of a path with its query, which is hyper's limit.
const MAX_TARGET_LENGTH: usize = 65_534;
/// Masking shorter values would only garble the text.
const MIN_SECRET_LENGTH: usize = 4;
/// A webhook keeps its key in its path.
const MIN_PATH_SECRET_LENGTH: usize = 20;

pub struct Service {
    name: String,
    url: Url,
    connections: Connections,
    headers: HeaderMap,
    /// Each of these is sent unless the map sets the same header.
    default_headers: [(HeaderName, HeaderValue); 4],
    /// The values to redact when the service repeats its request in an error.
    secrets: Vec<String>,
    /// If this is set, it responds in place of the service, and nothing is sent.
    pub mock: Option<Box<MockService>>,
}

/// A mock returns `None` to act as a service that cannot be reached.
pub type MockService = dyn Fn(&PreparedRequest) -> Option<http::Response<Bytes>> + Send + Sync;

/// A route's request. Its path and query are already percent-encoded.
pub struct Request {
    pub method: Method,
    pub path: String,
    pub query: String,
    pub headers: Vec<(String, String)>,
    /// The content type and the body. The content type applies only if no header sets one.
    pub body: Option<(&'static str, Vec<u8>)>,
}

/// A route's request, combined with the URL and headers of its service.
pub struct PreparedRequest {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Service {
    /// The error never contains a value, because the value may be a secret.
    pub fn new(
        name: &str,
        url: &str,
        headers: &[(&str, String)],
        mut secrets: Vec<String>,
        max_connections: Option<usize>,
    ) -> Result<Self, String> {
        let mut url = service_url(url)?;
        // If `?key=${KEY:-}` has no key, the parameter is left out, as an empty header is.
        let pairs: Vec<_> = url
            .query()
            .unwrap_or_default()
            .split('&')
            .filter(|pair| !pair.ends_with('=') || pair.matches('=').count() > 1)
            .collect();
        let pairs = pairs.join("&");
        url.set_query(Some(pairs.as_str()).filter(|query| !query.is_empty()));

        let basic = take_credentials(&mut url, &mut secrets);
        secrets.extend(
            url.query_pairs()
                .filter(|(key, _)| may_be_credential_name(key))
                .map(|(_, value)| value.into()),
        );
        let credentials = headers
            .iter()
            .filter(|(name, _)| may_be_credential_name(name));
        secrets.extend(
            credentials.filter_map(|(_, value)| value.split_whitespace().last().map(str::to_owned)),
        );
        secrets.extend(
            url.path()
                .split('/')
                .filter(|segment| segment.len() >= MIN_PATH_SECRET_LENGTH)
                .map(str::to_owned),
        );
        secrets.retain(|secret| secret.len() >= MIN_SECRET_LENGTH);

        let mut headers: HeaderMap = headers
            .iter()
            .map(|(name, value)| header(name, value.trim()))
            .collect::<Result<_, _>>()?;
        if let Some(basic) = basic {
            headers
                .entry(AUTHORIZATION)
                .or_insert(header("Authorization", &basic)?.1);
        }
        let default_headers = [
            header(
                HOST.as_str(),
                &url[Position::BeforeHost..Position::AfterPort],
            )?,
            (
                ACCEPT,
                HeaderValue::from_static("application/json, */*;q=0.8"),
            ),
            (ACCEPT_ENCODING, HeaderValue::from_static("gzip")),
            (
                USER_AGENT,
                HeaderValue::from_static(concat!(
                    env!("CARGO_PKG_NAME"),
                    "/",
                    env!("CARGO_PKG_VERSION")
                )),
            ),
        ];
        let connections = Connections::new(&url[..Position::AfterPort], max_connections);
        Ok(Self {
            name: name.into(),
            url,
            connections,
            headers,
            default_headers,
            secrets,
            mock: None,
        })
    }

    pub fn redact_in(&self, text: &str) -> String {
        redacted(text, &self.secrets)
    }

    /// The query string that every request starts with.
    pub fn query(&self) -> &str {
        self.url.query().unwrap_or_default()
    }

    /// Sends the request once. Dropping the future closes the connection, which is how HTTP cancels
    /// a request.
    pub async fn send(
        &self,
        request: Request,
        writes: bool,
        max_bytes: usize,
        deadline: Deadline,
    ) -> Result<Reply, Failure> {
        let request = self.prepare(request)?;
        if let Some(mock) = &self.mock {
            let cause = "it has no canned answer".into();
            let response = mock(&request).ok_or_else(|| self.failure(SendError::NotSent(cause)))?;
            return self
                .receive(response.map(Full::new), writes, max_bytes, deadline)
                .await;
        }
        let request = self.to_http_request(request)?;
        // A write that times out while it waits here has not been sent.
        let permit = async { Ok(self.connections.permit().await) };
        let _permit = deadline.bound(permit).await?;
        let sent = async {
            self.connections
                .send(request)
                .await
                .map_err(|error| self.failure(error))
        };
        let (response, connection) =
            deadline
                .bound(sent)
                .await
                .map_err(|failure| match failure {
                    Failure::SourceUnavailable { .. } => failure,
                    _ if writes => failure.after_write(false),
                    _ => failure,
                })?;
        let result = self.receive(response, writes, max_bytes, deadline).await;
        if !deadline.has_passed() {
            connection.release();
        }
        result
    }

    /// The request as it would be sent, with its credentials and `secrets` masked.
    pub fn describe(&self, request: Request, secrets: &[String]) -> Result<String, Failure> {
        let request = self.prepare(request)?;
        let shown = |name: &str, value: &str| {
            if may_be_credential_name(name) {
                "***".into()
            } else {
                value.to_owned()
            }
        };
        let mut url = request.url.clone();
        let masked = |pair: &str| match pair.split_once('=') {
            Some((name, value)) if self.query().split('&').any(|fixed| fixed == pair) => {
                format!("{name}={}", shown(name, value))
            }
            _ => pair.into(),
        };
        url.set_query(
            request
                .url
                .query()
                .map(|query| query.split('&').map(masked).collect::<Vec<_>>().join("&"))
                .as_deref(),
        );
        let mut text = format!("{} {url}", request.method.name());
        for (name, value) in &request.headers {
            text += &format!(
                "\n{name}: {}",
                shown(name.as_str(), &String::from_utf8_lossy(value.as_bytes()))
            );
        }
        if !request.body.is_empty() {
            text += &format!("\n\n{}", String::from_utf8_lossy(&request.body));
        }
        Ok(redacted(&text, &[secrets, &self.secrets].concat()))
    }

    fn prepare(&self, request: Request) -> Result<PreparedRequest, Failure> {
        let mut url = self.url.clone();
        if !request.path.is_empty() {
            url.set_path(&[self.url.path().trim_end_matches('/'), &request.path].concat());
        }
        url.set_query(Some(request.query.as_str()).filter(|query| !query.is_empty()));

        let mut headers = self.headers.clone();
        for (name, value) in &request.headers {
            let (name, value) = header(name, value).map_err(Failure::internal)?;
            headers.insert(name, value);
        }
        let (content_type, body) = request.body.unzip();
        if let Some(content_type) = content_type {
            headers
                .entry(CONTENT_TYPE)
                .or_insert(HeaderValue::from_static(content_type));
        }
        let body = body.unwrap_or_default();
        // Some servers respond with 411 to a POST that has no length.
        if body.is_empty() && matches!(request.method, Method::Post | Method::Put | Method::Patch) {
            headers.insert(CONTENT_LENGTH, 0.into());
        }
        Ok(PreparedRequest {
            method: request.method,
            url,
            headers,
            body,
        })
    }

    fn to_http_request(
        &self,
        prepared: PreparedRequest,
    ) -> Result<http::Request<Full<Bytes>>, Failure> {
        let PreparedRequest {
            method,
            url,
            mut headers,
            body,
        } = prepared;
        for (name, value) in &self.default_headers {
            headers.entry(name).or_insert_with(|| value.clone());
        }
        let target = &url[Position::BeforePath..];
        if target.len() > MAX_TARGET_LENGTH {
            return Err(Failure::invalid(
                "URL",
                Problem::Length {
                    sign: "<=",
                    limit: MAX_TARGET_LENGTH as u64,
                },
            ));
        }
        let head = http::Request::builder().method(method.name()).uri(target);
        let mut request = head.body(body.into()).map_err(Failure::internal)?;
        *request.headers_mut() = headers;
        Ok(request)
    }

    fn failure(&self, error: SendError) -> Failure {
        let source = self.name.clone();
        match error {
            SendError::NotSent(cause) => Failure::SourceUnavailable { source, cause },
            SendError::NoResponse(cause) => Failure::UpstreamFailed {
                source,
                status: None,
                cause,
            },
        }
    }
}

/// Removes the user and password from a URL, and returns them as the value of `Authorization`.
fn take_credentials(url: &mut Url, secrets: &mut Vec<String>) -> Option<String> {
    let [user, password] =
        [url.username(), url.password().unwrap_or_default()].map(percent_decode_str);
    let encoded = BASE64_STANDARD.encode(
        user.chain([b':'])
            .chain(password.clone())
            .collect::<Vec<_>>(),
    );
    if !url.authority().contains('@') {
        return None;
    }
    secrets.extend([encoded.clone(), password.decode_utf8_lossy().into()]);
    url.set_username("").and(url.set_password(None)).ok()?;
    Some(format!("Basic {encoded}"))
}

fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), String> {
    match (name.parse(), HeaderValue::from_bytes(value.as_bytes())) {
        (Ok(name), Ok(value)) => Ok((name, value)),
        _ => Err(format!(
            "the header `{name}` holds a line break or a control character"
        )),
    }
}
