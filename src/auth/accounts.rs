//! The tokens and passwords of the users that a map declares.

use std::collections::HashMap;
use std::sync::Arc;

use argon2::password_hash::phc::PasswordHash;

use super::AuthState;
use super::passwords::{Passwords, StoredPassword};
use crate::call::Failure;
use crate::diagnostic::{Report, Spanned};
use crate::plan::{Caller, Digest, Password, Plan, Setting, User, digest, token_digest};
use crate::sources::Environment;

/// The credentials that one snapshot accepts, each with its caller.
pub struct Accounts {
    tokens: HashMap<Digest, Arc<Caller>>,
    passwords: HashMap<String, (Arc<StoredPassword>, Arc<Caller>)>,
    /// A hash that is checked for an unknown name, so that the response time does not reveal which
    /// names exist.
    decoy: Option<Box<PasswordHash>>,
    checker: Arc<Passwords>,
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
                let stored = state.passwords.stored(&user.name, password);
                passwords.insert(user.name.value.clone(), (stored, user.caller.clone()));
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
            decoy: passwords
                .values()
                .find_map(|(stored, _)| match &stored.password {
                    Password::Argon2(hash) => Some(hash.clone()),
                    Password::Plain(_) => None,
                }),
            passwords,
            checker: state.passwords.clone(),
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
    /// password.
    pub async fn password_fingerprint(&self, name: &str) -> Result<Option<String>, Failure> {
        match self.passwords.get(name) {
            Some((stored, _)) => self.checker.fingerprint(name, stored).await.map(Some),
            None => Ok(None),
        }
    }

    /// Returns `None` if the name is unknown or the password is wrong.
    pub async fn by_password(
        &self,
        name: &str,
        password: &str,
    ) -> Result<Option<Arc<Caller>>, Failure> {
        let account = self.passwords.get(name);
        let stored = account.map(|(stored, _)| &**stored);
        let decoy = self.decoy.as_deref();
        let is_right = self
            .checker
            .is_right((name, password), stored, decoy)
            .await?;
        Ok(account
            .filter(|_| is_right)
            .map(|(_, caller)| caller.clone()))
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
