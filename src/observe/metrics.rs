//! The metrics that `GET /metrics` returns, in Prometheus's text format.

use std::fmt::{Display, Write as _};
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use dashmap::DashMap;

/// The upper bounds of the duration histogram's buckets, in seconds.
const BUCKET_BOUNDS: [f64; 11] = [
    0.0005,
    0.001,
    0.005,
    0.01,
    0.05,
    0.1,
    0.5,
    1.0,
    5.0,
    30.0,
    f64::INFINITY,
];

/// The counters that the gateway keeps only for its metrics.
#[derive(Default)]
pub struct Metrics {
    /// Keyed by the route's key. That comes from the map, so a caller cannot add entries.
    routes: DashMap<String, RouteMetrics>,
    pub reloads: AtomicU64,
    pub refused_reloads: AtomicU64,
    pub cache_hits: AtomicU64,
    pub questions: AtomicU64,
}

#[derive(Clone, Default)]
struct RouteMetrics {
    outcomes: Vec<(&'static str, u64)>,
    /// For each of `BUCKET_BOUNDS`, how many calls took no longer than that.
    buckets: [u64; BUCKET_BOUNDS.len()],
    seconds: f64,
}

impl Metrics {
    /// Counts one call to a route.
    pub fn count(&self, route: &str, outcome: &'static str, duration: Duration) {
        let mut calls = self
            .routes
            .get_mut(route)
            .unwrap_or_else(|| self.routes.entry(route.into()).or_default());
        match calls
            .outcomes
            .iter_mut()
            .find(|(known, _)| *known == outcome)
        {
            Some((_, count)) => *count += 1,
            None => calls.outcomes.push((outcome, 1)),
        }
        let seconds = duration.as_secs_f64();
        calls.seconds += seconds;
        for (count, bound) in calls.buckets.iter_mut().zip(BUCKET_BOUNDS) {
            if seconds <= bound {
                *count += 1;
            }
        }
    }

    /// Writes the count and the durations of the calls to each route.
    pub fn write_calls(&self, page: &mut MetricsPage) {
        let mut routes: Vec<_> = self
            .routes
            .iter()
            .map(|calls| (calls.key().clone(), calls.clone()))
            .collect();
        routes.sort_by(|(one, _), (other, _)| one.cmp(other));

        page.family("calls_total", "counter", "Requests, by route and outcome");
        for (route, calls) in &routes {
            for (outcome, count) in &calls.outcomes {
                page.sample("", &[("route", route), ("outcome", outcome)], count);
            }
        }
        page.family(
            "call_duration_seconds",
            "histogram",
            "How long requests took",
        );
        for (route, calls) in &routes {
            for (bound, count) in BUCKET_BOUNDS.iter().zip(calls.buckets) {
                let bound = bound.to_string().replace("inf", "+Inf");
                page.sample("_bucket", &[("route", route), ("le", &bound)], count);
            }
            page.sample("_sum", &[("route", route)], calls.seconds);
            let total = calls.buckets[BUCKET_BOUNDS.len() - 1];
            page.sample("_count", &[("route", route)], total);
        }
    }
}

/// A response in Prometheus's text format.
#[derive(Default)]
pub struct MetricsPage {
    pub text: String,
    family: String,
}

impl MetricsPage {
    /// Starts a metric family. The samples that follow belong to it.
    pub fn family(&mut self, name: &str, kind: &str, help: &str) {
        self.family = format!("routegate_{name}");
        let _ = writeln!(
            self.text,
            "# HELP {0} {help}\n# TYPE {0} {kind}",
            self.family
        );
    }

    /// Adds a sample, whose name is the current family's name followed by `suffix`.
    pub fn sample(&mut self, suffix: &str, labels: &[(&str, &str)], value: impl Display) {
        let escape = |text: &str| {
            text.replace('\\', "\\\\")
                .replace('"', "\\\"")
                .replace('\n', "\\n")
        };
        let labels: Vec<_> = labels
            .iter()
            .map(|(name, text)| format!("{name}=\"{}\"", escape(text)))
            .collect();
        let labels = if labels.is_empty() {
            String::new()
        } else {
            format!("{{{}}}", labels.join(","))
        };
        let _ = writeln!(self.text, "{}{suffix}{labels} {value}", self.family);
    }
}
