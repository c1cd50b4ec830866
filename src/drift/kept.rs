//! Says which parts of a server's definition a map keeps, so that a finding can show the others.

use serde_json::{Value, json};

use crate::import::mcp::{Argument, Definition};
use crate::plan::PublicationKind;

/// Writes the definition back in the form of the entry `listed`. The route counts as `read_only`
/// or not, whatever the server hints.
pub fn as_entry(
    kind: PublicationKind,
    definition: &Definition,
    listed: &Value,
    read_only: bool,
) -> Value {
    let arguments = || definition.arguments.iter();
    let required = arguments().filter(|it| it.required);
    let of_prompt = |argument: &Argument| {
        let mut entry = argument.schema.clone();
        entry["name"] = json!(argument.name);
        entry["required"] = argument.required.into();
        entry
    };
    let is_resource = kind == PublicationKind::Resource;
    json!({
        "name": if is_resource { json!(definition.title) } else { json!(definition.target) },
        "uri": definition.target,
        "uriTemplate": definition.target,
        "title": definition.title,
        "description": listed["description"],
        "annotations": {
            "title": definition.title,
            "readOnlyHint": read_only,
            "destructiveHint": definition.destructive,
            "idempotentHint": definition.idempotent,
        },
        "arguments": Value::from_iter(arguments().map(of_prompt)),
        "inputSchema": {
            "type": "object",
            "properties": Value::from_iter(arguments().map(|it| (&it.name, it.schema.clone()))),
            "required": Value::from_iter(required.map(|it| it.name.as_str())),
        },
        "outputSchema": definition.output,
    })
}
