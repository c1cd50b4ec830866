//! Turns PostgreSQL's error codes into driver errors.

use std::io;

use postgres_protocol::message::backend::ErrorResponseBody;
use tokio_postgres::fallible_iterator::FallibleIterator;

use crate::call::RecordingError;
use crate::plan::Slot;
use crate::sources::error_chain;
use crate::sources::sql::error::DriverError;

const INDETERMINATE_DATATYPE: &str = "42P18";

pub enum Error {
    Server(ServerError),
    /// The protocol cannot express the request, such as a statement that contains NUL.
    Unsendable(io::Error),
    Connection(io::Error),
}

/// The error's detail is left out, because it quotes whole rows.
#[derive(Default)]
pub struct ServerError {
    code: String,
    message: String,
    context: String,
}

impl ServerError {
    pub fn read(body: &ErrorResponseBody) -> io::Result<Self> {
        let mut error = Self::default();
        let mut fields = body.fields();
        while let Some(field) = fields.next()? {
            let place = match field.type_() {
                b'C' => &mut error.code,
                b'M' => &mut error.message,
                b'W' => &mut error.context,
                _ => continue,
            };
            *place = String::from_utf8_lossy(field.value_bytes()).into();
        }
        Ok(error)
    }

    fn classify(self, slots: &[Slot]) -> DriverError {
        let Self {
            code,
            message,
            context,
        } = self;
        match (code.get(..2).unwrap_or_default(), &*code) {
            // The triggers of `undo` raise these two.
            (_, "RG001") => DriverError::Refused(RecordingError::TooLarge.into()),
            (_, "RG002") => DriverError::Refused(RecordingError::Truncated.into()),
            (_, "25006") => DriverError::ReadOnly,
            (_, "57014") => DriverError::Stopped,
            (_, "55P03") | ("40", _) => DriverError::Locked,
            // P0001 is a trigger's or function's RAISE EXCEPTION.
            ("23" | "44", _) | (_, "P0001") => DriverError::Constraint(message),
            ("22", _) => {
                let while_binding =
                    Some(&*context).filter(|text| text.contains("portal parameter"));
                let slot = while_binding
                    .and_then(parameter_in)
                    .and_then(|index| slots.get(index));
                DriverError::value(slot.map(|slot| slot.name.clone()), &message)
            }
            // The server ends a session that has been idle in its transaction with 25P03.
            ("08" | "53" | "57" | "58", _) | (_, "25P03") => DriverError::Unreachable(message),
            _ => DriverError::Statement(message),
        }
    }
}

impl Error {
    pub fn unexpected() -> Self {
        Self::connection("the server sent an unexpected message")
    }

    pub fn connection(cause: &str) -> Self {
        Self::Connection(io::Error::other(cause))
    }

    /// `slots` are those of the statement that failed.
    pub fn classify(self, slots: &[Slot]) -> DriverError {
        match self {
            Self::Server(error) => error.classify(slots),
            Self::Unsendable(error) => DriverError::Statement(error.to_string()),
            Self::Connection(error) => DriverError::Unreachable(error_chain(&error)),
        }
    }

    /// Returns the index of the parameter whose type the server could not infer.
    pub fn untyped_parameter(&self) -> Option<usize> {
        match self {
            Self::Server(error) if error.code == INDETERMINATE_DATATYPE => {
                parameter_in(&error.message)
            }
            _ => None,
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Connection(error)
    }
}

impl From<Error> for DriverError {
    fn from(error: Error) -> Self {
        error.classify(&[])
    }
}

/// The index of the first `$n` that a message names.
fn parameter_in(message: &str) -> Option<usize> {
    let (_, after_sign) = message.split_once('$')?;
    let digits = after_sign.split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse::<usize>().ok()?.checked_sub(1)
}
