//! What lives across reloads.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use dashmap::DashMap;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::Log;
use crate::backends::Database;
use crate::plan::{self, Engine};

pub struct State {
    pub log: Arc<Log>,
    /// Checking an Argon2 hash takes a core and 19 MiB, so callers take turns.
    pub(super) hashing_turn: Arc<Semaphore>,
    /// Each user's throwaway token, under `serve --dev`.
    dev_tokens: Option<DashMap<String, String>>,
    /// Weak, so that a database closes with the last snapshot that names it.
    databases: Mutex<HashMap<DatabaseKey, Weak<Database>>>,
}

/// A source's name, engine, folder and address. While these stay the same, so do its connections.
type DatabaseKey = (String, Engine, PathBuf, String);

impl State {
    pub fn new(dev: bool) -> Arc<Self> {
        Arc::new(Self {
            log: Log::start(),
            hashing_turn: Arc::new(Semaphore::new(1)),
            dev_tokens: dev.then(DashMap::new),
            databases: Mutex::default(),
        })
    }

    /// The same for as long as the process runs.
    pub fn dev_token(&self, user: &str) -> Option<String> {
        let create = || {
            let mut random = [0; 24];
            getrandom::fill(&mut random).map(|()| format!("dev_{}", BASE64_URL_SAFE_NO_PAD.encode(random)))
        };
        Some(self.dev_tokens.as_ref()?.entry(user.into()).or_try_insert_with(create).ok()?.clone())
    }

    /// Before the process ends.
    pub fn close(&self) {
        self.databases.lock().values().filter_map(Weak::upgrade).for_each(|database| database.close());
        self.log.flush();
    }

    pub(super) fn database(&self, source: &plan::Database, address: &str) -> Result<Arc<Database>, String> {
        let plan::Database { name, engine, folder, .. } = source;
        let mut databases = self.databases.lock();
        databases.retain(|_, database| database.strong_count() > 0);
        let known = databases.entry((name.clone(), *engine, folder.clone(), address.into())).or_default();
        if let Some(database) = known.upgrade() {
            return Ok(database);
        }
        let database = Arc::new(Database::new(name, *engine, address, folder)?);
        *known = Arc::downgrade(&database);
        Ok(database)
    }
}
