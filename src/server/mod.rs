//! A running gateway: loads the map, listens, and swaps in each good edit.

mod chores;
mod reload;
mod trail;
mod watch;
mod welcome;

use std::io;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use arc_swap::ArcSwap;

use self::reload::Reloader;
use self::welcome::Welcome;
use crate::backends::BACKGROUND;
use crate::compile::compile;
use crate::diagnostic::Report;
use crate::http::Listener;
use crate::plan::Plan;
use crate::runtime::{Disk, Log, Snapshot, State, Stores};
use crate::store::Unready;

/// One attempt to load the map.
pub struct Loaded {
    pub snapshot: Option<Snapshot>,
    pub report: Report,
    disk: Disk,
}

/// The first load, which also settles where the state is.
pub fn load_first(path: &Path, state_folder: Option<&Path>, log: Arc<Log>, dev: bool) -> Loaded {
    load(path, |plan, report| Some(State::new(log, Stores::bind(&plan.state, state_folder, report)?, dev)))
}

fn load(path: &Path, state: impl FnOnce(&Plan, &mut Report) -> Option<Arc<State>>) -> Loaded {
    let mut disk = Disk::default();
    let (plan, mut report) = compile(path, &mut disk);
    let snapshot =
        plan.and_then(|plan| state(&plan, &mut report).and_then(|state| Snapshot::bind(plan, &state, &mut report)));
    Loaded { snapshot, report, disk }
}

pub enum StartError {
    /// Its diagnostics are in the report.
    MapRefused,
    NewerState(Unready),
    Listen(io::Error),
}

/// Serves until the process is asked to stop.
pub fn serve(path: &Path, loaded: Loaded, listener: Listener, workers: Option<NonZeroUsize>) -> Result<(), StartError> {
    let Loaded { snapshot, report, disk } = loaded;
    drop(report);
    let current = Arc::new(ArcSwap::from_pointee(snapshot.ok_or(StartError::MapRefused)?));
    let state = current.load().state.clone();
    match BACKGROUND.block_on(state.store().prepare()) {
        Ok(()) => {}
        Err(newer @ Unready::NewerFormat(_)) => return Err(StartError::NewerState(newer)),
        Err(away) => {
            state.log.notice(&format!("the state store is unavailable, so writes and stored tokens get 503: {away}"))
        }
    }
    chores::start(current.clone());
    let reloader = Reloader::new(path, current.clone(), disk);
    let scheme = listener.scheme();
    let on_listening = |address| {
        let mut welcome = Welcome::new(format!("{scheme}://{address}"));
        welcome.announce(&current.load());
        std::thread::spawn(move || reloader.run(welcome));
    };
    let served = listener.serve(current.clone(), workers, on_listening);
    state.close();
    served.map_err(StartError::Listen)
}
