//! The sections that set up the gateway as a whole: `project`, `api`, `mcp` and `limits`.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::time::Duration;

use ipnet::IpNet;

use super::scalar::{FromNode, Size, choice, parsed};
use super::section::{Definition, Keys, Section};
use super::yaml::Node;
use crate::call::Language;
use crate::diagnostic::{Report, Spanned};
use crate::plan::{Cors, Gate, License, LimitOverrides, McpSettings, Project, Quota, Rate, long_time};

const PRODUCT: &str = env!("CARGO_PKG_NAME");

const PROJECT: Keys = Keys { of: "`project`", known: &["name", "language"] };
const API: Keys = Keys { of: "`api`", known: &["enabled", "base_path", "service_routes", "cors", "trusted_proxies"] };
const CORS: Keys = Keys { of: "`cors`", known: &["origins", "headers"] };
const MCP: Keys = Keys {
    of: "`mcp`",
    known: &[
        "enabled",
        "read_only",
        "license",
        "path",
        "server_name",
        "instructions",
        "builtin_tools",
        "ignore_arguments",
        "toolsets",
        "search",
        "confirm_timeout",
    ],
};
const LICENSE: Keys = Keys { of: "`license`", known: &["active", "expires", "file"] };
const LIMITS: Keys = Keys { of: "`limits`", known: &["timeout", "max_body", "max_response", "rate", "concurrent"] };

impl Default for Project {
    fn default() -> Self {
        Self { name: PRODUCT.into(), language: Language::default() }
    }
}

impl FromNode for Project {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &PROJECT, report)?;
        Some(Self { name: section.get_or("name", PRODUCT), language: section.get_or_default("language") })
    }
}

impl FromNode for Language {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        choice(node, "language", &[("en", Self::English), ("ru", Self::Russian)], report)
    }
}

pub struct Api {
    pub enabled: bool,
    /// Empty, or with a leading slash and no trailing one.
    pub base_path: String,
    pub service_routes: bool,
    pub cors: Cors,
    pub trusted_proxies: Vec<IpNet>,
}

impl Default for Api {
    fn default() -> Self {
        Self {
            enabled: true,
            base_path: "/api".into(),
            service_routes: true,
            cors: Cors::default(),
            trusted_proxies: Vec::new(),
        }
    }
}

impl FromNode for Api {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &API, report)?;
        let default = Self::default();
        Some(Self {
            enabled: section.get_or("enabled", default.enabled),
            base_path: section.get("base_path").map_or(default.base_path, |FixedPath(path)| path),
            service_routes: section.get_or("service_routes", default.service_routes),
            cors: section.get_or_default("cors"),
            trusted_proxies: section.get_or_default("trusted_proxies"),
        })
    }
}

/// A path with no placeholder. The root is the empty string.
#[derive(Clone)]
pub struct FixedPath(pub String);

impl FromNode for FixedPath {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let hint = "write a path such as `/api`, with no host, placeholder, variable or query";
        parsed(node, "a plain path", hint, report, |text| {
            let is_plain = !text.contains(['{', '}', '?', '#', ' ', '\\']) && !text.contains("://");
            let segments = text.split('/').filter(|segment| !segment.is_empty());
            is_plain.then(|| Self(segments.flat_map(|segment| ["/", segment]).collect()))
        })
    }
}

impl FromNode for Cors {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &CORS, report)?;
        let origins: Vec<WebOrigin> = section.get_or_default("origins");
        let headers: Vec<HeaderName> = section.get_or_default("headers");
        Some(Self {
            origins: origins.into_iter().map(|WebOrigin(origin)| origin).collect(),
            headers: headers.into_iter().map(|HeaderName(name)| name).collect(),
        })
    }
}

struct WebOrigin(String);

impl FromNode for WebOrigin {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let hint = "write the scheme and host alone, as `https://app.example`, or \"*\" for every origin";
        parsed(node, "an origin", hint, report, |text| {
            if text == "*" {
                return Some(Self(text.into()));
            }
            let origin = text.trim_end_matches('/').to_ascii_lowercase();
            let (scheme, authority) = origin.split_once("://")?;
            // A browser leaves the scheme's own port out.
            let authority = match scheme {
                "http" => authority.trim_end_matches(":80"),
                "https" => authority.trim_end_matches(":443"),
                _ => authority,
            };
            let is_host = authority.chars().all(|c| c.is_ascii_alphanumeric() || "-._:[]".contains(c));
            is_host.then(|| Self(format!("{scheme}://{authority}")))
        })
    }
}

struct HeaderName(String);

impl FromNode for HeaderName {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        parsed(node, "a header's name", "list each name apart: [X-Trace, X-Tenant]", report, |text| {
            is_header_name(text).then(|| Self(text.into()))
        })
    }
}

pub fn is_header_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

pub struct Mcp {
    pub gate: Gate,
    pub path: Option<Spanned<FixedPath>>,
    pub builtin_tools: bool,
    /// Each lists codes, or patterns of them.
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
            search: false,
            confirm_timeout: Duration::from_secs(5 * 60),
        };
        Self { gate: Gate::NotInstalled, path: None, builtin_tools: true, toolsets: Vec::new(), settings }
    }
}

impl FromNode for Mcp {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &MCP, report)?;
        let default = Self::default();
        let license = section.get_or("license", License { active: true, expires: None, file: None });
        Some(Self {
            gate: if section.get_or("enabled", false) { Gate::Enabled(license) } else { Gate::Disabled },
            path: section.get("path"),
            builtin_tools: section.get_or("builtin_tools", default.builtin_tools),
            toolsets: section.definitions("toolsets"),
            settings: McpSettings {
                read_only: section.get_or("read_only", default.settings.read_only),
                server_name: section.get_or("server_name", default.settings.server_name),
                instructions: section.get("instructions"),
                ignore_arguments: section.get_or_default("ignore_arguments"),
                search: section.get_or("search", default.settings.search),
                confirm_timeout: section.get_or("confirm_timeout", default.settings.confirm_timeout),
            },
        })
    }
}

impl FromNode for License {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let folder = report.file(node.span.file).folder().to_owned();
        let mut section = Section::open(node, &LICENSE, report)?;
        Some(Self {
            active: section.get_or("active", true),
            expires: section.get("expires"),
            file: section.get::<String>("file").map(|name| folder.join(name)),
        })
    }
}

impl FromNode for LimitOverrides {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &LIMITS, report)?;
        Some(Self {
            timeout: section.get("timeout"),
            max_body: section.get("max_body").map(|Size(bytes)| bytes),
            max_response: section.get("max_response").map(|Size(bytes)| bytes),
            quota: Quota { rate: section.get("rate"), concurrent: section.get("concurrent").map(NonZeroU32::get) },
        })
    }
}

impl FromNode for Rate {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        parsed(node, "a rate", "write calls and a time: `10/s`, `600/min` or `5/15m`", report, |text| {
            let (calls, time) = text.split_once('/')?;
            let per = long_time(time).or_else(|| long_time(&format!("1{}", time.trim())))?;
            Some(Self { calls: calls.trim().parse::<NonZeroU32>().ok()?.get(), per })
        })
    }
}

impl FromNode for NonZeroU32 {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        parsed(node, "a whole number, 1 or more", "write digits only", report, |text| text.parse().ok())
    }
}

impl FromNode for IpNet {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        parsed(node, "an address or a network", "write it as `10.0.0.7` or `10.0.0.0/8`", report, |text| {
            text.parse().or_else(|_| text.parse::<IpAddr>().map(Self::from)).ok()
        })
    }
}
