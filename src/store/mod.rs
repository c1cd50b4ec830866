//! Stores the gateway's own state. Tokens, the journal, idempotency keys, confirmations, the
//! OAuth tokens of sources and the history of an OData service's objects are in SQLite or
//! PostgreSQL. The counters that replicas share are in Redis.

mod activity;
mod backfill;
mod clients;
mod confirmations;
mod counts;
mod encryption;
mod eviction;
mod file;
mod filter;
pub mod folder;
mod grant_tokens;
mod grants;
mod health;
pub mod history;
mod idempotency;
mod journal;
mod journal_size;
mod mailbox;
mod meta;
mod oauth;
mod odata_metadata;
mod outcome;
mod pruning;
mod quota;
mod rate_windows;
mod receipts;
mod redis;
mod refreshes;
mod request;
mod requests;
mod restore;
mod room;
mod schema;
mod search;
mod sign_ins;
mod time;
mod tokens;
mod undo_records;

pub use self::redis::{Redis, Verdict};
pub use activity::Grouping;
pub use clients::{CLIENT_SECRET_PREFIX, Client};
pub use encryption::{StateKey, Unreadable};
pub use filter::Filter;
pub use grant_tokens::{
    ACCESS_TOKEN_PREFIX, GrantRow, GrantTokens, REFRESH_TOKEN_PREFIX, Redemption,
};
pub use grants::Grant;
pub use idempotency::{Claim, EarlierCall, Settlement};
pub use journal::{OK, PENDING, Record, Storing, UNKNOWN};
pub use journal_size::JournalSize;
pub use mailbox::{MAIL_INTERVAL, Mailbox, Senders};
pub use odata_metadata::StoredMetadata;
pub use outcome::WriteOutcome;
pub use pruning::Pruning;
pub use receipts::BatchNumber;
pub use request::{Credential, Hold, Request, RequestStatus, StoredCall};
pub use time::{iso_second, iso_time, micros, now, parse_time};
pub use tokens::{TOKEN_PREFIX, Token, redact_tokens};
pub use undo_records::{UndoData, UndoRecord, UndoStatus};

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use arc_swap::ArcSwap;
use serde::de::DeserializeOwned;
use tokio::sync::{OnceCell, Semaphore};

use self::file::{FILE, Files, StateFile, cause_of};
use self::restore::Restores;
use self::room::Room;
use crate::call::Failure;
use crate::dialect::{Engine, StoreDialect};
use crate::sources::BACKGROUND;
use crate::sources::sql::{Database, InternalQuery};

/// The name of the state database in failures and in the log.
const NAME: &str = "state";
const TIMEOUT: Duration = Duration::from_secs(5);
const UPGRADE_INTERVAL: Duration = Duration::from_secs(10);
const MAX_LOOKUPS: usize = 4;
const MAX_SCANS: usize = 3;

pub struct Store {
    /// This is replaced when the server's password is rotated.
    database: ArcSwap<Database>,
    dialect: &'static dyn StoreDialect,
    /// This is `None` for a store on a server.
    file: Option<StateFile>,
    room: Room,
    restores: Restores,
    /// This is set once the tables exist, in a format that this version supports.
    ready: OnceCell<()>,
    /// This is set once the table of OAuth tokens exists too.
    ready_for_oauth: OnceCell<()>,
    /// This is set once the tables for the objects of an OData service exist too.
    ready_for_history: OnceCell<()>,
    /// This is set once the tables of format 6 exist too.
    ready_for_requests: OnceCell<()>,
    /// This is set once the tables of format 7 exist too.
    ready_for_grants: OnceCell<()>,
    /// This is set once the records of earlier formats have their outcomes.
    backfilled: OnceCell<()>,
    /// When the upgrade to format 7 was last tried for a sign-in or a grant.
    last_upgrade: AtomicI64,
    confirmation_key: OnceCell<aws_lc_rs::hmac::Key>,
    session_key: OnceCell<aws_lc_rs::hmac::Key>,
    key: OnceCell<StateKey>,
    lookups: Semaphore,
    scans: Semaphore,
    /// The name of this process's receipt, and the number of its last batch.
    process: String,
    last_batch: AtomicI64,
    has_failed_write: AtomicBool,
    pub mailbox: Mailbox,
}

pub enum PrepareError {
    NewerFormat(u64),
    Unavailable(String),
}

impl Store {
    /// Opens and creates nothing yet.
    pub fn in_folder(folder: &Path) -> Result<Self, String> {
        let database = Database::new(NAME, Engine::EMBEDDED, FILE, folder)?;
        Self::new(database, Some(StateFile::in_folder(folder)))
    }

    /// Connects to nothing yet. Paths in `url` are relative to `folder`.
    pub fn on_server(url: &str, folder: &Path) -> Result<Self, String> {
        Self::new(
            Database::new(NAME, Engine::STATE_SERVER, url, folder)?,
            None,
        )
    }

    fn new(database: Database, file: Option<StateFile>) -> Result<Self, String> {
        let Some(dialect) = database.dialect().store() else {
            return Err("this engine cannot store the state".into());
        };
        Ok(Self {
            database: ArcSwap::from_pointee(database),
            dialect,
            file,
            room: Room::default(),
            restores: Restores::default(),
            ready: OnceCell::new(),
            ready_for_oauth: OnceCell::new(),
            ready_for_history: OnceCell::new(),
            ready_for_requests: OnceCell::new(),
            ready_for_grants: OnceCell::new(),
            backfilled: OnceCell::new(),
            last_upgrade: AtomicI64::new(0),
            key: OnceCell::new(),
            confirmation_key: OnceCell::new(),
            session_key: OnceCell::new(),
            lookups: Semaphore::new(MAX_LOOKUPS),
            scans: Semaphore::new(MAX_SCANS),
            process: random_text::<8>(),
            last_batch: AtomicI64::new(0),
            has_failed_write: AtomicBool::new(false),
            mailbox: Mailbox::default(),
        })
    }

    /// Makes further connections with `url`, which must name the same database.
    pub fn use_url(&self, url: &str, folder: &Path) -> Result<(), String> {
        let database = Database::new(NAME, Engine::STATE_SERVER, url, folder)?;
        self.database.store(database.into());
        Ok(())
    }

    fn database(&self) -> Arc<Database> {
        self.database.load_full()
    }

    pub fn exists_in(folder: &Path) -> bool {
        folder.join(FILE).exists()
    }

    /// Use this only on a state that this process has not opened, because closing a file releases
    /// all the process's locks on it.
    pub fn is_read_only_in(folder: &Path) -> bool {
        Self::exists_in(folder)
            && std::fs::File::options()
                .write(true)
                .open(folder.join(FILE))
                .is_err()
    }

    /// Whether the folder has a state that only releases before format 3 have opened. This does not
    /// upgrade it.
    pub fn predates_format_3(folder: &Path) -> bool {
        Self::in_folder(folder).is_ok_and(|store| {
            let format =
                BACKGROUND.block_on(schema::stored_format(&store.database(), store.dialect));
            store.close();
            format.is_ok_and(|format| format < 3)
        })
    }

    /// Returns `None` for a store on a server.
    pub fn folder(&self) -> Option<&Path> {
        self.file.as_ref().map(|file| &*file.folder)
    }

    /// The file that preparing the store would create. Returns `None` if there is no such file to
    /// create.
    pub fn missing_file(&self) -> Option<PathBuf> {
        let file = self.folder()?.join(FILE);
        (!file.exists()).then_some(file)
    }

    /// Creates or upgrades the tables if needed. Every use calls this first, so a database that
    /// becomes available late is prepared then.
    pub async fn prepare(&self) -> Result<(), PrepareError> {
        self.prepare_once(&self.ready, schema::BASIC_FORMAT).await
    }

    async fn prepare_for_oauth(&self) -> Result<(), PrepareError> {
        self.prepare_once(&self.ready_for_oauth, schema::FORMAT_WITH_OAUTH)
            .await
    }

    async fn prepare_for_history(&self) -> Result<(), PrepareError> {
        self.prepare_once(&self.ready_for_history, schema::FORMAT_WITH_HISTORY)
            .await
    }

    async fn prepare_for_requests(&self) -> Result<(), PrepareError> {
        self.prepare_once(&self.ready_for_requests, schema::FORMAT_WITH_REQUESTS)
            .await
    }

    /// Anyone can cause this, and an upgrade that waits for a lock holds up every replica's writes.
    /// So one that has failed is not tried again at once.
    async fn prepare_for_grants(&self) -> Result<(), Failure> {
        if self.can_hold_grants().await? {
            return Ok(());
        }
        let last_attempt = self.last_upgrade.load(Relaxed);
        if now() < last_attempt + micros(UPGRADE_INTERVAL) {
            return Err(Self::unavailable("it could not be upgraded to format 7"));
        }
        self.last_upgrade.store(now(), Relaxed);
        self.prepare_once(&self.ready_for_grants, schema::FORMAT_WITH_GRANTS)
            .await
            .map_err(Self::unavailable)
    }

    async fn prepare_once(&self, done: &OnceCell<()>, format: u64) -> Result<(), PrepareError> {
        if let Some(file) = &self.file
            && file.verify().map_err(PrepareError::Unavailable)? == Files::Changed
        {
            let adopted = Box::pin(self.adopt(file)).await;
            adopted.map_err(PrepareError::Unavailable)?;
        }
        let preparing = done.get_or_try_init(async || {
            schema::prepare(&self.database(), self.dialect, self.folder(), format).await?;
            if let Some(file) = &self.file {
                file.remember_once();
            }
            Ok(())
        });
        let prepared = tokio::time::timeout(TIMEOUT, preparing).await;
        prepared
            .map_err(|_| PrepareError::Unavailable(format!("no answer within {TIMEOUT:?}")))?
            .copied()
    }

    /// Whether the state has format 7, with the grants and the journal's column `client`. A "no" is
    /// not remembered, because the state's owner can upgrade it at any time.
    pub async fn can_hold_grants(&self) -> Result<bool, Failure> {
        if self.ready_for_grants.initialized() {
            return Ok(true);
        }
        self.prepare().await.map_err(Self::unavailable)?;
        let found = schema::stored_format(&self.database(), self.dialect).await;
        let found = found.map_err(|failure| Self::unavailable(failure.for_operator()))?;
        let has_format = found >= schema::FORMAT_WITH_GRANTS;
        if has_format {
            // This fails only if another task is setting it.
            let _ = self.ready_for_grants.set(());
        }
        Ok(has_format)
    }

    pub fn unavailable(cause: impl ToString) -> Failure {
        Failure::SourceUnavailable {
            source: NAME.into(),
            cause: cause.to_string(),
        }
    }

    async fn select<T: DeserializeOwned>(&self, query: InternalQuery) -> Result<Vec<T>, Failure> {
        self.prepare().await.map_err(Self::unavailable)?;
        self.database()
            .select(query, TIMEOUT)
            .await
            .map_err(|failure| self.failure_of_store(&failure))
    }

    /// Finds a client, a sign-in or a grant. Anyone can ask for those with a made-up id, so only a
    /// few lookups run at once, and the journal keeps its connections.
    async fn look_up<T: DeserializeOwned>(
        &self,
        query: InternalQuery,
    ) -> Result<Option<T>, Failure> {
        self.prepare_for_grants().await?;
        let turn = tokio::time::timeout(TIMEOUT, self.lookups.acquire()).await;
        let _turn = turn.map_err(|_| Self::unavailable("too many lookups wait"))?;
        Ok(self.select(query).await?.pop())
    }

    /// Returns false, and changes nothing, if a statement that must affect a row did not.
    async fn change(&self, statements: Vec<InternalQuery>) -> Result<bool, Failure> {
        self.write(statements)
            .await
            .map_err(|failure| match failure {
                Failure::AfterWrite { failure, .. } => *failure,
                other => other,
            })
    }

    /// Makes a change that a caller asked for, so its failure reports whether the change may have
    /// been made.
    async fn write(&self, statements: Vec<InternalQuery>) -> Result<bool, Failure> {
        // A write with no record and no key must not need the store.
        if statements.is_empty() {
            return Ok(true);
        }
        self.prepare().await.map_err(Self::unavailable)?;
        self.end_write(self.database().change(statements, TIMEOUT).await)
    }

    fn end_write(&self, result: Result<(), Failure>) -> Result<bool, Failure> {
        let result = match result {
            Ok(()) => Ok(true),
            Err(Failure::NothingChanged) => return Ok(false),
            Err(failure @ Failure::AfterWrite { .. }) => {
                Err(self.failure_of_store(&failure).after_write(false))
            }
            Err(failure) => Err(self.failure_of_store(&failure)),
        };
        self.has_failed_write.store(result.is_err(), Relaxed);
        result
    }

    fn failure_of_store(&self, failure: &Failure) -> Failure {
        Self::unavailable(cause_of(failure, self.folder()))
    }
}

impl std::fmt::Display for PrepareError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::NewerFormat(found) => {
                let known = schema::FORMAT;
                write!(
                    formatter,
                    "it has format {found}, and this version of routegate \
                     knows only up to {known}; upgrade routegate"
                )
            }
            Self::Unavailable(cause) => formatter.write_str(cause),
        }
    }
}

/// Returns what the state keeps in place of a secret.
pub fn stored_digest(secret: impl AsRef<[u8]>) -> String {
    hex::encode(crate::plan::digest(secret))
}

/// Returns this many random bytes, in hex.
pub fn random_text<const BYTES: usize>() -> String {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).expect("the system gives random bytes");
    hex::encode(bytes)
}
