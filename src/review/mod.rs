//! What a reviewer asks of maps: who may do what, and what an edit changes of that.
//!
//! It holds no access rule of its own. Every answer comes from the functions of `plan` that `serve` calls.
//!
//! Each struct of a plan is taken apart here with every field named, and never with `..`. So a new field does not
//! compile until it is compared, or is marked `_` under a comment that says why it need not be.

mod access;
mod arguments;
mod caller_pair;
mod change;
mod empty_groups;
mod extent;
mod fingerprints;
mod ground;
mod interface;
mod markdown;
mod objects;
mod permission;
mod pins;
mod policy;
mod rights;
mod schema;
mod settings;
mod sources;
mod users;

pub use change::{Diff, Impact};
pub use policy::{DiskContext, Policy};
pub use rights::RightsReport;

pub fn diff(old: &Policy, new: &Policy) -> Diff {
    let mut diff = Diff::default();
    settings::compare(old, new, &mut diff);
    access::compare(old, new, &mut diff);
    interface::compare(old, new, &mut diff);
    objects::compare(old, new, &mut diff);
    diff.changes.sort_by_key(|change| change.impact);
    diff
}
