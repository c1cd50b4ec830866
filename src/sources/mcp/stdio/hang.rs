//! Ends a process that has stopped answering.

use std::time::Duration;

use tokio::time::sleep;

use super::mailbox::Mailbox;
use crate::sources::mcp::message::Request;

const CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// Returns when it has ended the process. Any output within `patience` shows that the process works.
/// A server that handles one call at a time looks hung while it is busy, so that time must be long.
pub async fn end_if_hung(
    mailbox: &Mailbox,
    patience: Duration,
    probe: impl Fn() -> Request<'static>,
) {
    loop {
        mailbox.missed_call().await;
        let output = mailbox.has_printed.notified();
        mailbox.post_note(probe().to_json(false));
        tokio::select! {
            biased;
            () = output => mailbox.hold(false),
            () = wait_for_last_call(mailbox, patience) => return mailbox.end("it has stopped answering".into()),
        }
    }
}

/// New calls are held back, so that they cannot put off the end. The next process gets them.
async fn wait_for_last_call(mailbox: &Mailbox, patience: Duration) {
    sleep(patience).await;
    mailbox.hold(true);
    while mailbox.may_be_working() {
        sleep(CHECK_INTERVAL).await;
    }
}
