//! Compiles a route's `http` section: the request to send, and the location of each argument in it.

mod arguments;
mod multipart;
mod page;
mod path;

use serde_json::Value;

use self::arguments::Arguments;
use super::Compiler;
use super::pattern::{is_template, only_expression};
use super::sources::SERVICE;
use crate::call::{ArgumentLocation, JSON, is_json};
use crate::map::{self, MapEntry, Node, NodeKind, Source};
use crate::plan::{
    Encoding, Field, Method, Param, PathPiece, Pattern, Payload, Style, Upstream,
    is_guarded_header, is_same_header,
};

impl Compiler<'_> {
    /// The first `sent` of `params` go into the request by themselves. Only a template can send the
    /// others.
    pub(super) fn upstream(
        &mut self,
        http: &map::Http,
        route: &map::Route,
        params: &[Param],
        sent: usize,
    ) -> Option<Upstream> {
        let mut arguments = Arguments::of(http, route, &params[..sent]);
        let path = self.upstream_path(http, route, &mut arguments);
        let method = http.method.unwrap_or(route.key.method);
        self.request(http, method, path, &arguments, params)
    }

    /// Compiles the `http` of a step, which sends only what it names.
    pub(super) fn step_request(
        &mut self,
        http: &map::Http,
        route: &map::Route,
        params: &[Param],
    ) -> Option<Upstream> {
        let mut arguments = Arguments::of(http, route, params);
        for argument in &mut arguments.0 {
            argument.location = None;
        }
        let path = self.step_path(http, &mut arguments, params);
        self.request(http, http.method_of_step(), path, &arguments, params)
    }

    fn request(
        &mut self,
        http: &map::Http,
        method: Method,
        (path, fixed_query): (Vec<PathPiece>, String),
        arguments: &Arguments,
        params: &[Param],
    ) -> Option<Upstream> {
        let source = self.source_of(http.source.as_ref(), http.span, &SERVICE);
        let source_headers = match source {
            Some((_, Source::Service(service))) => service.headers.as_slice(),
            _ => &[],
        };
        let is_guarded = |name: &str| {
            is_guarded_header(name)
                || source_headers
                    .iter()
                    .any(|(header, _)| is_same_header(header, name))
        };

        self.check_names(arguments, http, is_guarded);
        self.check_unsent_arguments(arguments, http);
        self.check_whole_body(arguments, http);

        let mut headers = self.fields(arguments, ArgumentLocation::Header);
        for header in &http.headers {
            if is_guarded(&header.key) && has_template_with(&header.value, "args") {
                let message = format!("no argument may set the header `{}`", header.key);
                let hint = "write a fixed value, or one made from `caller`";
                self.report
                    .error("invalid-value", header.value.span, message)
                    .hint(hint);
            }
            headers.push(self.written_field(header, Style::Simple, params));
        }
        let query = match &http.query {
            Some(entries) => entries
                .iter()
                .map(|entry| self.written_field(entry, Style::Form, params))
                .collect(),
            None => self.fields(arguments, ArgumentLocation::Query),
        };
        Some(Upstream {
            method,
            path,
            fixed_query,
            page: None,
            query,
            headers,
            body: self.payload(http, arguments, params),
            errors: self.error_rules(&http.errors, "http.errors"),
            source_errors: self.source_errors[source?.0].clone(),
            service: source?.0,
        })
    }

    fn written_field(&mut self, entry: &MapEntry, style: Style, params: &[Param]) -> Field {
        let value = match &entry.value.kind {
            // A number is sent as it is spelt, so that `version: 1.10` keeps its zero.
            NodeKind::Number(_, spelling) => Pattern::Literal(spelling.to_string().into()),
            _ => self.pattern(&entry.value, &entry.key, params),
        };
        field(&entry.key, value, style, params)
    }

    fn payload(
        &mut self,
        http: &map::Http,
        arguments: &Arguments,
        params: &[Param],
    ) -> Option<Payload> {
        if http.multipart {
            return self.multipart_payload(http, arguments, params);
        }
        if let Some(entry) = http.filenames.first() {
            self.report
                .error(
                    "invalid-value",
                    entry.span,
                    "only a multipart body has files",
                )
                .hint("add `multipart: true`, or remove `filenames`");
        }
        let content_type = http
            .headers
            .iter()
            .find(|header| is_same_header(&header.key, "content-type"));
        let content_type = content_type
            .and_then(|header| header.value.text())
            .unwrap_or(JSON)
            .to_ascii_lowercase();
        let mut encoding = if http.form || content_type.contains("x-www-form-urlencoded") {
            Encoding::Form
        } else if is_json(&content_type) {
            Encoding::Json
        } else {
            Encoding::Text
        };
        let (whole, fields) = match &http.body {
            Some(Node {
                kind: NodeKind::Null,
                ..
            }) => return None,
            Some(Node {
                kind: NodeKind::Map(entries),
                ..
            }) if encoding == Encoding::Form => (
                None,
                entries
                    .iter()
                    .map(|entry| self.written_field(entry, Style::Form, params))
                    .collect(),
            ),
            Some(body) => {
                let value =
                    self.written_body(body, encoding, content_type.contains("xml"), params)?;
                (Some(field("body", value, Style::Form, params)), Vec::new())
            }
            None => (
                self.fields(arguments, ArgumentLocation::WholeBody).pop(),
                self.fields(arguments, ArgumentLocation::Body),
            ),
        };
        if encoding == Encoding::Text {
            if !fields.is_empty() {
                let hint = "give the route one argument `in: whole_body`, or write `body`";
                self.report_invalid_param(
                    http.span,
                    "a body of this Content-Type has no fields to put arguments in",
                    hint,
                );
            }
            if let Some(Field {
                value: Pattern::Argument(index),
                ..
            }) = &whole
                && is_base64(&params[*index].schema.json)
            {
                encoding = Encoding::Bytes;
            }
        }
        (whole.is_some() || !fields.is_empty()).then_some(Payload {
            whole,
            fields,
            encoding,
            part_formats: Default::default(),
            filenames: Vec::new(),
        })
    }

    /// Compiles a written `body`. A text body is escaped according to its content type, so that no
    /// value can change its structure.
    fn written_body(
        &mut self,
        body: &Node,
        encoding: Encoding,
        is_xml: bool,
        params: &[Param],
    ) -> Option<Pattern> {
        let Some(text) = body.text() else {
            return Some(self.pattern(body, "http.body", params));
        };
        // The engine drops a template's last line break, so one is added to a text body.
        let keeps_line_end = encoding == Encoding::Text && text.ends_with('\n');
        let template = body.span.with_value(if keeps_line_end {
            format!("{text}\n")
        } else {
            text.to_owned()
        });
        if only_expression(text).is_some() {
            return match self.pattern(body, "http.body", params) {
                Pattern::Argument(index) if is_base64(&params[index].schema.json) => {
                    Some(Pattern::Argument(index))
                }
                _ if keeps_line_end => self
                    .inline_template(&template, "http.body text")
                    .map(Pattern::Text),
                value => Some(value),
            };
        }
        match encoding {
            Encoding::Json if text.trim_start().starts_with(['{', '[']) => self
                .inline_template(&template, "http.body.json")
                .map(Pattern::Json),
            Encoding::Text if is_xml => self
                .inline_template(&template, "http.body.xml")
                .map(Pattern::Text),
            Encoding::Text if is_template(text) => self
                .inline_template(&template, "http.body text")
                .map(Pattern::Text),
            Encoding::Form | Encoding::Multipart => {
                let hint = "write each field on its own line, as `name: \"{{ args.name }}\"`";
                self.report
                    .error(
                        "wrong-type",
                        body.span,
                        "a form's body is a section, not text",
                    )
                    .hint(hint);
                None
            }
            _ => Some(self.pattern(body, "http.body", params)),
        }
    }
}

fn field(name: &str, value: Pattern, style: Style, params: &[Param]) -> Field {
    let argument = if let Pattern::Argument(index) = value {
        &params[index].name
    } else {
        name
    };
    Field {
        name: name.into(),
        argument: argument.into(),
        value,
        style,
        explode: style == Style::Form,
    }
}

fn is_base64(schema: &Value) -> bool {
    schema["contentEncoding"] == "base64"
}

/// Whether any text in the node contains `word` after a `{`.
pub(super) fn has_template_with(node: &Node, word: &str) -> bool {
    match &node.kind {
        NodeKind::List(items) => items.iter().any(|item| has_template_with(item, word)),
        NodeKind::Map(entries) => entries
            .iter()
            .any(|entry| has_template_with(&entry.value, word)),
        _ => node
            .text()
            .and_then(|text| text.split_once('{'))
            .is_some_and(|(_, template)| template.contains(word)),
    }
}
