//! The results of the latest attempts to reload the map, which the console shows.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::diagnostic::Report;
use crate::plan::Plan;
use crate::store::now;

/// Records the last accepted reload and the last refused one.
#[derive(Default)]
pub struct Reloads(Mutex<LatestReloads>);

/// A copy of what [`Reloads`] has recorded. Each tuple starts with the time of the event.
#[derive(Clone, Default)]
pub struct LatestReloads {
    /// The diagnostics of the last refused reload, unless a later reload was accepted.
    pub refusal: Option<(i64, Arc<str>)>,
    /// The plans before and after the last accepted reload. They are compared only on request.
    pub reload: Option<(i64, Arc<Plan>, Arc<Plan>)>,
}

impl Reloads {
    pub fn accept(&self, before: &Arc<Plan>, after: &Arc<Plan>) {
        *self.0.lock() = LatestReloads {
            refusal: None,
            reload: Some((now(), before.clone(), after.clone())),
        };
    }

    pub fn refuse(&self, report: &Report) {
        self.0.lock().refusal = Some((now(), report.to_plain_text().into()));
    }

    pub fn latest(&self) -> LatestReloads {
        self.0.lock().clone()
    }
}
