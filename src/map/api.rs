//! Reads the `api` section.

use std::net::IpAddr;

use ipnet::IpNet;

use super::scalar::{FromNode, parse_scalar};
use super::section::{Section, SectionKeys};
use super::yaml::Node;
use crate::diagnostic::Report;
use crate::plan::Cors;

const API: SectionKeys = SectionKeys {
    label: "`api`",
    known: &[
        "enabled",
        "base_path",
        "service_routes",
        "cors",
        "trusted_proxies",
    ],
};
const CORS: SectionKeys = SectionKeys {
    label: "`cors`",
    known: &["origins", "headers"],
};

/// The `api` section, as it is written.
pub struct Api {
    pub enabled: bool,
    /// This is empty, or has a leading slash and no trailing one.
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
            base_path: section
                .get("base_path")
                .map_or(default.base_path, |FixedPath(path)| path),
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
        parse_scalar(node, "a plain path", hint, report, |text| {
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
            origins: origins
                .into_iter()
                .map(|WebOrigin(origin)| origin)
                .collect(),
            headers: headers.into_iter().map(|HeaderName(name)| name).collect(),
        })
    }
}

struct WebOrigin(String);

impl FromNode for WebOrigin {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let hint =
            "write the scheme and host alone, as `https://app.example`, or \"*\" for every origin";
        parse_scalar(node, "an origin", hint, report, |text| {
            if text == "*" {
                return Some(Self(text.into()));
            }
            let origin = text.trim_end_matches('/').to_ascii_lowercase();
            let (scheme, authority) = origin.split_once("://")?;
            // A browser omits the scheme's default port.
            let authority = match scheme {
                "http" => authority.trim_end_matches(":80"),
                "https" => authority.trim_end_matches(":443"),
                _ => authority,
            };
            let is_host = authority
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-._:[]".contains(c));
            is_host.then(|| Self(format!("{scheme}://{authority}")))
        })
    }
}

struct HeaderName(String);

impl FromNode for HeaderName {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        parse_scalar(
            node,
            "a header's name",
            "list each name apart: [X-Trace, X-Tenant]",
            report,
            |text| is_header_name(text).then(|| Self(text.into())),
        )
    }
}

pub fn is_header_name(text: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

impl FromNode for IpNet {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let hint = "write it as `10.0.0.7` or `10.0.0.0/8`";
        parse_scalar(node, "an address or a network", hint, report, |text| {
            text.parse()
                .or_else(|_| text.parse::<IpAddr>().map(Self::from))
                .ok()
        })
    }
}
