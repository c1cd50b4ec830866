//! Turns SQLite's result codes into driver errors.

use rusqlite::ErrorCode;

use crate::sources::sql::error::DriverError;

/// The messages with which full-text search refuses a search text. They have no result code of
/// their own.
const BAD_SEARCHES: [&str; 3] = [
    "fts5: syntax error",
    "unterminated string",
    "malformed MATCH expression",
];

impl From<rusqlite::Error> for DriverError {
    fn from(error: rusqlite::Error) -> Self {
        let (code, message) = match error {
            rusqlite::Error::SqlInputError { error, msg, .. } => (Some(error.code), msg),
            other => (other.sqlite_error_code(), other.to_string()),
        };
        match code {
            Some(ErrorCode::DatabaseBusy | ErrorCode::FileLockingProtocolFailed) => Self::Locked,
            Some(ErrorCode::OperationInterrupted) => Self::Stopped,
            Some(ErrorCode::ReadOnly) => Self::ReadOnly,
            Some(ErrorCode::TooBig | ErrorCode::OutOfMemory) => Self::TooBig,
            Some(ErrorCode::ConstraintViolation) => Self::Constraint(message),
            Some(ErrorCode::TypeMismatch) => Self::value(None, &message),
            Some(
                ErrorCode::CannotOpen
                | ErrorCode::NotADatabase
                | ErrorCode::DatabaseCorrupt
                | ErrorCode::DiskFull
                | ErrorCode::SystemIoFailure
                | ErrorCode::PermissionDenied,
            ) => Self::Unreachable(message),
            _ if BAD_SEARCHES.iter().any(|start| message.starts_with(start)) => {
                Self::value(None, &message)
            }
            _ => Self::Statement(message),
        }
    }
}
