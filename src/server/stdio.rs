//! MCP over standard input and output, a message on each line, for one user.

use std::collections::HashMap;
use std::io::{self, BufRead, Read, Write};
use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::{AbortHandle, JoinSet, LocalSet};

use super::signal::stop_requested;
use crate::call::Failure;
use crate::mcp::{self, Event, MessageKind, Response, ViewChoice};
use crate::pipeline::{self, Context};
use crate::plan::{Caller, Origin, Route};
use crate::runtime::{LiveSnapshot, Snapshot};

/// A further request waits for a place, and the input behind it with it.
const MAX_CONCURRENT_REQUESTS: usize = 64;

struct Session {
    live: Arc<LiveSnapshot>,
    user: String,
    choice: ViewChoice,
    output: mpsc::Sender<Vec<u8>>,
}

/// A message, or why it was not read.
type InputLine = Result<Vec<u8>, Failure>;

pub fn serve(live: Arc<LiveSnapshot>, user: String, choice: ViewChoice) -> io::Result<()> {
    let ((lines, input), (output, responses)) = (mpsc::channel(1), mpsc::channel(1));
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
        let (mut tasks, mut running) = (JoinSet::new(), HashMap::<String, AbortHandle>::new());
        let (permits, stop) = (
            Arc::new(Semaphore::new(MAX_CONCURRENT_REQUESTS)),
            stop_requested()?,
        );
        let reading = async {
            while let Some(line) = input.recv().await {
                while tasks.try_join_next().is_some() {}
                running.retain(|_, task| !task.is_finished());
                let id = match line
                    .as_deref()
                    .map_or(MessageKind::Other, mcp::message_kind)
                {
                    MessageKind::Cancellation(id) => {
                        running.remove(&id).inspect(|task| task.abort());
                        continue;
                    }
                    MessageKind::Request(id) => Some(id),
                    MessageKind::Other => None,
                };
                let Ok(permit) = permits.clone().acquire_owned().await else {
                    break;
                };
                let task = tasks.spawn_local(self.clone().handle_line(line, permit));
                running.extend(id.map(|id| (id, task)));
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
                return drop(self.output.send(body.pieces().flatten().collect()).await);
            }
            Response::Stream(subscription) => subscription,
        };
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
        let (message, read_result) = line.map_or_else(
            |failure| (Vec::new(), Err(failure)),
            |message| (message, Ok(())),
        );
        let served = async {
            let endpoint = self.sign_in(&mut cx)?;
            let admitted = pipeline::admit(&mut cx, endpoint).await?;
            read_result?;
            mcp::serve(
                &mut cx,
                &mcp::Client {
                    caller: &admitted.caller,
                    choice: &self.choice,
                    headers: None,
                },
                &message,
            )
            .await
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

    /// Signs the user in, as the map now has them. Returns the endpoint.
    fn sign_in<'a>(&self, cx: &mut Context<'a>) -> Result<&'a Route, Failure> {
        let plan = &cx.snapshot.plan;
        cx.record.request = "stdio".into();
        cx.record.caller = Some(
            plan.user(&self.user)
                .ok_or(Failure::Forbidden)?
                .caller
                .clone(),
        );
        plan.served_endpoint().ok_or(Failure::NoRoute)
    }
}

fn max_line_bytes(Snapshot { plan, .. }: &Snapshot, user: &str) -> usize {
    let limits = plan
        .served_endpoint()
        .zip(plan.user(user))
        .map(|(endpoint, user)| plan.limits_for(endpoint, &user.caller));
    limits.unwrap_or(plan.limits).max_body
}

fn read_lines(lines: &mpsc::Sender<InputLine>, max_bytes: impl Fn() -> usize) -> io::Result<()> {
    let mut input = io::stdin().lock();
    while !input.fill_buf()?.is_empty() {
        let (mut line, limit) = (Vec::new(), max_bytes());
        input
            .by_ref()
            .take(limit as u64 + 1)
            .read_until(b'\n', &mut line)?;
        let line = match line.len() > limit && !line.ends_with(b"\n") {
            true => input
                .skip_until(b'\n')
                .map(|_| Err(Failure::BodyTooLarge { limit }))?,
            false if line.trim_ascii().is_empty() => continue,
            false => Ok(line),
        };
        lines.blocking_send(line).map_err(io::Error::other)?;
    }
    Ok(())
}

fn write_lines(mut responses: mpsc::Receiver<Vec<u8>>) -> io::Result<()> {
    while let Some(mut response) = responses.blocking_recv() {
        // A line break can stand only between tokens, and would end the message.
        response.retain(|byte| !matches!(byte, b'\n' | b'\r'));
        response.push(b'\n');
        io::stdout().write_all(&response)?;
    }
    Ok(())
}
