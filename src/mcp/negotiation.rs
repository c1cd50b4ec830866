//! Decides which revision of the protocol a request uses, and checks its headers.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::Headers;
use super::envelope::{self, Request};
use super::era::{Era, LEGACY, MODERN};
use super::error::RpcError;

const LATEST_LEGACY: &str = LEGACY[0];
/// Hand-written clients that name no revision were written for this one.
const DEFAULT_VERSION: &str = LEGACY[1];
const VERSION_WITH_BATCHES: &str = LEGACY[2];

/// `headers` is `None` on standard input.
pub fn era_of(request: &Request, headers: Option<&Headers>) -> Result<Era, RpcError> {
    let Some(headers) = headers else {
        let version = request
            .meta
            .version
            .map(|named| envelope::text(named).unwrap_or_default());
        return era_of_version(version, request);
    };
    match request.meta.version {
        None if request.method == "initialize" => return Ok(Era::Legacy),
        Some(named) if !header_matches(headers.version, envelope::text(named).as_deref()) => {
            return Err(RpcError::HeaderMismatch("MCP-Protocol-Version"));
        }
        _ => {}
    }
    match era_of_version(headers.version.map(String::from_utf8_lossy), request)? {
        Era::Modern => check_headers(request, headers).map(|()| Era::Modern),
        Era::Legacy => Ok(Era::Legacy),
    }
}

fn era_of_version(version: Option<Cow<str>>, request: &Request) -> Result<Era, RpcError> {
    let has_meta = request.meta.version.is_some()
        && request.meta.capabilities.is_some_and(envelope::is_object);
    match version.as_deref() {
        None => Ok(Era::Legacy),
        Some(version) if LEGACY.contains(&version) => Ok(Era::Legacy),
        Some(MODERN) if has_meta => Ok(Era::Modern),
        Some(MODERN) => Err(RpcError::MissingMeta),
        Some(other) => Err(RpcError::UnsupportedVersion(other.into())),
    }
}

/// Returns the revision for the response to `initialize`.
pub fn negotiate(request: &Request) -> &'static str {
    let Some(requested) = request.params.protocol_version else {
        return DEFAULT_VERSION;
    };
    let requested = envelope::text(requested);
    LEGACY
        .into_iter()
        .find(|known| requested.as_deref() == Some(known))
        .unwrap_or(LATEST_LEGACY)
}

pub fn allows_batches(headers: Option<&Headers>) -> bool {
    headers
        .and_then(|headers| headers.version)
        .is_none_or(|version| version == VERSION_WITH_BATCHES.as_bytes())
}

/// Revisions are dates, so they compare as texts.
pub fn has_elicitation(revision: &str) -> bool {
    revision >= "2025-06-18"
}

pub fn has_elicitation_modes(revision: &str) -> bool {
    revision >= "2025-11-25"
}

/// Whether a form can have a `oneOf` of choices, and a list of choices.
pub fn has_choice_fields(revision: &str) -> bool {
    revision >= "2025-11-25"
}

/// A client that names no mode of elicitation shows forms.
pub fn shows_forms(capabilities: &Value) -> bool {
    let modes = capabilities["elicitation"].as_object();
    modes.is_some_and(|modes| modes.is_empty() || modes.contains_key("form"))
}

pub fn fits_in_batch(request: &Request) -> bool {
    request.method != "initialize" && request.meta.version.is_none()
}

fn check_headers(request: &Request, headers: &Headers) -> Result<(), RpcError> {
    if !header_matches(headers.method, Some(&request.method)) {
        return Err(RpcError::HeaderMismatch("Mcp-Method"));
    }
    let name = match &*request.method {
        "tools/call" | "prompts/get" => request.params.name,
        "resources/read" => request.params.uri,
        _ => return Ok(()),
    };
    let name = name.and_then(envelope::text);
    let encoded = headers
        .name
        .and_then(|header| header.strip_prefix(b"=?base64?")?.strip_suffix(b"?="));
    let matches = match encoded {
        Some(encoded) => header_matches(
            BASE64_STANDARD.decode(encoded).ok().as_deref(),
            name.as_deref(),
        ),
        // If both are absent, the method itself reports what is missing.
        None => headers.name == name.as_deref().map(str::as_bytes),
    };
    if matches {
        Ok(())
    } else {
        Err(RpcError::HeaderMismatch("Mcp-Name"))
    }
}

fn header_matches(header: Option<&[u8]>, body: Option<&str>) -> bool {
    header.is_some() && header == body.map(str::as_bytes)
}
