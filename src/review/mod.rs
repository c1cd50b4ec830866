//! What a reviewer asks of maps: who may do what, and what an edit changes of that.
//!
//! It holds no access rule of its own. Every answer comes from the functions of `plan` that `serve` calls.

mod access;
mod change;
mod ground;
mod handler;
mod interface;
mod markdown;
mod permission;
mod policy;
mod rights;
mod schema;
mod settings;

pub use change::{Diff, Impact};
pub use policy::{Policy, Surroundings};
pub use rights::Matrix;

pub fn diff(old: &Policy, new: &Policy) -> Diff {
    let mut diff = Diff::default();
    settings::compare(old, new, &mut diff);
    access::compare(old, new, &mut diff);
    interface::compare(old.plan, new.plan, &mut diff);
    diff.changes.sort_by_key(|change| change.impact);
    diff
}
