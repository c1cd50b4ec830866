//! Runs a reading route, through the cache if it has one.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use serde_json::json;

use super::{Context, handler};
use crate::cache::CachedReply;
use crate::call::{Failure, Reply};
use crate::handlers::Call;
use crate::plan::{ConsoleTask, digest};

pub async fn run(cx: &mut Context<'_>, call: &Call<'_>) -> Result<Reply, Failure> {
    let Call {
        snapshot,
        route,
        caller,
        ..
    } = call;
    let run_handler = async || handler::run(call).await.map(|handled| handled.reply);
    let Some(lifetime) = route.cache else {
        let reply = run_handler().await?;
        cx.record.comment.clone_from(&reply.summary);
        if is_export(call) {
            // An export is on record before it leaves. Boxed, so that other reads do not carry the room for that.
            Box::pin(cx.record.store_success()).await?;
        }
        return Ok(reply);
    };
    // Both are taken before the read, so a write that ends during it leaves the answer already stale.
    let (expires, Some(generation)) = (Instant::now() + lifetime, generation(call).await) else {
        return run_handler().await;
    };
    let key = digest(
        json!([
            call.identity(),
            caller.name,
            caller.attributes,
            format!("{:?}", caller.rights)
        ])
        .to_string(),
    );
    if let Some(reply) = snapshot.cache.get(&key, &generation) {
        snapshot.state.metrics.cache_hits.fetch_add(1, Relaxed);
        cx.record.comment = Some("from the cache".into());
        return Ok(reply);
    }
    let reply = run_handler().await?;
    if !reply.is_error() {
        // A copy, because the body's own buffer may be twice as large as it is.
        let cached = Reply {
            body: bytes::Bytes::copy_from_slice(&reply.body),
            ..reply.clone()
        };
        snapshot.cache.put(
            key,
            CachedReply {
                reply: cached,
                generation,
                expires,
            },
        );
    }
    Ok(reply)
}

/// Paging back through the journal gives as much as its CSV does. The latest page is only a look, and is often refreshed.
fn is_export(
    Call {
        route,
        args,
        caller,
        ..
    }: &Call,
) -> bool {
    match route.console_task() {
        Some(ConsoleTask::JournalCsv) => true,
        Some(ConsoleTask::Journal) => {
            caller.rights.can_see_all_events() && route.argument(args, "until").is_some()
        }
        _ => false,
    }
}

/// Changes at each write to the route's source. Nothing while a write could pass unnoticed.
async fn generation(call: &Call<'_>) -> Option<String> {
    let local_writes = call.snapshot.traffic[call.route.id]
        .as_ref()
        .map_or(Some(0), |traffic| traffic.write_count())?;
    match call
        .snapshot
        .state
        .redis()
        .zip(call.snapshot.plan.source_of(call.route))
    {
        Some((redis, source)) => Some(format!(
            "{local_writes} {}",
            redis.generation(source).await?
        )),
        None => Some(local_writes.to_string()),
    }
}
