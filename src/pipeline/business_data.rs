//! Notes which business object a call is about, checks its rights, and turns the call of a function into one of its own route.

use serde_json::Value;

use super::{Context, arguments};
use crate::call::{Args, Argument, ArgumentValue, Failure};
use crate::handlers::Call;
use crate::plan::{Caller, DataTool, Param, Route};

/// The route and the arguments that the remaining steps work on.
pub fn resolve<'a>(
    cx: &mut Context<'a>,
    route: &'a Route,
    caller: &Caller,
    args: Args,
) -> Result<(&'a Route, Args), Failure> {
    let plan = &cx.snapshot.plan;
    let Some((tool, data)) = route
        .data_tool()
        .filter(|tool| *tool != DataTool::ListMetadata)
        .zip(plan.data.as_ref())
    else {
        return Ok((route, args));
    };
    let name = route
        .argument(&args, "name")
        .and_then(Value::as_str)
        .unwrap_or_default();
    cx.entry.subject = data.subject(name);
    if !matches!(
        tool,
        DataTool::CallExportFunction | DataTool::CallExportProcedure
    ) {
        return Ok((route, args));
    }
    let Some(own) = data
        .export(name)
        .filter(|export| export.tool == tool)
        .map(|export| plan.route(export.route))
    else {
        // With no route to say which are secret, none goes into the journal.
        let kept = |(index, param): (usize, &Param)| {
            args.given(index).filter(|_| param.name != "args").cloned()
        };
        return Ok((route, route.params.iter().enumerate().map(kept).collect()));
    };
    cx.entry.tool = route
        .publication
        .as_ref()
        .map(|tool| tool.code.as_str().into());
    cx.entry.route = Some(own);
    own.requirements.check(&caller.rights)?;
    let sent = route
        .argument(&args, "args")
        .and_then(Value::as_object)
        .cloned()
        .unwrap_or_default();
    let sent = sent.into_iter().map(|(name, value)| Argument {
        name,
        place: None,
        value: ArgumentValue::Json(value),
    });
    Ok((own, arguments::check(own, caller, sent.collect())?))
}

/// Checks the requirements of the object that a tool is used on. A name that is no object's is left to the handler.
pub fn authorize(call: &Call) -> Result<(), Failure> {
    let Some((tool, object)) = call.route.data_tool().zip(call.object()) else {
        return Ok(());
    };
    object.requirements(tool).check(&call.caller.rights)
}
