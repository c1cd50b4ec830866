//! Fills a route's templates from one call, within its limits.

use std::cell::{Cell, OnceCell};
use std::io;

use minijinja::context;
use minijinja::value::Serde;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::Call;
use crate::call::{Failure, Reply, is_json};
use crate::plan::{Pattern, Template};

pub struct Renderer<'a> {
    call: &'a Call<'a>,
    /// The handler's result, once there is one.
    result: Option<&'a Reply>,
    scope: OnceCell<minijinja::Value>,
    /// How many more bytes all the templates together may write.
    room: Cell<usize>,
}

impl<'a> Renderer<'a> {
    pub fn for_request(call: &'a Call) -> Self {
        Self { call, result: None, scope: OnceCell::new(), room: Cell::new(call.limits.max_body) }
    }

    pub fn for_answer(call: &'a Call, result: &'a Reply) -> Self {
        Self { call, result: Some(result), scope: OnceCell::new(), room: Cell::new(call.limits.max_response) }
    }

    pub fn text(&self, template: &Template) -> Result<String, Failure> {
        let text = self.render(template)?;
        if template.makes_json() {
            parse::<IgnoredAny>(&text)?;
        }
        Ok(text)
    }

    /// Nothing for an absent argument.
    pub fn value(&self, pattern: &Pattern) -> Result<Option<Value>, Failure> {
        Ok(Some(match pattern {
            Pattern::Literal(value) => value.clone(),
            Pattern::Argument(index) => return Ok(self.call.args.given(*index).cloned()),
            Pattern::Json(template) => parse(&self.render(template)?)?,
            Pattern::Text(template) => self.render(template)?.into(),
            Pattern::List(items) => {
                items.iter().filter_map(|item| self.value(item).transpose()).collect::<Result<_, _>>()?
            }
            Pattern::Object(members) => {
                let member =
                    |(name, value): &(String, Pattern)| Ok(self.value(value)?.map(|value| (name.clone(), value)));
                members.iter().map(member).filter_map(Result::transpose).collect::<Result<_, Failure>>()?
            }
        }))
    }

    fn render(&self, template: &Template) -> Result<String, Failure> {
        let mut out = Bounded { bytes: Vec::new(), limit: self.room.get(), overflowed: false };
        let rendered = template.render(self.scope.get_or_init(|| self.scope()), &mut out);
        self.room.set(out.limit - out.bytes.len());
        match (rendered, self.result) {
            _ if self.call.deadline.has_passed() => Err(self.call.deadline.failure()),
            (Ok(()), _) => String::from_utf8(out.bytes).map_err(Failure::internal),
            (Err(_), Some(_)) if out.overflowed => {
                Err(Failure::AnswerTooLarge { limit: self.call.limits.max_response })
            }
            (Err(_), None) if out.overflowed => Err(Failure::BodyTooLarge { limit: self.call.limits.max_body }),
            (Err(error), _) => Err(Failure::internal(error)),
        }
    }

    /// The names that a template sees.
    fn scope(&self) -> minijinja::Value {
        let Call { snapshot, route, caller, args, .. } = self.call;
        let project = &snapshot.plan.project;
        let names = route.params.iter().map(|param| param.name.as_str());
        context! {
            args => minijinja::Value::from_pairs(names.zip(args.iter().map(|value| minijinja::Value::from(Serde(value))))),
            result => self.result.map(readable).unwrap_or_default(),
            caller => caller.view.clone(),
            project => context! { name => project.name.as_str(), language => project.language.code() },
        }
    }
}

/// JSON as its value, any other body as its text, and no body as `none`.
fn readable(result: &Reply) -> minijinja::Value {
    let may_be_json = is_json(&result.content_type) || matches!(result.body.first(), Some(b'{' | b'['));
    match may_be_json.then(|| serde_json::from_slice(&result.body)) {
        _ if result.body.is_empty() => ().into(),
        Some(Ok(value)) => value,
        _ => String::from_utf8_lossy(&result.body).into_owned().into(),
    }
}

fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Failure> {
    serde_json::from_str(json).map_err(|error| {
        Failure::internal(format!(
            "the template's output is not JSON ({error}); `{{{{ value }}}}` brings its own quotes"
        ))
    })
}

/// Stops a template at its limit instead of measuring its output afterwards.
struct Bounded {
    bytes: Vec<u8>,
    limit: usize,
    overflowed: bool,
}

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.overflowed |= self.bytes.len() + bytes.len() > self.limit;
        if self.overflowed { Err(io::ErrorKind::FileTooLarge.into()) } else { self.bytes.write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
