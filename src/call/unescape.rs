//! Undoes the escapes of URLs, forms, JSON and XML, however they are mixed and nested.
//!
//! The result is only for comparing. Two spellings of one text give the same bytes.

use std::ops::Range;

const ENTITIES: [(&str, char); 5] = [
    ("amp", '&'),
    ("lt", '<'),
    ("gt", '>'),
    ("quot", '"'),
    ("apos", '\''),
];
/// The length of `\ud83d\ude00`.
const MAX_ESCAPE_BYTES: usize = 12;

/// A text without its escapes. It is in lower case, a space stands for `+`, and it has no `\`.
#[derive(Default)]
pub struct Unescaped {
    pub bytes: Vec<u8>,
    /// For each byte, where its spelling starts in the original text.
    starts: Vec<usize>,
    original_length: usize,
    /// The number of bytes before what may be the start of an escape at the text's end.
    pub length_before_cut_escape: usize,
}

impl Unescaped {
    pub fn new(text: &str) -> Self {
        let mut unescaped = Self {
            original_length: text.len(),
            ..Self::default()
        };
        for (start, byte) in text.bytes().enumerate() {
            unescaped.push(&[byte], start);
            // What an escape stands for may be the end of another escape.
            while let Some((length, meaning)) = last_escape(&unescaped.bytes) {
                let at = unescaped.bytes.len() - length;
                let start = unescaped.starts[at];
                unescaped.bytes.truncate(at);
                unescaped.starts.truncate(at);
                unescaped.push(&meaning, start);
            }
        }
        unescaped.without_backslashes()
    }

    /// Returns the part of the original text that spells these bytes.
    pub fn original(&self, range: Range<usize>) -> Range<usize> {
        let position = |index| *self.starts.get(index).unwrap_or(&self.original_length);
        position(range.start)..position(range.end)
    }

    /// A backslash before an escape is lost in it, so no spelling may keep one.
    fn without_backslashes(self) -> Self {
        let tail = self.bytes.len().saturating_sub(MAX_ESCAPE_BYTES);
        let is_sign = |at: &usize| matches!(self.bytes[*at], b'%' | b'\\' | b'&');
        let cut = (tail..self.bytes.len()).find(is_sign);
        let whole = &self.bytes[..cut.unwrap_or(self.bytes.len())];
        let length_before_cut_escape = whole.iter().filter(|byte| **byte != b'\\').count();

        let pairs = self.bytes.into_iter().zip(self.starts);
        let (bytes, starts) = pairs.filter(|(byte, _)| *byte != b'\\').unzip();
        Self {
            bytes,
            starts,
            original_length: self.original_length,
            length_before_cut_escape,
        }
    }

    fn push(&mut self, bytes: &[u8], start: usize) {
        for byte in bytes {
            self.bytes.push(match byte {
                b'+' => b' ',
                _ => byte.to_ascii_lowercase(),
            });
            self.starts.push(start);
        }
    }
}

/// Returns the length and the meaning of the escape that ends `bytes`, if one does.
fn last_escape(bytes: &[u8]) -> Option<(usize, Vec<u8>)> {
    let (length, character) = match bytes {
        [.., b'%', high, low] if let Some(byte) = number(&[*high, *low], 16) => {
            return Some((3, vec![byte as u8]));
        }
        [.., b'\\', sign @ (b'"' | b'\\' | b'/' | b'\'')] => (2, char::from(*sign)),
        [.., b'\\', b'n'] => (2, '\n'),
        [.., b'\\', b'r'] => (2, '\r'),
        [.., b'\\', b't'] => (2, '\t'),
        [.., b'\\', b'b'] => (2, '\u{8}'),
        [.., b'\\', b'f'] => (2, '\u{c}'),
        [before @ .., b';'] => entity(before)?,
        _ => unicode_escape(bytes)?,
    };
    Some((length, character.to_string().into_bytes()))
}

/// Reads the entity of XML that a `;` after `bytes` ends.
fn entity(bytes: &[u8]) -> Option<(usize, char)> {
    let tail = &bytes[bytes.len().saturating_sub(MAX_ESCAPE_BYTES)..];
    let name = &tail[tail.iter().rposition(|byte| *byte == b'&')? + 1..];
    let is_named = |(known, _): &&(&str, char)| known.as_bytes() == name;
    let character = match name {
        [b'#', b'x', digits @ ..] => char::from_u32(number(digits, 16)?)?,
        [b'#', digits @ ..] => char::from_u32(number(digits, 10)?)?,
        _ => ENTITIES.iter().find(is_named)?.1,
    };
    Some((name.len() + 2, character))
}

/// Reads JSON's `\u00e9`, or a pair of them for one character.
fn unicode_escape(bytes: &[u8]) -> Option<(usize, char)> {
    let last_unit = |bytes: &[u8]| {
        let digits = bytes.last_chunk::<6>()?.strip_prefix(b"\\u")?;
        Some(number(digits, 16)? as u16)
    };
    let last = last_unit(bytes)?;
    if let Some(character) = char::from_u32(last.into()) {
        return Some((6, character));
    }
    let first = last_unit(&bytes[..bytes.len() - 6])?;
    Some((12, char::decode_utf16([first, last]).next()?.ok()?))
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}
