//! Replaces every source of a map, so that a test reaches nothing real and needs no secret.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::data::{self, Seed};
use super::mocks::MockUpstreams;
use super::servers::{Failed, ServerData, Servers};
use crate::compile::{compile, compile_edited};
use crate::diagnostic::{Report, Severity, Span};
use crate::dialect::Engine;
use crate::disk::Disk;
use crate::map::suite::Setup;
use crate::map::{McpTransport, RouteMap, Service, Source};
use crate::observe::Log;
use crate::plan::{Gate, Plan, Setting, SourceId, StateSettings};
use crate::runtime::{Snapshot, State, StateLocation, Stores};
use crate::sources::Environment;

/// The address that the plan has for a source on a server. No driver accepts it, so only the
/// isolated database can serve that source, and the plan never holds the real URL.
const NO_SERVER: &str = "isolated";

/// The gateway that one test runs against.
pub struct Sandbox {
    pub snapshot: Arc<Snapshot>,
    pub upstreams: Arc<MockUpstreams>,
    pub runtime: Runtime,
    pub on_servers: Vec<(usize, ServerData)>,
    _folder: TempDir,
}

impl Sandbox {
    /// `setups` holds the file's setup and then the test's. An error that has no span of its own is
    /// reported at `test`.
    pub fn build(
        map: &Path,
        setups: [&Setup; 2],
        servers: &Servers,
        test: Span,
        disk: &mut Disk,
        report: &mut Report,
    ) -> Result<Self, Failed> {
        let fail = |report: &mut Report, cause: String| {
            report
                .error(
                    "test-failed",
                    test,
                    format!("the test cannot be set up: {cause}"),
                )
                .hint("give each database its tables under `data`");
            Failed::Reported
        };
        let folder = tempfile::tempdir().map_err(|error| fail(report, error.to_string()))?;
        let (plan, mut map_report) = compile_edited(map, disk, |map| {
            isolate(map, folder.path(), setups, servers)
        });
        let mut plan = plan.ok_or(Failed::Reported)?;
        if map_report.has_errors() {
            let (real, real_report) = compile(map, disk);
            map_report = real_report;
            restore_routes_without_handlers(&mut plan, real.ok_or(Failed::Reported)?);
        }
        require_metadata(&plan, test, report).ok_or(Failed::Reported)?;
        let upstreams = MockUpstreams::new(setups, report);
        let seeds = data::seeds(&plan, setups, disk, report).ok_or(Failed::Reported)?;
        let on_servers = create_databases(&plan, &seeds, servers, folder.path(), test, report)?;
        let upstreams = Arc::new(upstreams.ok_or(Failed::Reported)?);

        let environment = &mut Environment::default();
        let location = StateLocation::Folder(folder.path());
        let stores = Stores::bind(&plan.state, location, environment, &mut map_report);
        let state = State::new(Log::silent(), stores.ok_or(Failed::Reported)?, false);
        for (index, data) in &on_servers {
            state.substitute(&plan.databases[*index], NO_SERVER, &data.database);
        }
        let Some(mut snapshot) = Snapshot::bind(plan, &state, environment, &mut map_report) else {
            for diagnostic in map_report.diagnostics() {
                if diagnostic.severity == Severity::Error {
                    fail(report, diagnostic.message.clone());
                }
            }
            return Err(Failed::Reported);
        };
        for (services, source) in snapshot.services.iter_mut().zip(&snapshot.plan.services) {
            for service in &mut services.all {
                service.mock = Some(upstreams.mock_service(&source.name));
            }
        }
        for (servers, source) in snapshot.servers.iter_mut().zip(&snapshot.plan.servers) {
            for server in &mut servers.all {
                server.mock = Some(upstreams.mock_server(&source.name));
            }
        }
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        Ok(Self {
            snapshot: Arc::new(snapshot),
            upstreams,
            runtime: runtime.map_err(|error| fail(report, error.to_string()))?,
            on_servers,
            _folder: folder,
        })
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.snapshot.state.close();
    }
}

/// Edits the map so that each database is a SQLite file in `folder` or is left to `servers`, and
/// nothing else refers to a real service or secret.
fn isolate(map: &mut RouteMap, folder: &Path, setups: [&Setup; 2], servers: &Servers) {
    let mut database_index = 0;
    for definition in &mut map.sources {
        let Some(source) = &mut definition.body else {
            continue;
        };
        match source {
            Source::Database { address, .. } if servers.url(&definition.name).is_some() => {
                address.value = Setting::text(NO_SERVER);
                database_index += 1;
            }
            Source::Database {
                engine, address, ..
            } => {
                *engine = Engine::EMBEDDED;
                let path = database_file(folder, database_index);
                address.value = Setting::text(&path.to_string_lossy());
                database_index += 1;
            }
            Source::Service(service) => isolate_service(service),
            Source::Server(server) => match &mut server.transport {
                McpTransport::Http(service) => isolate_service(service),
                McpTransport::Command(command) => {
                    command.words.value = vec![Setting::text("canned.invalid")];
                    for (_, setting) in &mut command.env {
                        setting.value = setting.with_names_for_values();
                    }
                }
            },
        }
    }
    for pin in &mut map.pins {
        pin.replace_variables();
    }
    let users = map.users.iter_mut().filter_map(|user| user.body.as_mut());
    for (_, secret) in users.flat_map(|user| &mut user.secrets) {
        secret.value = secret.with_names_for_values();
    }
    map.state = StateSettings::default();
    map.jwt = None;
    map.sign_in = None;
    map.journal.enabled |= setups[1].needs_journal;
    if let Gate::Enabled(license) = &mut map.mcp.gate {
        license.file = None;
    }
    let settings = &mut map.mcp.settings;
    settings.read_only = setups[1]
        .read_only
        .or(setups[0].read_only)
        .unwrap_or(settings.read_only);
}

fn isolate_service(service: &mut Service) {
    service.url.value = Setting::text("http://canned.invalid");
    service.oauth = None;
    service.proxy = None;
    // A canned answer would only be the same again.
    service.retry = 0;
    let headers = service.headers.iter_mut().map(|(_, value)| value);
    for setting in headers
        .chain(&mut service.user)
        .chain(&mut service.password)
    {
        setting.value = setting.with_names_for_values();
    }
}

/// A test never reaches the service, so the objects of an OData service need its saved metadata.
fn require_metadata(plan: &Plan, test: Span, report: &mut Report) -> Option<()> {
    if let Some(SourceId::Service(index)) = plan.data.as_ref().map(|data| data.source)
        && let source = &plan.services[index]
        && source.metadata.is_none()
    {
        let message = format!(
            "the test cannot be set up: the source `{}` has no `metadata`",
            source.name
        );
        report.error("test-failed", test, message).hint(
            "save the service's `$metadata` as a file, and name it in the source's `metadata`",
        );
        return None;
    }
    Some(())
}

/// Puts back the real route wherever its SQL did not compile for SQLite. Such a route must fail
/// when it is called, rather than pass because it has no handler.
fn restore_routes_without_handlers(plan: &mut Plan, real: Plan) {
    for (route, real) in plan.routes.iter_mut().zip(real.routes) {
        if route.handler.is_respond_only() {
            *route = real;
        }
    }
}

/// Creates the test's databases. Returns those that are on servers, each with its index in the plan.
fn create_databases(
    plan: &Plan,
    seeds: &[Seed],
    servers: &Servers,
    folder: &Path,
    test: Span,
    report: &mut Report,
) -> Result<Vec<(usize, ServerData)>, Failed> {
    let mut on_servers = Vec::new();
    for (index, (source, seed)) in plan.databases.iter().zip(seeds).enumerate() {
        match servers.prepare(plan, source, seed, report)? {
            Some(data) => on_servers.push((index, data)),
            None => seed
                .create_file(&database_file(folder, index), source, test, report)
                .ok_or(Failed::Reported)?,
        }
    }
    Ok(on_servers)
}

fn database_file(folder: &Path, database: usize) -> PathBuf {
    folder.join(format!("source-{database}.db"))
}
