//! Finds the caller of a grant. A grant stores who signed in and how, and no rights: those come
//! from the map at each call.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::grant_cache::Entry;
use super::{Accounts, AuthorizationServer, Person};
use crate::call::Failure;
use crate::plan::{Caller, CredentialKind, Plan, digest};
use crate::store::{Grant, Store, micros, now};

const IDENTITY: &str = "grants.identity";
/// A call waits no longer than this for its grant's last use to be stored.
const TOUCH_TIMEOUT: Duration = Duration::from_millis(200);

/// How a person has proved who they are.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Identity {
    /// The fingerprint of the user's password.
    Password(String),
    Provider(Person),
}

/// The authorization server, with the parts of its snapshot that decide who a grant's caller is.
#[derive(Clone, Copy)]
pub struct Grants<'a> {
    pub server: &'a AuthorizationServer,
    pub plan: &'a Plan,
    pub accounts: &'a Accounts,
    pub store: &'a Store,
}

impl Grants<'_> {
    /// Returns `None` if the token is unknown or expired, or if its grant gives nothing today.
    pub async fn by_access_token(self, token: &[u8]) -> Result<Option<Arc<Caller>>, Failure> {
        let arrived = Instant::now();
        match self
            .server
            .grants
            .get(&digest(token), self.server.revision, arrived)
        {
            Some(caller) => Ok(Some(caller)),
            None => Box::pin(self.look_up(token, arrived)).await,
        }
    }

    async fn look_up(self, token: &[u8], arrived: Instant) -> Result<Option<Arc<Caller>>, Failure> {
        let callers = self.server.grants.callers(self.store, arrived).await?;
        let (key, revision) = (digest(token), self.server.revision);
        if let Some(caller) = callers.get(&key, revision) {
            return Ok(Some(caller));
        }
        let known = callers.grant(&key);
        let was_known = known.is_some();
        let found = match known {
            None => self.read_grant(token).await?,
            known => known,
        };
        let Some((grant, until)) = found else {
            return Ok(None);
        };
        let Some(caller) = self.caller(&grant).await?.map(Arc::new) else {
            return Ok(None);
        };
        let entry = Entry {
            grant: grant.clone(),
            until: until.min(self.end_of(&grant)),
            caller: caller.clone(),
            revision,
        };
        callers.insert(key, entry);
        if !was_known {
            // The call does not depend on this, and a later one tries again.
            let _ = tokio::time::timeout(TOUCH_TIMEOUT, self.store.touch_grant(&grant)).await;
        }
        Ok(Some(caller))
    }

    /// Returns the token's grant, and the time until which it may be kept.
    async fn read_grant(self, token: &[u8]) -> Result<Option<(Arc<Grant>, i64)>, Failure> {
        let found = self.store.grant_of_access_token(token).await?;
        let valid = found.filter(|(_, expires)| now() < *expires);
        // The next lookup records the grant's use again.
        let next_lookup = now() + micros(Grant::LAST_USE_PRECISION);
        Ok(valid.map(|(grant, expires)| (Arc::new(grant), next_lookup.min(expires))))
    }

    /// Returns the grant's caller under this map. Returns `None` if the grant has ended, if it is
    /// for another resource, or if its person could not sign in as that caller today.
    pub async fn caller(self, grant: &Grant) -> Result<Option<Caller>, Failure> {
        if self.end_of(grant) <= now() || grant.resource != self.server.resource {
            return Ok(None);
        }
        let Some(identity) = self.identity(grant).await? else {
            return Ok(None);
        };
        let Some(mut caller) = self.person(&grant.caller, &identity).await? else {
            return Ok(None);
        };
        caller.rights.read_only |= grant.is_read_only();
        let id = grant.id.clone();
        caller.credential = if grant.is_console() {
            CredentialKind::Console { grant: id }
        } else {
            let client = grant.client_label();
            CredentialKind::Grant { id, client }
        };
        Ok(Some(caller))
    }

    /// Returns the caller with this name, if the identity still proves that name.
    pub async fn person(self, name: &str, identity: &Identity) -> Result<Option<Caller>, Failure> {
        let caller = match identity {
            // A provider may ask for a second factor, which this person has not given.
            Identity::Password(_) if self.server.provider.is_some() => None,
            Identity::Password(fingerprint) => {
                let current = self.accounts.password_fingerprint(name).await?;
                let user = self.plan.user(name);
                user.filter(|_| current.as_ref() == Some(fingerprint))
                    .map(|user| Caller::clone(&user.caller))
            }
            Identity::Provider(person) => {
                let provider = self.server.provider.as_ref();
                provider.and_then(|provider| provider.caller(person, self.plan))
            }
        };
        Ok(caller.filter(|caller| caller.name.as_deref() == Some(name)))
    }

    /// A shorter `grant_lifetime` applies to the grants that exist, and a longer one does not.
    pub fn end_of(self, grant: &Grant) -> i64 {
        let by_the_map = grant.created + micros(self.server.grant_lifetime);
        grant.expires.min(by_the_map)
    }

    /// Returns `None` if the identity was encrypted with another `state.key`.
    pub async fn identity(self, grant: &Grant) -> Result<Option<Identity>, Failure> {
        let key = self.store.key().await?;
        Ok(key.decrypt(IDENTITY, &grant.id, &grant.identity).ok())
    }

    pub async fn set_identity(self, grant: &mut Grant, identity: &Identity) -> Result<(), Failure> {
        let key = self.store.key().await?;
        grant.identity = key.encrypt(IDENTITY, &grant.id, identity)?;
        Ok(())
    }
}
