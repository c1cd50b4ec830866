//! `import mcp` writes a route for each tool, resource and prompt of other MCP servers.

mod client_file;
mod codes;
mod command;
mod definition;
mod doubt;
mod drafts;
mod fields;
mod routes;
mod schema;
mod server;
mod source;
mod uris;
mod variables;

use std::collections::{HashMap, HashSet};

use serde_json::Value;

pub use self::client_file::read as read_client_file;
pub use self::definition::{Argument, Definition};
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
        let definitions = convert(&name, server, lists.entries, &source.needs, &mut draft);
        draft.sources.insert(name.clone(), source.section);
        listings.push(Listing { name, definitions });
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
    lists.map_err(|reason| source.needs.mask(&reason) + source.hint())
}

/// Converts a server's entries, and notes each one that is left out.
fn convert(
    source: &str,
    server: &Server,
    entries: Vec<(PublicationKind, Value)>,
    needs: &Needs,
    draft: &mut Draft,
) -> Vec<(PublicationKind, Definition)> {
    let mut seen = HashSet::new();
    let mut definitions = Vec::new();
    for (kind, listed) in &entries {
        let target = Definition::target_of(*kind, listed).unwrap_or_default();
        let is_disabled =
            *kind == PublicationKind::Tool && server.disabled_tools.iter().any(|it| it == target);
        let converted = match needs.repeated_in(listed) {
            Some(variable) => Err(format!("its text has the value of `{variable}`")),
            None if is_disabled => Err("the client's file disables it".into()),
            None => Definition::read(*kind, listed),
        };
        let reason = match converted {
            Ok(definition) if seen.insert((kind.name(), target)) => {
                definitions.push((*kind, definition));
                continue;
            }
            Ok(_) => "the server lists it twice".into(),
            Err(reason) => reason,
        };
        draft.skip(&routes::origin(source, *kind, &needs.mask(target)), &reason);
    }
    definitions
}
