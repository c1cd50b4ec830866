//! Binds each database and the OData service of `data` by itself for `lint --connect`, and checks the map against it.

use std::time::Duration;

use tempfile::TempDir;

use super::{State, StateLocation, Stores, sources};
use crate::diagnostic::{Report, Severity};
use crate::objects::odata;
use crate::objects::sql::check;
use crate::observe::Log;
use crate::plan::{self, Data, Plan, SourceId, StateSettings};
use crate::sources::sql::Database;
use crate::sources::sql::check::{ScratchFile, check_database, report_unavailable};
use crate::sources::{Binding, Environment, UserSecrets};
use crate::writes::rows;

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
        let is_available = check_database(plan, index, &database, Severity::Error, report);
        if is_available {
            rows::lint(plan, index, &database, report);
        }
        if is_available
            && let Some(data) = plan
                .data
                .as_ref()
                .filter(|data| data.source == SourceId::Database(index))
        {
            check::lint(data, &database, SCHEMA_TIMEOUT, report);
        }
        database.close();
    }
    if let Some(data) = &plan.data
        && let SourceId::Service(index) = data.source
    {
        connect_odata(plan, data, &plan.services[index], environment, report);
    }
}

fn connect_odata(
    plan: &Plan,
    data: &Data,
    source: &plan::Service,
    environment: &mut Environment,
    report: &mut Report,
) -> Option<()> {
    // A renewal would spend the refresh token, and its successor would be lost with the folder.
    if source
        .oauth
        .as_ref()
        .is_some_and(|oauth| oauth.refresh_token.is_some())
    {
        odata::check::lint_saved(data, source, report);
        let message = format!(
            "`{}` was not asked, because it has a refresh token",
            source.name
        );
        report
            .warning("source-unavailable", source.url.span, message)
            .hint("try it by reading an object with `routegate call`");
        return None;
    }
    let mut binding = Binding {
        name: &source.name,
        environment,
        report,
    };
    let folder = TempDir::new().map_err(|error| error.to_string());
    let folder = binding.usable(source.url.span, folder)?;
    let location = StateLocation::Folder(folder.path());
    let stores = Stores::bind(&StateSettings::default(), location, environment, report)?;
    let state = State::new(Log::silent(), stores, false);
    // One user's secrets are enough, so those that have no value here are not reported.
    let mut secrets = UserSecrets::read(&plan.users, environment, &mut Report::default());
    let services = sources::service(source, plan, &state, &mut secrets, environment, report)?;
    odata::check::lint(data, source, &services.all, report);
    state.close();
    Some(())
}
