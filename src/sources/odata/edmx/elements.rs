//! Walks the elements of an XML stream, and holds only one tag at a time.

use std::io::{BufRead, Take};

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Error, Reader, XmlVersion};

use super::MAX_BYTES;

const MAX_DEPTH: usize = 64;
const MAX_TAG_BYTES: u64 = 1 << 20;
const HTML: &str = "the metadata is an HTML page, not an EDMX document";

pub struct Elements<R> {
    reader: Reader<Take<R>>,
    buffer: Vec<u8>,
    depth: usize,
}

/// A start tag. Its names have no prefixes.
pub struct Element {
    pub name: String,
    attributes: Vec<(String, String)>,
    depth: usize,
}

enum Step {
    Start(Element),
    Text(String),
    End,
    Finished,
}

impl<R: BufRead> Elements<R> {
    pub fn new(text: R) -> Self {
        let mut reader = Reader::from_reader(text.take(MAX_TAG_BYTES));
        reader.config_mut().expand_empty_elements = true;
        Self {
            reader,
            buffer: Vec::new(),
            depth: 0,
        }
    }

    pub fn root(&mut self) -> Result<Element, String> {
        match self.step()? {
            Step::Start(root) if root.name.eq_ignore_ascii_case("html") => Err(HTML.into()),
            Step::Start(root) => Ok(root),
            Step::Text(text) if text.starts_with(['{', '[']) => {
                Err("the metadata is JSON, not an EDMX document in XML".into())
            }
            Step::Text(_) | Step::End => Err("the metadata is not XML".into()),
            Step::Finished => Err("the metadata is empty".into()),
        }
    }

    /// Returns the next child of `parent`, and skips what is left of the child before it.
    pub fn child(&mut self, parent: &Element) -> Result<Option<Element>, String> {
        while self.depth >= parent.depth {
            match self.step()? {
                Step::Start(child) if child.depth == parent.depth + 1 => return Ok(Some(child)),
                _ => {}
            }
        }
        Ok(None)
    }

    /// Returns the text at the start of the element that was returned last.
    pub fn text(&mut self) -> Result<String, String> {
        Ok(match self.step()? {
            Step::Text(text) => text,
            _ => String::new(),
        })
    }

    /// Checks that nothing follows the root element.
    pub fn finish(mut self) -> Result<(), String> {
        match self.step()? {
            Step::Finished => Ok(()),
            _ => Err("the metadata has more text after its root element".into()),
        }
    }

    fn step(&mut self) -> Result<Step, String> {
        loop {
            let offset = self.reader.buffer_position();
            if offset > MAX_BYTES {
                return Err(format!("the metadata is over {} MiB", MAX_BYTES >> 20));
            }
            let malformed = || format!("the metadata is not well-formed XML at byte {offset}");
            let cut_short = || format!("the metadata is cut short after {offset} bytes");
            self.buffer.clear();
            self.reader.get_mut().set_limit(MAX_TAG_BYTES);
            let event = self.reader.read_event_into(&mut self.buffer);
            if self.reader.get_ref().limit() == 0 {
                return Err(format!(
                    "the metadata has a tag or a text of over {} MiB at byte {offset}",
                    MAX_TAG_BYTES >> 20
                ));
            }
            match event {
                Ok(Event::Start(_)) if self.depth == MAX_DEPTH => {
                    return Err(format!("the metadata is over {MAX_DEPTH} elements deep"));
                }
                Ok(Event::Start(tag)) => {
                    self.depth += 1;
                    let element = Element::new(&tag, self.depth).ok_or_else(malformed)?;
                    return Ok(Step::Start(element));
                }
                Ok(Event::End(_)) => {
                    self.depth = self.depth.checked_sub(1).ok_or_else(malformed)?;
                    return Ok(Step::End);
                }
                Ok(Event::Text(text)) if !text.trim_ascii().is_empty() => {
                    return Ok(Step::Text(text.trim_ascii().into()));
                }
                Ok(Event::DocType(name)) if name.to_ascii_lowercase().starts_with("html") => {
                    return Err(HTML.into());
                }
                Ok(Event::DocType(_)) => {
                    return Err("the metadata has a DOCTYPE, which EDMX never has".into());
                }
                Ok(Event::Eof) if self.depth == 0 => return Ok(Step::Finished),
                Ok(Event::Eof) => return Err(cut_short()),
                Ok(_) => {}
                Err(Error::Io(error)) => return Err(format!("cannot read the metadata: {error}")),
                Err(_) if self.reader.get_mut().fill_buf().is_ok_and(<[u8]>::is_empty) => {
                    return Err(cut_short());
                }
                Err(Error::Encoding(_)) => {
                    return Err(format!("the metadata is not UTF-8 at byte {offset}"));
                }
                Err(_) => return Err(malformed()),
            }
        }
    }
}

impl Element {
    fn new(tag: &BytesStart, depth: usize) -> Option<Self> {
        let mut attributes = Vec::new();
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.ok()?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0).ok()?;
            attributes.push((attribute.key.local_name().into_inner().into(), value.into()));
        }
        Some(Self {
            name: tag.local_name().into_inner().into(),
            attributes,
            depth,
        })
    }

    pub fn get(&self, attribute: &str) -> Option<&str> {
        let (_, value) = self.attributes.iter().find(|(name, _)| name == attribute)?;
        Some(value)
    }

    pub fn is(&self, attribute: &str, value: &str) -> bool {
        self.get(attribute) == Some(value)
    }

    pub fn need(&self, attribute: &str) -> Result<String, String> {
        let value = self.get(attribute).map(String::from);
        value.ok_or_else(|| format!("the metadata has a `{}` with no `{attribute}`", self.name))
    }
}
