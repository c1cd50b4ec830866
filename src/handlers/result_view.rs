//! Converts a handler's result to the variable `result` of a template.

use minijinja::Value;

use crate::call::{
    Failure, Reply, XmlDocument, is_json, is_xml, with_long_integers_quoted,
    without_lone_surrogates, xml_tree,
};
use crate::memory::{Account, weight_of_json, weight_of_xml};
use crate::plan::{ResultForm, Template};

/// What one template gets as `result`.
#[derive(Clone, Copy)]
pub enum ResultView {
    /// The template does not read it, so the body is not parsed.
    Absent,
    /// JSON becomes its value, any other body becomes text, and an empty body becomes `none`.
    Plain,
    /// As `Plain`, but JSON may have leading spaces or invalid Unicode, and must not be broken.
    Data,
    XmlTree,
    /// A tree that is written as the document's text.
    XmlDocument,
}

impl ResultView {
    pub const COUNT: usize = 5;

    pub fn of(result: Option<&Reply>, template: &Template) -> Self {
        let used = template.answer_use();
        let Some(result) = result.filter(|_| used.result) else {
            return Self::Absent;
        };
        let wants_tree = used.result_member && !used.result_as_text;
        match template.result_form {
            ResultForm::ByUse if wants_tree && holds_xml(result) => Self::XmlDocument,
            ResultForm::Tree | ResultForm::Data if holds_xml(result) => Self::XmlTree,
            _ if result.forwarded.is_some() => Self::Data,
            ResultForm::ByUse | ResultForm::Tree => Self::Plain,
            ResultForm::Data => Self::Data,
        }
    }

    /// Returns the view for a step, whose result is always read as data.
    pub fn of_data(result: &Reply) -> Self {
        if holds_xml(result) {
            Self::XmlTree
        } else {
            Self::Data
        }
    }

    pub fn value(self, result: &Reply, memory: &Account) -> Result<Value, Failure> {
        memory.take(self.weight(&result.body))?;
        let text = || String::from_utf8_lossy(&result.body);
        Ok(match self {
            Self::Absent => Value::UNDEFINED,
            Self::Plain | Self::Data if result.body.is_empty() => ().into(),
            Self::Plain => json_value(result).unwrap_or_else(|| text().into()),
            Self::Data => data_value(result)?.unwrap_or_else(|| text().into()),
            Self::XmlTree => xml_tree(&text())?,
            Self::XmlDocument => Value::from_object(XmlDocument::parse(&text())?),
        })
    }

    fn weight(self, body: &[u8]) -> usize {
        match self {
            Self::Absent => 0,
            // The values of templates are a third of the size of those of JSON.
            Self::Plain | Self::Data => body.len() + weight_of_json(body) / 2,
            Self::XmlTree | Self::XmlDocument => weight_of_xml(body),
        }
    }
}

fn json_value(result: &Reply) -> Option<Value> {
    let body = without_byte_order_mark(result);
    let may_be_json = is_json(&result.content_type) || matches!(body.first(), Some(b'{' | b'['));
    may_be_json.then(|| serde_json::from_slice(body).ok())?
}

fn data_value(result: &Reply) -> Result<Option<Value>, Failure> {
    let text = String::from_utf8_lossy(without_byte_order_mark(result).trim_ascii_start());
    let is_labelled = is_json(&result.content_type);
    if !is_labelled && !text.starts_with(['{', '[']) {
        return Ok(None);
    }
    // The maps of other sources may calculate with such a number, and expect it to be rounded.
    let text = match result.forwarded {
        Some(_) => with_long_integers_quoted(&text),
        None => text,
    };
    let mended = |_| serde_json::from_str(&without_lone_surrogates(&text));
    match serde_json::from_str(&text).or_else(mended) {
        // A server's own notice may come before the object. Of a failure, the gateway may have read
        // only the start.
        Err(error) if is_labelled && text.contains('{') && result.status < 300 => Err(
            Failure::internal(format!("the service's JSON is not valid: {error}")),
        ),
        parsed => Ok(parsed.ok()),
    }
}

/// Web pages and pictures may be written in XML too, but they are not data.
pub fn holds_xml(result: &Reply) -> bool {
    let body = without_byte_order_mark(result).trim_ascii_start();
    let content_type = &result.content_type;
    let is_xml = body.starts_with(b"<?xml") || (body.starts_with(b"<") && is_xml(content_type));
    is_xml
        && !["html", "svg"]
            .iter()
            .any(|kind| content_type.to_ascii_lowercase().contains(kind))
}

fn without_byte_order_mark(result: &Reply) -> &[u8] {
    let mark = "\u{feff}".as_bytes();
    result.body.strip_prefix(mark).unwrap_or(&result.body)
}
