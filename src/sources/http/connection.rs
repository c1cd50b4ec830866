//! HTTP/1.1 connections to services. Each lives on the worker that opened it, and outlives reloads.
//!
//! This uses hyper directly, because a general client spends time in each call on features that the
//! gateway does not want: redirects, retries, proxies and cookies.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use parking_lot::Mutex;
use tokio::task::AbortHandle;
use tokio::time::timeout;
use tower_service::Service;

use crate::sources::{CONNECT_TIMEOUT, explained, tls};

/// This is shorter than most servers keep a connection, so a write is seldom sent on a connection
/// that is closing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
/// Keepalive probes stop a firewall from dropping a connection that waits a long time for its
/// response.
const PROBE_AFTER: Duration = Duration::from_secs(15);

static CONNECTOR: LazyLock<HttpsConnector<HttpConnector>> = LazyLock::new(|| {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(PROBE_AFTER));
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    let secured = HttpsConnectorBuilder::new().with_tls_config(tls::strict_client_config());
    secured.https_or_http().enable_http1().wrap_connector(tcp)
});

thread_local! {
    static IDLE: Arc<Mutex<Idle>> = Arc::default();
}

/// The idle connections of each origin, with the time of their last use. The most recent is last.
type Idle = HashMap<Arc<str>, Vec<(Instant, Line)>>;

struct Line {
    sender: SendRequest<Full<Bytes>>,
    socket: AbortHandle,
}

/// Without this, hyper would keep the socket open until it had sent the rest of a request, even
/// long after the call had ended.
impl Drop for Line {
    fn drop(&mut self) {
        self.socket.abort();
    }
}

/// Why a request has no response.
pub enum Lost {
    Unsent(String),
    Unanswered(String),
}

/// A connection that is in use. Dropping it closes the connection.
pub struct Connection<'a> {
    origin: &'a Arc<str>,
    line: Line,
}

/// Sends the request once. The caller releases the connection after it has read or dropped the
/// body.
pub async fn send(
    origin: &Arc<str>,
    mut request: Request<Full<Bytes>>,
) -> Result<(Response<Incoming>, Connection<'_>), Lost> {
    let unanswered = |error: hyper::Error| Lost::Unanswered(explained(&error));
    while let Some(mut line) = take_idle(origin) {
        match line.sender.try_send_request(request).await {
            Ok(response) => return Ok((response, Connection { origin, line })),
            // hyper hands a request back only if it has written none of it.
            Err(mut error) => {
                request = error
                    .take_message()
                    .ok_or_else(|| unanswered(error.into_error()))?
            }
        }
    }
    let opened = timeout(CONNECT_TIMEOUT, Box::pin(open(origin))).await;
    let mut line = opened
        .map_err(|_| Lost::Unsent(format!("no connection within {CONNECT_TIMEOUT:?}")))?
        .map_err(|error| Lost::Unsent(explained(&*error)))?;
    let response = line.sender.send_request(request).await;
    Ok((response.map_err(unanswered)?, Connection { origin, line }))
}

impl Connection<'_> {
    pub fn release(self) {
        IDLE.with(|idle| {
            idle.lock()
                .entry(self.origin.clone())
                .or_default()
                .push((Instant::now(), self.line))
        });
    }
}

/// Skips a connection that is not ready, because it is closed or is still busy with an unread body.
fn take_idle(origin: &str) -> Option<Line> {
    IDLE.with(|idle| {
        let mut idle = idle.lock();
        let lines = idle.get_mut(origin)?;
        let latest = lines.iter().rposition(|(_, line)| line.sender.is_ready())?;
        let (used, line) = lines.remove(latest);
        (used.elapsed() < IDLE_TIMEOUT).then_some(line)
    })
}

async fn open(origin: &str) -> Result<Line, Box<dyn std::error::Error + Send + Sync>> {
    let (sender, socket) = http1::handshake(CONNECTOR.clone().call(origin.parse()?).await?).await?;
    let idle = IDLE.with(Arc::clone);
    let task = tokio::spawn(async move {
        let mut socket = pin!(socket);
        while timeout(IDLE_TIMEOUT, &mut socket).await.is_err() {
            sweep(&mut idle.lock());
        }
        sweep(&mut idle.lock());
    });
    Ok(Line {
        sender,
        socket: task.abort_handle(),
    })
}

fn sweep(idle: &mut Idle) {
    idle.retain(|_, lines| {
        lines.retain(|(used, line)| !line.sender.is_closed() && used.elapsed() < IDLE_TIMEOUT);
        !lines.is_empty()
    });
}
