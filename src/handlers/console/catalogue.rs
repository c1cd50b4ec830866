//! The console's overview and its Catalogue page, which show the gateway as one caller sees it.

use serde_json::{Value, json};

use crate::call::{ArgumentLocation, Failure, Problem};
use crate::compile::input_schema;
use crate::handlers::Call;
use crate::plan::{Caller, Route, User};

pub fn overview(call: &Call) -> Value {
    let Call {
        snapshot, caller, ..
    } = call;
    let plan = &snapshot.plan;
    let may_open = |console: &Route| console.allows(&caller.rights);
    if !plan.served_console().is_some_and(may_open) {
        return json!({
            "project": plan.project.name,
            "user": caller.name,
            "has_inbox": plan.admits_as_approver(&caller.rights),
            "has_grants": plan.admits_as_grant_owner(caller),
            "lacks_profile": true,
        });
    }
    let endpoint = plan
        .served_endpoint()
        .filter(|endpoint| endpoint.allows(&caller.rights));
    let mut overview = json!({
        "project": plan.project.name,
        "user": caller.name,
        "gate": snapshot.gate().name(),
        "read_only": plan.mcp.read_only,
        "is_read_only_caller": caller.rights.read_only,
        "revision": plan.revision,
        "stale": snapshot.is_stale(),
        "has_journal": plan.journal.enabled,
        "has_inbox": plan.has_inbox(&caller.rights),
        "has_grants": plan.sign_in.is_some(),
        "public_endpoint": snapshot.sign_in.as_ref().map(|server| &server.resource),
        "server_name": plan.mcp.server_name,
        "endpoint": endpoint.map(|endpoint| &endpoint.path),
    });
    if caller.rights.can_see_all_events() {
        let objects = plan.data.as_ref().map(|data| {
            data.objects
                .iter()
                .map(|object| object.name.as_str())
                .collect::<Value>()
        });
        let users: Value = plan.users.iter().map(|user| user.name.as_str()).collect();
        let has_undo = plan.data.is_some() || plan.has_route_with_undo();
        overview["admin"] = json!({ "users": users, "objects": objects, "has_undo": has_undo });
    }
    overview
}

/// Lists the routes that the caller may call or, if the argument `user` is given, the routes that
/// this user may call.
pub fn routes(call: &Call) -> Result<Value, Failure> {
    let caller: &Caller = if call.text("user").is_some() {
        &named_user(call)?.caller
    } else {
        call.caller
    };
    let plan = &call.snapshot.plan;
    let gate = call.snapshot.gate();
    let is_shown =
        |route: &&Route| route.is_in_console() && route.authorize(gate, &caller.rights).is_ok();
    Ok(json!({ "routes": plan.routes.iter().filter(is_shown).map(describe).collect::<Value>() }))
}

/// Returns the user of the map whom the argument `user` names.
pub fn named_user<'a>(call: &Call<'a>) -> Result<&'a User, Failure> {
    let user = call
        .argument("user")
        .as_str()
        .and_then(|name| call.snapshot.plan.user(name));
    user.ok_or_else(|| {
        Failure::invalid(
            "user",
            Problem::Format("the name of a user of the map".into()),
        )
    })
}

fn describe(route: &Route) -> Value {
    let publication = route.publication.as_ref();
    let location_name = |location| match location {
        ArgumentLocation::Path => "path",
        ArgumentLocation::Query => "query",
        ArgumentLocation::Header => "header",
        ArgumentLocation::Body => "body",
        ArgumentLocation::WholeBody => "whole_body",
    };
    let locations: Value = route
        .params
        .iter()
        .filter_map(|param| Some((&param.name, location_name(param.location()?))))
        .collect();
    let secret = route.sent_params().filter(|param| param.secret);
    json!({
        "key": route.key,
        "kind": publication.map_or("route", |publication| publication.kind.name()),
        "code": publication.map(|publication| &publication.code),
        "description": publication.map(|publication| &publication.description),
        "writes": route.writes,
        "confirms": !route.questions().is_empty(),
        "schema": input_schema(route),
        "places": locations,
        "secret": secret.map(|param| param.name.as_str()).collect::<Value>(),
    })
}
