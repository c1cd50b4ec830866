//! Fills a route's templates from one call, within its limits.
//!
//! A template gets a millisecond on the worker. One that needs more starts over on another thread,
//! so that it holds up no other call.

use std::cell::{Cell, OnceCell, RefCell};
use std::error::Error;
use std::sync::LazyLock;

use minijinja::value::Serde;
use minijinja::{ErrorKind, context};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use tokio::sync::Semaphore;

use super::Call;
use crate::call::{Failure, LimitedBuffer, Reply, is_json};
use crate::plan::{Pattern, Template, WriteEffect};
use crate::sources::sql::MAX_CONNECTIONS;

static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
/// A thread keeps its turn to the end, even if its caller has left.
static THREAD_PERMITS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(*CORES));
/// For those that keep a transaction open, and so must not wait behind the others.
static TRANSACTION_THREAD_PERMITS: Semaphore = Semaphore::const_new(MAX_CONNECTIONS);

pub struct Renderer<'a> {
    call: &'a Call<'a>,
    /// The handler's result, once there is one.
    result: Option<&'a Reply>,
    scope: OnceCell<minijinja::Value>,
    /// How many more bytes all the templates together may write.
    remaining_bytes: Cell<usize>,
    /// The text of each template so far, in the order in which they are asked for.
    texts: RefCell<Vec<String>>,
    next_index: Cell<usize>,
    /// The next one, if it needs more than the worker gives.
    postponed: Cell<Option<Template>>,
}

impl<'a> Renderer<'a> {
    pub fn for_request(call: &'a Call) -> Self {
        let (scope, texts, next_index, postponed) = Default::default();
        Self {
            call,
            result: None,
            scope,
            remaining_bytes: Cell::new(call.limits.max_body),
            texts,
            next_index,
            postponed,
        }
    }

    pub fn for_response(call: &'a Call, result: &'a Reply) -> Self {
        Self {
            result: Some(result),
            remaining_bytes: Cell::new(call.limits.max_response),
            ..Self::for_request(call)
        }
    }

    /// Runs `make`, and again after each template that had to be postponed.
    pub async fn fill<T>(self, build: impl Fn(&Self) -> Result<T, Failure>) -> Result<T, Failure> {
        loop {
            let built = build(&self);
            let Some(template) = self.postponed.take() else {
                return built;
            };
            let (rendered, out) = Box::pin(self.render_on_thread(template)).await?;
            self.store_output(rendered, out)?;
            self.next_index.set(0);
        }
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
            Pattern::List(items) => items
                .iter()
                .filter_map(|item| self.value(item).transpose())
                .collect::<Result<_, _>>()?,
            Pattern::Object(members) => {
                let member = |(name, value): &(String, Pattern)| {
                    Ok(self.value(value)?.map(|value| (name.clone(), value)))
                };
                members
                    .iter()
                    .map(member)
                    .filter_map(Result::transpose)
                    .collect::<Result<_, Failure>>()?
            }
        }))
    }

    fn render(&self, template: &Template) -> Result<String, Failure> {
        let index = self.next_index.replace(self.next_index.get() + 1);
        if index == self.texts.borrow().len() {
            let mut out = LimitedBuffer::new(self.remaining_bytes.get());
            let rendered = template.render(self.scope.get_or_init(|| self.scope()), &mut out);
            if rendered.as_ref().is_err_and(|error| is_out_of_fuel(error)) {
                self.postponed.set(Some(template.with_full_fuel()));
                return Err(Failure::internal("the template was postponed"));
            }
            self.store_output(rendered, out)?;
        }
        Ok(self.texts.borrow()[index].clone())
    }

    async fn render_on_thread(
        &self,
        template: Template,
    ) -> Result<(Result<(), minijinja::Error>, LimitedBuffer), Failure> {
        let Call {
            snapshot,
            route,
            sender,
            deadline,
            ..
        } = *self.call;
        let may_hold_transaction = match route.operation().write_effect(&snapshot.plan) {
            WriteEffect::Transactional | WriteEffect::MayCommitEarly => route.writes,
            WriteEffect::ReadsOnly | WriteEffect::Irreversible => false,
        };
        // An open transaction holds locks, so its template does not wait behind the others.
        let (thread_permits, _queue_permit) = if may_hold_transaction && self.result.is_some() {
            (&TRANSACTION_THREAD_PERMITS, None)
        } else {
            let queue = &snapshot.state.render_queue;
            let permit = queue.enter(sender, CORES.div_ceil(2), deadline).await?;
            (&*THREAD_PERMITS, Some(permit))
        };
        let (scope, mut out) = (
            self.scope.get_or_init(|| self.scope()).clone(),
            LimitedBuffer::new(self.remaining_bytes.get()),
        );
        let work = async {
            let thread_permit = thread_permits.acquire().await.map_err(Failure::internal)?;
            let render = move || {
                (
                    (template.render(&scope, &mut out), out),
                    drop(thread_permit),
                )
                    .0
            };
            tokio::task::spawn_blocking(render)
                .await
                .map_err(Failure::internal)
        };
        deadline.bound(work).await
    }

    fn store_output(
        &self,
        rendered: Result<(), minijinja::Error>,
        out: LimitedBuffer,
    ) -> Result<(), Failure> {
        let Call {
            limits, deadline, ..
        } = *self.call;
        self.remaining_bytes
            .set(self.remaining_bytes.get() - out.bytes.len());
        let text = match (rendered, self.result) {
            _ if deadline.has_passed() => Err(deadline.failure()),
            (Ok(()), _) => String::from_utf8(out.bytes).map_err(Failure::internal),
            (Err(_), Some(_)) if out.has_overflowed => Err(Failure::ResponseTooLarge {
                limit: limits.max_response,
            }),
            (Err(_), None) if out.has_overflowed => Err(Failure::BodyTooLarge {
                limit: limits.max_body,
            }),
            (Err(error), _) => Err(Failure::internal(error)),
        };
        text.map(|text| self.texts.borrow_mut().push(text))
    }

    /// The names that a template sees.
    fn scope(&self) -> minijinja::Value {
        let Call {
            snapshot,
            route,
            caller,
            args,
            ..
        } = self.call;
        let project = &snapshot.plan.project;
        let names = route.params.iter().map(|param| param.name.as_str());
        context! {
            args => minijinja::Value::from_pairs(names.zip(args.iter().map(|value| minijinja::Value::from(Serde(value))))),
            result => self.result.map(result_for_template).unwrap_or_default(),
            caller => caller.view.clone(),
            project => context! { name => project.name.as_str(), language => project.language.code() },
        }
    }
}

/// JSON as its value, any other body as its text, and no body as `none`.
fn result_for_template(result: &Reply) -> minijinja::Value {
    let may_be_json =
        is_json(&result.content_type) || matches!(result.body.first(), Some(b'{' | b'['));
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

/// An included template's error comes wrapped.
fn is_out_of_fuel(error: &(dyn Error + 'static)) -> bool {
    error
        .downcast_ref::<minijinja::Error>()
        .is_some_and(|error| error.kind() == ErrorKind::OutOfFuel)
        || error.source().is_some_and(is_out_of_fuel)
}
