//! SQLite's result codes, sorted by what they mean.

use rusqlite::ErrorCode;

use crate::backends::trouble::Trouble;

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
            _ => Self::Statement(message),
        }
    }
}
