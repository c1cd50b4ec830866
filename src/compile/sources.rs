//! Compiles the `sources` section, and finds the source that a handler refers to.

use std::mem::discriminant;

use super::Compiler;
use crate::diagnostic::{Span, Spanned, quoted_list};
use crate::dialect::{Dialect, Engine};
use crate::map::{Definition, Source};
use crate::plan::{DEFAULT_CONNECTIONS, Database, McpServer, Service, Setting};

/// The kind of source that a handler can use, and the words that diagnostics use for it.
pub(super) struct SourceKind {
    handler: &'static str,
    noun: &'static str,
    plural: &'static str,
    example: &'static str,
    accepts: fn(&Source) -> bool,
    /// Whether a handler that names no source may mean this one.
    is_implied: fn(&Source) -> bool,
}

pub(super) const DATABASE: SourceKind = SourceKind {
    handler: "sql",
    noun: "database",
    plural: "databases",
    example: "shop: { sqlite: shop.db }",
    accepts: is_database,
    is_implied: is_database,
};

pub(super) const BUSINESS_DATA: SourceKind = SourceKind {
    handler: "data",
    noun: "database or OData service",
    plural: "databases or OData services",
    accepts: holds_objects,
    is_implied: holds_objects,
    ..DATABASE
};

/// A request of the map's own passes by `scope` and `hide`, so it reaches an OData service only by
/// naming it.
pub(super) const SERVICE: SourceKind = SourceKind {
    handler: "http",
    noun: "HTTP service",
    plural: "HTTP services",
    example: "crm: { http: \"https://crm.example\" }",
    accepts: |source| matches!(source, Source::Service(_)),
    is_implied: |source| matches!(source, Source::Service(service) if !service.is_odata),
};

pub(super) const SERVER: SourceKind = SourceKind {
    handler: "forward",
    noun: "MCP server",
    plural: "MCP servers",
    example: "time: { mcp: [uvx, mcp-server-time] }",
    accepts: is_server,
    is_implied: is_server,
};

fn is_server(source: &Source) -> bool {
    matches!(source, Source::Server(_))
}

fn is_database(source: &Source) -> bool {
    matches!(source, Source::Database { .. })
}

fn holds_objects(source: &Source) -> bool {
    match source {
        Source::Database { .. } => true,
        Source::Service(service) => service.is_odata,
        Source::Server(_) => false,
    }
}

impl<'a> Compiler<'a> {
    pub(super) fn sources(&mut self) -> (Vec<Database>, Vec<Service>, Vec<McpServer>) {
        let mut databases = Vec::new();
        let mut services = Vec::new();
        let mut servers = Vec::new();
        for source in &self.map.sources {
            match &source.body {
                Some(Source::Database {
                    engine,
                    address,
                    init,
                    connections,
                }) => {
                    databases.push(self.database(
                        &source.name,
                        *engine,
                        address,
                        init.as_ref(),
                        *connections,
                    ));
                }
                Some(Source::Service(service)) => {
                    let service =
                        self.service(&source.name, service, "give the scheme and the host");
                    self.source_errors.push(service.errors.clone());
                    services.push(service);
                }
                Some(Source::Server(server)) => servers.push(self.server(&source.name, server)),
                None => {}
            }
        }
        (databases, services, servers)
    }

    fn database(
        &mut self,
        name: &Spanned<String>,
        engine: Engine,
        address: &Spanned<Setting>,
        init: Option<&Spanned<String>>,
        connections: Option<usize>,
    ) -> Database {
        let is_not_a_file =
            |path: String| path == ":memory:" || path.starts_with("file:") || path.contains("://");
        let dialect = engine.dialect();
        if dialect.location().is_file() && address.literal().is_some_and(is_not_a_file) {
            self.report.redact(address.span);
            self.report
                .error(
                    "invalid-value",
                    address.span,
                    format!("`{}` takes the path of a file", dialect.key()),
                )
                .hint("name a file, and give `init` a script to create it from");
        }
        let init = init.and_then(|script| {
            let path = self.report.folder_of(script.span).join(&script.value);
            let file = self.inputs.text(&path, Some(script.span), self.report)?;
            Some(
                script
                    .span
                    .with_value(self.report.file(file).text.to_string()),
            )
        });
        Database {
            name: name.value.clone(),
            span: name.span,
            engine,
            folder: self.report.folder_of(address.span).to_owned(),
            address: address.clone(),
            init,
            connections: connections.unwrap_or(DEFAULT_CONNECTIONS),
        }
    }

    /// Returns the name of the database that has this index in the plan.
    pub(super) fn database_name(&self, index: usize) -> Option<String> {
        Some(self.nth_source(&DATABASE, index)?.name.value.clone())
    }

    /// Returns the name of the service that has this index in the plan.
    pub(super) fn service_name(&self, index: usize) -> Option<String> {
        Some(self.nth_source(&SERVICE, index)?.name.value.clone())
    }

    /// Returns the name of the MCP server that has this index in the plan.
    pub(super) fn server_name(&self, index: usize) -> Option<String> {
        Some(self.nth_source(&SERVER, index)?.name.value.clone())
    }

    /// Returns the dialect of the database that has this index in the plan.
    pub(super) fn dialect_of(&self, index: usize) -> Option<&'static dyn Dialect> {
        match self.nth_source(&DATABASE, index)?.body {
            Some(Source::Database { engine, .. }) => Some(engine.dialect()),
            Some(Source::Service(_) | Source::Server(_)) | None => None,
        }
    }

    pub(super) fn nth_source(
        &self,
        kind: &SourceKind,
        index: usize,
    ) -> Option<&'a Definition<Source>> {
        let all = self.map.sources.iter();
        let mut peers = all.filter(|source| source.body.as_ref().is_some_and(kind.accepts));
        peers.nth(index)
    }

    /// Returns the source that `named` refers to or, without a name, the only source of the right
    /// kind. The index is into the plan's sources of that kind.
    pub(super) fn source_of(
        &mut self,
        named: Option<&Spanned<String>>,
        handler: Span,
        kind: &SourceKind,
    ) -> Option<(usize, &'a Source)> {
        let all = &self.map.sources;
        let candidates = all
            .iter()
            .filter_map(|source| Some((source.name.as_str(), source.body.as_ref()?)));
        let (names, candidates): (Vec<_>, Vec<_>) = candidates
            .filter(|(_, source)| (kind.accepts)(source))
            .unzip();
        let meant = named.map(|named| &named.value).or(only_source(all, kind));
        let found = meant.and_then(|meant| names.iter().position(|name| name == meant));
        let may_be_named = |name: &str| named.is_none_or(|named| named.value == name);
        let is_unreadable = all
            .iter()
            .any(|source| source.body.is_none() && may_be_named(&source.name));
        if found.is_some() || is_unreadable || !self.map.complete {
            let source = candidates[found?];
            let peers = all.iter().filter_map(|other| other.body.as_ref());
            let index = peers
                .filter(|other| discriminant(*other) == discriminant(source))
                .position(|other| std::ptr::eq(other, source))?;
            return Some((index, source));
        }
        let SourceKind {
            handler: key,
            noun,
            plural,
            example,
            ..
        } = kind;
        match named {
            Some(named) if all.iter().any(|source| may_be_named(&source.name)) => self
                .report
                .error(
                    "unknown-source",
                    named.span,
                    format!("`{}` is no {noun}, so `{key}` cannot use it", named.value),
                )
                .hint("`sql` runs on a database, `http` calls an HTTP service, `forward` asks an MCP server, \
                       and `data` needs a database or `odata`"),
            Some(named) => self
                .report
                .error(
                    "unknown-source",
                    named.span,
                    format!("no source is named `{}`", named.value),
                )
                .suggest(
                    named,
                    names,
                    "declare it under `sources`, or correct the name",
                ),
            None if names.is_empty() => self
                .report
                .error(
                    "unknown-source",
                    handler,
                    format!("the map has no {noun} to run this on"),
                )
                .hint(format!("declare one under `sources`, as `{example}`")),
            None => {
                let message = match names.len() {
                    1 => format!("`{key}` uses an OData service only if `source` names it"),
                    _ => format!("the map has several {plural}, so `{key}` needs `source`"),
                };
                self.report
                    .error("missing-key", handler, message)
                    .hint(format!("name one of {}", quoted_list(names)))
            }
        };
        None
    }
}

/// Returns the name of the map's only source of this kind, which a handler need not name.
pub(super) fn only_source<'s>(
    sources: &'s [Definition<Source>],
    kind: &SourceKind,
) -> Option<&'s String> {
    let mut candidates = sources
        .iter()
        .filter(|source| source.body.as_ref().is_some_and(kind.is_implied));
    let first = candidates.next()?;
    candidates.next().is_none().then_some(&first.name.value)
}
