//! Reads a `limits` section, which the map, a route or a user can have.

use std::num::NonZeroU32;

use super::scalar::{ByteSize, FromNode, parse_bytes, parse_scalar};
use super::section::{Section, SectionKeys};
use super::yaml::Node;
use crate::diagnostic::Report;
use crate::plan::{LimitOverrides, Quota, Rate, parse_duration};

const LIMITS: SectionKeys = SectionKeys {
    label: "`limits`",
    known: &["timeout", "max_body", "max_response", "rate", "concurrent"],
};

const MAP_LIMITS: SectionKeys = SectionKeys {
    known: &[
        "timeout",
        "max_body",
        "max_response",
        "rate",
        "concurrent",
        "memory",
    ],
    ..LIMITS
};

/// The map's own `limits`, which also has the budget that all calls share.
#[derive(Clone, Copy, Default)]
pub struct MapLimits {
    pub calls: LimitOverrides,
    pub memory: Option<usize>,
}

struct MemorySize(usize);

impl FromNode for MapLimits {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &MAP_LIMITS, report)?;
        Some(Self {
            calls: overrides(&mut section),
            memory: section.get("memory").map(|MemorySize(bytes)| bytes),
        })
    }
}

impl FromNode for LimitOverrides {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        Some(overrides(&mut Section::open(node, &LIMITS, report)?))
    }
}

fn overrides(section: &mut Section) -> LimitOverrides {
    LimitOverrides {
        timeout: section.get("timeout"),
        max_body: section.get("max_body").map(|ByteSize(bytes)| bytes),
        max_response: section.get("max_response").map(|ByteSize(bytes)| bytes),
        quota: Quota {
            rate: section.get("rate"),
            concurrent: section.get("concurrent").map(NonZeroU32::get),
        },
    }
}

impl FromNode for MemorySize {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let hint = "write it as `256MiB` or `2GiB`";
        parse_scalar(node, "a size from 1MiB to 1024GiB", hint, report, |text| {
            let bytes = parse_bytes(text)?;
            let mib = bytes / f64::from(1 << 20);
            (1.0..=f64::from(1 << 20))
                .contains(&mib)
                .then_some(Self(bytes as usize))
        })
    }
}

impl FromNode for Rate {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let hint = "write calls and a time: `10/s`, `600/min` or `5/15m`";
        parse_scalar(node, "a rate", hint, report, |text| {
            let (calls, time) = text.split_once('/')?;
            let per =
                parse_duration(time).or_else(|| parse_duration(&format!("1{}", time.trim())))?;
            Some(Self {
                calls: calls.trim().parse::<NonZeroU32>().ok()?.get(),
                per,
            })
        })
    }
}

impl FromNode for NonZeroU32 {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        parse_scalar(
            node,
            "a whole number, 1 or more",
            "write digits only",
            report,
            |text| text.parse().ok(),
        )
    }
}
