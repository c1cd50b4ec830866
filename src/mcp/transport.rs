//! What a stream or a long call needs from its transport after the request has been read.

use std::sync::Arc;

use tokio::sync::mpsc;

use crate::call::Failure;
use crate::pipeline::Context;
use crate::plan::Route;
use crate::runtime::{LiveSnapshot, Snapshot};

/// Takes the messages for the client. It is bounded, so a sender waits for a slow client.
pub type Outbox = mpsc::Sender<Vec<u8>>;

/// One client's connection. It keeps the client's credentials, so that they can be checked again
/// under a later snapshot.
pub trait Transport {
    fn live(&self) -> &LiveSnapshot;

    /// Returns the context of a new request from this client.
    fn context<'a>(&'a self, snapshot: &'a Arc<Snapshot>) -> Context<'a>;

    /// Returns the endpoint's route, which must admit that request.
    fn endpoint<'a>(&self, cx: &mut Context<'a>) -> Result<&'a Route, Failure>;
}
