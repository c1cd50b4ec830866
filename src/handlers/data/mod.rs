//! Passes the arguments of each business-data tool to the code that does the work.
//!
//! The pipeline has already checked the requirements of the object that a call names.

mod canonical;
mod odata;
mod odata_query;
mod preview;
mod request;
mod sql;

pub use self::canonical::canonical_arguments;
pub(super) use self::odata::Access;
pub use self::preview::{ObjectPreview, preview_object};

use std::sync::Arc;

use serde_json::{Map, Value};

use self::request::ObjectRequest;
use super::{Call, HandlerOutput, event_log};
use crate::call::{Advice, DataError, Failure, Reply, Truncation};
use crate::diagnostic::nearest;
use crate::objects::model::Model;
use crate::objects::tools::metadata;
use crate::plan::{Data, DataTool, MAX_ROWS, Permission};
use crate::runtime::DataSource;
use crate::sources::sql::Job;

struct DataCall<'a> {
    call: &'a Call<'a>,
    tool: DataTool,
    data: &'a Data,
    source: &'a DataSource,
}

pub async fn run(tool: DataTool, call: &Call<'_>) -> Result<HandlerOutput, Failure> {
    let data_call = DataCall::new(tool, call).ok_or(Failure::NoRoute)?;
    // A write keeps the object as it was sent and as it is stored.
    call.memory.reserve(2 * call.memory.used());
    if !data_call.data.is_on_odata() {
        return dispatch(tool, call).await;
    }
    let output = if call.route.writes && !call.is_dry_run {
        super::run_to_its_end(call, async move |call| dispatch(tool, call).await).await
    } else {
        dispatch(tool, call).await
    };
    odata::record_outcome(tool, call, output.as_ref().err());
    output
}

async fn dispatch(tool: DataTool, call: &Call<'_>) -> Result<HandlerOutput, Failure> {
    let data_call = DataCall::new(tool, call).ok_or(Failure::NoRoute)?;
    match tool {
        DataTool::Query => data_call.query().await.map(HandlerOutput::from),
        DataTool::GetEventLog => event_log::read(call, data_call.data)
            .await
            .map(HandlerOutput::from),
        DataTool::ListMetadata => data_call.list_metadata().map(HandlerOutput::from),
        DataTool::GetMetadata => data_call.get_metadata().await.map(HandlerOutput::from),
        _ => match ObjectRequest::of(tool, call) {
            Some(request) => data_call.run_on_object(request).await,
            // A function or procedure that exists has its own route, which the pipeline runs instead.
            None => Err(data_call.unknown_name_error()),
        },
    }
}

/// Returns whether the stored response of a write shows no more than the caller may see now.
///
/// The response must equal that version in the object's history, to which the current `scope` and
/// `hide` apply.
pub async fn can_replay_reply(call: &Call<'_>, reply: &Reply) -> Result<bool, Failure> {
    let tool = call.route.data_tool();
    let Some(data_call) = tool.and_then(|tool| DataCall::new(tool, call)) else {
        return Ok(true);
    };
    let data = data_call.data;
    let Some(index) = data.find(data_call.name()) else {
        return Ok(false);
    };
    let layout = &data.objects[index].layout;
    if layout.scope.is_empty() && layout.hide.is_empty() {
        return Ok(true);
    }
    let response: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    let version = response["version"].as_i64();
    let Some(next_version) = version.and_then(|version| version.checked_add(1)) else {
        return Ok(false);
    };

    let request = ObjectRequest::ListHistory {
        before: Some(next_version),
        limit: 1,
    };
    let history = data_call.run_request(index, request, &response["id"]).await;
    let history: Value = match history {
        Ok(history) => serde_json::from_slice(&history.reply.body).unwrap_or_default(),
        Err(Failure::Data(_) | Failure::InvalidArguments(_)) => return Ok(false),
        Err(failure) => return Err(failure),
    };
    let stored = &history["rows"][0];
    Ok(stored["version"] == response["version"] && stored["data"] == response["data"])
}

impl<'a> DataCall<'a> {
    /// Returns `None` if the map has no `data` section.
    fn new(tool: DataTool, call: &'a Call<'a>) -> Option<Self> {
        let data = call.snapshot.plan.data.as_ref()?;
        Some(Self {
            call,
            tool,
            data,
            source: call.snapshot.data_source.as_ref()?,
        })
    }

    async fn query(&self) -> Result<Reply, Failure> {
        let call = self.call;
        let text = call.text("text").unwrap_or_default();
        let no_params = Map::new();
        let params = call.argument("params").as_object().unwrap_or(&no_params);
        let result = match self.source {
            DataSource::Sql(source) => sql::query(self, source, text, params).await?,
            DataSource::OData(source) => {
                Box::pin(odata_query::run(self, source, text, params)).await?
            }
        };
        let truncation = result.truncated.then(|| match call.limit() {
            MAX_ROWS => Truncation::to_rows(MAX_ROWS, Advice::Query),
            rows => Truncation::First {
                rows,
                can_raise: true,
            },
        });
        Ok(Reply {
            truncation,
            ..Reply::json(result.json)
        })
    }

    /// Gives the job of a query the call's limits on its result.
    fn limited(&self, job: Job) -> Job {
        Job {
            max_rows: self.call.limit(),
            max_bytes: self.call.limits.max_response,
            enough_bytes: self.call.enough_bytes(),
            memory: self.call.memory.clone(),
            ..job
        }
    }

    fn list_metadata(&self) -> Result<Reply, Failure> {
        let call = self.call;
        let plan = &call.snapshot.plan;
        let rights = &call.caller.rights;
        let kind = call.text("kind");
        metadata::list(plan, self.data, rights, kind, self.name(), call.limit())
    }

    async fn get_metadata(&self) -> Result<Reply, Failure> {
        let snapshot = self.call.snapshot;
        let plan = &snapshot.plan;
        let rights = &self.call.caller.rights;
        let description = match self.data.export(self.name()) {
            Some(export) => {
                plan.route(export.route).requirements.check(rights)?;
                metadata::describe_export(plan, export)
            }
            None => {
                let index = self.object_index()?;
                let model = self.model().await?;
                let may_write = self.may_write(index);
                let entity = &model.entities[index];
                let mut description = metadata::describe_object(&model, entity, rights, may_write);
                if let DataSource::OData(source) = self.source {
                    odata::add_to_description(self, source, index, &mut description).await?;
                }
                description
            }
        };
        Ok(Reply::json(description.to_string()))
    }

    async fn run_on_object(&self, request: ObjectRequest<'_>) -> Result<HandlerOutput, Failure> {
        let id = self.call.argument("id");
        self.run_request(self.object_index()?, request, id).await
    }

    async fn run_request(
        &self,
        object: usize,
        request: ObjectRequest<'_>,
        id: &Value,
    ) -> Result<HandlerOutput, Failure> {
        match self.source {
            DataSource::Sql(source) => sql::run(self, source, object, request, id).await,
            DataSource::OData(source) => {
                Box::pin(odata::run(self, source, object, request, id)).await
            }
        }
    }

    fn may_write(&self, object: usize) -> bool {
        let Call {
            snapshot, caller, ..
        } = self.call;
        let writing = Permission::Write(&self.data.objects[object]);
        let access = snapshot
            .plan
            .authorize(writing, snapshot.gate(), &caller.rights);
        access.is_ok()
    }

    /// Returns the index of the object that the argument `name` names.
    fn object_index(&self) -> Result<usize, Failure> {
        self.data
            .find(self.name())
            .ok_or_else(|| self.unknown_name_error())
    }

    /// The error suggests only names that `listMetadata` would show to this caller.
    fn unknown_name_error(&self) -> Failure {
        let plan = &self.call.snapshot.plan;
        let rights = &self.call.caller.rights;
        let name = self.name();
        let mut known_names = Vec::new();
        for object in &self.data.objects {
            if object.is_readable(rights) {
                known_names.push(object.name.as_str());
            }
        }
        for export in &self.data.exports {
            if !plan.route(export.route).allows(rights) {
                continue;
            }
            if *export.name == name && export.tool != self.tool {
                return Failure::from(DataError::OtherTool {
                    name: export.name.value.clone(),
                    tool: export.tool.name(),
                });
            }
            known_names.push(export.name.as_str());
        }
        // The caller may have left out the kind, and written `Order` for `Document.Order`.
        let is_near_without_kind = |known: &&str| match known.split_once('.') {
            Some((_, without_kind)) => nearest(name, [without_kind]).is_some(),
            None => false,
        };
        let suggestion = nearest(name, known_names.iter().copied())
            .or_else(|| known_names.iter().copied().find(is_near_without_kind));
        let nearest = suggestion.map(str::to_owned);
        DataError::UnknownName { nearest }.into()
    }

    fn name(&self) -> &str {
        self.call.text("name").unwrap_or_default()
    }

    async fn model(&self) -> Result<Arc<Model>, Failure> {
        let Call {
            snapshot,
            caller,
            deadline,
            ..
        } = self.call;
        snapshot.data_model(caller, *deadline).await
    }
}
