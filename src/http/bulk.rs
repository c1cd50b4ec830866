//! Runs the calls that have large bodies on threads of their own.
//!
//! Parsing, checking and copying megabytes takes up to a tenth of a second at each step. On a worker,
//! all of its other connections would wait for that.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use actix_web::rt::System;
use tokio::sync::{mpsc, oneshot};
use tokio::task::spawn_local;

use crate::call::Failure;
use crate::pipeline::Context;
use crate::trace::{self, Span};

/// A shorter body is parsed within about half a millisecond, whatever is in it.
const MAX_WORKER_BYTES: usize = 32 << 10;

/// Takes functions that each start a task.
type Thread = mpsc::UnboundedSender<Box<dyn FnOnce() + Send>>;

/// Large calls get half of the cores, and the rest stay free for small ones.
static THREADS: LazyLock<Vec<Thread>> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    (0..cores.div_ceil(2)).map(|_| start_thread()).collect()
});
static NEXT_THREAD: AtomicUsize = AtomicUsize::new(0);

/// The future of a call is not `Send`, so each thread has a runtime of its own.
fn start_thread() -> Thread {
    let (thread, mut starts): (Thread, _) = mpsc::unbounded_channel();
    let serve = async move {
        while let Some(start) = starts.recv().await {
            start();
        }
    };
    // Without the thread, each large call fails with an internal error.
    let _ = std::thread::Builder::new()
        .name("large calls".into())
        .spawn(|| System::new().block_on(serve));
    thread
}

pub fn is_large(body: &[u8]) -> bool {
    body.len() > MAX_WORKER_BYTES
}

/// Moves the rest of a request to one of the threads, which also records it.
pub async fn finish<T: Send + 'static>(
    cx: &mut Context<'_>,
    rest: impl AsyncFnOnce(&mut Context<'_>) -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    let handover = cx.hand_over();
    let work = async move || {
        let mut cx = handover.context();
        let result = rest(&mut cx).await;
        cx.record.end(&result);
        let route = cx.record.route.map(|route| route.id);
        (result, route, cx.record.retry_after.take())
    };
    let ended = run(work).await;
    let (result, route, retry_after) =
        ended.ok_or_else(|| Failure::internal("the call ended without a response"))?;
    cx.record.route = route.map(|id| cx.snapshot.plan.route(id));
    cx.record.retry_after = retry_after;
    result
}

/// Dropping this cancels the work, as it would on the worker.
pub async fn run<T: Send + 'static>(work: impl AsyncFnOnce() -> T + Send + 'static) -> Option<T> {
    let (mut done, result) = oneshot::channel();
    let thread = &THREADS[NEXT_THREAD.fetch_add(1, Relaxed) % THREADS.len()];
    let span = Span::current();
    let start = move || {
        spawn_local(async move {
            tokio::select! {
                biased;
                result = trace::within(span, work()) => drop(done.send(result)),
                () = done.closed() => {}
            }
        });
    };
    thread.send(Box::new(start)).ok()?;
    result.await.ok()
}
