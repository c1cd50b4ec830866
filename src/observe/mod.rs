//! What an operator can observe: the log, the metrics, traces, health and the results of recent reloads.

mod log;
mod metrics;
mod probe;
mod readiness;
mod reloads;
mod traces;

pub use log::{Log, push_value};
pub use metrics::{Metrics, MetricsPage};
pub use probe::{Health, Probe};
pub use readiness::Readiness;
pub use reloads::Reloads;
pub use traces::Traces;
