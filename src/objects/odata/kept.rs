//! Keeps a service's fetched metadata in memory across reloads, and in the state across starts.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use tokio::task::JoinHandle;
use tokio::time::timeout_at;

use crate::call::Failure;
use crate::plan::{Deadline, Digest};
use crate::sources::BACKGROUND;
use crate::sources::http::Service;
use crate::sources::odata::{Schema, metadata};
use crate::store::{Store, StoredMetadata, micros, now};
use crate::trace;

/// An older copy is still used, while a new one is fetched.
const MAX_AGE: Duration = Duration::from_secs(3600);
/// After a fetch, the base rests this many times as long as the fetch took.
const REST_FACTOR: u32 = 4;
const MIN_REST: Duration = Duration::from_secs(2);
const MIN_REST_AFTER_FAILURE: Duration = Duration::from_secs(30);

/// What a fetch needs, and keeps after the call that began it has ended.
pub trait Errand: Send + Sync + 'static {
    /// The service, with the credentials of the caller who needs the metadata.
    fn service(&self) -> &Service;
    fn store(&self) -> &Store;
    fn notice(&self, text: &str);
}

/// The metadata of each address. The references are weak, so that it is freed with the last
/// snapshot that has that address.
#[derive(Default)]
pub struct KeptMetadata(Mutex<HashMap<Digest, Weak<Kept>>>);

/// The metadata of one address.
pub struct Kept {
    address: Digest,
    latest: Mutex<Option<Dated>>,
    /// A fetch holds this lock. The value is the time before which no refresh begins.
    turn: Arc<tokio::sync::Mutex<Instant>>,
}

struct Dated {
    schema: Arc<Schema>,
    /// In microseconds since 1970.
    fetched_at: i64,
}

impl KeptMetadata {
    pub fn of(&self, service: &Service) -> Arc<Kept> {
        let address = service.address_digest();
        let mut all = self.0.lock();
        if let Some(kept) = all.get(&address).and_then(Weak::upgrade) {
            return kept;
        }
        let kept = Arc::new(Kept {
            address,
            latest: Mutex::default(),
            turn: Arc::new(Instant::now().into()),
        });
        all.retain(|_, kept| kept.strong_count() > 0);
        all.insert(address, Arc::downgrade(&kept));
        kept
    }

    /// Waits for the fetches that are running, so that the next process finds their results.
    pub async fn finish(&self) {
        let all: Vec<_> = self.0.lock().values().filter_map(Weak::upgrade).collect();
        for kept in all {
            drop(kept.turn.lock().await);
        }
    }
}

impl Kept {
    /// Returns the copy that is in memory.
    pub fn current(&self) -> Option<Arc<Schema>> {
        Some(self.latest.lock().as_ref()?.schema.clone())
    }

    /// Waits for a copy if there is none in memory. The fetch goes on if the call's time ends first.
    pub async fn obtain(
        self: &Arc<Self>,
        errand: &Arc<dyn Errand>,
        deadline: Deadline,
    ) -> Result<(), Failure> {
        if self.current().is_none() {
            let first = async {
                // If the fetch before this one has failed, this caller's credentials may do better.
                let turn = self.turn.clone().lock_owned().await;
                if self.current().is_some() {
                    return Ok(());
                }
                let updated = self.update(turn, errand).await;
                updated.map_err(Failure::internal)?
            };
            let waited = timeout_at(deadline.with_a_tenth_to_spare().into(), first).await;
            waited.map_err(|_| Failure::MetadataPending {
                source: errand.service().name().into(),
            })??;
        }
        if self.fetched_at().is_some_and(is_old) {
            self.refresh(errand);
        }
        Ok(())
    }

    /// Waits for a newer copy, and returns whether one has come.
    pub async fn renew(self: &Arc<Self>, errand: &Arc<dyn Errand>, deadline: Deadline) -> bool {
        let Some(refresh) = self.refresh(errand) else {
            return false;
        };
        let waited = timeout_at(deadline.with_a_tenth_to_spare().into(), refresh).await;
        matches!(waited, Ok(Ok(Ok(()))))
    }

    fn fetched_at(&self) -> Option<i64> {
        Some(self.latest.lock().as_ref()?.fetched_at)
    }

    /// Begins to look for a newer copy, unless a fetch is running or has just ended.
    fn refresh(
        self: &Arc<Self>,
        errand: &Arc<dyn Errand>,
    ) -> Option<JoinHandle<Result<(), Failure>>> {
        let turn = self.turn.clone().try_lock_owned().ok()?;
        (*turn <= Instant::now()).then(|| self.update(turn, errand))
    }

    /// Takes a newer copy from the state, where another process may have put it, or else fetches one.
    fn update(
        self: &Arc<Self>,
        mut turn: OwnedMutexGuard<Instant>,
        errand: &Arc<dyn Errand>,
    ) -> JoinHandle<Result<(), Failure>> {
        let (kept, errand) = (self.clone(), errand.clone());
        BACKGROUND.spawn(trace::carry(async move {
            if kept.load(errand.store()).await.is_some() {
                return Ok(());
            }
            let started = Instant::now();
            let fetched = kept.fetch(&*errand).await;
            let least = match fetched {
                Ok(()) => MIN_REST,
                // One caller's wrong password must not keep the others waiting.
                Err(Failure::UpstreamFailed { .. }) => return fetched,
                Err(_) => MIN_REST_AFTER_FAILURE,
            };
            *turn = Instant::now() + least.max(started.elapsed() * REST_FACTOR);
            fetched
        }))
    }

    /// A state that is down, or a copy that is damaged, only costs a fetch.
    async fn load(&self, store: &Store) -> Option<()> {
        let stored = store.odata_metadata(&self.address).await.ok()??;
        let StoredMetadata { fetched_at, packed } = stored;
        let known = self.fetched_at();
        if known.is_some_and(|known| known >= fetched_at || is_old(fetched_at)) {
            return None;
        }
        let schema = metadata::unpack(packed).await.ok()?.into();
        *self.latest.lock() = Some(Dated { schema, fetched_at });
        Some(())
    }

    async fn fetch(&self, errand: &dyn Errand) -> Result<(), Failure> {
        let service = errand.service();
        let source = service.name();
        let fetched = metadata::fetch(service).await;
        let metadata::Fetched { schema, packed } = fetched.map_err(|unanswered| {
            let cause = format!("its metadata cannot be fetched: {}", unanswered.cause);
            // There may be no call left to report it.
            errand.notice(&format!("the source `{source}` is unavailable: {cause}"));
            let source = source.into();
            match unanswered.status {
                status @ Some(401 | 403) => Failure::UpstreamFailed {
                    source,
                    status,
                    cause,
                    retry_after: None,
                },
                _ => Failure::SourceUnavailable { source, cause },
            }
        })?;
        let (schema, fetched_at) = (schema.into(), now());
        *self.latest.lock() = Some(Dated { schema, fetched_at });
        let stored = StoredMetadata { fetched_at, packed };
        if let Err(failure) = errand
            .store()
            .keep_odata_metadata(&self.address, &stored)
            .await
        {
            let cause = failure.for_operator();
            errand.notice(&format!(
                "the metadata of `{source}` is kept only in memory: {cause}"
            ));
        }
        Ok(())
    }
}

/// A time far ahead comes from a wrong clock, and must not keep a copy for ever.
fn is_old(fetched_at: i64) -> bool {
    now().abs_diff(fetched_at) > micros(MAX_AGE).unsigned_abs()
}
