//! Makes a span the current one while a future runs.
//!
//! A traced future is boxed. So the future of an untraced call is no larger, and allocates nothing.

use std::pin::Pin;
use std::task::{self, Poll};

use futures_util::future::Either;
use opentelemetry::Context;
use opentelemetry::trace::TraceContextExt;

use super::Span;

/// The `error.type` of work that was dropped before its end.
const CANCELLED: &str = "cancelled";

struct Scoped<F: Future> {
    /// This is `None` once the work is over.
    work: Option<Pin<Box<F>>>,
    span: Span,
    /// Records the work's result. It is set if the span was started for this work.
    conclude: Option<fn(&Span, &F::Output)>,
}

/// Runs the work that `span` was started for, and lets `conclude` record its result.
#[inline]
pub fn run<F: Future>(
    span: Option<Span>,
    work: F,
    conclude: fn(&Span, &F::Output),
) -> impl Future<Output = F::Output> {
    scoped(span, work, Some(conclude))
}

/// Runs a part of a span's work. The span does not end before that part does.
#[inline]
pub fn within<F: Future>(span: Option<Span>, work: F) -> impl Future<Output = F::Output> {
    scoped(span, work, None)
}

/// Keeps the current span as the parent for work that moves to another task. The span may end first.
#[inline]
pub fn carry<F: Future>(work: F) -> impl Future<Output = F::Output> {
    within(Span::parent(), work)
}

impl Span {
    /// Returns the identity of the current span, which does not keep it from ending.
    pub fn parent() -> Option<Self> {
        let identity = Self::current()?.0.span().span_context().clone();
        Some(Self(
            Context::new().with_remote_span_context(identity).into(),
        ))
    }
}

#[inline]
fn scoped<F: Future>(
    span: Option<Span>,
    work: F,
    conclude: Option<fn(&Span, &F::Output)>,
) -> Either<F, Scoped<F>> {
    match span {
        None => Either::Left(work),
        Some(span) => Either::Right(Scoped {
            work: Some(Box::pin(work)),
            span,
            conclude,
        }),
    }
}

impl<F: Future> Future for Scoped<F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context) -> Poll<F::Output> {
        let _current = Context::clone(&self.span.0).attach();
        let work = self.work.as_mut().expect("a future is not polled again");
        let output = task::ready!(work.as_mut().poll(task));
        self.work = None;
        if let Some(conclude) = self.conclude {
            conclude(&self.span, &output);
        }
        Poll::Ready(output)
    }
}

/// The work is dropped inside its span, because a request that is given up is logged then.
impl<F: Future> Drop for Scoped<F> {
    fn drop(&mut self) {
        if let Some(work) = self.work.take() {
            let _current = Context::clone(&self.span.0).attach();
            drop(work);
            if self.conclude.is_some() {
                self.span.fail(CANCELLED);
            }
        }
    }
}
