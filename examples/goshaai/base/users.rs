//! The users of a base and their rights.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

type Restriction = dyn Fn(&Value) -> bool + Send + Sync;

pub struct User {
    pub name: String,
    password: String,
    pub may_write: bool,
    denied: Vec<String>,
    restrictions: Vec<(String, Box<Restriction>)>,
}

impl User {
    /// Returns a user with all rights.
    pub fn new(name: &str, password: &str) -> Self {
        Self {
            name: name.to_owned(),
            password: password.to_owned(),
            may_write: true,
            denied: Vec::new(),
            restrictions: Vec::new(),
        }
    }

    pub fn read_only(mut self) -> Self {
        self.may_write = false;
        self
    }

    pub fn deny(mut self, object: &str) -> Self {
        self.denied.push(object.to_owned());
        self
    }

    /// Adds a row-level right.
    pub fn only_rows(
        mut self,
        object: &str,
        allowed: impl Fn(&Value) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.restrictions
            .push((object.to_owned(), Box::new(allowed)));
        self
    }

    pub fn authorization(&self) -> String {
        let pair = format!("{}:{}", self.name, self.password);
        format!("Basic {}", BASE64_STANDARD.encode(pair))
    }

    pub fn may_open(&self, object: &str) -> bool {
        !self.denied.iter().any(|denied| denied == object)
    }

    pub fn may_see(&self, object: &str, row: &Value) -> bool {
        (self.restrictions.iter()).all(|(name, allowed)| name != object || allowed(row))
    }
}
