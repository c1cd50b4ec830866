//! The `sources` section.

use super::scalar::FromNode;
use super::section::{Keys, Section};
use super::yaml::Node;
use crate::diagnostic::{Report, Spanned};
use crate::plan::Setting;

const RESERVED: &[&str] = &["postgres", "mysql", "http", "headers"];
const SOURCE: Keys = Keys { of: "a source", known: &["sqlite", "init"], reserved: RESERVED };

pub struct Source {
    pub sqlite: Spanned<Setting>,
    pub init: Option<Spanned<String>>,
}

impl FromNode for Source {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &SOURCE, report)?;
        let unsupported: Vec<_> = RESERVED.iter().filter_map(|key| section.node(key)).collect();
        if !unsupported.is_empty() {
            unsupported.iter().filter(|node| node.text().is_some()).for_each(|node| section.report.conceal(node.span));
            return None;
        }
        let init = section.get("init");
        Some(Self { sqlite: section.require("sqlite", "name the database file: `sqlite: shop.db`")?, init })
    }
}
