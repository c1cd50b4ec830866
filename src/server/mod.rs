//! A running gateway: loads the map, listens, and swaps in each good edit.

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
use crate::compile::compile;
use crate::diagnostic::Report;
use crate::http::Listener;
use crate::runtime::{Disk, Snapshot, State};

/// One attempt to load the map.
pub struct Loaded {
    pub snapshot: Option<Snapshot>,
    pub report: Report,
    disk: Disk,
}

pub fn load(path: &Path, state: &Arc<State>) -> Loaded {
    let mut disk = Disk::default();
    let (plan, mut report) = compile(path, &mut disk);
    Loaded { snapshot: plan.and_then(|plan| Snapshot::bind(plan, state, &mut report)), report, disk }
}

pub enum StartError {
    /// Its diagnostics are in the log.
    MapRefused,
    Listen(io::Error),
}

/// Serves until the process is asked to stop.
pub fn serve(
    path: &Path,
    state: &Arc<State>,
    listener: Listener,
    workers: Option<NonZeroUsize>,
) -> Result<(), StartError> {
    let Loaded { snapshot, report, disk } = load(path, state);
    state.log.write(&report.to_text(&io::stderr()));
    drop(report);
    let current = Arc::new(ArcSwap::from_pointee(snapshot.ok_or(StartError::MapRefused)?));
    let reloader = Reloader::new(path, current.clone(), disk);
    let on_listening = |address| {
        let mut welcome = Welcome::new(address);
        welcome.announce(&current.load());
        std::thread::spawn(move || reloader.run(welcome));
    };
    listener.serve(current.clone(), workers, on_listening).map_err(StartError::Listen)
}
