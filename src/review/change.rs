//! The differences between two maps, and how they are printed.

use serde_json::{Value, json};

use super::markdown::{code, one_line, prose};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Impact {
    /// Somebody may do what was refused.
    Widened,
    /// A call that worked is now malformed, or has nowhere to go.
    Breaking,
    /// Somebody loses a right.
    Narrowed,
    /// Only a person can judge it.
    Review,
}

pub struct Change {
    pub impact: Impact,
    subject: String,
    /// With names in backticks.
    message: String,
    callers: Vec<String>,
}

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
    pub(super) fn with_prefix(self, words: &str) -> Self {
        Self {
            message: format!("{words}{}", self.message),
            ..self
        }
    }

    /// The same for a right that nobody has, so that it is no gain yet.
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

    /// Puts each of the subject's parts that differs to review.
    pub(super) fn add_changed<'p>(
        &mut self,
        subject: &str,
        parts: impl IntoIterator<Item = (&'p str, bool)>,
    ) {
        for (part, _) in parts.into_iter().filter(|(_, differs)| *differs) {
            self.add(Impact::Review, subject, format!("its {part} has changed"));
        }
    }

    /// Nothing is added if it concerns nobody.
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
        let describe = |change: &Change| json!({ "kind": change.impact.key(), "subject": change.subject, "message": change.message, "callers": change.callers });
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

    fn by_impact(&self) -> impl Iterator<Item = &[Change]> {
        self.changes.chunk_by(|one, next| one.impact == next.impact)
    }

    fn summary(&self) -> String {
        let counts = self.by_impact().map(|changes| {
            format!(
                "{} {}",
                changes.len(),
                changes[0].impact.heading().to_lowercase()
            )
        });
        counts
            .reduce(|all, next| format!("{all}, {next}"))
            .unwrap_or_else(|| "No change of meaning".into())
            + "."
    }
}

pub fn are_same_set<T: PartialEq>(one: &[T], other: &[T]) -> bool {
    one.iter().all(|item| other.contains(item)) && other.iter().all(|item| one.contains(item))
}
