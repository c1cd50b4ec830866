//! Compiles the map from whole files only. A half-written map can be valid, and can give wider
//! rights than the whole map.
//!
//! A save is finished when all files are quiet. If that takes too long, each busy file is pinned to
//! its last whole version, so that it does not hold back the changes in the others. YAML and SQL
//! files, and any file in the middle of a save, are waited for much longer. One save may span several
//! files, and a mix of two saves can give a right that neither gives.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::activity::{SAVE_TIMEOUT, is_code};
use super::samples::whole_versions;
use super::watch::{SETTLE_TIME, Watcher};
use crate::disk::{Disk, Pins};
use crate::server::CompiledMap;

/// How long to wait for all files to be quiet together.
pub const PATIENCE: Duration = Duration::from_millis(300);
/// After this long, a data file that changes is pinned even if it has only just begun to.
const MAX_WAIT: Duration = Duration::from_millis(600);

/// One attempt to read what has been saved.
pub struct Save<'a> {
    map: &'a Path,
    /// What the last attempt read.
    known: &'a mut Disk,
    watcher: &'a mut Watcher,
    started: Instant,
    pins: Pins,
    /// The files of which no new whole version was found.
    pub held_back: HashSet<PathBuf>,
    /// Whether some file had to be pinned. Another attempt must then follow.
    pub has_met_busy_file: bool,
}

impl<'a> Save<'a> {
    pub fn new(
        map: &'a Path,
        known: &'a mut Disk,
        watcher: &'a mut Watcher,
        started: Instant,
    ) -> Self {
        Self {
            map,
            known,
            watcher,
            started,
            pins: Pins::default(),
            held_back: HashSet::new(),
            has_met_busy_file: false,
        }
    }

    /// Returns `None` if no whole file has changed.
    pub fn compile(&mut self) -> Option<CompiledMap> {
        let limit = self.started + PATIENCE;
        while Instant::now() < limit {
            let compiled = self.compile_draft()?;
            let is_quiet = self.watcher.settle(compiled.disk.last_read(), limit);
            let changed = self.changed_files(&compiled.disk);
            if is_quiet && changed.is_empty() && !compiled.disk.listings_differ() {
                return Some(compiled);
            }
        }
        let files = self
            .known
            .files()
            .filter(|file| !self.holds_back_others(file) && self.is_busy(file));
        self.pin_known(Vec::from_iter(files.map(Path::to_owned)));
        loop {
            let compiled = self.compile_draft()?;
            let disk = &compiled.disk;
            let last_read = disk.last_read().unwrap_or(self.started);
            self.watcher.listen_until(last_read + SETTLE_TIME);
            let mut moving = self.changed_files(disk);
            moving.extend(
                disk.unpinned()
                    .filter(|it| self.is_moving(it))
                    .map(Path::to_owned),
            );
            let is_late = self.started.elapsed() >= MAX_WAIT;
            if moving.is_empty() && (is_late || !disk.listings_differ()) {
                self.has_met_busy_file |= is_late;
                return Some(compiled);
            }
            let unsaved = Vec::from_iter(moving.iter().filter(|it| self.holds_back_others(it)));
            if self.started.elapsed() < SAVE_TIMEOUT && !unsaved.is_empty() {
                self.wait_for(&unsaved);
                continue;
            }
            moving.retain(|file| is_late || self.is_busy(file));
            let (known, new): (Vec<_>, Vec<_>) =
                (moving.into_iter()).partition(|it| self.known.version(it).is_some());
            self.pin_known(known);
            for file in new {
                self.pin_new(file, disk)?;
            }
        }
    }

    /// Compiling has no side effects, so it can run before the save is known to be finished.
    fn compile_draft(&mut self) -> Option<CompiledMap> {
        let draft = self.known.read_again(&self.pins)?;
        Some(CompiledMap::compile(self.map, draft))
    }

    fn holds_back_others(&self, file: &Path) -> bool {
        let activity = self.watcher.activities.of(file);
        is_code(file) || activity.is_some_and(|activity| activity.is_being_saved())
    }

    fn wait_for(&mut self, files: &[&PathBuf]) {
        while self.started.elapsed() < SAVE_TIMEOUT && files.iter().any(|it| self.is_moving(it)) {
            self.watcher.listen_until(Instant::now() + SETTLE_TIME);
        }
        // A pinned file may have been finished meanwhile, as a part of the same save.
        self.pins = Pins::default();
        self.held_back.clear();
    }

    fn changed_files(&mut self, disk: &Disk) -> HashSet<PathBuf> {
        let changed = disk.changed_files();
        for file in &changed {
            self.watcher.activities.record_found(file);
        }
        changed
    }

    fn is_busy(&self, file: &Path) -> bool {
        let activity = self.watcher.activities.of(file);
        activity.is_some_and(|activity| activity.is_busy())
    }

    fn is_moving(&self, file: &Path) -> bool {
        let activity = self.watcher.activities.of(file);
        activity.is_some_and(|it| it.is_open() || it.last.elapsed() < SETTLE_TIME)
    }

    fn pin_known(&mut self, files: Vec<PathBuf>) {
        let with_version = |file: PathBuf| self.known.version(&file).map(|it| (file, it.clone()));
        let files = Vec::from_iter(files.into_iter().filter_map(with_version));
        let mut whole = whole_versions(&files, self.watcher);
        for (file, earlier) in files {
            let version = whole.remove(&file).unwrap_or_else(|| {
                self.held_back.insert(file.clone());
                earlier
            });
            self.pins.versions.insert(file, version);
            self.has_met_busy_file = true;
        }
    }

    /// A file that is read for the first time has no earlier version. Returns `None` if the map
    /// cannot do without it, and must wait.
    fn pin_new(&mut self, file: PathBuf, disk: &Disk) -> Option<()> {
        self.has_met_busy_file = true;
        let as_read = disk.version(&file)?.clone();
        let whole = whole_versions(&[(file.clone(), as_read.clone())], self.watcher).remove(&file);
        if let Some(version) = whole.or((!is_code(&file)).then_some(as_read)) {
            self.pins.versions.insert(file, version);
            return Some(());
        }
        self.held_back.insert(file.clone());
        self.pins.unlisted.insert(file).then_some(())
    }
}
