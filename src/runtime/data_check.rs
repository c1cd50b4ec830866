//! Holds the `data` section against its database.

use std::time::Duration;

use crate::backends::{BACKGROUND, Database};
use crate::data::RecentModel;
use crate::diagnostic::{Report, Severity};
use crate::plan::{Data, Deadline};

/// A name that the database lacks is always an error. `silence` is how grave it is to get no answer within `patience`.
pub fn model(
    data: &Data,
    database: &Database,
    patience: Duration,
    silence: Severity,
    report: &mut Report,
) -> RecentModel {
    let model = RecentModel::default();
    if let Err(failure) = BACKGROUND.block_on(Deadline::after(patience).bound(model.check(data, database, report))) {
        let message = format!("`data` cannot be checked against its database: {}", failure.for_operator());
        report
            .add(silence, "source-unavailable", data.span, message)
            .hint("its tools answer 503 until it can be, and fits");
    }
    model
}
