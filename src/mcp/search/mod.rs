//! Search mode: a few tools that find, describe and call all the others.
//!
//! Reading and writing have a tool each, so that a client can approve the one and ask about the other.

use std::borrow::Cow;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::error::{RpcError, echo};
use super::invoke::Sent;
use super::{Exchange, MethodResult, envelope, tool_call};
use crate::call::{Language, phrase};
use crate::pipeline::Context;
use crate::plan::{Plan, Publication, PublicationKind, Route, Schema};

const USUAL_LIMIT: usize = 10;
const LONGEST_SUMMARY: usize = 200;

static DESCRIPTORS: LazyLock<Vec<Value>> =
    LazyLock::new(|| serde_yaml::from_str(include_str!("tools.yaml")).expect("it is valid YAML"));
static SCHEMAS: LazyLock<Vec<Schema>> = LazyLock::new(|| {
    let closed = |descriptor: &Value| {
        let mut json = descriptor["inputSchema"].clone();
        json["additionalProperties"] = false.into();
        Schema::new(json).expect("it is a valid schema")
    };
    DESCRIPTORS.iter().map(closed).collect()
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Search,
    Describe,
    CallReading,
    CallWriting,
}

/// The JSON array that stands in for the caller's tools.
pub fn list(has_writing_tool: bool) -> String {
    json!(DESCRIPTORS[..Tool::CallWriting as usize + usize::from(has_writing_tool)]).to_string()
}

impl Tool {
    pub fn named(name: &str) -> Option<Self> {
        [
            Self::Search,
            Self::Describe,
            Self::CallReading,
            Self::CallWriting,
        ]
        .into_iter()
        .find(|tool| tool.name() == name)
    }

    fn name(self) -> &'static str {
        [
            "search_tools",
            "describe_tool",
            "call_read_tool",
            "call_write_tool",
        ][self as usize]
    }

    fn calling(route: &Route) -> Self {
        if route.writes {
            Self::CallWriting
        } else {
            Self::CallReading
        }
    }

    pub async fn answer(
        self,
        cx: &mut Context<'_>,
        exchange: &Exchange<'_>,
        out: &mut Vec<u8>,
    ) -> Result<MethodResult, RpcError> {
        let (snapshot, raw) = (cx.snapshot, exchange.request.params.arguments);
        cx.entry.tool = Some(self.name().into());
        let answer = match self.checked(envelope::field(raw, "arguments")?, &snapshot.plan) {
            Err(refusal) => Err(refusal),
            Ok(arguments) if self == Self::Search => Ok(search(cx, exchange, &arguments)),
            Ok(arguments) => {
                match self.target(
                    &snapshot.plan,
                    exchange,
                    arguments["name"].as_str().unwrap_or_default(),
                ) {
                    Ok((_, tool)) if self == Self::Describe => Ok(tool.descriptor.clone()),
                    Ok(tool) => {
                        return tool_call::run(
                            cx,
                            exchange,
                            tool,
                            Sent::Json(&inner_arguments(raw)?),
                            out,
                        )
                        .await;
                    }
                    Err(refusal) => Err(refusal),
                }
            }
        };
        match answer {
            Ok(text) => tool_call::write_plain(&text, false, out),
            Err((code, text)) => {
                cx.entry.conclude(code);
                tool_call::write_plain(&format!("{code}: {text}"), true, out);
                cx.entry.comment = Some(text);
            }
        }
        Ok(MethodResult::Complete)
    }

    fn checked(self, mut arguments: Map<String, Value>, plan: &Plan) -> Result<Value, Refusal> {
        arguments.retain(|name, value| {
            // Models often send an object or a number as its text.
            if let Some(meant) = value
                .as_str()
                .filter(|_| name == "arguments" || name == "limit")
                .and_then(|text| text.parse().ok())
            {
                *value = meant;
            }
            !value.is_null() && !plan.mcp.ignore_arguments.contains(name)
        });
        let arguments = arguments.into();
        let fault = SCHEMAS[self as usize].validator.validate(&arguments).err();
        let fault = fault.map(|fault| {
            format!(
                "`{}` {}",
                fault.instance_path(),
                echo(&fault.masked().to_string())
            )
        });
        fault.map_or(Ok(arguments), |fault| {
            Err(("INVALID_ARGUMENT", fault.trim_start_matches("`` ").into()))
        })
    }

    /// A tool that the caller may not use is told of as one that does not exist.
    fn target<'p>(
        self,
        plan: &'p Plan,
        exchange: &Exchange,
        name: &str,
    ) -> Result<(&'p Route, &'p Publication), Refusal> {
        let language = plan.project.language;
        let found = exchange.view.find(plan, PublicationKind::Tool, name);
        match found.filter(|(route, _)| route.allows(&exchange.caller.rights)) {
            None => Err(("NOT_FOUND", no_such_tool(echo(name), language))),
            Some((route, _)) if self != Self::Describe && self != Self::calling(route) => {
                let right = Self::calling(route).name();
                let text = phrase!(
                    language,
                    "Call `{name}` with {right}.",
                    "Вызовите `{name}` через {right}."
                );
                Err(("INVALID_ARGUMENT", text))
            }
            Some(tool) => Ok(tool),
        }
    }
}

/// An error's code and text.
type Refusal = (&'static str, String);

fn no_such_tool(name: &str, language: Language) -> String {
    phrase!(
        language,
        "You have no tool `{name}`. Use search_tools.",
        "У вас нет инструмента `{name}`. Используйте search_tools."
    )
}

fn search(cx: &Context, exchange: &Exchange, arguments: &Value) -> String {
    let plan = &cx.snapshot.plan;
    let limit = arguments["limit"]
        .as_f64()
        .map_or(USUAL_LIMIT, |limit| limit as usize);
    let ranked = cx
        .snapshot
        .tool_index()
        .ranked(arguments["query"].as_str().unwrap_or_default())
        .map(|id| plan.route(id));
    let usable = ranked.filter(|route| {
        plan.is_in_toolset(route, exchange.view.toolset) && route.allows(&exchange.caller.rights)
    });
    let summary = |route: &Route| {
        let tool = route.tool()?;
        let opening = &tool.description[..tool.description.floor_char_boundary(LONGEST_SUMMARY)];
        Some(
            json!({ "name": tool.code, "description": opening, "call_with": Tool::calling(route).name() }),
        )
    };
    json!({ "tools": usable.take(limit).filter_map(summary).collect::<Value>() }).to_string()
}

/// As they were sent, so that the tool's own checks see every digit.
fn inner_arguments(outer: Option<&RawValue>) -> Result<Cow<'_, str>, RpcError> {
    #[derive(Deserialize)]
    struct Outer<'a> {
        #[serde(borrow)]
        arguments: Option<&'a RawValue>,
    }
    let Outer { arguments } = envelope::field(outer, "arguments")?;
    Ok(arguments.map_or("{}".into(), |json| {
        envelope::text(json).unwrap_or(json.get().into())
    }))
}
