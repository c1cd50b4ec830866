//! One entry in the history of an object.

use serde::Deserialize;

use super::state::ObjectState;
use crate::call::Failure;

#[derive(Clone, Deserialize)]
pub struct Version {
    #[serde(rename = "version")]
    pub number: i64,
    /// The format of `data`.
    pub format: i64,
    /// The time of the write, in microseconds since 1970.
    pub time: i64,
    pub caller: Option<String>,
    /// The name of the tool that wrote it, [`Self::INITIAL`] or [`Self::EXTERNAL`].
    pub event: String,
    /// The number of the version that this one undoes.
    pub undoes: Option<i64>,
    /// The object's state as JSON, or `None` if the object was deleted.
    pub data: Option<String>,
}

impl Version {
    /// The latest format. Format 2 adds `hidden` to `data`, and format 3 adds `except` and `scope`.
    pub const FORMAT: i64 = 3;
    /// The event of a version that holds what the gateway's first write found.
    pub const INITIAL: &str = "initial";
    /// The event of a version that holds what another program wrote.
    pub const EXTERNAL: &str = "external";

    /// Returns the format in which to store a state. It is 2 where that is enough, so that a map
    /// which needs nothing newer can still share its database with an earlier release.
    pub fn format_of(state: Option<&ObjectState>) -> i64 {
        match state {
            Some(state) if !state.except.is_empty() || !state.scope.is_empty() => 3,
            _ => 2,
        }
    }

    /// Returns `None` if the object did not exist in this version.
    pub fn state(&self) -> Result<Option<ObjectState>, Failure> {
        self.data
            .as_deref()
            .map(serde_json::from_str)
            .transpose()
            .map_err(Failure::internal)
    }
}
