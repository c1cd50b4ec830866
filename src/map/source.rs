//! Reads the entries of the `sources` section.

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
        address_keys.extend([service::URL_KEY, service::ODATA_KEY]);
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
        let Some(address_key) = section.one_of(&address_keys) else {
            let message = format!("a source needs one of {}", quoted_list(address_keys));
            section
                .report
                .error("missing-key", node.span, message)
                .hint("name its file or URL: `sqlite: shop.db`");
            return None;
        };
        let engine = engine_named(address_key);
        let service_keys = service::KEYS
            .iter()
            .map(|key| (*key, service::URL_KEY, engine.is_none()));
        let init = ("init", "sqlite", engine.is_some_and(is_in_file));
        let is_odata = address_key == service::ODATA_KEY;
        let metadata = ("metadata", service::ODATA_KEY, is_odata);
        for (key, owner, is_allowed) in [init, metadata].into_iter().chain(service_keys) {
            if let Some(span) = section.key(key)
                && !is_allowed
            {
                let mut message = format!("`{key}` works only beside `{owner}`");
                if owner == service::URL_KEY {
                    message += &format!(" or `{}`", service::ODATA_KEY);
                }
                section
                    .report
                    .error("conflicting-keys", span, message)
                    .hint("remove it");
            }
        }
        Some(match engine {
            Some(engine) => Self::Database {
                engine,
                address: section.get(address_key)?,
                init: section.get("init").filter(|_| is_in_file(engine)),
                connections,
            },
            None => Self::Service(Box::new(service?)),
        })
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
