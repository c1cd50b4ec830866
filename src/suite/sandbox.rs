//! A map with every source replaced, so that a test can reach nothing real and needs no secret.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::canned::MockUpstreams;
use crate::compile::{compile, compile_edited};
use crate::diagnostic::{Report, Severity, Span, Spanned};
use crate::files::Disk;
use crate::map::suite::Stage;
use crate::map::{Inputs, RouteMap, Source};
use crate::observe::Log;
use crate::plan::{Engine, Gate, Plan, Setting, StateSettings};
use crate::runtime::{Snapshot, State, StateLocation, Stores};
use crate::sources::sql::sqlite;

pub struct Sandbox {
    pub snapshot: Arc<Snapshot>,
    pub upstreams: Arc<MockUpstreams>,
    pub runtime: Runtime,
    _folder: TempDir,
}

impl Sandbox {
    /// A fault that has no place of its own is reported at `test`.
    pub fn build(
        map: &Path,
        setups: [&Stage; 2],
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
            let real;
            (real, map_report) = compile(map, disk);
            restore_routes_without_handlers(&mut plan, real?);
        }
        let seeded = seed_databases(&plan, setups, folder.path(), test, disk, report);
        let upstreams = Arc::new(MockUpstreams::new(setups, report)?);
        seeded?;

        let stores = Stores::bind(
            &plan.state,
            StateLocation::Folder(folder.path()),
            &mut map_report,
        )?;
        let Some(mut snapshot) = Snapshot::bind(
            plan,
            &State::new(Log::silent(), stores, false),
            &mut map_report,
        ) else {
            map_report
                .diagnostics()
                .iter()
                .filter(|found| found.severity == Severity::Error)
                .for_each(|found| fail(report, found.message.clone()));
            return None;
        };
        for (service, source) in snapshot.services.iter_mut().zip(&snapshot.plan.services) {
            service.stand_in = Some(upstreams.mock_service(&source.name));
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

fn isolate(map: &mut RouteMap, folder: &Path, setups: [&Stage; 2]) {
    let mut databases = 0..;
    for source in map
        .sources
        .iter_mut()
        .filter_map(|source| source.body.as_mut())
    {
        match source {
            Source::Database {
                engine, address, ..
            } => {
                *engine = Engine::Sqlite;
                address.value = Setting::text(
                    &database_file(folder, databases.next().unwrap_or_default()).to_string_lossy(),
                );
            }
            Source::Service { url, headers } => {
                url.value = Setting::text("http://canned.invalid");
                headers
                    .iter_mut()
                    .for_each(|(_, value)| value.value = value.with_names_for_values());
            }
        }
    }
    (map.state, map.jwt) = (StateSettings::default(), None);
    if let Gate::Enabled(license) = &mut map.mcp.gate {
        license.file = None;
    }
    let settings = &mut map.mcp.settings;
    settings.read_only = setups[1]
        .read_only
        .or(setups[0].read_only)
        .unwrap_or(settings.read_only);
}

/// A route whose SQL is another database's must fail when it is called, and not pass with no handler.
fn restore_routes_without_handlers(plan: &mut Plan, real: Plan) {
    for (route, real) in plan
        .routes
        .iter_mut()
        .zip(real.routes)
        .filter(|(route, _)| route.handler.is_absent())
    {
        *route = real;
    }
}

/// Each database starts from the last `copy` or `init` that is given, or else from its source's own `init`. Each `sql` then runs.
fn seed_databases(
    plan: &Plan,
    setups: [&Stage; 2],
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
            Some((Some(copy), _)) => (copy.span, sqlite::copy(&resolve_path(copy, report), &path)),
            Some((_, Some(init))) => {
                let script =
                    Inputs::new(disk).text(&resolve_path(init, report), Some(init.span), report)?;
                (
                    init.span,
                    sqlite::run_script(&path, &report.file(script).text),
                )
            }
            _ => (
                test,
                sqlite::run_script(&path, database.init.as_deref().map_or("", String::as_str)),
            ),
        };
        let scripts = seeds
            .iter()
            .filter_map(|seed| seed.sql.as_ref())
            .map(|sql| (sql.span, sqlite::run_script(&path, sql)));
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
