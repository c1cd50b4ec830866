//! The public keys of a JWT issuer. They are read again when they get old, and when a token names
//! an unknown key.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;
use serde_json::Value;

use super::signature::PublicKey;
use super::token::SignedToken;
use crate::call::Failure;
use crate::disk;
use crate::memory::Account;
use crate::plan::{Deadline, Method};
use crate::sources::http::{Request, Service, Settings, Terms, Transport};

const SOURCE_NAME: &str = "auth.jwt";
/// The keys are read no more often than this, however many tokens name unknown keys.
const MIN_READ_INTERVAL: Duration = Duration::from_secs(1);
const URL_REFRESH_INTERVAL: Duration = Duration::from_secs(60);
/// How long old keys stay in use while the issuer cannot be reached.
const MAX_STALE_AGE: Duration = Duration::from_secs(60 * 60);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_KEY_SET_BYTES: usize = 1 << 20;

/// Where the issuer's JSON Web Key Set is read from.
#[derive(Clone, PartialEq, Eq)]
pub enum KeysLocation {
    Url(String),
    File(PathBuf),
}

/// A cache of one issuer's keys.
pub struct IssuerKeys {
    pub location: KeysLocation,
    cached: ArcSwapOption<CachedKeys>,
    /// The lock also allows only one read at a time.
    last_read: tokio::sync::Mutex<Option<ReadAttempt>>,
}

struct CachedKeys {
    read_at: Instant,
    keys: Vec<Arc<PublicKey>>,
}

struct ReadAttempt {
    ended: Instant,
    error: Option<String>,
}

/// Keeps the issuer's keys across each reload that leaves their location the same.
#[derive(Default)]
pub struct KeysCache(parking_lot::Mutex<Weak<IssuerKeys>>);

impl KeysCache {
    pub(super) fn get(&self, location: KeysLocation) -> Arc<IssuerKeys> {
        let mut current = self.0.lock();
        let keys = current
            .upgrade()
            .filter(|keys| keys.location == location)
            .unwrap_or_else(|| Arc::new(IssuerKeys::new(location)));
        *current = Arc::downgrade(&keys);
        keys
    }
}

impl IssuerKeys {
    pub fn new(location: KeysLocation) -> Self {
        Self {
            location,
            cached: ArcSwapOption::empty(),
            last_read: tokio::sync::Mutex::default(),
        }
    }

    /// Returns the keys that may have signed the token.
    pub async fn matching(&self, token: &SignedToken<'_>) -> Result<Vec<Arc<PublicKey>>, Failure> {
        let arrived = Instant::now();
        let refresh_interval = if let KeysLocation::Url(_) = self.location {
            URL_REFRESH_INTERVAL
        } else {
            MIN_READ_INTERVAL
        };
        let keys = self.cached_matching(token, refresh_interval);
        if !keys.is_empty() {
            return Ok(keys);
        }

        // A caller whose token matches an old key does not wait in line for the issuer, and does
        // not retry a read that failed recently.
        let old_keys = || self.cached_matching(token, MAX_STALE_AGE);
        let has_old_key = !old_keys().is_empty();
        let failed_recently =
            |read: &ReadAttempt| read.error.is_some() && read.ended.elapsed() <= refresh_interval;
        let mut last_read = match self.last_read.try_lock() {
            Ok(last_read) if !has_old_key || !last_read.as_ref().is_some_and(failed_recently) => {
                last_read
            }
            _ if has_old_key => return Ok(old_keys()),
            _ => self.last_read.lock().await,
        };
        if last_read.as_ref().is_none_or(|read| read.ended < arrived) {
            let pause = match &*last_read {
                Some(read) => MIN_READ_INTERVAL.saturating_sub(read.ended.elapsed()),
                None => Duration::ZERO,
            };
            tokio::time::sleep(pause).await;
            let error = self.refresh().await.err();
            *last_read = Some(ReadAttempt {
                ended: Instant::now(),
                error,
            });
        }

        let keys = self.cached_matching(token, MAX_STALE_AGE);
        let error = last_read.as_ref().and_then(|read| read.error.as_ref());
        match error {
            Some(cause) if keys.is_empty() => Err(Failure::SourceUnavailable {
                source: SOURCE_NAME.into(),
                cause: cause.clone(),
            }),
            _ => Ok(keys),
        }
    }

    /// Returns the cached keys that match the token, or no keys if the cache is too old.
    fn cached_matching(&self, token: &SignedToken<'_>, max_age: Duration) -> Vec<Arc<PublicKey>> {
        match self.cached.load_full() {
            Some(cached) if cached.read_at.elapsed() < max_age => cached
                .keys
                .iter()
                .filter(|key| token.may_be_signed_by(key))
                .cloned()
                .collect(),
            _ => Vec::new(),
        }
    }

    async fn refresh(&self) -> Result<(), String> {
        let keys = self.read().await?;
        let read_at = Instant::now();
        self.cached
            .store(Some(Arc::new(CachedKeys { read_at, keys })));
        Ok(())
    }

    async fn read(&self) -> Result<Vec<Arc<PublicKey>>, String> {
        let bytes = match &self.location {
            KeysLocation::File(path) => disk::read(path)
                .map_err(|error| format!("cannot read `{}`: {error}", path.display()))?,
            KeysLocation::Url(url) => {
                let issuer = Service::new(
                    SOURCE_NAME,
                    &Settings::of_url(url.as_str().into()),
                    None,
                    Transport::default(),
                )?;
                let request = Request {
                    method: Method::Get,
                    path: String::new(),
                    is_path_absolute: false,
                    query: issuer.query().into(),
                    headers: Vec::new(),
                    body: None,
                };
                let terms = Terms {
                    memory: Account::UNCOUNTED,
                    packs_body: false,
                    caller: SOURCE_NAME,
                    writes: false,
                    max_bytes: MAX_KEY_SET_BYTES,
                    deadline: Deadline::after(FETCH_TIMEOUT),
                };
                let answer = issuer.send(&request, terms).await;
                answer
                    .and_then(|answer| issuer.check_status(&answer, false).map(|()| answer.body))
                    .map_err(|failure| failure.for_operator())?
            }
        };
        let set: Value =
            serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).unwrap_or_default();
        let jwks = set["keys"]
            .as_array()
            .ok_or("the key set is not JSON with a list `keys`")?;
        // A key of an unsupported type is skipped, so that the other keys still work.
        let keys = jwks.iter().filter_map(PublicKey::from_jwk);
        Ok(keys.map(Arc::new).collect())
    }
}
