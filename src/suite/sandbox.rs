//! Replaces every source of a map, so that a test reaches nothing real and needs no secret.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::mocks::MockUpstreams;
use crate::compile::{compile, compile_edited};
use crate::diagnostic::{Report, Severity, Span, Spanned};
use crate::dialect::Engine;
use crate::disk::Disk;
use crate::map::suite::Setup;
use crate::map::{Inputs, McpTransport, RouteMap, Service, Source};
use crate::observe::Log;
use crate::plan::{Gate, Plan, Setting, SourceId, StateSettings};
use crate::runtime::{Snapshot, State, StateLocation, Stores};
use crate::sources::Environment;
use crate::sources::sql::{copy_file, run_script};

/// The gateway that one test runs against.
pub struct Sandbox {
    pub snapshot: Arc<Snapshot>,
    pub upstreams: Arc<MockUpstreams>,
    pub runtime: Runtime,
    _folder: TempDir,
}

impl Sandbox {
    /// `setups` holds the file's setup and then the test's. An error that has no span of its own is
    /// reported at `test`.
    pub fn build(
        map: &Path,
        setups: [&Setup; 2],
        test: Span,
        disk: &mut Disk,
        report: &mut Report,
    ) -> Option<Self> {
        let fail = |report: &mut Report, cause: String| {
            report
                .error(
                    "test-failed",
                    test,
                    format!("the test cannot be set up: {cause}"),
                )
                .hint("give each database its tables under `data`");
        };
        let folder = tempfile::tempdir()
            .map_err(|error| fail(report, error.to_string()))
            .ok()?;
        let (plan, mut map_report) =
            compile_edited(map, disk, |map| isolate(map, folder.path(), setups));
        let mut plan = plan?;
        if map_report.has_errors() {
            let (real, real_report) = compile(map, disk);
            map_report = real_report;
            restore_routes_without_handlers(&mut plan, real?);
        }
        require_metadata(&plan, test, report)?;
        let seeded = seed_databases(&plan, setups, folder.path(), test, disk, report);
        let upstreams = Arc::new(MockUpstreams::new(setups, report)?);
        seeded?;

        let environment = &mut Environment::default();
        let stores = Stores::bind(
            &plan.state,
            StateLocation::Folder(folder.path()),
            environment,
            &mut map_report,
        )?;
        let Some(mut snapshot) = Snapshot::bind(
            plan,
            &State::new(Log::silent(), stores, false),
            environment,
            &mut map_report,
        ) else {
            for diagnostic in map_report.diagnostics() {
                if diagnostic.severity == Severity::Error {
                    fail(report, diagnostic.message.clone());
                }
            }
            return None;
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
        Some(Self {
            snapshot: Arc::new(snapshot),
            upstreams,
            runtime: runtime
                .map_err(|error| fail(report, error.to_string()))
                .ok()?,
            _folder: folder,
        })
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.snapshot.state.close();
    }
}

/// Edits the map so that each database is a SQLite file in `folder`, and nothing else refers to a
/// real service or secret.
fn isolate(map: &mut RouteMap, folder: &Path, setups: [&Setup; 2]) {
    let mut database_index = 0;
    for source in map
        .sources
        .iter_mut()
        .filter_map(|source| source.body.as_mut())
    {
        match source {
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

/// Creates the test's databases. Each starts from the last `copy` or `init` in the setups, or else
/// from its source's own `init`. Then each `sql` runs.
fn seed_databases(
    plan: &Plan,
    setups: [&Setup; 2],
    folder: &Path,
    test: Span,
    disk: &mut Disk,
    report: &mut Report,
) -> Option<()> {
    let all = || setups.iter().flat_map(|setup| &setup.data);
    let names = || plan.databases.iter().map(|database| database.name.as_str());
    if let Some(unknown) = all().find(|seed| !names().any(|name| name == *seed.name)) {
        let message = format!("the map has no database `{}`", unknown.name.value);
        report
            .error("unknown-source", unknown.name.span, message)
            .suggest(&unknown.name, names(), "name one of its `sources`");
        return None;
    }
    for (index, database) in plan.databases.iter().enumerate() {
        let seeds: Vec<_> = all()
            .filter(|seed| *seed.name == database.name)
            .filter_map(|seed| seed.body.as_ref())
            .collect();
        let path = database_file(folder, index);
        let resolve_path = |name: &Spanned<String>, report: &Report| {
            report.file(name.span.file).folder().join(&name.value)
        };
        let start = match seeds
            .iter()
            .rfind(|seed| seed.copy.is_some() || seed.init.is_some())
            .map(|seed| (&seed.copy, &seed.init))
        {
            Some((Some(copy), _)) => (copy.span, copy_file(&resolve_path(copy, report), &path)),
            Some((_, Some(init))) => {
                let script =
                    Inputs::new(disk).text(&resolve_path(init, report), Some(init.span), report)?;
                (init.span, run_script(&path, &report.file(script).text))
            }
            _ => (
                test,
                run_script(&path, database.init.as_deref().map_or("", String::as_str)),
            ),
        };
        let scripts = seeds
            .iter()
            .filter_map(|seed| seed.sql.as_ref())
            .map(|sql| (sql.span, run_script(&path, sql)));
        if let Some((span, Err(cause))) = std::iter::once(start)
            .chain(scripts)
            .find(|(_, result)| result.is_err())
        {
            report
                .error(
                    "test-failed",
                    span,
                    format!("the test data cannot be made: {cause}"),
                )
                .hint("it must be SQLite's own");
            return None;
        }
    }
    Some(())
}

fn database_file(folder: &Path, database: usize) -> PathBuf {
    folder.join(format!("source-{database}.db"))
}
