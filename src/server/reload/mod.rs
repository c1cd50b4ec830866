//! Builds a whole new snapshot after each edit and swaps it in, or keeps the last valid one.

mod activity;
mod path_resolution;
mod samples;
mod save;
mod watch;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use self::save::{PATIENCE, Save};
use self::watch::{SETTLE_TIME, WakeReason, Watcher};
use super::{CompiledMap, LoadedMap};
use crate::disk::Disk;
use crate::runtime::{LiveSnapshot, Snapshot};
use crate::sources::Rotation;

/// While files keep changing, they are read no more often than this.
const INTERVAL: Duration = Duration::from_millis(250);
/// A change of the map itself is most likely a person's edit, so it holds up the next one less.
const INTERVAL_AFTER_EDIT: Duration = Duration::from_millis(50);
/// After a calm time, changes are read at once until they have used up this much of those intervals.
const ALLOWANCE: Duration = Duration::from_millis(2500);

/// Watches the map's files and reloads the map, on a thread of its own.
pub struct Reloader {
    path: PathBuf,
    live: Arc<LiveSnapshot>,
    /// What the last attempt read, whether or not it was accepted.
    disk: Disk,
    /// The files of the map that is being served, as they were when it was loaded.
    served_files: Disk,
    watcher: Watcher,
    /// When the intervals of the attempts so far will have passed.
    paid_until: Instant,
    /// While some file is busy, these are the files that the log has named as held back.
    held_back: Option<HashSet<PathBuf>>,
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
            paid_until: Instant::now(),
            held_back: None,
        };
        reloader.watch_paths();
        reloader
    }

    /// Runs forever, and calls `announce` after each accepted reload.
    pub fn run(mut self, mut announce: impl FnMut(&Snapshot)) {
        loop {
            let wake = self.watcher.wait();
            let started = Instant::now();
            if wake == WakeReason::Events {
                self.wait_for_turn(started);
            }
            self.live.snapshot().refresh_license_file();
            if wake == WakeReason::Timeout && !self.disk.may_have_changed() {
                continue;
            }
            let mut interval = INTERVAL;
            if let Some(compiled) = self.compile_save(started) {
                if compiled.disk.version(&self.path) != self.disk.version(&self.path) {
                    interval = INTERVAL_AFTER_EDIT;
                }
                self.reload(compiled, &mut announce);
            }
            // The attempt may have taken the events of this file.
            self.live.snapshot().refresh_license_file();
            self.paid_until = self.paid_until.max(started) + interval;
            self.watch_paths();
        }
    }

    fn wait_for_turn(&mut self, started: Instant) {
        let debt = self.paid_until.saturating_duration_since(started);
        self.watcher
            .listen_until(started + debt.saturating_sub(ALLOWANCE));
        // Beside a busy file, compiling ahead of the silence would only waste time.
        let silence = match self.held_back {
            Some(_) => SETTLE_TIME,
            None => Duration::ZERO,
        };
        self.watcher.wait_for_silence(silence, started + PATIENCE);
    }

    fn compile_save(&mut self, started: Instant) -> Option<CompiledMap> {
        let mut save = Save::new(&self.path, &mut self.disk, &mut self.watcher, started);
        let compiled = save.compile();
        if !save.has_met_busy_file {
            self.held_back = None;
            return compiled;
        }
        let named = self.held_back.get_or_insert_default();
        for file in save.held_back {
            if named.insert(file.clone()) {
                self.live.snapshot().state.log.notice(&format!(
                    "`{}` is still being written, so its changes wait",
                    file.display()
                ));
            }
        }
        self.watcher.wake_again();
        compiled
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
            let compiled =
                CompiledMap::compile(&self.path, self.served_files.with_reads_of(&self.disk));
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
