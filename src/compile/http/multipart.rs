//! Compiles a multipart body: which parts are files, and their names and media types.

use std::collections::BTreeMap;

use mime_guess::Mime;
use serde_json::Value;

use super::arguments::Arguments;
use super::is_base64;
use crate::call::{ArgumentLocation, items};
use crate::compile::Compiler;
use crate::map::{self, NodeKind};
use crate::plan::{Encoding, Field, Param, PartFormat, Pattern, Payload, Style, is_same_header};

impl Compiler<'_> {
    pub(super) fn multipart_payload(
        &mut self,
        http: &map::Http,
        arguments: &Arguments,
        params: &[Param],
    ) -> Option<Payload> {
        self.check_no_other_type(http);
        let filenames: Vec<_> = http
            .filenames
            .iter()
            .map(|entry| self.written_field(entry, Style::Form, params))
            .collect();
        let (whole, fields) = match &http.body {
            Some(body) => match &body.kind {
                NodeKind::Null => return None,
                NodeKind::Map(entries) => {
                    let field = |entry| self.written_field(entry, Style::Form, params);
                    (None, entries.iter().map(field).collect())
                }
                _ => {
                    let value = self.written_body(body, Encoding::Multipart, false, params)?;
                    let whole = super::field("body", value, Style::Form, params);
                    (Some(whole), Vec::new())
                }
            },
            None => (
                self.fields(arguments, ArgumentLocation::WholeBody).pop(),
                self.fields(arguments, ArgumentLocation::Body),
            ),
        };
        let payload = Payload {
            part_formats: self.part_formats(http, whole.as_ref(), &fields, params),
            whole,
            fields,
            filenames,
            encoding: Encoding::Multipart,
        };
        self.check_file_lists(http, &payload.fields, params);
        self.check_filenames(http, &payload);
        Some(payload)
    }

    fn check_no_other_type(&mut self, http: &map::Http) {
        if http.form {
            let message = "a body cannot be both a URL-encoded `form` and `multipart`";
            self.report
                .error("conflicting-keys", http.span, message)
                .hint("keep one of them");
        }
        let mut headers = http.headers.iter();
        if let Some(header) = headers.find(|header| is_same_header(&header.key, "content-type")) {
            let message = "the gateway sets the `Content-Type` of a multipart body";
            self.report
                .error("conflicting-keys", header.span, message)
                .hint("remove the header; a part's own type is its argument's `contentMediaType`");
        }
    }

    /// Finds the parts whose schemas say how they are sent.
    fn part_formats(
        &mut self,
        http: &map::Http,
        whole: Option<&Field>,
        fields: &[Field],
        params: &[Param],
    ) -> BTreeMap<String, PartFormat> {
        let mut schemas: Vec<_> = fields
            .iter()
            .filter_map(|field| Some((&field.name, schema_of(&field.value, params)?)))
            .collect();
        if let Some(whole) = whole
            && let Some(schema) = schema_of(&whole.value, params)
        {
            let types = items(&schema["type"]);
            if !schema["type"].is_null() && !types.contains(&"object".into()) {
                let message = format!(
                    "`{}` is the whole body and no object, so it has no parts",
                    whole.argument
                );
                self.report_invalid_param(http.span, &message, "send it as one field of the body");
            }
            schemas.extend(schema["properties"].as_object().into_iter().flatten());
        }
        let mut formats = BTreeMap::new();
        for (name, schema) in schemas {
            let [own_type, item_type] =
                [schema, &schema["items"]].map(|schema| self.media_type(name, schema, http));
            let format = match (own_type, item_type) {
                (own_type, item_type) if is_base64(schema) || is_base64(&schema["items"]) => {
                    PartFormat::File(item_type.or(own_type))
                }
                (Some(own_type), _) => PartFormat::Whole(own_type),
                (None, Some(item_type)) => PartFormat::Items(item_type),
                (None, None) => continue,
            };
            formats.insert(name.clone(), format);
        }
        formats
    }

    /// Returns a schema's `contentMediaType`, unless it is a range such as `image/*`.
    fn media_type(&mut self, part: &str, schema: &Value, http: &map::Http) -> Option<String> {
        let written = schema.get("contentMediaType")?;
        let text = written.as_str().unwrap_or_default();
        if text.contains(char::is_control) || text.parse::<Mime>().is_err() {
            let message = format!("the `contentMediaType` of `{part}` is not a media type");
            self.report_invalid_param(http.span, &message, "write one such as `image/png`");
            return None;
        }
        (!text.contains('*')).then(|| text.into())
    }

    /// All items of a part are sent in one format, which is that of its first file.
    fn check_file_lists(&mut self, http: &map::Http, fields: &[Field], params: &[Param]) {
        for field in fields {
            if let Pattern::List(items) = &field.value
                && let Some(first) = schema_of(&field.value, params)
            {
                let is_alike = |item| {
                    schema_of(item, params).is_some_and(|schema| {
                        is_base64(schema) && schema["contentMediaType"] == first["contentMediaType"]
                    })
                };
                if !items.iter().all(is_alike) {
                    let message = format!(
                        "the items of `{}` are not all files of one media type",
                        field.name
                    );
                    let hint = "list only files, with the same `contentMediaType` or with none";
                    self.report_invalid_param(http.span, &message, hint);
                }
            }
        }
    }

    fn check_filenames(&mut self, http: &map::Http, payload: &Payload) {
        let files = payload
            .part_formats
            .iter()
            .filter(|(_, format)| matches!(format, PartFormat::File(_)))
            .map(|(name, _)| name.as_str());
        for entry in &http.filenames {
            if !files.clone().any(|name| name == &*entry.key) {
                let message = format!("the body has no file in a part named `{}`", entry.key);
                self.report
                    .error("invalid-value", entry.span, message)
                    .suggest(
                        &entry.key,
                        files.clone(),
                        "a file is an argument with `contentEncoding: base64`",
                    );
            }
        }
    }
}

/// Returns the schema of a value that is one argument, or a written list of files.
fn schema_of<'a>(value: &Pattern, params: &'a [Param]) -> Option<&'a Value> {
    match value {
        Pattern::Argument(index) => Some(&params[*index].schema.json),
        Pattern::List(items) => items
            .iter()
            .filter_map(|item| schema_of(item, params))
            .find(|schema| is_base64(schema)),
        _ => None,
    }
}
