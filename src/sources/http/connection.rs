//! HTTP/1.1 connections to services. Each lives on the worker that opened it, and outlives reloads,
//! unless its service has a limit on connections.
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
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::AbortHandle;
use tokio::time::timeout;
use tower_service::Service;

use crate::sources::{CONNECT_TIMEOUT, error_chain, tls};

/// This is shorter than most servers keep a connection, so a write is seldom sent on a connection
/// that is closing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
/// Keepalive probes stop a firewall from dropping a connection that waits a long time for its
/// response.
const KEEPALIVE_IDLE_TIME: Duration = Duration::from_secs(15);

static CONNECTOR: LazyLock<HttpsConnector<HttpConnector>> = LazyLock::new(|| {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(KEEPALIVE_IDLE_TIME));
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    let secured = HttpsConnectorBuilder::new().with_tls_config(tls::strict_client_config());
    secured.https_or_http().enable_http1().wrap_connector(tcp)
});

thread_local! {
    static IDLE: Arc<Mutex<IdleSockets>> = Arc::default();
}

/// The idle connections of each origin, with the time of their last use. The most recent is last.
type IdleSockets = HashMap<Arc<str>, Vec<(Instant, Socket)>>;

struct Socket {
    sender: SendRequest<Full<Bytes>>,
    task: AbortHandle,
}

/// Without this, hyper would keep the socket open until it had sent the rest of a request, even
/// long after the call had ended.
impl Drop for Socket {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// The connections to one service.
pub struct Connections {
    /// The scheme, host and port.
    origin: Arc<str>,
    limit: Option<Limit>,
}

/// A limit is for all workers together, so they share the idle connections too.
struct Limit {
    permits: Semaphore,
    idle: Arc<Mutex<IdleSockets>>,
}

/// Why a request has no response.
pub enum SendError {
    NotSent(String),
    NoResponse(String),
}

/// A connection that is in use. Dropping it closes the connection.
pub struct Connection<'a> {
    owner: &'a Connections,
    socket: Socket,
}

impl Connections {
    pub fn new(origin: &str, limit: Option<usize>) -> Self {
        Self {
            origin: origin.into(),
            limit: limit.map(|count| Limit {
                permits: Semaphore::new(count),
                idle: Arc::default(),
            }),
        }
    }

    /// Waits until the limit allows one more request. Keep the permit until the response is read.
    pub async fn permit(&self) -> Option<SemaphorePermit<'_>> {
        self.limit.as_ref()?.permits.acquire().await.ok()
    }

    /// Sends the request once. The caller releases the connection after it has read or dropped the
    /// body.
    pub async fn send(
        &self,
        mut request: Request<Full<Bytes>>,
    ) -> Result<(Response<Incoming>, Connection<'_>), SendError> {
        let no_response = |error: hyper::Error| SendError::NoResponse(error_chain(&error));
        let in_use = |socket| Connection {
            owner: self,
            socket,
        };
        while let Some(mut socket) = self.take_idle() {
            match socket.sender.try_send_request(request).await {
                Ok(response) => return Ok((response, in_use(socket))),
                // hyper hands a request back only if it has written none of it.
                Err(mut error) => {
                    request = error
                        .take_message()
                        .ok_or_else(|| no_response(error.into_error()))?
                }
            }
        }
        let opened = timeout(CONNECT_TIMEOUT, Box::pin(open(&self.origin, self.idle()))).await;
        let mut socket = opened
            .map_err(|_| SendError::NotSent(format!("no connection within {CONNECT_TIMEOUT:?}")))?
            .map_err(|error| SendError::NotSent(error_chain(&*error)))?;
        let response = socket.sender.send_request(request).await;
        Ok((response.map_err(no_response)?, in_use(socket)))
    }

    fn idle(&self) -> Arc<Mutex<IdleSockets>> {
        match &self.limit {
            Some(limit) => limit.idle.clone(),
            None => IDLE.with(Arc::clone),
        }
    }

    /// Skips a connection that is not ready, because it is closed or is still busy with an unread
    /// body.
    fn take_idle(&self) -> Option<Socket> {
        let idle = self.idle();
        let mut idle = idle.lock();
        let sockets = idle.get_mut(&self.origin)?;
        let Some(latest) = sockets
            .iter()
            .rposition(|(_, socket)| socket.sender.is_ready())
        else {
            // A new connection is about to be opened, and under a limit it needs the room.
            if self.limit.is_some() {
                sockets.pop();
            }
            return None;
        };
        let (used, socket) = sockets.remove(latest);
        (used.elapsed() < IDLE_TIMEOUT).then_some(socket)
    }
}

impl Connection<'_> {
    pub fn release(self) {
        let idle = self.owner.idle();
        let mut idle = idle.lock();
        let sockets = idle.entry(self.owner.origin.clone()).or_default();
        sockets.push((Instant::now(), self.socket));
    }
}

async fn open(
    origin: &str,
    idle: Arc<Mutex<IdleSockets>>,
) -> Result<Socket, Box<dyn std::error::Error + Send + Sync>> {
    let (sender, driver) = http1::handshake(CONNECTOR.clone().call(origin.parse()?).await?).await?;
    let task = tokio::spawn(async move {
        let mut driver = pin!(driver);
        while timeout(IDLE_TIMEOUT, &mut driver).await.is_err() {
            close_expired(&mut idle.lock());
        }
        close_expired(&mut idle.lock());
    });
    Ok(Socket {
        sender,
        task: task.abort_handle(),
    })
}

fn close_expired(idle: &mut IdleSockets) {
    idle.retain(|_, sockets| {
        sockets
            .retain(|(used, socket)| !socket.sender.is_closed() && used.elapsed() < IDLE_TIMEOUT);
        !sockets.is_empty()
    });
}
