//! A map under construction. It is compiled before it is printed, so the printed map has no lint
//! errors.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use serde_json::{Map, Value, json};

use super::yaml::{indented, visible};
use crate::compile::compile;
use crate::diagnostic::{Report, Severity};
use crate::map::Files;
use crate::plan::Plan;

pub const AGENT_TOKEN: &str = "AGENT_TOKEN";
pub const TOOL_GROUP: &str = "NATIVE_MCP_CLIENT";
const DATA_GROUP: &str = "CLERKS";
const TOOL_SETTINGS: &str = "  ignore_empty: true # \"\" for a filter means no filter
  max_result: 64KiB # a longer result of a tool is cut, with a warning
";

/// The parts of a map that an importer has collected so far.
#[derive(Default)]
pub struct Draft {
    pub project: String,
    /// The map's `limits.timeout`, if the default does not suit the source.
    pub timeout: Option<&'static str>,
    /// Whether the routes forward to other MCP servers, whose arguments and results stay as they are.
    pub forwards: bool,
    pub sources: Map<String, Value>,
    /// The business objects of a `data` section. A draft that has any has no routes.
    pub objects: Map<String, Value>,
    /// Each route's origin (what it was made from) and its YAML text.
    routes: Vec<(String, String)>,
    /// The origin and the text of each route that is written only if its origin has no other.
    stand_ins: Vec<(String, String)>,
    notes: Vec<String>,
}

/// A route to add to the draft, published as an MCP tool.
pub struct Tool {
    pub route: String,
    pub code: String,
    pub description: String,
    pub params: Map<String, Value>,
    pub page: Option<Value>,
    /// The handler's key, `sql` or `http`, and its section.
    pub handler: (&'static str, Value),
}

/// The result of an import.
pub struct Imported {
    pub map: String,
    /// The number of tools, or of business objects, in the map.
    pub count: usize,
    /// Messages for standard error.
    pub notes: Vec<String>,
}

impl Draft {
    /// Adds a route. `origin` names it in a note if it has to be skipped later.
    pub fn add(&mut self, origin: &str, tool: Tool) {
        let mut route = json!({
            "type": "mcp",
            "groups": TOOL_GROUP,
            "mcp": { "code": tool.code, "description": tool.description },
        });
        if !tool.params.is_empty() {
            route["params"] = tool.params.into();
        }
        if let Some(page) = tool.page {
            route["page"] = page;
        }
        let (handler_key, handler) = tool.handler;
        route[handler_key] = handler;
        self.add_text(origin, indented(&json!({ tool.route: route })) + "\n");
    }

    /// Adds a route that is already written as YAML.
    pub fn add_text(&mut self, origin: &str, text: String) {
        self.routes.push((origin.into(), text));
    }

    /// Adds a route that is switched off, and that the map gets only if `origin` is skipped.
    pub fn add_stand_in(&mut self, origin: &str, text: String) {
        self.stand_ins.push((origin.into(), text));
    }

    /// Notes that something is not imported, and why.
    pub fn skip(&mut self, origin: &str, reason: &str) {
        self.notes
            .push(printable(&format!("skipped {origin}: {reason}")));
    }

    pub fn note(&mut self, note: &str) {
        let note = printable(&format!("note: {note}"));
        if self.notes.last() != Some(&note) {
            self.notes.push(note);
        }
    }

    /// Compiles what the draft has before its routes.
    pub fn compile(&self) -> (Option<Plan>, Report) {
        compile(Path::new(""), &mut OneFile(self.header().into()))
    }

    /// Compiles the draft, and skips the routes that have errors until it has none.
    pub fn finish(mut self) -> Imported {
        let mut imported = None;
        loop {
            let mut map = self.header();
            let mut starts = Vec::new();
            for (_, text) in &self.routes {
                starts.push(map.len());
                map.push_str(text);
            }
            let (_, report) = compile(Path::new(""), &mut OneFile(map.clone().into()));
            let errors = report
                .diagnostics()
                .into_iter()
                .filter(|diagnostic| diagnostic.severity == Severity::Error);
            // Each error is paired with the number of routes that start at or before it. Zero means
            // that the error is in the header.
            let mut errors_by_route = Vec::new();
            for error in errors {
                let routes_begun = starts.partition_point(|start| *start <= error.span.start);
                errors_by_route.push((routes_begun, error));
            }
            errors_by_route.dedup_by_key(|(routes_begun, _)| *routes_begun);
            if errors_by_route.is_empty() {
                let routes = *imported.get_or_insert(self.routes.len());
                if self.use_stand_ins() > 0 {
                    continue;
                }
                return Imported {
                    map: format!("{}\n", map.trim_end_matches('\n')),
                    count: routes + self.objects.len(),
                    notes: self.notes,
                };
            }
            // An error in the header may be the cause of those in the routes.
            if let Some((_, error)) = errors_by_route.iter().find(|(begun, _)| *begun == 0) {
                let hint = error.hint.iter().map(|hint| format!("; {hint}"));
                self.skip(
                    "everything",
                    &(error.message.clone() + &hint.collect::<String>()),
                );
                return Imported {
                    map,
                    count: 0,
                    notes: self.notes,
                };
            }
            for (routes_begun, error) in errors_by_route.into_iter().rev() {
                let (origin, _) = self.routes.remove(routes_begun - 1);
                self.skip(&origin, &error.message);
            }
        }
    }

    /// Adds the stand-ins of the skipped routes to the routes, and returns how many they are.
    fn use_stand_ins(&mut self) -> usize {
        let imported: HashSet<_> = self.routes.iter().map(|(origin, _)| origin).collect();
        self.stand_ins.retain(|it| !imported.contains(&it.0));
        let count = self.stand_ins.len();
        for (origin, text) in self.stand_ins.drain(..) {
            let text = format!("  # The import has skipped this tool.\n{text}");
            self.routes
                .push((format!("the disabled route for {origin}"), text));
        }
        count
    }

    /// Returns the text of the map up to its first route.
    fn header(&self) -> String {
        let mut groups = String::new();
        let mut agents_groups = TOOL_GROUP.to_owned();
        let mut body = "routes:\n".to_owned();
        if !self.objects.is_empty() {
            groups = format!("groups:\n  {DATA_GROUP}:\n    profiles: [user]\n\n");
            agents_groups = format!("[{TOOL_GROUP}, {DATA_GROUP}]");
            let data = json!({ "read": [DATA_GROUP], "objects": self.objects });
            body = format!("data:\n{}", indented(&data));
        }
        let limits = self.timeout.iter();
        let limits: String = limits
            .map(|time| format!("limits:\n  timeout: {time}\n\n"))
            .collect();
        let tool_settings = if self.forwards { "" } else { TOOL_SETTINGS };
        format!(
            "version: 1

project:
{}
mcp:
  enabled: true
  read_only: true # false lets agents call the tools that write
  builtin_tools: false
{tool_settings}
{limits}{groups}users:
  agent:
    groups: {agents_groups}
    token: \"${{{AGENT_TOKEN}:-}}\" # `serve --dev` prints a throwaway one

sources:
{}
{body}",
            indented(&json!({ "name": self.project })),
            indented(&self.sources.clone().into()),
        )
    }
}

/// Removes control characters, and shows the invisible ones. Names come from an untrusted file, and
/// must not be able to move a terminal's cursor.
fn printable(text: &str) -> String {
    visible(&text.replace(char::is_control, " "))
}

/// Gives the compiler the draft's text as the map's only file.
struct OneFile(Bytes);

impl Files for OneFile {
    fn read(&mut self, _: &Path) -> io::Result<Bytes> {
        Ok(self.0.clone())
    }

    fn matching(&mut self, _: &Path, _: &str) -> io::Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }
}
