//! A plan brought to life: a `Snapshot` for each reload, over one `State` that outlives them.

mod accounts;
mod cache;
mod counters;
mod data_check;
mod disk;
mod edits;
mod entry;
mod guesses;
mod inspect;
mod journal;
mod jwt;
mod live;
mod log;
pub mod metrics;
mod queue;
mod signal;
mod snapshot;
mod sources;
mod state;
mod state_folder;
mod stored_tokens;
mod stores;
mod tool_index;
mod traffic;

pub use cache::Kept;
pub use counters::Counters;
pub use disk::Disk;
pub use entry::{Ending, Entry, OK};
pub use inspect::connect;
pub use journal::Journal;
pub use live::Live;
pub use log::{Log, push_value};
pub use metrics::Metrics;
pub use queue::{Place, Queue};
pub use signal::stop_requested;
pub use snapshot::{Snapshot, gate_now, has_license_file};
pub use state::State;
pub use state_folder::note_served_map;
pub use stores::{StatePlace, Stores};
pub use traffic::Traffic;

/// The variable's value, for `${NAME}`.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}
