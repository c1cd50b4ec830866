//! Describes pending answers and the routes under `/requests` in OpenAPI.

use serde_json::{Value, json};

use super::responses::{JSON, response};
use crate::call::Pending;
use crate::plan::{Plan, RequestTask, Route};

/// Adds to the route's operation what approval means for it.
pub fn describe(plan: &Plan, route: &Route, operation: &mut Value) {
    let exports = plan.data.iter().flat_map(|data| &data.exports);
    let functions = exports.filter(|export| route.data_tool() == Some(export.tool));
    let mut routes = functions
        .map(|export| plan.route(export.route))
        .chain([route]);
    if routes.any(|route| route.approval.is_some()) {
        let accepted = &mut operation["responses"]["202"];
        match accepted["content"][JSON]["schema"].take() {
            Value::Null => {
                *accepted = response("The call waits for approval", JSON, Pending::schema())
            }
            own => {
                accepted["content"][JSON]["schema"] = json!({ "anyOf": [own, Pending::schema()] })
            }
        }
    }
    let Some(task) = route.request_task() else {
        return;
    };
    let mut schema = request_schema();
    operation["description"] = json!(match task {
        RequestTask::List => {
            let members = json!({ "rows": { "type": "array", "items": schema }, "truncated": { "type": "boolean" } });
            schema = json!({ "type": "object", "properties": members, "required": ["rows"] });
            "The requests that wait for the caller's approval"
        }
        RequestTask::Status | RequestTask::StatusTool =>
            "What became of a call that needed approval",
        RequestTask::Approve => "Approve another user's request, and run its call",
        RequestTask::Reject => "Reject another user's request",
    });
    operation["responses"]["200"] = response("The answer", JSON, schema);
}

fn request_schema() -> Value {
    let statuses = [
        "pending", "running", "done", "failed", "unknown", "rejected", "expired",
    ];
    let mut members = json!({
        "status": { "enum": statuses },
        "result": {},
        "error": { "type": "object" },
        "tool": { "type": ["string", "null"] },
        "arguments": { "type": "object" },
    });
    for name in
        "id request reason user client route summary created expires decided_by decided call"
            .split(' ')
    {
        members[name] = json!({ "type": "string" });
    }
    json!({ "type": "object", "properties": members, "required": ["id", "status"] })
}
