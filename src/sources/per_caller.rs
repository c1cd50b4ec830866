//! Reads the users' secrets, and gives each caller the driver that has the caller's own.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use serde_json::json;

use super::Environment;
use crate::call::Failure;
use crate::diagnostic::{Report, Span};
use crate::plan::{Caller, Digest, User, digest};

/// The values of one user's secrets, by their names.
pub type SecretValues = HashMap<String, String>;

/// The usable secrets of each user, in the order of the plan's users.
pub struct UserSecrets(Vec<SecretValues>);

/// One `T` for each different set of a source's secrets that the users have. A source without
/// `${secret:NAME}` has one for all callers.
pub struct PerCaller<T> {
    pub all: Vec<T>,
    owners: Option<Owners>,
}

struct Owners {
    /// The first secret that the source needs, for the refusal of any other caller.
    secret: String,
    /// For each user, an index into `all`.
    by_name: HashMap<String, usize>,
}

impl<T> PerCaller<T> {
    pub fn shared(only: T) -> Self {
        Self {
            all: vec![only],
            owners: None,
        }
    }

    /// A route's requirements have already refused a caller for whom this fails.
    pub fn of(&self, caller: &Caller) -> Result<&T, Failure> {
        Ok(&self.all[self.index_of(caller)?])
    }

    /// Returns an index into `all`.
    pub fn index_of(&self, caller: &Caller) -> Result<usize, Failure> {
        let Some(Owners { secret, by_name }) = &self.owners else {
            return Ok(0);
        };
        // A user may have the operator's name.
        let user = caller.name.as_ref().filter(|_| !caller.is_operator);
        match user.and_then(|name| by_name.get(name)) {
            Some(index) => Ok(*index),
            None => Err(Failure::MissingSecret(secret.clone())),
        }
    }
}

impl UserSecrets {
    /// A secret without a usable value is only a warning, so that the other users are still served.
    pub fn read(users: &[User], environment: &mut Environment, report: &mut Report) -> Self {
        let read = |user| read_secrets(user, environment, report);
        Self(users.iter().map(read).collect())
    }

    /// Calls `make` for each different set of values that the users have for the secrets `names`,
    /// with the digest of that set. If it fails, the user loses those secrets.
    pub fn bind<T>(
        &mut self,
        users: &[User],
        source: &str,
        names: &[String],
        report: &mut Report,
        make: impl Fn(&SecretValues, Digest) -> Result<T, String>,
    ) -> PerCaller<T> {
        let mut all = Vec::new();
        let mut by_name = HashMap::new();
        let mut by_digest = HashMap::new();
        for (user, secrets) in users.iter().zip(&mut self.0) {
            let Some(id) = digest_of(names, secrets) else {
                continue;
            };
            let index = match by_digest.entry(id) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(slot) => match make(secrets, id) {
                    Ok(made) => {
                        all.push(made);
                        *slot.insert(all.len() - 1)
                    }
                    Err(cause) => {
                        let what = format!("the source `{source}`");
                        report_unusable(user, &what, &cause, user.name.span, report);
                        secrets.retain(|name, _| !names.contains(name));
                        continue;
                    }
                },
            };
            by_name.insert(user.name.value.clone(), index);
        }
        let secret = names.first().cloned().unwrap_or_default();
        PerCaller {
            all,
            owners: Some(Owners { secret, by_name }),
        }
    }

    /// Takes from the users' rights each secret that the map gives them but that is not usable.
    pub fn narrow_rights(self, users: &mut [User]) {
        for (user, usable) in users.iter_mut().zip(self.0) {
            let rights = &mut Arc::make_mut(&mut user.caller).rights;
            rights.secrets.retain(|name| usable.contains_key(name));
        }
    }
}

fn read_secrets(user: &User, environment: &mut Environment, report: &mut Report) -> SecretValues {
    let mut secrets = SecretValues::new();
    for (name, setting) in &user.secrets {
        let expansion = setting.expand(|reference| environment.value(reference));
        let cause = match expansion.map(|expanded| expanded.text()) {
            // `${NAME:-}` says that the user may be without the secret.
            Ok(text) if text.trim().is_empty() => continue,
            Ok(text) if text.trim().contains(char::is_control) => {
                "it holds a line break or a control character".into()
            }
            Ok(text) => {
                secrets.insert(name.clone(), text);
                continue;
            }
            Err(missing) => missing.to_string(),
        };
        let what = format!("the secret `{name}`");
        report_unusable(user, &what, &cause, setting.span, report);
    }
    secrets
}

/// Returns `None` if one of the secrets is missing.
fn digest_of(names: &[String], secrets: &SecretValues) -> Option<Digest> {
    let pairs = names.iter().map(|name| Some((name, secrets.get(name)?)));
    let pairs: Vec<_> = pairs.collect::<Option<_>>()?;
    Some(digest(json!(pairs).to_string()))
}

fn report_unusable(user: &User, what: &str, cause: &str, span: Span, report: &mut Report) {
    let message = format!("`{}` cannot use {what}: {cause}", user.name.value);
    report
        .warning("unusable-credential", span, message)
        .hint("until it is corrected, the routes that need it are closed to this user");
}
