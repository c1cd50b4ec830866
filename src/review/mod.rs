//! The analysis behind `routegate rights` and `routegate diff`: who may do what under a map, and
//! how an edit of the map changes that.
//!
//! This module has no access rules of its own. It calls the same functions of `plan` as `serve`.
//!
//! The comparisons destructure each struct of a plan with every field named, and never with `..`. A
//! new field therefore does not compile until it is compared, or is bound to `_` under a comment
//! that says why it needs no comparison.

mod access;
mod approval;
mod arguments;
mod auth;
mod caller_pair;
mod change;
mod empty_groups;
mod extent;
mod fingerprints;
mod flow_matching;
mod interface;
mod markdown;
mod meaning;
mod objects;
mod odata;
mod permission;
mod pins;
mod policy;
mod rights;
mod schema;
mod servers;
mod settings;
mod sources;
mod steps;
mod stored_object;
mod undo;
mod users;

pub use change::{Diff, Impact};
pub use meaning::{meaning, source_meaning};
pub use policy::{DiskContext, Policy};
pub use rights::RightsReport;

/// Compares two maps and returns their differences, sorted by impact.
pub fn diff(old: &Policy, new: &Policy) -> Diff {
    let mut diff = Diff::default();
    settings::compare(old, new, &mut diff);
    pins::compare(old, new, &mut diff);
    access::compare(old, new, &mut diff);
    interface::compare(old, new, &mut diff);
    objects::compare(old, new, &mut diff);
    odata::compare(old.plan, new.plan, &mut diff);
    diff.changes.sort_by_key(|change| change.impact);
    diff
}
