//! Reads the keys of a source that is an HTTP service.

use std::collections::BTreeSet;
use std::convert::Infallible;

use super::api::is_header_name;
use super::error_rule::ErrorRule;
use super::scalar::{FromNode, parse_choice, parse_scalar};
use super::secret::{mark_secret, per_caller_setting};
use super::section::{Section, expect_mapping};
use super::variables::report_misplaced_secret;
use super::yaml::{MapEntry, Node, NodeKind};
use crate::diagnostic::{Report, Spanned};
use crate::plan::{OAuth, Rate, Redirects, Setting, is_framing_header};

/// The key that holds a service's URL.
pub(super) const URL_KEY: &str = "http";

/// The key that holds the URL of a service that speaks OData.
pub(super) const ODATA_KEY: &str = "odata";

/// The key that holds the URL or the command of another MCP server.
pub(super) const MCP_KEY: &str = "mcp";

/// The keys that work only beside a URL.
#[rustfmt::skip]
pub(super) const KEYS: &[&str] = &[
    "headers",
    "user",
    "password",
    "oauth",
    "rate",
    "retry",
    "redirects",
    "proxy",
];

/// An HTTP service, as it is written.
pub struct Service {
    pub url: Spanned<Setting>,
    pub headers: Vec<(String, Spanned<Setting>)>,
    pub user: Option<Spanned<Setting>>,
    pub password: Option<Spanned<Setting>>,
    /// The name in each `${secret:NAME}` of the settings, sorted.
    pub secrets: Vec<String>,
    pub oauth: Option<OAuth>,
    pub connections: Option<usize>,
    pub errors: Vec<ErrorRule>,
    pub rate: Option<Rate>,
    pub retry: u32,
    pub redirects: Redirects,
    pub proxy: Option<Spanned<Setting>>,
    pub is_odata: bool,
    /// The path of a saved copy of an OData service's metadata.
    pub metadata: Option<Spanned<String>>,
}

impl Service {
    /// Reads every key even if the URL is missing, so that their secrets stay out of excerpts.
    pub(super) fn read(section: &mut Section, connections: Option<usize>) -> Option<Self> {
        let headers = section
            .node("headers")
            .map(|headers| service_headers(headers, section.report))
            .unwrap_or_default();
        let [user, password] = basic_credentials(section, &headers);
        let url = section
            .node(URL_KEY)
            .or(section.node(ODATA_KEY))
            .or(section
                .node(MCP_KEY)
                .filter(|url| !matches!(url.kind, NodeKind::List(_))))
            .and_then(|url| service_url(url, section.report));
        let settings = [&url, &user, &password].into_iter().flatten();
        let settings = settings.chain(headers.iter().map(|(_, value)| value));
        let secrets: BTreeSet<_> = settings.flat_map(|setting| setting.secrets()).collect();
        if let Some(proxy) = section.node("proxy") {
            mark_secret(proxy, section.report);
        }
        Some(Self {
            secrets: secrets.into_iter().map(str::to_owned).collect(),
            headers,
            user,
            password,
            oauth: section.get("oauth"),
            connections,
            errors: section.get_or_default("errors"),
            rate: section.get("rate"),
            retry: section.get("retry").map_or(0, |Retries(count)| count),
            redirects: section.get_or_default("redirects"),
            proxy: section.get("proxy"),
            is_odata: section.has(ODATA_KEY),
            metadata: section.get("metadata"),
            url: url?,
        })
    }
}

fn service_url(node: &Node, report: &mut Report) -> Option<Spanned<Setting>> {
    let url = per_caller_setting(node, report)?;
    // A variable may hold no more than a host. Its real value is checked when the map is served.
    let Ok(expanded) = url.expand(|_| Ok::<_, Infallible>("host".into()));
    if !expanded.has_secrets_only_after_host() {
        report_misplaced_secret(url.span, report);
        return None;
    }
    Some(url)
}

/// Reads `user` and `password`.
fn basic_credentials(
    section: &mut Section,
    headers: &[(String, Spanned<Setting>)],
) -> [Option<Spanned<Setting>>; 2] {
    let has_header = headers
        .iter()
        .any(|(name, _)| name.eq_ignore_ascii_case("authorization"));
    if has_header && let Some(key) = section.key("user").or(section.key("password")) {
        let message =
            "`user` and `password` make the header `Authorization`, which `headers` sets too";
        section
            .report
            .error("conflicting-keys", key, message)
            .hint("remove one of them");
    }
    ["user", "password"].map(|key| per_caller_setting(section.node(key)?, section.report))
}

struct Retries(u32);

impl FromNode for Retries {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        const MAX: u32 = 10;
        let expected = format!("a whole number from 0 to {MAX}");
        parse_scalar(node, &expected, "write digits only", report, |text| {
            text.parse().ok().filter(|count| *count <= MAX).map(Self)
        })
    }
}

impl FromNode for Redirects {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let options = [
            ("none", Self::None),
            ("slash", Self::Slash),
            ("same_origin", Self::SameOrigin),
        ];
        parse_choice(node, "choice of redirects", &options, report)
    }
}

fn service_headers(node: &Node, report: &mut Report) -> Vec<(String, Spanned<Setting>)> {
    for header in node.entries() {
        mark_secret(&header.value, report);
    }
    let mut headers = Vec::new();
    for header in valid_headers(node, report) {
        if let Some(value) = per_caller_setting(&header.value, report) {
            headers.push((header.key.to_string(), value));
        }
    }
    headers
}

/// Returns the entries of a `headers` section that can be sent, and reports the others. Here, a key
/// that starts with `x-` is an ordinary header name.
pub fn valid_headers<'n>(node: &'n Node, report: &mut Report) -> Vec<&'n MapEntry> {
    let entries = expect_mapping(node, report).unwrap_or_default();
    let can_be_sent = |header: &&MapEntry| {
        let (message, hint) = match &*header.key {
            name if !is_header_name(name) => (
                "this cannot be a header's name",
                "use Latin letters, digits and `-`",
            ),
            name if is_framing_header(name) => ("the gateway sets this header itself", "remove it"),
            _ => return true,
        };
        report
            .error("invalid-value", header.span, message)
            .hint(hint);
        false
    };
    entries.iter().filter(can_be_sent).collect()
}
