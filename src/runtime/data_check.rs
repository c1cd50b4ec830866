//! Holds the `data` section against its database before a snapshot serves.

use std::sync::Arc;
use std::time::Duration;

use crate::backends::{BACKGROUND, Database};
use crate::data::RecentModel;
use crate::diagnostic::Report;
use crate::plan::{Deadline, Plan};

/// A database that is slower than this does not hold back a reload. Each call then checks for itself.
const PATIENCE: Duration = Duration::from_secs(1);

/// Nothing if the database lacks a name.
pub fn model(plan: &Plan, databases: &[Arc<Database>], report: &mut Report) -> Option<RecentModel> {
    let model = RecentModel::default();
    if let Some(data) = &plan.data {
        let check = model.check(data, &databases[data.database], report);
        if let Err(failure) = BACKGROUND.block_on(Deadline::after(PATIENCE).bound(check)) {
            let message = format!("`data` cannot be checked against its database: {}", failure.for_operator());
            report
                .warning("source-unavailable", data.span, message)
                .hint("its tools answer 503 until it can be, and fits");
        }
    }
    (!report.has_errors()).then_some(model)
}
