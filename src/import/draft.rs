//! A map that is being written. It is compiled before it is printed, so that what is printed lints.

use std::io;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use serde_json::{Map, Value, json};

use super::yaml::indented;
use crate::compile::compile;
use crate::diagnostic::Severity;
use crate::map::Files;

const TOOL_GROUP: &str = "NATIVE_MCP_CLIENT";
const DATA_GROUP: &str = "CLERKS";

#[derive(Default)]
pub struct Draft {
    pub project: String,
    pub sources: Map<String, Value>,
    /// Of a `data` section, which then takes the place of routes.
    pub objects: Map<String, Value>,
    /// Each route's text, after what it was made from.
    routes: Vec<(String, String)>,
    notes: Vec<String>,
}

pub struct Tool {
    pub route: String,
    pub code: String,
    pub description: String,
    pub params: Map<String, Value>,
    /// `sql` or `http`, and that section.
    pub handler: (&'static str, Value),
}

pub struct Imported {
    pub map: String,
    /// Of its tools, or of its business objects.
    pub count: usize,
    /// For standard error.
    pub notes: Vec<String>,
}

impl Draft {
    pub fn add(&mut self, origin: &str, tool: Tool) {
        let mut route = json!({ "type": "mcp", "groups": TOOL_GROUP, "mcp": { "code": tool.code, "description": tool.description } });
        if !tool.params.is_empty() {
            route["params"] = tool.params.into();
        }
        route[tool.handler.0] = tool.handler.1;
        self.routes.push((
            origin.into(),
            indented(&json!({ tool.route: route })) + "\n",
        ));
    }

    pub fn skip(&mut self, origin: &str, reason: &str) {
        self.notes
            .push(printable(&format!("skipped {origin}: {reason}")));
    }

    pub fn note(&mut self, note: &str) {
        self.notes.push(printable(&format!("note: {note}")));
    }

    pub fn finish(mut self) -> Imported {
        loop {
            let mut map = self.header();
            let append = |(_, text): &(String, String)| (map.len(), map.push_str(text)).0;
            let starts: Vec<_> = self.routes.iter().map(append).collect();
            let (_, report) = compile(Path::new(""), &mut OneFile(map.clone().into()));
            let errors = report
                .diagnostics()
                .into_iter()
                .filter(|diagnostic| diagnostic.severity == Severity::Error);
            let mut errors_by_route: Vec<_> = errors
                .map(|error| {
                    (
                        starts.partition_point(|start| *start <= error.span.start),
                        error,
                    )
                })
                .collect();
            errors_by_route.dedup_by_key(|(routes_begun, _)| *routes_begun);
            if errors_by_route.is_empty() {
                return Imported {
                    map: format!("{}\n", map.trim_end_matches('\n')),
                    count: self.routes.len() + self.objects.len(),
                    notes: self.notes,
                };
            }
            for (routes_begun, error) in errors_by_route.into_iter().rev() {
                let Some(index) = routes_begun.checked_sub(1) else {
                    self.skip("everything", &error.message);
                    return Imported {
                        map,
                        count: 0,
                        notes: self.notes,
                    };
                };
                let (origin, _) = self.routes.remove(index);
                self.skip(&origin, &error.message);
            }
        }
    }

    fn header(&self) -> String {
        let (groups, agents_groups, body) = match self.objects.is_empty() {
            true => (String::new(), TOOL_GROUP.into(), "routes:\n".into()),
            false => (
                format!("groups:\n  {DATA_GROUP}:\n    profiles: [user]\n\n"),
                format!("[{TOOL_GROUP}, {DATA_GROUP}]"),
                format!(
                    "data:\n{}",
                    indented(&json!({ "read": [DATA_GROUP], "objects": self.objects }))
                ),
            ),
        };
        format!(
            "version: 1

project:
{}
mcp:
  enabled: true
  read_only: true # false lets agents call the tools that write
  builtin_tools: false

{groups}users:
  agent:
    groups: {agents_groups}
    token: \"${{AGENT_TOKEN:-}}\" # `serve --dev` prints a throwaway one

sources:
{}
{body}",
            indented(&json!({ "name": self.project })),
            indented(&self.sources.clone().into()),
        )
    }
}

/// Names come from a stranger's file, and must not move a terminal's cursor.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

struct OneFile(Bytes);

impl Files for OneFile {
    fn read(&mut self, _: &Path) -> io::Result<Bytes> {
        Ok(self.0.clone())
    }

    fn matching(&mut self, _: &Path, _: &str) -> io::Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }
}
