//! What the transport over standard input must know about a line before the line is served.

use super::elicitation::Answer;
use super::envelope::{self, Body, Message};
use super::session::Session;

/// Each string is a request's id as JSON.
pub enum MessageKind {
    Request(String),
    /// It has a session if the client shows forms.
    Initialize(Option<Session>),
    Initialized,
    Cancellation(String),
    Answer(Answer),
    Other,
}

pub fn message_kind(body: &[u8]) -> MessageKind {
    let Ok(Body::Single(message)) = envelope::read(body) else {
        return MessageKind::Other;
    };
    match message {
        Message::Request(request) if request.is_handshake() => {
            MessageKind::Initialize(Session::declared_by(&request))
        }
        Message::Request(request) => MessageKind::Request(request.id.get().into()),
        Message::Notification {
            cancels: Some(id), ..
        } => MessageKind::Cancellation(id.get().into()),
        Message::Notification { method, .. } if method == "notifications/initialized" => {
            MessageKind::Initialized
        }
        Message::Response {
            id: Some(id),
            result,
        } => MessageKind::Answer(Answer::new(id, result)),
        Message::Notification { .. } | Message::Response { .. } => MessageKind::Other,
    }
}
