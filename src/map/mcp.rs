//! Reads the map's top-level `mcp` section.

use std::time::Duration;

use super::api::FixedPath;
use super::project::PRODUCT;
use super::scalar::{ByteSize, FromNode};
use super::section::{Definition, Section, SectionKeys};
use super::yaml::Node;
use crate::diagnostic::{Report, Spanned};
use crate::plan::{Gate, License, McpSettings};

const MCP: SectionKeys = SectionKeys {
    label: "`mcp`",
    known: &[
        "enabled",
        "read_only",
        "license",
        "path",
        "server_name",
        "instructions",
        "builtin_tools",
        "ignore_arguments",
        "ignore_empty",
        "max_result",
        "toolsets",
        "search",
        "confirm_timeout",
        "sessions",
    ],
};
const LICENSE: SectionKeys = SectionKeys {
    label: "`license`",
    known: &["active", "expires", "file"],
};

/// The `mcp` section, as it is written.
pub struct Mcp {
    pub gate: Gate,
    pub path: Option<Spanned<FixedPath>>,
    pub builtin_tools: bool,
    /// Each toolset lists tool codes, or patterns that match codes.
    pub toolsets: Vec<Definition<Vec<Spanned<String>>>>,
    pub settings: McpSettings,
}

impl Default for Mcp {
    fn default() -> Self {
        let settings = McpSettings {
            read_only: true,
            server_name: PRODUCT.into(),
            instructions: None,
            ignore_arguments: Vec::new(),
            ignore_empty: false,
            max_result: None,
            search: false,
            confirm_timeout: Duration::from_secs(5 * 60),
            sessions: false,
        };
        Self {
            gate: Gate::NotInstalled,
            path: None,
            builtin_tools: true,
            toolsets: Vec::new(),
            settings,
        }
    }
}

impl FromNode for Mcp {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &MCP, report)?;
        let default = Self::default();
        let license = section.get_or(
            "license",
            License {
                active: true,
                expires: None,
                file: None,
            },
        );
        Some(Self {
            gate: if section.get_or("enabled", false) {
                Gate::Enabled(license)
            } else {
                Gate::Disabled
            },
            path: section.get("path"),
            builtin_tools: section.get_or("builtin_tools", default.builtin_tools),
            toolsets: section.definitions("toolsets"),
            settings: McpSettings {
                read_only: section.get_or("read_only", default.settings.read_only),
                server_name: section.get_or("server_name", default.settings.server_name),
                instructions: section.get("instructions"),
                ignore_arguments: section.get_or_default("ignore_arguments"),
                ignore_empty: section.get_or("ignore_empty", default.settings.ignore_empty),
                max_result: section.get("max_result").map(|ByteSize(bytes)| bytes),
                search: section.get_or("search", default.settings.search),
                confirm_timeout: section
                    .get_or("confirm_timeout", default.settings.confirm_timeout),
                sessions: section.get_or("sessions", default.settings.sessions),
            },
        })
    }
}

impl FromNode for License {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &LICENSE, report)?;
        Some(Self {
            active: section.get_or("active", true),
            expires: section.get("expires"),
            file: section
                .get::<Spanned<String>>("file")
                .map(|name| section.report.folder_of(name.span).join(name.value)),
        })
    }
}
