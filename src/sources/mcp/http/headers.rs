//! The headers in which a modern request repeats parts of its body.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::HeaderName;
use serde_json::{Map, Value};

use crate::sources::mcp::message::Request;

/// The most arguments of one tool that are repeated in headers.
const MAX_PARAM_HEADERS: usize = 64;

/// For each tool, the arguments that its schema marks with `x-mcp-header`.
#[derive(Default)]
pub struct ParamHeaders(HashMap<String, Vec<ParamHeader>>);

struct ParamHeader {
    name: String,
    /// The names that lead to the argument.
    path: Vec<String>,
}

impl ParamHeaders {
    pub fn of_tools(tools: &[Value]) -> Self {
        let of_tool = |tool: &Value| {
            let mut found = Vec::new();
            find_marked(&tool["inputSchema"], &mut Vec::new(), &mut found);
            let name = tool["name"].as_str().filter(|_| !found.is_empty())?;
            Some((name.to_owned(), found))
        };
        Self(tools.iter().filter_map(of_tool).collect())
    }

    /// `params` are those of `tools/call`.
    pub fn of_call(&self, params: &Map<String, Value>) -> Vec<(String, String)> {
        let with_value = |header: &ParamHeader| {
            let mut path = header.path.iter();
            let text = match path.try_fold(params.get("arguments")?, |it, name| it.get(name))? {
                Value::String(text) => encoded(text),
                plain @ (Value::Number(_) | Value::Bool(_)) => plain.to_string(),
                _ => return None,
            };
            Some((header.name.clone(), text))
        };
        let tool = params.get("name").and_then(Value::as_str);
        let headers = tool.and_then(|tool| self.0.get(tool)).into_iter();
        headers.flatten().filter_map(with_value).collect()
    }
}

fn find_marked<'a>(schema: &'a Value, path: &mut Vec<&'a str>, found: &mut Vec<ParamHeader>) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        path.push(name);
        if let Some(mark) = property["x-mcp-header"].as_str()
            && HeaderName::try_from(mark).is_ok()
            && found.len() < MAX_PARAM_HEADERS
        {
            found.push(ParamHeader {
                name: format!("mcp-param-{mark}"),
                path: path.iter().map(|name| name.to_string()).collect(),
            });
        }
        find_marked(property, path, found);
        path.pop();
    }
}

/// Returns `Mcp-Method`, `Mcp-Name` and each `Mcp-Param-*`.
pub fn of_modern(request: &Request) -> Vec<(String, String)> {
    let mut headers = request.headers.clone();
    headers.push(("mcp-method".into(), request.method.into()));
    let name = match request.method {
        "tools/call" | "prompts/get" => request.params.get("name"),
        "resources/read" => request.params.get("uri"),
        _ => None,
    };
    if let Some(name) = name.and_then(Value::as_str) {
        headers.push(("mcp-name".into(), encoded(name)));
    }
    headers
}

/// Wraps a text that would not arrive unchanged as the value of a header.
fn encoded(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && !text.starts_with("=?base64?");
    if is_plain {
        text.into()
    } else {
        format!("=?base64?{}?=", BASE64_STANDARD.encode(text))
    }
}
