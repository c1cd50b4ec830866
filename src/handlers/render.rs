//! Renders a route's templates for one call, within the call's limits.
//!
//! A template first gets about a millisecond on the worker thread. If it needs more, it starts
//! again on another thread, so that it delays no other call.

use std::cell::{Cell, OnceCell, RefCell};
use std::error::Error;
use std::sync::LazyLock;

use minijinja::value::Serde;
use minijinja::{ErrorKind, context};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Map, Value};
use tokio::sync::Semaphore;

use super::Call;
use super::result_view::ResultView;
use crate::call::{Failure, LimitedBuffer, Reply, StepResult};
use crate::plan::{DEFAULT_CONNECTIONS, Expression, Pattern, Template, WriteEffect};

static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
/// Limits the templates that render on other threads. A thread keeps its permit until it finishes,
/// even if the caller has disconnected.
static THREAD_PERMITS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(*CORES));
/// Separate permits for calls that keep a transaction open, and so must not wait behind the others.
static TRANSACTION_THREAD_PERMITS: Semaphore = Semaphore::const_new(DEFAULT_CONNECTIONS);

/// Renders the templates of one upstream request, question or response.
pub struct Renderer<'a> {
    call: &'a Call<'a>,
    purpose: Purpose,
    /// The handler's result, once there is one.
    result: Option<&'a Reply>,
    /// The variables that templates see, for each view of `result`. They are built on first use.
    scopes: [OnceCell<minijinja::Value>; ResultView::COUNT],
    /// How many more bytes all the templates together may write.
    remaining_bytes: Cell<usize>,
    /// The output of each template rendered so far, in the order of rendering.
    texts: RefCell<Vec<String>>,
    /// The index in `texts` of the next template in the current run of `fill`.
    next_index: Cell<usize>,
    /// The next template, if it needs more time than it gets on the worker.
    postponed: Cell<Option<Template>>,
}

/// Where the output of a renderer goes.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Request,
    Condition,
    Caller,
}

impl<'a> Renderer<'a> {
    /// Returns a renderer for use before the handler has a result. Its output is limited by
    /// `max_body`.
    pub fn for_request(call: &'a Call) -> Self {
        Self {
            call,
            purpose: Purpose::Request,
            result: None,
            scopes: Default::default(),
            remaining_bytes: Cell::new(call.limits.max_body),
            texts: RefCell::default(),
            next_index: Cell::new(0),
            postponed: Cell::new(None),
        }
    }

    /// Returns a renderer whose templates can read `result` and `response`. Its output is limited
    /// by `max_response`.
    pub fn for_response(call: &'a Call, result: &'a Reply) -> Self {
        Self {
            result: Some(result),
            remaining_bytes: Cell::new(call.limits.max_response),
            ..Self::for_message(call)
        }
    }

    /// Returns a renderer for what a step tells the caller.
    pub fn for_message(call: &'a Call) -> Self {
        Self {
            purpose: Purpose::Caller,
            ..Self::for_request(call)
        }
    }

    /// Returns a renderer for a step's condition, in which the decimals of a result are numbers.
    pub fn for_condition(call: &'a Call) -> Self {
        Self {
            purpose: Purpose::Condition,
            ..Self::for_request(call)
        }
    }

    /// Runs `build`, which renders templates through this renderer. If a template is postponed,
    /// this renders it on another thread and runs `build` again. The next run reuses the earlier
    /// output, so `build` must render the same templates in the same order each time.
    pub async fn fill<T>(self, build: impl Fn(&Self) -> Result<T, Failure>) -> Result<T, Failure> {
        let _variables = self.call.memory.scope();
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

    pub fn holds(&self, condition: &Expression) -> Result<bool, Failure> {
        Ok(!self.render(&condition.0)?.is_empty())
    }

    /// Whether the template looks for members in a `result` that is only text.
    pub fn looks_into_text(&self, template: &Template) -> Result<bool, Failure> {
        let result = self.scope(template)?.get_attr("result").unwrap_or_default();
        Ok(template.answer_use().result_member && result.as_str().is_some())
    }

    /// Returns the value of a pattern, or `None` if the pattern is an absent argument.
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
            Pattern::Object(members) => self.object(members)?.into(),
        }))
    }

    /// Returns the values of named patterns, without those that are absent arguments.
    pub fn object(&self, members: &[(String, Pattern)]) -> Result<Map<String, Value>, Failure> {
        let mut object = Map::new();
        for (name, member) in members {
            if let Some(value) = self.value(member)? {
                object.insert(name.clone(), value);
            }
        }
        Ok(object)
    }

    fn render(&self, template: &Template) -> Result<String, Failure> {
        let index = self.next_index.replace(self.next_index.get() + 1);
        if index == self.texts.borrow().len() {
            let mut out = LimitedBuffer::new(self.remaining_bytes.get());
            let rendered = template.render(self.scope(template)?, &mut out);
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
            WriteEffect::Transactional
            | WriteEffect::MayCommitEarly
            | WriteEffect::Staged { .. } => route.writes,
            WriteEffect::ReadsOnly | WriteEffect::Irreversible => false,
        };
        let has_begun = self.result.is_some() || self.call.step.is_some();
        // An open transaction holds locks, so its template does not wait behind the others.
        let (thread_permits, _queue_permit) = if may_hold_transaction && has_begun {
            (&TRANSACTION_THREAD_PERMITS, None)
        } else {
            let queue = &snapshot.state.render_queue;
            let permit = queue.enter(sender, CORES.div_ceil(2), deadline).await?;
            (&*THREAD_PERMITS, Some(permit))
        };
        let scope = self.scope(&template)?.clone();
        let mut out = LimitedBuffer::new(self.remaining_bytes.get());
        let work = async {
            let thread_permit = thread_permits.acquire().await.map_err(Failure::internal)?;
            let render = move || {
                let rendered = template.render(&scope, &mut out);
                drop(thread_permit);
                (rendered, out)
            };
            tokio::task::spawn_blocking(render)
                .await
                .map_err(Failure::internal)
        };
        deadline.bound(work).await
    }

    /// Adds a template's output to `texts`, or returns the failure that its rendering ended with.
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
        self.texts.borrow_mut().push(text?);
        Ok(())
    }

    /// Returns the variables that the template sees.
    fn scope(&self, template: &Template) -> Result<&minijinja::Value, Failure> {
        let view = ResultView::of(self.result, template);
        let cell = &self.scopes[view as usize];
        if let Some(scope) = cell.get() {
            return Ok(scope);
        }
        let parse = |result| view.value(result, self.call.memory);
        let result = self.result.map(parse).transpose()?;
        Ok(cell.get_or_init(|| self.build_scope(result)))
    }

    fn build_scope(&self, result: Option<minijinja::Value>) -> minijinja::Value {
        let Call {
            snapshot,
            route,
            caller,
            args,
            ..
        } = self.call;
        let project = &snapshot.plan.project;
        let names = route.params.iter().map(|param| param.name.as_str());
        let response = self.result.and_then(|result| result.response.clone());
        let values = route.params.iter().zip(args.iter()).map(|(param, value)| {
            // A pinned variable is for the source alone, and a response goes to the caller.
            if self.purpose == Purpose::Caller && param.pin().is_some_and(|pin| pin.has_variable) {
                "***".into()
            } else {
                minijinja::Value::from(Serde(value))
            }
        });
        let of_reply = self.result.and_then(|result| result.variables.as_deref());
        let variables = self.call.step.map(|step| step.variables).or(of_reply);
        let steps = variables.map(|variables| {
            let steps = variables.steps.iter();
            minijinja::Value::from_pairs(steps.map(|(id, step)| (id.as_str(), self.view_of(step))))
        });
        let request = variables.and_then(|variables| variables.request.as_ref());
        let stored_response = || Some(Serde(variables?.response.as_ref()?).into());
        let response = response
            .map(minijinja::Value::from_dyn_object)
            .or_else(stored_response);
        let result = result.or_else(|| Some(self.view_of(variables?.result.as_ref()?)));
        context! {
            args => minijinja::Value::from_pairs(names.zip(values)),
            result => result.unwrap_or_default(),
            steps => steps.unwrap_or_default(),
            request => request.map(|it| minijinja::Value::from(Serde(it))).unwrap_or_default(),
            response => response.unwrap_or_default(),
            caller => caller.view.clone(),
            project => context! {
                name => project.name.as_str(),
                language => project.language.code(),
            },
        }
    }

    fn view_of(&self, step: &StepResult) -> minijinja::Value {
        match self.purpose {
            Purpose::Condition => Serde(step.with_numbers()).into(),
            Purpose::Request | Purpose::Caller => Serde(&step.value).into(),
        }
    }
}

fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Failure> {
    serde_json::from_str(json).map_err(|error| {
        Failure::internal(format!(
            "the template's output is not JSON ({error}); `{{{{ value }}}}` brings its own quotes"
        ))
    })
}

/// Whether the template ran out of fuel. The error of an included template is wrapped in another
/// error, so this checks the sources too.
fn is_out_of_fuel(error: &(dyn Error + 'static)) -> bool {
    error
        .downcast_ref::<minijinja::Error>()
        .is_some_and(|error| error.kind() == ErrorKind::OutOfFuel)
        || error.source().is_some_and(is_out_of_fuel)
}
