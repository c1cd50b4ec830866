//! The part of the fuzz target `upstream` that unpacks a body and converts its encoding.

use std::convert::Infallible;
use std::io::Write;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use futures_util::{FutureExt, stream};
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue};
use http_body_util::StreamBody;
use hyper::body::Frame;

use super::charset::convert_to_utf8;
use super::packing::Packing;
use crate::call::LimitedBuffer;

const MAX_BYTES: usize = 1 << 20;

/// Checks that unpacking restores a body however it arrives, and that a converted body is UTF-8.
/// The input is a header's value, `|` and a body.
pub fn body(input: &[u8]) -> bool {
    let mut parts = input.splitn(2, |byte| *byte == b'|');
    let (Some(Ok(header)), Some(body)) = (parts.next().map(HeaderValue::from_bytes), parts.next())
    else {
        return false;
    };
    let chunk_size = 1 + header.len();
    let headers = HeaderMap::from_iter([
        (CONTENT_TYPE, header.clone()),
        (CONTENT_ENCODING, header.clone()),
    ]);
    unpack(Packing::of(&headers), body, chunk_size);

    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    let mut zlib = ZlibEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(body).and(zlib.write_all(body)).unwrap();
    for (packing, packed) in [
        (Packing::Gzip, gzip.finish()),
        (Packing::Deflate, zlib.finish()),
    ] {
        let packed = packed.unwrap();
        assert_eq!(unpack(packing, &packed, chunk_size).as_deref(), Some(body));
        // A body that is cut short must not pass for a whole one.
        assert_eq!(
            unpack(packing, &packed[..packed.len() / 2], chunk_size),
            None
        );
    }

    let (content_type, converted) = convert_to_utf8(&headers, body.to_vec());
    let is_relabelled = header.to_str().is_ok_and(|given| given != content_type);
    if is_relabelled || !body.ends_with(&converted) {
        assert!(content_type.ends_with("; charset=utf-8"), "{content_type}");
        assert!(str::from_utf8(&converted).is_ok());
    }
    true
}

fn unpack(packing: Packing, packed: &[u8], chunk_size: usize) -> Option<Vec<u8>> {
    let frame = |chunk| Ok::<_, Infallible>(Frame::data(Bytes::copy_from_slice(chunk)));
    let mut body = StreamBody::new(stream::iter(packed.chunks(chunk_size).map(frame)));
    let mut out = LimitedBuffer::new(MAX_BYTES);
    let read = packing.read(&mut body, &mut out).now_or_never().unwrap();
    assert!(out.bytes.len() <= MAX_BYTES);
    read.ok().map(|()| out.bytes)
}
