//! How many connections callers may have open.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::intake::Intake;
use crate::pipeline::Context;

const MAX_CONNECTIONS: usize = 50_000;
/// With more connections than this, strangers keep none open between requests.
const MAX_WHILE_QUIET: usize = 4096;
const GATEWAY_FILES: usize = 40;
const FILES_PER_WORKER: usize = 4;

pub struct Connections {
    pub max: usize,
    pub open: AtomicUsize,
}

impl Connections {
    /// Raises the limit on open files as far as the system allows, and reserves some of the files. So
    /// many idle connections cannot use up the files that the sources need.
    pub fn new(workers: usize) -> Self {
        let files = rlimit::increase_nofile_limit(2 * MAX_CONNECTIONS as u64)
            .map_or(usize::MAX, |files| files as usize);
        let reserved = (files / 8).max(GATEWAY_FILES + FILES_PER_WORKER * workers);
        Self {
            max: files
                .saturating_sub(reserved)
                .clamp(workers, MAX_CONNECTIONS),
            open: AtomicUsize::new(0),
        }
    }

    /// Whether a connection may wait for another request. Idle strangers must not take the places or
    /// the memory of callers who have signed in.
    pub fn may_stay_open(&self, cx: &Context, intake: &Intake) -> bool {
        let has_signed_in = cx
            .record
            .caller
            .as_ref()
            .is_some_and(|it| it.name.is_some());
        let is_quiet = || self.open.load(Relaxed) <= MAX_WHILE_QUIET.min(self.max / 2);
        has_signed_in || is_quiet() && !intake.holds_memory()
    }
}
