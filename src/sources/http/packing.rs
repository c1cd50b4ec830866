//! Reads a response's body, and unpacks it by its `Content-Encoding`.

use std::error::Error;
use std::io::Write;

use bytes::Bytes;
use flate2::write::{GzDecoder, ZlibDecoder};
use http::HeaderMap;
use http::header::CONTENT_ENCODING;
use http_body_util::BodyExt;

pub trait Body: hyper::body::Body<Data = Bytes, Error: Error + 'static> + Unpin {}

impl<B: hyper::body::Body<Data = Bytes, Error: Error + 'static> + Unpin> Body for B {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    None,
    Gzip,
    Deflate,
    /// Another method, or several on top of each other. The gateway asks for neither, and leaves
    /// such a body packed.
    Unsupported,
}

/// Any other name leaves the body as it is, because servers also send `identity`, `none` and
/// `UTF-8`.
const NAMES: [(&str, Packing); 7] = [
    ("gzip", Packing::Gzip),
    ("x-gzip", Packing::Gzip),
    ("deflate", Packing::Deflate),
    ("br", Packing::Unsupported),
    ("zstd", Packing::Unsupported),
    ("compress", Packing::Unsupported),
    ("x-compress", Packing::Unsupported),
];

impl Packing {
    pub fn of(headers: &HeaderMap) -> Self {
        let named = |name: &[u8]| {
            let known = NAMES
                .iter()
                .find(|(known, _)| name.trim_ascii().eq_ignore_ascii_case(known.as_bytes()));
            known.map(|(_, packing)| *packing)
        };
        let mut lines = headers.get_all(CONTENT_ENCODING).iter();
        let first = lines.next();
        // Some proxies repeat a header.
        let others = lines.filter(|line| Some(*line) != first);
        first
            .into_iter()
            .chain(others)
            .flat_map(|value| value.as_bytes().split(|byte| *byte == b','))
            .filter_map(named)
            .reduce(|_, _| Self::Unsupported)
            .unwrap_or(Self::None)
    }

    /// Unpacks the body as it arrives, so that a small body cannot expand past the limit of `out`.
    pub async fn read(
        self,
        body: &mut impl Body,
        out: &mut impl Write,
    ) -> Result<(), Box<dyn Error>> {
        match self {
            Self::None | Self::Unsupported => copy(body, out).await,
            _ if body.is_end_stream() => Ok(()),
            Self::Gzip => Box::pin(gunzip(body, out)).await,
            Self::Deflate => Box::pin(inflate(body, out)).await,
        }
    }
}

async fn copy(body: &mut impl Body, out: &mut impl Write) -> Result<(), Box<dyn Error>> {
    while let Some(frame) = body.frame().await {
        out.write_all(&frame?.into_data().unwrap_or_default())?;
    }
    Ok(())
}

async fn inflate(body: &mut impl Body, out: &mut impl Write) -> Result<(), Box<dyn Error>> {
    let mut decoder = ZlibDecoder::new(out);
    copy(body, &mut decoder).await?;
    // A stream that has ended accepts no more bytes.
    if decoder.total_in() > 0 && decoder.write(&[0])? > 0 {
        return Err("its deflate stream ends too early".into());
    }
    Ok(decoder.try_finish()?)
}

/// gzip may come in several members, and some servers send a line break or zeros after one.
async fn gunzip(body: &mut impl Body, out: &mut impl Write) -> Result<(), Box<dyn Error>> {
    let mut member = GzDecoder::new(out);
    let mut is_empty = true;
    while let Some(frame) = body.frame().await {
        let chunk = frame?.into_data().unwrap_or_default();
        let mut rest = &chunk[..];
        is_empty &= rest.is_empty();
        while let [first, others @ ..] = rest {
            // A member that has ended accepts no more bytes.
            match member.write(rest)? {
                0 if *first == 0 || first.is_ascii_whitespace() => rest = others,
                0 => member = GzDecoder::new(member.finish()?),
                taken => rest = &rest[taken..],
            }
        }
    }
    if is_empty {
        Ok(())
    } else {
        Ok(member.try_finish()?)
    }
}
