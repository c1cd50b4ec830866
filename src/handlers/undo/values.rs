//! What a call stores for its `undo` handler, and how the handler gets it back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::changes::Changes;
use crate::call::{Args, Failure, Reply, Variables, WriteEvidence};
use crate::handlers::{Call, Effect};
use crate::plan::{ArgumentSource, Caller, Param, Plan, Route, SourceId, digest};
use crate::runtime::{Snapshot, State};
use crate::store::{Store, UndoData, UndoRecord, Unreadable, WriteOutcome, now};

/// The values are encrypted for this column.
const COLUMN: &str = "undo data";
/// This is the size of 8 MiB of JSON, once it is encrypted.
const MAX_ENCRYPTED_BYTES: usize = (8 << 20) / 3 * 4;

/// This is format 1 of [`UndoRecord`]. A change to these fields, or to how a meaning is worked out,
/// needs a new format.
#[derive(Clone, Serialize, Deserialize)]
pub struct CallValues {
    /// When the route's handler ended, in microseconds since 1970.
    time: i64,
    /// A digest of what the route's handler does, and where.
    meaning: String,
    arguments: BTreeMap<String, StoredArgument>,
    pub variables: Variables,
    caller: StoredCaller,
}

#[derive(Clone, Serialize, Deserialize)]
struct StoredArgument {
    value: Value,
    meaning: Value,
}

#[derive(Clone, Serialize, Deserialize)]
struct StoredCaller {
    name: Option<String>,
    is_operator: bool,
    groups: Vec<String>,
    /// This is `caller.attrs`.
    attrs: Map<String, Value>,
}

/// A call whose handler has succeeded, and whose route has an `undo` handler.
#[derive(Clone)]
pub struct EndedCall {
    values: Option<CallValues>,
    changed_rows: Vec<(String, u64)>,
    evidence: WriteEvidence,
    changes: Changes,
}

impl EndedCall {
    pub fn of(call: &Call, reply: &Reply, effect: &Effect) -> Option<Box<Self>> {
        call.route.undo_handler()?;
        let mut evidence = reply.evidence;
        evidence.has_sent_write |= matches!(effect, Effect::Permanent);
        Some(Box::new(Self {
            values: CallValues::of(call, reply),
            changed_rows: reply.changed_rows.clone(),
            evidence,
            changes: Changes::Unclear,
        }))
    }

    /// Finds out whether the call has changed anything. Until then, that counts as unclear.
    pub async fn find_changes(&mut self, call: &Call<'_>) {
        let handler = call.route.operation();
        self.changes = Changes::of(call, handler, &self.changed_rows, self.evidence).await;
    }

    async fn data(&self, store: &Store, id: &str) -> Result<UndoData, Failure> {
        let values = match (self.changes, &self.values) {
            (Changes::Nothing, _) => return Ok(UndoData::Unchanged),
            (Changes::Unclear, _) => return Ok(UndoData::Unclear),
            (Changes::Made, None) => return Ok(UndoData::Missing),
            (Changes::Made, Some(values)) => values,
        };
        let encrypted = store.key().await?.encrypt(COLUMN, id, values)?;
        if encrypted.len() > MAX_ENCRYPTED_BYTES {
            return Ok(UndoData::Missing);
        }
        Ok(UndoData::Ready {
            time: values.time,
            encrypted,
        })
    }
}

/// Returns the row to store before the call runs, if its route has an `undo` handler.
pub fn begin_record(call: &Call, event: &str) -> Option<UndoRecord> {
    call.route.undo_handler()?;
    let caller = call.caller.name.clone();
    Some(UndoRecord::begun(
        call.request_id,
        caller,
        event,
        &call.route.key,
    ))
}

/// Stores the outcome of the call with this id. If that fails, undo lists the call for a person.
pub async fn end_record(state: &State, id: &str, outcome: WriteOutcome, ended: Option<&EndedCall>) {
    let store = state.store();
    let storing = async {
        let data = match ended {
            Some(ended) => ended.data(store, id).await?,
            None => UndoData::Missing,
        };
        store.end_undo_record(id, outcome, data).await
    };
    if let Err(failure) = storing.await {
        let cause = failure.for_operator();
        state.log.notice(&format!(
            "the record for the undo of call {id} was not stored: {cause}"
        ));
    }
}

impl CallValues {
    /// Returns `None` if `reply` cannot be read as data.
    fn of(call: &Call, reply: &Reply) -> Option<Self> {
        let Call { route, caller, .. } = call;
        let stored = |(param, value): (&Param, &Value)| {
            let argument = StoredArgument {
                value: value.clone(),
                meaning: argument_meaning(param),
            };
            (param.name.clone(), argument)
        };
        let arguments = route.argument_values(&call.args);
        let arguments = arguments.filter(|(param, _)| !is_pinned_to_variable(param));
        let attrs = json!(caller.view)["attrs"].take();
        Some(Self {
            time: now(),
            meaning: route_meaning(route, &call.snapshot.plan),
            arguments: arguments.map(stored).collect(),
            variables: Variables::of_reply(reply).ok()?,
            caller: StoredCaller {
                name: caller.name.clone(),
                is_operator: caller.is_operator,
                groups: caller.group_names.clone(),
                attrs: serde_json::from_value(attrs).ok()?,
            },
        })
    }

    /// Values that are gone count as edited.
    pub async fn load(store: &Store, id: &str) -> Result<Result<Self, Unreadable>, Failure> {
        let Some(encrypted) = store.undo_data(id).await? else {
            return Ok(Err(Unreadable::Edited));
        };
        Ok(store.key().await?.decrypt(COLUMN, id, &encrypted))
    }

    /// Returns the arguments for today's route, or `None` if it no longer means the same.
    pub fn args_for(&self, route: &Route, snapshot: &Snapshot) -> Option<Args> {
        let is_declared = |name: &String| route.params.iter().any(|param| param.name == *name);
        if self.meaning != route_meaning(route, &snapshot.plan)
            || !self.arguments.keys().all(is_declared)
        {
            return None;
        }
        let argument = |param: &Param| {
            let pinned = match param.pin() {
                Some(pin) => Some(param.pinned_value(&snapshot.pins[pin.index])?),
                None => None,
            };
            match self.arguments.get(&param.name) {
                // A variable may hold a key, and today's is the one that works.
                None if is_pinned_to_variable(param) => Some(pinned),
                None => (!param.is_filled()).then_some(None),
                Some(StoredArgument { value, meaning }) => {
                    let is_same = *meaning == argument_meaning(param)
                        && pinned.is_none_or(|pinned| pinned == *value);
                    is_same.then(|| Some(value.clone()))
                }
            }
        };
        route.params.iter().map(argument).collect()
    }

    /// Returns the caller as the call had it, without the groups that the map no longer has.
    pub fn caller(&self, plan: &Plan) -> Caller {
        let stored = &self.caller;
        let Some(name) = &stored.name else {
            return Caller::anonymous();
        };
        let groups = stored.groups.iter().filter_map(|name| plan.groups.id(name));
        Caller {
            is_operator: stored.is_operator,
            ..plan
                .groups
                .caller(name, groups.collect(), stored.attrs.clone())
        }
    }
}

fn is_pinned_to_variable(param: &Param) -> bool {
    param.pin().is_some_and(|pin| pin.has_variable)
}

fn route_meaning(route: &Route, plan: &Plan) -> String {
    let describe = |source| {
        let address = match source {
            SourceId::Database(index) => plan.databases[index].address.written_with("$").into(),
            SourceId::Service(index) => plan.services[index].url.written_with("$").into(),
            SourceId::Server(index) => {
                let words = plan.servers[index].address().iter();
                Value::from_iter(words.map(|word| word.written_with("$")))
            }
        };
        json!([plan.source_name(source), address])
    };
    let operation = route.operation();
    let sources: Value = operation.sources(plan).into_iter().map(describe).collect();
    let mut meaning = json!([route.key, operation.fingerprint(route, plan), sources]);
    meaning.sort_all_objects();
    hex::encode(digest(meaning.to_string()))
}

/// A secret is part of the meaning, so that no edit of the map can make a preview show one.
fn argument_meaning(param: &Param) -> Value {
    let origin = match &param.source {
        ArgumentSource::Request(_) => json!("request"),
        ArgumentSource::Attribute(name) => json!(["from", name]),
        ArgumentSource::Pin(pin) => json!(["pin", pin.name]),
        ArgumentSource::Person => json!("person"),
    };
    json!([origin, param.schema.json["type"], param.secret])
}
