//! Tells when the files of a map may have changed, and when a save is over.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use notify::event::ModifyKind;
use notify::{
    Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _,
};

use super::trail::resolution_steps;
use crate::observe::Log;

/// Network and container mounts send no events, so the files are also looked at this often.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// One save is several events; it is over after this much silence.
const SETTLE_TIME: Duration = Duration::from_millis(20);
/// How long a save is given to fall silent, and to close its files.
const SAVE_TIMEOUT: Duration = Duration::from_secs(5);
/// Only inotify says when a written file is closed.
const REPORTS_CLOSING: bool = cfg!(target_os = "linux");

#[derive(PartialEq, Eq)]
pub enum WakeReason {
    Events,
    Timeout,
}

pub struct Watcher {
    notifier: Option<RecommendedWatcher>,
    events: Receiver<Event>,
    sender: Sender<Event>,
    watched: Arc<ArcSwap<WatchedPaths>>,
    folders: HashSet<PathBuf>,
    being_written: HashSet<PathBuf>,
    last_event: Instant,
}

/// Folders are what is watched, and a database or a log beside the map must not count as an edit.
#[derive(Default)]
struct WatchedPaths {
    entries: HashSet<PathBuf>,
    patterns: Vec<glob::Pattern>,
}

impl Watcher {
    pub fn new(log: &Log) -> Self {
        let (sender, events) = mpsc::channel();
        let watched = Arc::<ArcSwap<WatchedPaths>>::default();
        let (forward, filter) = (sender.clone(), watched.clone());
        let on_event = move |event: notify::Result<Event>| {
            if let Some(event) = event.ok().filter(|event| filter.load().covers(event)) {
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
        let (folders, being_written) = Default::default();
        Self {
            notifier,
            events,
            sender,
            watched,
            folders,
            being_written,
            last_event: Instant::now(),
        }
    }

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
        // A folder may be missing or closed to us; its parent's watch and the regular look cover that.
        for unneeded in self.folders.difference(&folders) {
            let _ = notifier.unwatch(unneeded);
        }
        // Known folders too: a watch dies with a folder that is deleted and made anew.
        for folder in &folders {
            let _ = notifier.watch(folder, RecursiveMode::NonRecursive);
        }
        self.folders = folders;
    }

    /// Returns once a change has come and its files are closed, or after a quiet while.
    pub fn wait(&mut self) -> WakeReason {
        let Ok(first) = self.events.recv_timeout(POLL_INTERVAL) else {
            return WakeReason::Timeout;
        };
        self.record(first);
        self.wait_for_silence(Duration::ZERO);
        WakeReason::Events
    }

    /// Returns once that change is over. The silence must also follow `last_read`, because events can come late or never.
    pub fn settle(&mut self, last_read: Option<Instant>) {
        self.last_event = last_read.map_or(self.last_event, |look| look.max(self.last_event));
        self.wait_for_silence(SETTLE_TIME);
    }

    fn wait_for_silence(&mut self, silence: Duration) {
        let started = Instant::now();
        loop {
            let until = match self.being_written.is_empty() {
                true => self.last_event + silence,
                false => started + SAVE_TIMEOUT,
            };
            match self
                .events
                .recv_timeout(until.saturating_duration_since(Instant::now()))
            {
                Ok(event) if started.elapsed() < SAVE_TIMEOUT => self.record(event),
                _ => return self.being_written.clear(),
            }
        }
    }

    pub fn wake_again(&self) {
        let _ = self.sender.send(Event::default());
    }

    fn record(&mut self, event: Event) {
        self.last_event = Instant::now();
        for path in event.paths {
            match event.kind {
                EventKind::Modify(ModifyKind::Data(_)) if REPORTS_CLOSING => {
                    self.being_written.insert(path);
                }
                EventKind::Modify(ModifyKind::Metadata(_)) => {}
                _ => {
                    self.being_written.remove(&path);
                }
            }
        }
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
    glob::Pattern::new(
        path.to_str()
            .filter(|text| text.contains(['*', '?', '[']))?,
    )
    .ok()
}
