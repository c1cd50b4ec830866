//! Every way that a call can fail, with its status and code.

use std::time::Duration;

use super::progress::Progress;
use super::{
    ApprovalError, ArgumentError, ConfirmationError, DataError, Language, PagesProblem, Problem,
    RecordingError, ReportedError, ServerError, Shortage, StepRefusal, TokenProblem, TokenRefusal,
    XmlError, redacted,
};

pub const CONFIRMATION_REQUIRED: &str = "CONFIRMATION_REQUIRED";

#[rustfmt::skip]
pub const CODES: [&str; 16] = [
    "INVALID_ARGUMENT", "UNAUTHORIZED", "FORBIDDEN", "READ_ONLY", "NOT_FOUND", "METHOD_NOT_ALLOWED", "CONFLICT",
    "TOO_LARGE", "CONFIRMATION_REQUIRED", "RATE_LIMITED", "INTERNAL", "UPSTREAM_ERROR", "TIMEOUT",
    "MODULE_UNAVAILABLE", "SOURCE_UNAVAILABLE", "OVERLOADED",
];

#[derive(Debug)]
pub enum Failure {
    InvalidArguments(Vec<ArgumentError>),
    Unauthorized(SignInProblem),
    TokenRefused(Box<TokenRefusal>),
    NoRoute,
    NoRow,
    /// `undo` knows of no call with the id that it was given.
    NoCall,
    /// A step of a test has asked for an undo, which was skipped for this reason.
    NotUndone(String),
    NothingChanged,
    MethodNotAllowed {
        allow: String,
    },
    Forbidden,
    /// The token is a client's, and the route is not one that the client was allowed.
    NotForClients,
    MissingAttribute(String),
    /// The caller has the attribute, but its value is empty or does not fit the argument that it
    /// fills.
    UnusableAttribute(String),
    MissingSecret(String),
    ForeignOrigin,
    ReadOnly,
    WriteInReadingRoute,
    Constraint(String),
    TooManyAffected {
        limit: u64,
    },
    BodyTooLarge {
        limit: usize,
    },
    ResponseTooLarge {
        limit: usize,
    },
    /// `cause` is only for the log, because it may quote the map's SQL.
    Internal {
        cause: String,
    },
    Timeout {
        limit: Duration,
    },
    RateLimited {
        wait: Duration,
    },
    TooManyRunning,
    TooManyWrongPasswords {
        wait: Duration,
    },
    Overloaded,
    NoMemory(Shortage),
    /// The idempotency key was used before with other arguments.
    KeyReused,
    /// The caller had other rights at the first call with this idempotency key.
    KeyOfOtherRights,
    /// The first call with this idempotency key has no reply.
    KeyUnsettled,
    NoDryRun,
    Confirmation(ConfirmationError),
    Approval(ApprovalError),
    NoToolset(String),
    /// The gateway has not given this MCP session id to this caller.
    NoSession,
    Unlicensed,
    SourceUnavailable {
        source: String,
        cause: String,
    },
    /// The first fetch of an OData service's metadata has outlasted the call, and goes on.
    MetadataPending {
        source: String,
    },
    /// A source with `oauth` has no access token to send the request with.
    NoAccessToken {
        source: String,
        /// The request was sent once, and the service refused the token that it had.
        was_refused: bool,
        cause: String,
    },
    /// The database cannot use a value, and does not report which argument it came from.
    ValueRejected(String),
    Data(DataError),
    Recording(RecordingError),
    UpstreamRefused(Box<UpstreamRefusal>),
    UpstreamReported(Box<ReportedError>),
    UpstreamXml(XmlError),
    ServerReported(Box<ServerError>),
    /// An MCP server has answered with a question for the caller.
    UpstreamAsks {
        source: String,
    },
    UpstreamFailed {
        source: String,
        status: Option<u16>,
        cause: String,
        retry_after: Option<String>,
    },
    /// The source's `rate` has no room for the request within the call's time.
    NoTurn {
        source: String,
        wait: Duration,
    },
    UpstreamPages {
        source: String,
        problem: PagesProblem,
    },
    StepRefused(Box<StepRefusal>),
    /// A write of several parts has stopped part of the way. This is inside `AfterWrite`.
    Interrupted {
        cause: Box<Failure>,
        interruption: Box<dyn Progress>,
    },
    /// The failure happened after a write had left the gateway, so the gateway cannot roll it back.
    AfterWrite {
        failure: Box<Failure>,
        /// Whether the write is known to have taken effect. If not, its outcome is unknown.
        is_known_made: bool,
    },
}

/// A response of an upstream that shows the caller what to correct.
#[derive(Debug)]
pub struct UpstreamRefusal {
    pub source: String,
    pub status: u16,
    pub excerpt: String,
    /// The call had a secret argument, so only the caller may see the excerpt.
    pub is_private: bool,
    pub retry_after: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignInProblem {
    Missing,
    Malformed,
    WrongToken,
    WrongPassword,
}

impl From<RecordingError> for Failure {
    fn from(error: RecordingError) -> Self {
        Self::Recording(error)
    }
}

impl From<ApprovalError> for Failure {
    fn from(error: ApprovalError) -> Self {
        Self::Approval(error)
    }
}

impl From<DataError> for Failure {
    fn from(error: DataError) -> Self {
        Self::Data(error)
    }
}

impl From<TokenProblem> for Failure {
    fn from(problem: TokenProblem) -> Self {
        Self::TokenRefused(Box::new(problem.into()))
    }
}

impl From<StepRefusal> for Failure {
    fn from(refusal: StepRefusal) -> Self {
        Self::StepRefused(Box::new(refusal))
    }
}

impl Failure {
    /// Without this limit, a small request could cause a large response.
    pub const MAX_ARGUMENT_ERRORS: usize = 50;

    /// Fails if there is any error.
    pub fn from_argument_errors(mut errors: Vec<ArgumentError>) -> Result<(), Self> {
        errors.truncate(Self::MAX_ARGUMENT_ERRORS);
        if errors.is_empty() {
            Ok(())
        } else {
            Err(Self::InvalidArguments(errors))
        }
    }

    pub fn invalid(argument: &str, problem: Problem) -> Self {
        Self::InvalidArguments(vec![ArgumentError::new(argument, problem)])
    }

    pub fn internal(cause: impl ToString) -> Self {
        Self::Internal {
            cause: cause.to_string(),
        }
    }

    /// The failure of a request to which `source` has given no usable answer.
    pub fn no_answer(source: &str, cause: impl Into<String>) -> Self {
        Self::UpstreamFailed {
            source: source.into(),
            status: None,
            cause: cause.into(),
            retry_after: None,
        }
    }

    /// The failure of a call that needs a person's answer, on a transport that cannot ask for one.
    pub fn nobody_to_ask() -> Self {
        Self::Confirmation(ConfirmationError::NobodyToAsk)
    }

    pub fn after_write(self, is_known_made: bool) -> Self {
        Self::AfterWrite {
            failure: Box::new(self),
            is_known_made,
        }
    }

    pub fn interrupting(self, interruption: impl Progress + 'static) -> Self {
        let is_known_made = interruption.has_made_any();
        let failure = Self::Interrupted {
            cause: Box::new(self),
            interruption: Box::new(interruption),
        };
        failure.after_write(is_known_made)
    }

    pub fn status(&self) -> u16 {
        self.class().0
    }

    pub fn code(&self) -> &'static str {
        self.class().1
    }

    fn class(&self) -> (u16, &'static str) {
        match self {
            Self::InvalidArguments(_) | Self::ValueRejected(_) | Self::NoDryRun => {
                (400, "INVALID_ARGUMENT")
            }
            Self::Unauthorized(_) => (401, "UNAUTHORIZED"),
            Self::TokenRefused(refusal) => refusal.class(),
            Self::Forbidden
            | Self::NotForClients
            | Self::MissingAttribute(_)
            | Self::UnusableAttribute(_)
            | Self::MissingSecret(_)
            | Self::ForeignOrigin => (403, "FORBIDDEN"),
            Self::ReadOnly | Self::WriteInReadingRoute => (403, "READ_ONLY"),
            Self::NoRoute
            | Self::NoToolset(_)
            | Self::NoSession
            | Self::NoRow
            | Self::NoCall
            | Self::NothingChanged => (404, "NOT_FOUND"),
            Self::MethodNotAllowed { .. } => (405, "METHOD_NOT_ALLOWED"),
            Self::Constraint(_)
            | Self::TooManyAffected { .. }
            | Self::NotUndone(_)
            | Self::KeyReused
            | Self::KeyOfOtherRights
            | Self::KeyUnsettled => (409, "CONFLICT"),
            Self::BodyTooLarge { .. } | Self::ResponseTooLarge { .. } => (413, "TOO_LARGE"),
            Self::Confirmation(_) => (428, CONFIRMATION_REQUIRED),
            Self::Internal { .. } => (500, "INTERNAL"),
            Self::RateLimited { .. }
            | Self::NoTurn { .. }
            | Self::TooManyRunning
            | Self::TooManyWrongPasswords { .. } => (429, "RATE_LIMITED"),
            Self::Overloaded => (503, "OVERLOADED"),
            Self::NoMemory(shortage) => shortage.class(),
            Self::Unlicensed => (503, "MODULE_UNAVAILABLE"),
            Self::SourceUnavailable { .. }
            | Self::MetadataPending { .. }
            | Self::NoAccessToken { .. } => (503, "SOURCE_UNAVAILABLE"),
            Self::Timeout { .. } => (504, "TIMEOUT"),
            Self::Data(error) => error.class(),
            Self::Recording(error) => error.class(),
            Self::Approval(error) => error.class(),
            Self::UpstreamRefused(refusal) => match refusal.status {
                404 => (404, "NOT_FOUND"),
                409 => (409, "CONFLICT"),
                429 => (429, "RATE_LIMITED"),
                _ => (400, "INVALID_ARGUMENT"),
            },
            Self::UpstreamReported(error) => (error.code.status, error.code.name),
            Self::UpstreamFailed { .. }
            | Self::ServerReported(_)
            | Self::UpstreamAsks { .. }
            | Self::UpstreamXml(_)
            | Self::UpstreamPages { .. } => (502, "UPSTREAM_ERROR"),
            Self::StepRefused(refusal) => refusal.class(),
            Self::Interrupted { cause, .. } => cause.class(),
            Self::AfterWrite { failure, .. } => failure.class(),
        }
    }

    /// Returns the details that the operator needs and that the caller must not see.
    pub fn cause(&self) -> Option<&str> {
        match self {
            Self::Internal { cause }
            | Self::SourceUnavailable { cause, .. }
            | Self::Recording(RecordingError::Unavailable { cause })
            | Self::NoAccessToken { cause, .. }
            | Self::UpstreamFailed { cause, .. } => Some(cause),
            Self::TokenRefused(refusal) => Some(refusal.cause()),
            Self::UpstreamReported(error) => error.cause.as_deref(),
            Self::UpstreamPages {
                problem: PagesProblem::NoList(cause),
                ..
            } => Some(cause),
            Self::Interrupted { cause, .. } => cause.cause(),
            Self::AfterWrite { failure, .. } => failure.cause(),
            _ => None,
        }
    }

    /// Returns the cause if there is one, and otherwise the message for the caller.
    pub fn for_operator(&self) -> String {
        self.cause()
            .map_or_else(|| self.message(Language::English), str::to_owned)
    }

    /// Masks these names in the words with which a store of objects has refused a request.
    pub fn mask_names(&mut self, names: &[String]) {
        let words = match self {
            Self::Constraint(words) | Self::ValueRejected(words) => Some(words),
            Self::UpstreamReported(error) => error.message.as_mut(),
            Self::Interrupted { cause: failure, .. } | Self::AfterWrite { failure, .. } => {
                return failure.mask_names(names);
            }
            _ => None,
        };
        if let Some(words) = words {
            *words = redacted(words, names);
        }
    }

    pub fn interruption(&self) -> Option<&dyn Progress> {
        match self {
            Self::Interrupted { interruption, .. } => Some(&**interruption),
            Self::AfterWrite { failure, .. } => failure.interruption(),
            _ => None,
        }
    }

    /// The value of `Retry-After`.
    pub fn retry_after(&self) -> Option<String> {
        match self {
            Self::RateLimited { wait }
            | Self::NoTurn { wait, .. }
            | Self::TooManyWrongPasswords { wait } => Some(wait.as_secs_f64().ceil().to_string()),
            Self::TooManyRunning
            | Self::Overloaded
            | Self::NoMemory(Shortage::Caller | Shortage::Gateway) => Some("1".into()),
            Self::UpstreamRefused(refusal) => refusal.retry_after.clone(),
            Self::UpstreamReported(error) => error.retry_after.clone(),
            Self::UpstreamFailed { retry_after, .. } => retry_after.clone(),
            // Only the service itself may invite a repeat of a write that it may have made.
            Self::AfterWrite {
                failure,
                is_known_made: false,
            } => match **failure {
                Self::UpstreamReported(_) | Self::UpstreamFailed { .. } => failure.retry_after(),
                _ => None,
            },
            _ => None,
        }
    }

    /// Redacts a call's secret arguments. An upstream may encode a secret in a way that is not
    /// recognized, so its text is also left out of the log and the journal.
    pub fn redact(&mut self, secrets: &[String]) {
        let text = match self {
            _ if secrets.is_empty() => return,
            Self::UpstreamFailed {
                status: Some(status @ 400..),
                cause,
                ..
            } => {
                *cause = format!(
                    "status {status}; its text is left out, as the call has a secret argument"
                );
                return;
            }
            Self::Internal { cause }
            | Self::SourceUnavailable { cause, .. }
            | Self::UpstreamFailed { cause, .. } => cause,
            Self::UpstreamPages {
                problem: PagesProblem::NoList(cause),
                ..
            } => cause,
            Self::Constraint(text) | Self::ValueRejected(text) => text,
            Self::InvalidArguments(errors) => match &mut errors[..] {
                [
                    ArgumentError {
                        problem: Problem::Rejected(text),
                        ..
                    },
                ] => text,
                _ => return,
            },
            Self::UpstreamRefused(refusal) => {
                refusal.is_private = true;
                &mut refusal.excerpt
            }
            Self::UpstreamReported(error) => return error.redact(secrets),
            Self::ServerReported(error) => return error.redact(secrets),
            Self::StepRefused(refusal) => return refusal.redact(secrets),
            Self::Interrupted { cause, .. } => return cause.redact(secrets),
            Self::AfterWrite { failure, .. } => return failure.redact(secrets),
            _ => return,
        };
        *text = redacted(text, secrets);
    }
}
