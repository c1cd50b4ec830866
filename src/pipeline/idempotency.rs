//! Ties an idempotency key to its caller, its call, and the rights that the caller had then.

use serde_json::{Value, json};

use crate::call::{Failure, Problem, Reply, items};
use crate::handlers::{self, Call};
use crate::plan::{Builtin, CallerValue, Name, Object};
use crate::store::{Claim, EarlierCall};

const MAX_KEY_BYTES: usize = 255;
/// These claims differ in each JWT of one user. They give no right, even on a route that passes
/// them on.
const PER_TOKEN_CLAIMS: [&str; 4] = ["exp", "iat", "nbf", "jti"];

pub fn claim(key: &str, call: &Call) -> Result<Claim, Failure> {
    if !(1..=MAX_KEY_BYTES).contains(&key.len()) {
        return Err(Failure::invalid(
            "Idempotency-Key",
            Problem::Format(format!("text of 1 to {MAX_KEY_BYTES} bytes")),
        ));
    }
    Ok(Claim::new(
        call.sender,
        key,
        &call.identity(),
        &rights(call),
    ))
}

/// Returns the response of the earlier call that has the key, or `None` if it has none yet.
pub async fn earlier_reply(call: &Call<'_>, claim: &Claim) -> Result<Option<Reply>, Failure> {
    match call.snapshot.state.store().earlier_call(claim).await? {
        EarlierCall::OtherRights => Err(Failure::KeyOfOtherRights),
        EarlierCall::RespondedWithUnknownRights(reply)
            if !handlers::can_replay_reply(call, &reply).await? =>
        {
            Err(Failure::KeyOfOtherRights)
        }
        EarlierCall::Responded(reply) | EarlierCall::RespondedWithUnknownRights(reply) => {
            Ok(Some(reply))
        }
        EarlierCall::OtherArguments => Err(Failure::KeyReused),
        EarlierCall::NoResponse => Ok(None),
    }
}

/// Describes the caller's rights. The digest of this value is stored, so the value has names and no
/// indices, and no order that an edit or an issuer could change.
/// If a release changes its shape, the repeats of earlier calls are refused.
fn rights(call: &Call) -> Value {
    let Call {
        snapshot, caller, ..
    } = call;
    let groups = caller
        .rights
        .groups
        .iter()
        .map(|id| snapshot.plan.groups.name(*id));
    let objects: Value = objects(call)
        .into_iter()
        .map(|object| (object.name.as_str(), rights_on_object(object, call)))
        .collect();
    let mut rights = json!({
        "groups": sorted(groups),
        "profiles": sorted(caller.rights.profiles.iter().map(|profile| profile.name())),
        "attributes": attributes(call),
        "objects": objects,
    });
    rights.sort_all_objects();
    rights
}

/// The caller's attributes that the route depends on.
pub fn attributes(call: &Call) -> Value {
    let Call {
        snapshot,
        route,
        caller,
        ..
    } = call;
    let flows = route.flows();
    let used: Vec<_> = flows
        .iter()
        .flat_map(|flow| &flow.inputs)
        .filter_map(|input| input.caller_value())
        .collect();
    let is_used = |name: &str| {
        used.iter()
            .any(|value| value.includes(&CallerValue::named(name)))
    };
    // A user of the map has the attributes from the map, even with a JWT.
    let has_claims = caller
        .name
        .as_ref()
        .is_some_and(|name| snapshot.plan.user(name).is_none());
    let affects_rights =
        |name: &str| is_used(name) && !(has_claims && PER_TOKEN_CLAIMS.contains(&name));
    caller
        .attributes
        .iter()
        .filter(|(name, _)| affects_rights(name))
        .map(|(name, value)| (name, value.clone()))
        .collect()
}

/// The business objects that the call can read or write.
fn objects<'a>(call: &Call<'a>) -> Vec<&'a Object> {
    let Some(data) = &call.snapshot.plan.data else {
        return Vec::new();
    };
    if call.route.is(Builtin::Undo) {
        return data.objects.iter().map(|object| &**object).collect();
    }
    let Some(object) = call.object() else {
        return Vec::new();
    };
    object
        .movements
        .iter()
        .map(|movement| &*data.objects[movement.register])
        .chain([object])
        .collect()
}

pub fn rights_on_object(object: &Object, Call { caller, .. }: &Call) -> Value {
    let allowed = |(column, attribute): &(Name, String)| {
        let values = caller.attributes.get(attribute).map_or(&[][..], items);
        (
            column.value.clone(),
            sorted(values.iter().map(Value::to_string)),
        )
    };
    let layout = &object.layout;
    let may = [&object.reading, &object.writing, &object.posting]
        .map(|needed| needed.are_met(&caller.rights));
    let hidden = layout
        .hide
        .iter()
        .filter(|column| !column.is_shown_to(caller));
    json!({
        "may": may,
        "table": layout.table.value,
        "column": layout.column.as_ref().map(|column| column.as_str()),
        "sections": sorted(layout.sections.iter().map(|section| section.table.as_str())),
        "hide": sorted(hidden.map(|column| column.name.as_str())),
        "scope": layout.scope.iter().map(allowed).collect::<Value>(),
    })
}

fn sorted<T: Ord>(values: impl Iterator<Item = T>) -> Vec<T> {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable();
    values
}
