//! Builds a whole new snapshot after each edit and swaps it in, or keeps the last valid one.

mod path_resolution;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use self::watch::{WakeReason, Watcher};
use super::{CompiledMap, LoadedMap};
use crate::disk::Disk;
use crate::runtime::{LiveSnapshot, Snapshot};
use crate::sources::Rotation;

/// Watches the map's files and reloads the map, on a thread of its own.
pub struct Reloader {
    path: PathBuf,
    live: Arc<LiveSnapshot>,
    /// What the last attempt read, whether or not it was accepted.
    disk: Disk,
    /// The files of the map that is being served, as they were when it was loaded.
    served_files: Disk,
    watcher: Watcher,
}

impl Reloader {
    pub fn new(path: &Path, live: Arc<LiveSnapshot>, disk: Disk, served_files: Disk) -> Self {
        let watcher = Watcher::new(&live.snapshot().state.log);
        let mut reloader = Self {
            path: path.to_owned(),
            live,
            disk,
            served_files,
            watcher,
        };
        reloader.watch_paths();
        reloader
    }

    /// Runs forever, and calls `announce` after each accepted reload.
    pub fn run(mut self, mut announce: impl FnMut(&Snapshot)) {
        loop {
            let wake = self.watcher.wait();
            self.live.snapshot().refresh_license_file();
            if wake == WakeReason::Timeout && !self.disk.may_have_changed() {
                continue;
            }
            if self.disk.has_changed() {
                // Compiling has no side effects, so it can run before the save is known to be
                // finished.
                let mut compiled = CompiledMap::compile(&self.path, Disk::default());
                self.watcher.settle(compiled.disk.last_read());
                // A half-written map can be valid, and can give wider rights than the whole map.
                if compiled.disk.has_changed() {
                    self.watcher.wake_again();
                } else {
                    self.reload(compiled, &mut announce);
                }
            }
            self.watch_paths();
        }
    }

    fn reload(&mut self, compiled: CompiledMap, announce: &mut impl FnMut(&Snapshot)) {
        let serving = self.live.snapshot();
        let log = &serving.state.log;
        let LoadedMap {
            snapshot,
            mut report,
            disk,
            map_files,
        } = compiled.rebind(&serving, Rotation::All);
        self.disk = disk;
        match snapshot.map(Arc::new) {
            Some(snapshot) => {
                self.served_files = map_files;
                serving.state.metrics.reloads.fetch_add(1, Relaxed);
                serving.state.reloads.accept(&serving.plan, &snapshot.plan);
                self.live.replace(snapshot.clone());
                snapshot.check_statements(&mut report);
                log.diagnostics(&report);
                announce(&snapshot);
            }
            None => {
                serving.state.metrics.refused_reloads.fetch_add(1, Relaxed);
                serving.state.reloads.refuse(&report);
                serving.mark_stale();
                log.diagnostics(&report);
                log.notice(&format!(
                    "reload refused: still serving revision {}",
                    serving.plan.revision
                ));
                self.rotate_secrets(&serving);
            }
        }
    }

    /// Binds the served map again if a file that its settings name has changed. A mistake in the
    /// map on disk must not keep an old credential in use, and one in any other file must not keep
    /// a user's.
    fn rotate_secrets(&mut self, serving: &Snapshot) {
        if !serving.file_texts.have_changed(&mut self.disk) {
            return;
        }
        let bind = |rotation| {
            let compiled = CompiledMap::compile(&self.path, self.served_files.clone());
            let loaded = compiled.rebind(serving, rotation);
            serving.state.log.diagnostics(&loaded.report);
            loaded.snapshot
        };
        if let Some(snapshot) = bind(Rotation::All).or_else(|| bind(Rotation::OnlyUsers)) {
            snapshot.mark_stale();
            self.live.replace(Arc::new(snapshot));
        }
    }

    fn watch_paths(&mut self) {
        let serving = self.live.snapshot();
        let license = serving.plan.gate.license_file().map(PathBuf::as_path);
        self.watcher
            .watch_paths(self.disk.files().chain(license), self.disk.patterns());
    }
}
