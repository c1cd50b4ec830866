//! Starts a session on the first suitable server that a connection string names.

use std::time::{Duration, Instant};

use aws_lc_rs::digest;
use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{self, SCRAM_SHA_256, SCRAM_SHA_256_PLUS};
use postgres_protocol::message::backend::Message;
use postgres_protocol::message::frontend;
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, TargetSessionAttrs};
use tokio_postgres::fallible_iterator::FallibleIterator;
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::der::oid::db::rfc5912;

use super::Settings;
use super::endpoint::{self, Endpoint, Opened};
use super::error::Error;
use super::timeouts::{self, Timeouts};
use super::wire::Wire;

const ABOUT_SESSION: &str = "SELECT pg_catalog.pg_backend_pid(), \
    pg_catalog.current_setting('transaction_read_only'), \
    pg_catalog.has_function_privilege('pg_catalog.pg_advisory_unlock_all()', 'EXECUTE')";

pub struct Session {
    pub wire: Wire,
    pub cancel_key: CancelKey,
    /// Whether one server process serves the connection for all of its life. A pooler may give each
    /// transaction to another process, and so it makes up the process number in the cancel key.
    pub is_direct: bool,
    /// How long a trivial query took.
    pub round_trip: Duration,
    /// Whether it may release its advisory locks. If not, it cannot be reset, and serves one call.
    pub may_unlock: bool,
    /// This is `None` if the server cannot end a transaction by itself.
    pub timeouts: Option<Timeouts>,
}

/// What a second connection needs to stop the session's statement.
pub struct CancelKey {
    endpoint: Endpoint,
    process: i32,
    secret: i32,
}

pub async fn log_in(settings: &Settings) -> Result<Session, Error> {
    let mut last_error = Error::connection("the host has no address");
    for host in endpoint::hosts(&settings.config) {
        let endpoints = Endpoint::resolve(&settings.config, host).await;
        for endpoint in endpoints.unwrap_or_else(|error| {
            last_error = error.into();
            Vec::new()
        }) {
            match log_in_at(endpoint, settings).await {
                Ok(session) => return Ok(session),
                Err(error) => last_error = error,
            }
        }
    }
    Err(last_error)
}

async fn log_in_at(endpoint: Endpoint, settings: &Settings) -> Result<Session, Error> {
    let config = &settings.config;
    let Opened {
        mut wire,
        certificate,
    } = endpoint.open(settings).await?;
    let user = match config.get_user() {
        Some(user) => user.into(),
        None => whoami::username().map_err(std::io::Error::from)?,
    };
    let parameters = [
        ("client_encoding", Some("UTF8")),
        ("user", Some(&user)),
        ("database", config.get_dbname()),
        ("options", config.get_options()),
        ("application_name", config.get_application_name()),
    ];
    let given = parameters.map(|(name, value)| Some((name, value?)));
    frontend::startup_message(given.into_iter().flatten(), &mut wire.queued)?;
    wire.send_request();
    authenticate(&mut wire, config, &user, certificate.as_deref()).await?;

    let mut cancel_key = CancelKey {
        endpoint,
        process: 0,
        secret: 0,
    };
    while let Message::BackendKeyData(key) = wire.receive().await? {
        cancel_key.process = key.process_id();
        cancel_key.secret = key.secret_key();
    }

    let asked = Instant::now();
    wire.script(&format!("{ABOUT_SESSION}; {}", timeouts::probe()))?;
    let about = wire.rows().await?.concat();
    let timeouts = Timeouts::receive(&mut wire).await?;
    let [process, read_only, may_unlock] = &about[..] else {
        return Err(Error::unexpected());
    };
    match (config.get_target_session_attrs(), &**read_only) {
        (TargetSessionAttrs::ReadWrite, "on") => Err(Error::connection("the server is read-only")),
        (TargetSessionAttrs::ReadOnly, "off") => Err(Error::connection("the server allows writes")),
        _ => Ok(Session {
            wire,
            is_direct: process.parse() == Ok(cancel_key.process),
            cancel_key,
            round_trip: asked.elapsed(),
            may_unlock: may_unlock == "t",
            timeouts,
        }),
    }
}

async fn authenticate(
    wire: &mut Wire,
    config: &Config,
    user: &str,
    certificate: Option<&[u8]>,
) -> Result<(), Error> {
    let missing = || Error::connection("the server asks for a password, and the URL has none");
    let password = || config.get_password().ok_or_else(missing);
    match wire.receive().await? {
        Message::AuthenticationSasl(offer) => {
            let can_bind = offer
                .mechanisms()
                .any(|name| Ok(name == SCRAM_SHA_256_PLUS))?;
            let (mechanism, binding) = choose_binding(config, can_bind, certificate)?;
            prove_password(
                wire,
                mechanism,
                sasl::ScramSha256::new(password()?, binding),
            )
            .await?;
        }
        _ if config.get_channel_binding() == ChannelBinding::Require => return Err(unbound()),
        Message::AuthenticationOk => return Ok(()),
        Message::AuthenticationCleartextPassword => {
            frontend::password_message(password()?, &mut wire.queued)?;
        }
        Message::AuthenticationMd5Password(challenge) => {
            let hash = md5_hash(user.as_bytes(), password()?, challenge.salt());
            frontend::password_message(hash.as_bytes(), &mut wire.queued)?;
        }
        _ => {
            return Err(Error::connection(
                "the server's way of signing in is not supported",
            ));
        }
    }
    wire.send();
    match wire.receive().await? {
        Message::AuthenticationOk => Ok(()),
        _ => Err(Error::unexpected()),
    }
}

/// Channel binding proves that the server that knows the password also holds this certificate.
fn choose_binding(
    config: &Config,
    server_can_bind: bool,
    certificate: Option<&[u8]>,
) -> Result<(&'static str, sasl::ChannelBinding), Error> {
    let wish = config.get_channel_binding();
    let certificate = certificate.filter(|_| wish != ChannelBinding::Disable);
    match certificate.and_then(fingerprint) {
        Some(fingerprint) if server_can_bind => Ok((
            SCRAM_SHA_256_PLUS,
            sasl::ChannelBinding::tls_server_end_point(fingerprint),
        )),
        _ if wish == ChannelBinding::Require => Err(unbound()),
        Some(_) => Ok((SCRAM_SHA_256, sasl::ChannelBinding::unrequested())),
        None => Ok((SCRAM_SHA_256, sasl::ChannelBinding::unsupported())),
    }
}

/// RFC 5929 hashes a certificate with the function of its signature, and SHA-256 at the least.
fn fingerprint(certificate: &[u8]) -> Option<Vec<u8>> {
    let signature = Certificate::from_der(certificate).ok()?.signature_algorithm;
    let function = match signature.oid {
        rfc5912::SHA_1_WITH_RSA_ENCRYPTION
        | rfc5912::SHA_256_WITH_RSA_ENCRYPTION
        | rfc5912::ECDSA_WITH_SHA_256 => &digest::SHA256,
        rfc5912::SHA_384_WITH_RSA_ENCRYPTION | rfc5912::ECDSA_WITH_SHA_384 => &digest::SHA384,
        rfc5912::SHA_512_WITH_RSA_ENCRYPTION | rfc5912::ECDSA_WITH_SHA_512 => &digest::SHA512,
        _ => return None,
    };
    Some(digest::digest(function, certificate).as_ref().into())
}

async fn prove_password(
    wire: &mut Wire,
    mechanism: &str,
    mut scram: sasl::ScramSha256,
) -> Result<(), Error> {
    frontend::sasl_initial_response(mechanism, scram.message(), &mut wire.queued)?;
    wire.send();
    let Message::AuthenticationSaslContinue(challenge) = wire.receive().await? else {
        return Err(Error::unexpected());
    };
    scram.update(challenge.data())?;
    frontend::sasl_response(scram.message(), &mut wire.queued)?;
    wire.send();
    let Message::AuthenticationSaslFinal(proof) = wire.receive().await? else {
        return Err(Error::unexpected());
    };
    Ok(scram.finish(proof.data())?)
}

fn unbound() -> Error {
    Error::connection("the URL requires channel binding, and the server does not use it")
}

impl CancelKey {
    /// Asks the server to stop the session's statement, and waits until it has taken the request.
    pub async fn cancel(&self, settings: &Settings) -> Result<(), Error> {
        let mut wire = self.endpoint.open(settings).await?.wire;
        frontend::cancel_request(self.process, self.secret, &mut wire.queued);
        wire.send();
        wire.closed().await;
        Ok(())
    }
}
