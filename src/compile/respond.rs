//! A route's `respond` section.

use serde_json::json;

use super::Compiler;
use crate::call::{JSON, TEXT};
use crate::map::{self, Kind, Node};
use crate::plan::{Body, JsonPiece, Respond, Template};

impl Compiler<'_> {
    pub(super) fn respond(&mut self, written: &map::Respond, commits: bool) -> Option<Respond> {
        if let Some(status) = written.status.as_ref().filter(|status| commits && status.value >= 400) {
            self.report
                .error("invalid-value", status.span, "this status would report a failure for a write that was made")
                .hint("give a status below 400");
        }
        let (body, implied_type) = match &written.body {
            Some(body) => Some(self.body(body)?),
            None => None,
        }
        .unzip();
        Some(Respond {
            status: written.status.as_ref().map(|status| status.value),
            content_type: written.content_type.clone().or(implied_type),
            body,
        })
    }

    /// The body, and the content type that it has unless the route says another.
    fn body(&mut self, written: &map::Body) -> Option<(Body, String)> {
        Some(match written {
            map::Body::Template(name) => {
                (Body::Template(self.file_template(name)?), content_type(Template::output_name(name), TEXT))
            }
            map::Body::Text(text) => (Body::Template(self.inline_template(text, "respond.text")?), TEXT.into()),
            map::Body::Json(node) => {
                let mut pieces = Vec::new();
                self.json_pieces(node, &mut pieces);
                (Body::Json(pieces), JSON.into())
            }
            map::Body::File(name) => {
                let path = self.folder_of(name.span).join(&name.value);
                let bytes = self.inputs.bytes(&path, Some(name.span), self.report)?;
                (Body::File(bytes), content_type(name, "application/octet-stream"))
            }
        })
    }

    fn json_pieces(&mut self, node: &Node, pieces: &mut Vec<JsonPiece>) {
        let separator = |index: usize| if index == 0 { "" } else { "," };
        match &node.kind {
            Kind::List(items) => {
                push_literal(pieces, "[");
                for (index, item) in items.iter().enumerate() {
                    push_literal(pieces, separator(index));
                    self.json_pieces(item, pieces);
                }
                push_literal(pieces, "]");
            }
            Kind::Map(entries) => {
                push_literal(pieces, "{");
                for (index, entry) in entries.iter().enumerate() {
                    push_literal(pieces, &format!("{}{}:", separator(index), json!(*entry.key)));
                    self.json_pieces(&entry.value, pieces);
                }
                push_literal(pieces, "}");
            }
            Kind::Text(text) if is_one_expression(text) => {
                let expression = node.span.holding(text.trim_end().to_owned());
                pieces.extend(self.inline_template(&expression, "respond.json").map(JsonPiece::Value));
            }
            Kind::Text(text) if text.contains("{{") || text.contains("{%") => {
                let text = node.span.holding(text.to_string());
                pieces.extend(self.inline_template(&text, "respond.json text").map(JsonPiece::Text));
            }
            _ => push_literal(pieces, &node.to_json().to_string()),
        }
    }
}

fn push_literal(pieces: &mut Vec<JsonPiece>, text: &str) {
    match pieces.last_mut() {
        Some(JsonPiece::Literal(literal)) => literal.push_str(text),
        _ => pieces.push(JsonPiece::Literal(text.into())),
    }
}

fn is_one_expression(text: &str) -> bool {
    let inside = text.trim_end_matches('\n').strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
    inside.is_some_and(|inside| !inside.contains("{{") && !inside.contains("{%"))
}

fn content_type(file_name: &str, otherwise: &str) -> String {
    match mime_guess::from_path(file_name).first_raw() {
        Some(known) if known.starts_with("text/") || known.ends_with("json") => format!("{known}; charset=utf-8"),
        Some(known) => known.into(),
        None => otherwise.into(),
    }
}
