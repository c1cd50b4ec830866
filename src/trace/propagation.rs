//! Reads and writes W3C Trace Context. Baggage is neither read nor passed on.

use opentelemetry::Context;
use opentelemetry::propagation::{Extractor, Injector, TextMapPropagator};
use opentelemetry::trace::TraceContextExt;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use serde::Serialize;

use super::{Span, TRACING};

pub const TRACEPARENT: &str = "traceparent";
pub const TRACESTATE: &str = "tracestate";

/// The length of `tracestate` that the standard asks everyone to pass on. Each span stores a copy.
const MAX_FIELD_BYTES: usize = 512;

/// The context of a trace, as it travels in headers or in `_meta`.
#[derive(Default, Serialize)]
pub struct Carrier {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tracestate: Option<String>,
}

impl Carrier {
    /// Returns what makes a source's spans the children of the current one.
    #[inline]
    pub fn of_current_span() -> Option<Self> {
        let span = Span::current().filter(|_| propagates())?;
        let mut carrier = Self::default();
        TraceContextPropagator::new().inject_context(&span.0, &mut carrier);
        Some(carrier)
    }

    /// Returns `None` unless a valid parent is named.
    pub(super) fn extract(&self) -> Option<Context> {
        let cx = TraceContextPropagator::new().extract_with_context(&Context::new(), self);
        (propagates() && cx.has_active_span()).then_some(cx)
    }
}

fn propagates() -> bool {
    TRACING.get().is_some_and(|tracing| tracing.propagates)
}

impl Extractor for Carrier {
    /// A caller wrote the value, and it will be a header of the gateway's own requests.
    fn get(&self, key: &str) -> Option<&str> {
        let value = match key {
            TRACEPARENT => self.traceparent.as_deref()?,
            TRACESTATE => self.tracestate.as_deref()?,
            _ => return None,
        };
        let is_printable = |byte| matches!(byte, b'\t' | b' '..=b'~');
        (value.len() <= MAX_FIELD_BYTES && value.bytes().all(is_printable)).then_some(value)
    }

    fn keys(&self) -> Vec<&str> {
        vec![TRACEPARENT, TRACESTATE]
    }
}

impl Injector for Carrier {
    fn set(&mut self, key: &str, value: String) {
        match key {
            TRACEPARENT => self.traceparent = Some(value),
            TRACESTATE if !value.is_empty() => self.tracestate = Some(value),
            _ => {}
        }
    }
}
