//! Reads the warnings in which the server says that it used only a part of a text.

use super::connection::Connection;
use crate::sources::sql::error::DriverError;

/// How many warnings of one statement the server keeps.
pub const MAX_WARNINGS: usize = 1024;
const TRUNCATED_VALUE: &str = "1292";
/// A warning shortens a long text, but keeps at least this many bytes of it.
const MIN_QUOTED_BYTES: usize = 24;

/// A text of which the server used only a part.
pub struct Conversion {
    pub target: Target,
    pub text: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Integer,
    Decimal,
    Double,
    Time,
}

/// How much a converted text must be like an argument, to count as made from it.
#[derive(Clone, Copy)]
pub enum Likeness {
    Whole,
    Part,
    /// It may also be the argument with digits added, as CONCAT or LPAD would make it.
    PartOrPadded,
}

pub async fn read_warnings(connection: &mut Connection) -> Result<Vec<Vec<String>>, DriverError> {
    if connection.warnings == 0 {
        return Ok(Vec::new());
    }
    // The session's limit on rows would apply to a list that has no LIMIT.
    let query = format!("SHOW WARNINGS LIMIT {MAX_WARNINGS}");
    connection.select(&query).await
}

impl Conversion {
    pub async fn read_all(connection: &mut Connection) -> Result<Vec<Self>, DriverError> {
        let warnings = read_warnings(connection).await?;
        Ok(warnings.iter().filter_map(|row| Self::of(row)).collect())
    }

    /// Reads a row such as `Warning, 1292, Truncated incorrect DOUBLE value: '1f3a'`. The type has
    /// the same name in each language of the server's messages.
    pub fn of(warning: &[String]) -> Option<Self> {
        let [_, code, message] = warning else {
            return None;
        };
        let (start, quoted) = message.strip_suffix('\'')?.split_once('\'')?;
        let target = match start {
            _ if code != TRUNCATED_VALUE => return None,
            _ if start.contains("INTEGER") => Target::Integer,
            _ if start.contains("DECIMAL") => Target::Decimal,
            _ if start.contains("DOUBLE") => Target::Double,
            // This text became NULL, which matches nothing.
            _ if start.starts_with("Incorrect") => return None,
            _ if start.contains("date") || start.contains("time") => Target::Time,
            _ => return None,
        };
        let text = unescape(quoted);
        Some(Self { target, text })
    }

    /// Returns whether the text is this argument, and lost some of its meaning.
    pub fn spoils(&self, argument: &str) -> bool {
        let is_utc = || {
            argument.parse::<jiff::Timestamp>().is_ok()
                && (argument.ends_with(['Z', 'z']) || argument.ends_with("+00:00"))
        };
        self.quotes(argument.as_bytes()) && !(self.target == Target::Time && is_utc())
    }

    /// Returns whether a number was read from what a function made of a plain argument.
    pub fn derives_from(&self, argument: &str, likeness: Likeness) -> bool {
        let text = plain(&String::from_utf8_lossy(&self.text));
        let is_same = match likeness {
            Likeness::Whole => text == argument,
            Likeness::Part => argument.contains(&text),
            Likeness::PartOrPadded => {
                let is_digits = |piece: &str| piece.bytes().all(|byte| byte.is_ascii_digit());
                let is_padding = |(before, after)| is_digits(before) && is_digits(after);
                argument.contains(&text) || text.split_once(argument).is_some_and(is_padding)
            }
        };
        self.target != Target::Time && !text.is_empty() && is_same
    }

    /// The server writes `?` or an escape for a character that it cannot print.
    fn quotes(&self, argument: &[u8]) -> bool {
        let pairs = self.text.iter().zip(argument);
        let same = pairs.take_while(|(shown, given)| shown == given).count();
        same >= MIN_QUOTED_BYTES
            || matches!(
                (self.text.get(same), argument.get(same)),
                (None, None) | (Some(b'?' | b'\\'), Some(_)) | (_, Some(b'\\'))
            )
    }

    /// Returns the number that the server took the text for.
    pub fn number(&self) -> f64 {
        let text = String::from_utf8_lossy(&self.text);
        let text = text.trim_start();
        let is_numeric = |byte: &u8| byte.is_ascii_digit() || b"+-.eE".contains(byte);
        let longest = text.bytes().take_while(is_numeric).count();
        let mut starts = (1..=longest).rev();
        starts
            .find_map(|end| text[..end].parse().ok())
            .unwrap_or(0.0)
    }
}

/// MySQL writes each byte outside ASCII as `\xD1`.
fn unescape(quoted: &str) -> Vec<u8> {
    let mut pieces = quoted.split("\\x");
    let mut text = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let byte = piece.get(..2).and_then(|digits| hex::decode(digits).ok());
        match byte {
            Some(byte) => text.extend(byte.into_iter().chain(piece[2..].bytes())),
            None => text.extend("\\x".bytes().chain(piece.bytes())),
        }
    }
    text
}

/// Returns what functions such as LOWER and TRIM leave the same in a text.
pub fn plain(text: &str) -> String {
    let kept = text.chars().filter(|c| c.is_alphanumeric());
    kept.flat_map(char::to_lowercase).collect()
}
