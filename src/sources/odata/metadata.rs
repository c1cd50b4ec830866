//! Fetches a service's `$metadata`, and reads the copies of it.

use std::io::{BufReader, Read};
use std::time::Duration;

use bytes::Bytes;
use flate2::bufread::GzDecoder;

use super::{Schema, edmx};
use crate::call::Failure;
use crate::memory::Account;
use crate::plan::{Deadline, Method};
use crate::sources::http::{Request, Service, Terms};

/// A large base takes half a minute when it is warm, and may first have to start.
const TIMEOUT: Duration = Duration::from_secs(300);
const MAX_ROOT_BYTES: usize = 64 << 20;

pub struct Fetched {
    pub schema: Schema,
    /// The document, compressed with gzip.
    pub packed: Bytes,
}

/// Why a service gave no usable answer.
pub struct Unanswered {
    /// It has nothing from the answer's body, where a web server names its address.
    pub cause: String,
    pub status: Option<u16>,
}

pub async fn fetch(service: &Service) -> Result<Fetched, Unanswered> {
    let request = get(service, "/$metadata", "application/xml");
    let packed = send(service, &request, edmx::MAX_BYTES as usize).await?;
    let schema = unpack(packed.clone()).await.map_err(|cause| Unanswered {
        cause: service.redact_in(&cause),
        status: Some(200),
    })?;
    Ok(Fetched { schema, packed })
}

/// Checks that the service answers and accepts the credentials, without the cost of its metadata.
pub async fn probe(service: &Service) -> Result<(), Unanswered> {
    let mut request = get(service, "/", "application/json");
    request.query = [service.query(), "$format=json"]
        .join("&")
        .trim_start_matches('&')
        .into();
    let packed = send(service, &request, MAX_ROOT_BYTES).await?;
    // A web server may answer with its own page, and with 200.
    let mut start = Vec::new();
    let _ = GzDecoder::new(&*packed).take(64).read_to_end(&mut start);
    let (start, _) = encoding_rs::UTF_8.decode_with_bom_removal(&start);
    if start.trim_start().starts_with('{') {
        return Ok(());
    }
    Err(Unanswered {
        cause: "its root does not answer with a list of sets in JSON".into(),
        status: Some(200),
    })
}

/// Reads a document that `fetch` has compressed. It is never whole in memory.
pub async fn unpack(packed: Bytes) -> Result<Schema, String> {
    let parse = move || edmx::parse(BufReader::new(GzDecoder::new(&*packed)));
    let parsed = tokio::task::spawn_blocking(parse).await;
    parsed.map_err(|error| error.to_string())?
}

/// Reads a saved file. PowerShell saves in UTF-16, with a byte order mark.
pub fn parse_saved(file: &[u8]) -> Result<Schema, String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(file);
    if is_malformed || text.contains('\0') {
        return Err("the metadata is not UTF-8 text; save it as UTF-8".into());
    }
    edmx::parse(text.as_bytes())
}

fn get(service: &Service, path: &str, accept: &str) -> Request {
    Request {
        method: Method::Get,
        path: path.into(),
        is_path_absolute: false,
        query: service.query().into(),
        headers: vec![("Accept".into(), accept.into())],
        body: None,
    }
}

async fn send(service: &Service, request: &Request, max_bytes: usize) -> Result<Bytes, Unanswered> {
    let terms = Terms {
        memory: Account::UNCOUNTED,
        caller: "",
        writes: false,
        max_bytes,
        packs_body: true,
        deadline: Deadline::after(TIMEOUT),
    };
    let answer = service.send(request, terms).await.map_err(|failure| {
        let cause = match failure {
            Failure::Timeout { .. } => format!("it has not answered in {} s", TIMEOUT.as_secs()),
            Failure::ResponseTooLarge { .. } => {
                format!("its answer is over {} MiB", max_bytes >> 20)
            }
            other => other.for_operator(),
        };
        Unanswered {
            cause,
            status: None,
        }
    })?;
    let status = answer.status.as_u16();
    let meaning = match status {
        200..=299 => return Ok(answer.body),
        300..=399 => "it redirects the request; give the address that it leads to",
        401 | 403 => "it refuses the user or the password",
        404 => "no OData service is published at this address",
        _ => "it has failed",
    };
    Err(Unanswered {
        cause: format!("{meaning} (status {status})"),
        status: Some(status),
    })
}
