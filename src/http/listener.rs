//! The listening socket and its workers.

use std::io;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::num::NonZeroUsize;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix_http::HttpService;
use actix_server::{GracefulShutdownSignal, Server};
use actix_service::{ServiceFactory, ServiceFactoryExt, fn_service, map_config};
use actix_web::dev::AppConfig;
use actix_web::web::{self, Payload};
use actix_web::{App, HttpRequest};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::connections::Connections;
use super::socket::Socket;
use super::{ListenerState, span};
use crate::runtime::LiveSnapshot;
use crate::trace;

/// This is longer than the idle time of common proxies and client pools. So they close first, and
/// never send a write on a connection that is being closed.
const KEEP_ALIVE: Duration = Duration::from_secs(95);

/// How many connections may wait to be accepted.
const BACKLOG: i32 = 4096;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(3);
const HEAD_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a refused caller may go on sending, before its connection closes.
const LINGER: Duration = Duration::from_secs(1);

pub struct Listener {
    address: SocketAddr,
    tls: Option<TlsAcceptor>,
}

impl Listener {
    pub fn resolve(address: &str) -> io::Result<Self> {
        let address = address.to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6);
        Ok(Self {
            address: address.ok_or(io::ErrorKind::AddrNotAvailable)?,
            tls: None,
        })
    }

    /// Turns on TLS. `chain` and `key` are PEM files.
    pub fn secure(&mut self, chain: &Path, key: &Path) -> Result<(), Box<dyn std::error::Error>> {
        let chain = CertificateDer::pem_file_iter(chain)?.collect::<Result<_, _>>()?;
        let provider = rustls::crypto::aws_lc_rs::default_provider();
        let builder = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?;
        let mut config = builder
            .with_no_client_auth()
            .with_single_cert(chain, PrivateKeyDer::from_pem_file(key)?)?;
        config.alpn_protocols = vec![b"http/1.1".into()];
        self.tls = Some(Arc::new(config).into());
        Ok(())
    }

    pub fn scheme(&self) -> &'static str {
        if self.tls.is_some() { "https" } else { "http" }
    }

    pub fn is_loopback(&self) -> bool {
        self.address.ip().is_loopback()
    }

    /// Serves until SIGTERM or SIGINT, then finishes the requests in flight.
    pub fn serve<Stop: Future<Output = ()> + Send + 'static>(
        self,
        live: Arc<LiveSnapshot>,
        workers: Option<NonZeroUsize>,
        stop_requested: impl FnOnce() -> io::Result<Stop>,
        grace_period: Duration,
        on_listening: impl FnOnce(SocketAddr),
    ) -> io::Result<()> {
        let workers = workers
            .or_else(|| std::thread::available_parallelism().ok())
            .map_or(1, usize::from);
        let listener = ListenerState {
            live: live.clone(),
            connections: Connections::new(workers).into(),
            scheme: self.scheme(),
            is_loopback: self.is_loopback(),
        };
        actix_web::rt::System::new().block_on(async {
            let stop = stop_requested()?;
            let socket = TcpListener::bind(self.address)?;
            SockRef::from(&socket).listen(BACKLOG)?;
            let address = socket.local_addr()?;
            let server = Server::build()
                .workers(workers)
                .max_concurrent_connections(listener.connections.max.div_ceil(workers))
                .shutdown_timeout(grace_period.as_secs())
                .shutdown_signal(async move {
                    stop.await;
                    live.stop();
                });
            let stopping = server.graceful_shutdown_signal();
            let for_worker = move || service(listener.clone(), self.tls.clone(), stopping.clone());
            let server = server.listen("routegate", socket, for_worker)?;
            on_listening(address);
            server.run().await
        })
    }
}

/// A caller's socket, with or without TLS.
trait Stream: AsyncRead + AsyncWrite + Unpin {
    fn socket(&self) -> &Socket;
}

type AnyStream = Box<dyn Stream>;

impl Stream for Socket {
    fn socket(&self) -> &Socket {
        self
    }
}

impl Stream for TlsStream<Socket> {
    fn socket(&self) -> &Socket {
        self.get_ref().0
    }
}

/// Returns what one worker does with each connection. `HttpServer` would do the same, but it has no
/// place for the gateway's own `Socket`.
fn service(
    listener: ListenerState,
    tls: Option<TlsAcceptor>,
    stopping: GracefulShutdownSignal,
) -> impl ServiceFactory<TcpStream, Config = (), Response = (), Error = (), InitError = ()> {
    let listener = Rc::new(listener);
    let accept = {
        let listener = listener.clone();
        fn_service(move |stream| accept(stream, listener.clone(), tls.clone()))
    };
    let app = App::new().default_service(web::to(move |request: HttpRequest, payload: Payload| {
        let listener = listener.clone();
        async move {
            let span = span::start(&listener, &request);
            let handling = super::handle(&listener, &request, payload);
            trace::run(span, handling, span::conclude).await
        }
    }));
    let http = HttpService::build()
        .keep_alive(KEEP_ALIVE)
        .client_request_timeout(HEAD_TIMEOUT)
        .client_disconnect_timeout(LINGER)
        // Otherwise the work for a caller who has left would continue.
        .h1_allow_half_closed(false)
        .graceful_shutdown_signal(move || {
            let stopping = stopping.clone();
            async move { stopping.notified().await }
        })
        .on_connect_ext(|stream: &AnyStream, data| {
            data.insert(stream.socket().intake.clone());
        })
        .h1(map_config(app, |()| AppConfig::default()));
    accept.and_then(http.map_err(drop))
}

async fn accept(
    stream: TcpStream,
    listener: Rc<ListenerState>,
    tls: Option<TlsAcceptor>,
) -> Result<(AnyStream, Option<SocketAddr>), ()> {
    let peer = stream.peer_addr().ok();
    let socket = Socket::new(stream, listener);
    let Some(tls) = tls else {
        return Ok((Box::new(socket), peer));
    };
    let handshake = Box::pin(tokio::time::timeout(HANDSHAKE_TIMEOUT, tls.accept(socket)));
    let secured = handshake.await.map_err(drop)?.map_err(drop)?;
    Ok((Box::new(secured), peer))
}
