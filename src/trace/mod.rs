//! The spans of OpenTelemetry traces. `observe` switches them on and exports them.
//!
//! While traces are off, each function here only checks that, and returns `None` or its argument. A
//! span must hold no argument, row, secret or error text, so a failure is recorded by its code.

mod propagation;
mod scope;

pub use self::propagation::{Carrier, TRACEPARENT, TRACESTATE};
pub use self::scope::{carry, run, within};

use std::borrow::Cow;
use std::sync::OnceLock;

pub use opentelemetry::trace::SpanKind;
use opentelemetry::trace::{Link, SpanBuilder, Status, TraceContextExt};
use opentelemetry::{Context, KeyValue, Value};
use opentelemetry_sdk::trace::SdkTracer;

use crate::call::Failure;

/// The names of attributes.
pub mod key {
    pub use opentelemetry_semantic_conventions::attribute::*;

    // The conventions for MCP have moved to a repository that has no crate.
    pub const MCP_METHOD_NAME: &str = "mcp.method.name";
    pub const MCP_PROTOCOL_VERSION: &str = "mcp.protocol.version";
    pub const GEN_AI_OPERATION_NAME: &str = "gen_ai.operation.name";
    pub const GEN_AI_PROMPT_NAME: &str = "gen_ai.prompt.name";
    pub const GEN_AI_TOOL_NAME: &str = "gen_ai.tool.name";

    pub const OUTCOME: &str = "routegate.outcome";
    pub const REQUEST_ID: &str = "routegate.request.id";
    pub const ROUTE: &str = "routegate.route";
    pub const SOURCE: &str = "routegate.source";
    pub const STEP: &str = "routegate.step";
}

/// The conventions' value for a method that is not a known one.
pub const OTHER: &str = "_OTHER";
/// The conventions' type of error for a tool's result with `isError`.
pub const TOOL_ERROR: &str = "tool_error";

static TRACING: OnceLock<Tracing> = OnceLock::new();

struct Tracing {
    tracer: SdkTracer,
    /// Whether the context is read from callers and sent to sources.
    propagates: bool,
}

/// A span ends when its last clone is dropped. It is boxed, so that an `Option` of it is one word.
#[derive(Clone)]
pub struct Span(Box<Context>);

/// How many times the HTTP request that is being sent has been sent before.
struct Resends(u32);

/// Switches traces on for the rest of the process.
pub fn enable(tracer: SdkTracer, propagates: bool) {
    let _ = TRACING.set(Tracing { tracer, propagates });
}

#[inline]
pub fn is_enabled() -> bool {
    TRACING.get().is_some()
}

/// Runs a retry or a redirect, which `count` more requests have come before.
pub fn resend<F: Future>(
    count: u32,
    request: impl FnOnce() -> F,
) -> impl Future<Output = F::Output> {
    let counted = |span: Span| Span(span.0.with_value(Resends(span.resends() + count)).into());
    within(Span::current().map(counted), async { request().await })
}

impl Span {
    /// Returns the span that the running code works for.
    #[inline]
    pub fn current() -> Option<Self> {
        TRACING.get()?;
        Context::map_current(|cx| cx.has_active_span().then(|| Self(cx.clone().into())))
    }

    /// Starts the span of a caller's request. Its parent is the one that the caller names, and the
    /// current span is then only linked.
    pub fn of_request(name: String, caller: &Carrier) -> Option<Self> {
        let current = Context::current();
        let builder = SpanBuilder::from_name(name).with_kind(SpanKind::Server);
        let Some(parent) = caller.extract() else {
            return Self::start(builder, &current);
        };
        let link = current
            .has_active_span()
            .then(|| Link::with_context(current.span().span_context().clone()));
        Self::start(builder.with_links(Vec::from_iter(link)), &parent)
    }

    /// Starts a span under the current one. Work that belongs to no request gets none.
    #[inline]
    pub fn child(kind: SpanKind, name: impl FnOnce() -> String) -> Option<Self> {
        let parent = Self::current()?;
        Self::start(SpanBuilder::from_name(name()).with_kind(kind), &parent.0)
    }

    fn start(builder: SpanBuilder, parent: &Context) -> Option<Self> {
        let span = builder.start_with_context(&TRACING.get()?.tracer, parent);
        Some(Self(parent.with_span(span).into()))
    }

    /// A span that is not sampled records nothing, and only passes its context on.
    pub fn is_recording(&self) -> bool {
        self.0.span().is_recording()
    }

    pub fn set(&self, key: &'static str, value: impl Into<Value>) {
        self.0.span().set_attribute(KeyValue::new(key, value));
    }

    pub fn set_text(&self, key: &'static str, text: &str) {
        self.set(key, text.to_owned());
    }

    /// Marks the span as failed. `class` is a code, and never a message.
    pub fn fail(&self, class: impl Into<Cow<'static, str>>) {
        self.set(key::ERROR_TYPE, class.into());
        self.0.span().set_status(Status::error(""));
    }

    pub fn record<T>(&self, result: &Result<T, Failure>) {
        if let Err(failure) = result {
            self.fail(failure.code());
        }
    }

    /// Names an MCP request, with the tool or the prompt that it is about.
    pub fn describe_mcp(&self, method: &'static str, target: Option<&str>) {
        self.set(key::MCP_METHOD_NAME, method);
        if method == "tools/call" {
            self.set(key::GEN_AI_OPERATION_NAME, "execute_tool");
        }
        let (key, target) = match (method, target) {
            ("tools/call", Some(tool)) => (key::GEN_AI_TOOL_NAME, tool),
            ("prompts/get", Some(prompt)) => (key::GEN_AI_PROMPT_NAME, prompt),
            _ => return,
        };
        self.set_text(key, target);
        self.0.span().update_name(format!("{method} {target}"));
    }

    pub fn trace_id(&self) -> String {
        self.0.span().span_context().trace_id().to_string()
    }

    /// Returns the number that [`resend`] has counted.
    pub fn resends(&self) -> u32 {
        self.0.get().map_or(0, |Resends(count)| *count)
    }
}
