//! Runs Argon2, and remembers its results for as long as a user's stored password stays the same.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use argon2::password_hash::phc::PasswordHash;
use argon2::{Algorithm, Argon2, Params, PasswordVerifier, Version};
use parking_lot::Mutex;
use tokio::sync::{OnceCell, Semaphore};

use crate::call::Failure;
use crate::plan::{Digest, Password, digest};

/// This many Argon2 checks take about a second.
const MAX_QUEUE_LENGTH: usize = 48;

/// One user's password. It says nothing about rights, so snapshots can share it.
pub struct StoredPassword {
    pub password: Password,
    /// The digest of the password once it has passed Argon2. Basic authentication sends the password
    /// with every request.
    verified: Mutex<Option<Digest>>,
    fingerprint: OnceCell<String>,
}

/// What all snapshots share for passwords.
pub struct Passwords {
    stored: Shared<StoredPassword>,
    /// Callers that present the same password at once share one check, and one place in the queue.
    checks: Shared<OnceCell<bool>>,
    /// Argon2 takes a core and 19 MiB, so only one hash is computed at a time.
    hashing_lock: Arc<Semaphore>,
    queue: Semaphore,
}

/// Values that last only while someone holds them.
struct Shared<T>(Mutex<HashMap<Digest, Weak<T>>>);

impl<T> Shared<T> {
    fn get_or_insert(&self, key: Digest, new: impl FnOnce() -> T) -> Arc<T> {
        let mut all = self.0.lock();
        if let Some(value) = all.get(&key).and_then(Weak::upgrade) {
            return value;
        }
        if all.len() == all.capacity() {
            all.retain(|_, value| value.strong_count() > 0);
            let length = all.len();
            all.reserve(length);
        }
        let value = Arc::new(new());
        all.insert(key, Arc::downgrade(&value));
        value
    }
}

impl Default for Passwords {
    fn default() -> Self {
        Self {
            stored: Shared(Mutex::default()),
            checks: Shared(Mutex::default()),
            hashing_lock: Arc::new(Semaphore::new(1)),
            queue: Semaphore::new(MAX_QUEUE_LENGTH),
        }
    }
}

impl Passwords {
    /// Returns what is known of the password, if a snapshot in use has it for the same user.
    pub fn stored(&self, name: &str, password: Password) -> Arc<StoredPassword> {
        let (kind, value) = match &password {
            Password::Plain(plain) => ("plain", *plain),
            Password::Argon2(hash) => ("argon2", digest(hash.to_string())),
        };
        let key = digest([digest(name), digest(kind), value].concat());
        self.stored.get_or_insert(key, || StoredPassword {
            password,
            verified: Mutex::default(),
            fingerprint: OnceCell::new(),
        })
    }

    /// Returns whether the password is the stored one. Unless that is known at once, it takes the
    /// time of one hash: the user's own, or else `decoy`.
    pub async fn is_right(
        &self,
        (name, password): (&str, &str),
        stored: Option<&StoredPassword>,
        decoy: Option<&PasswordHash>,
    ) -> Result<bool, Failure> {
        let given = digest(password);
        match stored.map(|stored| (&stored.password, &stored.verified)) {
            Some((Password::Plain(expected), _)) if *expected == given => Ok(true),
            Some((Password::Argon2(_), verified)) if *verified.lock() == Some(given) => Ok(true),
            Some((Password::Argon2(hash), verified)) => {
                let is_right = self.check(name, password, hash).await?;
                if is_right {
                    *verified.lock() = Some(given);
                }
                Ok(is_right)
            }
            _ if let Some(decoy) = decoy => self.check(name, password, decoy).await.and(Ok(false)),
            _ => Ok(false),
        }
    }

    /// Returns a text that changes when the password does. It may be stored: guessing the password
    /// from it is as slow as from an Argon2 hash.
    pub async fn fingerprint(
        &self,
        name: &str,
        stored: &StoredPassword,
    ) -> Result<String, Failure> {
        let compute = || async {
            let (password, salt) = match &stored.password {
                Password::Argon2(hash) => return Ok(hex::encode(digest(hash.to_string()))),
                Password::Plain(password) => (*password, digest(name)),
            };
            let hash = move || {
                let mut output = Digest::default();
                // Stored grants depend on these numbers, so they are not the crate's defaults.
                let params = Params::new(19 << 10, 2, 1, None)?;
                Argon2::new(Algorithm::Argon2id, Version::V0x13, params)
                    .hash_password_into(&password, &salt, &mut output)
                    .map(|()| hex::encode(output))
            };
            self.run_alone(hash).await?.map_err(Failure::internal)
        };
        stored.fingerprint.get_or_try_init(compute).await.cloned()
    }

    async fn check(
        &self,
        name: &str,
        password: &str,
        hash: &PasswordHash,
    ) -> Result<bool, Failure> {
        let key = digest([name, password, &hash.to_string()].map(digest).concat());
        let shared = self.checks.get_or_insert(key, OnceCell::new);
        let verify = || async {
            let _place = self.queue.try_acquire().map_err(|_| Failure::Overloaded)?;
            let (password, hash) = (password.to_owned(), hash.clone());
            let verify = move || Argon2::default().verify_password(password.as_bytes(), &hash);
            Ok(self.run_alone(verify).await?.is_ok())
        };
        shared.get_or_try_init(verify).await.copied()
    }

    async fn run_alone<T: Send + 'static>(
        &self,
        hash: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Failure> {
        let lock = self.hashing_lock.clone().acquire_owned().await;
        // The task owns the lock, so the lock stays taken even if the caller disconnects.
        let task = tokio::task::spawn_blocking(move || {
            let _lock = lock;
            hash()
        });
        task.await.map_err(Failure::internal)
    }
}
