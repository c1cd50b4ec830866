//! How requests travel to a service, apart from what they contain.

use std::sync::Arc;

use super::connection::Limit;
use super::pace::Pace;
use super::proxy::Proxy;
use crate::plan::Redirects;

/// Clones count against the same limits, so every `Service` of one source takes a clone.
#[derive(Clone, Default)]
pub struct Transport {
    pub limit: Option<Limit>,
    pub pace: Option<Pace>,
    pub proxy: Option<Arc<Proxy>>,
    pub redirects: Redirects,
}
