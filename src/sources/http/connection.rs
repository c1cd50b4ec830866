//! HTTP/1.1 connections to services. They outlive reloads. Each stays with the worker that opened
//! it, unless its source has a limit on connections.
//!
//! This uses hyper directly, because a general client spends time in each call on features that most
//! calls do not need, and it could not pace the requests that it makes by itself.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::{FutureExt, TryFutureExt};
use http::{HeaderMap, HeaderValue, Request, Response, Uri};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::rt::{Read, Write};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use parking_lot::Mutex;
use rustls::ClientConfig;
use sha2::{Digest, Sha256};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tower_service::Service;
use url::{Position, Url};

use super::proxy::Proxy;
use crate::call::Failure;
use crate::sources::{CONNECT_TIMEOUT, error_chain, tls};

/// This is shorter than most servers keep a connection, so a write is seldom sent on a connection
/// that is closing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
/// Keepalive probes stop a firewall from dropping a connection that waits a long time for its
/// response.
const KEEPALIVE_IDLE_TIME: Duration = Duration::from_secs(15);
/// A connection that is still not ready after this time is busy with an unread body.
const READY_TIMEOUT: Duration = Duration::from_millis(100);
/// How often a check looks whether a call has got its connection.
const CHECK_INTERVAL: Duration = Duration::from_millis(20);
/// Under a limit of N connections, a request takes one Nth of these permits. So one semaphore serves
/// the calls from before and after a reload that changes the limit.
const PERMITS: u32 = 1 << 24;

static TLS: LazyLock<ClientConfig> = LazyLock::new(tls::strict_client_config);

static TCP: LazyLock<HttpConnector> = LazyLock::new(|| {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(KEEPALIVE_IDLE_TIME));
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    tcp
});

thread_local! {
    static IDLE: Arc<Mutex<IdleSockets>> = Arc::default();
}

/// A digest of a service's source, address, credentials and proxy. A server may tie a connection to the
/// credentials that it first saw there, so only services with the same identity share connections.
type Identity = [u8; 16];

/// The idle connections of each identity, with the time of their last use. The most recent is last.
type IdleSockets = HashMap<Identity, Vec<(Instant, Socket)>>;

type Sender = SendRequest<Full<Bytes>>;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

struct Socket {
    sender: Sender,
    driver: Driver,
    /// This counts the socket as open in its pool.
    _counted: Option<Arc<()>>,
}

/// The task that owns a socket.
struct Driver(JoinHandle<()>);

/// Without this, hyper would keep the socket open until it had sent the rest of a request, even
/// long after the call had ended.
impl Drop for Driver {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// The connections of a source that has a limit, for all workers and callers together.
pub struct Pool {
    permits: Semaphore,
    idle: Arc<Mutex<IdleSockets>>,
    /// Each socket owns a clone, so the reference count shows how many are open.
    open: Arc<()>,
    /// The same count without the sockets that are still connecting, or that the service has closed.
    connected: Arc<()>,
}

/// The most connections that a pool may have open.
#[derive(Clone)]
pub struct Limit {
    pub count: usize,
    pub pool: Arc<Pool>,
}

/// The connections to one service.
pub struct Connections {
    /// The scheme, host and port.
    origin: String,
    identity: Identity,
    proxy: Option<Arc<Proxy>>,
    limit: Option<Limit>,
    /// This is set if the service does not use the system's authorities alone.
    tls: Option<Box<ClientConfig>>,
}

/// Why a request has no response.
pub enum SendError {
    NotSent(String),
    /// The connection ended after the request was written.
    Closed(String),
    NoResponse(String),
}

/// A connection that is in use. Dropping it closes the connection.
pub struct Connection<'a> {
    owner: &'a Connections,
    socket: Socket,
    pub was_idle: bool,
}

/// A connection whose response is read after its request has returned.
pub struct HeldConnection {
    idle: Arc<Mutex<IdleSockets>>,
    identity: Identity,
    socket: Socket,
}

impl SendError {
    /// Returns the failure of a call to `source`.
    pub fn of(self, source: &str) -> Failure {
        match self {
            Self::NotSent(cause) => Failure::SourceUnavailable {
                source: source.into(),
                cause,
            },
            Self::Closed(cause) | Self::NoResponse(cause) => Failure::no_answer(source, cause),
        }
    }

    pub fn allows_resending(&self, writes: bool) -> bool {
        match self {
            Self::NotSent(_) => true,
            Self::Closed(_) => !writes,
            Self::NoResponse(_) => false,
        }
    }
}

impl Connections {
    pub fn new(
        source: &str,
        url: &Url,
        headers: &HeaderMap,
        proxy: Option<Arc<Proxy>>,
        limit: Option<Limit>,
    ) -> Self {
        Self {
            origin: url[..Position::AfterPort].into(),
            identity: identity(source, url, headers, proxy.as_deref()),
            proxy,
            limit,
            tls: None,
        }
    }

    pub fn use_tls(&mut self, config: ClientConfig) {
        self.tls = Some(config.into());
    }

    /// Opens a connection and closes it. Under a limit, a connection that the calls have is proof
    /// enough, because a new one could take its place.
    pub async fn check(&self) -> Result<(), SendError> {
        let Some(Limit { pool, .. }) = &self.limit else {
            return self.open().await.map(drop);
        };
        let started = Instant::now();
        while Arc::strong_count(&pool.connected) == 1 {
            let permit = self.permit().now_or_never();
            // A call may hold its permit and no socket, while it waits for its turn or a token.
            if permit.is_some() || Arc::strong_count(&pool.open) == 1 {
                return self.open().await.map(drop);
            }
            if started.elapsed() >= CONNECT_TIMEOUT {
                let cause = format!("its calls got no connection within {CONNECT_TIMEOUT:?}");
                return Err(SendError::NotSent(cause));
            }
            sleep(CHECK_INTERVAL).await;
        }
        Ok(())
    }

    /// Returns the proxy if it forwards each request. Requests over TLS pass it in a tunnel instead.
    pub fn forwarding_proxy(&self) -> Option<&Proxy> {
        self.proxy
            .as_deref()
            .filter(|_| self.origin.starts_with("http:"))
    }

    pub fn identity(&self) -> Identity {
        self.identity
    }

    pub fn is_limited(&self) -> bool {
        self.limit.is_some()
    }

    /// Waits until the limit allows one more request. Keep the permit until the response is read.
    pub async fn permit(&self) -> Option<SemaphorePermit<'_>> {
        let Limit { count, pool } = self.limit.as_ref()?;
        let share = PERMITS / *count as u32;
        pool.permits.acquire_many(share).await.ok()
    }

    /// Skips a connection that is not ready, because it is closed or is still busy with an unread
    /// body.
    pub fn take_idle(&self) -> Option<Connection<'_>> {
        self.take_latest(SendRequest::is_ready)
    }

    /// Under a limit, an idle connection may belong to another worker that has not yet noticed the
    /// end of its response. Waiting for it is better than closing it to make room.
    pub async fn wait_for_idle(&self) -> Option<Connection<'_>> {
        self.limit.as_ref()?;
        let mut connection = self.take_latest(|sender| !sender.is_closed())?;
        let ready = timeout(READY_TIMEOUT, connection.socket.sender.ready()).await;
        matches!(ready, Ok(Ok(()))).then_some(connection)
    }

    fn take_latest(&self, is_usable: impl Fn(&Sender) -> bool) -> Option<Connection<'_>> {
        let idle = self.idle();
        let mut idle = idle.lock();
        let sockets = idle.get_mut(&self.identity)?;
        let latest = sockets
            .iter()
            .rposition(|(_, socket)| is_usable(&socket.sender))?;
        let (used, socket) = sockets.remove(latest);
        (used.elapsed() < IDLE_TIMEOUT).then_some(Connection {
            owner: self,
            socket,
            was_idle: true,
        })
    }

    pub async fn open(&self) -> Result<Connection<'_>, SendError> {
        let opening = async {
            let counted = match &self.limit {
                Some(limit) => Some(limit.make_room().await),
                None => None,
            };
            self.connect(counted).await
        };
        let cause = match timeout(CONNECT_TIMEOUT, opening).await {
            Ok(Ok(socket)) => {
                return Ok(Connection {
                    owner: self,
                    socket,
                    was_idle: false,
                });
            }
            Ok(Err(error)) => error_chain(&*error),
            Err(_) => format!("no connection within {CONNECT_TIMEOUT:?}"),
        };
        Err(SendError::NotSent(match self.proxy {
            Some(_) => format!("through its proxy: {cause}"),
            None => cause,
        }))
    }

    async fn connect(&self, counted: Option<Arc<()>>) -> Result<Socket, BoxError> {
        let mut connector = self.with_tls(TCP.clone());
        let origin: Uri = self.origin.parse()?;
        let (sender, driver) = match (self.forwarding_proxy(), &self.proxy) {
            (Some(proxy), _) => {
                let stream = connector.call(proxy.address.clone()).await?;
                self.handshake(stream).await?
            }
            (None, Some(proxy)) => {
                let mut tunnel = Tunnel::new(proxy.address.clone(), connector);
                if let Some(authorization) = &proxy.authorization {
                    tunnel = tunnel.with_auth(authorization.clone());
                }
                let stream = self.with_tls(tunnel).call(origin).await?;
                self.handshake(stream).await?
            }
            (None, None) => self.handshake(connector.call(origin).await?).await?,
        };
        Ok(Socket {
            sender,
            driver,
            _counted: counted,
        })
    }

    fn with_tls<C>(&self, connector: C) -> HttpsConnector<C> {
        let config = self.tls.as_deref().unwrap_or_else(|| &TLS);
        let secured = HttpsConnectorBuilder::new().with_tls_config(config.clone());
        secured
            .https_or_http()
            .enable_http1()
            .wrap_connector(connector)
    }

    async fn handshake(
        &self,
        stream: impl Read + Write + Unpin + Send + 'static,
    ) -> hyper::Result<(Sender, Driver)> {
        let (sender, connection) = http1::Builder::new()
            .allow_obsolete_multiline_headers_in_responses(true)
            .handshake(stream)
            .await?;
        let idle = self.idle();
        let connected = self.limit.as_ref().map(|it| it.pool.connected.clone());
        let task = tokio::spawn(async move {
            let _connected = connected;
            let mut connection = pin!(connection);
            while timeout(IDLE_TIMEOUT, &mut connection).await.is_err() {
                close_expired(&mut idle.lock());
            }
            close_expired(&mut idle.lock());
        });
        Ok((sender, Driver(task)))
    }

    fn idle(&self) -> Arc<Mutex<IdleSockets>> {
        match &self.limit {
            Some(limit) => limit.pool.idle.clone(),
            None => IDLE.with(Arc::clone),
        }
    }
}

impl Connection<'_> {
    /// The request goes out even if the future is never polled. Release the connection after the
    /// response's body has been read or dropped.
    pub fn send(
        &mut self,
        request: Request<Full<Bytes>>,
    ) -> impl Future<Output = Result<Response<Incoming>, SendError>> {
        let response = self.socket.sender.try_send_request(request);
        response.map_err(|mut error| {
            // hyper hands a request back only if it has written none of it.
            let is_unsent = error.take_message().is_some();
            let error = error.into_error();
            let cause = error_chain(&error);
            if is_unsent {
                SendError::NotSent(cause)
            } else if error.is_parse() {
                SendError::NoResponse(cause)
            } else {
                SendError::Closed(cause)
            }
        })
    }

    pub fn release(self) {
        self.hold().release();
    }

    pub fn hold(self) -> HeldConnection {
        HeldConnection {
            idle: self.owner.idle(),
            identity: self.owner.identity,
            socket: self.socket,
        }
    }
}

impl HeldConnection {
    pub fn release(self) {
        let mut idle = self.idle.lock();
        let sockets = idle.entry(self.identity).or_default();
        sockets.push((Instant::now(), self.socket));
    }
}

impl Default for Pool {
    fn default() -> Self {
        Self {
            permits: Semaphore::new(PERMITS as usize),
            idle: Arc::default(),
            open: Arc::default(),
            connected: Arc::default(),
        }
    }
}

impl Limit {
    /// Counts a socket that is about to be opened, and closes idle ones until it fits.
    async fn make_room(&self) -> Arc<()> {
        let mut closing = Vec::new();
        let counted = {
            let mut idle = self.pool.idle.lock();
            while Arc::strong_count(&self.pool.open) > self.count
                && let Some(socket) = take_oldest(&mut idle)
            {
                closing.push(socket.driver);
            }
            self.pool.open.clone()
        };
        // Another worker may own the socket, so it is closed only when its task has ended.
        for Driver(task) in &mut closing {
            task.abort();
            let _ = task.await;
        }
        counted
    }
}

fn identity(source: &str, url: &Url, headers: &HeaderMap, proxy: Option<&Proxy>) -> Identity {
    let mut digest = Sha256::new();
    let mut add = |part: &[u8]| {
        digest.update(part.len().to_le_bytes());
        digest.update(part);
    };
    add(source.as_bytes());
    add(url.as_str().as_bytes());
    for (name, value) in headers {
        add(name.as_ref());
        add(value.as_bytes());
    }
    if let Some(proxy) = proxy {
        add(proxy.address.to_string().as_bytes());
        add(proxy
            .authorization
            .as_ref()
            .map_or(b"", HeaderValue::as_bytes));
    }
    let digest = digest.finalize();
    std::array::from_fn(|index| digest[index])
}

fn take_oldest(idle: &mut IdleSockets) -> Option<Socket> {
    let sockets = idle
        .values_mut()
        .filter(|sockets| !sockets.is_empty())
        .min_by_key(|sockets| sockets[0].0)?;
    Some(sockets.remove(0).1)
}

fn close_expired(idle: &mut IdleSockets) {
    idle.retain(|_, sockets| {
        sockets
            .retain(|(used, socket)| !socket.sender.is_closed() && used.elapsed() < IDLE_TIMEOUT);
        !sockets.is_empty()
    });
}
