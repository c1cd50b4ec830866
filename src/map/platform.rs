//! Reads the sections that a production deployment adds: `journal` and `state`.

use std::time::Duration;

use super::scalar::{FromNode, parse_bytes, parse_scalar};
use super::secret::mark_secret;
use super::section::{Section, SectionKeys};
use super::yaml::Node;
use crate::diagnostic::Report;
use crate::plan::{JournalSettings, StateSettings, parse_duration};

const JOURNAL: SectionKeys = SectionKeys {
    label: "`journal`",
    known: &["enabled", "keep", "max_size"],
};
const STATE: SectionKeys = SectionKeys {
    label: "`state`",
    known: &["postgres", "redis", "key"],
};

impl FromNode for JournalSettings {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &JOURNAL, report)?;
        let default = Self::default();
        let keep = section
            .get("keep")
            .map_or(default.keep, |LongDuration(keep)| keep);
        Some(Self {
            enabled: section.get_or("enabled", default.enabled),
            keep,
            max_size: section
                .get("max_size")
                .map_or(default.max_size, |JournalBytes(bytes)| bytes),
        })
    }
}

/// The size of a journal, which can be larger than anything in memory.
struct JournalBytes(u64);

impl FromNode for JournalBytes {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let allowed = (1 << 10)..=(1 << 50);
        let hint = "write it as `500MiB` or `10GiB`";
        parse_scalar(node, "a size of at least 1KiB", hint, report, |text| {
            parse_bytes(text)
                .map(|bytes| bytes as u64)
                .filter(|bytes| allowed.contains(bytes))
                .map(Self)
        })
    }
}

impl FromNode for StateSettings {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &STATE, report)?;
        for (_, address) in section.fields() {
            mark_secret(address, section.report);
        }
        // Without a database the state lies beside the root map, which may not share its base's.
        let folder = match section.node("postgres") {
            Some(url) => section.report.folder_of(url.span),
            None => section.report.root_folder(),
        };
        Some(Self {
            folder: folder.to_owned(),
            database: section.get("postgres"),
            redis: section.get("redis"),
            key: section.get("key"),
        })
    }
}

/// A duration that may be longer than 24 hours.
pub struct LongDuration(pub Duration);

impl FromNode for LongDuration {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        parse_scalar(
            node,
            "a time",
            "give it with a unit: `30s`, `12h` or `90d`",
            report,
            |text| parse_duration(text).map(Self),
        )
    }
}
