//! Keeps the stream open on which a server pings and reports changed lists.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::loss::LOST;
use super::remote::Remote;
use crate::plan::{Deadline, Method};
use crate::sources::http::{Event, EventStream};
use crate::sources::mcp::Terms;
use crate::sources::mcp::message::{Incoming, Request};
use crate::sources::mcp::throttle::{TIME_PER_MESSAGE, Throttle};

const OPEN_TIMEOUT: Duration = Duration::from_secs(30);
const FIRST_WAIT: Duration = Duration::from_secs(1);
const MAX_WAIT: Duration = Duration::from_secs(60);
/// These streams share the background threads, and carry little, so they are slowed this many
/// times more than the output of a process.
const SLOWDOWN: u32 = 50;

impl Remote {
    /// Returns the cause if the server has lost the session, and `None` if it offers no stream.
    /// A modern server opens the stream for `subscription`, and a legacy one for a `GET`.
    pub async fn listen(self: &Arc<Self>, subscription: Option<&Request<'_>>) -> Option<String> {
        let request = match subscription {
            Some(request) => self.post_of(request, false),
            None => self
                .session_id
                .get()
                .map(|_| self.in_session(Method::Get, None))?,
        };
        let mut has_been_open = false;
        let mut wait = FIRST_WAIT;
        loop {
            let began = Instant::now();
            let terms = Terms::own(Deadline::after(OPEN_TIMEOUT));
            if let Ok(mut answer) = self.send(&request, terms).await {
                if let Some(events) = answer.events.take() {
                    has_been_open = true;
                    self.hear_all(events).await;
                } else if has_been_open && self.reports_loss(&answer) {
                    // Noticing this now spares the next write its failure.
                    return Some(LOST.into());
                } else if !matches!(answer.status.as_u16(), 409 | 429 | 502..=504) {
                    return None;
                }
            }
            if began.elapsed() > MAX_WAIT {
                wait = FIRST_WAIT;
            }
            tokio::time::sleep(wait).await;
            wait = (wait * 2).min(MAX_WAIT);
        }
    }

    async fn hear_all(self: &Arc<Self>, mut events: Box<EventStream>) {
        let mut throttle = Throttle::default();
        while let Ok(Some(event)) = events.next().await {
            let bytes = match event {
                Event::Data(data) => {
                    self.hear(Incoming::parse(&data).unwrap_or(Incoming::Other));
                    0
                }
                Event::Nothing { bytes } => bytes * SLOWDOWN as usize,
            };
            throttle.charge(bytes, TIME_PER_MESSAGE * SLOWDOWN).await;
        }
    }
}
