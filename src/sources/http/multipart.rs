//! The format `multipart/form-data` (RFC 7578).

use std::fmt;

use bytes::Bytes;
use percent_encoding::percent_decode_str;

const CONTENT_TYPE_START: &str = "multipart/form-data; boundary=";

/// One field or file of a multipart body.
pub struct Part {
    pub name: String,
    /// Only a file has one.
    pub filename: Option<String>,
    pub content_type: Option<String>,
    pub content: Bytes,
}

/// Returns the `Content-Type` of the body, and its bytes. No part may contain `boundary`.
pub fn write(parts: &[Part], boundary: &str) -> (String, Bytes) {
    let mut body = Vec::new();
    for part in parts {
        body.extend(format!("--{boundary}\r\n{}\r\n\r\n", part.head()).bytes());
        body.extend_from_slice(&part.content);
        body.extend(b"\r\n");
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    (format!("{CONTENT_TYPE_START}{boundary}"), body.into())
}

/// Reads the parts of a body that `write` made. Returns `None` for any other body.
pub fn read(content_type: &str, body: &Bytes) -> Option<Vec<Part>> {
    let boundary = content_type.strip_prefix(CONTENT_TYPE_START)?;
    let delimiter = format!("\r\n--{boundary}");
    let mut rest = body.strip_prefix(delimiter.trim_start().as_bytes())?;
    let mut parts = Vec::new();
    while let Some(part) = rest.strip_prefix(b"\r\n") {
        let (head, after_head) = split_once(part, "\r\n\r\n")?;
        let (content, after_content) = split_once(after_head, &delimiter)?;
        parts.push(Part::from_head(
            str::from_utf8(head).ok()?,
            body.slice_ref(content),
        )?);
        rest = after_content;
    }
    (rest == b"--\r\n").then_some(parts)
}

impl Part {
    fn head(&self) -> String {
        let mut head = format!(
            "Content-Disposition: form-data; name=\"{}\"",
            escaped(&self.name)
        );
        if let Some(filename) = &self.filename {
            head += &format!("; filename=\"{}\"", escaped(filename));
        }
        if let Some(content_type) = &self.content_type {
            head += &format!("\r\nContent-Type: {content_type}");
        }
        head
    }

    fn from_head(head: &str, content: Bytes) -> Option<Self> {
        let (disposition, content_type) = match head.split_once("\r\nContent-Type: ") {
            Some((disposition, content_type)) => (disposition, Some(content_type.into())),
            None => (head, None),
        };
        let (name, filename) = match disposition.split('"').collect::<Vec<_>>()[..] {
            [_, name, ""] => (name, None),
            [_, name, "; filename=", filename, ""] => (name, Some(filename)),
            _ => return None,
        };
        let unescaped = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        Some(Self {
            name: unescaped(name),
            filename: filename.map(unescaped),
            content_type,
            content,
        })
    }
}

/// Shows the part to a person. A file may be large, binary or secret, so only its size is shown.
impl fmt::Display for Part {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: ", self.name)?;
        match &self.filename {
            Some(filename) => write!(
                formatter,
                "the file {filename} ({}, {} bytes)",
                self.content_type.as_deref().unwrap_or_default(),
                self.content.len()
            ),
            None => formatter.write_str(&String::from_utf8_lossy(&self.content)),
        }
    }
}

/// Escapes a name as browsers do, so that it cannot end its quotes or its line. A backslash is
/// escaped too, because some parsers let it escape the closing quote. So is `=?`, because some read
/// `=?utf-8?q?id?=` as `id` (RFC 2047).
fn escaped(name: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' | '\0'..='\x1f' | '\x7f' => format!("%{:02X}", character as u32),
        _ => character.into(),
    };
    name.chars()
        .map(escape)
        .collect::<String>()
        .replace("=?", "=%3F")
}

fn split_once<'a>(bytes: &'a [u8], separator: &str) -> Option<(&'a [u8], &'a [u8])> {
    let start = bytes
        .windows(separator.len())
        .position(|window| window == separator.as_bytes())?;
    Some((&bytes[..start], &bytes[start + separator.len()..]))
}
