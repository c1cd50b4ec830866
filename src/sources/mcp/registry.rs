//! Keeps the sessions of MCP servers across reloads.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;

use super::endpoint::Endpoint;
use super::pool::{Notice, Pool};
use super::server::{Server, Sessions};
use super::slot::Origin;
use crate::plan::{DEFAULT_CONNECTIONS, Digest, McpServer};

const MAX_HTTP_SESSIONS: usize = 256;

/// The references are weak, so a server's sessions end with the last snapshot that uses it.
pub struct Registry {
    pools: Mutex<HashMap<PoolKey, Weak<Pool>>>,
    sessions: Mutex<HashMap<SessionsKey, Weak<Sessions>>>,
    notice: Notice,
}

/// A source's name, the most sessions and the most calls.
type PoolKey = (String, usize, Option<usize>);
/// An endpoint's fingerprint, with the source's `connections`, `per_caller` and `idle_timeout`.
type SessionsKey = (Digest, Option<usize>, bool, Duration);

impl Registry {
    pub fn new(notice: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self {
            pools: Mutex::default(),
            sessions: Mutex::default(),
            notice: Arc::new(notice),
        }
    }

    /// Starts nothing. The server has the sessions of an earlier one with the same settings.
    pub fn server(&self, source: &McpServer, endpoint: Endpoint) -> Server {
        let McpServer {
            connections,
            per_caller,
            idle_timeout,
            ..
        } = *source;
        let max_sessions = match endpoint.is_command() {
            true => connections.unwrap_or(DEFAULT_CONNECTIONS),
            false => MAX_HTTP_SESSIONS,
        };
        let key = (source.name.clone(), max_sessions, connections);
        let pool = kept(&self.pools, key, || {
            Pool::new(max_sessions, connections, self.notice.clone())
        });
        let key = (
            endpoint.fingerprint(),
            connections,
            per_caller,
            idle_timeout,
        );
        let sessions = kept(&self.sessions, key, || Sessions {
            pool,
            origin: Origin::new(endpoint, idle_timeout).into(),
            per_caller,
        });
        Server::new(sessions, source.service().map_or(0, |it| it.retry))
    }

    /// Ends every session and process, and waits until nothing is left of them.
    pub async fn close(&self) {
        let pools = Vec::from_iter(self.pools.lock().values().filter_map(Weak::upgrade));
        join_all(pools.iter().map(|pool| pool.close())).await;
    }
}

fn kept<K: Eq + Hash, T>(
    all: &Mutex<HashMap<K, Weak<T>>>,
    key: K,
    make: impl FnOnce() -> T,
) -> Arc<T> {
    let mut all = all.lock();
    // Sweeping only before the map grows keeps a bind with many users linear.
    if all.len() == all.capacity() {
        all.retain(|_, value| value.strong_count() > 0);
    }
    let entry = all.entry(key).or_default();
    entry.upgrade().unwrap_or_else(|| {
        let made = Arc::new(make());
        *entry = Arc::downgrade(&made);
        made
    })
}
