//! Turns the error codes of MySQL and MariaDB into driver errors.

use mysql_async::{DriverError as ClientError, Error, ServerError};

use crate::sources::sql::error::DriverError;

const NO_DEFAULT: u16 = 1364;
const CHECK_VIOLATED: u16 = 3819;
const VIEW_CHECK_VIOLATED: u16 = 1369;
const AMBIGUOUS_COLUMN: u16 = 1052;
const DATA_TRUNCATED: u16 = 1265;
/// The last two codes are for text that a column's character set cannot store.
const INCORRECT_VALUE: [u16; 4] = [1366, 1525, 1267, 3988];
const LOCK_WAIT_TIMEOUT: u16 = 1205;
const SERVER_IS_READ_ONLY: u16 = 1290;
const INTERRUPTED: [u16; 3] = [1317, 1969, 3024];
const CONNECTION_KILLED: u16 = 1927;

impl From<Error> for DriverError {
    fn from(error: Error) -> Self {
        let ServerError {
            code,
            message,
            state,
        } = match error {
            Error::Server(error) => error,
            Error::Driver(ClientError::PacketTooLarge) => return Self::TooBig,
            Error::Driver(ClientError::StmtParamsMismatch { .. } | ClientError::MixedParams) => {
                return Self::Statement(error.to_string());
            }
            other => return Self::Unreachable(other.to_string()),
        };
        match (code, state.get(..2).unwrap_or_default()) {
            _ if state == "25006" || code == SERVER_IS_READ_ONLY => Self::ReadOnly,
            _ if INTERRUPTED.contains(&code) => Self::Stopped,
            (LOCK_WAIT_TIMEOUT, _) | (_, "40") => Self::Locked,
            (AMBIGUOUS_COLUMN, _) => Self::Statement(message),
            // 45 is a trigger's or procedure's SIGNAL.
            (NO_DEFAULT | CHECK_VIOLATED | VIEW_CHECK_VIOLATED, _) | (_, "23" | "45") => {
                Self::Constraint(message)
            }
            (DATA_TRUNCATED, _) | (_, "22") => Self::value(None, &message),
            _ if INCORRECT_VALUE.contains(&code) => Self::value(None, &message),
            (CONNECTION_KILLED, _) | (_, "08") => Self::Unreachable(message),
            _ => Self::Statement(message),
        }
    }
}
