//! Rate limits, concurrency limits and the queue of each source. All of them outlive a reload.

mod counters;
mod queue;
mod traffic;

pub use counters::Counters;
pub use queue::{Permit, Queue};
pub use traffic::Traffic;
