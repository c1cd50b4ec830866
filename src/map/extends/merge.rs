//! Merges the sections of one layer into those of the layers below it.

use std::collections::HashSet;
use std::rc::Rc;

use super::place::Place;
use super::warnings;
use crate::diagnostic::{Report, Span};
use crate::map::layer::{redact_unread, redact_unread_command};
use crate::map::route::is_displaced;
use crate::map::schema::is_shorthand;
use crate::map::yaml::{MapEntry, Node, NodeKind};
use crate::plan::TYPING_KEYWORDS;

/// The keys that lead from the root of a map to one of its entries.
pub type KeyPath = Vec<Rc<str>>;

/// Applies the layers of one map, from the lowest to the root.
pub struct Merger<'r> {
    pub report: &'r mut Report,
    /// False if a file could not be read. What seems to have gone may then be in that file.
    pub complete: bool,
    /// Where the merge is now.
    pub path: KeyPath,
    /// What the layers so far have removed. Two maps with one base may both remove the same entry.
    pub removed: HashSet<KeyPath>,
    pub removed_routes: Vec<Node>,
    pub unlocated_from_edits: Vec<Span>,
}

impl<'r> Merger<'r> {
    pub fn new(complete: bool, report: &'r mut Report) -> Self {
        Self {
            report,
            complete,
            path: Vec::new(),
            removed: HashSet::new(),
            removed_routes: Vec::new(),
            unlocated_from_edits: Vec::new(),
        }
    }

    /// Merges `top` into the entries of a section.
    pub fn section(&mut self, place: Place, entries: &mut Vec<MapEntry>, top: &[MapEntry]) {
        let top_sets = |key: &str| {
            top.iter()
                .any(|entry| &*entry.key == key && !entry.is_written_null())
        };
        match place {
            Place::Route => {
                warnings::of_displaced_keys(entries, top, self.report);
                // A key that `top` removes by itself stays until it does.
                let is_named = |key: &str| top.iter().any(|entry| &*entry.key == key);
                entries.retain(|entry| is_named(&entry.key) || !is_displaced(&entry.key, top_sets));
            }
            // The two exclude each other. A `default` never displaces a `from`.
            Place::Schema
                if top_sets("from") && !top.iter().any(|entry| &*entry.key == "default") =>
            {
                entries.retain(|entry| &*entry.key != "default");
            }
            _ => {}
        }
        for entry in top {
            self.path.push(entry.key.clone());
            match place.find(entries, &entry.key) {
                Some(at) if entry.is_written_null() => {
                    warnings::of_removal(place, &entries[at], entry, self.report);
                    self.discard(&entries.remove(at).value);
                    self.removed.insert(self.path.clone());
                }
                Some(at) => entries[at] = self.overridden(place, &entries[at], entry),
                None if place == Place::Schemas => {
                    let known: Vec<_> = entries.iter().map(|member| &*member.key).collect();
                    let message = format!("no base has the member `{}`", entry.key);
                    self.check_new_schema(entry, message, &known);
                    if !entry.is_written_null() {
                        entries.push(entry.clone());
                    }
                }
                None if entry.is_written_null() => {
                    entries.extend(self.null_without_base(place, entry, entries));
                }
                None => entries.push(self.added(place.child(&entry.key), entry)),
            }
            self.path.pop();
        }
    }

    /// Returns `base` with `top` applied. Both are entries of a section at `place`.
    fn overridden(&mut self, place: Place, base: &MapEntry, top: &MapEntry) -> MapEntry {
        if matches!(top.value.kind, NodeKind::Null) {
            self.check_empty_value(place, base, top);
            return base.clone();
        }
        self.merged(place.child(&top.key), base, top)
    }

    /// Returns the entry that two entries make, whose values are at `place`.
    pub fn merged(&mut self, place: Place, base: &MapEntry, top: &MapEntry) -> MapEntry {
        let Some(top_entries) = place.entries(&top.value) else {
            warnings::of_replacement(place, base, top, self.report);
            self.discard(&base.value);
            return top.clone();
        };
        let mut entries = place.base_entries(&base.value);
        self.section(place, &mut entries, &top_entries);
        let is_decisive =
            |entry: &MapEntry| entry.is_written_null() || place.is_decided_by(&entry.key);
        let named = if top_entries.iter().any(is_decisive) {
            top
        } else {
            base
        };
        MapEntry::new(&named.key, named.span, NodeKind::Map(entries.into()))
    }

    fn added(&mut self, place: Place, top: &MapEntry) -> MapEntry {
        if place.is_new_as_written() {
            return top.clone();
        }
        self.merged(
            place,
            &MapEntry::new(&top.key, top.span, NodeKind::Null),
            top,
        )
    }

    /// A key with no value is often one whose lines are commented out, or are not indented. So it
    /// removes nothing: that takes the word `null`.
    fn check_empty_value(&mut self, place: Place, base: &MapEntry, top: &MapEntry) {
        let changes_nothing = matches!(base.value.kind, NodeKind::Null)
            || matches!(place, Place::Root | Place::Groups);
        if !changes_nothing {
            warnings::report_empty_override(&top.key, top.span, self.report);
        }
    }

    /// Returns what to keep of a `null` that has nothing to remove.
    fn null_without_base(
        &mut self,
        place: Place,
        top: &MapEntry,
        siblings: &[MapEntry],
    ) -> Option<MapEntry> {
        if place.has_bare_names() && !self.removed.contains(&self.path) {
            return Some(MapEntry::new(&top.key, top.span, NodeKind::Null));
        }
        // A `null` argument is checked with its route. In a route, `null` may only confirm that a
        // key is not wanted.
        if self.complete && !self.was_removed() && !matches!(place, Place::Route | Place::Params) {
            let message = format!("no base has `{}`, so this removes nothing", top.key);
            let known = siblings.iter().map(|entry| &*entry.key);
            self.report
                .warning("ignored-override", top.span, message)
                .suggest(&top.key, known, "remove it, or correct the key");
        }
        None
    }

    /// Reports an argument or a member that no base has, if it reads like an edit. The service may
    /// have renamed it, and the edit would then restrict nothing.
    pub fn check_new_schema(&mut self, top: &MapEntry, message: String, known: &[&str]) {
        // Each of these is a whole argument by itself, but is more often an edit.
        const DOUBTFUL: [&str; 3] = ["from", "enum", "const"];
        let has = |keyword: &&str| sets(&top.value, keyword);
        let mut typing = TYPING_KEYWORDS
            .iter()
            .filter(|keyword| !DOUBTFUL.contains(keyword));
        let is_new = is_shorthand(&top.value) || typing.any(has);
        if is_new || top.is_written_null() && self.was_removed() {
            return;
        }
        let diagnostic = if DOUBTFUL.iter().any(has) {
            self.report.warning("new-argument", top.span, message)
        } else {
            self.report.error("invalid-override", top.span, message)
        };
        let hint = "correct the name or remove this; to add a new one, give it a `type`";
        diagnostic.suggest(&top.key, known.iter().copied(), hint);
    }

    /// Whether an earlier layer has removed the current entry, or a section around it.
    pub fn was_removed(&self) -> bool {
        (1..=self.path.len()).any(|length| self.removed.contains(&self.path[..length]))
    }

    fn discard(&mut self, value: &Node) {
        if matches!(&*self.path[0], "sources" | "users" | "state" | "auth") {
            redact_unread(value, self.report);
            redact_unread_command(&self.path[self.path.len() - 1], value, self.report);
        }
    }
}

/// Whether the section gives this key a value.
pub fn sets(section: &Node, key: &str) -> bool {
    section
        .get(key)
        .is_some_and(|value| !matches!(value.kind, NodeKind::Null))
}
