//! `import mcp` writes a route for each tool, resource and prompt of other MCP servers.

mod advice;
mod client_file;
mod codes;
mod command;
mod definition;
mod digest;
mod doubt;
mod drafts;
mod fields;
mod routes;
mod schema;
mod server;
mod source;
mod uris;
mod variables;

use std::collections::HashMap;

use serde_json::Value;

pub use self::client_file::read as read_client_file;
use self::definition::Entry;
pub use self::definition::{Argument, Definition};
pub use self::digest::{are_alike, digest_of, lasting};
use self::routes::Listing;
pub use self::routes::count_suggested_reads;
pub use self::server::{Address, Server};
use self::source::Source;
use self::variables::{Needs, Variables};
use super::draft::Draft;
use super::yaml::visible;
use crate::diagnostic::quoted_list;
use crate::plan::{Plan, PublicationKind};

/// The first call starts a server's program, and `npx` may have to download it.
const TIMEOUT: &str = "60s";

/// What a server has answered.
#[derive(Default)]
pub struct Lists {
    pub entries: Vec<(PublicationKind, Value)>,
    /// The reason for each list that could not be read.
    pub failures: Vec<String>,
    /// Each string of the entries in which the client has masked a credential, with that credential.
    pub masked: HashMap<String, String>,
}

impl Lists {
    /// Returns a credential that was masked in this part of an entry.
    fn masked_in(&self, part: &Value) -> Option<&String> {
        match part {
            Value::String(text) => self.masked.get(text),
            Value::Array(items) => items.iter().find_map(|item| self.masked_in(item)),
            Value::Object(members) => members
                .iter()
                .find_map(|(key, member)| self.masked.get(key).or_else(|| self.masked_in(member))),
            _ => None,
        }
    }
}

/// Reaches the servers, which this layer cannot do itself.
pub trait Client {
    /// Tells the user which server is about to be started or asked.
    fn announce(&self, line: &str);
    /// Asks the plan's only server. `variables` take the place of the process's own.
    fn list(&self, plan: &Plan, variables: HashMap<String, String>) -> Result<Lists, String>;
}

pub fn draft(servers: &[Server], client: &dyn Client) -> Draft {
    let mut draft = Draft::default();
    draft.timeout = Some(TIMEOUT);
    draft.forwards = true;
    let mut variables = Variables::new(servers);
    let mut listings = Vec::new();
    let mut missing = Vec::new();
    for (server, name) in servers.iter().zip(source::names(servers)) {
        let asked = source::write(server, &name, &mut variables)
            .and_then(|source| Ok((ask(&name, &source, client)?, source)));
        let (lists, source) = match asked {
            Ok(asked) => asked,
            Err(reason) => {
                draft.skip(&format!("the server `{name}`"), &reason);
                missing.push(name);
                continue;
            }
        };
        for note in source.notes.iter().chain(&lists.failures) {
            draft.note(&format!("`{name}`: {}", source.needs.mask(note)));
        }
        if !source.needs.names.is_empty() {
            let names = quoted_list(source.needs.names.iter().map(String::as_str));
            draft.note(&format!("`{name}` needs the variables {names}"));
        }
        let entries = convert(&name, server, &lists, &source.needs, &mut draft);
        draft.sources.insert(name.clone(), source.section);
        listings.push(Listing { name, entries });
    }
    draft.project = match &listings[..] {
        [only] => only.name.clone(),
        _ => "mcp-servers".into(),
    };
    routes::add(&listings, &mut draft);
    if !missing.is_empty() && !listings.is_empty() {
        let names = quoted_list(missing.iter().map(String::as_str));
        draft.note(&format!("the map lacks these servers: {names}"));
    }
    draft
}

/// Compiles the source by itself, so that it is asked exactly as it will be served.
fn ask(name: &str, source: &Source, client: &dyn Client) -> Result<Lists, String> {
    let mut alone = Draft::default();
    alone.project = name.into();
    alone.sources.insert(name.into(), source.section.clone());
    let (plan, report) = alone.compile();
    let error = report.first_error().map(|error| error.message.clone());
    let plan = plan.ok_or_else(|| error.unwrap_or_default())?;
    client.announce(&visible(&source.announcement(name)));
    let lists = client.list(&plan, source.needs.values.clone());
    lists.map_err(|reason| source.explain(&reason))
}

/// Converts a server's entries, and notes each one that is left out.
fn convert(
    source: &str,
    server: &Server,
    lists: &Lists,
    needs: &Needs,
    draft: &mut Draft,
) -> Vec<Entry> {
    let target_of = |kind, listed| Definition::target_of(kind, listed).unwrap_or_default();
    let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
    for (kind, listed) in &lists.entries {
        let name = (kind.name(), target_of(*kind, listed));
        by_name.entry(name).or_default().push(listed);
    }
    let repeated_in = |part: &Value| match lists.masked_in(part) {
        Some(credential) => Some(needs.describe(credential)),
        None => needs.repeated_in(part),
    };
    let mut entries = Vec::new();
    for (kind, listed) in &lists.entries {
        let (kind, target) = (*kind, target_of(*kind, listed));
        let Some(namesakes) = by_name.remove(&(kind.name(), target)) else {
            continue;
        };
        let is_tool = kind == PublicationKind::Tool;
        let converted = match repeated_in(listed) {
            Some(credential) => Err(format!("its text has {credential}")),
            None if is_tool && server.disabled_tools.iter().any(|it| it == target) => {
                Err("the client's file disables it".into())
            }
            None if !target.is_empty() && !are_alike(kind, &namesakes) => {
                Err("the server lists it twice, with different definitions".into())
            }
            None => Definition::read(kind, listed),
        };
        let origin = routes::origin(source, kind, &needs.mask(target));
        if is_tool && needs.repeated_in(&target.into()).is_none() {
            routes::add_stand_in(source, target, &origin, draft);
        }
        match converted {
            Ok(definition) => entries.push(Entry {
                kind,
                definition,
                digest: digest_of(kind, &namesakes),
            }),
            Err(reason) => draft.skip(&origin, &reason),
        }
    }
    entries
}
