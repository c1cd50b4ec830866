//! Detects when the files of a map may have changed, and when a save has finished.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::activity::Activities;
use super::path_resolution::resolution_steps;
use crate::observe::Log;

/// Network and container mounts send no events, so the files are also polled at this interval.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// One save causes several events. The save counts as finished after this long without an event.
pub const SETTLE_TIME: Duration = Duration::from_millis(20);

/// Why `Watcher::wait` returned.
#[derive(PartialEq, Eq)]
pub enum WakeReason {
    Events,
    Timeout,
}

/// Receives the file system's events for the files of a map.
pub struct Watcher {
    notifier: Option<RecommendedWatcher>,
    events: Receiver<Event>,
    sender: Sender<Event>,
    watched: Arc<ArcSwap<WatchedPaths>>,
    folders: HashSet<PathBuf>,
    pub activities: Activities,
    last_event: Instant,
}

/// The paths whose events matter. Whole folders are watched, and a change to a database or a log
/// beside the map must not count as an edit.
#[derive(Default)]
struct WatchedPaths {
    entries: HashSet<PathBuf>,
    patterns: Vec<glob::Pattern>,
}

impl Watcher {
    pub fn new(log: &Log) -> Self {
        let (sender, events) = mpsc::channel();
        let watched = Arc::<ArcSwap<WatchedPaths>>::default();
        let forward = sender.clone();
        let filter = watched.clone();
        let on_event = move |event: notify::Result<Event>| {
            if let Ok(event) = event
                && filter.load().covers(&event)
            {
                let _ = forward.send(event);
            }
        };
        let config =
            Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let notifier = RecommendedWatcher::new(on_event, config)
            .map_err(|error| {
                log.notice(&format!(
                    "cannot watch files ({error}): an edit takes up to a second to load"
                ))
            })
            .ok();
        Self {
            notifier,
            events,
            sender,
            watched,
            folders: HashSet::new(),
            activities: Activities::default(),
            last_event: Instant::now(),
        }
    }

    /// Replaces the set of watched files and glob patterns.
    pub fn watch_paths<'a>(
        &mut self,
        files: impl Iterator<Item = &'a Path>,
        patterns: impl Iterator<Item = PathBuf>,
    ) {
        let mut watched = WatchedPaths {
            entries: files.flat_map(resolution_steps).collect(),
            patterns: Vec::new(),
        };
        for pattern in patterns {
            let steps = resolution_steps(&pattern);
            watched
                .patterns
                .extend(steps.iter().filter_map(|step| as_pattern(step)));
            watched.entries.extend(steps);
        }
        let folders: HashSet<_> = watched
            .entries
            .iter()
            .filter_map(|entry| entry.parent())
            .map(Path::to_owned)
            .collect();
        self.watched.store(Arc::new(watched));
        let Some(notifier) = &mut self.notifier else {
            return;
        };
        // Errors are ignored. If a folder is missing or not readable, the watch on its parent and
        // the polling still notice changes.
        for unneeded in self.folders.difference(&folders) {
            let _ = notifier.unwatch(unneeded);
        }
        // Folders that are already watched are watched again, because a watch ends when its folder
        // is deleted and created again.
        for folder in &folders {
            let _ = notifier.watch(folder, RecursiveMode::NonRecursive);
        }
        self.folders = folders;
    }

    /// Returns at the next event, or after `POLL_INTERVAL` without one.
    pub fn wait(&mut self) -> WakeReason {
        self.activities.forget_old();
        match self.receive(Instant::now() + POLL_INTERVAL) {
            true => WakeReason::Events,
            false => WakeReason::Timeout,
        }
    }

    /// Returns whether the save has finished by `limit`. The quiet period must also come after
    /// `last_read`, because events can arrive late or never.
    pub fn settle(&mut self, last_read: Option<Instant>, limit: Instant) -> bool {
        if let Some(last_read) = last_read {
            self.last_event = self.last_event.max(last_read);
        }
        self.wait_for_silence(SETTLE_TIME, limit.max(self.last_event + SETTLE_TIME))
    }

    /// Returns whether, by `limit`, all files were closed and there was no event for this long.
    pub fn wait_for_silence(&mut self, silence: Duration, limit: Instant) -> bool {
        loop {
            let end = self.last_event + silence;
            let is_possible = !self.activities.has_open_file() && end <= limit;
            if !self.receive(if is_possible { end } else { limit }) {
                return is_possible;
            }
            if Instant::now() > limit {
                self.listen_until(limit);
                return false;
            }
        }
    }

    /// Records the events that have arrived, and those that arrive until `end`.
    pub fn listen_until(&mut self, end: Instant) {
        // A flood of events must not keep this from returning.
        let latest = end.max(Instant::now()) + SETTLE_TIME;
        while self.receive(end) && Instant::now() < latest {}
    }

    /// Makes the next `wait` return at once.
    pub fn wake_again(&self) {
        let _ = self.sender.send(Event::default());
    }

    /// Records one event. Returns false if none has arrived by `end`.
    fn receive(&mut self, end: Instant) -> bool {
        let wait = end.saturating_duration_since(Instant::now());
        let Ok(event) = self.events.recv_timeout(wait) else {
            return false;
        };
        self.last_event = Instant::now();
        for path in event.paths {
            self.activities.record(path, event.kind);
        }
        true
    }
}

impl WatchedPaths {
    fn covers(&self, event: &Event) -> bool {
        let options = glob::MatchOptions {
            require_literal_separator: true,
            ..glob::MatchOptions::new()
        };
        let is_wanted = |path: &PathBuf| {
            self.entries.contains(path)
                || self
                    .patterns
                    .iter()
                    .any(|pattern| pattern.matches_path_with(path, options))
        };
        event.need_rescan() || event.paths.iter().any(is_wanted)
    }
}

fn as_pattern(path: &Path) -> Option<glob::Pattern> {
    let text = path.to_str()?;
    if !text.contains(['*', '?', '[']) {
        return None;
    }
    glob::Pattern::new(text).ok()
}
