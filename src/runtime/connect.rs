//! Binds each database by itself for `lint --connect`, and checks the map against it.

use std::time::Duration;

use crate::diagnostic::{Report, Severity};
use crate::objects::sql::check;
use crate::plan::{Plan, SourceId};
use crate::sources::sql::Database;
use crate::sources::sql::check::{ScratchFile, check_database, report_unavailable};
use crate::sources::{Binding, Environment};

const SCHEMA_TIMEOUT: Duration = Duration::from_secs(60);

/// Reports every problem as an error. It creates files only in a temporary folder.
pub fn connect(plan: &Plan, report: &mut Report) {
    let environment = &mut Environment::default();
    for (index, source) in plan.databases.iter().enumerate() {
        let mut binding = Binding {
            name: &source.name,
            environment,
            report,
        };
        let Some(address) = binding.expand(&source.address).map(|address| address.url()) else {
            continue;
        };
        let scratch = match ScratchFile::from_init(source, &address) {
            Ok(scratch) => scratch,
            Err(cause) => {
                report_unavailable(source, &cause, Severity::Error, report);
                continue;
            }
        };
        let address = scratch.as_ref().map_or(address, ScratchFile::address);
        let database = Database::with_connections(
            &source.name,
            source.engine,
            &address,
            &source.folder,
            source.connections,
        );
        let Some(database) = binding.usable(source.address.span, database) else {
            continue;
        };
        if check_database(plan, index, &database, Severity::Error, report)
            && let Some(data) = plan
                .data
                .as_ref()
                .filter(|data| data.source == SourceId::Database(index))
        {
            check::lint(data, &database, SCHEMA_TIMEOUT, report);
        }
        database.close();
    }
}
