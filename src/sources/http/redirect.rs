//! Follows the URLs that a service gives, without letting its credentials leave its origin.

use http::StatusCode;
use http::header::{CONTENT_TYPE, LOCATION};

use super::query::pairs;
use super::{Answer, Request, Service, Terms};
use crate::call::Failure;
use crate::plan::{Method, Redirects};
use crate::trace;

const MAX_REDIRECTS: usize = 5;

impl Service {
    /// Returns `request`, aimed at a URL that the service gave in its answer to it. The query is that
    /// of the URL, with the source's fixed query. The error completes "it was not followed,
    /// because …", and never repeats the URL, which may contain a secret.
    pub fn resolve(&self, request: &Request, reference: &str) -> Result<Request, &'static str> {
        let url = self.url_of(request).join(reference);
        let url = url.map_err(|_| "it is not a valid URL")?;
        if url.scheme() != self.url.scheme() || url.origin() != self.url.origin() {
            return Err("it leads to another scheme, host or port");
        }
        let given = pairs(url.query().unwrap_or_default());
        let given = given.filter(|pair| pairs(self.query()).all(|own| own.name != pair.name));
        let query = pairs(self.query()).chain(given).map(|pair| pair.text);
        Ok(Request {
            path: url.path().into(),
            is_path_absolute: true,
            query: query.collect::<Vec<_>>().join("&"),
            ..request.clone()
        })
    }

    /// Follows `answer`, which is a redirect, and those after it. If one may not be followed, it is
    /// returned with the reason.
    pub(super) async fn follow_redirects(
        &self,
        request: &Request,
        mut answer: Answer,
        terms: Terms<'_>,
    ) -> Result<Answer, Failure> {
        let mut request = request.clone();
        let mut visited = Vec::new();
        while answer.status.is_redirection() {
            visited.push((request.method, self.url_of(&request)));
            let reason = match self.redirected(&request, &answer, terms.writes) {
                Ok(next) if visited.contains(&(next.method, self.url_of(&next))) => {
                    "the redirects form a loop"
                }
                Ok(_) if visited.len() > MAX_REDIRECTS => "there are too many redirects",
                Ok(next) => {
                    answer =
                        trace::resend(visited.len() as u32, || self.exchange(&next, terms)).await?;
                    request = next;
                    continue;
                }
                Err(reason) => reason,
            };
            answer.why_not_followed = Some(reason);
            break;
        }
        answer.last_request = Some(Box::new(request));
        Ok(answer)
    }

    /// Returns the request that a redirect asks for, or why it may not be sent.
    fn redirected(
        &self,
        request: &Request,
        answer: &Answer,
        writes: bool,
    ) -> Result<Request, &'static str> {
        if self.redirects == Redirects::None {
            return Err("the source has `redirects: none`");
        }
        let location = answer.headers.get(LOCATION);
        let location = location
            .filter(|_| matches!(answer.status.as_u16(), 301..=303 | 307 | 308))
            .and_then(|location| str::from_utf8(location.as_bytes()).ok())
            .ok_or("it names no URL to go to")?;
        let mut next = self.resolve(request, location)?;
        if let Some(oauth) = &self.oauth {
            oauth.remove_token(&mut next);
        }
        if writes && !answer.asks_to_repeat() {
            return Err("a write follows only 307 and 308");
        }
        let is_old_pair = |pair| pairs(&request.query).any(|old| old == pair);
        let moves_slash = differ_by_slash(self.url_of(request).path(), &next.path)
            && pairs(&next.query).all(is_old_pair);
        if !moves_slash && self.redirects == Redirects::Slash {
            return Err("it changes more than a final slash; see the source's key `redirects`");
        }
        let points_to_result = answer.status == StatusCode::SEE_OTHER
            || (request.method == Method::Post && !answer.asks_to_repeat());
        if points_to_result && !moves_slash {
            next.method = Method::Get;
            next.body = None;
            next.headers
                .retain(|(name, _)| !name.eq_ignore_ascii_case(CONTENT_TYPE.as_str()));
        } else if moves_slash || next.query == self.query() {
            // Servers often forget the query, and it may hold the filter that limits the caller.
            next.query.clone_from(&request.query);
        }
        Ok(next)
    }
}

/// A server may encode the path in its own way.
fn differ_by_slash(one: &str, other: &str) -> bool {
    let segments = |path: &str| -> Vec<Vec<u8>> {
        let decoded = |segment| percent_encoding::percent_decode_str(segment).collect();
        path.split('/').map(decoded).collect()
    };
    let adds_slash = |short, long: &str| {
        long.strip_suffix('/')
            .is_some_and(|rest| segments(rest) == segments(short))
    };
    adds_slash(one, other) || adds_slash(other, one)
}
