//! Reads the keys of a source that is another MCP server.

use std::collections::BTreeSet;
use std::time::Duration;

use super::scalar::FromNode;
use super::secret::{mark_secret, per_caller_setting};
use super::section::{Section, expect_mapping};
use super::service::{MCP_KEY, Service};
use super::yaml::{Node, NodeKind};
use crate::diagnostic::{Report, Spanned};
use crate::plan::{Command, Setting};

const DEFAULT_IDLE_TIMEOUT: Duration = Duration::from_secs(5 * 60);

/// An MCP server, as it is written.
pub struct McpServer {
    pub transport: McpTransport,
    pub per_caller: bool,
    /// The name in each `${secret:NAME}` of the settings, sorted.
    pub secrets: Vec<String>,
    pub connections: Option<usize>,
    pub idle_timeout: Duration,
}

pub enum McpTransport {
    Command(Command),
    Http(Box<Service>),
}

/// Whether the source's `mcp` is a command to start, and not a URL.
pub(super) fn has_command(source: &Section) -> bool {
    let address = source.node(MCP_KEY);
    address.is_some_and(|address| matches!(address.kind, NodeKind::List(_)))
}

impl McpServer {
    /// `service` has the keys of a server that is reached by its URL.
    pub(super) fn read(
        section: &mut Section,
        service: Option<Service>,
        connections: Option<usize>,
    ) -> Option<Self> {
        let env = section.node("env").map(|env| read_env(env, section.report));
        let per_caller: Option<Spanned<bool>> = section.get("per_caller");
        let idle_timeout = section.get_or("idle_timeout", DEFAULT_IDLE_TIMEOUT);
        let (transport, secrets) = if has_command(section) {
            let command = read_command(
                section.node(MCP_KEY)?,
                env.unwrap_or_default(),
                section.report,
            )?;
            let values = command.env.iter().map(|(_, value)| value);
            let secrets: BTreeSet<_> = values.flat_map(|value| value.secrets()).collect();
            let secrets: Vec<_> = secrets.into_iter().map(str::to_owned).collect();
            (McpTransport::Command(command), secrets)
        } else {
            let service = service?;
            let secrets = service.secrets.clone();
            (McpTransport::Http(Box::new(service)), secrets)
        };
        if let Some(shared) = per_caller.as_ref().filter(|it| !it.value)
            && !secrets.is_empty()
        {
            let message = "callers with secrets of their own cannot share a session";
            section
                .report
                .error("conflicting-keys", shared.span, message)
                .hint("remove `per_caller`");
        }
        Some(Self {
            transport,
            per_caller: per_caller.is_some_and(|it| it.value) || !secrets.is_empty(),
            secrets,
            connections,
            idle_timeout,
        })
    }
}

fn read_command(
    node: &Node,
    env: Vec<(String, Spanned<Setting>)>,
    report: &mut Report,
) -> Option<Command> {
    for word in node.items() {
        mark_secret(word, report);
    }
    let words = node.items().iter().map(|word| Setting::read(word, report));
    let words: Vec<_> = words.collect();
    let program = node.items().first().and_then(Node::text);
    if words.is_empty() || program.is_some_and(|program| program.trim().is_empty()) {
        report
            .error("invalid-value", node.span, "this command has no program")
            .hint("list the program and its arguments: `mcp: [uvx, mcp-server-time]`");
        return None;
    }
    Some(Command {
        words: node
            .span
            .with_value(words.into_iter().collect::<Option<_>>()?),
        env,
        folder: report.folder_of(node.span).to_owned(),
    })
}

/// Here, a key that starts with `x-` is an ordinary name.
fn read_env(node: &Node, report: &mut Report) -> Vec<(String, Spanned<Setting>)> {
    mark_secret(node, report);
    let mut variables = Vec::new();
    for entry in expect_mapping(node, report).unwrap_or_default() {
        let value = per_caller_setting(&entry.value, report);
        if entry.key.is_empty() || entry.key.contains(['=', '\0']) {
            report.redact(entry.span);
            report
                .error("invalid-value", entry.span, "this cannot name a variable")
                .hint("write it as `NAME: value`");
        } else if let Some(value) = value {
            variables.push((entry.key.to_string(), value));
        }
    }
    variables
}
