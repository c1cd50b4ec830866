//! A source that is another MCP server.

use std::path::PathBuf;
use std::time::Duration;

use super::{Forward, Plan, Route, Service, Setting};
use crate::diagnostic::{Span, Spanned};

pub struct McpServer {
    pub name: String,
    pub span: Span,
    pub transport: McpTransport,
    /// Whether each caller has a session or a process of their own.
    pub per_caller: bool,
    /// The name in each `${secret:NAME}` of the settings, sorted. A caller needs them all.
    pub secrets: Vec<String>,
    /// The most calls that the server gets at once, and the most processes.
    pub connections: Option<usize>,
    /// A session or a process that has had no call for this long is ended.
    pub idle_timeout: Duration,
    /// The tools whose routes the map switches off or removes. `server-drift` does not miss them.
    pub dropped_tools: Vec<String>,
    /// Whether a comment allows the warning about tools that no route forwards.
    pub allows_other_tools: bool,
    /// Where each `reviewed` stands whose warning a comment allows.
    pub allowed_reviews: Vec<Span>,
}

/// How the gateway reaches an MCP server.
pub enum McpTransport {
    Command(Command),
    Http(Box<Service>),
}

/// A program that speaks MCP on its standard input and output.
#[derive(Clone)]
pub struct Command {
    /// The program and its arguments. There is at least one word.
    pub words: Spanned<Vec<Setting>>,
    pub env: Vec<(String, Spanned<Setting>)>,
    /// The folder that the program runs in.
    pub folder: PathBuf,
}

impl McpServer {
    pub fn service(&self) -> Option<&Service> {
        match &self.transport {
            McpTransport::Http(service) => Some(service),
            McpTransport::Command(_) => None,
        }
    }

    pub fn command(&self) -> Option<&Command> {
        match &self.transport {
            McpTransport::Command(command) => Some(command),
            McpTransport::Http(_) => None,
        }
    }

    /// Returns the URL, or the words of the command.
    pub fn address(&self) -> &[Setting] {
        match &self.transport {
            McpTransport::Command(command) => &command.words,
            McpTransport::Http(service) => std::slice::from_ref(&service.url),
        }
    }
}

impl Plan {
    /// Returns each `forward` of a route, a step or an undo that asks the server at this index.
    pub fn forwards_to(&self, server: usize) -> impl Iterator<Item = &Forward> {
        let all = self.routes.iter().flat_map(Route::forwards);
        all.filter(move |forward| forward.server == server)
    }

    /// Returns each source that is reached over HTTP, whether or not it is an MCP server.
    pub fn http_sources(&self) -> impl Iterator<Item = &Service> {
        let servers = self.servers.iter().filter_map(McpServer::service);
        self.services.iter().chain(servers)
    }

    /// Returns the name in each `${secret:NAME}` of every source.
    pub fn source_secrets(&self) -> impl Iterator<Item = &String> {
        let of_services = self.services.iter().flat_map(|service| &service.secrets);
        of_services.chain(self.servers.iter().flat_map(|server| &server.secrets))
    }
}
