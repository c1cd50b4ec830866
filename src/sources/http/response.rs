//! Reads a service's response within the call's limits, and turns it into a reply or a failure.

use std::io::Write;

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use flate2::write::GzDecoder;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderMap, Response};
use http_body_util::BodyExt;
use mime_guess::Mime;

use super::Service;
use super::connection::SendError;
use crate::call::{ELLIPSIS, Failure, LimitedBuffer, Reply, UpstreamRefusal, redacted};
use crate::plan::Deadline;
use crate::sources::error_chain;

const MAX_EXCERPT_BYTES: usize = 1000;
/// Reading a short error response to its end keeps the connection usable.
const MAX_ERROR_BODY_BYTES: usize = 16 << 10;

pub trait Body:
    hyper::body::Body<Data = Bytes, Error: std::error::Error + 'static> + Unpin
{
}

impl<B: hyper::body::Body<Data = Bytes, Error: std::error::Error + 'static> + Unpin> Body for B {}

impl Service {
    pub(super) async fn receive(
        &self,
        response: Response<impl Body>,
        writes: bool,
        max_bytes: usize,
        deadline: Deadline,
    ) -> Result<Reply, Failure> {
        let status = response.status();
        if status.is_success() {
            let reply = deadline.bound(self.reply(response, max_bytes)).await;
            return reply.map_err(|failure| {
                if writes {
                    failure.after_write(true)
                } else {
                    failure
                }
            });
        }
        let failure = Box::pin(self.refusal(response, deadline)).await;
        Err(if writes && !status.is_client_error() {
            failure.after_write(false)
        } else {
            failure
        })
    }

    async fn reply(
        &self,
        mut response: Response<impl Body>,
        max_bytes: usize,
    ) -> Result<Reply, Failure> {
        let too_large = || Failure::ResponseTooLarge { limit: max_bytes };
        if !is_gzipped(response.headers()) && response.body().size_hint().lower() > max_bytes as u64
        {
            return Err(too_large());
        }
        let mut body = LimitedBuffer::new(max_bytes);
        read(&mut response, &mut body).await.map_err(|error| {
            if body.has_overflowed {
                too_large()
            } else {
                self.failure(SendError::NoResponse(error_chain(&*error)))
            }
        })?;
        let (content_type, body) = convert_to_utf8(response.headers(), body.bytes);
        Ok(Reply {
            status: response.status().as_u16(),
            content_type: content_type.into(),
            ..Reply::json(body)
        })
    }

    async fn refusal(&self, mut response: Response<impl Body>, deadline: Deadline) -> Failure {
        let mut body = LimitedBuffer::new(MAX_ERROR_BODY_BYTES);
        // The status decides the failure. The body only explains it, so a partial body is enough.
        let _ = deadline
            .bound(async { Ok(read(&mut response, &mut body).await.is_ok()) })
            .await;
        let mut text = String::from_utf8_lossy(&convert_to_utf8(response.headers(), body.bytes).1)
            .trim()
            .to_owned();
        if text.len() > MAX_EXCERPT_BYTES {
            text.replace_range(text.floor_char_boundary(MAX_EXCERPT_BYTES).., ELLIPSIS);
        }
        let excerpt = redacted(&text, &self.secrets);
        let source = self.name.clone();
        let status = response.status().as_u16();
        match status {
            400 | 404 | 409 | 422 | 429 => {
                let retry_after = response
                    .headers()
                    .get(RETRY_AFTER)
                    .and_then(|time| time.to_str().ok());
                let retry_after = retry_after
                    .filter(|time| time.len() < 40)
                    .map(str::to_owned);
                let refusal = UpstreamRefusal {
                    source,
                    status,
                    excerpt,
                    is_private: false,
                    retry_after,
                };
                Failure::UpstreamRefused(Box::new(refusal))
            }
            300..400 => {
                let cause = format!(
                    "status {status}: redirects are not followed; give the source its final URL"
                );
                Failure::UpstreamFailed {
                    source,
                    status: Some(status),
                    cause,
                }
            }
            _ => Failure::UpstreamFailed {
                source,
                status: Some(status),
                cause: format!("status {status}: {excerpt}"),
            },
        }
    }
}

fn is_gzipped(headers: &HeaderMap) -> bool {
    headers
        .get(CONTENT_ENCODING)
        .is_some_and(|encoding| encoding.as_bytes().eq_ignore_ascii_case(b"gzip"))
}

/// Decompresses the body as it arrives, so that a small body cannot expand past the limit of `out`.
async fn read(
    response: &mut Response<impl Body>,
    out: &mut LimitedBuffer,
) -> Result<(), Box<dyn std::error::Error>> {
    if is_gzipped(response.headers()) {
        return Box::pin(decompress(response.body_mut(), out)).await;
    }
    while let Some(frame) = response.body_mut().frame().await {
        out.write_all(&frame?.into_data().unwrap_or_default())?;
    }
    Ok(())
}

/// gzip may come in several members, and some servers send a line break or zeros after one.
async fn decompress(
    body: &mut impl Body,
    out: &mut LimitedBuffer,
) -> Result<(), Box<dyn std::error::Error>> {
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

/// Returns the content type and the body, converted to UTF-8 if the type names another character
/// set.
fn convert_to_utf8(headers: &HeaderMap, body: Vec<u8>) -> (String, Vec<u8>) {
    let content_type = headers
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok());
    let content_type = content_type.unwrap_or("application/octet-stream");
    let recoded = content_type.parse::<Mime>().ok().and_then(|media| {
        let encoding = Encoding::for_label(media.get_param("charset")?.as_str().as_bytes())
            .filter(|named| *named != UTF_8)?;
        Some((
            format!("{}; charset=utf-8", media.essence_str()),
            encoding.decode(&body).0.into_owned().into(),
        ))
    });
    recoded.unwrap_or_else(|| (content_type.into(), body))
}
