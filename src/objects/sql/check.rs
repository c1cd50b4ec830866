//! Checks the `data` section against its database, when a map is loaded or linted.

use std::time::Duration;

use super::schema_cache::SchemaCache;
use super::warnings;
use crate::call::Failure;
use crate::diagnostic::{Report, Severity};
use crate::plan::{Data, Deadline};
use crate::sources::BACKGROUND;
use crate::sources::sql::Database;

/// Reads the model for a new snapshot. A name that the database lacks is always an error. A
/// database that does not respond within `timeout` is reported with the severity `if_unavailable`.
pub fn model(
    data: &Data,
    database: &Database,
    timeout: Duration,
    if_unavailable: Severity,
    report: &mut Report,
) -> SchemaCache {
    let model = SchemaCache::default();
    let check = model.check(data, database, report);
    if let Err(failure) = BACKGROUND.block_on(Deadline::after(timeout).bound(check)) {
        report_unavailable(data, &failure, if_unavailable, report);
    }
    model
}

/// Runs the checks of `lint --connect`. They also warn where the database keeps `data` from doing
/// all that the map says.
pub fn lint(data: &Data, database: &Database, timeout: Duration, report: &mut Report) {
    let check = async {
        match SchemaCache::default().check(data, database, report).await? {
            Some(model) => warnings::report_all(&model, database, report).await,
            None => Ok(()),
        }
    };
    if let Err(failure) = BACKGROUND.block_on(Deadline::after(timeout).bound(check)) {
        report_unavailable(data, &failure, Severity::Error, report);
    }
}

fn report_unavailable(data: &Data, failure: &Failure, severity: Severity, report: &mut Report) {
    let cause = failure.for_operator();
    let message = format!("`data` cannot be checked against its database: {cause}");
    report
        .add(severity, "source-unavailable", data.span, message)
        .hint("its tools answer 503 until it can be, and fits");
}
