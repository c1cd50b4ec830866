//! One entry in the history of an object.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Row;
use super::state::{ObjectState, is_same_state};
use crate::call::Failure;
use crate::plan::{Caller, DataTool};
use crate::store::now;

/// Who made a version, and with which tool. The fields are those of [`Version`].
#[derive(Clone)]
pub struct Author {
    pub caller: Option<String>,
    pub event: String,
    pub undoes: Option<i64>,
}

/// Versions are numbered from 1 with no gap. The version before a write always holds what that
/// write found. So undoing version N means putting back version N - 1.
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
    /// The event of a version that an undo has stored.
    pub const UNDO: &str = "undo";

    /// Returns the version that follows `previous`. A state of `None` is an object that does not
    /// exist.
    pub fn after(previous: Option<&Self>, author: Author, state: Option<&ObjectState>) -> Self {
        let (number, time) = previous.map_or((0, 0), |previous| (previous.number, previous.time));
        Self {
            number: number + 1,
            format: Self::format_of(state),
            time: now().max(time + 1),
            caller: author.caller,
            event: author.event,
            undoes: author.undoes,
            data: state.map(|state| json!(state).to_string()),
        }
    }

    /// Returns a version for what the gateway has found, unless the `latest` version holds that.
    pub fn of_found(
        latest: Option<&Self>,
        found: Option<&ObjectState>,
    ) -> Result<Option<Self>, Failure> {
        let (stored, event) = match latest {
            Some(latest) => (latest.state()?, Self::EXTERNAL),
            None => (None, Self::INITIAL),
        };
        let is_new = !is_same_state(stored.as_ref(), found);
        Ok(is_new.then(|| Self::after(latest, Author::nobody(event), found)))
    }

    /// Returns the versions of one write: what it found, unless the `latest` version holds that, and
    /// then what it made.
    pub fn of_write(
        latest: Option<&Self>,
        author: Author,
        before: Option<&ObjectState>,
        after: Option<&ObjectState>,
    ) -> Result<Vec<Self>, Failure> {
        let found = Self::of_found(latest, before)?;
        let written = Self::after(found.as_ref().or(latest), author, after);
        Ok(found.into_iter().chain([written]).collect())
    }

    /// Returns the text under which the versions of the object with this identity are stored.
    pub fn id_of(identity: &Row) -> String {
        let mut id = Value::from(identity.clone());
        id.sort_all_objects();
        id.to_string()
    }

    /// Returns its values in the order of a table's columns, from `version` to `data`.
    pub fn into_values(self) -> Vec<Value> {
        vec![
            self.number.into(),
            self.format.into(),
            self.time.into(),
            self.caller.into(),
            self.event.into(),
            self.undoes.into(),
            self.data.into(),
        ]
    }

    /// Refuses versions that a later release has stored in `table`.
    pub fn require_known_format(versions: &[Self], table: &str) -> Result<(), Failure> {
        let known = Self::FORMAT;
        match versions.iter().find(|version| version.format > known) {
            Some(Self { format, .. }) => Err(Failure::internal(format!(
                "`{table}` has format {format}, and this version of routegate knows only \
                up to {known}; upgrade routegate"
            ))),
            None => Ok(()),
        }
    }

    /// Returns the format in which to store a state. It is 2 where that is enough, so that a map
    /// which needs nothing newer can still share its database with an earlier release.
    fn format_of(state: Option<&ObjectState>) -> i64 {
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

impl Author {
    pub fn new(caller: &Caller, tool: DataTool) -> Self {
        Self {
            caller: caller.name.clone(),
            event: tool.name().into(),
            undoes: None,
        }
    }

    /// The author of the version that undoes version `number`.
    pub fn undoing(caller: &Caller, number: i64) -> Self {
        Self {
            caller: caller.name.clone(),
            event: Version::UNDO.into(),
            undoes: Some(number),
        }
    }

    /// The author of a state that the gateway has only found.
    pub fn nobody(event: &str) -> Self {
        Self {
            caller: None,
            event: event.into(),
            undoes: None,
        }
    }

    pub fn is_undo(&self) -> bool {
        self.event == Version::UNDO
    }
}
