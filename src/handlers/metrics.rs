//! The handler of `GET /metrics`.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::health;
use crate::call::Reply;
use crate::memory::BUDGET;
use crate::observe::MetricsPage;
use crate::runtime::Snapshot;

const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub async fn run(snapshot: &Arc<Snapshot>) -> Reply {
    let sources = health::of_sources(snapshot).await;
    let state = &snapshot.state;
    let mut page = MetricsPage::default();
    state.metrics.write_calls(&mut page);
    page.family("source_up", "gauge", "Whether each source can be reached");
    for (source, health) in sources {
        let name = snapshot.plan.source_name(source);
        page.sample("", &[("source", name)], u8::from(health.is_ok()));
    }
    page.family("pool_connections", "gauge", "Connections to each database");
    for (source, database) in snapshot.plan.databases.iter().zip(&snapshot.databases) {
        let (busy, idle) = database.connections();
        page.sample("", &[("source", &source.name), ("state", "busy")], busy);
        page.sample("", &[("source", &source.name), ("state", "idle")], idle);
    }
    page.family("reloads_total", "counter", "Edits of the map, by outcome");
    page.sample(
        "",
        &[("outcome", "accepted")],
        state.metrics.reloads.load(Relaxed),
    );
    page.sample(
        "",
        &[("outcome", "refused")],
        state.metrics.refused_reloads.load(Relaxed),
    );
    let unlabelled = [
        (
            "last_reload_successful",
            "gauge",
            "0 while the map on disk is refused",
            u64::from(!snapshot.is_stale()),
        ),
        (
            "questions_total",
            "counter",
            "Calls that asked a person",
            state.metrics.questions.load(Relaxed),
        ),
        (
            "cache_hits_total",
            "counter",
            "Answers from the cache",
            state.metrics.cache_hits.load(Relaxed),
        ),
        (
            "cache_bytes",
            "gauge",
            "The size of the cache",
            snapshot.cache.size() as u64,
        ),
        (
            "memory_used_bytes",
            "gauge",
            "What requests and unsent answers hold of the memory budget",
            BUDGET.used() as u64,
        ),
        (
            "memory_budget_bytes",
            "gauge",
            "The size of the memory budget",
            snapshot.plan.memory as u64,
        ),
        (
            "journal_waiting",
            "gauge",
            "Records not yet stored",
            state.journal.pending_records() as u64,
        ),
        (
            "journal_dropped_total",
            "counter",
            "Records lost while the store was away",
            state.journal.dropped.load(Relaxed),
        ),
    ];
    for (name, kind, help, value) in unlabelled {
        page.family(name, kind, help);
        page.sample("", &[], value);
    }
    Reply {
        content_type: CONTENT_TYPE.into(),
        ..Reply::json(page.text)
    }
}
