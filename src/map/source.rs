//! Reads the entries of the `sources` section.

use super::mcp_server::{self, McpServer};
use super::scalar::{FromNode, parse_scalar};
use super::secret::mark_secret;
use super::section::{Section, SectionKeys};
use super::service::{self, Service};
use super::yaml::Node;
use crate::diagnostic::{Report, Spanned, quoted_list};
use crate::dialect::Engine;
use crate::plan::Setting;

const SOURCE: SectionKeys = SectionKeys {
    label: "a source",
    known: &[
        "sqlite",
        "postgres",
        "mysql",
        "http",
        "odata",
        "mcp",
        "env",
        "per_caller",
        "idle_timeout",
        "init",
        "metadata",
        "headers",
        "user",
        "password",
        "oauth",
        "connections",
        "rate",
        "retry",
        "redirects",
        "proxy",
        "errors",
        "pins",
    ],
};

/// One entry of `sources`, as it is written.
pub enum Source {
    Database {
        engine: Engine,
        address: Spanned<Setting>,
        init: Option<Spanned<String>>,
        connections: Option<usize>,
    },
    Service(Box<Service>),
    Server(Box<McpServer>),
}

impl Source {
    /// Returns the name in each `${secret:NAME}` of its settings.
    pub fn secrets(&self) -> &[String] {
        match self {
            Self::Database { .. } => &[],
            Self::Service(service) => &service.secrets,
            Self::Server(server) => &server.secrets,
        }
    }
}

struct Connections(usize);

impl FromNode for Connections {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        const MAX: usize = 1000;
        let expected = format!("a whole number from 1 to {MAX}");
        parse_scalar(node, &expected, "write digits only", report, |text| {
            let count = text.parse().ok()?;
            (1..=MAX).contains(&count).then_some(Self(count))
        })
    }
}

impl FromNode for Source {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &SOURCE, report)?;
        let mut address_keys = Vec::from(Engine::ALL.map(|engine| engine.dialect().key()));
        address_keys.extend([service::URL_KEY, service::ODATA_KEY, service::MCP_KEY]);
        for key in &address_keys {
            // A file's path is not a secret, but any other address can contain a password.
            if !engine_named(key).is_some_and(is_in_file)
                && let Some(address) = section.node(key)
            {
                mark_secret(address, section.report);
            }
        }
        let connections = section.get("connections").map(|Connections(count)| count);
        let service = Service::read(&mut section, connections);
        let (service, server) = if section.has(service::MCP_KEY) || section.has("env") {
            (None, McpServer::read(&mut section, service, connections))
        } else {
            (service, None)
        };
        let Some(address_key) = section.one_of(&address_keys) else {
            let message = format!("a source needs one of {}", quoted_list(address_keys));
            section
                .report
                .error("missing-key", node.span, message)
                .hint("name its file or URL: `sqlite: shop.db`");
            return None;
        };
        let engine = engine_named(address_key);
        check_keys_beside(address_key, &mut section);
        Some(match engine {
            Some(engine) => Self::Database {
                engine,
                address: section.get(address_key)?,
                init: section.get("init").filter(|_| is_in_file(engine)),
                connections,
            },
            None if address_key == service::MCP_KEY => Self::Server(Box::new(server?)),
            None => Self::Service(Box::new(service?)),
        })
    }
}

/// Reports each key that this kind of source does not have.
fn check_keys_beside(address_key: &str, section: &mut Section) {
    let engine = engine_named(address_key);
    let is_server = address_key == service::MCP_KEY;
    let is_command = is_server && mcp_server::has_command(section);
    let has_url = engine.is_none() && !is_command;
    let url_owners = match is_server {
        true => "a URL",
        false => "`http` or `odata`",
    };
    let others = [
        ("init", "`sqlite`", engine.is_some_and(is_in_file)),
        ("metadata", "`odata`", address_key == service::ODATA_KEY),
        ("errors", "`http` or `odata`", has_url && !is_server),
        ("env", "a command in `mcp`", is_command),
        ("per_caller", "`mcp`", is_server),
        ("idle_timeout", "`mcp`", is_server),
    ];
    let of_urls = service::KEYS.iter().map(|key| (*key, url_owners, has_url));
    for (key, owners, is_allowed) in others.into_iter().chain(of_urls) {
        if let Some(span) = section.key(key).filter(|_| !is_allowed) {
            let message = format!("`{key}` works only beside {owners}");
            section
                .report
                .error("conflicting-keys", span, message)
                .hint("remove it");
        }
    }
}

fn engine_named(key: &str) -> Option<Engine> {
    Engine::ALL
        .into_iter()
        .find(|engine| engine.dialect().key() == key)
}

fn is_in_file(engine: Engine) -> bool {
    engine.dialect().location().is_file()
}
