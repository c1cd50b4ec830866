//! The outcome of a write, as the journal records it. The names are stored, so they never change.

use serde::Deserialize;

use crate::call::Failure;

/// The SQL expression for the outcome of a record's write.
///
/// A replica of an earlier release that is still running stores its writes with no outcome.
pub(super) const WRITE_OUTCOME: &str =
    "coalesce(write_outcome, CASE WHEN writes = 1 THEN 'unknown' END)";

/// What became of a call of a writing route.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WriteOutcome {
    Made,
    NotMade,
    /// The write is running, or it was interrupted and may have been made.
    Unknown,
    /// The call ran nothing, and got the response of an earlier call with its idempotency key.
    Replayed,
}

impl WriteOutcome {
    /// Returns the outcome of a write that ends with this result.
    pub fn of<T>(result: &Result<T, Failure>) -> Self {
        result
            .as_ref()
            .map_or_else(Self::of_failure, |_| Self::Made)
    }

    pub fn of_failure(failure: &Failure) -> Self {
        match failure {
            Failure::AfterWrite { is_known_made, .. } if *is_known_made => Self::Made,
            Failure::AfterWrite { .. } => Self::Unknown,
            _ => Self::NotMade,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Made => "made",
            Self::NotMade => "not_made",
            Self::Unknown => "unknown",
            Self::Replayed => "replayed",
        }
    }

    pub fn may_have_changed_data(self) -> bool {
        match self {
            Self::Made | Self::Unknown => true,
            Self::NotMade | Self::Replayed => false,
        }
    }
}
