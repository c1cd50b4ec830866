//! Compiles the `page` of a route with `http`, and gives the page's token a place in the request.

use serde_json::Value;

use super::field;
use crate::call::ArgumentLocation;
use crate::compile::Compiler;
use crate::compile::pattern::{is_template, only_expression};
use crate::diagnostic::Spanned;
use crate::map;
use crate::plan::{
    Encoding, PageToken, Param, Pattern, Payload, ResultForm, Style, Template, Upstream,
    UpstreamPage, Variable, names_overlap,
};

impl Compiler<'_> {
    pub(in crate::compile) fn paged_upstream(
        &mut self,
        http: &map::Http,
        written: &map::UpstreamPage,
        route: &map::Route,
        params: &mut Vec<Param>,
        writes: bool,
    ) -> Option<Upstream> {
        self.check_page_reads(written.span, writes)?;
        let cursor_param = self.add_cursor_param(route, params)?;
        let items = self.page_items(&written.items);
        let next = self.page_next(&written.next);
        let mut upstream = self.upstream(http, route, params, cursor_param)?;
        let token = match &written.sent_as {
            Some(name) => Some(self.page_token(name, &mut upstream, params)?),
            None if sends_cursor(&upstream, cursor_param) => {
                let message = "without `as`, `next` is a URL, so `args.cursor` has no value";
                return self.invalid_page(written.span, message, "name the parameter in `as`");
            }
            None => None,
        };
        upstream.page = Some(Box::new(UpstreamPage {
            items: items?,
            next: next?,
            cursor_param,
            token,
        }));
        Some(upstream)
    }

    fn page_items(&mut self, text: &Spanned<String>) -> Option<Pattern> {
        if only_expression(text).is_none() {
            let hint = "write one expression that gives a list, as in \"{{ result.items }}\"";
            return self.invalid_page(text.span, "this is text, and not a list of rows", hint);
        }
        let template = self.inline_template(text, "page.items.json")?;
        Some(Pattern::Json(template.reading(ResultForm::Data)))
    }

    /// The last page has no `next`, so a missing value is no error here.
    fn page_next(&mut self, text: &Spanned<String>) -> Option<Pattern> {
        if !is_template(text) {
            let hint = "take it from the answer, as in \"{{ result.next }}\"";
            return self.invalid_page(text.span, "with a fixed `next`, pages never end", hint);
        }
        let (name, pattern): (_, fn(Template) -> Pattern) = match only_expression(text) {
            Some(_) => ("page.next.json", Pattern::Json),
            None => ("page.next text", Pattern::Text),
        };
        let template = self.inline_template(text, name)?.lenient();
        Some(pattern(template.reading(ResultForm::Data)))
    }

    /// `params` ends with the argument `cursor`.
    fn page_token(
        &mut self,
        name: &Spanned<String>,
        upstream: &mut Upstream,
        params: &[Param],
    ) -> Option<PageToken> {
        let cursor = params.len() - 1;
        let token = |param, first| PageToken {
            name: name.value.clone(),
            param,
            first,
        };
        if sends_cursor(upstream, cursor) {
            return Some(token(cursor, None));
        }
        let declared = upstream.fields().find_map(|field| match field.value {
            Pattern::Argument(index) if field.name == **name => Some(index),
            _ => None,
        });
        if let Some(index) = declared.filter(|index| !params[*index].is_filled()) {
            return Some(token(index, None));
        }
        let is_fixed = url::form_urlencoded::parse(upstream.fixed_query.as_bytes())
            .any(|(fixed, _)| names_overlap(&fixed, name));
        let is_sent_as_text = upstream.text_fields().any(|field| field.name == **name);
        let problem = match written_value(upstream, name) {
            _ if name.is_empty() => "`as` names no parameter",
            _ if is_fixed || declared.is_some() => "the route gives this parameter a fixed value",
            Some(value) => match std::mem::replace(value, Pattern::Argument(cursor)) {
                Pattern::Literal(first) if is_sent_as_text => {
                    return Some(token(cursor, Some(as_integer(&first).unwrap_or(first))));
                }
                Pattern::Literal(first) => return Some(token(cursor, Some(first))),
                Pattern::Argument(index) if !params[index].is_filled() => {
                    *value = Pattern::Argument(index);
                    return Some(token(index, None));
                }
                _ => "the route already fills this parameter from a template",
            },
            None => match add_field(upstream, name, params) {
                Some(()) => return Some(token(cursor, None)),
                None => "the gateway cannot add this parameter to the route's body",
            },
        };
        let hint = "write `{{ args.cursor }}` where the request takes the value of `next`";
        self.invalid_page(name.span, problem, hint)
    }
}

/// A query keeps a number as its spelling, but `page.next` may count with it.
fn as_integer(value: &Value) -> Option<Value> {
    let text = value.as_str()?;
    let number: i64 = text.parse().ok()?;
    (number.to_string() == text).then(|| number.into())
}

fn sends_cursor(upstream: &Upstream, cursor: usize) -> bool {
    let variable = Variable::Argument("cursor".into());
    let mut leaves = upstream.fields().flat_map(|field| field.value.leaves());
    leaves.any(|leaf| match leaf {
        Pattern::Argument(index) => *index == cursor,
        Pattern::Json(template) | Pattern::Text(template) => template.may_read(&variable),
        Pattern::Literal(_) | Pattern::List(_) | Pattern::Object(_) => false,
    })
}

/// Returns the value that `query` or `body` gives to this name.
fn written_value<'u>(upstream: &'u mut Upstream, name: &str) -> Option<&'u mut Pattern> {
    let mut values = Vec::new();
    let mut fields: Vec<_> = upstream.query.iter_mut().collect();
    if let Some(body) = &mut upstream.body {
        fields.extend(&mut body.fields);
        if let Some(Pattern::Object(members)) = body.whole.as_mut().map(|whole| &mut whole.value) {
            values.extend(members.iter_mut().map(|(key, value)| (&*key, value)));
        }
    }
    values.extend(
        fields
            .into_iter()
            .map(|field| (&field.name, &mut field.value)),
    );
    let named = values.into_iter().find(|(key, _)| *key == name);
    named.map(|(_, value)| value)
}

/// Adds the token to the request's body if it has one, and otherwise to its query. Returns `None` if
/// the body cannot take it.
fn add_field(upstream: &mut Upstream, name: &str, params: &[Param]) -> Option<()> {
    let cursor = Pattern::Argument(params.len() - 1);
    let field = field(name, cursor, Style::Form, params);
    let takes_body = upstream.method.default_location() == ArgumentLocation::Body;
    match &mut upstream.body {
        Some(body) if takes_body && !has_members(body, params) => return None,
        Some(body) if takes_body => body.fields.push(field),
        _ => upstream.query.push(field),
    }
    Some(())
}

fn has_members(body: &Payload, params: &[Param]) -> bool {
    let is_object = match body.whole.as_ref().map(|whole| &whole.value) {
        None | Some(Pattern::Object(_)) => true,
        Some(Pattern::Argument(index)) => params[*index].schema.json["type"] == "object",
        Some(_) => false,
    };
    is_object && !matches!(body.encoding, Encoding::Text | Encoding::Bytes)
}
