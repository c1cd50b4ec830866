//! The listening socket and its workers.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::num::NonZeroUsize;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix_web::web::{self, Payload};
use actix_web::{App, HttpRequest, HttpServer};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::{ListenerState, span};
use crate::runtime::LiveSnapshot;
use crate::trace;

/// This is longer than the idle time of common proxies and client pools. So they close first, and
/// never send a write on a connection that is being closed.
const KEEP_ALIVE: Duration = Duration::from_secs(95);

const MAX_CONNECTIONS: usize = 50_000;
const GATEWAY_FILES: usize = 40;
const FILES_PER_WORKER: usize = 4;

pub struct Listener {
    address: SocketAddr,
    tls: Option<ServerConfig>,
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
        self.tls = Some(
            builder
                .with_no_client_auth()
                .with_single_cert(chain, PrivateKeyDer::from_pem_file(key)?)?,
        );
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
        let listener = ListenerState {
            live: live.clone(),
            is_loopback: self.is_loopback(),
        };
        let app = move || {
            let listener = Rc::new(listener.clone());
            App::new().default_service(web::to(move |request: HttpRequest, payload: Payload| {
                let listener = listener.clone();
                async move {
                    let span = span::start(&listener, &request);
                    trace::run(
                        span,
                        super::handle(&listener, &request, payload),
                        span::conclude,
                    )
                    .await
                }
            }))
        };
        actix_web::rt::System::new().block_on(async {
            let stop = stop_requested()?;
            let workers = workers
                .or_else(|| std::thread::available_parallelism().ok())
                .map_or(1, usize::from);
            let server = HttpServer::new(app)
                .workers(workers)
                .max_connections(max_connections(workers).div_ceil(workers))
                // Otherwise the work for a caller who has left would continue.
                .h1_allow_half_closed(false)
                .keep_alive(KEEP_ALIVE)
                .tcp_nodelay(true)
                .shutdown_timeout(grace_period.as_secs())
                .shutdown_signal(async move {
                    stop.await;
                    live.stop();
                });
            let server = match self.tls {
                Some(tls) => server.bind_rustls_0_23(self.address, tls)?,
                None => server.bind(self.address)?,
            };
            on_listening(server.addrs()[0]);
            server.run().await
        })
    }
}

/// Raises the limit on open files as far as the system allows, and reserves some of the files. So
/// many idle connections cannot use up the files that the sources need.
fn max_connections(workers: usize) -> usize {
    let files = rlimit::increase_nofile_limit(2 * MAX_CONNECTIONS as u64)
        .map_or(usize::MAX, |files| files as usize);
    let reserved = (files / 8).max(GATEWAY_FILES + FILES_PER_WORKER * workers);
    files
        .saturating_sub(reserved)
        .clamp(workers, MAX_CONNECTIONS)
}
