//! One write that undo can try to take back.

use serde_json::Value;

use crate::objects::store::VersionedWrite;
use crate::plan::{Plan, SourceId};
use crate::writes::undo::report::{SKIP, version_row};

pub enum Write {
    Version(VersionedWrite),
}

impl Write {
    /// The time is in microseconds since 1970. A write on a database takes it while it holds its
    /// locks, so two writes of one row are in their true order.
    pub fn time(&self) -> i64 {
        match self {
            Self::Version(write) => write.time,
        }
    }

    /// Returns the source whose transaction or store the undo of this write works in.
    pub fn source(&self, plan: &Plan) -> Option<SourceId> {
        match self {
            Self::Version(_) => Some(plan.data.as_ref()?.source),
        }
    }

    /// Returns a row of the report that shows no more than the journal does.
    pub fn skipped_row(&self, reason: String) -> Value {
        match self {
            Self::Version(write) => version_row(write, None, SKIP, Some(reason)),
        }
    }
}
