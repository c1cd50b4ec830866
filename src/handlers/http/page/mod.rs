//! Reads one page of an upstream, and makes the cursor that goes on after it.

mod bookmark;
mod request;

use std::sync::Arc;

use serde_json::{Value, json};

use self::bookmark::{Bookmark, Mark, mark, max_next_bytes};
pub use self::request::request_for_dry_run;
use super::answer::response_for;
use super::fetch::fetch;
use crate::call::{Failure, PagesProblem, Reply, ResponseHead};
use crate::handlers::page::{CursorKey, Cursors, Places, page_reply};
use crate::handlers::render::Renderer;
use crate::handlers::result_view::holds_xml;
use crate::handlers::{Call, HandlerOutput};
use crate::plan::{Upstream, UpstreamPage};
use crate::sources::http::Service;

/// One call passes over this many pages that have no rows.
const MAX_EMPTY_PAGES: usize = 20;

struct PageReader<'a> {
    upstream: &'a Upstream,
    page: &'a UpstreamPage,
    service: &'a Service,
    call: &'a Call<'a>,
}

/// A page of the upstream, without the rows that were sent before.
struct Remainder {
    /// The JSON of each row.
    rows: Vec<String>,
    places: PagePlaces,
    /// The head of the upstream's answer, if `respond` reads it.
    response: Option<Arc<ResponseHead>>,
}

struct PagePlaces {
    start: Bookmark,
    /// The marks of all the page's rows.
    marks: Vec<Mark>,
    sent_before: usize,
    following: Option<Bookmark>,
}

pub async fn read(
    upstream: &Upstream,
    page: &UpstreamPage,
    service: &Service,
    call: &Call<'_>,
) -> Result<HandlerOutput, Failure> {
    let reader = PageReader {
        upstream,
        page,
        service,
        call,
    };
    let key = reader.cursor_key().await?;
    let mut bookmark = reader.bookmark(&key)?;
    for _ in 0..=MAX_EMPTY_PAGES {
        let Remainder {
            rows,
            places,
            response,
        } = reader.remainder(bookmark).await?;
        if let Some(following) = places.following.as_ref().filter(|_| rows.is_empty()) {
            bookmark = following.clone();
            continue;
        }
        let has_more = places.following.is_some();
        let json = format!("{{\"rows\":[{}],\"truncated\":{has_more}}}", rows.join(","));
        let cursors = Cursors::new(key, places);
        let mut output = page_reply(json.into(), has_more.then_some(rows.len()), cursors, call)?;
        output.reply.response = response;
        return Ok(output);
    }
    Err(reader.failure(PagesProblem::EmptyPages(MAX_EMPTY_PAGES)))
}

impl PageReader<'_> {
    async fn cursor_key(&self) -> Result<CursorKey, Failure> {
        let sent_as = self.page.token.as_ref().map(|token| &token.name);
        // A `next` URL can hold the secrets that it was read with, so it must not outlive them.
        let path = sent_as.is_none().then(|| self.service.path());
        let secrets = (self.service.secrets_id, path);
        let meaning = json!({ "source": self.source(), "as": sent_as, "secrets": secrets });
        CursorKey::of(self.call, &[self.page.cursor_param], meaning).await
    }

    fn bookmark(&self, key: &CursorKey) -> Result<Bookmark, Failure> {
        let given = key.open_argument(
            &self.call.args[self.page.cursor_param],
            Bookmark::from_bytes,
        );
        given.map(Option::unwrap_or_default)
    }

    async fn remainder(&self, start: Bookmark) -> Result<Remainder, Failure> {
        let call = self.call_at(&start);
        let request = self.request(&start, &call).await?;
        let mut answer = fetch(self.upstream, self.service, &request, &call).await?;
        // A relative `next` starts from the URL that has answered.
        let request = answer.last_request.take().map_or(request, |last| *last);

        let mask = |value: &str| self.service.redact_in(value);
        let for_respond = response_for(&answer, call.route.respond_templates(), mask);
        // A link needs the credentials in it, and only the encrypted cursor gets it.
        let mut in_rows = self.page.items.templates();
        let shows_headers = in_rows.any(|template| template.answer_use().headers);
        let mask = |value: &str| {
            if shows_headers {
                mask(value)
            } else {
                value.into()
            }
        };
        let reply = Reply {
            response: response_for(&answer, self.page.templates(), mask),
            ..answer.into()
        };
        let (rows, next) = Renderer::for_response(&call, &reply)
            .fill(|renderer| self.rows_and_next(renderer, holds_xml(&reply)))
            .await?;

        let marks: Vec<_> = rows.iter().map(mark).collect();
        let max_bytes = max_next_bytes(call.max_result);
        let following = match next {
            Some(next) => self
                .position(next, &request)
                .and_then(|position| start.following(position, &marks, max_bytes))
                .map_err(|problem| self.failure(problem))?,
            None => None,
        };
        let sent_before = start.rows_sent(&marks);
        Ok(Remainder {
            rows: rows.into_iter().skip(sent_before).collect(),
            places: PagePlaces {
                start,
                marks,
                sent_before,
                following,
            },
            response: for_respond,
        })
    }

    fn rows_and_next(
        &self,
        renderer: &Renderer,
        is_xml: bool,
    ) -> Result<(Vec<String>, Option<Value>), Failure> {
        let rows = match self.items(renderer) {
            Ok(Some(Value::Array(rows))) => rows.iter().map(Value::to_string).collect(),
            // Go and other languages write an empty list as null.
            Ok(Some(Value::Null)) => Vec::new(),
            // XML does not show that a single element is a list.
            Ok(Some(row)) if is_xml => vec![row.to_string()],
            Ok(_) => return Err(self.failure(PagesProblem::NoList("it is no list".into()))),
            Err(Failure::Internal { cause }) => {
                return Err(self.failure(PagesProblem::NoList(cause)));
            }
            Err(failure) => return Err(failure),
        };
        let next = renderer.value(&self.page.next)?;
        Ok((rows, next.and_then(unless_it_ends)))
    }

    fn items(&self, renderer: &Renderer) -> Result<Option<Value>, Failure> {
        for template in self.page.items.templates() {
            // With `| default([])`, an error page would pass for the end of the list.
            if renderer.looks_into_text(template)? {
                return Err(Failure::internal("the body is neither JSON nor XML"));
            }
        }
        renderer.value(&self.page.items)
    }

    fn source(&self) -> &str {
        &self.call.snapshot.plan.services[self.upstream.service].name
    }

    fn failure(&self, problem: PagesProblem) -> Failure {
        Failure::UpstreamPages {
            source: self.source().into(),
            problem,
        }
    }
}

/// Services have many ways to say that there is no next page.
fn unless_it_ends(next: Value) -> Option<Value> {
    match next {
        Value::Null | Value::Bool(false) => None,
        Value::Number(number) if number.as_f64() == Some(0.0) => None,
        // In XML and in a header, every value is text.
        Value::String(text) if matches!(text.trim(), "" | "0" | "false") => None,
        Value::Array(items) if items.is_empty() => None,
        Value::Object(members) if members.is_empty() => None,
        next => Some(next),
    }
}

impl Places for PagePlaces {
    fn after(&self, rows: usize) -> Result<Vec<u8>, Failure> {
        let within = self.start.within(&self.marks, self.sent_before + rows);
        let place = within.as_ref().or(self.following.as_ref());
        place
            .map(Bookmark::to_bytes)
            .ok_or_else(|| Failure::internal("the page has no such row"))
    }
}
