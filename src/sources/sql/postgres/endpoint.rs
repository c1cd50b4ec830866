//! Finds the servers that a connection string names, and opens a stream to one of them.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use bytes::BytesMut;
use postgres_protocol::message::frontend;
use rustls::pki_types::{CertificateDer, ServerName};
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, lookup_host};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, LoadBalanceHosts, SslMode, SslNegotiation};
use tokio_rustls::TlsConnector;

use super::Settings;
use super::wire::Wire;
use crate::sources::sql::socket::Socket;

const DEFAULT_PORT: u16 = 5432;

/// One address of one server.
pub enum Endpoint {
    Tcp {
        address: SocketAddr,
        /// The name that the server's certificate is checked against.
        name: String,
    },
    #[cfg(unix)]
    Unix(std::path::PathBuf),
}

/// A stream on which nothing has been said yet, with the server's certificate if it is encrypted.
pub struct Opened {
    pub wire: Wire,
    pub certificate: Option<CertificateDer<'static>>,
}

/// Returns the position of each host of the connection string, in the order in which to try them.
pub fn hosts(config: &Config) -> Vec<usize> {
    let count = config.get_hosts().len().max(config.get_hostaddrs().len());
    balanced((0..count).collect(), config)
}

fn balanced<T>(mut choices: Vec<T>, config: &Config) -> Vec<T> {
    if config.get_load_balance_hosts() == LoadBalanceHosts::Random {
        choices.sort_by_cached_key(|_| getrandom::u32().unwrap_or_default());
    }
    choices
}

impl Endpoint {
    /// Returns the addresses of the host at `position`.
    pub async fn resolve(config: &Config, position: usize) -> io::Result<Vec<Self>> {
        let ports = config.get_ports();
        let port = *ports
            .get(position)
            .or(ports.first())
            .unwrap_or(&DEFAULT_PORT);
        let ip = config.get_hostaddrs().get(position);
        let (addresses, name) = match (config.get_hosts().get(position), ip) {
            (Some(Host::Tcp(name)), Some(ip)) => (vec![(*ip, port).into()], name.clone()),
            (_, Some(ip)) => (vec![(*ip, port).into()], ip.to_string()),
            (Some(Host::Tcp(name)), None) => {
                (lookup_host((&**name, port)).await?.collect(), name.clone())
            }
            #[cfg(unix)]
            (Some(Host::Unix(folder)), None) => {
                return Ok(vec![Self::Unix(folder.join(format!(".s.PGSQL.{port}")))]);
            }
            (None, None) => return Ok(Vec::new()),
        };
        let endpoint = |address| Self::Tcp {
            address,
            name: name.clone(),
        };
        Ok(balanced(
            addresses.into_iter().map(endpoint).collect(),
            config,
        ))
    }

    pub async fn open(&self, settings: &Settings) -> io::Result<Opened> {
        match self {
            Self::Tcp { address, name } => {
                let socket = connect(*address, &settings.config).await?;
                encrypt(socket, name, settings).await
            }
            // PostgreSQL has no TLS on a local socket.
            #[cfg(unix)]
            Self::Unix(_) if settings.config.get_ssl_mode() == SslMode::Require => Err(no_tls()),
            #[cfg(unix)]
            Self::Unix(path) => Ok(Opened {
                wire: Wire::new(Box::new(tokio::net::UnixStream::connect(path).await?)),
                certificate: None,
            }),
        }
    }
}

async fn connect(address: SocketAddr, config: &Config) -> io::Result<Socket> {
    let connecting = TcpStream::connect(address);
    let stream = match config.get_connect_timeout() {
        Some(limit) => tokio::time::timeout(*limit, connecting).await??,
        None => connecting.await?,
    };
    stream.set_nodelay(true)?;
    let options = SockRef::from(&stream);
    #[cfg(target_os = "linux")]
    options.set_tcp_user_timeout(config.get_tcp_user_timeout().copied())?;
    if config.get_keepalives() {
        let mut keepalive = TcpKeepalive::new().with_time(config.get_keepalives_idle());
        if let Some(interval) = config.get_keepalives_interval() {
            keepalive = keepalive.with_interval(interval);
        }
        if let Some(retries) = config.get_keepalives_retries() {
            keepalive = keepalive.with_retries(retries);
        }
        options.set_tcp_keepalive(&keepalive)?;
    }
    Ok(Socket::new(stream))
}

async fn encrypt(mut socket: Socket, name: &str, settings: &Settings) -> io::Result<Opened> {
    let mode = settings.config.get_ssl_mode();
    let is_direct = settings.config.get_ssl_negotiation() == SslNegotiation::Direct;
    if mode == SslMode::Disable || !(is_direct || accepts_tls(&mut socket).await?) {
        return match mode {
            SslMode::Disable | SslMode::Prefer => Ok(Opened {
                wire: Wire::new(Box::new(socket)),
                certificate: None,
            }),
            _ => Err(no_tls()),
        };
    }
    let mut tls = settings.tls_config().map_err(io::Error::other)?;
    if is_direct {
        tls.alpn_protocols = vec![b"postgresql".into()];
    }
    let name = ServerName::try_from(name.to_owned()).map_err(io::Error::other)?;
    let connector = TlsConnector::from(Arc::new(tls));
    let stream = connector.connect(name, socket).await?;
    let chain = stream.get_ref().1.peer_certificates();
    Ok(Opened {
        certificate: chain.and_then(<[_]>::first).cloned(),
        wire: Wire::new(Box::new(stream)),
    })
}

/// It reads exactly one byte, so that nothing sent before the handshake can pass as encrypted.
async fn accepts_tls(socket: &mut Socket) -> io::Result<bool> {
    let mut request = BytesMut::new();
    frontend::ssl_request(&mut request);
    socket.write_all(&request).await?;
    Ok(socket.read_u8().await? == b'S')
}

fn no_tls() -> io::Error {
    io::Error::other("the server does not support TLS")
}
