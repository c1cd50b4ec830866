//! What the transport over standard input must know about a line before the line is served.

use super::envelope::{self, Body, Message};
use super::follow_up::FollowUp;
use super::session::Session;

pub enum MessageKind {
    /// It has the request's id as JSON.
    Request(String),
    /// It has a session if the client shows forms.
    Initialize(Option<Session>),
    Initialized,
    /// The line is one follow-up, so there is nothing more to serve.
    FollowUp,
    Other,
}

/// Returns the line's kind, and the follow-ups in it.
pub fn message_kind(line: &[u8]) -> (MessageKind, Vec<FollowUp<'_>>) {
    let Ok(body) = envelope::read(line) else {
        return (MessageKind::Other, Vec::new());
    };
    let follow_ups = FollowUp::all_in(&body);
    let kind = match body {
        Body::Single(Message::Request(request)) if request.is_handshake() => {
            MessageKind::Initialize(Session::declared_by(&request))
        }
        Body::Single(Message::Request(request)) => MessageKind::Request(request.id.get().into()),
        Body::Single(Message::Notification { method, .. })
            if method == "notifications/initialized" =>
        {
            MessageKind::Initialized
        }
        Body::Single(_) if !follow_ups.is_empty() => MessageKind::FollowUp,
        Body::Single(_) | Body::Batch(_) => MessageKind::Other,
    };
    (kind, follow_ups)
}
