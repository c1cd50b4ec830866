//! What stands under every route: the token issuer, the journal and the shared stores.

use std::path::PathBuf;
use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

use super::Setting;
use crate::diagnostic::Spanned;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone)]
pub struct Jwt {
    pub issuer: Spanned<Setting>,
    pub audience: Spanned<Setting>,
    pub keys: KeySet,
    pub keys_at: Spanned<Setting>,
    pub groups_claim: Option<Spanned<Setting>>,
    pub read_only: bool,
}

#[derive(Clone)]
pub enum KeySet {
    Url,
    /// With the folder that its path starts from.
    File(PathBuf),
}

#[derive(Clone, Copy, PartialEq)]
pub struct JournalSettings {
    pub enabled: bool,
    pub keep: Duration,
}

impl Default for JournalSettings {
    fn default() -> Self {
        Self {
            enabled: true,
            keep: 90 * DAY,
        }
    }
}

#[derive(Clone, Default)]
pub struct StateSettings {
    /// The folder of the map, or the working directory if the map has no `state` section.
    pub folder: PathBuf,
    pub postgres: Option<Spanned<Setting>>,
    pub redis: Option<Spanned<Setting>>,
}

/// `30s`, `12h`, `90d` or `2w`, up to a hundred years.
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
