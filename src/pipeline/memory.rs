//! Counts a call's arguments and its answer against its caller's share of the memory.

use std::sync::atomic::Ordering::Relaxed;

use serde_json::Value;

use super::Context;
use crate::call::{Argument, ArgumentValue, Failure, Reply, Shortage};
use crate::handlers::Call;
use crate::memory::{Account, BUDGET, Holder, SMALL_BYTES, weight_of_json};
use crate::plan::{Caller, Param, SchemaView};

/// An answer is built, and may then be copied into a tool's text and its structured content.
const ANSWER_COPIES: usize = 3;

/// All calls of one request share one account.
pub fn open_account(cx: &mut Context, caller: &Caller) {
    if !cx.memory.is_open() {
        let name = caller.name.as_deref();
        let holder = name.map_or(Holder::Strangers, |name| Holder::User(name.into()));
        cx.memory = Account::open(&BUDGET, cx.snapshot.plan.memory, holder);
    }
}

/// The transport has counted the arguments as they were sent. This counts the lists and objects that
/// were sent as text, which are parsed when they are checked.
pub fn take_for_texts(
    memory: &Account,
    params: &[Param],
    sent: &[Argument],
) -> Result<(), Failure> {
    let is_parsed = |argument: &Argument| {
        let param = params.iter().find(|param| param.name == argument.name);
        param.is_some_and(|param| {
            !SchemaView::of(&param.schema.json).declares_type("string") || is_container(argument)
        })
    };
    let weights = sent.iter().map(|argument| {
        let weight = match &argument.value {
            ArgumentValue::Json(value) => weight_of_texts(value),
            ArgumentValue::Text(text) => weight_if_json(text),
        };
        if weight > 0 && is_parsed(argument) {
            weight
        } else {
            0
        }
    });
    match weights.sum() {
        0 => Ok(()),
        weight => memory.take_with_copies(weight),
    }
}

fn is_container(argument: &Argument) -> bool {
    matches!(
        argument.value,
        ArgumentValue::Json(Value::Array(_) | Value::Object(_))
    )
}

fn weight_of_texts(value: &Value) -> usize {
    match value {
        Value::String(text) => weight_if_json(text),
        Value::Array(items) => items.iter().map(weight_of_texts).sum(),
        Value::Object(members) => members.values().map(weight_of_texts).sum(),
        _ => 0,
    }
}

fn weight_if_json(text: &str) -> usize {
    if text.trim_start().starts_with(['[', '{']) {
        weight_of_json(text.as_bytes())
    } else {
        0
    }
}

/// Watches the memory of one run of a handler.
pub struct Run<'a> {
    call: &'a Call<'a>,
    used_before: usize,
}

impl<'a> Run<'a> {
    /// Refuses the call if its caller's share is too full for an answer like the route's last one. So
    /// a caller who reads no answers does not keep the source busy with more of them.
    pub fn begin(call: &'a Call<'a>) -> Result<Self, Failure> {
        let last_size = call.snapshot.answer_sizes[call.route.id].load(Relaxed);
        if last_size > 0 {
            let _trial = call.memory.scope();
            let trial = call.memory.take(last_size.saturating_mul(ANSWER_COPIES));
            if let Err(full @ Failure::NoMemory(Shortage::Caller)) = trial {
                return Err(full);
            }
        }
        if call.route.writes {
            call.memory.begin_write();
        }
        let used_before = call.memory.used();
        Ok(Self { call, used_before })
    }

    /// Counts the reply, which a source may have counted already. That of a write is never refused.
    pub fn end(self, result: Result<Reply, Failure>) -> Result<Reply, Failure> {
        let Call { route, memory, .. } = self.call;
        let result = result.and_then(|reply| {
            let needed = self.used_before + reply.body.len();
            if route.writes {
                memory.settle_at(needed);
            } else {
                memory.take_up_to(needed)?;
            }
            Ok(reply)
        });
        match &result {
            Ok(reply) => self.remember(reply.body.len()),
            Err(Failure::NoMemory(_)) => self.remember(self.call.limits.max_response),
            Err(_) => {}
        }
        result
    }

    /// Small sizes count as 0, so that the workers do not all write to one place.
    fn remember(&self, size: usize) {
        let size = if size > SMALL_BYTES { size } else { 0 };
        let last_size = &self.call.snapshot.answer_sizes[self.call.route.id];
        if last_size.load(Relaxed) != size {
            last_size.store(size, Relaxed);
        }
    }
}
