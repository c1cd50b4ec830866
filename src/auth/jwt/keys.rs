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

const NAME: &str = "auth.jwt";
/// However many tokens name unknown keys, the issuer is asked no more often than this.
const PAUSE: Duration = Duration::from_secs(1);
const FRESH_FROM_URL: Duration = Duration::from_secs(60);
/// How long old keys serve while the issuer cannot be reached.
const USABLE: Duration = Duration::from_secs(60 * 60);
const PATIENCE: Duration = Duration::from_secs(5);
const LARGEST: usize = 1 << 20;

#[derive(Clone, PartialEq, Eq)]
pub enum KeysLocation {
    Url(String),
    File(PathBuf),
}

pub struct Keys {
    pub location: KeysLocation,
    known: ArcSwapOption<(Instant, Vec<Key>)>,
    /// When the last reading ended, and why it failed if it did.
    reading: tokio::sync::Mutex<Option<(Instant, Option<String>)>>,
}

struct Key {
    written: Value,
    key: DecodingKey,
}

impl Keys {
    pub fn new(location: KeysLocation) -> Self {
        Self {
            location,
            known: ArcSwapOption::empty(),
            reading: tokio::sync::Mutex::default(),
        }
    }

    /// The keys that may have signed a token with this header.
    pub async fn fitting(&self, header: &Header) -> Result<Vec<DecodingKey>, Failure> {
        let arrived = Instant::now();
        let fresh = if let KeysLocation::Url(_) = self.location {
            FRESH_FROM_URL
        } else {
            PAUSE
        };
        let no_older_than = |age| {
            let known = self
                .known
                .load_full()
                .filter(|known| known.0.elapsed() < age);
            known
                .iter()
                .flat_map(|known| &known.1)
                .filter(|key| key.fits(header))
                .map(|key| key.key.clone())
                .collect::<Vec<_>>()
        };
        let keys = no_older_than(fresh);
        if !keys.is_empty() {
            return Ok(keys);
        }
        // Whoever has an old key to go on with does not queue for the issuer.
        let has_old_key = !no_older_than(USABLE).is_empty();
        let mut last = match self.reading.try_lock() {
            Ok(last)
                if !has_old_key
                    || last.as_ref().is_none_or(|(ended, failed)| {
                        failed.is_none() || ended.elapsed() > fresh
                    }) =>
            {
                last
            }
            _ if has_old_key => return Ok(no_older_than(USABLE)),
            _ => self.reading.lock().await,
        };
        if last.as_ref().is_none_or(|(ended, _)| *ended < arrived) {
            tokio::time::sleep(last.as_ref().map_or(Duration::ZERO, |(ended, _)| {
                PAUSE.saturating_sub(ended.elapsed())
            }))
            .await;
            let read = self
                .read()
                .await
                .map(|keys| self.known.store(Some(Arc::new((Instant::now(), keys)))));
            *last = Some((Instant::now(), read.err()));
        }
        match (no_older_than(USABLE), &*last) {
            (keys, Some((_, Some(cause)))) if keys.is_empty() => Err(Failure::SourceUnavailable {
                source: NAME.into(),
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
                let issuer = Service::new(NAME, url, &[], Vec::new())?;
                let request = Request {
                    method: Method::Get,
                    path: String::new(),
                    query: issuer.query().into(),
                    headers: Vec::new(),
                    body: None,
                };
                issuer
                    .send(request, false, LARGEST, Deadline::after(PATIENCE))
                    .await
                    .map_err(|failure| failure.for_operator())?
                    .body
            }
        };
        let set: Value =
            serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).unwrap_or_default();
        let written = set["keys"]
            .as_array()
            .ok_or("the key set is not JSON with a list `keys`")?;
        // A key of a kind that is not known here spoils none of the others.
        let read = |written: &Value| {
            Some(Key {
                key: DecodingKey::from_jwk(&serde_json::from_value(written.clone()).ok()?).ok()?,
                written: written.clone(),
            })
        };
        Ok(written
            .iter()
            .filter_map(read)
            .filter(|key| key.key.family() != AlgorithmFamily::Hmac)
            .collect())
    }
}

impl Key {
    fn fits(&self, header: &Header) -> bool {
        let allows =
            |field: &str, wanted: Value| self.written.get(field).is_none_or(|own| *own == wanted);
        self.key.family() == header.alg.family()
            && allows("alg", json!(header.alg))
            && allows("use", json!("sig"))
            && header
                .kid
                .as_ref()
                .is_none_or(|id| allows("kid", json!(id)))
    }
}
