//! The calls' side of a child process.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use tokio::sync::{SetOnce, oneshot};

use super::Program;
use super::hang::end_if_hung;
use super::mailbox::{Mailbox, Waiter};
use super::run::run;
use crate::call::{Failure, ProgressSender};
use crate::sources::mcp::message::{self, Request};
use crate::sources::mcp::{Delivery, RequestError, Response, Terms};

pub struct Process {
    source: String,
    mailbox: Arc<Mailbox>,
    /// This is set when nothing is left in the process group.
    gone: Arc<SetOnce<()>>,
}

/// Cancels a call that ends without an answer.
struct Unanswered<'a> {
    mailbox: &'a Mailbox,
    request: Option<&'a Request<'a>>,
}

impl Process {
    /// If the program cannot be started, each request fails with the cause.
    pub fn start(source: &str, program: Arc<Program>, changes: Arc<AtomicU64>) -> Self {
        let process = Self {
            source: source.into(),
            mailbox: Arc::default(),
            gone: Arc::default(),
        };
        let mailbox = process.mailbox.clone();
        let gone = process.gone.clone();
        let thread = std::thread::Builder::new().name("mcp-server".into());
        let spawned = thread.spawn(move || {
            let mut runtime = tokio::runtime::Builder::new_current_thread();
            match runtime.enable_all().build() {
                Ok(runtime) => runtime.block_on(run(&program, &mailbox, &changes)),
                Err(error) => mailbox.end(format!("cannot watch a process: {error}")),
            }
            let _ = gone.set(());
        });
        if let Err(error) = spawned {
            let cause = format!("cannot start a thread: {error}");
            process.mailbox.end(cause);
            let _ = process.gone.set(());
        }
        process
    }

    pub async fn exchange(
        &self,
        request: &Request<'_>,
        terms: Terms<'_>,
    ) -> Result<Response, RequestError> {
        let (answer, mut answered) = oneshot::channel();
        let channel = terms.progress.map(|_| ProgressSender::channel());
        let (progress, updates) = channel.unzip();
        let waiter = Waiter {
            answer,
            progress,
            max_bytes: terms.max_bytes,
            writes: terms.writes,
            is_listing: request.is_listing(),
            outputs_before: self.mailbox.outputs(),
        };
        let line = request.to_json(terms.progress.is_some());
        self.mailbox.post_call(request.id, line, waiter);
        let mut unanswered = Unanswered {
            mailbox: &self.mailbox,
            request: Some(request),
        };
        let waiting = async {
            // The updates end when the waiter is dropped, which is when it has its answer.
            if let (Some(report), Some(mut updates)) = (terms.progress, updates) {
                while let Some(update) = updates.recv().await {
                    report(update);
                }
            }
            Ok((&mut answered).await)
        };
        let failure = match terms.deadline.bound(waiting).await {
            Ok(Ok(response)) => {
                unanswered.request = None;
                let limit = terms.max_bytes;
                let too_large = || terms.after_sending(Failure::ResponseTooLarge { limit });
                return Ok(response.ok_or_else(too_large)?);
            }
            Ok(Err(_)) => {
                let cause = self.ended().await;
                if !unanswered.cancel() {
                    let delivery = Delivery::Unsent;
                    return Err(RequestError::SessionGone { cause, delivery });
                }
                Failure::no_answer(&self.source, cause)
            }
            Err(timeout) if !unanswered.cancel() => return Err(timeout.into()),
            Err(timeout) => timeout,
        };
        Err(terms.after_sending(failure).into())
    }

    /// Sends a message whose answer, if it has one, is of no use.
    pub fn send(&self, message: Vec<u8>) {
        self.mailbox.post_note(message);
    }

    /// Ends the process if it hangs. It returns the cause when the process answers nothing more.
    pub async fn watch(&self, patience: Duration, probe: impl Fn() -> Request<'static>) -> String {
        tokio::select! {
            cause = self.ended() => cause,
            () = end_if_hung(&self.mailbox, patience, probe) => self.ended().await,
        }
    }

    async fn ended(&self) -> String {
        self.mailbox.ended.wait().await.clone()
    }

    pub fn has_ended(&self) -> bool {
        self.mailbox.ended.initialized()
    }

    pub async fn close(&self) {
        self.stop();
        self.gone.wait().await;
    }

    fn stop(&self) {
        self.mailbox.end("the gateway has ended it".into());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Unanswered<'_> {
    /// Returns whether the process may have got the request.
    fn cancel(&mut self) -> bool {
        let Some(request) = self.request.take() else {
            return false;
        };
        let was_sent = self.mailbox.withdraw(request.id);
        if was_sent && !request.is_handshake() {
            self.mailbox.post_note(message::cancelled(request.id));
        }
        was_sent
    }
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        self.cancel();
    }
}
