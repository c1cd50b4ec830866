//! Turns the error codes of MySQL and MariaDB into driver errors.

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

/// Reads the body of an error packet. An error that comes before the login has no SQLSTATE.
pub fn from_packet(body: &[u8]) -> DriverError {
    let (code, rest) = body.split_first_chunk().unwrap_or((&[0; 2], body));
    let (state, message) = match rest.strip_prefix(b"#") {
        Some(rest) => rest.split_at_checked(5).unwrap_or_default(),
        None => (&[][..], rest),
    };
    let state = String::from_utf8_lossy(state);
    classify(
        u16::from_le_bytes(*code),
        &state,
        String::from_utf8_lossy(message).into(),
    )
}

fn classify(code: u16, state: &str, message: String) -> DriverError {
    match (code, state.get(..2).unwrap_or_default()) {
        _ if state == "25006" || code == SERVER_IS_READ_ONLY => DriverError::ReadOnly,
        _ if INTERRUPTED.contains(&code) => DriverError::Stopped,
        (LOCK_WAIT_TIMEOUT, _) | (_, "40") => DriverError::Locked,
        (AMBIGUOUS_COLUMN, _) => DriverError::Statement(message),
        // 45 is a trigger's or procedure's SIGNAL.
        (NO_DEFAULT | CHECK_VIOLATED | VIEW_CHECK_VIOLATED, _) | (_, "23" | "45") => {
            DriverError::Constraint(message)
        }
        (DATA_TRUNCATED, _) | (_, "22") => DriverError::value(None, &message),
        _ if INCORRECT_VALUE.contains(&code) => DriverError::value(None, &message),
        (CONNECTION_KILLED, _) | (_, "08") => DriverError::Unreachable(message),
        _ => DriverError::Statement(message),
    }
}
