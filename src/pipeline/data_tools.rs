//! The extra steps of a business-data tool: finding the object or function that a call names, and
//! checking the caller's rights to it.

use serde_json::Value;

use super::{Context, Invocation, arguments};
use crate::call::{Args, Argument, ArgumentValue, Failure};
use crate::plan::{DataTool, Param, Route};

/// Records the name that a business-data tool is called with. If it is the name of a function or
/// a procedure, the invocation becomes a call of its route.
pub fn resolve(cx: &mut Context, invocation: &mut Invocation) -> Result<(), Failure> {
    let plan = &cx.snapshot.plan;
    let route = plan.route(invocation.route_id);
    let (Some(tool), Some(data)) = (route.data_tool(), &plan.data) else {
        return Ok(());
    };
    if tool == DataTool::ListMetadata {
        return Ok(());
    }
    let name = route
        .argument(&invocation.args, "name")
        .and_then(Value::as_str)
        .unwrap_or_default();
    cx.record.subject = data.subject(name);
    if !matches!(
        tool,
        DataTool::CallExportFunction | DataTool::CallExportProcedure
    ) {
        return Ok(());
    }
    let Some(export) = data.export(name).filter(|export| export.tool == tool) else {
        // No route marks which of the function's arguments are secret, so none is journalled.
        invocation.args = without_function_arguments(route, &invocation.args);
        return Ok(());
    };
    let function = plan.route(export.route);
    cx.record.tool = route
        .publication
        .as_ref()
        .map(|tool| tool.code.as_str().into());
    cx.record.route = Some(function);
    function.requirements.check(&invocation.caller.rights)?;
    let sent = function_arguments(route, &invocation.args);
    invocation.args = arguments::check(
        &function.params,
        &invocation.caller,
        &invocation.snapshot.pins,
        sent,
    )?;
    invocation.route_id = function.id;
    Ok(())
}

/// Checks the requirements of the object that a business-data tool works on. If no object has the
/// name, the handler reports that.
pub fn authorize(invocation: &Invocation) -> Result<(), Failure> {
    let Some(tool) = invocation.route().data_tool() else {
        return Ok(());
    };
    match invocation.as_call().object() {
        Some(object) => object.requirements(tool).check(&invocation.caller.rights),
        None => Ok(()),
    }
}

/// Returns the members of `args`, which the tool passes on to the function.
fn function_arguments(tool: &Route, args: &Args) -> Vec<Argument> {
    let members = tool.argument(args, "args").and_then(Value::as_object);
    members
        .into_iter()
        .flatten()
        .map(|(name, value)| Argument {
            name: name.clone(),
            location: None,
            value: ArgumentValue::Json(value.clone()),
        })
        .collect()
}

fn without_function_arguments(tool: &Route, args: &Args) -> Args {
    let keep = |(index, param): (usize, &Param)| match param.name.as_str() {
        "args" => None,
        _ => args.given(index).cloned(),
    };
    tool.params.iter().enumerate().map(keep).collect()
}
