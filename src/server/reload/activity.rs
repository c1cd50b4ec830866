//! Remembers what has lately happened to each watched path.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use notify::EventKind;
use notify::event::ModifyKind;

use super::path_resolution::resolution_steps;

/// Only inotify reports when a written file is closed.
pub const REPORTS_CLOSING: bool = cfg!(target_os = "linux");
/// A file that stays open for this long counts as saved.
pub const SAVE_TIMEOUT: Duration = Duration::from_secs(5);
/// Changes belong to one burst while no pause between them is this long.
const END_OF_BURST: Duration = Duration::from_millis(250);
/// A file is busy once it has kept changing, or has been open, for this long.
const BUSY_TIME: Duration = Duration::from_millis(200);

/// What has happened to one path in the present burst of changes.
#[derive(Clone, Copy)]
pub struct Activity {
    first: Instant,
    pub last: Instant,
    /// When it last changed in any way but by a rename, which always leaves a whole file.
    pub last_write: Option<Instant>,
    /// While its writer has it open, this is when to stop waiting for that writer.
    open_until: Option<Instant>,
    /// Whether a writer has finished with it in this burst.
    was_closed: bool,
}

#[derive(Default)]
pub struct Activities(HashMap<PathBuf, Activity>);

impl Activity {
    pub fn is_open(&self) -> bool {
        self.open_until.is_some_and(|end| Instant::now() < end)
    }

    /// Whether it is in the middle of one save. A file that is written again and again is not, and
    /// neither is one that stays open, as a log does.
    pub fn is_being_saved(&self) -> bool {
        self.is_open() && !self.was_closed && self.first.elapsed() < SAVE_TIMEOUT
    }

    pub fn is_busy(&self) -> bool {
        let end = if self.is_open() {
            Instant::now()
        } else {
            self.last
        };
        end - self.first >= BUSY_TIME
    }

    fn is_over(&self) -> bool {
        !self.is_open() && self.last.elapsed() >= END_OF_BURST
    }
}

impl Activities {
    pub fn record(&mut self, path: PathBuf, kind: EventKind) {
        let now = Instant::now();
        let is_code = is_code(&path);
        let new = Activity {
            first: now,
            last: now,
            last_write: None,
            open_until: None,
            was_closed: false,
        };
        let activity = self.0.entry(path).or_insert(new);
        if activity.is_over() {
            *activity = new;
        }
        activity.last = now;
        match kind {
            EventKind::Modify(ModifyKind::Data(_)) => {
                activity.last_write = Some(now);
                // A log may never be closed, so only code gets more time with each write.
                if REPORTS_CLOSING && (is_code || !activity.is_open()) {
                    activity.open_until = Some(now + SAVE_TIMEOUT);
                }
            }
            EventKind::Modify(ModifyKind::Metadata(_)) => {}
            EventKind::Modify(ModifyKind::Name(_)) | EventKind::Access(_) => {
                activity.was_closed |= activity.open_until.is_some();
                activity.open_until = None;
            }
            _ => {
                activity.last_write = Some(now);
                activity.open_until = None;
            }
        }
    }

    /// Notes a change that was found by reading, because some mounts send no events.
    pub fn record_found(&mut self, file: &Path) {
        if let Some(path) = resolution_steps(file).pop() {
            self.record(
                path,
                EventKind::Modify(ModifyKind::Metadata(notify::event::MetadataKind::Any)),
            );
        }
    }

    /// Returns the activity of the file, together with that of the links and folders on its way.
    pub fn of(&self, file: &Path) -> Option<Activity> {
        let steps = resolution_steps(file);
        let all = steps.iter().filter_map(|step| self.0.get(step).copied());
        all.filter(|activity| !activity.is_over())
            .reduce(|one, other| Activity {
                first: one.first.min(other.first),
                last: one.last.max(other.last),
                last_write: one.last_write.max(other.last_write),
                open_until: one.open_until.max(other.open_until),
                was_closed: one.was_closed || other.was_closed,
            })
    }

    pub fn has_open_file(&self) -> bool {
        self.0.values().any(Activity::is_open)
    }

    pub fn forget_old(&mut self) {
        self.0.retain(|_, activity| !activity.is_over());
    }
}

/// Whether the first half of this file may be valid, and may allow more than the whole file.
pub fn is_code(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["yaml", "yml", "sql"]
        .iter()
        .any(|code| extension.eq_ignore_ascii_case(code))
}
