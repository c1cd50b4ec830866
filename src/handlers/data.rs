//! The business-data tools. The pipeline has checked the requirements of the object that a call names.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::{Call, Effect, Handled, event_log};
use crate::call::{DataError, Failure, Reply, Truncation};
use crate::diagnostic::nearest;
use crate::objects::{self, Entity, Model, Session};
use crate::plan::{Data, DataTool, MAX_ROWS, Permission, digest};
use crate::sources::sql::{Database, Job, Role};

struct DataCall<'a> {
    call: &'a Call<'a>,
    data: &'a Data,
    database: &'a Database,
}

pub async fn run(tool: DataTool, call: &Call<'_>) -> Result<Handled, Failure> {
    let plan = &call.snapshot.plan;
    let data = plan.data.as_ref().ok_or(Failure::NoRoute)?;
    let (own, rights) = (
        DataCall {
            call,
            data,
            database: &call.snapshot.databases[data.database],
        },
        &call.caller.rights,
    );
    let reply = match tool {
        DataTool::Query => own.query().await?,
        DataTool::GetEventLog => event_log::read(call, data).await?,
        DataTool::ListMetadata => objects::list_metadata(
            plan,
            data,
            rights,
            call.text("kind"),
            call.text("name").unwrap_or_default(),
            call.limit(),
        )?,
        DataTool::GetMetadata => own.describe().await?,
        DataTool::Undo => return own.undo().await,
        // The pipeline runs the route of each that exists.
        DataTool::CallExportFunction | DataTool::CallExportProcedure => {
            return Err(own.unknown_name(tool));
        }
        _ => return own.on_object(tool).await,
    };
    Ok(reply.into())
}

/// Whether the stored answer of a write shows no more of its object than the caller may see today.
///
/// It must be the same as that version in the object's history, which applies today's `scope` and `hide`.
pub async fn may_be_shown_again(call: &Call<'_>, reply: &Reply) -> Result<bool, Failure> {
    let Some(data) = call
        .snapshot
        .plan
        .data
        .as_ref()
        .filter(|_| call.route.data_tool().is_some())
    else {
        return Ok(true);
    };
    let own = DataCall {
        call,
        data,
        database: &call.snapshot.databases[data.database],
    };
    // Only an undo names no object.
    let Some(index) = data.position(own.name()) else {
        return Ok(call.route.id == data.undo);
    };
    let layout = &data.objects[index].layout;
    if layout.scope.is_empty() && layout.hide.is_empty() {
        return Ok(true);
    }
    let answer: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    let Some(next) = answer["version"]
        .as_i64()
        .and_then(|version| version.checked_add(1))
    else {
        return Ok(false);
    };
    let model = own.model().await?;
    let mut session = Session::begin(
        &model,
        call.caller,
        own.database,
        Role::Reader,
        call.deadline,
    )
    .await?;
    let history: Value = match session
        .list_history(&model.entities[index], &answer["id"], Some(next), 1)
        .await
    {
        Ok(history) => serde_json::from_slice(&history.body).unwrap_or_default(),
        Err(Failure::Data(_) | Failure::InvalidArguments(_)) => return Ok(false),
        Err(failure) => return Err(failure),
    };
    let stored = &history["rows"][0];
    Ok(stored["version"] == answer["version"] && stored["data"] == answer["data"])
}

impl DataCall<'_> {
    async fn query(&self) -> Result<Reply, Failure> {
        let (call, model, no_params) = (self.call, self.model().await?, Map::new());
        let (text, params) = (
            call.text("text").unwrap_or_default(),
            call.argument("params").as_object(),
        );
        let job = objects::query_job(
            &model,
            call.caller,
            text,
            params.unwrap_or(&no_params),
            call.deadline,
        )?;
        let job = Job {
            max_rows: call.limit(),
            max_bytes: call.limits.max_response,
            ..job
        };
        // One query says nothing of how long the next will take, so none runs on the worker.
        let (answer, _) = self.database.run(job, &Arc::default()).await?;
        let truncation = answer.truncated.then_some(Truncation::First {
            rows: call.limit(),
            can_raise: call.limit() < MAX_ROWS,
        });
        Ok(Reply {
            truncation,
            ..Reply::json(answer.json)
        })
    }

    async fn describe(&self) -> Result<Reply, Failure> {
        let (plan, rights) = (&self.call.snapshot.plan, &self.call.caller.rights);
        let described = match self.data.export(self.name()) {
            Some(export) => {
                plan.route(export.route).requirements.check(rights)?;
                objects::describe_export(plan, export)
            }
            None => {
                let (index, model) = (self.object(DataTool::GetMetadata)?, self.model().await?);
                let writing = Permission::Write(&self.data.objects[index]);
                let may_write = plan
                    .authorize(writing, self.call.snapshot.gate(), rights)
                    .is_ok();
                model.describe(&model.entities[index], rights, may_write)
            }
        };
        Ok(Reply::json(described.to_string()))
    }

    async fn on_object(&self, tool: DataTool) -> Result<Handled, Failure> {
        let (index, model) = (self.object(tool)?, self.model().await?);
        let (entity, mut session) = (&model.entities[index], self.begin(&model).await?);
        let reply = self
            .perform(tool, entity, &mut session)
            .await
            .map_err(|failure| model.redacted(entity, failure))?;
        let effect = if self.call.route.writes {
            Effect::Uncommitted(session.into_transaction())
        } else {
            Effect::None
        };
        Ok(Handled { reply, effect })
    }

    async fn perform(
        &self,
        tool: DataTool,
        entity: &Entity,
        session: &mut Session<'_>,
    ) -> Result<Reply, Failure> {
        let (call, nothing) = (self.call, Map::new());
        let (id, version) = (call.argument("id"), call.argument("version").as_i64());
        let fields = |name| call.argument(name).as_object().unwrap_or(&nothing);
        let flag = |name| *call.argument(name) == true;
        match tool {
            DataTool::ListObjectHistory => {
                session
                    .list_history(entity, id, call.argument("before").as_i64(), call.limit())
                    .await
            }
            DataTool::PostObject => session.post_object(entity, fields("data")).await,
            DataTool::PutObject => {
                session
                    .put_object(entity, id, fields("data"), version)
                    .await
            }
            DataTool::SetDeletionMark => session.set_deletion_mark(entity, id, flag("mark")).await,
            DataTool::SetDocumentPosted => {
                session
                    .set_document_posted(entity, id, flag("posted"))
                    .await
            }
            DataTool::WriteInformationRegister => {
                session
                    .write_record(entity, fields("record"), flag("delete"))
                    .await
            }
            DataTool::SetConstant => session.set_constant(entity, call.argument("value")).await,
            DataTool::RestoreObjectVersion => {
                session
                    .restore_version(entity, id, version.unwrap_or_default())
                    .await
            }
            _ => session.get_object(entity, id).await,
        }
    }

    async fn undo(&self) -> Result<Handled, Failure> {
        let (call, model) = (self.call, self.model().await?);
        let (user, since) = (
            call.text("user").unwrap_or_default(),
            event_log::time(call, "since")?.unwrap_or_default(),
        );
        let unversioned = event_log::unversioned_writes(call, user, since).await?;
        let mut session = self.begin(&model).await?;
        let plan = &call.snapshot.plan;
        let mut steps = session.undo(user, since, plan.project.language).await?;
        let fingerprint = hex::encode(digest(json!(steps).to_string()));
        let undone = steps.iter().filter(|step| step["action"] != "skip").count();
        steps.extend(unversioned);
        steps.sort_by(|one, other| other["time"].as_str().cmp(&one["time"].as_str()));

        let apply = *call.argument("apply") == true
            && call
                .text("previewed")
                .is_none_or(|seen| seen == fingerprint);
        let summary = Some(if apply {
            format!("{undone} undone")
        } else {
            "a preview".into()
        });
        let reply = Reply {
            summary,
            ..Reply::json(
                json!({ "applied": apply, "rows": steps, "fingerprint": fingerprint }).to_string(),
            )
        };
        Ok(Handled {
            reply,
            effect: if apply {
                Effect::Uncommitted(session.into_transaction())
            } else {
                Effect::None
            },
        })
    }

    /// The index of the object that `name` names. The pipeline has checked its requirements.
    fn object(&self, tool: DataTool) -> Result<usize, Failure> {
        self.data
            .position(self.name())
            .ok_or_else(|| self.unknown_name(tool))
    }

    /// It suggests only what `listMetadata` would show.
    fn unknown_name(&self, tool: DataTool) -> Failure {
        let (plan, rights) = (&self.call.snapshot.plan, &self.call.caller.rights);
        let objects = self
            .data
            .objects
            .iter()
            .filter(|object| object.is_readable(rights))
            .map(|object| object.name.as_str());
        let callable = self
            .data
            .exports
            .iter()
            .filter(|export| plan.route(export.route).allows(rights));
        if let Some(export) = callable
            .clone()
            .find(|export| *export.name == self.name() && export.tool != tool)
        {
            return DataError::OtherTool {
                name: export.name.value.clone(),
                tool: export.tool.name(),
            }
            .into();
        }
        let names = objects.chain(callable.map(|export| export.name.as_str()));
        let lacks_its_kind = |name: &&str| {
            name.split_once('.')
                .is_some_and(|(_, own)| nearest(self.name(), [own]).is_some())
        };
        let nearest =
            nearest(self.name(), names.clone()).or_else(|| names.clone().find(lacks_its_kind));
        DataError::UnknownName {
            nearest: nearest.map(str::to_owned),
        }
        .into()
    }

    fn name(&self) -> &str {
        self.call.text("name").unwrap_or_default()
    }

    async fn model(&self) -> Result<Arc<Model>, Failure> {
        let snapshot = self.call.snapshot;
        self.call
            .deadline
            .bound(
                snapshot
                    .data_model
                    .get(&snapshot.plan, self.data, self.database),
            )
            .await
    }

    async fn begin<'s>(&'s self, model: &'s Model) -> Result<Session<'s>, Failure> {
        let role = if self.call.route.writes {
            Role::Writer
        } else {
            Role::Reader
        };
        Session::begin(
            model,
            self.call.caller,
            self.database,
            role,
            self.call.deadline,
        )
        .await
    }
}
