//! The settings that all routes share: the journal and the state stores.

use std::path::PathBuf;
use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

use super::Setting;
use crate::diagnostic::Spanned;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Copy, PartialEq)]
pub struct JournalSettings {
    pub enabled: bool,
    /// How long the journal keeps a record.
    pub keep: Duration,
    /// The bytes past which the oldest records of calls that wrote nothing are deleted.
    pub max_size: u64,
}

impl Default for JournalSettings {
    fn default() -> Self {
        Self {
            enabled: true,
            keep: 90 * DAY,
            max_size: 10 << 30,
        }
    }
}

/// Where the gateway keeps its state.
#[derive(Clone, Default)]
pub struct StateSettings {
    /// The folder of the map, or the working directory if the map has no `state` section.
    pub folder: PathBuf,
    /// The URL of the state database, if it is on a server.
    pub database: Option<Spanned<Setting>>,
    pub redis: Option<Spanned<Setting>>,
    /// The key of the values that the state stores encrypted.
    pub key: Option<Spanned<Setting>>,
}

/// Parses a duration such as `30s`, `12h`, `90d` or `2w`. It must be between one millisecond and a
/// hundred years.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let span: Span = text.trim().to_ascii_lowercase().parse().ok()?;
    let time = span
        .to_duration(SpanRelativeTo::days_are_24_hours())
        .ok()?
        .try_into()
        .ok()?;
    (Duration::from_millis(1)..=36_525 * DAY)
        .contains(&time)
        .then_some(time)
}
