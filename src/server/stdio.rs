//! Serves MCP to one user over standard input and output, with one message on each line.

use std::collections::HashMap;
use std::io::{self, BufRead, Read, Write};
use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::{AbortHandle, JoinSet, LocalSet};

use super::shutdown::stop_requested;
use crate::call::Failure;
use crate::mcp::{
    self, Event, FollowUp, MessageKind, Outbox, Response, Session, Subscription, Transport,
    ViewChoice,
};
use crate::pipeline::{self, Admission, Context};
use crate::plan::{Origin, Route};
use crate::runtime::{LiveSnapshot, Snapshot};

/// A further request waits in a queue. Input is still read, so answers and cancellations arrive.
const MAX_CONCURRENT_REQUESTS: usize = 64;
/// When the queue is this large, no more input is read until a request has left it.
const MAX_QUEUED_BYTES: usize = 16 << 20;
/// A shorter line counts as this long, for the task that it waits in.
const MIN_LINE_BYTES: usize = 16 << 10;
const MAX_QUEUED_OUTPUTS: usize = 16;

/// The state that all messages of the one client share.
struct Connection {
    live: Arc<LiveSnapshot>,
    user: String,
    choice: ViewChoice,
    output: Outbox,
    permits: Arc<Semaphore>,
}

/// A message, or the reason why it could not be read.
type InputLine = Result<Vec<u8>, Failure>;

/// Serves until standard input ends, standard output closes or the process is asked to stop.
pub fn serve(live: Arc<LiveSnapshot>, user: String, choice: ViewChoice) -> io::Result<()> {
    let (lines, input) = mpsc::channel(1);
    let (output, responses) = mpsc::channel(MAX_QUEUED_OUTPUTS);
    let connection = Connection {
        live: live.clone(),
        user: user.clone(),
        choice,
        output,
        permits: Arc::new(Semaphore::new(MAX_CONCURRENT_REQUESTS)),
    };
    std::thread::spawn(move || read_lines(&lines, || max_line_bytes(&live.snapshot(), &user)));
    let writer = std::thread::spawn(move || write_lines(responses));
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    LocalSet::new().block_on(&runtime, Rc::new(connection).run(input))?;
    let _ = writer.join();
    Ok(())
}

impl Connection {
    async fn run(self: Rc<Self>, input: mpsc::Receiver<InputLine>) -> io::Result<()> {
        let mut tasks = JoinSet::new();
        let stop = stop_requested()?;
        // The requests in the queue are served only if the input has ended by itself.
        tokio::select! {
            () = self.read(input, &mut tasks) => {}
            () = stop => self.permits.close(),
            () = self.output.closed() => self.permits.close(),
        }
        self.live.stop();
        while tasks.join_next().await.is_some() {}
        Ok(())
    }

    async fn read(self: &Rc<Self>, mut input: mpsc::Receiver<InputLine>, tasks: &mut JoinSet<()>) {
        // A client may give one id to several requests.
        let mut running = HashMap::<String, Vec<AbortHandle>>::new();
        let queue = Arc::new(Semaphore::new(MAX_QUEUED_BYTES));
        let mut session = None;
        let mut has_sent_initialize = false;
        let mut is_subscribed = false;
        while let Some(line) = input.recv().await {
            while tasks.try_join_next().is_some() {}
            if running.len() == running.capacity() {
                running.retain(|_, same_id| !same_id.iter().all(AbortHandle::is_finished));
            }
            let (kind, follow_ups) = mcp::message_kind(line.as_deref().unwrap_or_default());
            for follow_up in follow_ups {
                match (follow_up, &session) {
                    (FollowUp::Cancellation(id), _) => {
                        let same_id = running.remove(id.get()).unwrap_or_default();
                        same_id.iter().for_each(AbortHandle::abort);
                    }
                    (FollowUp::Answer { id, result }, Some(session)) => {
                        mcp::deliver_answer(&self.live.snapshot().state, session, id, result);
                    }
                    (FollowUp::Answer { .. }, None) => {}
                }
            }
            let mut id = None;
            match kind {
                MessageKind::FollowUp => continue,
                MessageKind::Initialize(declared) => {
                    session = declared;
                    has_sent_initialize = true;
                }
                // A client that leaves the handshake unfinished may expect one line for each request.
                MessageKind::Initialized if has_sent_initialize && !is_subscribed => {
                    let subscription = Subscription::after_handshake(&**self, &self.choice).await;
                    if let Some(subscription) = subscription {
                        is_subscribed = true;
                        let this = self.clone();
                        tasks.spawn_local(async move { this.send_events(subscription).await });
                    }
                }
                MessageKind::Request(request_id) => id = Some(request_id),
                MessageKind::Initialized | MessageKind::Other => {}
            }
            let size = line.as_ref().map_or(0, Vec::len);
            let size = size.clamp(MIN_LINE_BYTES, MAX_QUEUED_BYTES) as u32;
            let Ok(place) = queue.clone().acquire_many_owned(size).await else {
                break;
            };
            let task = tasks.spawn_local(self.clone().handle_line(line, session.clone(), place));
            if let Some(id) = id {
                let same_id = running.entry(id).or_default();
                same_id.retain(|task| !task.is_finished());
                same_id.push(task);
            }
        }
    }

    async fn handle_line(
        self: Rc<Self>,
        line: InputLine,
        session: Option<Session>,
        place_in_queue: OwnedSemaphorePermit,
    ) {
        let Ok(permit) = self.permits.clone().acquire_owned().await else {
            return;
        };
        drop(place_in_queue);
        // This is boxed, so that a task in the queue stays small.
        let (response, admission) = Box::pin(self.respond(line, session.as_ref())).await;
        match response {
            Response::Complete { body, .. } | Response::NewSession { body, .. } => {
                drop(admission);
                if !body.is_empty() {
                    let _ = self.output.send(body.into_vec()).await;
                }
            }
            Response::Conversation(call) => {
                let mut permit = Some(permit);
                let mut admission = admission;
                let release = || drop((permit.take(), admission.take()));
                let ending = Box::pin(call.run(&*self, &self.output, release)).await;
                drop(admission);
                let _ = self.output.send(ending.body.into_vec()).await;
            }
            Response::Stream(subscription) => {
                // A subscription can stay open for a long time, so it does not keep its permits.
                drop((permit, admission));
                self.send_events(*subscription).await;
            }
        }
    }

    async fn send_events(&self, mut subscription: Subscription) {
        while let Some(event) = subscription.next(self).await {
            if let Event::Message(json) = event {
                let _ = self.output.send(json).await;
            }
        }
    }

    async fn respond(
        &self,
        line: InputLine,
        session: Option<&Session>,
    ) -> (Response, Option<Admission>) {
        let snapshot = self.live.snapshot();
        let mut cx = self.context(&snapshot);
        let (message, read_result) = match line {
            Ok(message) => (message, Ok(())),
            Err(failure) => (Vec::new(), Err(failure)),
        };
        let served = async {
            let endpoint = self.endpoint(&mut cx)?;
            let admission = pipeline::admit(&mut cx, endpoint).await?;
            read_result?;
            let client = mcp::Client {
                caller: &admission.caller,
                choice: &self.choice,
                headers: None,
                session,
            };
            let response = mcp::serve(&mut cx, &client, &message).await?;
            Ok((response, Some(admission)))
        };
        let result = served.await;
        cx.record.end(&result);
        result.unwrap_or_else(|failure| {
            let language = snapshot.plan.project.language;
            let response = Response::Complete {
                status: failure.status(),
                body: mcp::failure_response(&message, &failure, language).into(),
            };
            (response, None)
        })
    }
}

impl Transport for Connection {
    fn live(&self) -> &LiveSnapshot {
        &self.live
    }

    fn context<'a>(&'a self, snapshot: &'a Arc<Snapshot>) -> Context<'a> {
        let mut cx = Context::new(snapshot, Origin::Absent, None);
        cx.record.request = "stdio".into();
        cx
    }

    /// This also signs the user in, with the rights that the current map gives them.
    fn endpoint<'a>(&self, cx: &mut Context<'a>) -> Result<&'a Route, Failure> {
        let plan = &cx.snapshot.plan;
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
    while let Some(response) = responses.blocking_recv() {
        let mut response = mcp::on_one_line(response);
        response.push(b'\n');
        io::stdout().write_all(&response)?;
    }
    Ok(())
}
