//! Keeps the service's metadata, and the model that is built from it.

use std::sync::Arc;

use super::{BaseModel, resolve};
use crate::call::Failure;
use crate::diagnostic::Report;
use crate::objects::fit::misfit;
use crate::objects::model::CallerModels;
use crate::plan::{self, Caller, Data, Deadline, Method};
use crate::sources::http::{Request, Service, Terms};
use crate::sources::odata::{Schema, edmx};

const MAX_BYTES: usize = 256 << 20;

#[derive(Default)]
pub struct MetadataCache(tokio::sync::Mutex<Option<(Arc<Schema>, CallerModels)>>);

impl MetadataCache {
    /// Checks the map against the saved metadata, if the source has any.
    pub fn bind(data: &Data, source: &plan::Service, report: &mut Report) -> Self {
        let saved = source.metadata.as_ref().and_then(|file| {
            let schema = edmx::parse(&file[..]).map_err(|cause| {
                let message = format!("this is not the metadata of an OData service: {cause}");
                report
                    .error("invalid-value", file.span, message)
                    .hint("save the service's `$metadata` again");
            });
            let schema = schema.ok()?;
            let model = resolve::model(data, &schema, report)?;
            Some((Arc::new(schema), CallerModels::new(model.into())))
        });
        Self(saved.into())
    }

    /// Returns the model as `caller` sees it. `service` has the credentials for a fetch.
    pub async fn get(
        &self,
        data: &Data,
        source: &plan::Service,
        service: &Service,
        caller: &Caller,
        deadline: Deadline,
    ) -> Result<BaseModel, Failure> {
        let mut known = self.0.lock().await;
        let (schema, models) = match &mut *known {
            Some(known) => known,
            None => {
                let schema = fetch(source, service, deadline).await?;
                let mut report = Report::default();
                let model = resolve::model(data, &schema, &mut report)
                    .ok_or_else(|| misfit(&source.name, "metadata", &report))?;
                known.insert((Arc::new(schema), CallerModels::new(model.into())))
            }
        };
        Ok(BaseModel {
            model: models.of(caller),
            schema: schema.clone(),
        })
    }
}

async fn fetch(
    source: &plan::Service,
    service: &Service,
    deadline: Deadline,
) -> Result<Schema, Failure> {
    let request = Request {
        method: Method::Get,
        path: "/$metadata".into(),
        is_path_absolute: false,
        query: service.query().into(),
        headers: vec![("Accept".into(), "application/xml".into())],
        body: None,
    };
    let terms = Terms {
        caller: "",
        writes: false,
        max_bytes: MAX_BYTES,
        deadline,
    };
    let answer = service.send(&request, terms).await?;
    if !answer.status.is_success() {
        return Err(service.unusable_answer(&answer));
    }
    edmx::parse(&answer.body[..]).map_err(|cause| Failure::SourceUnavailable {
        source: source.name.clone(),
        cause,
    })
}
