//! Looks for a whole version of a file that keeps changing, by reading it several times.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::activity::{Activity, REPORTS_CLOSING};
use super::watch::{SETTLE_TIME, Watcher};
use crate::disk::FileVersion;

const SAMPLES: usize = 10;
const INTERVAL: Duration = Duration::from_millis(5);

struct Sample {
    version: FileVersion,
    read_at: Instant,
    /// What was known of the file just before it was read.
    activity: Option<Activity>,
}

/// Returns a whole version of each file for which one was seen.
pub fn whole_versions(
    files: &[(PathBuf, FileVersion)],
    watcher: &mut Watcher,
) -> HashMap<PathBuf, FileVersion> {
    let mut all: HashMap<_, Vec<Sample>> = HashMap::new();
    for _ in (0..SAMPLES).take_while(|_| !files.is_empty()) {
        watcher.listen_until(Instant::now() + INTERVAL);
        for (path, known) in files {
            let samples = all.entry(path.clone()).or_default();
            let activity = watcher.activities.of(path);
            let version = known.read_again(path);
            // Equal samples share their memory.
            let equal = samples.last().filter(|last| last.version == version);
            let version = equal.map_or(version, |last| last.version.clone());
            samples.push(Sample {
                version,
                read_at: Instant::now(),
                activity,
            });
        }
    }
    let whole = |(path, samples): (PathBuf, Vec<Sample>)| {
        let whole = settled(&samples).or_else(|| repeated(&samples))?;
        Some((path, whole.version.clone()))
    };
    all.into_iter().filter_map(whole).collect()
}

/// Returns the latest sample after which the file was left alone, or was only replaced by a rename.
fn settled(samples: &[Sample]) -> Option<&Sample> {
    samples.iter().rev().find(|sample| {
        let end = sample.read_at + SETTLE_TIME;
        let Some(later) = samples.iter().find(|later| later.read_at >= end) else {
            return false;
        };
        let last_event = |sample: &Sample| sample.activity.map(|activity| activity.last);
        let last_write = |sample: &Sample| sample.activity.and_then(|activity| activity.last_write);
        let was_renamed = REPORTS_CLOSING && last_event(later) > last_event(sample);
        sample.was_closed()
            && last_write(later) <= last_write(sample)
            && (was_renamed || later.version == sample.version)
    })
}

/// Returns the text that a program writes again and again. Most samples must have found it in a
/// closed file, and the others must have found a beginning of it.
fn repeated(samples: &[Sample]) -> Option<&Sample> {
    let longest = samples.iter().max_by_key(|sample| sample.bytes().len())?;
    let is_equal = |sample: &&Sample| sample.was_closed() && sample.version == longest.version;
    let is_repeated = REPORTS_CLOSING
        && !longest.bytes().is_empty()
        && samples.iter().filter(is_equal).count() > SAMPLES / 2
        && (samples.iter()).all(|sample| longest.bytes().starts_with(sample.bytes()));
    is_repeated.then_some(longest)
}

impl Sample {
    fn was_closed(&self) -> bool {
        !self.activity.is_some_and(|activity| activity.is_open())
    }

    fn bytes(&self) -> &[u8] {
        self.version.bytes()
    }
}
