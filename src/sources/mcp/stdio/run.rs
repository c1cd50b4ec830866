//! The life of a child process, on its own thread: from its start until nothing is left of it.

use std::cell::RefCell;
use std::pin::pin;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use futures_util::future::{join3, maybe_done};
use tokio::io::AsyncWriteExt;
use tokio::process::ChildStdin;
use tokio::time::timeout;

use super::Program;
use super::group::{Group, Pipes};
use super::mailbox::Mailbox;
use super::output::{ErrorTail, read_messages};
use crate::call::redacted;

/// How long the last answers, the last errors and the exit status may take after a failure.
const LAST_WORDS_TIME: Duration = Duration::from_millis(100);
/// How long a process has to exit after its input is closed.
const EXIT_TIME: Duration = Duration::from_millis(500);
/// How long a process has to exit after SIGTERM.
const TERM_TIME: Duration = Duration::from_secs(1);
/// How long the input of a process may be full while it works on no call.
const STALL_TIME: Duration = Duration::from_secs(5);

pub async fn run(program: &Program, mailbox: &Mailbox, changes: &AtomicU64) {
    let masked = |cause: &str| redacted(cause, &program.secrets);
    let (mut group, pipes) = match Group::start(program).await {
        Ok(started) => started,
        Err(cause) => return mailbox.end(masked(&cause)),
    };
    let Pipes {
        stdin,
        stdout,
        stderr,
    } = pipes;
    let tail = RefCell::default();
    let mut output = pin!(maybe_done(read_messages(stdout, mailbox, changes)));
    let mut errors = pin!(maybe_done(ErrorTail::follow(&tail, stderr)));
    // Leaving this closes the input. The writer comes first, so a last cancellation still goes out.
    let problem = tokio::select! {
        biased;
        problem = write_lines(stdin, mailbox) => problem,
        _ = mailbox.ended.wait() => "",
        () = &mut output => "it has closed its output",
        _ = group.child.wait() => "",
        never = async { (&mut errors).await; std::future::pending().await } => never,
    };
    // A grandchild may hold the pipes, so their end shows that the whole group has had its time.
    let mut wait_for_exit = async |group: &mut Group, limit| {
        let exit = join3(group.child.wait(), &mut output, &mut errors);
        let _ = timeout(limit, exit).await;
        group.child.try_wait().ok().flatten()
    };
    let mut status = None;
    if !mailbox.ended.initialized() {
        status = wait_for_exit(&mut group, LAST_WORDS_TIME).await;
        let what = status.map_or(problem.into(), |it| format!("it has ended with {it}"));
        mailbox.end(what + &tail.borrow().describe(masked));
    }
    if status.is_none() {
        wait_for_exit(&mut group, EXIT_TIME).await;
    }
    group.terminate();
    wait_for_exit(&mut group, TERM_TIME).await;
    group.kill().await;
}

/// Returns the problem when the process takes no more input.
async fn write_lines(mut stdin: ChildStdin, mailbox: &Mailbox) -> &'static str {
    loop {
        let (id, line) = mailbox.next_line().await;
        let mut rest = &line[..];
        while !rest.is_empty() {
            match timeout(STALL_TIME, stdin.write(rest)).await {
                Ok(Ok(written @ 1..)) => rest = &rest[written..],
                Ok(_) => {
                    if let Some(id) = id.filter(|_| rest.len() == line.len()) {
                        mailbox.mark_unsent(id);
                    }
                    return "it has closed its input";
                }
                // Some servers read nothing while they work on a call.
                Err(_) if mailbox.may_be_working() => {}
                Err(_) => return "it has stopped reading its input",
            }
        }
    }
}
