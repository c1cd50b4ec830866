//! Runs the business-data tools on an OData service, where a write takes effect as it is sent.

use std::sync::Arc;

use futures_util::future::LocalBoxFuture;
use serde_json::Value;

use super::DataCall;
use super::request::ObjectRequest;
use crate::call::{DataError, Failure, Language, Reply, phrase};
use crate::diagnostic::quoted_list;
use crate::handlers::http::apply_rules;
use crate::handlers::{Call, HandlerOutput};
use crate::objects::model::{Entity, Model};
use crate::objects::odata::query::describe_virtual_tables;
use crate::objects::odata::{Base, BaseModel, ODataStore, Purpose, WriteReport};
use crate::objects::rules::hiding::redact_hidden_names;
use crate::objects::tools::Session;
use crate::plan::{Caller, DataTool, Deadline};
use crate::runtime::ODataData;
use crate::sources::http::{Answer, Service};
use crate::sources::odata::{Client, ErrorRules};
use crate::store::history::History;

/// A tool starts at most this often on an object that keeps changing under it.
const MAX_TRIES: usize = 20;
/// A warning names at most this many fields.
const MAX_ALTERED_FIELDS: usize = 20;

/// What one call needs to work with the service.
pub struct Access<'a> {
    call: &'a Call<'a>,
    source: &'a ODataData,
    service: &'a Service,
    models: BaseModel,
    deadline: Deadline,
}

pub async fn run(
    data_call: &DataCall<'_>,
    source: &ODataData,
    object: usize,
    request: ObjectRequest<'_>,
    id: &Value,
) -> Result<HandlerOutput, Failure> {
    let call = data_call.call;
    let access = Access::new(call, source, call.caller, call.caller).await?;
    let model = &access.models.model;
    let entity = &model.entities[object];
    let purpose = match request {
        _ if call.is_dry_run => Purpose::Preview,
        _ if request.writes() => Purpose::Write,
        ObjectRequest::Get if data_call.may_write(object) => Purpose::ReadBeforeWrite,
        _ => Purpose::Read,
    };
    let fields;
    let mut request = request;
    if let Some(sent) = request.fields_mut() {
        fields = access.base().without_presentations(sent);
        *sent = &fields;
    }
    let mut tries = 0;
    loop {
        tries += 1;
        let mut store = access.store(purpose);
        let session = Session::new(model, call.caller, &mut store);
        match request.run(session, entity, id).await {
            // The tool starts again from what the other write has left, as it would after a lock.
            Err(Failure::Data(DataError::Contended))
                if tries < MAX_TRIES && !call.deadline.is_near() => {}
            Err(failure) => return Err(redact_hidden_names(model, entity, failure)),
            Ok(reply) if matches!(request, ObjectRequest::Get) => {
                return Ok(access.with_presentations(entity, reply).await.into());
            }
            Ok(reply) => {
                return Ok(HandlerOutput {
                    effect: store.report().outcome().into(),
                    ..with_remarks(reply, store.report(), call).into()
                });
            }
        }
    }
}

/// Tells the console how the service has fared. A call that the gateway has refused, or has answered
/// from what it keeps, says nothing about that.
pub fn record_outcome(tool: DataTool, call: &Call, failure: Option<&Failure>) {
    let is_from_service = match failure {
        Some(failure) => failure.status() > 500 || matches!(failure, Failure::UpstreamReported(_)),
        None => tool != DataTool::GetMetadata,
    };
    if is_from_service
        && !matches!(tool, DataTool::ListMetadata | DataTool::GetEventLog)
        && let [(_, traffic)] = &*call.snapshot.traffic[call.route.id]
    {
        traffic.record_outcome(failure);
    }
}

/// Adds to the description of an object its `notes`, and the virtual tables that the caller can query.
pub async fn add_to_description(
    data_call: &DataCall<'_>,
    source: &ODataData,
    object: usize,
    description: &mut Value,
) -> Result<(), Failure> {
    let call = data_call.call;
    let access = Access::new(call, source, call.caller, call.caller).await?;
    let (base, language) = (access.base(), call.snapshot.plan.project.language);
    description["notes"] = base.notes(&base.model.entities[object], language).into();
    let tables = describe_virtual_tables(base, object);
    if !tables.is_empty() {
        description["virtual_tables"] = tables.into();
    }
    Ok(())
}

impl<'a> Access<'a> {
    /// The requests have the credentials of `signer`, and the model is the one that `viewer` sees.
    pub(super) async fn new(
        call: &'a Call<'a>,
        source: &'a ODataData,
        signer: &Caller,
        viewer: &Caller,
    ) -> Result<Self, Failure> {
        let data = call.snapshot.plan.data.as_ref().ok_or(Failure::NoRoute)?;
        let service = call.snapshot.services[source.service].of(signer)?;
        let models = call
            .snapshot
            .base_model(data, source, signer, viewer, call.deadline);
        Ok(Self {
            call,
            source,
            service,
            models: models.await?,
            deadline: call.deadline,
        })
    }

    /// Returns the access with which the writes of `user` are undone. Its model is that of a caller
    /// who sees no hidden value.
    pub async fn for_undo(
        call: &'a Call<'a>,
        source: &'a ODataData,
        user: &str,
    ) -> Result<Self, Failure> {
        let plan = &call.snapshot.plan;
        // The operator has no secrets, and signs in to the service as the user whose writes are undone.
        let author = plan.user(user).filter(|_| call.caller.is_operator);
        let signer = author.map_or(call.caller, |user| &user.caller);
        let mut access = Self::new(call, source, signer, &plan.anonymous).await?;
        // The timeout of undo is for all its writes, and is too long to keep one object locked for.
        let put = plan.data_route(DataTool::PutObject);
        let limits = put.map_or(plan.limits, |put| plan.limits_for(put, call.caller));
        access.deadline = Deadline::after(limits.timeout);
        Ok(access)
    }

    pub fn model(&self) -> &Arc<Model> {
        &self.models.model
    }

    pub(super) fn base(&self) -> Base<'_> {
        let BaseModel { model, schema } = &self.models;
        let client = Client {
            service: self.service,
            protocol: schema.protocol,
            retries: self.call.snapshot.plan.services[self.source.service].retry,
            error_rules: Some(self),
            sender: self.call.sender,
            memory: self.call.memory,
            deadline: self.deadline,
        };
        Base {
            model,
            schema,
            client,
        }
    }

    async fn with_presentations(&self, entity: &Entity, reply: Reply) -> Reply {
        let mut body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let Some(data) = body["data"].as_object_mut() else {
            return reply;
        };
        let base = self.base();
        base.add_presentations(entity, data, self.call.caller).await;
        Reply {
            body: body.to_string().into(),
            ..reply
        }
    }

    pub fn store(&self, purpose: Purpose) -> ODataStore<'_> {
        let history = History {
            store: self.call.snapshot.state.store(),
            source: self.service.name(),
        };
        ODataStore::new(self.base(), history, purpose)
    }
}

impl ErrorRules for Access<'_> {
    fn failure<'a>(&'a self, answer: &'a Answer) -> LocalBoxFuture<'a, Option<Failure>> {
        Box::pin(async {
            let source = &self.call.snapshot.plan.services[self.source.service];
            let rules: Vec<_> = source.errors.iter().collect();
            let found = apply_rules(&rules, answer, self.service, self.call).await;
            // The status makes this answer a failure even if a condition fails.
            found.ok().flatten().map(|(_, failure)| failure)
        })
    }
}

/// Adds a `warning` if the service has not stored exactly what it was sent, and the `requests` of
/// a dry run.
fn with_remarks(reply: Reply, report: &WriteReport, call: &Call) -> Reply {
    let warning = warning(report, call.snapshot.plan.project.language);
    let shows_requests = call.is_dry_run && call.route.writes;
    if warning.is_none() && !shows_requests {
        return reply;
    }
    let mut body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    if let Some(warning) = warning {
        body["warning"] = warning.into();
    }
    if shows_requests {
        body["requests"] = report.requests.clone().into();
    }
    Reply {
        body: body.to_string().into(),
        ..reply
    }
}

fn warning(report: &WriteReport, language: Language) -> Option<String> {
    let mut sentences = Vec::new();
    if !report.altered.is_empty() {
        let altered = report.altered.iter().take(MAX_ALTERED_FIELDS);
        let mut names = quoted_list(altered.map(String::as_str));
        if report.altered.len() > MAX_ALTERED_FIELDS {
            names += ", …";
        }
        sentences.push(phrase!(
            language,
            "The base changed or dropped what was sent in {names}. `data` has what it stored.",
            "База изменила или отбросила переданное в {names}. В `data` — то, что записано."
        ));
    }
    if report.is_unverified {
        sentences.push(phrase!(
            language,
            "The base accepted the change, but the object could not be read back. Check it with getObject.",
            "База приняла изменение, но перечитать объект не удалось. Проверьте его через getObject."
        ));
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}
