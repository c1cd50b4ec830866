//! One renewal: it takes the token that another replica has stored, or gets a new one and stores it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::endpoint::Endpoint;
use super::lease::{GrantStore, Lease, Slot, Turn};
use super::settings::Settings;
use crate::call::Failure;
use crate::plan::Digest;
use crate::sources::cipher;
use crate::sources::http::access_token::AccessToken;

/// The record of client credentials is deleted after this, since a new token can always be had.
const KEEP_CLIENT_TOKENS_FOR: Duration = Duration::from_hours(30 * 24);

pub struct Renewer {
    pub source: String,
    endpoint: Endpoint,
    slot: Slot,
    key: Digest,
    token_name: String,
    configured_refresh_token: Option<String>,
}

/// The stored tokens of a grant, as they are before encryption.
#[derive(Default, Serialize, Deserialize)]
struct Tokens {
    /// This is `None` until the server has replaced the configured one.
    refresh_token: Option<String>,
    access_tokens: BTreeMap<String, AccessToken>,
}

pub struct Renewal {
    /// The error says why the token endpoint gave no token.
    pub token: Result<AccessToken, String>,
    pub unsaved: Option<Unsaved>,
}

/// A rotated refresh token that the store could not take. The lease stays taken until it has, so
/// that no renewal sends the spent one.
pub struct Unsaved {
    lease: Lease,
    tokens: String,
}

impl Renewer {
    pub fn new(
        settings: &Settings,
        identity: &[u8],
        store: Arc<dyn GrantStore>,
    ) -> Result<Self, String> {
        let has_refresh_token = settings.refresh_token.is_some();
        Ok(Self {
            source: settings.source.clone(),
            endpoint: Endpoint::new(settings)?,
            slot: Slot {
                store,
                id: settings.record_id(identity),
                keep_for: (!has_refresh_token).then_some(KEEP_CLIENT_TOKENS_FOR),
            },
            key: settings.record_key(identity),
            token_name: settings.token_name(),
            configured_refresh_token: settings.refresh_token.clone(),
        })
    }

    /// `refused` is the token that the service has refused, if that is the reason. This fails if
    /// the store is away, and then it has asked the token endpoint for nothing.
    pub async fn renew(&self, refused: Option<&AccessToken>) -> Result<Renewal, Failure> {
        let is_usable = |token: &AccessToken| {
            let replaces =
                |refused: &AccessToken| token.value != refused.value && token.is_surely_alive();
            !token.is_due() && refused.is_none_or(replaces)
        };
        let find = |stored: &str| {
            let token = self.decrypt(stored).access_tokens.remove(&self.token_name);
            token.filter(is_usable)
        };
        let token = match self.slot.wait_for_turn(find).await {
            Ok(Turn::Found(token)) => Ok(token),
            Ok(Turn::Mine(lease)) => return Ok(self.renew_under(lease).await),
            // Only the store knows the latest refresh token.
            Err(failure) if self.configured_refresh_token.is_some() => return Err(failure),
            // Client credentials are not spent by use, so each replica can get its own token.
            Err(_) => self.endpoint.ask(None).await.access_token,
        };
        Ok(Renewal {
            token,
            unsaved: None,
        })
    }

    async fn renew_under(&self, lease: Lease) -> Renewal {
        let mut tokens = self.decrypt(&lease.tokens);
        let configured = self.configured_refresh_token.as_deref();
        let sent = tokens.refresh_token.as_deref().or(configured);
        let issued = lease.hold_during(self.endpoint.ask(sent)).await;

        let is_new = |token: &String| sent.is_some_and(|sent| sent != token);
        let rotated = issued.refresh_token.filter(is_new);
        let has_rotated = rotated.is_some();
        tokens.refresh_token = rotated.or(tokens.refresh_token);
        tokens.access_tokens.retain(|_, token| !token.is_due());
        if let Ok(token) = &issued.access_token {
            let name = self.token_name.clone();
            tokens.access_tokens.insert(name, token.clone());
        }

        let has_news = has_rotated || issued.access_token.is_ok();
        let unsaved = match self.encrypt(&tokens).filter(|_| has_news) {
            Some(tokens) => {
                let is_saved = lease.save(&tokens).await.is_ok();
                (has_rotated && !is_saved).then_some(Unsaved { lease, tokens })
            }
            None => {
                // If this fails, the lease is soon taken over.
                let _ = lease.release().await;
                None
            }
        };
        Renewal {
            token: issued.access_token,
            unsaved,
        }
    }

    fn encrypt(&self, tokens: &Tokens) -> Option<String> {
        cipher::encrypt(&self.key, serde_json::to_vec(tokens).ok()?)
    }

    /// A record that is empty or damaged has no tokens.
    fn decrypt(&self, stored: &str) -> Tokens {
        let json = cipher::decrypt(&self.key, stored).unwrap_or_default();
        serde_json::from_slice(&json).unwrap_or_default()
    }
}

impl Unsaved {
    pub async fn save_eventually(self) {
        self.lease.save_eventually(&self.tokens).await;
    }
}
