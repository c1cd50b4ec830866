//! A plan brought to life: a `Snapshot` for each reload, over one `State` that outlives them.

mod accounts;
mod disk;
mod log;
mod snapshot;
mod sources;
mod sqlite_files;
mod state;

pub use disk::Disk;
pub use log::{Entry, Log};
pub use snapshot::{Snapshot, gate_now};
pub use state::State;

/// The variable's value, for `${NAME}`.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}
