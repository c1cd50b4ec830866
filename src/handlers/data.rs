//! Passes the arguments of each business-data tool, and of `undo`, to the code that does the work.
//!
//! The pipeline has already checked the requirements of the object that a call names.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::{Call, Effect, HandlerOutput, event_log};
use crate::call::{Advice, DataError, Failure, Reply, Truncation};
use crate::diagnostic::nearest;
use crate::objects::model::{Entity, Model};
use crate::objects::query_job;
use crate::objects::rules::hiding::redact_hidden_names;
use crate::objects::sql::SqlStore;
use crate::objects::tools::{Session, metadata};
use crate::plan::{Caller, Data, DataTool, MAX_ROWS, Permission};
use crate::sources::sql::{Database, Job, Role};
use crate::writes::undo::{Undo, UndoReport, list_unversioned_writes};

struct DataCall<'a> {
    call: &'a Call<'a>,
    tool: DataTool,
    data: &'a Data,
    database: &'a Database,
}

/// A tool that works on one object, with its arguments.
#[derive(Clone, Copy)]
enum ObjectRequest<'a> {
    Get,
    ListHistory {
        before: Option<i64>,
        limit: usize,
    },
    Create {
        data: &'a Value,
    },
    Update {
        data: &'a Value,
        version: Option<i64>,
    },
    SetDeletionMark {
        mark: bool,
    },
    SetPosted {
        posted: bool,
    },
    WriteRecord {
        record: &'a Value,
        delete: bool,
    },
    SetConstant {
        value: &'a Value,
    },
    Restore {
        version: i64,
    },
}

pub async fn run(tool: DataTool, call: &Call<'_>) -> Result<HandlerOutput, Failure> {
    let data_call = DataCall::new(tool, call).ok_or(Failure::NoRoute)?;
    let is_true = |name| *call.argument(name) == true;
    let request = match tool {
        DataTool::Query => return data_call.query().await.map(HandlerOutput::from),
        DataTool::GetEventLog => {
            return event_log::read(call, data_call.data)
                .await
                .map(HandlerOutput::from);
        }
        DataTool::ListMetadata => return data_call.list_metadata().map(HandlerOutput::from),
        DataTool::GetMetadata => return data_call.get_metadata().await.map(HandlerOutput::from),
        DataTool::Undo => return data_call.undo().await,
        // A function or procedure that exists has its own route, which the pipeline runs instead.
        DataTool::CallExportFunction | DataTool::CallExportProcedure => {
            return Err(data_call.unknown_name_error());
        }
        DataTool::GetObject => ObjectRequest::Get,
        DataTool::ListObjectHistory => ObjectRequest::ListHistory {
            before: call.argument("before").as_i64(),
            limit: call.limit(),
        },
        DataTool::PostObject => ObjectRequest::Create {
            data: call.argument("data"),
        },
        DataTool::PutObject => ObjectRequest::Update {
            data: call.argument("data"),
            version: call.argument("version").as_i64(),
        },
        DataTool::SetDeletionMark => ObjectRequest::SetDeletionMark {
            mark: is_true("mark"),
        },
        DataTool::SetDocumentPosted => ObjectRequest::SetPosted {
            posted: is_true("posted"),
        },
        DataTool::WriteInformationRegister => ObjectRequest::WriteRecord {
            record: call.argument("record"),
            delete: is_true("delete"),
        },
        DataTool::SetConstant => ObjectRequest::SetConstant {
            value: call.argument("value"),
        },
        DataTool::RestoreObjectVersion => ObjectRequest::Restore {
            version: call.argument("version").as_i64().unwrap_or_default(),
        },
    };
    data_call.run_on_object(request).await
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
    // Undo is the only write that names no object.
    let Some(index) = data.position(data_call.name()) else {
        return Ok(call.route.id == data.undo);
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

    let model = data_call.model().await?;
    let mut store =
        SqlStore::begin(&model, data_call.database, Role::Reader, call.deadline).await?;
    let history = Session::new(&model, call.caller, &mut store)
        .list_history(
            &model.entities[index],
            &response["id"],
            Some(next_version),
            1,
        )
        .await;
    let history: Value = match history {
        Ok(history) => serde_json::from_slice(&history.body).unwrap_or_default(),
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
            database: &call.snapshot.databases[data.database],
        })
    }

    async fn query(&self) -> Result<Reply, Failure> {
        let call = self.call;
        let model = self.model().await?;
        let text = call.text("text").unwrap_or_default();
        let no_params = Map::new();
        let params = call.argument("params").as_object().unwrap_or(&no_params);
        let job = Job {
            max_rows: call.limit(),
            max_bytes: call.limits.max_response,
            enough_bytes: call.enough_bytes(),
            ..query_job(&model, call.caller, text, params, call.deadline)?
        };
        // The duration of one query does not predict that of the next. So each starts with an empty
        // record of durations, which keeps it off the server's worker thread.
        let (result, _) = self.database.run(job, &Arc::default()).await?;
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
                let writing = Permission::Write(&self.data.objects[index]);
                let may_write = plan.authorize(writing, snapshot.gate(), rights).is_ok();
                metadata::describe_object(&model, &model.entities[index], rights, may_write)
            }
        };
        Ok(Reply::json(description.to_string()))
    }

    async fn run_on_object(&self, request: ObjectRequest<'_>) -> Result<HandlerOutput, Failure> {
        let call = self.call;
        let index = self.object_index()?;
        let model = self.model().await?;
        let entity = &model.entities[index];
        let mut is_first_try = true;
        let (reply, store) = loop {
            let mut store = self.begin(&model).await?;
            if matches!(request, ObjectRequest::Get) {
                store.read_once();
            }
            let session = Session::new(&model, call.caller, &mut store);
            match request.run(session, entity, call.argument("id")).await {
                Ok(reply) => break (reply, store),
                Err(_) if is_first_try && store.met_changed_table() => is_first_try = false,
                Err(failure) => return Err(redact_hidden_names(&model, entity, failure)),
            }
        };
        let effect = if call.route.writes {
            Effect::Uncommitted(store.into_transaction())
        } else {
            Effect::None
        };
        Ok(HandlerOutput {
            effect,
            ..reply.into()
        })
    }

    /// A preview does the same work, and then drops the transaction.
    async fn undo(&self) -> Result<HandlerOutput, Failure> {
        let call = self.call;
        let plan = &call.snapshot.plan;
        // Undo puts hidden values back and shows none, so it does the same whoever runs it.
        let model = self.model_for(&plan.anonymous).await?;
        let user = call.text("user").unwrap_or_default();
        let since = event_log::time_argument(call, "since")?.unwrap_or_default();
        let journal = call.snapshot.state.store();
        let unversioned = list_unversioned_writes(journal, plan, user, since).await?;

        let mut store = self.begin(&model).await?;
        let undo = Undo {
            model: &model,
            caller: call.caller,
            language: plan.project.language,
        };
        let report = UndoReport::new(undo.run(&mut store, user, since).await?, unversioned);
        let is_applied =
            *call.argument("apply") == true && report.matches_preview(call.text("previewed"));
        let effect = if is_applied {
            Effect::Uncommitted(store.into_transaction())
        } else {
            Effect::None
        };
        let reply = report.into_reply(is_applied);
        Ok(HandlerOutput {
            effect,
            ..reply.into()
        })
    }

    /// Returns the index of the object that the argument `name` names.
    fn object_index(&self) -> Result<usize, Failure> {
        self.data
            .position(self.name())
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
        self.model_for(self.call.caller).await
    }

    async fn model_for(&self, caller: &Caller) -> Result<Arc<Model>, Failure> {
        let snapshot = self.call.snapshot;
        let model = snapshot
            .data_model
            .get(&snapshot.plan, self.data, self.database, caller);
        self.call.deadline.bound(model).await
    }

    async fn begin<'m>(&self, model: &'m Model) -> Result<SqlStore<'m>, Failure> {
        let role = if self.call.route.writes {
            Role::Writer
        } else {
            Role::Reader
        };
        SqlStore::begin(model, self.database, role, self.call.deadline).await
    }
}

impl ObjectRequest<'_> {
    async fn run(
        self,
        mut session: Session<'_, SqlStore<'_>>,
        entity: &Entity,
        id: &Value,
    ) -> Result<Reply, Failure> {
        let no_fields = Map::new();
        match self {
            Self::Get => session.get_object(entity, id).await,
            Self::ListHistory { before, limit } => {
                session.list_history(entity, id, before, limit).await
            }
            Self::Create { data } => {
                let data = data.as_object().unwrap_or(&no_fields);
                session.post_object(entity, data).await
            }
            Self::Update { data, version } => {
                let data = data.as_object().unwrap_or(&no_fields);
                session.put_object(entity, id, data, version).await
            }
            Self::SetDeletionMark { mark } => session.set_deletion_mark(entity, id, mark).await,
            Self::SetPosted { posted } => session.set_document_posted(entity, id, posted).await,
            Self::WriteRecord { record, delete } => {
                let record = record.as_object().unwrap_or(&no_fields);
                session.write_record(entity, record, delete).await
            }
            Self::SetConstant { value } => session.set_constant(entity, value).await,
            Self::Restore { version } => session.restore_version(entity, id, version).await,
        }
    }
}
