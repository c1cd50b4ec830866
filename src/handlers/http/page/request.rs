//! Builds the request for the page that a bookmark names.

use serde_json::Value;

use super::PageReader;
use super::bookmark::Bookmark;
use crate::call::{Failure, PagesProblem};
use crate::handlers::Call;
use crate::handlers::http::request;
use crate::plan::{Field, Param, Pattern, Upstream, UpstreamPage, Variable, names_overlap};
use crate::sources::http::query::pairs;
use crate::sources::http::{Request, Service};

pub async fn request_for_dry_run(
    upstream: &Upstream,
    page: &UpstreamPage,
    service: &Service,
    call: &Call<'_>,
) -> Result<Request, Failure> {
    let reader = PageReader {
        upstream,
        page,
        service,
        call,
    };
    let bookmark = reader.bookmark(&reader.cursor_key().await?)?;
    reader.request(&bookmark, &reader.call_at(&bookmark)).await
}

impl<'a> PageReader<'a> {
    /// Returns the call with the upstream's own token in place of the cursor.
    pub(super) fn call_at(&self, bookmark: &Bookmark) -> Call<'a> {
        let token = self.page.token.as_ref();
        let value = token.and_then(|token| {
            let is_declared = token.param != self.page.cursor_param;
            let given = self.call.args.given(token.param).filter(|_| is_declared);
            let first = token.first.as_ref().or(given);
            bookmark.position.as_ref().or(first)
        });
        let argument = |index| {
            let carries_token = value.is_some() && token.is_some_and(|token| token.param == index);
            if carries_token || index == self.page.cursor_param {
                value.cloned()
            } else {
                self.call.args.given(index).cloned()
            }
        };
        Call {
            args: (0..self.call.route.params.len()).map(argument).collect(),
            ..*self.call
        }
    }

    pub(super) async fn request(
        &self,
        bookmark: &Bookmark,
        call: &Call<'_>,
    ) -> Result<Request, Failure> {
        let first = request::build(self.upstream, self.service, call).await?;
        let (None, Some(Value::String(target))) = (&self.page.token, &bookmark.position) else {
            return Ok(first);
        };
        let mut next = self
            .service
            .resolve(&first, target)
            .map_err(|_| self.failure(PagesProblem::Elsewhere))?;
        next.query = self.with_filters(&next.query, &first.query);
        Ok(next)
    }

    /// Returns a link's query with the filters of the first page's query. A link may leave them
    /// out, or change them by repeating a caller's text without encoding it.
    fn with_filters(&self, linked: &str, first: &str) -> String {
        let own: Vec<_> = pairs(first).collect();
        let kept: Vec<_> = pairs(linked)
            .filter(|pair| !self.limits_caller(&pair.name) || own.contains(pair))
            .collect();
        let missing = own.iter().filter(|pair| {
            if self.limits_caller(&pair.name) {
                return !kept.contains(pair);
            }
            let is_linked = kept.iter().any(|other| other.name == pair.name);
            !is_linked && !self.is_chosen_by_caller(&pair.name)
        });
        let texts: Vec<_> = kept.iter().chain(missing).map(|pair| pair.text).collect();
        texts.join("&")
    }

    /// Whether this query parameter is made from the caller's identity or from a pin.
    fn limits_caller(&self, name: &str) -> bool {
        let params = &self.call.route.params;
        let is_filled = |variable: &Variable| match variable {
            Variable::Caller(_) => true,
            Variable::Arguments => params.iter().any(Param::is_filled),
            Variable::Argument(name) => params
                .iter()
                .any(|param| param.name == *name && param.is_filled()),
        };
        let query = self.upstream.query.iter();
        let fields = query.filter(|field| names_overlap(&field.name, name));
        let mut leaves = fields.flat_map(|field| field.value.leaves());
        leaves.any(|leaf| match leaf {
            Pattern::Argument(index) => params[*index].is_filled(),
            Pattern::Json(template) | Pattern::Text(template) => template
                .reads()
                .iter()
                .any(|read| is_filled(&read.variable)),
            Pattern::Literal(_) | Pattern::List(_) | Pattern::Object(_) => false,
        })
    }

    /// Returns what a bookmark keeps of `next`: a token as it is, or a URL's path and query.
    pub(super) fn position(&self, next: Value, request: &Request) -> Result<Value, PagesProblem> {
        if self.page.token.is_some() {
            return Ok(next);
        }
        let url = next.as_str().ok_or(PagesProblem::NoUrl)?;
        let next = self.service.resolve(request, url);
        let Request { path, query, .. } = next.map_err(|_| PagesProblem::Elsewhere)?;
        // The source's own query is added again when the page is read.
        let query = query.strip_prefix(self.service.query()).unwrap_or(&query);
        Ok(format!("{path}?{query}").into())
    }

    fn is_chosen_by_caller(&self, name: &str) -> bool {
        let is_chosen = |field: &&Field| match field.value {
            Pattern::Argument(index) => !self.call.route.params[index].is_filled(),
            _ => false,
        };
        let mut fields = self.upstream.query.iter().filter(is_chosen);
        fields.any(|field| {
            field.name == name || name.contains('[') && names_overlap(&field.name, name)
        })
    }
}
