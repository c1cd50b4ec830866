//! Reads values with serde_yaml, in step with the outline that knows where each one stands.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::rc::Rc;

use serde::de::{self, DeserializeSeed, EnumAccess, IgnoredAny, MapAccess, SeqAccess, VariantAccess, Visitor};
use serde_json::Number;

use super::outline::Outline;
use super::{Entry, Kind, Node, syntax};
use crate::diagnostic::Report;

pub fn read(outline: &Outline, text: &str, report: &mut Report) -> Option<Node> {
    let document = serde_yaml::Deserializer::from_str(text).next()?;
    Reader { outline, text, report }
        .deserialize(document)
        .map_err(|error| {
            let offset = error.location().map_or(0, |location| location.index());
            let problem = error.to_string();
            syntax::report(outline.span.file, offset, problem.split(" at line ").next().unwrap_or_default(), report);
        })
        .ok()
}

struct Reader<'a> {
    outline: &'a Outline,
    text: &'a str,
    report: &'a mut Report,
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Node;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        let span = self.outline.span;
        Ok(Node { span, kind: deserializer.deserialize_any(self)? })
    }
}

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = Kind;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a YAML value")
    }

    fn visit_unit<E>(self) -> Result<Kind, E> {
        Ok(Kind::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Kind, E> {
        Ok(Kind::Bool(value, self.spelling()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Kind, E> {
        Ok(self.number(Some(value.into())))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Kind, E> {
        Ok(self.number(Some(value.into())))
    }

    fn visit_i128<E>(self, _: i128) -> Result<Kind, E> {
        Ok(self.number(None))
    }

    fn visit_u128<E>(self, _: u128) -> Result<Kind, E> {
        Ok(self.number(None))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Kind, E> {
        Ok(self.number(Number::from_f64(value)))
    }

    fn visit_str<E>(self, value: &str) -> Result<Kind, E> {
        Ok(Kind::Text(value.into()))
    }

    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<Kind, A::Error> {
        tagged.variant::<IgnoredAny>()?.1.newtype_variant::<IgnoredAny>()?;
        let hint = "quote text that starts with `!`; name other files in `include`, and variables as ${NAME}";
        self.report.error("syntax", self.outline.span, "YAML tags such as `!name` are not supported").hint(hint);
        Ok(Kind::Faulty)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Kind, A::Error> {
        let mut items = Vec::with_capacity(self.children().len());
        for outline in self.children() {
            items.extend(list.next_element_seed(self.at(outline))?);
        }
        Ok(Kind::List(items.into()))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Kind, A::Error> {
        let mut pairs = Vec::with_capacity(self.children().len() / 2);
        for [key, value] in self.children().as_chunks().0 {
            let Some(key) = map.next_key_seed(self.at(key))? else { break };
            pairs.push((key, map.next_value_seed(self.at(value))?));
        }
        if self.is_unquoted_text(&pairs) {
            return Ok(Kind::Faulty);
        }
        let entries = pairs.into_iter().filter_map(|(key, value)| self.entry(&key, value)).collect();
        let entries = self.without_duplicates(entries);
        Ok(Kind::Map(self.merged(entries).into()))
    }
}

impl<'a> Reader<'a> {
    fn children(&self) -> &'a [Outline] {
        self.outline.children.as_deref().unwrap_or_default()
    }

    fn at<'b>(&'b mut self, outline: &'b Outline) -> Reader<'b> {
        Reader { outline, text: self.text, report: self.report }
    }

    fn spelling(&self) -> Rc<str> {
        self.text.get(self.outline.span.start..self.outline.span.end).unwrap_or_default().into()
    }

    /// A number that JSON cannot hold exactly stays text.
    fn number(&self, number: Option<Number>) -> Kind {
        number.map_or_else(|| Kind::Text(self.spelling()), |number| Kind::Number(number, self.spelling()))
    }

    /// A key inside `{ }` with no colon after it: YAML allows that, and nobody means it.
    fn is_bare(&self, key: &Node) -> bool {
        self.outline.flow && !self.text.get(key.span.end..).unwrap_or_default().trim_start().starts_with(':')
    }

    /// `{id}` and `{{ name }}` without quotes are mappings to YAML.
    fn is_unquoted_text(&mut self, pairs: &[(Node, Node)]) -> bool {
        let [(key, Node { kind: Kind::Null, .. })] = pairs else { return false };
        if !self.is_bare(key) {
            return false;
        }
        if !matches!(key.kind, Kind::Faulty) {
            self.report
                .error("unquoted-value", self.outline.span, "YAML reads these braces as a mapping, not as text")
                .hint("quote the value, as in \"{id}\" or \"{{ name }}\"; a key needs a space after its colon");
        }
        true
    }

    fn entry(&mut self, key: &Node, mut value: Node) -> Option<Entry> {
        let name = match (&key.kind, key.text()) {
            (Kind::Faulty, _) => return None,
            (_, Some(name)) => name,
            (Kind::Null, _) => self.text.get(key.span.start..key.span.end)?,
            (_, None) => {
                self.report.error("syntax", key.span, "a key must be text").hint("quote it");
                return None;
            }
        };
        if matches!(value.kind, Kind::Null) && self.is_bare(key) {
            self.report
                .error("unquoted-value", key.span, "inside `{ }` a comma ends a value, so this is read as a key")
                .hint("quote the value that holds the comma; a key needs a colon and a space after it");
            return None;
        }
        if matches!(value.kind, Kind::Null | Kind::List(_) | Kind::Map(_)) {
            value.span = key.span;
        }
        Some(Entry { key: name.into(), span: key.span, value })
    }

    fn without_duplicates(&mut self, mut entries: Vec<Entry>) -> Vec<Entry> {
        let mut seen = HashMap::with_capacity(entries.len());
        entries.retain(|entry| {
            let first = *seen.entry(entry.key.clone()).or_insert(entry.span);
            if first != entry.span {
                self.report
                    .error("duplicate", entry.span, format!("`{}` is defined twice", entry.key))
                    .related(first, "first defined here")
                    .hint("remove one, or join them");
            }
            first == entry.span
        });
        entries
    }

    /// Replaces `<<` by the keys that it brings and the mapping lacks.
    fn merged(&mut self, mut entries: Vec<Entry>) -> Vec<Entry> {
        let Some(at) = entries.iter().position(|entry| &*entry.key == "<<") else { return entries };
        let merge = entries.remove(at);
        let mut present: HashSet<_> = entries.iter().map(|entry| entry.key.clone()).collect();
        let mut brought = Vec::new();
        for base in merge.value.items() {
            if !matches!(base.kind, Kind::Map(_) | Kind::Faulty) {
                self.report.error("syntax", merge.span, "`<<` merges only mappings").hint("write `<<: *anchor`");
            }
            brought.extend(base.entries().iter().filter(|entry| present.insert(entry.key.clone())).cloned());
        }
        entries.splice(at..at, brought);
        entries
    }
}
