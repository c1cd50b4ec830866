//! Checks the arguments of search mode's own four tools.
//!
//! The arguments that `call_read_tool` and `call_write_tool` pass on are not checked here. They go
//! through the pipeline like those of any call.
//!
//! The pipeline's check would change what clients get. It reports every error in the map's
//! language, and this one reports the validator's first error in English. The pipeline also takes
//! empty text as an absent argument, and refuses an unknown argument whose value is null.

use std::sync::LazyLock;

use serde_json::{Map, Value};

use super::{DESCRIPTORS, SearchTool};
use crate::mcp::error::truncate_for_echo;
use crate::plan::{McpSettings, Schema};

/// The schema of each tool, in the order of [`SearchTool`]. None allows an unknown argument.
static SCHEMAS: LazyLock<Vec<Schema>> = LazyLock::new(|| {
    let closed_schema = |descriptor: &Value| {
        let mut json = descriptor["inputSchema"].clone();
        json["additionalProperties"] = false.into();
        Schema::new(json).expect("it is a valid schema")
    };
    DESCRIPTORS.iter().map(closed_schema).collect()
});

/// Returns the arguments as a JSON object, or the message of the first error.
pub fn check(
    tool: SearchTool,
    mut arguments: Map<String, Value>,
    settings: &McpSettings,
) -> Result<Value, String> {
    // Models often send an object or a number as its JSON text.
    for name in ["arguments", "limit"] {
        if let Some(value) = arguments.get_mut(name)
            && let Some(Ok(parsed)) = value.as_str().map(str::parse)
        {
            *value = parsed;
        }
    }
    arguments.retain(|name, value| !value.is_null() && !settings.ignore_arguments.contains(name));
    let arguments = Value::Object(arguments);
    let Err(error) = SCHEMAS[tool as usize].validator.validate(&arguments) else {
        return Ok(arguments);
    };
    let problem = error.masked().to_string();
    Err(match error.instance_path().as_str() {
        "" => truncate_for_echo(&problem).into(),
        path => format!("`{path}` {}", truncate_for_echo(&problem)),
    })
}
