//! An error that a service has reported, as OData does or as one of the map's `errors` rules says.

use super::{Language, phrase, redacted};

#[derive(Debug)]
pub struct ReportedError {
    pub source: String,
    /// The status of the service's answer.
    pub status: u16,
    pub code: RuleCode,
    /// The text of the rule's `message`, if it has one.
    pub message: Option<String>,
    /// The details that are only for the log.
    pub cause: Option<String>,
    /// The call had a secret argument, so only the caller may see the message.
    pub is_private: bool,
    pub retry_after: Option<String>,
}

/// A code that a rule may give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RuleCode {
    pub name: &'static str,
    pub status: u16,
}

impl RuleCode {
    pub const INVALID_ARGUMENT: Self = Self::new("INVALID_ARGUMENT", 400);
    pub const FORBIDDEN: Self = Self::new("FORBIDDEN", 403);
    pub const CONFLICT: Self = Self::new("CONFLICT", 409);
    pub const RATE_LIMITED: Self = Self::new("RATE_LIMITED", 429);
    pub const UPSTREAM_ERROR: Self = Self::new("UPSTREAM_ERROR", 502);

    /// The other codes are about the gateway itself. `UNAUTHORIZED`, for one, would send a client
    /// to sign in to the gateway again.
    pub const ALL: [Self; 8] = [
        Self::INVALID_ARGUMENT,
        Self::FORBIDDEN,
        Self::new("NOT_FOUND", 404),
        Self::CONFLICT,
        Self::new("TOO_LARGE", 413),
        Self::RATE_LIMITED,
        Self::UPSTREAM_ERROR,
        Self::new("SOURCE_UNAVAILABLE", 503),
    ];

    const fn new(name: &'static str, status: u16) -> Self {
        Self { name, status }
    }

    /// Whether the code says that the service refused the request, and not that it broke down.
    pub fn is_refusal(self) -> bool {
        self.status < 500
    }
}

impl ReportedError {
    pub(super) fn message(&self, language: Language) -> String {
        self.message
            .clone()
            .unwrap_or_else(|| self.plain_message(language))
    }

    /// Returns a message that has none of the service's text.
    pub(super) fn plain_message(&self, language: Language) -> String {
        let Self { source, status, .. } = self;
        phrase!(
            language,
            "The service `{source}` reported an error, with status {status}.",
            "Сервис `{source}` сообщил об ошибке со статусом {status}."
        )
    }

    pub(super) fn redact(&mut self, secrets: &[String]) {
        self.is_private = true;
        if let Some(message) = &mut self.message {
            *message = redacted(message, secrets);
        }
        if let Some(cause) = &mut self.cause {
            *cause = "the details are left out, as the call has a secret argument".into();
        }
    }
}
