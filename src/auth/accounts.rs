//! The tokens and passwords of the users that a map declares.

use std::collections::HashMap;
use std::sync::Arc;

use argon2::password_hash::phc::PasswordHash;
use argon2::{Algorithm, Argon2, Params, PasswordVerifier, Version};
use dashmap::DashMap;
use tokio::sync::Semaphore;

use super::AuthState;
use crate::call::Failure;
use crate::diagnostic::{Report, Spanned};
use crate::plan::{Caller, Digest, Password, Plan, Setting, User, digest, token_digest};
use crate::sources::Environment;

/// This many Argon2 checks take about a second.
const MAX_HASHING_QUEUE_LENGTH: usize = 48;

/// The credentials that one snapshot accepts, each with its caller.
pub struct Accounts {
    tokens: HashMap<Digest, Arc<Caller>>,
    passwords: HashMap<String, (Password, Arc<Caller>)>,
    /// The digest of each user's password once it has passed Argon2. Basic authentication sends the
    /// password with every request.
    verified: DashMap<String, Digest>,
    fingerprints: DashMap<String, String>,
    /// A hash that is checked for an unknown name, so that the response time does not reveal which
    /// names exist.
    decoy: Option<Box<PasswordHash>>,
    hashing_lock: Arc<Semaphore>,
    hashing_queue: Semaphore,
}

impl Accounts {
    /// Reads each user's credentials, and reports those that are unusable or shared.
    pub fn bind(
        plan: &Plan,
        state: &AuthState,
        environment: &mut Environment,
        report: &mut Report,
    ) -> Self {
        let mut owners = HashMap::new();
        let mut shared = Vec::new();
        let mut passwords = HashMap::new();
        for user in &plan.users {
            let dev_token = state.dev_token(&user.name);
            let mut reader = CredentialReader {
                user,
                environment,
                report,
                has_dev_token: dev_token.is_some(),
            };
            let token = reader.read("token", user.token.as_ref(), token_digest);
            if let Some(password) = reader.read("password", user.password.as_ref(), Password::parse)
            {
                passwords.insert(user.name.value.clone(), (password, user.caller.clone()));
            }
            for token in token.into_iter().chain(dev_token.map(digest)) {
                if let Some(first) = owners.insert(token, user) {
                    shared.push((token, user, first));
                }
            }
        }
        for (token, user, first) in shared {
            owners.remove(&token);
            // An error would keep every user's old credentials in use.
            if !environment.follows_only_users() {
                user.report_shared_token(first, report);
            }
        }
        Self {
            tokens: owners
                .into_iter()
                .map(|(token, user)| (token, user.caller.clone()))
                .collect(),
            decoy: passwords.values().find_map(|(password, _)| match password {
                Password::Argon2(hash) => Some(hash.clone()),
                Password::Plain(_) => None,
            }),
            passwords,
            verified: DashMap::new(),
            fingerprints: DashMap::new(),
            hashing_lock: state.hashing_lock.clone(),
            hashing_queue: Semaphore::new(MAX_HASHING_QUEUE_LENGTH),
        }
    }

    pub fn accepts_passwords(&self) -> bool {
        !self.passwords.is_empty()
    }

    pub fn by_token(&self, token: &[u8]) -> Option<Arc<Caller>> {
        self.by_token_digest(&digest(token))
    }

    pub fn by_token_digest(&self, digest: &Digest) -> Option<Arc<Caller>> {
        self.tokens.get(digest).cloned()
    }

    pub fn has_token(&self, user: &str) -> bool {
        let mut owners = self.tokens.values();
        owners.any(|owner| owner.name.as_deref() == Some(user))
    }

    pub fn has_password(&self, user: &str) -> bool {
        self.passwords.contains_key(user)
    }

    /// Returns a text that changes when the user's password does, or `None` if the user has no
    /// password. It may be stored: guessing the password from it is as slow as from an Argon2 hash.
    pub async fn password_fingerprint(&self, name: &str) -> Result<Option<String>, Failure> {
        if let Some(known) = self.fingerprints.get(name) {
            return Ok(Some(known.clone()));
        }
        let fingerprint = match self.passwords.get(name) {
            None => return Ok(None),
            Some((Password::Argon2(hash), _)) => digest(hash.to_string()),
            Some((Password::Plain(password), _)) => {
                let (password, salt) = (*password, digest(name));
                let lock = self.hashing_lock.clone().acquire_owned().await;
                let hash = move || {
                    let (_lock, mut output) = (lock, Digest::default());
                    // Stored grants depend on these numbers, so they are not the crate's defaults.
                    let params = Params::new(19 << 10, 2, 1, None)?;
                    Argon2::new(Algorithm::Argon2id, Version::V0x13, params)
                        .hash_password_into(&password, &salt, &mut output)
                        .map(|()| output)
                };
                let hashed = tokio::task::spawn_blocking(hash).await;
                hashed
                    .map_err(Failure::internal)?
                    .map_err(Failure::internal)?
            }
        };
        let fingerprint = hex::encode(fingerprint);
        self.fingerprints.insert(name.into(), fingerprint.clone());
        Ok(Some(fingerprint))
    }

    /// Returns `None` if the name is unknown or the password is wrong.
    pub async fn by_password(
        &self,
        name: &str,
        password: &str,
    ) -> Result<Option<Arc<Caller>>, Failure> {
        let password_digest = digest(password);
        let account = self.passwords.get(name);
        let hash = match account {
            Some((Password::Plain(expected), caller)) if *expected == password_digest => {
                return Ok(Some(caller.clone()));
            }
            Some((Password::Argon2(hash), _)) => hash,
            _ if let Some(decoy) = &self.decoy => decoy,
            _ => return Ok(None),
        };
        let owner = account
            .filter(|(stored, _)| matches!(stored, Password::Argon2(_)))
            .map(|(_, caller)| caller.clone());
        let is_verified = || {
            self.verified
                .get(name)
                .is_some_and(|verified| *verified == password_digest)
        };
        if is_verified() {
            return Ok(owner);
        }
        let _queue_permit = self
            .hashing_queue
            .try_acquire()
            .map_err(|_| Failure::Overloaded)?;
        let lock = self
            .hashing_lock
            .clone()
            .acquire_owned()
            .await
            .map_err(Failure::internal)?;
        if is_verified() {
            return Ok(owner);
        }
        let hash = hash.clone();
        let password = password.to_owned();
        // The task owns the lock, so the lock stays taken even if the caller disconnects.
        let verify = move || {
            let result = Argon2::default().verify_password(password.as_bytes(), &*hash);
            (result.is_ok(), lock)
        };
        let (matches, _lock) = tokio::task::spawn_blocking(verify)
            .await
            .map_err(Failure::internal)?;
        if matches && owner.is_some() {
            self.verified.insert(name.into(), password_digest);
            return Ok(owner);
        }
        Ok(None)
    }
}

/// Reads one user's credentials from the map and the environment.
struct CredentialReader<'a> {
    user: &'a User,
    environment: &'a mut Environment,
    report: &'a mut Report,
    has_dev_token: bool,
}

impl CredentialReader<'_> {
    /// Returns `None` for a credential that is unset, empty or malformed. That is only a warning,
    /// so other users can still sign in.
    fn read<T>(
        &mut self,
        key: &str,
        setting: Option<&Spanned<Setting>>,
        parse: fn(&str) -> Result<T, &'static str>,
    ) -> Option<T> {
        let setting = setting?;
        let expansion = setting.expand(|reference| self.environment.value(reference));
        let cause = match expansion.map(|expanded| expanded.text()) {
            Ok(text) if !text.trim().is_empty() => match parse(&text) {
                Ok(credential) => return Some(credential),
                Err(problem) => problem.into(),
            },
            _ if self.has_dev_token => return None,
            Ok(_) => "it is empty".into(),
            Err(missing) => missing.to_string(),
        };
        let message = format!(
            "`{}` cannot sign in with this {key}: {cause}",
            self.user.name.value
        );
        self.report
            .warning("unusable-credential", setting.span, message)
            .hint("set it, or try the map with `serve --dev`");
        None
    }
}
