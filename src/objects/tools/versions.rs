//! Numbers the versions of an object, and finds them.
//!
//! Versions are numbered from 1 with no gap. The version before a write always holds what that
//! write found. So undoing version N means putting back version N - 1.

use serde_json::json;

use crate::call::Failure;
use crate::objects::model::{Entity, ObjectState, Row, Version, is_same_state};
use crate::objects::store::ObjectStore;
use crate::plan::{Caller, DataTool};
use crate::store::now;

/// What one write has done to one object. A state of `None` is an object that does not exist.
pub struct ObjectChange<'a> {
    pub caller: &'a Caller,
    pub event: DataTool,
    pub before: Option<&'a ObjectState>,
    pub after: Option<&'a ObjectState>,
    /// The number of the version that the write undoes.
    pub undoes: Option<i64>,
}

/// Returns the version with this number, or `None` if the object has no such version.
pub async fn find(
    store: &mut impl ObjectStore,
    entity: &Entity,
    identity: &Row,
    number: i64,
) -> Result<Option<Version>, Failure> {
    let mut versions = store.versions(entity, identity, number, 1).await?;
    Ok(versions.pop().filter(|version| version.number == number))
}

/// Returns the latest version, or `None` if the object has no versions.
pub async fn latest(
    store: &mut impl ObjectStore,
    entity: &Entity,
    identity: &Row,
) -> Result<Option<Version>, Failure> {
    Ok(store.versions(entity, identity, i64::MAX, 1).await?.pop())
}

/// Returns the number of the object's current state. If no version holds that state yet, this is
/// the number under which the next write will store it.
pub async fn current_number(
    store: &mut impl ObjectStore,
    entity: &Entity,
    current: &ObjectState,
) -> Result<i64, Failure> {
    let Some(latest) = latest(store, entity, &current.identity(entity)).await? else {
        return Ok(1);
    };
    match latest.state()? {
        Some(stored) if stored.has_same_content(current) => Ok(latest.number),
        _ => Ok(latest.number + 1),
    }
}

/// Stores what a write found, unless the latest version holds that, and then what the write made.
/// Returns the number of the write's version.
pub async fn record(
    store: &mut impl ObjectStore,
    entity: &Entity,
    change: ObjectChange<'_>,
) -> Result<i64, Failure> {
    let Some(state) = change.after.or(change.before) else {
        return Err(Failure::NothingChanged);
    };
    let identity = state.identity(entity);
    let latest = latest(store, entity, &identity).await?;
    let (mut number, latest_time, latest_state) = match &latest {
        Some(latest) => (latest.number, latest.time, latest.state()?),
        None => (0, 0, None),
    };
    let time = now().max(latest_time + 1);
    let to_json = |state: &ObjectState| json!(state).to_string();

    let mut versions = Vec::new();
    if !is_same_state(latest_state.as_ref(), change.before) {
        let event = match latest {
            Some(_) => Version::EXTERNAL,
            None => Version::INITIAL,
        };
        number += 1;
        versions.push(Version {
            number,
            format: Version::format_of(change.before),
            time,
            caller: None,
            event: event.into(),
            undoes: None,
            data: change.before.map(to_json),
        });
    }
    number += 1;
    versions.push(Version {
        number,
        format: Version::format_of(change.after),
        time,
        caller: change.caller.name.clone(),
        event: change.event.name().into(),
        undoes: change.undoes,
        data: change.after.map(to_json),
    });
    store.add_versions(entity, &identity, versions).await?;
    Ok(number)
}
