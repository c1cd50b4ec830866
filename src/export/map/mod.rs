//! Writes a merged map as one YAML file, for `routegate export map`.

mod paths;
mod print;
mod secrets;

use std::rc::Rc;

pub use self::secrets::{HOLE, SecretPlace, replace_secrets};
use crate::diagnostic::Report;
use crate::map::{Document, Files, MapEntry, Node, NodeKind};

/// At this depth and above, a key that starts with `x-` only stores anchors. Below it, such a key
/// may be a header's name.
const ANCHOR_DEPTH: usize = 3;

/// A map whose bases and included files are merged into it.
pub struct MergedMap<'r> {
    root: Node,
    report: &'r Report,
}

impl<'r> MergedMap<'r> {
    /// Its paths are relative to the folder of the root map. `report` is that of its compilation.
    pub fn new(document: &Document, files: &mut dyn Files, report: &'r Report) -> Self {
        let span = document.sections.span;
        let version = MapEntry::new("version", span, NodeKind::Number(1.into(), "1".into()));
        let routes: Rc<[_]> = document
            .routes
            .iter()
            .map(|(key, route)| MapEntry::new(&key.to_string(), key.span, route.kind.clone()))
            .collect();
        let mut sections = vec![version];
        sections.extend_from_slice(document.sections.entries());
        if !routes.is_empty() {
            sections.push(MapEntry::new("routes", span, NodeKind::Map(routes)));
        }
        let kind = NodeKind::Map(sections.into());
        let root = rewrite(&Node { span, kind }, &mut Vec::new(), &mut |keys, node| {
            paths::from_root(keys, node, &document.files, files, report)
        });
        Self { root, report }
    }

    /// Returns the text with its secrets. It is for checking, and must not be printed.
    pub fn to_yaml_with_secrets(&self) -> String {
        print::yaml(&self.root, &[], self.report)
    }

    /// Returns the text without secrets, and a note for each secret that is left out.
    pub fn to_yaml(&self) -> (String, Vec<String>) {
        let (root, notes) = secrets::remove(&self.root, self.report);
        let mut allowed = self.report.allowed_warnings();
        allowed.retain(|warning| warning.rule != "literal-secret");
        let comments: String = notes.iter().map(|note| format!("# {note}\n")).collect();
        (comments + &print::yaml(&root, &allowed, self.report), notes)
    }
}

/// Returns the node without the keys that store anchors, and with each scalar replaced by the text
/// that `edit` returns for it, if any. `edit` gets the keys that lead to the scalar.
fn rewrite<'n>(
    node: &'n Node,
    keys: &mut Vec<&'n str>,
    edit: &mut impl FnMut(&[&str], &Node) -> Option<String>,
) -> Node {
    let kind = match &node.kind {
        NodeKind::Map(entries) => {
            let mut rewritten = Vec::with_capacity(entries.len());
            for entry in entries.iter() {
                keys.push(&entry.key);
                if keys.len() > ANCHOR_DEPTH || !entry.key.starts_with("x-") {
                    let value = rewrite(&entry.value, keys, edit);
                    rewritten.push(MapEntry {
                        value,
                        ..entry.clone()
                    });
                }
                keys.pop();
            }
            NodeKind::Map(rewritten.into())
        }
        NodeKind::List(items) => {
            NodeKind::List(items.iter().map(|item| rewrite(item, keys, edit)).collect())
        }
        kind => match edit(keys, node) {
            Some(text) if node.text() != Some(&text) => NodeKind::Text(text.into()),
            _ => kind.clone(),
        },
    };
    Node { kind, ..*node }
}

/// Returns the keys below a route, a function or a procedure, if `keys` lead into one.
fn below_route<'k>(keys: &'k [&'k str]) -> Option<&'k [&'k str]> {
    let (["routes", _, rest @ ..]
    | ["data", "functions" | "procedures", _, rest @ ..]
    | ["approvals", "notify", rest @ ..]) = keys
    else {
        return None;
    };
    // The `sql` and `http` of a step or an undo have the same keys as those of a route.
    let rest = rest.strip_prefix(&["undo"]).unwrap_or(rest);
    Some(rest.strip_prefix(&["steps"]).unwrap_or(rest))
}

/// Whether `keys` lead to a value in which variables are expanded.
fn is_setting(keys: &[&str]) -> bool {
    match keys {
        ["users", _, "attrs", ..] | ["sources", _, "errors", ..] => false,
        [
            "auth",
            "sign_in",
            "token_lifetime" | "grant_lifetime" | "refresh_grace" | "client_documents",
        ]
        | ["auth", "jwt", "groups" | "scopes", ..]
        | ["auth", "sign_in", "provider", "groups" | "scopes", ..] => false,
        [section, ..] => matches!(*section, "sources" | "users" | "auth" | "state"),
        [] => false,
    }
}
