//! An HTTP service: its address, its credentials, and how they are added to a request.

mod access_token;
mod answer;
mod charset;
mod connection;
mod credentials;
mod events;
mod exchange;
#[cfg(any(fuzzing, test))]
pub mod fuzz;
pub mod multipart;
pub mod oauth;
mod pace;
mod packing;
mod proxy;
pub mod public;
pub mod query;
mod redirect;
mod response;
pub mod retry;
mod span;
mod transport;
mod turn;

use std::borrow::Cow;
use std::path::PathBuf;

use bytes::Bytes;
use http::header::{
    ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HOST, USER_AGENT,
};
use http::{HeaderMap, HeaderValue};
use serde_json::json;
use url::{Position, Url};

pub use self::answer::Answer;
use self::connection::Connections;
pub use self::connection::{Limit, Pool};
use self::credentials::{Credentials, header};
pub use self::credentials::{MIN_SECRET_LENGTH, Settings};
pub use self::events::{Event, EventStream};
pub use self::exchange::Terms;
use self::oauth::OAuth;
pub use self::pace::{Pace, Pacer, WindowStore};
pub use self::proxy::Proxy;
pub use self::transport::Transport;
use crate::call::{Failure, redacted};
use crate::plan::{Digest, Method, Redirects, digest, may_be_credential_name};
use crate::sources::tls;

/// The value of `User-Agent`.
const PRODUCT: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));

pub struct Service {
    name: String,
    url: Url,
    connections: Connections,
    pace: Option<Pace>,
    redirects: Redirects,
    headers: HeaderMap,
    /// `headers`, with the gateway's default for each usual header that the map does not set.
    sent_headers: HeaderMap,
    /// The values to redact when the service repeats its request in an error.
    secrets: Vec<String>,
    /// A digest of the caller's secrets, if the source has `${secret:NAME}`. Whatever is kept for
    /// one service must not be used for a service with another digest.
    pub secrets_id: Option<Digest>,
    oauth: Option<Box<OAuth>>,
    /// Whether a body of server-sent events is handed over unread.
    streams_events: bool,
    /// If this is set, it responds in place of the service, and nothing is sent.
    pub mock: Option<Box<MockService>>,
}

/// A mock returns `None` to act as a service that cannot be reached.
pub type MockService = dyn Fn(&PreparedRequest) -> Option<http::Response<Bytes>> + Send + Sync;

/// A route's request. Its path and query are already percent-encoded.
#[derive(Clone)]
pub struct Request {
    pub method: Method,
    pub path: String,
    /// Whether `path` replaces the path of the source's URL. Otherwise it is appended to it.
    pub is_path_absolute: bool,
    pub query: String,
    pub headers: Vec<(String, String)>,
    /// The content type and the body. The content type applies only if no header sets one.
    pub body: Option<(&'static str, Bytes)>,
}

/// A route's request, combined with the URL and headers of its service.
pub struct PreparedRequest {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl PreparedRequest {
    /// Returns the parts of a multipart body.
    pub fn parts(&self) -> Option<Vec<multipart::Part>> {
        multipart::read(self.headers.get(CONTENT_TYPE)?.to_str().ok()?, &self.body)
    }
}

impl Service {
    /// The error never contains a value, because the value may be a secret.
    pub fn new(
        name: &str,
        settings: &Settings,
        secrets_id: Option<Digest>,
        transport: Transport,
    ) -> Result<Self, String> {
        let proxy_secrets = transport
            .proxy
            .iter()
            .flat_map(|proxy| proxy.secrets.clone());
        let Credentials {
            url,
            headers,
            secrets,
        } = Credentials::new(settings, proxy_secrets)?;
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
            (USER_AGENT, HeaderValue::from_static(PRODUCT)),
        ];
        let mut sent_headers = headers.clone();
        for (name, value) in default_headers {
            sent_headers.entry(name).or_insert(value);
        }
        let connections = Connections::new(name, &url, &headers, transport.proxy, transport.limit);
        Ok(Self {
            name: name.into(),
            url,
            connections,
            pace: transport.pace,
            redirects: transport.redirects,
            headers,
            sent_headers,
            secrets,
            secrets_id,
            oauth: None,
            streams_events: false,
            mock: None,
        })
    }

    /// Trusts the authorities in a file in place of the system's, and shows the certificate and key
    /// of `identity`.
    pub fn with_certificates(
        mut self,
        authorities: Option<PathBuf>,
        identity: Option<(PathBuf, PathBuf)>,
    ) -> Result<Self, String> {
        self.connections
            .use_tls(tls::Settings::strict(authorities, identity).client_config()?);
        Ok(self)
    }

    /// Checks that the service accepts a connection. No request is sent.
    pub async fn check(&self) -> Result<(), Failure> {
        if self.mock.is_some() {
            return Ok(());
        }
        self.connections
            .check()
            .await
            .map_err(|error| self.failure(error))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Is the same for two services only if their requests go to the same place. It does not
    /// depend on the user or the password.
    pub fn address_digest(&self) -> Digest {
        let host = self.sent_headers.get(HOST);
        digest(format!(
            "{host:?} {} {}",
            self.url[..Position::AfterPath].trim_end_matches('/'),
            self.query()
        ))
    }

    /// Is the same for two services only if they have the same settings.
    pub fn fingerprint(&self) -> Digest {
        let rate = self.pace.as_ref().map(|it| (it.rate.calls, it.rate.per));
        let oauth = self.oauth.as_ref().map(|oauth| oauth.fingerprint);
        let identity = self.connections.identity();
        let redirects = self.redirects as u8;
        digest(json!([identity, rate, oauth, redirects, self.secrets]).to_string())
    }

    /// Returns the encoded user and password, if the service sends them.
    pub fn basic_credentials(&self) -> Option<String> {
        let authorization = self.headers.get(AUTHORIZATION)?.to_str().ok()?;
        authorization.strip_prefix("Basic ").map(Into::into)
    }

    /// Returns the secrets of `oauth`, with the access tokens that are in use.
    pub fn oauth_secrets(&self) -> Vec<String> {
        let secrets = self.oauth.as_ref().map(|oauth| oauth.secrets());
        secrets.unwrap_or_default()
    }

    pub fn redact_in(&self, text: &str) -> String {
        redacted(text, &self.secrets())
    }

    /// The values to redact, with the access tokens that are in use.
    fn secrets(&self) -> Cow<'_, [String]> {
        match &self.oauth {
            Some(oauth) => [self.secrets.clone(), oauth.secrets()].concat().into(),
            None => Cow::Borrowed(&self.secrets),
        }
    }

    /// The path that every request starts with. It may hold a secret.
    pub fn path(&self) -> &str {
        self.url.path()
    }

    /// The query string that every request starts with.
    pub fn query(&self) -> &str {
        self.url.query().unwrap_or_default()
    }

    /// The request as it would be sent, with its credentials and `secrets` masked.
    pub fn describe(&self, request: &Request, secrets: &[String]) -> Result<String, Failure> {
        let request = match &self.oauth {
            Some(oauth) => self.prepare(&oauth.with_placeholder(request))?,
            None => self.prepare(request)?,
        };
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
        if let Some(parts) = request.parts() {
            text += "\n";
            text.extend(parts.iter().map(|part| format!("\n{part}")));
        } else if !request.body.is_empty() {
            text += &format!("\n\n{}", String::from_utf8_lossy(&request.body));
        }
        Ok(redacted(&text, &[secrets, &self.secrets()].concat()))
    }

    fn url_of(&self, request: &Request) -> Url {
        let mut url = self.url.clone();
        if request.is_path_absolute {
            url.set_path(&request.path);
        } else if !request.path.is_empty() {
            url.set_path(&[self.url.path().trim_end_matches('/'), &request.path].concat());
        }
        url.set_query(Some(request.query.as_str()).filter(|query| !query.is_empty()));
        url
    }

    /// Leaves out the gateway's default headers, which a dry run and a mock do not show.
    fn prepare(&self, request: &Request) -> Result<PreparedRequest, Failure> {
        self.prepare_with(self.headers.clone(), request)
    }

    fn prepare_with(
        &self,
        mut headers: HeaderMap,
        request: &Request,
    ) -> Result<PreparedRequest, Failure> {
        for (name, value) in &request.headers {
            let (name, value) = header(name, value).map_err(Failure::internal)?;
            headers.insert(name, value);
        }
        let (content_type, body) = request.body.clone().unzip();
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
            url: self.url_of(request),
            headers,
            body,
        })
    }
}
