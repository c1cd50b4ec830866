//! The portal's credentials: a webhook for each employee, and one OAuth application.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::server::Refusal;

pub const ADMINISTRATOR: u64 = 1;
const WEBHOOKS: [(u64, &str); 2] = [(7, "anna-webhook"), (8, "boris-webhook")];
const CLIENT: [(&str, &str); 2] = [("client_id", "local.app"), ("client_secret", "app-secret")];
const TOKEN_LIFETIME: Duration = Duration::from_secs(3600);

/// Returns the employee who made the webhook.
pub fn webhook_owner(user: &str, secret: &str) -> Result<u64, Refusal> {
    let owner = WEBHOOKS
        .into_iter()
        .find(|(id, known)| id.to_string() == user && *known == secret);
    owner.map(|(id, _)| id).ok_or_else(no_auth)
}

/// An application that the administrator has installed.
#[derive(Default)]
pub struct Application {
    /// Each renewal replaces both tokens, which end with this number.
    renewals: u64,
    expires: Option<Instant>,
}

impl Application {
    pub fn renew(&mut self, fields: &HashMap<String, String>) -> Result<Value, Refusal> {
        let has = |name: &str, value: &str| fields.get(name).is_some_and(|sent| sent == value);
        if !has("grant_type", "refresh_token") {
            return Err(Refusal::new(400, "invalid_request", "Unknown grant"));
        }
        if !CLIENT.iter().all(|(name, value)| has(name, value)) {
            return Err(Refusal::new(401, "invalid_client", "Unknown application"));
        }
        if !has("refresh_token", &self.token("refresh")) {
            return Err(Refusal::new(400, "invalid_grant", "The token was used"));
        }
        self.renewals += 1;
        self.expires = Some(Instant::now() + TOKEN_LIFETIME);
        Ok(json!({
            "access_token": self.token("access"),
            "refresh_token": self.token("refresh"),
            "expires_in": TOKEN_LIFETIME.as_secs(),
            "scope": "crm",
            "user_id": ADMINISTRATOR,
        }))
    }

    pub fn expire(&mut self) {
        self.expires = None;
    }

    /// Returns the employee whom the access token acts as.
    pub fn token_owner(&self, token: Option<&str>) -> Result<u64, Refusal> {
        let token = token
            .filter(|token| token.starts_with("access-"))
            .ok_or_else(no_auth)?;
        let is_alive = self.expires.is_some_and(|end| Instant::now() < end);
        if is_alive && token == self.token("access") {
            Ok(ADMINISTRATOR)
        } else {
            Err(Refusal::new(401, "expired_token", "The token has expired"))
        }
    }

    fn token(&self, kind: &str) -> String {
        format!("{kind}-{}", self.renewals)
    }
}

fn no_auth() -> Refusal {
    Refusal::new(401, "NO_AUTH_FOUND", "Wrong token or webhook")
}
