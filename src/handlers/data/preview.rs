//! Tries a tool's write on a database, and reads its object as another caller sees it.

use serde_json::Value;

use super::request::ObjectRequest;
use super::{DataCall, sql};
use crate::call::Failure;
use crate::handlers::Call;
use crate::objects::model::{Entity, ObjectState, Row};
use crate::objects::rules::presentation::{present_data, present_id};
use crate::objects::rules::scope::Scope;
use crate::objects::sql::SqlStore;
use crate::objects::store::ObjectStore;
use crate::plan::{Caller, DataTool};
use crate::runtime::DataSource;
use crate::sources::sql::Role;

/// The object's `data` before and after a write. It is null where the object does not exist.
pub struct ObjectPreview {
    pub id: Value,
    pub before: Value,
    pub after: Value,
}

/// One state of an object, as a viewer finds it.
enum Reading {
    Found(Box<ObjectState>),
    Absent,
    OutOfScope,
}

/// Makes the write of `call` and rolls it back. The `read`, `scope` and `hide` of `viewer` apply to
/// everything that is returned, except for a failure. Returns `None` if the write would succeed,
/// and the viewer may not read the object before or after it.
pub async fn preview_object(
    tool: DataTool,
    call: &Call<'_>,
    viewer: &Caller,
) -> Result<Option<ObjectPreview>, Failure> {
    let data_call = DataCall::new(tool, call).ok_or(Failure::NoRoute)?;
    let DataSource::Sql(source) = data_call.source else {
        return Err(Failure::NoDryRun);
    };
    let request = ObjectRequest::of(tool, call).ok_or_else(|| data_call.unknown_name_error())?;
    let index = data_call.object_index()?;
    // Reading the schema needs a connection of its own, so both models come before the write.
    let model = data_call.model().await?;
    let viewers_model = call.snapshot.data_model(viewer, call.deadline).await?;
    let entity = &viewers_model.entities[index];

    let id = call.argument("id");
    let (_, store) = sql::run_in_store(call, source, &model, index, request, id).await?;
    let may_read = data_call.data.objects[index].is_readable(&viewer.rights);
    let scope = Scope::of(entity, viewer, viewers_model.capabilities);
    let (true, Ok(scope), Some(identity)) = (may_read, scope, store.saved_identity().cloned())
    else {
        return Ok(None);
    };
    let after = read(store.with_model(&viewers_model), entity, &identity, &scope).await?;
    let store = SqlStore::begin(
        &viewers_model,
        &source.database,
        Role::Reader,
        call.deadline,
    );
    let before = read(store.await?, entity, &identity, &scope).await?;

    let id = match (&before, &after) {
        (Reading::OutOfScope, _)
        | (_, Reading::OutOfScope)
        | (Reading::Absent, Reading::Absent) => {
            return Ok(None);
        }
        (Reading::Found(state), _) | (_, Reading::Found(state)) => present_id(entity, &state.row),
    };
    let [before, after] = [before, after].map(|reading| match reading {
        Reading::Found(state) => present_data(entity, &state),
        Reading::Absent | Reading::OutOfScope => Value::Null,
    });
    Ok(Some(ObjectPreview { id, before, after }))
}

/// Reads the object, and then rolls the store's transaction back.
async fn read(
    mut store: SqlStore<'_>,
    entity: &Entity,
    identity: &Row,
    scope: &Scope,
) -> Result<Reading, Failure> {
    Ok(match store.read(entity, identity, scope).await? {
        Some(state) => Reading::Found(Box::new(state)),
        None if store.exists(entity, identity).await? => Reading::OutOfScope,
        None => Reading::Absent,
    })
}
