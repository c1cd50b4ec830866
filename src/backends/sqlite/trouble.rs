//! What SQLite's errors mean to a caller.

use std::fmt;

use rusqlite::ErrorCode;

use super::link::Role;
use crate::call::Failure;
use crate::plan::Deadline;

pub enum Trouble {
    Locked,
    Stopped,
    ReadOnly,
    TooBig,
    Constraint(String),
    /// The file is missing, damaged, or on a disk that fails.
    File(String),
    /// The map's SQL does not fit this database.
    Statement(String),
    /// One of the gateway's own guards refused.
    Refused(Failure),
}

impl From<Failure> for Trouble {
    fn from(failure: Failure) -> Self {
        Self::Refused(failure)
    }
}

impl From<rusqlite::Error> for Trouble {
    fn from(error: rusqlite::Error) -> Self {
        let (code, message) = match error {
            rusqlite::Error::SqlInputError { error, msg, .. } => (Some(error.code), msg),
            other => (other.sqlite_error_code(), other.to_string()),
        };
        match code {
            Some(ErrorCode::DatabaseBusy | ErrorCode::FileLockingProtocolFailed) => Self::Locked,
            Some(ErrorCode::OperationInterrupted) => Self::Stopped,
            Some(ErrorCode::ReadOnly) => Self::ReadOnly,
            Some(ErrorCode::TooBig) => Self::TooBig,
            Some(ErrorCode::ConstraintViolation | ErrorCode::TypeMismatch) => Self::Constraint(message),
            Some(
                ErrorCode::CannotOpen
                | ErrorCode::NotADatabase
                | ErrorCode::DatabaseCorrupt
                | ErrorCode::DiskFull
                | ErrorCode::SystemIoFailure
                | ErrorCode::PermissionDenied,
            ) => Self::File(message),
            _ => Self::Statement(message),
        }
    }
}

impl Trouble {
    pub fn needs_patience(&self) -> bool {
        matches!(self, Self::Locked | Self::Stopped)
    }

    pub fn is_about_the_file(&self) -> bool {
        matches!(self, Self::Locked | Self::File(_))
    }

    pub fn into_failure(self, source: &str, role: Role, deadline: Deadline, max_bytes: usize) -> Failure {
        match self {
            Self::Refused(failure) => failure,
            Self::Stopped => deadline.failure(),
            Self::TooBig => Failure::AnswerTooLarge { limit: max_bytes },
            Self::Constraint(rule) => Failure::Constraint(rule),
            Self::Statement(cause) => Failure::Internal { cause },
            Self::ReadOnly if role == Role::Reader => Failure::WriteInReadingRoute,
            Self::ReadOnly | Self::Locked | Self::File(_) => {
                Failure::SourceUnavailable { source: source.into(), cause: self.to_string() }
            }
        }
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Locked => "the database is locked by another program",
            Self::Stopped => "the statement was stopped",
            Self::ReadOnly => "the database file or its folder cannot be written",
            Self::TooBig => "a value is too large",
            Self::Constraint(message) | Self::File(message) | Self::Statement(message) => message,
            Self::Refused(failure) => failure.code(),
        })
    }
}
