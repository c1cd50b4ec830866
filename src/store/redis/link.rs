//! One connection to Redis. It finds out what the server can do, and backs off after a failure.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, ConnectionAddr, RedisError, RedisResult};

use super::keys::Keys;
use super::updates::Update;
use crate::sources::BACKGROUND;

const TIMEOUT: Duration = Duration::from_millis(500);
/// Calls go on without Redis for this long after a failure.
const RECONNECT_DELAY: Duration = Duration::from_millis(500);

/// Why Redis cannot do its job. It is for the operator.
#[derive(Clone)]
pub struct RedisFailure {
    /// Whether Redis has answered with an error of its own.
    pub is_refusal: bool,
    pub cause: String,
}

#[derive(Default)]
pub struct Link(tokio::sync::Mutex<LinkState>);

#[derive(Default)]
struct LinkState {
    session: Option<Session>,
    /// How many connections there have been.
    epoch: u64,
    failure: Option<(Instant, RedisFailure)>,
}

#[derive(Clone)]
pub struct Session {
    pub connection: MultiplexedConnection,
    pub keys: Keys,
    pub epoch: u64,
    opened: Instant,
    refuses_scripts: Arc<AtomicBool>,
}

impl Link {
    pub async fn session(&self, client: &Mutex<Client>) -> Result<Session, RedisFailure> {
        let mut state = self.0.lock().await;
        match (&state.session, &state.failure) {
            (Some(session), _) => return Ok(session.clone()),
            (None, Some((at, failure))) if at.elapsed() < RECONNECT_DELAY => {
                return Err(failure.clone());
            }
            (None, _) => state.epoch += 1,
        }
        let client = client.lock().clone();
        let opened = match BACKGROUND.spawn(open(client, state.epoch)).await {
            Ok(opened) => opened.map_err(RedisFailure::from),
            Err(panic) => Err(RedisFailure::unreachable(panic)),
        };
        match &opened {
            Ok(session) => state.session = Some(session.clone()),
            Err(failure) => state.failure = Some((Instant::now(), failure.clone())),
        }
        opened
    }

    /// Drops the connection after any failure on it, because after a failover the same address may
    /// lead to another server.
    pub async fn fail(&self, session: &Session, failure: &RedisFailure) {
        let mut state = self.0.lock().await;
        if state.epoch == session.epoch && state.session.take().is_some() {
            // A connection that has worked and is lost is replaced at once, in case Redis has only
            // restarted.
            let since = match failure.is_refusal {
                true => Instant::now(),
                false => session.opened,
            };
            state.failure = Some((since, failure.clone()));
        }
    }
}

impl Session {
    /// Returns `None` if this server runs no scripts for the gateway. Nothing has run then.
    pub async fn try_script(&mut self, update: Update<'_>) -> RedisResult<Option<i64>> {
        if self.refuses_scripts.load(Relaxed) {
            return Ok(None);
        }
        let is_forbidden = |error: &RedisError| {
            let detail = error.detail().unwrap_or_default();
            error.code() == Some("NOPERM") || detail.starts_with("unknown command")
        };
        match update.by_script(self.keys, &mut self.connection).await {
            Err(error) if is_forbidden(&error) => {
                self.refuses_scripts.store(true, Relaxed);
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}

/// Fails unless the server takes writes, so that no call counts in a Redis that works only in part.
async fn open(client: Client, epoch: u64) -> RedisResult<Session> {
    let mut connection = connect(&client).await?;
    let mut keys = Keys::ORDINARY;
    // A cluster refuses this, because the keys are in different slots.
    let mut exists = redis::cmd("EXISTS");
    exists.arg(keys.probe("a")).arg(keys.probe("b"));
    match exists.exec_async(&mut connection).await {
        Err(error) if error.code() == Some("CROSSSLOT") => keys = Keys::IN_ONE_SLOT,
        Err(error) if error.code().is_none() => return Err(error),
        _ => {}
    }
    let mut write = redis::cmd("SET");
    write.arg(keys.probe("a")).arg("").arg("PX").arg(1);
    if let Err(error) = write.exec_async(&mut connection).await {
        let Some(owner) = owner_of_slot(&client, &error) else {
            return Err(error);
        };
        connection = connect(&owner).await?;
        write.exec_async(&mut connection).await?;
    }
    Ok(Session {
        connection,
        keys,
        epoch,
        opened: Instant::now(),
        refuses_scripts: Arc::default(),
    })
}

async fn connect(client: &Client) -> RedisResult<MultiplexedConnection> {
    let config = AsyncConnectionConfig::new()
        .set_connection_timeout(Some(TIMEOUT))
        .set_response_timeout(Some(TIMEOUT));
    client
        .get_multiplexed_async_connection_with_config(&config)
        .await
}

/// Returns a client for the node that a cluster's `MOVED` names.
fn owner_of_slot(client: &Client, error: &RedisError) -> Option<Client> {
    let (node, _slot) = error.redirect_node()?;
    let (new_host, new_port) = node.rsplit_once(':')?;
    let info = client.get_connection_info();
    let mut address = info.addr().clone();
    let (ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. }) =
        &mut address
    else {
        return None;
    };
    *port = new_port.parse().ok()?;
    // An empty host is the one that has answered.
    if !new_host.is_empty() {
        *host = new_host.into();
    }
    Client::open(info.clone().set_addr(address)).ok()
}

impl RedisFailure {
    pub fn unreachable(cause: impl ToString) -> Self {
        Self {
            is_refusal: false,
            cause: cause.to_string(),
        }
    }

    pub fn headline(&self) -> &'static str {
        match self.is_refusal {
            true => "Redis refuses commands",
            false => "Redis cannot be reached",
        }
    }
}

impl From<RedisError> for RedisFailure {
    fn from(error: RedisError) -> Self {
        let text = error.to_string();
        match error.into_server_errors().as_deref() {
            Some([(_, first), ..]) => Self {
                is_refusal: true,
                cause: format!("{} {}", first.code(), first.details().unwrap_or_default()),
            },
            _ => Self::unreachable(text),
        }
    }
}

impl fmt::Display for RedisFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} ({})", self.headline(), self.cause)
    }
}
