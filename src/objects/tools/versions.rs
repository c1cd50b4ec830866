//! Finds the versions of an object.

use crate::call::Failure;
use crate::objects::model::{Entity, ObjectState, Row, Version};
use crate::objects::store::ObjectStore;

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
