//! One step of an undo: the states that it works with, and what it must write. This file is pure.

use serde_json::Value;

use super::report::REVERT;
use crate::objects::model::{Entity, ObjectState, Row, flag_change, is_time_since};

/// The undoing of one write. A state of `None` is an object that does not exist.
pub struct UndoStep<'a> {
    pub entity: &'a Entity,
    pub identity: &'a Row,
    /// The time of the write, in microseconds since 1970.
    pub write_time: i64,
    /// The object as the write left it.
    pub written: Option<&'a ObjectState>,
    /// The object as it is before the step.
    pub current: Option<&'a ObjectState>,
    /// The object as the step should leave it.
    pub target: Option<&'a ObjectState>,
    pub action: Action,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// The object gets back what the write found.
    Revert,
    /// The write created the object, so it is unposted and marked for deletion.
    Mark,
    /// The write created the object, and it has no deletion mark, so it is deleted.
    Remove,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Revert => REVERT,
            Self::Mark => "mark",
            Self::Remove => "remove",
        }
    }
}

impl UndoStep<'_> {
    /// Returns the target without the columns that the step must not write: those in `left_out`,
    /// and those that have changed since the write. Marking writes only the flags.
    pub fn state_to_write(&self, left_out: &[String]) -> Option<ObjectState> {
        let mut state = self.target?.clone();
        if let (Some(written), Some(current)) = (self.written, self.current) {
            state.row.retain(|name, _| {
                if self.entity.is_flag(name) || self.entity.identity.contains(name) {
                    return true;
                }
                let is_unchanged = written.row.get(name) == current.row.get(name);
                self.action != Action::Mark && is_unchanged && !left_out.contains(name)
            });
        }
        Some(state)
    }

    /// Returns the columns of the object's own row that the step changes.
    pub fn columns_to_set(&self) -> Vec<String> {
        let (Some(current), Some(new)) = (self.current, self.state_to_write(&[])) else {
            return Vec::new();
        };
        new.row
            .into_iter()
            .filter(|(name, value)| current.row.get(name) != Some(value))
            .map(|(name, _)| name)
            .collect()
    }

    /// Returns the columns to set that look like a revision number or a time of last change.
    pub fn possible_stamps(&self) -> Vec<String> {
        let (Some(current), Some(target)) = (self.current, self.target) else {
            return Vec::new();
        };
        let mut columns = self.columns_to_set();
        columns.retain(|name| {
            let (Some(new), Some(old)) = (current.row.get(name), target.row.get(name)) else {
                return false;
            };
            !self.entity.is_flag(name)
                && (new.as_i64() > old.as_i64() || is_time_since(new, self.write_time))
        });
        columns
    }
}

/// Returns the target and the action of a step that undoes the creation of an object.
pub fn target_for_created(entity: &Entity, current: &ObjectState) -> (Option<ObjectState>, Action) {
    let mut target = ObjectState {
        movements: Default::default(),
        ..current.clone()
    };
    if let Some(constant) = &entity.constant {
        // The row is not deleted, because it may hold other constants by now.
        target.row.insert(constant.clone(), Value::Null);
        return (Some(target), Action::Revert);
    }
    if entity.deletion_mark.is_none() {
        return (None, Action::Remove);
    }
    let row = &mut target.row;
    row.extend(flag_change(entity.posted.as_ref(), false));
    row.extend(flag_change(entity.deletion_mark.as_ref(), true));
    (Some(target), Action::Mark)
}
