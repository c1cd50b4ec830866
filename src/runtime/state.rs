//! The state that the gateway keeps across reloads.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use dashmap::DashMap;
use parking_lot::Mutex;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::Stores;
use crate::auth::{AuthState, PasswordThrottle, StoredTokens};
use crate::call::Failure;
use crate::drift::Comparisons;
use crate::limits::{Counters, Queue, Traffic};
use crate::objects::odata::KeptMetadata;
use crate::observe::{Log, Metrics, Readiness, Reloads};
use crate::plan;
use crate::sources::BACKGROUND;
use crate::sources::http::oauth::Grants;
use crate::sources::mcp::Registry;
use crate::sources::sql::Database;
use crate::store::{Redis, Store, WriteOutcome, random_text};
use crate::trace;
use crate::writes::JournalBuffer;

const CLOSE_TIMEOUT: Duration = Duration::from_secs(10);
/// An interrupted write may still take effect at its source for this long, or for its timeout if
/// that is longer.
const MIN_UNCERTAIN_TIME: Duration = Duration::from_secs(30);

/// What all snapshots of one process share.
pub struct State {
    pub log: Arc<Log>,
    pub metrics: Metrics,
    pub journal: JournalBuffer,
    pub counters: Counters,
    pub auth: AuthState,
    pub password_throttle: PasswordThrottle,
    pub reloads: Reloads,
    pub readiness: Readiness,
    /// Whether a signal has asked `routegate undo` to stop.
    pub is_interrupted: AtomicBool,
    pub comparisons: Comparisons,
    pub stored_tokens: StoredTokens,
    /// The queue of calls whose templates take too long to render on a worker thread.
    pub render_queue: Queue,
    /// The OAuth tokens of the sources.
    pub(super) grants: Arc<Grants>,
    /// The metadata that was fetched from OData services.
    pub metadata: KeptMetadata,
    /// The sessions and processes of other MCP servers.
    pub(super) servers: Registry,
    pub(super) stores: Stores,
    /// The references are weak, so that a database closes when the last snapshot that uses it is
    /// dropped.
    databases: Mutex<HashMap<DatabaseKey, Weak<Database>>>,
    traffic: DashMap<String, Arc<Traffic>>,
    process_id: String,
    request_count: AtomicU64,
    /// Each task that must end before the process exits owns a clone, so the reference count shows
    /// how many are running.
    unfinished_tasks: Arc<()>,
}

/// A source's name, engine, folder, address and number of connections. While these stay the same, its connections are
/// reused.
type DatabaseKey = (String, &'static str, PathBuf, String, usize);

impl State {
    pub fn new(log: Arc<Log>, stores: Stores, dev: bool) -> Arc<Self> {
        let notices = log.clone();
        let notice = move |text: &str| notices.notice(text);
        let grants = Grants::new(stores.store.clone(), notice.clone());
        Arc::new(Self {
            log,
            metrics: Metrics::default(),
            journal: JournalBuffer::default(),
            counters: Counters::default(),
            auth: AuthState::new(dev),
            password_throttle: PasswordThrottle::default(),
            reloads: Reloads::default(),
            readiness: Readiness::default(),
            is_interrupted: AtomicBool::new(false),
            comparisons: Comparisons::default(),
            stored_tokens: StoredTokens::default(),
            render_queue: Queue::default(),
            grants: Arc::new(grants),
            metadata: KeptMetadata::default(),
            servers: Registry::new(notice),
            stores,
            databases: Mutex::default(),
            traffic: DashMap::new(),
            process_id: random_text::<6>(),
            request_count: AtomicU64::new(0),
            unfinished_tasks: Arc::default(),
        })
    }

    pub fn store(&self) -> &Store {
        &self.stores.store
    }

    pub fn redis(&self) -> Option<&Redis> {
        self.stores.redis.as_ref()
    }

    /// Runs `work` to its end, even if its caller disconnects or the process is asked to stop.
    pub fn detach<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        let guard = self.unfinished_tasks.clone();
        let work = trace::carry(work);
        BACKGROUND.spawn(async move {
            let result = work.await;
            drop(guard);
            result
        })
    }

    /// Stores the buffered records now, so that a reader of the journal finds the calls that have
    /// just ended.
    pub async fn flush_journal(self: &Arc<Self>) -> Result<(), Failure> {
        let state = self.clone();
        self.detach(async move { state.journal.flush(state.store()).await })
            .await
            .map_err(Failure::internal)?
    }

    /// Waits for OAuth renewals and detached tasks, stores the journal, ends the MCP servers and
    /// closes the databases. Call it before the process exits.
    pub fn close(&self) {
        BACKGROUND.block_on(self.grants.finish());
        let started = Instant::now();
        while Arc::strong_count(&self.unfinished_tasks) > 1 && started.elapsed() < CLOSE_TIMEOUT {
            std::thread::sleep(Duration::from_millis(2));
        }
        if let Err(failure) = BACKGROUND.block_on(self.journal.flush(self.store())) {
            self.log.notice(&format!(
                "{} journal records are lost: {}",
                self.journal.pending_records(),
                failure.for_operator()
            ));
        }
        // The timer needs the runtime, so it is made inside it.
        let _ = BACKGROUND.block_on(async { timeout(CLOSE_TIMEOUT, self.servers.close()).await });
        for database in self.databases.lock().values().filter_map(Weak::upgrade) {
            database.close();
        }
        self.store().close();
        self.log.flush();
    }

    pub fn next_request_id(&self) -> String {
        format!(
            "{}-{:x}",
            self.process_id,
            self.request_count.fetch_add(1, Relaxed)
        )
    }

    pub fn traffic(&self, source: &str) -> Arc<Traffic> {
        self.traffic.entry(source.into()).or_default().clone()
    }

    /// Expires the cached responses of a source after a write with this timeout. If the write's
    /// outcome is unknown, nothing is cached for as long as it may still take effect.
    pub async fn expire_cache(&self, source: &str, outcome: WriteOutcome, timeout: Duration) {
        if !outcome.may_have_changed_data() {
            return;
        }
        let is_uncertain = outcome == WriteOutcome::Unknown;
        let uncertain_for = is_uncertain.then(|| timeout.max(MIN_UNCERTAIN_TIME));
        self.traffic(source).count_write(uncertain_for);
        if let Some(redis) = self.redis() {
            redis.report_write(source, uncertain_for).await;
        }
    }

    /// Makes the source use this database in place of the one at `address`, while it is alive.
    pub fn substitute(&self, source: &plan::Database, address: &str, database: &Arc<Database>) {
        let key = database_key(source, address);
        self.databases.lock().insert(key, Arc::downgrade(database));
    }

    /// Returns the source's open database, or opens it if no snapshot uses it.
    pub(super) fn database(
        &self,
        source: &plan::Database,
        address: &str,
    ) -> Result<Arc<Database>, String> {
        let plan::Database {
            name,
            engine,
            folder,
            connections,
            ..
        } = source;
        let mut databases = self.databases.lock();
        databases.retain(|_, database| database.strong_count() > 0);
        let slot = databases.entry(database_key(source, address)).or_default();
        if let Some(database) = slot.upgrade() {
            return Ok(database);
        }
        let database = Arc::new(Database::with_connections(
            name,
            *engine,
            address,
            folder,
            *connections,
        )?);
        database.trace_as(name);
        *slot = Arc::downgrade(&database);
        Ok(database)
    }
}

fn database_key(source: &plan::Database, address: &str) -> DatabaseKey {
    (
        source.name.clone(),
        source.engine.dialect().key(),
        source.folder.clone(),
        address.into(),
        source.connections,
    )
}
