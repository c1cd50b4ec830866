//! Fetches a URL that an anonymous caller chose, without letting it reach a private network.
//!
//! The host is resolved once, and the connection goes only to the addresses that were checked. So
//! a name that changes its address in between gains nothing.

mod address;
#[cfg(test)]
mod tests;

use std::convert::Infallible;
use std::error::Error;
use std::future::{Ready, pending, ready};
use std::net::{IpAddr, SocketAddr};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CACHE_CONTROL, HOST, USER_AGENT};
use http::{HeaderMap, Request, Response, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::dns::Name;
use rustls::ClientConfig;
use tokio::sync::Semaphore;
use tower_service::Service;
use url::{Position, Url};

use super::PRODUCT;
use super::packing::Packing;
use crate::call::LimitedBuffer;
use crate::sources::{error_chain, tls};

/// A lookup holds a thread and cannot be cancelled. Without a limit, names that resolve slowly
/// could take the threads that other calls need.
static LOOKUPS: Semaphore = Semaphore::const_new(16);

pub struct PublicDocument {
    pub body: Bytes,
    /// How long the document may be kept, if its server says so.
    pub max_age: Option<Duration>,
}

/// Which servers a fetch accepts.
struct Policy {
    allows: fn(IpAddr) -> bool,
    tls: ClientConfig,
}

/// A resolver that gives the same addresses for every name.
#[derive(Clone)]
struct CheckedAddresses(Vec<SocketAddr>);

/// Sends one GET over HTTPS, with no credentials, proxy or redirects. `max_bytes` applies to the
/// unpacked body. The error is only for the operator, because it tells which names exist.
pub async fn fetch(
    url: &Url,
    max_bytes: usize,
    timeout: Duration,
) -> Result<PublicDocument, String> {
    let policy = Policy {
        allows: address::is_public,
        tls: tls::strict_client_config(),
    };
    policy.fetch(url, max_bytes, timeout).await
}

impl Policy {
    async fn fetch(
        self,
        url: &Url,
        max_bytes: usize,
        timeout: Duration,
    ) -> Result<PublicDocument, String> {
        if url.scheme() != "https" {
            return Err("it is not an https URL".into());
        }
        if url.authority().contains('@') {
            return Err("it has a user or a password".into());
        }
        match tokio::time::timeout(timeout, self.get(url, max_bytes)).await {
            Ok(document) => document.map_err(|error| error_chain(&*error)),
            Err(_) => Err(format!("no whole answer came within {timeout:?}")),
        }
    }

    async fn get(self, url: &Url, max_bytes: usize) -> Result<PublicDocument, Box<dyn Error>> {
        let mut tcp = HttpConnector::new_with_resolver(self.resolve(url).await?);
        tcp.enforce_http(false);
        let mut connector = HttpsConnectorBuilder::new()
            .with_tls_config(self.tls)
            .https_only()
            .enable_http1()
            .wrap_connector(tcp);
        let origin = url[..Position::AfterPort].parse()?;
        let stream = connector.call(origin).await;
        let stream = stream.map_err(|error| error_chain(&*error))?;
        let (mut sender, connection) = http1::handshake(stream).await?;
        let request = Request::get(&url[Position::BeforePath..Position::AfterQuery])
            .header(HOST, url.authority())
            .header(ACCEPT, "application/json")
            .header(USER_AGENT, PRODUCT)
            .body(Full::<Bytes>::default())?;
        let drive = async {
            // An error of the connection also reaches the response or its body.
            let _ = connection.await;
            pending().await
        };
        tokio::select! {
            document = async { read(sender.send_request(request).await?, max_bytes).await } => document,
            never = drive => never,
        }
    }

    async fn resolve(&self, url: &Url) -> Result<CheckedAddresses, Box<dyn Error>> {
        let permit = LOOKUPS.acquire().await?;
        let url = url.clone();
        let lookup = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            url.socket_addrs(|| None)
        });
        let addresses = lookup.await??;
        let mut hosts = addresses.iter().map(SocketAddr::ip);
        match hosts.find(|host| !(self.allows)(*host)) {
            Some(host) => Err(format!("its address {host} is not public").into()),
            None => Ok(CheckedAddresses(addresses)),
        }
    }
}

impl Service<Name> for CheckedAddresses {
    type Response = std::vec::IntoIter<SocketAddr>;
    type Error = Infallible;
    type Future = Ready<Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Name) -> Self::Future {
        ready(Ok(self.0.clone().into_iter()))
    }
}

async fn read(
    mut response: Response<Incoming>,
    max_bytes: usize,
) -> Result<PublicDocument, Box<dyn Error>> {
    if response.status() != StatusCode::OK {
        return Err(format!("it answered {}", response.status().as_u16()).into());
    }
    let packing = Packing::of(response.headers());
    if packing == Packing::Unsupported {
        return Err("its Content-Encoding is neither gzip nor deflate".into());
    }
    let mut body = LimitedBuffer::new(max_bytes);
    let read = packing.read(response.body_mut(), &mut body).await;
    if body.has_overflowed {
        return Err(format!("it is larger than {max_bytes} bytes").into());
    }
    read?;
    Ok(PublicDocument {
        body: body.bytes.into(),
        max_age: max_age(response.headers()),
    })
}

/// If directives disagree, the shortest time wins. A time that is not a number counts as zero, as
/// RFC 9111 advises.
fn max_age(headers: &HeaderMap) -> Option<Duration> {
    let seconds = |directive: &str| {
        let (name, value) = directive.split_once('=').unwrap_or((directive, ""));
        match name.trim().to_ascii_lowercase().as_str() {
            "no-store" | "no-cache" => Some(0),
            "max-age" => Some(value.trim().trim_matches('"').parse().unwrap_or(0)),
            _ => None,
        }
    };
    let lines = headers.get_all(CACHE_CONTROL).iter();
    lines
        .filter_map(|line| line.to_str().ok())
        .flat_map(|line| line.split(','))
        .filter_map(seconds)
        .min()
        .map(Duration::from_secs)
}
