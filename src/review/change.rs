//! The differences between two maps, and how they are printed.

use serde_json::{Value, json};

use super::markdown::{code, one_line, prose};

/// The kind of a change. Reports list the kinds in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Impact {
    /// A caller may now do something that the old map refused.
    Widened,
    /// A call that worked before is now invalid, or its route is gone.
    Breaking,
    /// A caller loses a right.
    Narrowed,
    /// The change cannot be proved harmless, so a person must judge it.
    Review,
}

/// One difference between two maps.
pub struct Change {
    pub impact: Impact,
    /// The route, tool, object, user or setting that changed.
    pub subject: String,
    /// The description of the change. Names in it are in backticks.
    message: String,
    /// The affected callers. It is empty if the change is not about particular callers.
    callers: Vec<String>,
}

/// All the differences between two maps.
#[derive(Default)]
pub struct Diff {
    pub changes: Vec<Change>,
}

impl Impact {
    const ALL: [Self; 4] = [Self::Widened, Self::Breaking, Self::Narrowed, Self::Review];

    fn key(self) -> &'static str {
        ["widened", "breaking", "narrowed", "review"][self as usize]
    }

    fn heading(self) -> &'static str {
        ["Widened", "Breaking", "Narrowed", "To review"][self as usize]
    }
}

impl Change {
    pub(super) fn with_prefix(self, prefix: &str) -> Self {
        Self {
            message: format!("{prefix}{}", self.message),
            ..self
        }
    }

    /// Turns a gain into a change to review, for a permission that no caller has yet.
    pub(super) fn for_unused_permission(self) -> Self {
        let message = format!("{}, though nobody has this right yet", self.message);
        Self {
            impact: Impact::Review,
            subject: self.subject,
            message,
            callers: Vec::new(),
        }
    }
}

impl Diff {
    pub(super) fn add(&mut self, impact: Impact, subject: &str, message: impl Into<String>) {
        self.changes.push(Change {
            impact,
            subject: subject.into(),
            message: message.into(),
            callers: Vec::new(),
        });
    }

    /// Adds a change to review for each part of the subject that differs. Each item of `parts` is
    /// the name of a part and whether it differs.
    pub(super) fn add_changed<'p>(
        &mut self,
        subject: &str,
        parts: impl IntoIterator<Item = (&'p str, bool)>,
    ) {
        for (part, _) in parts.into_iter().filter(|(_, differs)| *differs) {
            self.add(Impact::Review, subject, format!("its {part} has changed"));
        }
    }

    /// Adds a change that affects `callers`. Adds nothing if that list is empty.
    pub(super) fn add_for_callers(
        &mut self,
        impact: Impact,
        subject: &str,
        message: impl Into<String>,
        callers: Vec<String>,
    ) {
        if !callers.is_empty() {
            self.changes.push(Change {
                impact,
                subject: subject.into(),
                message: message.into(),
                callers,
            });
        }
    }

    pub fn count(&self, impact: Impact) -> usize {
        self.changes
            .iter()
            .filter(|change| change.impact == impact)
            .count()
    }

    pub fn to_json(&self) -> Value {
        let describe = |change: &Change| {
            json!({
                "kind": change.impact.key(),
                "subject": change.subject,
                "message": change.message,
                "callers": change.callers,
            })
        };
        let counts: Value = Impact::ALL
            .into_iter()
            .map(|impact| (impact.key(), self.count(impact)))
            .collect();
        json!({ "changes": self.changes.iter().map(describe).collect::<Value>(), "counts": counts })
    }

    pub fn to_text(&self) -> String {
        let mut text = String::new();
        for changes in self.by_impact() {
            text += &format!("{}\n", changes[0].impact.heading());
            for Change {
                subject,
                message,
                callers,
                ..
            } in changes
            {
                let who = if callers.is_empty() {
                    String::new()
                } else {
                    format!(": {}", callers.join(", "))
                };
                text += &format!("  {}\n", one_line(&format!("{subject}: {message}{who}")));
            }
            text.push('\n');
        }
        format!("{text}{}\n", self.summary())
    }

    pub fn to_markdown(&self) -> String {
        let mut text = format!("## Changes to the route map\n\n{}\n", self.summary());
        for changes in self.by_impact() {
            text += &format!(
                "\n### {}\n\n| What | Change | Who |\n|---|---|---|\n",
                changes[0].impact.heading()
            );
            for Change {
                subject,
                message,
                callers,
                ..
            } in changes
            {
                let who: Vec<_> = callers.iter().map(|caller| code(caller)).collect();
                text += &format!(
                    "| {} | {} | {} |\n",
                    code(subject),
                    prose(message),
                    who.join(", ")
                );
            }
        }
        text
    }

    /// Groups the changes by impact. They must already be sorted.
    fn by_impact(&self) -> impl Iterator<Item = &[Change]> {
        self.changes.chunk_by(|one, next| one.impact == next.impact)
    }

    fn summary(&self) -> String {
        if self.changes.is_empty() {
            return "No change of meaning.".into();
        }
        let count = |changes: &[Change]| {
            let heading = changes[0].impact.heading().to_lowercase();
            format!("{} {heading}", changes.len())
        };
        let counts: Vec<_> = self.by_impact().map(count).collect();
        format!("{}.", counts.join(", "))
    }
}

/// Whether two lists have the same items, ignoring order and repetition.
pub fn are_same_set<T: PartialEq>(one: &[T], other: &[T]) -> bool {
    one.iter().all(|item| other.contains(item)) && other.iter().all(|item| one.contains(item))
}
