//! Turns PostgreSQL's error codes into driver errors.

use tokio_postgres::Error;

use crate::plan::Slot;
use crate::sources::error_chain;
use crate::sources::sql::error::DriverError;

pub fn classify(error: &Error, slots: &[Slot]) -> DriverError {
    let Some(error) = error.as_db_error() else {
        return DriverError::Unreachable(error_chain(error));
    };
    // The error's detail is left out, because it quotes whole rows.
    let message = error.message();
    let code = error.code().code();
    match (code.get(..2).unwrap_or_default(), code) {
        (_, "25006") => DriverError::ReadOnly,
        (_, "57014") => DriverError::Stopped,
        (_, "55P03") | ("40", _) => DriverError::Locked,
        // P0001 is a trigger's or function's RAISE EXCEPTION.
        ("23" | "44", _) | (_, "P0001") => DriverError::Constraint(message.into()),
        ("22", _) => {
            let while_binding = error
                .where_()
                .filter(|context| context.contains("portal parameter"));
            let slot = while_binding
                .and_then(parameter_in)
                .and_then(|index| slots.get(index));
            DriverError::value(slot.map(|slot| slot.name.clone()), message)
        }
        ("08" | "53" | "57" | "58", _) => DriverError::Unreachable(message.into()),
        _ => DriverError::Statement(message.into()),
    }
}

/// The index of the first `$n` that a message names.
pub fn parameter_in(message: &str) -> Option<usize> {
    let (_, after_sign) = message.split_once('$')?;
    let digits = after_sign.split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse::<usize>().ok()?.checked_sub(1)
}
