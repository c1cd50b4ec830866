//! Reads the `project` section.

use super::scalar::{FromNode, parse_choice};
use super::section::{Section, SectionKeys};
use super::yaml::Node;
use crate::call::Language;
use crate::diagnostic::Report;
use crate::plan::Project;

pub const PRODUCT: &str = env!("CARGO_PKG_NAME");

const PROJECT: SectionKeys = SectionKeys {
    label: "`project`",
    known: &["name", "language"],
};

impl Default for Project {
    fn default() -> Self {
        Self {
            name: PRODUCT.into(),
            language: Language::default(),
        }
    }
}

impl FromNode for Project {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &PROJECT, report)?;
        Some(Self {
            name: section.get_or("name", PRODUCT),
            language: section.get_or_default("language"),
        })
    }
}

impl FromNode for Language {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        parse_choice(
            node,
            "language",
            &[("en", Self::English), ("ru", Self::Russian)],
            report,
        )
    }
}
