//! Compares what a step has sent with what the service holds afterwards. This file is pure.

use std::collections::HashMap;

use serde_json::Value;

use super::steps::Step;
use crate::call::StepKind;
use crate::objects::model::{Entity, ObjectState, Relation, Row, Section, pick_columns};
use crate::objects::odata::reading::Found;

/// A field that does not hold the value that was sent.
struct Difference<'a> {
    /// Its name, after the section and the position if it is in a line.
    path: String,
    is_visible: bool,
    sent: &'a Value,
    stored: &'a Value,
}

impl Step {
    /// Returns the visible fields in which `state` has another value than the step has sent.
    pub fn altered_fields(&self, entity: &Entity, state: &ObjectState) -> Vec<String> {
        let differences = differences(entity, &self.fields, self, state).into_iter();
        let visible = differences.filter(|difference| difference.is_visible);
        visible.map(|difference| difference.path).collect()
    }

    /// Whether the step has done its work, judging by the object just before and just after it. So
    /// little time lies between the two that the step need not explain every change.
    pub fn has_taken_effect(
        &self,
        entity: &Entity,
        before: Option<&Found>,
        after: Option<&Found>,
    ) -> bool {
        let (Some(before), Some(after)) = (before, after) else {
            return match self.kind {
                StepKind::Create => after.is_some(),
                StepKind::Delete => after.is_none(),
                _ => false,
            };
        };
        let (old, new) = (&before.state, &after.state);
        match self.kind {
            StepKind::Create | StepKind::Delete => false,
            StepKind::Update => self.has_brought_a_value(entity, old, new),
            StepKind::Mark => new.is_marked(entity),
            StepKind::Post => new.is_posted(entity),
            StepKind::Unpost => !new.is_posted(entity),
            // It looks the same as any other saving of the document.
            StepKind::Repost => false,
        }
    }

    /// The service's own code may change any value, so one that has arrived is enough.
    fn has_brought_a_value(&self, entity: &Entity, old: &ObjectState, new: &ObjectState) -> bool {
        let still_missing = differences(entity, &self.fields, self, new);
        let by_path = still_missing.iter().map(|missing| (&missing.path, missing));
        let by_path: HashMap<_, _> = by_path.collect();
        let has_all_lines = |section: &Section| !by_path.contains_key(&section.name);
        let has_arrived = |was: &Difference| {
            let now = by_path.get(&was.path);
            now.is_none_or(|now| now.is_cut() && now.stored != was.stored)
        };
        let was_missing = differences(entity, &self.fields, self, old);
        entity.sections.iter().all(has_all_lines) && was_missing.iter().any(has_arrived)
    }

    /// Whether another program has written the object between the service's answer to this step and
    /// the read that followed it.
    pub fn was_overtaken(&self, answered: &Found, read: &Found) -> bool {
        if answered.tag.is_some() {
            return answered.tag != read.tag && !answered.state.has_same_content(&read.state);
        }
        let mut fields = answered.state.row.iter();
        fields.any(|(name, value)| {
            !self.fields.contains_key(name) && read.state.row.get(name) != Some(value)
        })
    }

    /// Whether this step alone can have left `state`, however long ago it was sent. Anything more
    /// may be another person's work, which an undo of the step would destroy.
    pub fn explains(&self, entity: &Entity, state: Option<&ObjectState>) -> bool {
        let (Some(expected), Some(state)) = (&self.expected, state) else {
            return self.expected.is_none() && state.is_none();
        };
        let is_kept = |section: &Section| {
            self.fields.contains_key(&section.name)
                || expected.lines(section) == state.lines(section)
        };
        entity.sections.iter().all(is_kept)
            && differences(entity, &expected.row, self, state).is_empty()
    }
}

impl Difference<'_> {
    fn is_cut(&self) -> bool {
        match (self.sent, self.stored) {
            (Value::String(sent), Value::String(stored)) => {
                !stored.is_empty() && sent.starts_with(stored)
            }
            _ => false,
        }
    }
}

/// Compares `state` with the fields of `row`, and with the lines that `step` sends.
fn differences<'a>(
    entity: &Entity,
    row: &'a Row,
    step: &'a Step,
    state: &'a ObjectState,
) -> Vec<Difference<'a>> {
    let mut found = Vec::from_iter(row_differences(&entity.head, "", row, &state.row));
    for section in &entity.sections {
        let Some(sent) = step.lines(section) else {
            continue;
        };
        let sent: Vec<_> = sent.collect();
        let mut key = section.lines.primary_key();
        key.retain(|name| !section.owner.contains(name));
        let key_of = |line: &Row| Value::from(pick_columns(line, &key));
        let lines = state.lines(section);
        let by_key: HashMap<_, _> = lines.iter().map(|line| (key_of(line), line)).collect();
        if sent.len() != lines.len() {
            found.push(Difference {
                path: section.name.clone(),
                is_visible: true,
                sent: &Value::Null,
                stored: &Value::Null,
            });
            continue;
        }
        for (index, line) in sent.into_iter().enumerate() {
            let prefix = format!("{}[{index}].", section.name);
            // A line whose key the service has chosen cannot be told from the others.
            if let Some(stored) = by_key.get(&key_of(line)) {
                let differing = row_differences(&section.lines, &prefix, line, stored);
                found.extend(differing.filter(|difference| !difference.sent.is_null()));
            }
        }
    }
    found
}

fn row_differences<'a>(
    relation: &Relation,
    prefix: &str,
    sent: &'a Row,
    stored: &'a Row,
) -> impl Iterator<Item = Difference<'a>> {
    sent.iter().filter_map(move |(name, sent)| {
        let column = relation.column(name)?;
        let stored = stored.get(name).unwrap_or(&Value::Null);
        (sent != stored && !column.is_generated()).then(|| Difference {
            path: format!("{prefix}{name}"),
            is_visible: !relation.hidden.contains(name),
            sent,
            stored,
        })
    })
}
