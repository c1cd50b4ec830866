//! What `GET /ready` keeps between its requests.

use std::sync::atomic::AtomicBool;

use super::Probe;

#[derive(Default)]
pub struct Readiness {
    pub store: Probe,
    pub redis: Probe,
    /// Whether anyone has asked yet. If so, a load balancer probably needs to see the server stop.
    pub is_watched: AtomicBool,
    pub is_stopping: AtomicBool,
}
