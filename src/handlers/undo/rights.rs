//! Decides whether a caller other than the operator may undo a route's call.

use serde_json::{Map, Value, json};

use crate::call::{Language, items, phrase};
use crate::handlers::Call;
use crate::plan::{
    Caller, CallerValue, Destination, Input, Operation, Param, Route, SourceId, ValueUse,
};

/// What is known of the caller who made a call.
pub struct Author<'a> {
    pub name: &'a str,
    /// What the call's templates saw as `caller`, or a part of that.
    pub view: Value,
    /// The call's arguments, or some of them.
    pub arguments: Map<String, Value>,
}

/// Whether the caller could have made the call: the caller may call the route now, and every value
/// that the route takes from a caller would be the same.
pub fn could_have_made<'a>(call: &Call, route: &'a Route, author: &Author) -> bool {
    let Call {
        snapshot, caller, ..
    } = call;
    if !snapshot
        .plan
        .may_undo_route(route, snapshot.gate(), caller, author.name)
    {
        return false;
    }
    let inputs = |operation: &'a dyn Operation| {
        let flows = operation.flows(route).into_iter();
        // These only word a message.
        let acting = flows.filter(|flow| !matches!(flow.destination, Destination::Errors));
        acting.flat_map(|flow| flow.inputs)
    };
    let of_undo = route
        .undo_handler()
        .into_iter()
        .flat_map(|undo| inputs(undo));
    // An undo handler may say whose call it takes back, and no admin has that name.
    let names_author = |input: &Input| {
        input.argument.is_none() && input.caller_value() == Some(&CallerValue::Name)
    };
    let view = json!(caller.view);
    inputs(route.operation())
        .chain(of_undo.filter(|input| !names_author(input)))
        .all(|input| has_same_value(&input, route, caller, &view, author))
}

/// Whether both callers sign in to the handler's services with the same secrets. Other secrets may
/// lead to another account, in which the same id means something else.
pub fn has_same_secrets(call: &Call, handler: &dyn Operation, author: &Caller) -> bool {
    let snapshot = call.snapshot;
    handler.sources(&snapshot.plan).into_iter().all(|source| {
        let secrets = |caller| match source {
            SourceId::Database(_) => Some(0),
            SourceId::Service(index) => snapshot.services[index].index_of(caller).ok(),
            SourceId::Server(index) => snapshot.servers[index].index_of(caller).ok(),
        };
        secrets(call.caller).is_some_and(|own| Some(own) == secrets(author))
    })
}

/// Whether a report may show the values of a call with these arguments. Any of those values may be
/// a secret argument in another form.
pub fn may_see_values<'a>(caller: &Caller, mut params: impl Iterator<Item = &'a Param>) -> bool {
    caller.is_operator && !params.any(|param| param.secret && param.pin().is_none())
}

pub fn refusal(language: Language) -> String {
    phrase!(
        language,
        "You may not undo this call. `routegate undo` can take it back.",
        "У вас нет прав на отмену этого вызова. Отменить его может `routegate undo`."
    )
}

fn has_same_value(
    input: &Input,
    route: &Route,
    caller: &Caller,
    view: &Value,
    author: &Author,
) -> bool {
    let Some(used) = input.caller_value() else {
        return true;
    };
    let mut params = route.params.iter();
    let (own, original) = match params.find(|param| Some(&*param.name) == input.argument) {
        Some(param) => {
            let attribute = param
                .attribute()
                .and_then(|name| caller.attributes.get(name));
            let own = attribute.and_then(|value| param.schema.argument_from(value));
            (own, author.arguments.get(&param.name))
        }
        None => (used.within(view).cloned(), used.within(&author.view)),
    };
    match (own, original) {
        (Some(own), Some(original)) if input.usage == ValueUse::Listed => items(original)
            .iter()
            .all(|item| items(&own).contains(item)),
        (Some(own), Some(original)) => own == *original,
        _ => false,
    }
}
