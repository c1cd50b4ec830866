//! Decides whether a SQLite state can be used after its files may have been restored or moved.

use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use tokio::time::{Instant, sleep_until};

use super::file::{Files, Fingerprint, StateFile};
use super::{Store, TIMEOUT, schema, stored_digest};
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

/// Changed files are opened only after this long without a change, because a copy takes time.
const QUIET_TIME: Duration = Duration::from_millis(500);
/// A database that takes longer to check is taken as sound.
const CHECK_TIME: Duration = Duration::from_secs(2);
const CORRUPT: &str = "is corrupt, perhaps because a backup was copied over it; \
    stop the gateway, and restore a backup with the `.restore` command of sqlite3";
const OTHER_STATE: &str =
    "was replaced by a state with other keys or another format; restart the gateway";

#[derive(Default)]
pub(super) struct Restores {
    /// How changed files last looked, and since when. The lock lets one task examine them.
    last_look: tokio::sync::Mutex<Option<(Fingerprint, Instant)>>,
    /// The digests of the stored keys that this process has in memory.
    keys: Mutex<Vec<String>>,
}

impl Restores {
    pub fn note_key(&self, secret: &str) {
        self.keys.lock().push(stored_digest(secret));
    }
}

impl Store {
    /// A server calls this before its first use of the store. A log that is already there may be left
    /// from a database that a backup has replaced. If that has corrupted the state, every use fails.
    pub async fn check_beside_log(&self) {
        if let Some(file) = self.file.as_ref().filter(|file| file.may_be_damaged())
            && self.finds_damage(file).await
        {
            file.refuse(CORRUPT);
        }
    }

    /// Goes on with files that have changed, or fails.
    pub(super) async fn adopt(&self, file: &StateFile) -> Result<(), String> {
        let mut last_look = self.restores.last_look.lock().await;
        if file.verify()? == Files::Same {
            return Ok(());
        }
        let fingerprint = file.fingerprint();
        last_look.take_if(|(seen, _)| *seen != fingerprint);
        let since = last_look.get_or_insert((fingerprint, Instant::now())).1;
        sleep_until(since + QUIET_TIME).await;
        if file.fingerprint() != fingerprint {
            let folder = file.folder.display();
            return Err(format!("the files in `{folder}` are being replaced"));
        }
        // The idle connections have pages of the earlier database in their caches.
        self.database().close();
        if self.finds_damage(file).await {
            return Err(file.refuse(CORRUPT));
        }
        match self.matches_memory().await {
            Ok(true) => file.remember(),
            Ok(false) => return Err(file.refuse(OTHER_STATE)),
            Err(failure) => return Err(super::cause_of(&failure, self.folder())),
        }
        Ok(())
    }

    /// Whether the database has the format and the keys that the process works with.
    async fn matches_memory(&self) -> Result<bool, Failure> {
        #[derive(Deserialize)]
        struct Row {
            secret: String,
        }
        let database = self.database();
        if schema::stored_format(&database, self.dialect).await? != schema::FORMAT {
            return Ok(false);
        }
        let query = InternalQuery::new("SELECT secret FROM routegate_keys", []);
        let rows: Vec<Row> = database.select(query, TIMEOUT).await?;
        let is_stored = |key: &String| rows.iter().any(|row| stored_digest(&row.secret) == *key);
        Ok(self.restores.keys.lock().iter().all(is_stored))
    }

    async fn finds_damage(&self, file: &StateFile) -> bool {
        let is_corrupt = self.is_corrupt().await;
        file.mark_damage(is_corrupt);
        is_corrupt
    }

    async fn is_corrupt(&self) -> bool {
        #[derive(Deserialize)]
        struct Row {
            quick_check: String,
        }
        let Some(queries) = self.dialect.file_queries() else {
            return false;
        };
        let query = InternalQuery::new(queries.quick_check, []);
        match self.database().select::<Row>(query, CHECK_TIME).await {
            Ok(rows) => rows.iter().any(|row| row.quick_check != "ok"),
            Err(failure) => failure.for_operator().contains(queries.corruption_message),
        }
    }
}
