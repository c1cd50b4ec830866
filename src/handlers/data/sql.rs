//! Runs the business-data tools on a database. A write returns its open transaction.

use std::sync::Arc;

use serde_json::Value;

use super::DataCall;
use super::request::ObjectRequest;
use crate::call::{Failure, Reply};
use crate::handlers::{Call, Effect, HandlerOutput};
use crate::objects::model::{Model, Row};
use crate::objects::query_job;
use crate::objects::rules::hiding::redact_hidden_names;
use crate::objects::sql::SqlStore;
use crate::objects::tools::Session;
use crate::runtime::SqlData;
use crate::sources::sql::{QueryResult, Role};

pub async fn query(
    data_call: &DataCall<'_>,
    source: &SqlData,
    text: &str,
    params: &Row,
) -> Result<QueryResult, Failure> {
    let call = data_call.call;
    let model = data_call.model().await?;
    let job = data_call.limited(query_job(&model, call.caller, text, params, call.deadline)?);
    // The duration of one query does not predict that of the next. So each starts with an empty
    // record of durations, which keeps it off the server's worker thread.
    let (result, _) = source.database.run(job, &Arc::default()).await?;
    Ok(result)
}

pub async fn run(
    data_call: &DataCall<'_>,
    source: &SqlData,
    object: usize,
    request: ObjectRequest<'_>,
    id: &Value,
) -> Result<HandlerOutput, Failure> {
    let model = data_call.model().await?;
    let (reply, store) = run_in_store(data_call.call, source, &model, object, request, id).await?;
    let effect = if request.writes() {
        Effect::Uncommitted(store.into_transaction())
    } else {
        Effect::None
    };
    Ok(HandlerOutput {
        effect,
        ..reply.into()
    })
}

/// Returns the reply, and the store with its transaction still open.
pub async fn run_in_store<'m>(
    call: &Call<'_>,
    source: &SqlData,
    model: &'m Model,
    object: usize,
    request: ObjectRequest<'_>,
    id: &Value,
) -> Result<(Reply, SqlStore<'m>), Failure> {
    let entity = &model.entities[object];
    let writes = request.writes();
    let role = if writes { Role::Writer } else { Role::Reader };
    let mut is_first_try = true;
    loop {
        let mut store = SqlStore::begin(model, &source.database, role, call.deadline).await?;
        if matches!(request, ObjectRequest::Get) {
            store.read_once();
        }
        let session = Session::new(model, call.caller, &mut store);
        match request.run(session, entity, id).await {
            Ok(reply) => return Ok((reply, store)),
            Err(_) if is_first_try && store.met_changed_table() => is_first_try = false,
            Err(failure) => return Err(redact_hidden_names(model, entity, failure)),
        }
    }
}
