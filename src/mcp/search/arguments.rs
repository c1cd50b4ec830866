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
    let sent = sent
        .into_iter()
        .filter(|(name, value)| !is_null(name, value) && !settings.ignore_arguments.contains(name))
        .map(|(name, value)| Argument {
            name,
            location: None,
            value: ArgumentValue::Json(value),
        });
    let params = &PARAMS[tool as usize];
    let args = pipeline::check_arguments(params, caller, sent.collect())?;
    let names = params.iter().map(|param| &param.name);
    Ok(names.zip(args.iter().cloned()).collect())
}

/// The four tools have similar arguments, and a model may send the unused ones as null. It may also
/// send a value that is not a string as its JSON text.
fn is_null(name: &str, value: &Value) -> bool {
    value.is_null() || matches!(name, "limit" | "arguments") && value == "null"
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
    };
    let properties = input_schema["properties"].as_object();
    properties.into_iter().flatten().map(param).collect()
}
