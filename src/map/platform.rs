//! Reads the sections that a production deployment adds: `auth`, `journal` and `state`.

use std::time::Duration;

use super::scalar::{FromNode, parse_scalar};
use super::secret::mark_secret;
use super::section::{Section, SectionKeys};
use super::yaml::Node;
use crate::diagnostic::{Report, Spanned};
use crate::plan::{JournalSettings, Jwt, KeySet, Setting, StateSettings, parse_duration};

const AUTH: SectionKeys = SectionKeys {
    label: "`auth`",
    known: &["jwt"],
};
const JWT: SectionKeys = SectionKeys {
    label: "`auth.jwt`",
    known: &[
        "issuer",
        "audience",
        "jwks_url",
        "jwks_file",
        "groups_claim",
        "read_only",
    ],
};
const JOURNAL: SectionKeys = SectionKeys {
    label: "`journal`",
    known: &["enabled", "keep"],
};
const STATE: SectionKeys = SectionKeys {
    label: "`state`",
    known: &["postgres", "redis", "key"],
};

#[derive(Default)]
pub struct Auth(pub Option<Jwt>);

impl FromNode for Auth {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        Some(Self(Section::open(node, &AUTH, report)?.get("jwt")))
    }
}

impl FromNode for Jwt {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &JWT, report)?;
        let issuer = section.require("issuer", "give the `iss` of its tokens");
        let audience = section.require(
            "audience",
            "give the endpoint's public URL, which tokens must name in `aud`",
        );
        let keys = match section.one_of(&["jwks_url", "jwks_file"]) {
            Some("jwks_file") => section.get("jwks_file").map(|file: Spanned<Setting>| {
                let folder = section.report.folder_of(file.span).to_owned();
                (file, KeySet::File(folder))
            }),
            _ => section
                .require(
                    "jwks_url",
                    "say where the issuer's keys are, or give `jwks_file`",
                )
                .map(|url| (url, KeySet::Url)),
        };
        let groups_claim = section.get("groups_claim");
        let read_only = section.get_or("read_only", false);
        let (keys_location, keys) = keys?;
        Some(Self {
            issuer: issuer?,
            audience: audience?,
            keys_location,
            keys,
            groups_claim,
            read_only,
        })
    }
}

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
