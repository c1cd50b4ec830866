//! Chooses the sets that become business objects, and writes their entries.

use std::collections::{BTreeMap, HashSet};

use glob::Pattern;
use serde_json::{Map, Value, json};

use super::hide;
use crate::import::draft::Draft;
use crate::plan::{ObjectKind, folded_name};
use crate::sources::odata::{EntitySet, Protocol, Schema};

/// A note names this many of a group.
const MAX_EXAMPLES: usize = 3;

/// A set, with the kind and the name that it would have in a map.
struct Candidate<'a> {
    set: &'a EntitySet,
    /// It is `None` for a kind of 1C that the tools lack.
    kind: Option<ObjectKind>,
    kind_name: &'a str,
    short_name: &'a str,
}

/// Names that share one note, by the text of that note.
#[derive(Default)]
pub struct Groups(BTreeMap<String, Vec<String>>);

/// Fills the draft's objects, and returns the sets that are left out.
pub fn add(schema: &Schema, patterns: &[String], draft: &mut Draft) -> Result<Groups, String> {
    let sets = schema.sets.values().filter(|set| !set.is_part);
    let candidates = sets.map(|set| Candidate::new(set, schema.protocol));
    let mut skipped = Groups::default();
    let mut taken = HashSet::new();
    for candidate in select(candidates.collect(), patterns)? {
        let Candidate { set, kind_name, .. } = candidate;
        let Some(kind) = candidate.kind else {
            skipped.add(format!("the tools have no kind `{kind_name}`"), &set.name);
            continue;
        };
        if hide::is_secure_storage(candidate.short_name) {
            skipped.add("1C keeps passwords there".into(), &set.name);
            continue;
        }
        let hidden = hide::secrets_of(set, kind, candidate.short_name, schema);
        if set
            .row
            .key
            .iter()
            .any(|part| hidden.contains(part.as_str()))
        {
            skipped.add("the key looks like a secret".into(), &set.name);
            continue;
        }
        if kind == ObjectKind::Constant && !hidden.is_empty() {
            skipped.add("the value looks like a secret".into(), &set.name);
            continue;
        }
        let mut short_name = candidate.short_name.to_owned();
        while !taken.insert(folded_name(&kind.default_set(&short_name))) {
            short_name.push('_');
        }
        let mut object = Map::new();
        if kind.default_set(&short_name) != set.name {
            object.insert("table".into(), json!(set.name));
        }
        if !hidden.is_empty() {
            object.insert("hide".into(), json!(hidden));
        }
        let name = format!("{kind_name}.{short_name}");
        draft.objects.insert(name, Value::Object(object));
    }
    Ok(skipped)
}

fn select<'a>(all: Vec<Candidate<'a>>, patterns: &[String]) -> Result<Vec<Candidate<'a>>, String> {
    let names: Vec<_> = all.iter().map(Candidate::lowercase_names).collect();
    let mut is_chosen = vec![patterns.is_empty(); all.len()];
    for text in patterns {
        let pattern = Pattern::new(&text.trim().to_lowercase())
            .map_err(|error| format!("`--object {text}` is not a pattern: {}", error.msg))?;
        let mut has_matched = false;
        for (names, is_chosen) in names.iter().zip(&mut is_chosen) {
            if names.iter().any(|name| pattern.matches(name)) {
                (*is_chosen, has_matched) = (true, true);
            }
        }
        if !has_matched {
            return Err(format!(
                "`--object {text}` matches no object that the service publishes; \
                 write a whole name such as Catalog.Name, or '*Name*'"
            ));
        }
    }
    let pairs = all.into_iter().zip(is_chosen);
    Ok(pairs
        .filter_map(|(candidate, is_chosen)| is_chosen.then_some(candidate))
        .collect())
}

impl<'a> Candidate<'a> {
    /// A kind has no underscore, so the first one ends it.
    fn new(set: &'a EntitySet, protocol: Protocol) -> Self {
        let parts = set
            .name
            .split_once('_')
            .filter(|(_, rest)| !rest.is_empty());
        let (prefix, rest) = parts.unwrap_or((&set.name, ""));
        let kind = ObjectKind::named(prefix).filter(|_| parts.is_some());
        let (kind, short_name) = match (kind, protocol) {
            (None, Protocol::V4) if set.is_postable => (Some(ObjectKind::Document), &*set.name),
            (None, Protocol::V4) => (Some(ObjectKind::Catalog), set.name.as_str()),
            _ => (kind, rest),
        };
        Self {
            set,
            kind,
            kind_name: kind.map_or(prefix, |kind| kind.name()),
            short_name,
        }
    }

    fn lowercase_names(&self) -> Vec<String> {
        let russian = self.kind.map(|kind| ObjectKind::NAMED[kind as usize].1[1]);
        let kinds = [self.kind_name].into_iter().chain(russian);
        let names = kinds
            .flat_map(|kind| ['.', '_'].map(|sign| format!("{kind}{sign}{}", self.short_name)));
        let names = names.chain([self.set.name.clone()]);
        names.map(|name| name.to_lowercase()).collect()
    }
}

impl Groups {
    pub fn add(&mut self, text: String, name: &str) {
        self.0.entry(text).or_default().push(name.into());
    }

    pub fn skip_in(self, draft: &mut Draft) {
        for (reason, names) in self.0 {
            draft.skip(&examples(&names), &reason);
        }
    }
}

/// Lists the first few names, and counts the others.
pub fn examples(names: &[String]) -> String {
    let first = names.iter().take(MAX_EXAMPLES);
    let first = first
        .map(|name| format!("`{name}`"))
        .collect::<Vec<_>>()
        .join(", ");
    match names.len().saturating_sub(MAX_EXAMPLES) {
        0 => first,
        others => format!("{first} and {others} more"),
    }
}
