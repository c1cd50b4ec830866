//! Runs a reading route, through the cache if it has one.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use serde_json::{Value, json};

use super::{Context, handler};
use crate::cache::CachedReply;
use crate::call::{Failure, Reply};
use crate::handlers::Call;
use crate::plan::{ConsoleTask, Digest, digest};

pub async fn run(cx: &mut Context<'_>, call: &Call<'_>) -> Result<Reply, Failure> {
    let Call {
        snapshot, route, ..
    } = call;
    let run_handler = async || handler::run(call).await.map(|output| output.reply);
    let Some(lifetime) = route.cache else {
        let reply = run_handler().await?;
        cx.record.comment.clone_from(&reply.summary);
        if is_export(call) {
            // An export is journalled before it is sent. This is boxed, so that the future of other
            // reads stays small.
            Box::pin(cx.record.store_success()).await?;
        }
        return Ok(reply);
    };
    // The expiry and the generation are taken before the read. If a write ends during the read, the
    // cached reply is then already stale.
    let expires = Instant::now() + lifetime;
    let Some(generation) = generation(call).await else {
        return run_handler().await;
    };
    let key = cache_key(call);
    if let Some(reply) = snapshot.cache.get(&key, &generation) {
        snapshot.state.metrics.cache_hits.fetch_add(1, Relaxed);
        cx.record.comment = Some("from the cache".into());
        return Ok(reply);
    }
    let reply = run_handler().await?;
    if !reply.is_error() {
        // The body is copied, because its buffer may be twice as large as its contents.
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

fn cache_key(call: &Call) -> Digest {
    let caller = call.caller;
    let rights = format!("{:?}", caller.rights);
    digest(
        Value::Array(vec![
            call.identity(),
            json!([caller.name, caller.attributes, rights, call.max_result]),
        ])
        .to_string(),
    )
}

/// Whether the call exports the journal. Paging back through the journal gives as much as its CSV
/// does. The latest page does not count, because the console refreshes it often.
fn is_export(call: &Call) -> bool {
    let Call {
        route,
        args,
        caller,
        ..
    } = call;
    match route.console_task() {
        Some(ConsoleTask::JournalCsv) => true,
        Some(ConsoleTask::Journal) => {
            caller.rights.can_see_all_events() && route.argument(args, "until").is_some()
        }
        _ => false,
    }
}

/// Returns a value that changes at each write to the route's sources. Returns `None` while a write
/// could go unnoticed.
async fn generation(call: &Call<'_>) -> Option<String> {
    let Call {
        snapshot, route, ..
    } = call;
    let mut generation = String::new();
    for (source, traffic) in &snapshot.traffic[route.id] {
        generation += &format!("{} ", traffic.write_count()?);
        if let Some(redis) = snapshot.state.redis() {
            let shared_writes = redis.generation(snapshot.plan.source_name(*source)).await?;
            generation += &format!("{shared_writes} ");
        }
    }
    Some(generation)
}
