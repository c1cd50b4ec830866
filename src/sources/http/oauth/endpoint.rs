//! Asks a token endpoint for tokens, as RFC 6749 describes.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use serde_json::Value;

use super::settings::Settings;
use crate::call::{abridged, redacted, url_encoded};
use crate::memory::Account;
use crate::plan::{ClientAuth, Deadline, Method};
use crate::sources::http::access_token::AccessToken;
use crate::sources::http::{self, Answer, Request, Service, Terms, Transport};

/// This is long, because an answer that comes too late takes a rotated refresh token with it.
pub const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_ANSWER_BYTES: usize = 256 << 10;
const MAX_REASON_BYTES: usize = 300;

pub struct Endpoint {
    service: Service,
    settings: Settings,
}

/// What an endpoint answered. It may have rotated the refresh token even if the rest is useless.
pub struct Issued {
    /// The error is for the operator, and has no secret.
    pub access_token: Result<AccessToken, String>,
    pub refresh_token: Option<String>,
}

impl Endpoint {
    pub fn new(settings: &Settings) -> Result<Self, String> {
        // The server could close an idle connection just as the next request is sent on it.
        let mut headers = vec![
            ("Accept", "application/json".into()),
            ("Connection", "close".into()),
        ];
        if let (ClientAuth::Basic, Some(secret)) = (settings.client_auth, &settings.client_secret) {
            let pair = [&settings.client_id, secret].map(|part| url_encoded(part));
            let basic = BASE64_STANDARD.encode(pair.join(":"));
            headers.push(("Authorization", format!("Basic {basic}").as_str().into()));
        }
        let Settings {
            source, token_url, ..
        } = settings;
        // The limits of the source are those of its service, and not of this endpoint.
        let transport = Transport {
            proxy: settings.proxy.clone(),
            ..Transport::default()
        };
        let address = http::Settings {
            headers,
            other_secrets: settings.secrets(),
            ..http::Settings::of_url(token_url.clone())
        };
        let service = Service::new(source, &address, None, transport)
            .map_err(|problem| format!("in `token_url`, {problem}"))?;
        Ok(Self {
            service,
            settings: settings.clone(),
        })
    }

    /// Without a refresh token, this uses the grant of client credentials.
    pub async fn ask(&self, refresh_token: Option<&str>) -> Issued {
        let requested = Timestamp::now();
        let terms = Terms {
            memory: Account::UNCOUNTED,
            packs_body: false,
            caller: &self.settings.source,
            // The request may spend a refresh token, so it must not be sent twice.
            writes: true,
            max_bytes: MAX_ANSWER_BYTES,
            deadline: Deadline::after(TIMEOUT),
        };
        // A redirect is not followed, because it would take the secrets along.
        let request = self.request(refresh_token);
        match self.service.exchange(&request, terms).await {
            Ok(answer) => self.read(&answer, requested, refresh_token),
            Err(failure) => Issued {
                access_token: Err(format!(
                    "the token request failed: {}",
                    failure.for_operator()
                )),
                refresh_token: None,
            },
        }
    }

    fn request(&self, refresh_token: Option<&str>) -> Request {
        let settings = &self.settings;
        let mut fields = match refresh_token {
            Some(token) => vec![("grant_type", "refresh_token"), ("refresh_token", token)],
            None => vec![("grant_type", "client_credentials")],
        };
        let client_id = ("client_id", settings.client_id.as_str());
        match (&settings.client_secret, settings.client_auth) {
            (Some(_), ClientAuth::Basic) => {}
            (Some(secret), ClientAuth::Body) => {
                fields.extend([client_id, ("client_secret", secret)])
            }
            (None, _) => fields.push(client_id),
        }
        fields.extend(
            settings
                .fields
                .iter()
                .map(|(name, value)| (&**name, &**value)),
        );
        let encode = |(name, value)| format!("{}={}", url_encoded(name), url_encoded(value));
        let form = fields.into_iter().map(encode).collect::<Vec<_>>().join("&");
        let (query, body) = match (settings.method, self.service.query()) {
            (Method::Get, "") => (form, None),
            (Method::Get, fixed) => (format!("{fixed}&{form}"), None),
            (_, fixed) => (fixed.into(), Some(form)),
        };
        Request {
            method: settings.method,
            path: String::new(),
            is_path_absolute: false,
            query,
            headers: Vec::new(),
            body: body.map(|form| ("application/x-www-form-urlencoded", form.into())),
        }
    }

    fn read(&self, answer: &Answer, requested: Timestamp, sent: Option<&str>) -> Issued {
        let body: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
        let token = |name: &str| {
            let token = body[name].as_str().filter(|token| !token.is_empty());
            token
                .filter(|_| answer.status.is_success())
                .map(str::to_owned)
        };
        let refresh_token = token("refresh_token");
        let expires_in = match &body["expires_in"] {
            Value::String(text) => text.trim().parse().ok(),
            other => other.as_f64(),
        };
        let access_token = match token("access_token") {
            Some(value) if value.bytes().all(|byte| matches!(byte, b' '..=b'~')) => {
                Ok(AccessToken::new(value, requested, expires_in))
            }
            Some(_) => Err("the token endpoint's `access_token` is not printable ASCII".into()),
            None => {
                let tokens = [sent, refresh_token.as_deref()];
                Err(self.explain(answer, &body, tokens.into_iter().flatten()))
            }
        };
        Issued {
            access_token,
            refresh_token,
        }
    }

    /// Quotes only the fields of an error, because the rest of the body could hold tokens.
    fn explain<'a>(
        &self,
        answer: &Answer,
        body: &Value,
        tokens: impl Iterator<Item = &'a str>,
    ) -> String {
        let fields = ["error", "error_description"].map(|name| body[name].as_str());
        let quoted = fields.into_iter().flatten().collect::<Vec<_>>().join(": ");
        let secrets = self.service.secrets.iter().cloned();
        let secrets: Vec<_> = secrets.chain(tokens.map(str::to_owned)).collect();
        let reason = abridged(&redacted(&quoted, &secrets), MAX_REASON_BYTES);
        let status = answer.status.as_u16();
        let start = format!("the token endpoint answered {status}");
        match status {
            _ if body["error"] == "invalid_grant" && self.settings.refresh_token.is_some() => {
                format!("{start}: {reason}; give the source a new `refresh_token`")
            }
            _ if !reason.is_empty() => format!("{start}: {reason}"),
            200..300 => format!("{start}, but not with JSON that has an `access_token`"),
            300..400 => {
                format!("{start}: redirects are not followed; give `token_url` the final URL")
            }
            _ => start,
        }
    }
}
