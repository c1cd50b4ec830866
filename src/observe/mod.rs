//! What an operator can observe: the log, the metrics and the results of recent reloads.

mod log;
mod metrics;
mod reloads;

pub use log::{Log, push_value};
pub use metrics::{Metrics, MetricsPage};
pub use reloads::Reloads;
