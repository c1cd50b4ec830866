//! Builds the request of a `forward` for one call.

use serde_json::{Map, Value};

use crate::call::{Failure, ForwardedKind, Problem};
use crate::handlers::{Call, Renderer};
use crate::plan::{Forward, InputSource, Target};

pub struct Request {
    pub method: &'static str,
    pub params: Map<String, Value>,
    /// The kind of result that the server must answer with.
    pub kind: ForwardedKind,
}

impl Request {
    pub async fn build(forward: &Forward, call: &Call<'_>) -> Result<Self, Failure> {
        let render = |renderer: &Renderer| renderer.object(&forward.arguments);
        let arguments = Renderer::for_request(call).fill(render).await?;
        let by_name = |name: &String, arguments: Map<String, Value>| {
            let members = [
                ("name", name.as_str().into()),
                ("arguments", arguments.into()),
            ];
            Map::from_iter(members.map(|(key, value)| (key.into(), value)))
        };
        Ok(match &forward.target {
            Target::Tool(name) => Self {
                method: "tools/call",
                params: by_name(name, arguments),
                kind: ForwardedKind::Tool,
            },
            Target::Prompt(name) => Self {
                method: "prompts/get",
                params: by_name(name, as_texts(arguments)),
                kind: ForwardedKind::Prompt,
            },
            Target::Resource(template) => {
                let uri = template.expand(&arguments).map_err(|variable| {
                    let problem = match arguments.get(variable) {
                        None | Some(Value::Null) => Problem::Missing,
                        Some(_) => Problem::LeavesUri,
                    };
                    Failure::invalid(argument_behind(variable, forward, call), problem)
                })?;
                Self {
                    method: "resources/read",
                    params: Map::from_iter([("uri".into(), uri.as_str().into())]),
                    kind: ForwardedKind::Resource(uri),
                }
            }
        })
    }
}

/// A prompt takes only strings.
fn as_texts(arguments: Map<String, Value>) -> Map<String, Value> {
    let as_text = |(name, value)| match value {
        Value::Null => None,
        Value::String(_) => Some((name, value)),
        other => Some((name, other.to_string().into())),
    };
    arguments.into_iter().filter_map(as_text).collect()
}

/// Returns the name under which the caller knows a variable of the URI.
fn argument_behind<'a>(variable: &'a str, forward: &Forward, call: &Call<'a>) -> &'a str {
    let filled = forward
        .arguments
        .iter()
        .filter(|(name, _)| name == variable);
    let mut inputs = filled.flat_map(|(_, value)| call.route.pattern_inputs(value));
    let sent = inputs.find(|input| input.source == InputSource::Request);
    sent.and_then(|input| input.argument).unwrap_or(variable)
}
