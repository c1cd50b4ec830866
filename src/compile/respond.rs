//! Compiles a route's `respond` section.

use super::Compiler;
use super::pattern::only_expression;
use crate::call::{JSON, TEXT};
use crate::diagnostic::Span;
use crate::map;
use crate::plan::{Body, Item, ItemSource, Pattern, Respond, ResultForm, Template};

impl Compiler<'_> {
    pub(super) fn respond(
        &mut self,
        written: &map::Respond,
        commits: bool,
        has_result: bool,
    ) -> Option<Respond> {
        if commits
            && let Some(status) = &written.status
            && status.value >= 400
        {
            self.report
                .error(
                    "invalid-value",
                    status.span,
                    "this status would report a failure for a write that was made",
                )
                .hint("give a status below 400");
        }
        let (body, implied_type) = match &written.body {
            Some(body) => Some(self.body(body, has_result)?),
            None => None,
        }
        .unzip();
        Some(Respond {
            status: written.status.as_ref().map(|status| status.value),
            content_type: written.content_type.clone().or(implied_type),
            body,
        })
    }

    /// Returns the body, and the content type that it has unless the route sets another.
    fn body(&mut self, written: &map::Body, has_result: bool) -> Option<(Body, String)> {
        Some(match written {
            map::Body::Template(name) => (
                Body::Template(self.file_template(name)?),
                content_type(Template::output_name(name), TEXT),
            ),
            map::Body::Text(text) => (
                Body::Template(self.inline_template(text, "respond.text")?),
                TEXT.into(),
            ),
            map::Body::Json(node) => (Body::Json(self.json_body(node)), JSON.into()),
            map::Body::File(name) => {
                let path = self.report.folder_of(name.span).join(&name.value);
                let bytes = self.inputs.bytes(&path, Some(name.span), self.report)?;
                (
                    Body::File(bytes),
                    content_type(name, "application/octet-stream"),
                )
            }
            map::Body::Items { key, items } => {
                let items = items
                    .iter()
                    .filter_map(|item| self.item(item, key.span, has_result))
                    .collect();
                (
                    Body::Items {
                        key: key.value,
                        items,
                    },
                    JSON.into(),
                )
            }
        })
    }

    /// A body that is only `{{ result }}` converts XML to JSON.
    fn json_body(&mut self, node: &map::Node) -> Pattern {
        let expression = node.text().and_then(only_expression);
        match self.pattern(node, "respond", &[]) {
            Pattern::Json(template) if expression.map(str::trim) == Some("result") => {
                Pattern::Json(template.reading(ResultForm::Tree))
            }
            pattern => pattern,
        }
    }

    fn item(&mut self, written: &map::Item, list: Span, has_result: bool) -> Option<Item> {
        let (source, implied_type) = match &written.source {
            map::ItemSource::Body(body) => {
                let (body, content_type) = self.body(body, has_result)?;
                (ItemSource::Body(body), Some(list.with_value(content_type)))
            }
            map::ItemSource::Base64(text) => (
                ItemSource::Base64(self.inline_template(text, "base64")?),
                None,
            ),
            map::ItemSource::Result(span) if !has_result => {
                let hint = "give the route `sql` or `http`, or the item something else to show";
                self.report
                    .error("missing-handler", *span, "this route has no result to show")
                    .hint(hint);
                return None;
            }
            map::ItemSource::Result(_) => (ItemSource::Result, None),
        };
        let content_type = written.content_type.as_ref().or(implied_type.as_ref());
        Some(Item {
            role: written.role,
            source,
            content_type: content_type.and_then(|text| self.inline_template(text, "content_type")),
            uri: written
                .uri
                .as_ref()
                .and_then(|text| self.inline_template(text, "uri")),
        })
    }
}

fn content_type(file_name: &str, fallback: &str) -> String {
    match mime_guess::from_path(file_name).first_raw() {
        Some(known) if known.starts_with("text/") || known.ends_with("json") => {
            format!("{known}; charset=utf-8")
        }
        Some(known) => known.into(),
        None => fallback.into(),
    }
}
