//! Posts the exporter's requests to the collector, with the client that sources use.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use http::header::CONTENT_ENCODING;
use opentelemetry_http::{HttpClient, HttpError};

use super::losses::Losses;
use super::settings::Settings;
use crate::memory::Account;
use crate::plan::{Deadline, Method, Redirects};
use crate::sources::BACKGROUND;
use crate::sources::http::{self as source, Request, Service, Terms, Transport};

const NAME: &str = "collector";
const MAX_ANSWER_BYTES: usize = 1 << 20;

pub struct Collector {
    service: Service,
    timeout: Duration,
    headers: Vec<(String, String)>,
    compresses: bool,
    losses: Arc<Losses>,
}

impl Collector {
    pub fn new(settings: &Settings, losses: Arc<Losses>) -> Result<Self, String> {
        // A redirect would take the headers along.
        let transport = Transport {
            redirects: Redirects::None,
            ..Transport::default()
        };
        let address = source::Settings::of_url(settings.endpoint.as_str().into());
        let service = Service::new(NAME, &address, None, transport)?
            .with_certificates(settings.authorities.clone(), settings.identity.clone())?;
        Ok(Self {
            service,
            timeout: settings.timeout,
            headers: settings.headers.clone(),
            compresses: settings.compresses,
            losses,
        })
    }

    fn request(&self, export: http::Request<Bytes>) -> io::Result<Request> {
        let (head, mut body) = export.into_parts();
        let mut headers = Vec::from_iter(head.headers.iter().map(|(name, value)| {
            let value = String::from_utf8_lossy(value.as_bytes());
            (name.to_string(), value.into())
        }));
        // The exporter reads the same variables, but a blank one for traces hides the other from it.
        let is_missing = |(name, _): &&(String, String)| !head.headers.contains_key(name);
        headers.extend(self.headers.iter().filter(is_missing).cloned());
        if self.compresses {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
            encoder.write_all(&body)?;
            body = encoder.finish()?.into();
            headers.push((CONTENT_ENCODING.to_string(), "gzip".into()));
        }
        Ok(Request {
            method: Method::Post,
            path: String::new(),
            is_path_absolute: false,
            query: self.service.query().into(),
            headers,
            body: Some(("application/x-protobuf", body)),
        })
    }
}

#[async_trait]
impl HttpClient for Collector {
    /// The SDK calls this on its own thread, which has no runtime and may block.
    async fn send_bytes(
        &self,
        export: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, HttpError> {
        let request = self.request(export)?;
        let terms = Terms {
            memory: Account::UNCOUNTED,
            caller: NAME,
            writes: false,
            max_bytes: MAX_ANSWER_BYTES,
            packs_body: false,
            deadline: Deadline::after(self.timeout),
        };
        let answer = BACKGROUND.block_on(self.service.send(&request, terms));
        let answer = answer.map_err(|failure| {
            let cause = self.service.redact_in(&failure.for_operator());
            let cause = format!("the collector gives no answer: {cause}");
            self.losses.note_loss(&cause);
            cause
        })?;
        if answer.status.is_success() {
            self.losses.note_export();
        } else {
            let cause = format!("the collector answers {}", answer.status.as_u16());
            self.losses.note_loss(&cause);
        }
        let mut response = http::Response::new(answer.body);
        *response.status_mut() = answer.status;
        *response.headers_mut() = answer.headers;
        Ok(response)
    }
}

impl std::fmt::Debug for Collector {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(NAME)
    }
}
