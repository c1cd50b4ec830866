//! Compares the pins of two maps. A value is never printed, because it may be a key.

use super::change::{Diff, Impact};
use super::policy::Policy;
use super::sources::are_same;

/// Reports each changed pin once, and not for each route that it fills.
pub fn compare(old: &Policy, new: &Policy, diff: &mut Diff) {
    for before in &old.plan.pins {
        let is_changed = new.plan.pins.iter().any(|after| {
            after.name == before.name
                && after.value != before.value
                && are_same((old, &before.source), (new, &after.source))
        });
        if is_changed {
            diff.add(
                Impact::Review,
                &format!("source {}", before.source),
                format!("the value of its pin `{}` has changed", before.name),
            );
        }
    }
}
