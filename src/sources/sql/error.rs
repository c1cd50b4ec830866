//! What a database's errors mean to a caller.

use std::fmt;

use super::{Job, Role, SqlAuthor};
use crate::call::{Failure, Problem};

pub enum DriverError {
    Locked,
    Stopped,
    ReadOnly,
    TooBig,
    Constraint(String),
    /// A value does not fit where the statement puts it.
    Value {
        argument: Option<String>,
        reason: String,
    },
    /// The file or the server is missing or failing, or it denies the gateway access.
    Unreachable(String),
    /// The connection failed before the server had confirmed the start of the transaction.
    NotBegun(String),
    /// What the driver remembered of a table is outdated. The transaction can be tried again.
    TableChanged,
    /// The map's SQL does not fit this database.
    Statement(String),
    /// One of the gateway's own guards refused.
    Refused(Failure),
}

impl From<Failure> for DriverError {
    fn from(failure: Failure) -> Self {
        Self::Refused(failure)
    }
}

impl DriverError {
    /// Drops the value that `message` quotes at its end, because that value may come from a row and
    /// not from the caller.
    pub fn value(argument: Option<String>, message: &str) -> Self {
        let end = [": \"", ": '"]
            .iter()
            .filter_map(|quote| message.find(quote))
            .min();
        Self::Value {
            argument,
            reason: message[..end.unwrap_or(message.len())].into(),
        }
    }

    pub fn not_begun(self) -> Self {
        Self::NotBegun(self.to_string())
    }

    /// Returns the message if the statement itself is wrong. It fails if the database is locked or
    /// unreachable.
    pub fn statement_error(prepared: Result<(), Self>) -> Result<Option<String>, Self> {
        match prepared {
            Err(error @ (Self::Locked | Self::Unreachable(_) | Self::NotBegun(_))) => Err(error),
            prepared => Ok(prepared.err().map(|error| error.to_string())),
        }
    }

    pub fn into_failure(self, source: &str, job: &Job) -> Failure {
        match self {
            Self::Refused(failure) => failure,
            Self::Stopped => job.deadline.failure(),
            Self::TooBig => Failure::ResponseTooLarge {
                limit: job.max_bytes,
            },
            Self::Constraint(rule) => Failure::Constraint(rule),
            Self::Value {
                argument: Some(argument),
                reason,
            } => Failure::invalid(&argument, Problem::Rejected(reason)),
            Self::Value {
                argument: None,
                reason,
            } => Failure::ValueRejected(reason),
            Self::Statement(reason) if matches!(job.author, SqlAuthor::Caller(_)) => {
                Failure::invalid("text", Problem::Rejected(reason))
            }
            Self::Statement(cause) => Failure::Internal { cause },
            Self::ReadOnly if job.role == Role::Reader => Failure::WriteInReadingRoute,
            Self::ReadOnly
            | Self::Locked
            | Self::TableChanged
            | Self::Unreachable(_)
            | Self::NotBegun(_) => Failure::SourceUnavailable {
                source: source.into(),
                cause: self.to_string(),
            },
        }
    }
}

impl fmt::Display for DriverError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Locked => "the database is locked by another connection",
            Self::Stopped => "the statement was stopped",
            Self::ReadOnly => "the database cannot be written",
            Self::TableChanged => "a table has just been altered",
            Self::TooBig => "a value is too large",
            Self::Constraint(text)
            | Self::Unreachable(text)
            | Self::NotBegun(text)
            | Self::Statement(text)
            | Self::Value { reason: text, .. } => text,
            Self::Refused(failure) => failure.code(),
        })
    }
}
