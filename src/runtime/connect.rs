//! Binds each database, each MCP server and the OData service of `data` by itself for
//! `lint --connect`, and checks the map against it.

use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;

use super::{State, StateLocation, Stores, sources};
use crate::diagnostic::{Report, Severity, Span};
use crate::drift;
use crate::objects::odata;
use crate::objects::sql::check;
use crate::observe::Log;
use crate::plan::{self, Data, Plan, SourceId, StateSettings};
use crate::sources::mcp::Server;
use crate::sources::sql::Database;
use crate::sources::sql::check::{ScratchFile, check_database, report_unavailable};
use crate::sources::{Binding, Environment, PerCaller, UserSecrets};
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
    connect_servers(plan, report);
}

fn connect_servers(plan: &Plan, report: &mut Report) {
    let bind = |(index, source)| Some((index, LoneServer::bind(plan, source, report)?));
    let bound: Vec<_> = plan.servers.iter().enumerate().filter_map(bind).collect();
    let servers = bound
        .iter()
        .map(|(index, lone)| (*index, &lone.servers.all[..]));
    drift::lint(plan, &Vec::from_iter(servers), report);
}

fn connect_odata(
    plan: &Plan,
    data: &Data,
    source: &plan::Service,
    environment: &mut Environment,
    report: &mut Report,
) -> Option<()> {
    if spends_refresh_token(source, "reading an object", report) {
        odata::check::lint_saved(data, source, report);
        return None;
    }
    let scratch = ScratchState::new(&source.name, source.url.span, environment, report)?;
    let secrets = &mut usable_secrets(plan, environment);
    let services = sources::service(source, plan, &scratch.state, secrets, environment, report)?;
    odata::check::lint(data, source, &services.all, report);
    Some(())
}

/// One MCP server that is bound without the rest of its plan. Dropping this ends its sessions and
/// waits for its processes, so it must not be dropped inside an async task.
pub struct LoneServer {
    /// It has one server for each set of secrets that a user has here, which may be none.
    pub servers: PerCaller<Server>,
    _scratch: ScratchState,
}

impl LoneServer {
    /// Starts nothing yet. It returns `None` after it has reported why the server cannot be asked.
    pub fn bind(plan: &Plan, source: &plan::McpServer, report: &mut Report) -> Option<Self> {
        Self::bind_in(&mut Environment::default(), plan, source, report)
    }

    /// Like `bind`, with the variables of this environment.
    pub fn bind_in(
        environment: &mut Environment,
        plan: &Plan,
        source: &plan::McpServer,
        report: &mut Report,
    ) -> Option<Self> {
        let service = source.service();
        if service.is_some_and(|it| spends_refresh_token(it, "calling a route", report)) {
            return None;
        }
        let scratch = ScratchState::new(&source.name, source.span, environment, report)?;
        let secrets = &mut usable_secrets(plan, environment);
        Some(Self {
            servers: sources::server(source, plan, &scratch.state, secrets, environment, report)?,
            _scratch: scratch,
        })
    }
}

/// A state in a temporary folder. Dropping it closes the state.
struct ScratchState {
    state: Arc<State>,
    _folder: TempDir,
}

impl ScratchState {
    /// A failure is reported for the source `name`.
    fn new(
        name: &str,
        span: Span,
        environment: &mut Environment,
        report: &mut Report,
    ) -> Option<Self> {
        let mut binding = Binding {
            name,
            environment,
            report,
        };
        let folder = TempDir::new().map_err(|error| error.to_string());
        let folder = binding.usable(span, folder)?;
        let location = StateLocation::Folder(folder.path());
        let stores = Stores::bind(&StateSettings::default(), location, environment, report)?;
        Some(Self {
            state: State::new(Log::silent(), stores, false),
            _folder: folder,
        })
    }
}

impl Drop for ScratchState {
    fn drop(&mut self) {
        self.state.close();
    }
}

/// One user's secrets are enough, so those that have no value here are not reported.
fn usable_secrets(plan: &Plan, environment: &mut Environment) -> UserSecrets {
    UserSecrets::read(&plan.users, environment, &mut Report::default())
}

/// A renewal would spend the refresh token, and its successor would be lost with the temporary
/// folder. So such a source gets a warning, which suggests `trial` instead.
fn spends_refresh_token(source: &plan::Service, trial: &str, report: &mut Report) -> bool {
    let oauth = source.oauth.as_ref();
    let has_one = oauth.is_some_and(|oauth| oauth.refresh_token.is_some());
    if has_one {
        let name = &source.name;
        let message = format!("`{name}` was not asked, because it has a refresh token");
        report
            .warning("source-unavailable", source.url.span, message)
            .hint(format!("try it by {trial} with `routegate call`"));
    }
    has_one
}
