//! The params of search mode's own four tools. The pipeline checks them like those of a route.

use std::sync::{Arc, LazyLock};

use serde_json::{Map, Value};

use super::{DESCRIPTORS, SearchTool};
use crate::call::{Argument, ArgumentLocation, ArgumentValue, Failure, items};
use crate::pipeline;
use crate::plan::{ArgumentSource, Caller, McpSettings, Param, Schema};

/// The params of each tool, in the order of [`SearchTool`].
static PARAMS: LazyLock<Vec<Vec<Param>>> = LazyLock::new(|| {
    let params_of = |descriptor: &Value| params(&descriptor["inputSchema"]);
    DESCRIPTORS.iter().map(params_of).collect()
});

/// Returns the checked arguments as a JSON object.
pub fn check(
    tool: SearchTool,
    sent: Map<String, Value>,
    caller: &Caller,
    settings: &McpSettings,
) -> Result<Value, Failure> {
    let params = &PARAMS[tool as usize];
    // The target tool gets `arguments` even if the map ignores that name, so it must be checked.
    let is_passed_on =
        |name: &str| name == "arguments" && params.iter().any(|param| param.name == name);
    let is_ignored =
        |name: &String| settings.ignore_arguments.contains(name) && !is_passed_on(name);
    let mut arguments = Vec::new();
    for (name, value) in sent {
        let value = parse_json_text(&name, &value).unwrap_or(value);
        // The four tools have similar arguments, and a model may send the unused ones as null.
        if !value.is_null() && !is_ignored(&name) {
            arguments.push(Argument {
                name,
                location: None,
                value: ArgumentValue::Json(value),
            });
        }
    }
    let args = pipeline::check_arguments(params, caller, &[], arguments)?;
    let names = params.iter().map(|param| &param.name);
    Ok(names.zip(args.iter().cloned()).collect())
}

/// Returns the value that a model meant, if it sent `limit` or `arguments` as JSON text.
///
/// The pipeline's own conversion is not enough. It does not parse null, and it refuses a number
/// with too many digits, which is for the target tool to check and to journal.
fn parse_json_text(name: &str, value: &Value) -> Option<Value> {
    if !matches!(name, "limit" | "arguments") {
        return None;
    }
    let parsed: Value = value.as_str()?.parse().ok()?;
    // Text that is encoded twice must fail here. The target tool's error would quote it, with any
    // secret in it.
    (!parsed.is_string()).then_some(parsed)
}

fn params(input_schema: &Value) -> Vec<Param> {
    let required = items(&input_schema["required"]);
    let param = |(name, schema): (&String, &Value)| Param {
        name: name.clone(),
        source: ArgumentSource::Request(ArgumentLocation::Body),
        schema: Arc::new(Schema::new(schema.clone()).expect("it is a valid schema")),
        required: required.iter().any(|required| required == name),
        default: schema.get("default").cloned(),
        secret: false,
        not_before: None,
        also_in_body: false,
        reserved_keys: Vec::new(),
    };
    let properties = input_schema["properties"].as_object();
    properties.into_iter().flatten().map(param).collect()
}
