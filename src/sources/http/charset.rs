//! Converts the text in a service's response to UTF-8.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8};
use http::HeaderMap;
use http::header::CONTENT_TYPE;
use mime_guess::Mime;

use crate::call::{is_json, is_xml};

/// The subtypes of `application` that are text, besides those of JSON and XML. Each may also have
/// the prefix `x-`.
#[rustfmt::skip]
const TEXT_SUBTYPES: [&str; 14] = [
    "csv", "ecmascript", "graphql", "html", "javascript", "jsonl", "jsonlines", "ndjson", "plain", "sql", "text",
    "toml", "www-form-urlencoded", "yaml",
];

/// Returns the content type and the body. Only text is converted, and any other body is unchanged.
pub fn convert_to_utf8(headers: &HeaderMap, mut body: Vec<u8>) -> (String, Vec<u8>) {
    let content_type = headers
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok())
        .unwrap_or("application/octet-stream");
    let may_name_encoding = content_type.contains(';')
        || Encoding::for_bom(&body).is_some()
        || declared_label(&body).is_some();
    if !may_name_encoding {
        return (content_type.into(), body);
    }
    let media = content_type.parse::<Mime>().ok();
    let recoded = media.and_then(|media| {
        let encoding = encoding_of(&media, &body).filter(|_| is_text(&media))?;
        let is_labelled_otherwise = charset(&media).is_some_and(|named| named != UTF_8);
        (encoding != UTF_8 || is_labelled_otherwise).then_some((media, encoding))
    });
    if let Some((media, encoding)) = recoded {
        let mut text = encoding.decode_with_bom_removal(&body).0.into_owned();
        if let Some(label) = declared_label(text.as_bytes()) {
            text.replace_range(label, UTF_8.name());
        }
        let content_type = format!("{}; charset=utf-8", media.essence_str());
        return (content_type, text.into());
    }
    // JSON parsers refuse a byte order mark. Other text keeps it, as spreadsheets need it in CSV.
    if let Some((_, length)) = Encoding::for_bom(&body)
        && is_json(content_type)
    {
        body.drain(..length);
    }
    (content_type.into(), body)
}

pub fn is_text(media: &Mime) -> bool {
    let subtype = media.subtype().as_str().trim_start_matches("x-");
    media.type_() == "text"
        || is_json(media.essence_str())
        || is_xml(media.essence_str())
        || TEXT_SUBTYPES.contains(&subtype)
}

/// The order is that of RFC 7303: the byte order mark, the header, and the XML declaration.
fn encoding_of(media: &Mime, body: &[u8]) -> Option<&'static Encoding> {
    let declared = || Encoding::for_label_no_replacement(&body[declared_label(body)?]);
    Encoding::for_bom(body)
        .map(|(encoding, _)| encoding)
        .or_else(|| charset(media))
        // A declaration that can be read as ASCII is not in UTF-16, even if it says so.
        .or_else(|| declared().map(Encoding::output_encoding))
}

fn charset(media: &Mime) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(media.get_param("charset")?.as_str().as_bytes())
}

/// Returns the position of the encoding's name in the body's XML declaration.
fn declared_label(body: &[u8]) -> Option<Range<usize>> {
    if !body.trim_ascii_start().starts_with(b"<?xml") {
        return None;
    }
    let end = body.iter().position(|byte| *byte == b'>')?;
    let (_, after_name) = str::from_utf8(&body[..end]).ok()?.split_once("encoding")?;
    let value = after_name.trim_start().strip_prefix('=')?.trim_start();
    let label = value.strip_prefix(['"', '\''])?;
    let start = end - label.len();
    Some(start..start + label.find(['"', '\''])?)
}
