//! Gives each tool, resource and prompt a code that starts with the name of its source.

use std::collections::HashSet;

use super::definition::Entry;
use crate::import::names::{to_ascii, unique_codes, with_hash_suffix};
use crate::plan::PublicationKind;

/// Some clients refuse a longer name, or one with a dot.
const MAX_CODE_LENGTH: usize = 64;

/// The codes that the map has so far.
#[derive(Default)]
pub struct Codes(HashSet<String>);

impl Codes {
    /// Returns a code for each definition of one source. The codes do not depend on the order of
    /// the server's lists, or on the sources that come later.
    pub fn claim(&mut self, source: &str, entries: &[Entry]) -> Vec<String> {
        let prefer = |Entry {
                          kind, definition, ..
                      }: &Entry| {
            let name = match kind {
                PublicationKind::Resource => definition.title.as_ref(),
                PublicationKind::Tool | PublicationKind::Prompt => None,
            };
            let name = to_ascii(name.unwrap_or(&definition.target), "-");
            let name = if name.is_empty() { kind.name() } else { &name };
            let identity = format!("{source} {} {}", kind.name(), definition.target);
            (format!("{source}_{name}"), identity)
        };
        let preferred: Vec<_> = entries.iter().map(prefer).collect();
        let mut codes = unique_codes(&preferred, MAX_CODE_LENGTH);
        for (
            index,
            Entry {
                kind, definition, ..
            },
        ) in entries.iter().enumerate()
        {
            let (name, identity) = &preferred[index];
            // A tool whose name needs no change keeps it, whatever else wants that code.
            let is_exact =
                *kind == PublicationKind::Tool && name[source.len() + 1..] == definition.target;
            if is_exact && name.len() <= MAX_CODE_LENGTH {
                codes[index] = name.clone();
            }
            if !self.0.insert(codes[index].clone()) {
                codes[index] = with_hash_suffix(name, identity, MAX_CODE_LENGTH);
            }
        }
        codes
    }
}
