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
        weight => memory.take(weight),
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

/// Refuses the call if there is no room for an answer like the route's last one. So a caller who reads
/// no answers does not keep the source busy with more of them.
pub fn begin_answer(call: &Call) -> Result<(), Failure> {
    let last_size = call.snapshot.answer_sizes[call.route.id].load(Relaxed);
    if last_size > 0 {
        let _trial = call.memory.scope();
        let trial = match call.memory.take(last_size.saturating_mul(ANSWER_COPIES)) {
            Err(Failure::NoMemory(Shortage::Request { .. })) => call.memory.take(last_size),
            trial => trial,
        };
        match trial {
            Err(full @ Failure::NoMemory(Shortage::Caller)) => return Err(full),
            // This read may be a small one, and can still be refused later. A write cannot.
            Err(full @ Failure::NoMemory(Shortage::Gateway)) if call.route.writes => {
                return Err(full);
            }
            _ => {}
        }
    }
    call.memory.begin_answer();
    Ok(())
}

/// A repeat that would never fit gets as much room as the first call had. If it is refused all the
/// same, the refusal must invite the same key again, and not a new write.
pub fn take_for_repeat(call: &Call, reply: &Reply) -> Result<(), Failure> {
    let take = || call.memory.take_for_answer(reply.body.len());
    match take() {
        Err(Failure::NoMemory(Shortage::Request { .. })) => {
            call.memory.begin_write();
            take().map_err(|_| Failure::NoMemory(Shortage::Gateway))
        }
        taken => taken,
    }
}

/// Counts the reply of a read, wherever it has come from. That of a write is counted before its commit.
pub fn end_answer(call: &Call, result: Result<Reply, Failure>) -> Result<Reply, Failure> {
    let result = result.and_then(|reply| {
        if !call.route.writes {
            call.memory.take_for_answer(reply.body.len())?;
        }
        Ok(reply)
    });
    let size = match &result {
        // Small sizes count as 0, so that the workers do not all write to one place.
        Ok(reply) if reply.body.len() <= SMALL_BYTES => 0,
        Ok(reply) => reply.body.len(),
        Err(Failure::NoMemory(_)) => call.limits.max_response,
        Err(_) => return result,
    };
    let last_size = &call.snapshot.answer_sizes[call.route.id];
    if last_size.load(Relaxed) != size {
        last_size.store(size, Relaxed);
    }
    result
}
