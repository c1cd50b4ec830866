//! Decides whether a caller may undo a write.

use crate::call::Failure;
use crate::objects::model::{Entity, Model, Row};
use crate::objects::rules::scope::Scope;
use crate::objects::store::ObjectStore;
use crate::objects::tools::scope::follow_links;
use crate::objects::tools::versions;
use crate::plan::Caller;

/// Returns whether the write that made version `number` is within the caller's reach.
///
/// Every write is within that of the operator, who has the database itself. Any other caller needs
/// the right to post the object if it is posted. The object and its movements must be in the
/// caller's scope, both before the write and after it.
pub async fn is_within_reach(
    store: &mut impl ObjectStore,
    model: &Model,
    caller: &Caller,
    entity: &Entity,
    identity: &Row,
    number: i64,
) -> Result<bool, Failure> {
    if caller.is_operator {
        return Ok(true);
    }
    let scope_of = |entity: &Entity| Scope::of(entity, caller, model.capabilities);
    let Ok(mut scope) = scope_of(entity) else {
        return Ok(false);
    };
    let may_post = entity.object.posting.are_met(&caller.rights);
    for number in [number, number - 1] {
        let Some(version) = versions::find(store, entity, identity, number).await? else {
            continue;
        };
        let Some(state) = version.state()? else {
            continue;
        };
        let needs_posting = state.is_posted(entity) || state.has_movements();
        follow_links(store, &mut scope, [&state.row]).await?;
        if needs_posting && !may_post || !scope.admits_version(&state) {
            return Ok(false);
        }
        for register in model.registers(entity) {
            let movements = state.movements_in(register);
            if movements.is_empty() {
                continue;
            }
            let Ok(mut scope) = scope_of(register) else {
                return Ok(false);
            };
            follow_links(store, &mut scope, movements).await?;
            if !movements.iter().all(|row| scope.admits(row)) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
