//! An issuer's public keys, read again as they age and whenever a token names a new one.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header};
use serde_json::{Value, json};

use crate::call::Failure;
use crate::files;
use crate::plan::{Deadline, Method};
use crate::sources::http::{Request, Service};

const SOURCE_NAME: &str = "auth.jwt";
/// However many tokens name unknown keys, the issuer is asked no more often than this.
const MIN_READ_INTERVAL: Duration = Duration::from_secs(1);
const URL_REFRESH_INTERVAL: Duration = Duration::from_secs(60);
/// How long old keys serve while the issuer cannot be reached.
const MAX_STALE_AGE: Duration = Duration::from_secs(60 * 60);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_KEY_SET_BYTES: usize = 1 << 20;

#[derive(Clone, PartialEq, Eq)]
pub enum KeysLocation {
    Url(String),
    File(PathBuf),
}

pub struct Keys {
    pub location: KeysLocation,
    cached: ArcSwapOption<(Instant, Vec<Key>)>,
    /// When the last reading ended, and why it failed if it did.
    last_read: tokio::sync::Mutex<Option<(Instant, Option<String>)>>,
}

struct Key {
    jwk: Value,
    key: DecodingKey,
}

impl Keys {
    pub fn new(location: KeysLocation) -> Self {
        Self {
            location,
            cached: ArcSwapOption::empty(),
            last_read: tokio::sync::Mutex::default(),
        }
    }

    /// The keys that may have signed a token with this header.
    pub async fn matching(&self, header: &Header) -> Result<Vec<DecodingKey>, Failure> {
        let arrived = Instant::now();
        let refresh_interval = if let KeysLocation::Url(_) = self.location {
            URL_REFRESH_INTERVAL
        } else {
            MIN_READ_INTERVAL
        };
        let matching_keys_within = |age| {
            let cached = self
                .cached
                .load_full()
                .filter(|cached| cached.0.elapsed() < age);
            cached
                .iter()
                .flat_map(|cached| &cached.1)
                .filter(|key| key.matches(header))
                .map(|key| key.key.clone())
                .collect::<Vec<_>>()
        };
        let keys = matching_keys_within(refresh_interval);
        if !keys.is_empty() {
            return Ok(keys);
        }
        // Whoever has an old key to go on with does not queue for the issuer.
        let has_old_key = !matching_keys_within(MAX_STALE_AGE).is_empty();
        let mut last = match self.last_read.try_lock() {
            Ok(last)
                if !has_old_key
                    || last.as_ref().is_none_or(|(ended, failed)| {
                        failed.is_none() || ended.elapsed() > refresh_interval
                    }) =>
            {
                last
            }
            _ if has_old_key => return Ok(matching_keys_within(MAX_STALE_AGE)),
            _ => self.last_read.lock().await,
        };
        if last.as_ref().is_none_or(|(ended, _)| *ended < arrived) {
            tokio::time::sleep(last.as_ref().map_or(Duration::ZERO, |(ended, _)| {
                MIN_READ_INTERVAL.saturating_sub(ended.elapsed())
            }))
            .await;
            let read = self
                .read()
                .await
                .map(|keys| self.cached.store(Some(Arc::new((Instant::now(), keys)))));
            *last = Some((Instant::now(), read.err()));
        }
        match (matching_keys_within(MAX_STALE_AGE), &*last) {
            (keys, Some((_, Some(cause)))) if keys.is_empty() => Err(Failure::SourceUnavailable {
                source: SOURCE_NAME.into(),
                cause: cause.clone(),
            }),
            (keys, _) => Ok(keys),
        }
    }

    async fn read(&self) -> Result<Vec<Key>, String> {
        let bytes = match &self.location {
            KeysLocation::File(path) => files::read(path)
                .map_err(|error| format!("cannot read `{}`: {error}", path.display()))?,
            KeysLocation::Url(url) => {
                let issuer = Service::new(SOURCE_NAME, url, &[], Vec::new())?;
                let request = Request {
                    method: Method::Get,
                    path: String::new(),
                    query: issuer.query().into(),
                    headers: Vec::new(),
                    body: None,
                };
                issuer
                    .send(
                        request,
                        false,
                        MAX_KEY_SET_BYTES,
                        Deadline::after(FETCH_TIMEOUT),
                    )
                    .await
                    .map_err(|failure| failure.for_operator())?
                    .body
            }
        };
        let set: Value =
            serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).unwrap_or_default();
        let jwks = set["keys"]
            .as_array()
            .ok_or("the key set is not JSON with a list `keys`")?;
        // A key of a kind that is not known here spoils none of the others.
        let parse_key = |jwk: &Value| {
            Some(Key {
                key: DecodingKey::from_jwk(&serde_json::from_value(jwk.clone()).ok()?).ok()?,
                jwk: jwk.clone(),
            })
        };
        Ok(jwks
            .iter()
            .filter_map(parse_key)
            .filter(|key| key.key.family() != AlgorithmFamily::Hmac)
            .collect())
    }
}

impl Key {
    fn matches(&self, header: &Header) -> bool {
        let allows =
            |field: &str, wanted: Value| self.jwk.get(field).is_none_or(|actual| *actual == wanted);
        self.key.family() == header.alg.family()
            && allows("alg", json!(header.alg))
            && allows("use", json!("sig"))
            && header
                .kid
                .as_ref()
                .is_none_or(|id| allows("kid", json!(id)))
    }
}
