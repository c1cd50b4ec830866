//! The SDK's queue of spans, which one thread exports in batches. A call never waits for it.
//!
//! The SDK drops a span silently when its queue is full. So the spans are counted here, as they enter
//! and leave it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use opentelemetry::Context;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{
    BatchConfigBuilder, BatchSpanProcessor, Span, SpanData, SpanExporter, SpanProcessor,
};

use super::losses::Losses;
use super::settings::Settings;

#[derive(Debug)]
pub struct Queue {
    batches: BatchSpanProcessor,
    /// How many more spans fit.
    room: Arc<AtomicUsize>,
    losses: Arc<Losses>,
}

/// Gives the queue its room back when a batch leaves it.
#[derive(Debug)]
struct Outlet<E> {
    exporter: E,
    room: Arc<AtomicUsize>,
}

impl Queue {
    pub fn new(
        exporter: impl SpanExporter + 'static,
        settings: &Settings,
        losses: Arc<Losses>,
    ) -> Self {
        let config = BatchConfigBuilder::default()
            .with_max_queue_size(settings.queue_size)
            .with_max_export_batch_size(settings.batch_size.min(settings.queue_size))
            .with_scheduled_delay(settings.batch_delay);
        let room = Arc::new(AtomicUsize::new(settings.queue_size));
        let outlet = Outlet {
            exporter,
            room: room.clone(),
        };
        Self {
            batches: BatchSpanProcessor::new(outlet, config.build()),
            room,
            losses,
        }
    }
}

impl SpanProcessor for Queue {
    fn on_start(&self, span: &mut Span, cx: &Context) {
        self.batches.on_start(span, cx);
    }

    fn on_end(&self, span: SpanData) {
        let take_one = |room: usize| room.checked_sub(1);
        match self.room.try_update(Relaxed, Relaxed, take_one) {
            Ok(_) => self.batches.on_end(span),
            Err(_) => self.losses.note_loss(
                "the collector takes them too slowly, and the queue of \
                 OTEL_BSP_MAX_QUEUE_SIZE is full",
            ),
        }
    }

    fn force_flush(&self) -> OTelSdkResult {
        self.batches.force_flush()
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.batches.shutdown_with_timeout(timeout)
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.batches.set_resource(resource);
    }
}

impl<E: SpanExporter> SpanExporter for Outlet<E> {
    fn export(&self, batch: Vec<SpanData>) -> impl Future<Output = OTelSdkResult> + Send {
        self.room.fetch_add(batch.len(), Relaxed);
        self.exporter.export(batch)
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.exporter.set_resource(resource);
    }
}
