//! Reads an XML document as a tree of JSON values.
//!
//! No entity is expanded and nothing is fetched, so time and memory are linear in the text.

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use serde_json::map::Entry;
use serde_json::{Map, Value};

use super::{Language, phrase};

/// With a list at each level, the tree is still within the 128 levels that JSON readers accept.
const MAX_DEPTH: usize = 60;
const TEXT_KEY: &str = "#text";

/// Why a document is refused. It holds none of the document's text, which may contain a secret.
#[derive(Debug, PartialEq, Eq)]
pub enum XmlError {
    Entities,
    TooDeep,
    Malformed { offset: u64 },
}

/// An element whose end has not been read yet.
#[derive(Default)]
struct Element {
    name: String,
    members: Map<String, Value>,
    text: String,
}

/// Returns an object whose one member is the root element.
pub fn parse_xml(text: &str) -> Result<Value, XmlError> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut parents = Vec::new();
    let mut current = Element::default();
    loop {
        let malformed = XmlError::Malformed {
            offset: reader.buffer_position(),
        };
        let Ok(event) = reader.read_event() else {
            return Err(malformed);
        };
        let is_after_root = parents.is_empty() && !current.members.is_empty();
        match event {
            Event::Start(_) if parents.len() == MAX_DEPTH => return Err(XmlError::TooDeep),
            Event::Start(_) if is_after_root => return Err(malformed),
            Event::Start(tag) => {
                let child = Element::open(&tag).ok_or(malformed)?;
                parents.push(std::mem::replace(&mut current, child));
            }
            Event::End(_) => {
                let parent = parents.pop().ok_or(malformed)?;
                let child = std::mem::replace(&mut current, parent);
                child.close(&mut current);
            }
            Event::Text(text) => current.text += &text.xml10_content(),
            Event::CData(text) => current.text += &text.xml10_content(),
            Event::GeneralRef(reference) => current.text.push(resolve(&reference, malformed)?),
            Event::DocType(declaration) if declaration.contains("<!ENTITY") => {
                return Err(XmlError::Entities);
            }
            Event::Eof if is_after_root => return Ok(current.members.into()),
            Event::Eof => return Err(malformed),
            Event::DocType(_) | Event::Decl(_) | Event::PI(_) | Event::Comment(_) => {}
            // The reader gives an empty element as a start and an end.
            Event::Empty(_) => {}
        }
    }
}

/// Returns the character that a reference such as `&amp;` or `&#38;` stands for.
fn resolve(reference: &BytesRef, malformed: XmlError) -> Result<char, XmlError> {
    match reference.resolve_char_ref() {
        Ok(Some(character)) => Ok(character),
        Ok(None) => resolve_xml_entity(reference)
            .and_then(|text| text.chars().next())
            .ok_or(XmlError::Entities),
        Err(_) => Err(malformed),
    }
}

impl Element {
    fn open(tag: &BytesStart) -> Option<Self> {
        let mut element = Self {
            name: tag.local_name().into_inner().into(),
            ..Self::default()
        };
        for attribute in tag.attributes() {
            let attribute = attribute.ok()?;
            if attribute.key.as_namespace_binding().is_none() {
                let name = format!("@{}", attribute.key.local_name().into_inner());
                let value = attribute.normalized_value(XmlVersion::Implicit1_0).ok()?;
                element.add(name, value.into());
            }
        }
        Some(element)
    }

    fn close(mut self, parent: &mut Self) {
        let text = self.text.trim_ascii();
        let value = match (self.members.is_empty(), text.is_empty()) {
            (true, true) => Value::Null,
            (true, false) => text.into(),
            (false, true) => self.members.into(),
            (false, false) => {
                self.members.insert(TEXT_KEY.into(), text.into());
                self.members.into()
            }
        };
        parent.add(self.name, value);
    }

    /// A name that repeats becomes a list.
    fn add(&mut self, name: String, value: Value) {
        match self.members.entry(name) {
            Entry::Vacant(entry) => drop(entry.insert(value)),
            Entry::Occupied(entry) => match entry.into_mut() {
                Value::Array(items) => items.push(value),
                first => *first = vec![first.take(), value].into(),
            },
        }
    }
}

impl XmlError {
    pub(super) fn message(&self, language: Language) -> String {
        match self {
            Self::Entities => phrase!(
                language,
                "The service's XML is refused: it has entities of its own, which the gateway neither expands nor fetches.",
                "XML сервиса отклонён: в нём есть собственные сущности, а шлюз их не раскрывает и не загружает."
            ),
            Self::TooDeep => phrase!(
                language,
                "The service's XML is refused: it is nested deeper than {MAX_DEPTH} levels.",
                "XML сервиса отклонён: его вложенность больше {MAX_DEPTH} уровней."
            ),
            Self::Malformed { offset } => phrase!(
                language,
                "The service's XML is refused: it is not well-formed at byte {offset}.",
                "XML сервиса отклонён: ошибка разметки в байте {offset}."
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_part_of_a_document_has_its_place_in_the_tree() {
        let cases = [
            ("<a> 007 </a>", json!("007")),
            ("<a/>", json!(null)),
            (
                "<a>\n <b>1</b>\n <c/>\n</a>",
                json!({ "b": "1", "c": null }),
            ),
            (
                "<a><b/><c/><b>2</b><b>3</b></a>",
                json!({ "b": [null, "2", "3"], "c": null }),
            ),
            (
                "<a id='1&amp;2'>x</a>",
                json!({ "@id": "1&2", "#text": "x" }),
            ),
            ("<a>x <b/>y</a>", json!({ "b": null, "#text": "x y" })),
            ("<a>1 &lt; &#x427;<![CDATA[ &<]]></a>", json!("1 < Ч &<")),
            (
                "<s:a xmlns:s='u' xmlns='v' s:k='1'><s:b/></s:a>",
                json!({ "@k": "1", "b": null }),
            ),
            (
                "<?xml version='1.0'?><!-- c --><a>x<?p?>y</a>\n",
                json!("xy"),
            ),
            ("<!DOCTYPE a SYSTEM 'a.dtd'><a>x</a>", json!("x")),
        ];
        for (xml, root) in cases {
            assert_eq!(parse_xml(xml), Ok(json!({ "a": root })), "{xml}");
        }
    }

    #[test]
    fn a_malformed_document_is_refused_with_its_position() {
        let cases = [
            ("", 0),
            ("text", 4),
            ("<a><b>", 6),
            ("<a></b>", 3),
            ("<a/></a>", 4),
            ("<a/><a/>", 4),
            ("<a k='1' k='2'/>", 0),
            ("<a k='&x;'/>", 0),
            ("<a>&#xD800;</a>", 3),
        ];
        for (xml, offset) in cases {
            assert_eq!(parse_xml(xml), Err(XmlError::Malformed { offset }), "{xml}");
        }
    }

    #[test]
    fn the_deepest_tree_can_be_read_back_as_json() {
        let nested = |depth| format!("<r>{}{}</r>", "<a/><a>".repeat(depth), "</a>".repeat(depth));
        let tree = parse_xml(&nested(MAX_DEPTH - 1)).unwrap();
        assert_eq!(serde_json::from_str(&tree.to_string()).ok(), Some(tree));
        assert_eq!(parse_xml(&nested(MAX_DEPTH)), Err(XmlError::TooDeep));
    }
}
