//! Reads the `data` section: business objects, functions and procedures.

mod object;
mod odata;

pub use object::Object;

use super::route::Route;
use super::route_key::RouteKey;
use super::section::{Definition, Section, SectionKeys};
use super::yaml::{MapEntry, Node, NodeKind};
use crate::diagnostic::{Report, Span};
use crate::plan::{DataTool, Export, Method, Name};

const DATA: SectionKeys = SectionKeys {
    label: "`data`",
    known: &[
        "source",
        "read",
        "write",
        "objects",
        "functions",
        "procedures",
        "sql_functions",
    ],
};
const EXPORT: SectionKeys = SectionKeys {
    label: "a function or procedure",
    known: &[
        "description",
        "groups",
        "approve",
        "params",
        "sql",
        "http",
        "forward",
        "steps",
        "undo",
        "respond",
        "read_only",
    ],
};

/// The `data` section, as it is written.
pub struct Data {
    pub span: Span,
    pub source: Option<Name>,
    pub read: Vec<Name>,
    pub write: Vec<Name>,
    pub objects: Vec<Definition<Object>>,
    pub exports: Vec<Export>,
    pub sql_functions: Vec<Name>,
    /// The route of each function and procedure, until `append_routes` moves them to the map.
    pub(super) routes: Vec<Route>,
}

impl Data {
    /// `sources` has the entries of that section. The kind of source decides which keys an object
    /// has.
    pub(super) fn read(node: &Node, sources: &[MapEntry], report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &DATA, report)?;
        let mut data = Self {
            span: node.span,
            source: section.get("source"),
            read: section
                .require("read", "name the groups that may read its objects")
                .unwrap_or_default(),
            write: section.get_or_default("write"),
            objects: Vec::new(),
            exports: Vec::new(),
            sql_functions: section.get_or_default("sql_functions"),
            routes: Vec::new(),
        };
        let read_object = if odata::is_source(data.source.as_ref(), sources) {
            odata::refuse_sql_functions(&mut section);
            odata::read_object
        } else {
            Object::read
        };
        for Definition { name, body } in section.definitions::<Node>("objects") {
            let body = body.and_then(|node| read_object(&name, &node, section.report));
            data.objects.push(Definition { name, body });
        }
        for (key, tool) in [
            ("functions", DataTool::CallExportFunction),
            ("procedures", DataTool::CallExportProcedure),
        ] {
            for Definition { name, body } in section.definitions::<Node>(key) {
                if let Some(node) = body {
                    data.add_export(name, tool, &node, section.report);
                }
            }
        }
        Some(data)
    }

    /// Moves the routes of the functions and procedures to the end of `routes`.
    pub(super) fn append_routes(&mut self, routes: &mut Vec<Route>) {
        for export in &mut self.exports {
            export.route += routes.len();
        }
        routes.append(&mut self.routes);
    }

    /// Adds a function or procedure. It becomes a route of type `mcp` for the profile
    /// `export_functions`.
    fn add_export(
        &mut self,
        name: Name,
        tool: DataTool,
        node: &Node,
        report: &mut Report,
    ) -> Option<()> {
        let mut section = Section::open(node, &EXPORT, report)?;
        let description = section.require(
            "description",
            "say in a sentence what it does; agents choose by it",
        );
        if let Some(http) = section
            .node("http")
            .filter(|http| http.get("path").is_none())
        {
            let message = "a function has no path of its own, so `http` needs `path`";
            section
                .report
                .error("missing-key", http.span, message)
                .hint("give the path at the service");
        }
        let entry = |key: &str, kind| MapEntry::new(key, node.span, kind);
        let text = |key, value: &str| entry(key, NodeKind::Text(value.into()));
        let mut entries = vec![text("type", "mcp"), text("profile", "export_functions")];
        if tool == DataTool::CallExportProcedure
            && !section.has("respond")
            && ["sql", "http", "forward", "steps"]
                .iter()
                .any(|key| section.has(key))
        {
            let success =
                NodeKind::Map([entry("success", NodeKind::Bool(true, "true".into()))].into());
            let respond = [entry("json", success), text("status", "200")];
            entries.push(entry("respond", NodeKind::Map(respond.into())));
        }
        let written = section
            .fields()
            .into_iter()
            .filter(|(key, _)| *key != "description");
        entries.extend(written.map(|(key, value)| MapEntry {
            key: key.into(),
            span: value.span,
            value: value.clone(),
        }));

        let path = format!("/data/{}/{}", tool.name(), name.value);
        let key = RouteKey {
            method: Method::Post,
            pattern: path.clone(),
            path,
            placeholders: Vec::new(),
            span: name.span,
        };
        let route_node = Node {
            span: node.span,
            kind: NodeKind::Map(entries.into()),
        };
        let route = Route::read(key, &route_node, None, report)?;
        self.exports.push(Export {
            name,
            tool,
            description: description?,
            route: self.routes.len(),
        });
        self.routes.push(Route {
            has_path: false,
            ..route
        });
        Some(())
    }
}
