//! What the journal says of a write. The names are stored, so they never change.

use serde::Deserialize;

/// What became of a call of a writing route.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WriteOutcome {
    Made,
    NotMade,
    /// It is running, or it was cut off when it may have been made.
    Unknown,
    /// The call ran nothing, and got the answer of an earlier call with its idempotency key.
    Replayed,
}

/// What takes a write back. It is stored with the write, because the map may change before an undo.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UndoMethod {
    /// The versions that the write stored in its own transaction.
    Versions,
    /// Only a person can, so `undo` lists it.
    Manual,
    /// It changes nothing at any source.
    NotNeeded,
}

impl WriteOutcome {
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

impl UndoMethod {
    pub fn name(self) -> &'static str {
        match self {
            Self::Versions => "versions",
            Self::Manual => "manual",
            Self::NotNeeded => "not_needed",
        }
    }
}
