//! Holds the `data` section against its database.

use std::time::Duration;

use crate::call::Failure;
use crate::diagnostic::{Report, Severity};
use crate::objects::sql::RecentModel;
use crate::plan::{Data, Deadline};
use crate::sources::BACKGROUND;
use crate::sources::sql::Database;

/// A name that the database lacks is always an error. `silence` is how grave it is to get no answer within `patience`.
pub fn model(
    data: &Data,
    database: &Database,
    patience: Duration,
    silence: Severity,
    report: &mut Report,
) -> RecentModel {
    let model = RecentModel::default();
    if let Err(failure) =
        BACKGROUND.block_on(Deadline::after(patience).bound(model.check(data, database, report)))
    {
        unavailable(data, &failure, silence, report);
    }
    model
}

/// For `lint --connect`, which also warns where the database keeps `data` from doing all that the map says.
pub fn lint(data: &Data, database: &Database, patience: Duration, report: &mut Report) {
    let check = async {
        match RecentModel::default().check(data, database, report).await? {
            Some(model) => model.warn(database, report).await,
            None => Ok(()),
        }
    };
    if let Err(failure) = BACKGROUND.block_on(Deadline::after(patience).bound(check)) {
        unavailable(data, &failure, Severity::Error, report);
    }
}

fn unavailable(data: &Data, failure: &Failure, severity: Severity, report: &mut Report) {
    let message = format!(
        "`data` cannot be checked against its database: {}",
        failure.for_operator()
    );
    report
        .add(severity, "source-unavailable", data.span, message)
        .hint("its tools answer 503 until it can be, and fits");
}
