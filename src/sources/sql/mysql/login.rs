//! Connects to a server, encrypts the connection and signs in.

use std::io;
use std::sync::Arc;

use aws_lc_rs::rsa::{OAEP_SHA1_MGF1SHA1, OaepPublicEncryptingKey, PublicEncryptingKey};
use mysql_common::collations::CollationId;
use mysql_common::constants::{CapabilityFlags, DEFAULT_MAX_ALLOWED_PACKET};
use mysql_common::packets::{
    AuthPlugin, AuthSwitchRequest, HandshakePacket, HandshakeResponse, SslRequest,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{ServerName, SubjectPublicKeyInfoDer};
use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::Settings;
use super::wire::{Wire, lost, parse, serialize};
use crate::sources::sql::error::DriverError;
use crate::sources::sql::socket::{Socket, Stream};
use crate::sources::tls::Mode;

/// With `CLIENT_FOUND_ROWS`, an UPDATE that finds its row counts it, changed or not, as on the
/// other engines.
const CAPABILITIES: CapabilityFlags = CapabilityFlags::CLIENT_PROTOCOL_41
    .union(CapabilityFlags::CLIENT_SECURE_CONNECTION)
    .union(CapabilityFlags::CLIENT_LONG_PASSWORD)
    .union(CapabilityFlags::CLIENT_TRANSACTIONS)
    .union(CapabilityFlags::CLIENT_MULTI_STATEMENTS)
    .union(CapabilityFlags::CLIENT_MULTI_RESULTS)
    .union(CapabilityFlags::CLIENT_PS_MULTI_RESULTS)
    .union(CapabilityFlags::CLIENT_PLUGIN_AUTH)
    .union(CapabilityFlags::CLIENT_PLUGIN_AUTH_LENENC_CLIENT_DATA)
    .union(CapabilityFlags::CLIENT_FOUND_ROWS);

/// The library chooses utf8mb4 for this version and later ones.
const SERVER_VERSION: (u16, u16, u16) = (5, 7, 0);
const NONCE_LENGTH: usize = 20;

const ACCEPTED: u8 = 0x00;
const SWITCH_PLUGIN: u8 = 0xFE;
const MORE_DATA: u8 = 0x01;
const ASK_FOR_KEY: u8 = 0x02;
const PASSWORD_IS_CACHED: u8 = 0x03;
const PASSWORD_IS_NEEDED: u8 = 0x04;

/// Returns the wire, ready for commands, and the server's number for the connection.
pub async fn log_in(settings: &Settings) -> Result<(Wire, u32), DriverError> {
    let mut wire = Wire::new(connect(settings).await.map_err(lost)?);
    let greeting = wire.receive().await?;
    let greeting = read_greeting(&greeting)?;
    let is_local = settings.tuning.socket.is_some();
    let mode = settings.tls.mode;

    let mut capabilities = CAPABILITIES;
    let wants_tls = mode >= Mode::Require || (mode == Mode::Prefer && !is_local);
    let compression = settings.tuning.compression;
    capabilities.set(CapabilityFlags::CLIENT_SSL, wants_tls);
    capabilities.set(CapabilityFlags::CLIENT_COMPRESS, compression.is_some());
    capabilities.set(
        CapabilityFlags::CLIENT_CONNECT_WITH_DB,
        settings.database.is_some(),
    );
    capabilities &= greeting.capabilities();

    let is_encrypted = capabilities.contains(CapabilityFlags::CLIENT_SSL);
    if is_encrypted {
        wire = encrypt(wire, capabilities, settings).await?;
    } else if mode >= Mode::Require {
        return Err(lost("the server does not support TLS"));
    }
    let is_private = is_encrypted || is_local;
    authenticate(&mut wire, &greeting, capabilities, is_private, settings).await?;
    if let Some(level) = compression
        && capabilities.contains(CapabilityFlags::CLIENT_COMPRESS)
    {
        wire.compress(level);
    }
    Ok((wire, greeting.connection_id()))
}

/// The library overflows on a nonce that is said to have 128 bytes or more.
fn read_greeting(packet: &[u8]) -> Result<HandshakePacket<'_>, DriverError> {
    /// The nonce's length follows the server's version by this many bytes.
    const LENGTH_OFFSET: usize = 20;
    let mut parts = packet
        .get(1..)
        .unwrap_or_default()
        .splitn(2, |byte| *byte == 0);
    match parts.nth(1).and_then(|rest| rest.get(LENGTH_OFFSET)) {
        Some(128..) => Err(lost("the server's greeting is malformed")),
        _ => parse(packet, ()),
    }
}

async fn connect(settings: &Settings) -> io::Result<Box<dyn Stream>> {
    let tuning = &settings.tuning;
    if let Some(path) = &tuning.socket {
        #[cfg(unix)]
        return Ok(Box::new(tokio::net::UnixStream::connect(path).await?));
        #[cfg(not(unix))]
        return Err(io::ErrorKind::Unsupported.into());
    }
    let connecting = TcpStream::connect((&*settings.host, settings.port));
    let stream = match tuning.connect_timeout {
        Some(limit) => tokio::time::timeout(limit, connecting).await??,
        None => connecting.await?,
    };
    stream.set_nodelay(!tuning.delays_packets)?;
    if let Some(idle) = tuning.keepalive {
        SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(idle))?;
    }
    Ok(Box::new(Socket::new(stream)))
}

async fn encrypt(
    mut wire: Wire,
    capabilities: CapabilityFlags,
    settings: &Settings,
) -> Result<Wire, DriverError> {
    let connector = TlsConnector::from(Arc::new(settings.tls.client_config().map_err(lost)?));
    let name = ServerName::try_from(settings.host.clone()).map_err(lost)?;
    let collation = CollationId::UTF8MB4_GENERAL_CI as u8;
    let request = SslRequest::new(capabilities, DEFAULT_MAX_ALLOWED_PACKET as u32, collation);
    wire.send(&serialize(&request)).await?;
    wire.upgrade(|stream| connector.connect(name, stream)).await
}

async fn authenticate(
    wire: &mut Wire,
    greeting: &HandshakePacket<'_>,
    capabilities: CapabilityFlags,
    is_private: bool,
    settings: &Settings,
) -> Result<(), DriverError> {
    let mut nonce = greeting.nonce();
    nonce.resize(NONCE_LENGTH, 0);
    let mut plugin = match greeting.auth_plugin() {
        Some(AuthPlugin::CachingSha2Password) => AuthPlugin::CachingSha2Password,
        _ => AuthPlugin::MysqlNativePassword,
    };
    let response = HandshakeResponse::new(
        Some(proof(&plugin, &nonce, settings)?),
        SERVER_VERSION,
        Some(settings.user.as_bytes()),
        settings.database.as_deref().map(str::as_bytes),
        Some(plugin.clone()),
        capabilities,
        None,
        DEFAULT_MAX_ALLOWED_PACKET as u32,
    );
    wire.send(&serialize(&response)).await?;
    loop {
        let packet = wire.receive().await?;
        let is_caching = plugin == AuthPlugin::CachingSha2Password;
        let answer = match packet[..] {
            [ACCEPTED, ..] => return Ok(()),
            [SWITCH_PLUGIN] => proof(&AuthPlugin::MysqlOldPassword, &nonce, settings)?,
            [SWITCH_PLUGIN, ..] => {
                let request: AuthSwitchRequest = parse(&packet, ())?;
                plugin = request.auth_plugin().into_owned();
                nonce = request.plugin_data().into();
                nonce.resize(NONCE_LENGTH, 0);
                proof(&plugin, &nonce, settings)?
            }
            [MORE_DATA, PASSWORD_IS_CACHED] if is_caching => continue,
            [MORE_DATA, PASSWORD_IS_NEEDED] if is_caching => {
                let password = [settings.password.as_bytes(), &[0]].concat();
                if is_private {
                    password
                } else {
                    wire.send(&[ASK_FOR_KEY]).await?;
                    let key = wire.receive().await?;
                    sealed(&password, &nonce, key.get(1..).unwrap_or_default())
                        .ok_or_else(|| lost("the password cannot be sent with the server's key"))?
                }
            }
            _ => return Err(lost("the server answered the login in an unknown way")),
        };
        wire.send(&answer).await?;
    }
}

/// Returns what shows the plugin that the gateway knows the password.
fn proof(plugin: &AuthPlugin, nonce: &[u8], settings: &Settings) -> Result<Vec<u8>, DriverError> {
    let tuning = &settings.tuning;
    let advice = match plugin {
        AuthPlugin::MysqlClearPassword if !tuning.allows_clear_password => {
            "add `enable_cleartext_plugin=true` to the URL"
        }
        AuthPlugin::MysqlOldPassword if !tuning.allows_old_password => {
            "add `secure_auth=false` to the URL"
        }
        AuthPlugin::Ed25519 | AuthPlugin::MariadbParsec { .. } | AuthPlugin::Other(_) => {
            "give it `caching_sha2_password` or `mysql_native_password`"
        }
        _ => {
            let proof = plugin.gen_data(Some(&settings.password), nonce);
            return Ok(proof.as_ref().map(serialize).unwrap_or_default());
        }
    };
    let name = String::from_utf8_lossy(plugin.as_bytes());
    Err(lost(format!(
        "the account signs in with `{name}`; {advice}"
    )))
}

/// Encrypts the password with the server's RSA key, for a connection that has no TLS.
fn sealed(password: &[u8], nonce: &[u8], key: &[u8]) -> Option<Vec<u8>> {
    let key = SubjectPublicKeyInfoDer::from_pem_slice(key).ok()?;
    let key = OaepPublicEncryptingKey::new(PublicEncryptingKey::from_der(&key).ok()?).ok()?;
    let masks = password.iter().zip(nonce.iter().cycle());
    let masked: Vec<_> = masks.map(|(byte, mask)| byte ^ mask).collect();
    let mut sealed = vec![0; key.ciphertext_size()];
    let sealed = key.encrypt(&OAEP_SHA1_MGF1SHA1, &masked, &mut sealed, None);
    Some(sealed.ok()?.into())
}
