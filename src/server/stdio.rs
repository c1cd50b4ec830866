//! Serves MCP to one user over standard input and output, with one message on each line.

use std::collections::HashMap;
use std::io::{self, BufRead, Read, Write};
use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::{AbortHandle, JoinSet, LocalSet};

use super::shutdown::stop_requested;
use crate::call::Failure;
use crate::mcp::{self, Event, MessageKind, Response, ViewChoice};
use crate::pipeline::{self, Context};
use crate::plan::{Caller, Origin, Route};
use crate::runtime::{LiveSnapshot, Snapshot};

/// A further request waits for a permit, and no more input is read meanwhile.
const MAX_CONCURRENT_REQUESTS: usize = 64;

/// The state that all messages of the one client share.
struct Session {
    live: Arc<LiveSnapshot>,
    user: String,
    choice: ViewChoice,
    output: mpsc::Sender<Vec<u8>>,
}

/// A message, or the reason why it could not be read.
type InputLine = Result<Vec<u8>, Failure>;

/// Serves until standard input ends, standard output closes or the process is asked to stop.
pub fn serve(live: Arc<LiveSnapshot>, user: String, choice: ViewChoice) -> io::Result<()> {
    let (lines, input) = mpsc::channel(1);
    let (output, responses) = mpsc::channel(1);
    let session = Session {
        live: live.clone(),
        user: user.clone(),
        choice,
        output,
    };
    std::thread::spawn(move || read_lines(&lines, || max_line_bytes(&live.snapshot(), &user)));
    let writer = std::thread::spawn(move || write_lines(responses));
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    LocalSet::new().block_on(&runtime, Rc::new(session).run(input))?;
    let _ = writer.join();
    Ok(())
}

impl Session {
    async fn run(self: Rc<Self>, mut input: mpsc::Receiver<InputLine>) -> io::Result<()> {
        let mut tasks = JoinSet::new();
        let mut running = HashMap::<String, AbortHandle>::new();
        let permits = Arc::new(Semaphore::new(MAX_CONCURRENT_REQUESTS));
        let stop = stop_requested()?;
        let reading = async {
            while let Some(line) = input.recv().await {
                while tasks.try_join_next().is_some() {}
                running.retain(|_, task| !task.is_finished());
                let id = match line
                    .as_deref()
                    .map_or(MessageKind::Other, mcp::message_kind)
                {
                    MessageKind::Cancellation(id) => {
                        if let Some(task) = running.remove(&id) {
                            task.abort();
                        }
                        continue;
                    }
                    MessageKind::Request(id) => Some(id),
                    MessageKind::Other => None,
                };
                let Ok(permit) = permits.clone().acquire_owned().await else {
                    break;
                };
                let task = tasks.spawn_local(self.clone().handle_line(line, permit));
                if let Some(id) = id {
                    running.insert(id, task);
                }
            }
        };
        tokio::select! {
            () = reading => {}
            () = stop => {}
            () = self.output.closed() => {}
        }
        self.live.stop();
        while tasks.join_next().await.is_some() {}
        Ok(())
    }

    async fn handle_line(self: Rc<Self>, line: InputLine, permit: OwnedSemaphorePermit) {
        let mut subscription = match self.respond(line).await {
            Response::Complete { body, .. } if body.is_empty() => return,
            Response::Complete { body, .. } => {
                let _ = self.output.send(body.pieces().flatten().collect()).await;
                return;
            }
            Response::Stream(subscription) => subscription,
        };
        // A subscription can stay open for a long time, so it does not keep its permit.
        drop(permit);
        while let Some(event) = subscription
            .next(&self.live, async |snapshot| {
                self.recheck_access(snapshot).await
            })
            .await
        {
            if let Event::Message(json) = event {
                let _ = self.output.send(json).await;
            }
        }
    }

    async fn respond(&self, line: InputLine) -> Response {
        let snapshot = self.live.snapshot();
        let mut cx = Context::new(&snapshot, Origin::Absent, None);
        let (message, read_result) = match line {
            Ok(message) => (message, Ok(())),
            Err(failure) => (Vec::new(), Err(failure)),
        };
        let served = async {
            let endpoint = self.sign_in(&mut cx)?;
            let admission = pipeline::admit(&mut cx, endpoint).await?;
            read_result?;
            let client = mcp::Client {
                caller: &admission.caller,
                choice: &self.choice,
                headers: None,
            };
            mcp::serve(&mut cx, &client, &message).await
        };
        let result = served.await;
        cx.record.end(&result);
        result.unwrap_or_else(|failure| Response::Complete {
            status: failure.status(),
            body: mcp::failure_response(&message, &failure, snapshot.plan.project.language).into(),
        })
    }

    async fn recheck_access(&self, snapshot: &Arc<Snapshot>) -> Option<Arc<Caller>> {
        let mut cx = Context::new(snapshot, Origin::Absent, None);
        cx.record.is_silent = true;
        let endpoint = self.sign_in(&mut cx).ok()?;
        pipeline::check_access(&mut cx, endpoint).await.ok()
    }

    /// Signs the user in with the rights that the current map gives them, and returns the
    /// endpoint's route.
    fn sign_in<'a>(&self, cx: &mut Context<'a>) -> Result<&'a Route, Failure> {
        let plan = &cx.snapshot.plan;
        cx.record.request = "stdio".into();
        let user = plan.user(&self.user).ok_or(Failure::Forbidden)?;
        cx.record.caller = Some(user.caller.clone());
        plan.served_endpoint().ok_or(Failure::NoRoute)
    }
}

fn max_line_bytes(Snapshot { plan, .. }: &Snapshot, user: &str) -> usize {
    match (plan.served_endpoint(), plan.user(user)) {
        (Some(endpoint), Some(user)) => plan.limits_for(endpoint, &user.caller).max_body,
        _ => plan.limits.max_body,
    }
}

fn read_lines(lines: &mpsc::Sender<InputLine>, max_bytes: impl Fn() -> usize) -> io::Result<()> {
    let mut input = io::stdin().lock();
    while !input.fill_buf()?.is_empty() {
        let mut line = Vec::new();
        let limit = max_bytes();
        input
            .by_ref()
            .take(limit as u64 + 1)
            .read_until(b'\n', &mut line)?;
        let line = if line.len() > limit && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            Err(Failure::BodyTooLarge { limit })
        } else if line.trim_ascii().is_empty() {
            continue;
        } else {
            Ok(line)
        };
        lines.blocking_send(line).map_err(io::Error::other)?;
    }
    Ok(())
}

fn write_lines(mut responses: mpsc::Receiver<Vec<u8>>) -> io::Result<()> {
    while let Some(mut response) = responses.blocking_recv() {
        // A line break would end the message. In JSON it can occur only between tokens, so it is
        // safe to remove.
        response.retain(|byte| !matches!(byte, b'\n' | b'\r'));
        response.push(b'\n');
        io::stdout().write_all(&response)?;
    }
    Ok(())
}
