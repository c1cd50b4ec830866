//! Search mode: a few tools that find, describe and call all the others.
//!
//! One tool calls the reading tools and another calls the writing tools. So a client can allow the
//! first always, and ask its user about the second.

mod arguments;

use std::borrow::Cow;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::error::{RpcError, truncate_for_echo};
use super::invoke::RawArguments;
use super::{Exchange, MethodResult, envelope, tool_call};
use crate::call::{Language, phrase};
use crate::pipeline::Context;
use crate::plan::{Plan, Publication, PublicationKind, Route};

const MAX_SUMMARY_BYTES: usize = 200;

static DESCRIPTORS: LazyLock<Vec<Value>> =
    LazyLock::new(|| serde_yaml::from_str(include_str!("tools.yaml")).expect("it is valid YAML"));

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SearchTool {
    Search,
    Describe,
    CallReading,
    CallWriting,
}

/// Returns the JSON array that is listed instead of the caller's tools.
pub fn list(has_writing_tool: bool) -> String {
    let last = if has_writing_tool {
        SearchTool::CallWriting
    } else {
        SearchTool::CallReading
    };
    json!(DESCRIPTORS[..=last as usize]).to_string()
}

impl SearchTool {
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
        match self {
            Self::Search => "search_tools",
            Self::Describe => "describe_tool",
            Self::CallReading => "call_read_tool",
            Self::CallWriting => "call_write_tool",
        }
    }

    fn for_route(route: &Route) -> Self {
        if route.writes {
            Self::CallWriting
        } else {
            Self::CallReading
        }
    }

    pub async fn call(
        self,
        cx: &mut Context<'_>,
        exchange: &Exchange<'_>,
        out: &mut Vec<u8>,
    ) -> Result<MethodResult, RpcError> {
        let plan = &cx.snapshot.plan;
        let raw = exchange.request.params.arguments;
        cx.record.tool = Some(self.name().into());
        let sent = envelope::field(raw, "arguments")?;
        let arguments = match arguments::check(self, sent, exchange.caller, &plan.mcp) {
            Ok(arguments) => arguments,
            Err(failure) => {
                cx.record.fail(&failure);
                let text = failure.to_tool_text(self.name(), plan.project.language);
                tool_call::write_plain(&text, true, plan, out);
                return Ok(MethodResult::Complete);
            }
        };
        if self == Self::Search {
            tool_call::write_plain(&search(cx, exchange, &arguments), false, plan, out);
            return Ok(MethodResult::Complete);
        }
        let name = arguments["name"].as_str().unwrap_or_default();
        let (route, tool) = match self.find_target(plan, exchange, name) {
            Ok(target) => target,
            Err(refusal) => return Ok(refusal.write(cx, out)),
        };
        if self == Self::Describe {
            tool_call::write_plain(&tool.descriptor, false, plan, out);
            return Ok(MethodResult::Complete);
        }
        let json = inner_arguments(raw)?;
        tool_call::run(cx, exchange, (route, tool), RawArguments::Json(&json), out).await
    }

    /// A tool that the caller may not use is reported as one that does not exist.
    fn find_target<'p>(
        self,
        plan: &'p Plan,
        exchange: &Exchange,
        name: &str,
    ) -> Result<(&'p Route, &'p Publication), Refusal> {
        let language = plan.project.language;
        let found = exchange.view.find(plan, PublicationKind::Tool, name);
        match found.filter(|(route, _)| route.allows(&exchange.caller.rights)) {
            None => Err(Refusal::no_such_tool(truncate_for_echo(name), language)),
            Some((route, _)) if self != Self::Describe && self != Self::for_route(route) => {
                let correct_tool = Self::for_route(route).name();
                let text = phrase!(
                    language,
                    "Call `{name}` with {correct_tool}.",
                    "Вызовите `{name}` через {correct_tool}."
                );
                Err(Refusal::invalid_argument(text))
            }
            Some(tool) => Ok(tool),
        }
    }
}

/// Why one of search mode's own tools declines a call.
struct Refusal {
    code: &'static str,
    text: String,
}

impl Refusal {
    fn invalid_argument(text: String) -> Self {
        Self {
            code: "INVALID_ARGUMENT",
            text,
        }
    }

    fn no_such_tool(name: &str, language: Language) -> Self {
        Self {
            code: "NOT_FOUND",
            text: phrase!(
                language,
                "You have no tool `{name}`. Use search_tools.",
                "У вас нет инструмента `{name}`. Используйте search_tools."
            ),
        }
    }

    /// Writes the refusal as the tool's result, and adds it to the request's record.
    fn write(self, cx: &mut Context, out: &mut Vec<u8>) -> MethodResult {
        cx.record.end_with_code(self.code);
        tool_call::write_plain(
            &format!("{}: {}", self.code, self.text),
            true,
            &cx.snapshot.plan,
            out,
        );
        cx.record.comment = Some(self.text);
        MethodResult::Complete
    }
}

fn search(cx: &Context, exchange: &Exchange, arguments: &Value) -> String {
    let plan = &cx.snapshot.plan;
    let limit = arguments["limit"].as_u64().unwrap_or_default() as usize;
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
        let opening = &tool.description[..tool.description.floor_char_boundary(MAX_SUMMARY_BYTES)];
        let call_with = SearchTool::for_route(route).name();
        Some(json!({ "name": tool.code, "description": opening, "call_with": call_with }))
    };
    json!({ "tools": usable.take(limit).filter_map(summary).collect::<Value>() }).to_string()
}

/// Returns the arguments for the target tool as they were sent, so that its checks see every digit.
fn inner_arguments(outer: Option<&RawValue>) -> Result<Cow<'_, str>, RpcError> {
    #[derive(Deserialize)]
    struct Outer<'a> {
        #[serde(borrow)]
        arguments: Option<&'a RawValue>,
    }
    let Outer { arguments } = envelope::field(outer, "arguments")?;
    let Some(arguments) = arguments else {
        return Ok("{}".into());
    };
    // Models often send an object as its JSON text.
    Ok(envelope::text(arguments).unwrap_or(arguments.get().into()))
}
