//! Exports the spans to an OpenTelemetry collector, if the environment names one.

mod collector;
mod losses;
mod queue;
mod settings;

use std::sync::Arc;
use std::time::Duration;

use opentelemetry::trace::TracerProvider;
use opentelemetry::{InstrumentationScope, KeyValue};
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;

use self::collector::Collector;
use self::losses::Losses;
use self::queue::Queue;
use self::settings::Settings;
use super::Log;
use crate::trace::{self, key};

const NAME: &str = env!("CARGO_PKG_NAME");
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// How long a process that is stopping waits for its last spans to be exported.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

/// Dropping this exports the spans that still wait.
pub struct Traces(SdkTracerProvider);

impl Traces {
    /// Returns `None` if traces are off. A setting that cannot be used never stops the gateway.
    pub fn start(log: &Arc<Log>) -> Option<Self> {
        let started = Settings::read(log).transpose()?;
        started
            .and_then(|settings| Self::with_settings(&settings, log))
            .inspect_err(|cause| log.warn(&format!("traces are off: {cause}")))
            .ok()
    }

    fn with_settings(settings: &Settings, log: &Arc<Log>) -> Result<Self, String> {
        let losses = Arc::new(Losses::new(log.clone()));
        // The exporter's error could repeat a secret.
        let exporter = SpanExporter::builder()
            .with_http()
            .with_http_client(Collector::new(settings, losses.clone())?)
            .with_protocol(Protocol::HttpBinary)
            .with_endpoint(settings.endpoint.as_str())
            .with_timeout(settings.timeout)
            .build()
            .map_err(|_| "the exporter cannot use this endpoint")?;
        // The provider reads the limits of a span by itself.
        let provider = SdkTracerProvider::builder()
            .with_sampler(settings.sampler.clone())
            .with_resource(resource(settings))
            .with_span_processor(Queue::new(exporter, settings, losses))
            .build();
        let scope = InstrumentationScope::builder(NAME).with_version(VERSION);
        trace::enable(
            provider.tracer_with_scope(scope.build()),
            settings.propagates,
        );
        let origin = settings.endpoint.origin().ascii_serialization();
        log.notice(&format!("traces go to {origin}"));
        Ok(Self(provider))
    }
}

impl Drop for Traces {
    fn drop(&mut self) {
        let _ = self.0.shutdown_with_timeout(FLUSH_TIMEOUT);
    }
}

/// Adds the gateway's name and version to what the environment says, unless it gives others.
fn resource(settings: &Settings) -> Resource {
    let defaults = [(key::SERVICE_NAME, NAME), (key::SERVICE_VERSION, VERSION)];
    let given = settings.resource.iter().cloned();
    Resource::builder()
        .with_attributes(defaults.map(|(name, value)| KeyValue::new(name, value)))
        .with_attributes(given.map(|(name, value)| KeyValue::new(name, value)))
        .build()
}
