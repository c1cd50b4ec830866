//! Runs the gateway: loads the map, listens, and swaps in each valid edit.

mod banner;
mod drift;
mod maintenance;
mod pruning;
mod reload;
mod shutdown;
mod stdio;

use std::io;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use self::banner::Banner;
use self::reload::Reloader;
pub use self::shutdown::stop_requested;
use crate::compile::compile;
use crate::diagnostic::Report;
use crate::disk::Disk;
use crate::http::Listener;
use crate::mcp::ViewChoice;
use crate::observe::{Log, Traces};
use crate::plan::Plan;
use crate::runtime::{LiveSnapshot, Snapshot, State, StateLocation, Stores};
use crate::sources::{BACKGROUND, Environment, FileTexts, Rotation};
use crate::store::PrepareError;
use crate::store::folder::note_served_map;

/// The result of one attempt to load the map. It has no snapshot if the map was refused.
pub struct LoadedMap {
    pub snapshot: Option<Snapshot>,
    pub report: Report,
    /// Every file that was read, with those that the settings name.
    disk: Disk,
    /// The files that the plan was compiled from.
    map_files: Disk,
}

/// A map that is compiled, but not yet bound to its sources.
struct CompiledMap {
    plan: Option<Plan>,
    report: Report,
    disk: Disk,
}

/// Loads the map for the first time. This also fixes where the state is stored.
pub fn load_first(path: &Path, location: StateLocation, log: Arc<Log>, dev: bool) -> LoadedMap {
    let make_state = |plan: &Plan, environment: &mut Environment, report: &mut Report| {
        let stores = Stores::bind(&plan.state, location, environment, report)?;
        if let Some(warning) = &stores.warning {
            log.warn(warning);
        }
        Some(State::new(log, stores, dev))
    };
    let mut loaded = CompiledMap::compile(path, Disk::default()).bind(
        FileTexts::default(),
        Rotation::All,
        make_state,
    );
    if let Some(snapshot) = &loaded.snapshot {
        snapshot.check_statements(&mut loaded.report);
    }
    loaded
}

impl CompiledMap {
    /// A file that `disk` has read before is not read again.
    fn compile(path: &Path, mut disk: Disk) -> Self {
        let (plan, report) = compile(path, &mut disk);
        Self { plan, report, disk }
    }

    fn bind(
        self,
        served: FileTexts,
        rotation: Rotation,
        make_state: impl FnOnce(&Plan, &mut Environment, &mut Report) -> Option<Arc<State>>,
    ) -> LoadedMap {
        let Self {
            plan,
            mut report,
            disk,
        } = self;
        let mut environment = Environment::new(disk.clone(), served, rotation);
        let snapshot = plan.and_then(|plan| {
            let state = make_state(&plan, &mut environment, &mut report)?;
            Snapshot::bind(plan, &state, &mut environment, &mut report)
        });
        LoadedMap {
            snapshot,
            report,
            disk: environment.disk,
            map_files: disk,
        }
    }

    /// Binds the map to the state of the snapshot that it is to replace.
    fn rebind(self, serving: &Snapshot, rotation: Rotation) -> LoadedMap {
        self.bind(serving.file_texts.clone(), rotation, |_, _, _| {
            Some(serving.state.clone())
        })
    }
}

/// Why the server did not start.
pub enum StartError {
    /// The map has errors, which are in its report.
    MapRefused,
    NewerState(PrepareError),
    Listen(io::Error),
}

/// Serves until the process is asked to stop.
pub fn serve(
    path: &Path,
    loaded: LoadedMap,
    listener: Listener,
    workers: Option<NonZeroUsize>,
    drain: Option<Duration>,
) -> Result<(), StartError> {
    let (live, reloader) = start(path, loaded)?;
    let _traces = Traces::start(&live.snapshot().state.log);
    let scheme = listener.scheme();
    let on_listening = |address| {
        let mut banner = Banner::new(format!("{scheme}://{address}"));
        banner.announce(&live.snapshot());
        std::thread::spawn(move || reloader.run(|snapshot| banner.announce_reload(snapshot)));
    };
    let served = listener.serve(
        live.clone(),
        workers,
        || shutdown::drained(live.snapshot().state.clone(), drain),
        shutdown::GRACE_PERIOD,
        on_listening,
    );
    live.snapshot().state.close();
    served.map_err(StartError::Listen)
}

/// Serves one user until standard input ends, or the process is asked to stop.
pub fn serve_stdio(
    path: &Path,
    loaded: LoadedMap,
    user: String,
    choice: ViewChoice,
) -> Result<(), StartError> {
    let (live, reloader) = start(path, loaded)?;
    let _traces = Traces::start(&live.snapshot().state.log);
    std::thread::spawn(move || reloader.run(banner::log_reload));
    let served = stdio::serve(live.clone(), user, choice);
    live.snapshot().state.close();
    served.map_err(StartError::Listen)
}

fn start(
    path: &Path,
    LoadedMap {
        snapshot,
        disk,
        map_files,
        ..
    }: LoadedMap,
) -> Result<(Arc<LiveSnapshot>, Reloader), StartError> {
    let live = LiveSnapshot::new(snapshot.ok_or(StartError::MapRefused)?);
    let state = live.snapshot().state.clone();
    BACKGROUND.block_on(state.store().check_beside_log());
    match BACKGROUND.block_on(state.store().prepare()) {
        Ok(()) => {
            if let Some(warning) = BACKGROUND.block_on(note_served_map(state.store(), path)) {
                state.log.warn(&warning);
            }
        }
        Err(newer @ PrepareError::NewerFormat(_)) => return Err(StartError::NewerState(newer)),
        Err(unavailable) => state.log.notice(&format!(
            "the state store is unavailable, so writes and stored tokens get 503: {unavailable}"
        )),
    }
    maintenance::start(live.clone());
    Ok((live.clone(), Reloader::new(path, live, disk, map_files)))
}
