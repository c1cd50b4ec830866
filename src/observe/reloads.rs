//! What became of the latest saves of the map.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::diagnostic::Report;
use crate::plan::Plan;
use crate::store::now;

#[derive(Default)]
pub struct Reloads(Mutex<LatestReloads>);

/// Each with its time.
#[derive(Clone, Default)]
pub struct LatestReloads {
    /// The diagnostics of a save that no good one has followed.
    pub refusal: Option<(i64, Arc<str>)>,
    /// The plans before and after the last reload. They are compared only when somebody looks.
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
