//! Finds the caller of an access token, through a short-lived copy in memory.

use std::sync::Arc;

use dashmap::DashMap;

use crate::plan::{Caller, Digest};

#[derive(Default)]
pub(super) struct GrantCache(DashMap<Digest, Arc<Caller>>);

impl GrantCache {
    pub fn clear(&self) {
        self.0.clear();
    }
}
