//! Keeps the model that is built from a service's metadata, for as long as that metadata is current.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::kept::{Errand, Kept, KeptMetadata};
use super::{BaseModel, resolve};
use crate::call::Failure;
use crate::diagnostic::{Report, Spanned};
use crate::objects::fit::misfit;
use crate::objects::model::CallerModels;
use crate::plan::{self, Caller, Data, Deadline, Digest};
use crate::sources::http::Service;
use crate::sources::odata::{Schema, metadata};

/// The models of one snapshot.
pub enum MetadataCache {
    Saved(Mutex<Fitted>),
    /// By the address of the service, which may differ between callers if it holds their secret.
    Fetched(HashMap<Digest, Followed>),
}

/// The map, as it fits one copy of the metadata.
pub struct Fitted {
    schema: Arc<Schema>,
    /// The error has the names that do not fit.
    models: Result<CallerModels, Report>,
}

pub struct Followed {
    kept: Arc<Kept>,
    fitted: Mutex<Option<Fitted>>,
}

impl MetadataCache {
    /// Checks the map against the metadata that is at hand, and sends nothing. `services` are those
    /// of all callers. Returns `None` if the saved metadata cannot be read.
    pub fn bind(
        data: &Data,
        source: &plan::Service,
        services: &[Service],
        kept: &KeptMetadata,
        report: &mut Report,
    ) -> Option<Self> {
        if let Some(file) = &source.metadata {
            let schema = Arc::new(read_saved(file, report)?);
            let model = resolve::model(data, &schema, report)?;
            let models = Ok(CallerModels::new(model.into()));
            return Some(Self::Saved(Fitted { schema, models }.into()));
        }
        let mut by_address = HashMap::new();
        for service in services {
            let followed = by_address.entry(service.address_digest());
            followed.or_insert_with(|| Followed::new(data, kept.of(service), report));
        }
        Some(Self::Fetched(by_address))
    }

    /// Returns the model as `viewer` sees it. One name that does not fit fails every object, because
    /// a hidden field that was renamed must not become visible.
    pub async fn get(
        &self,
        data: &Data,
        errand: Arc<dyn Errand>,
        viewer: &Caller,
        deadline: Deadline,
    ) -> Result<BaseModel, Failure> {
        let source = errand.service().name();
        let followed = match self {
            Self::Saved(fitted) => return fitted.lock().seen_by(viewer, source),
            Self::Fetched(by_address) => &by_address[&errand.service().address_digest()],
        };
        let seen = || followed.seen_by(data, viewer, source);
        followed.kept.obtain(&errand, deadline).await?;
        let first = seen();
        // The base may have published the missing name since the copy was fetched.
        if first.is_err() && followed.kept.renew(&errand, deadline).await {
            return seen();
        }
        first
    }
}

impl Followed {
    /// A name that does not fit is only a warning, because the copy may be out of date.
    fn new(data: &Data, kept: Arc<Kept>, report: &mut Report) -> Self {
        let fitted = kept.current().map(|schema| Fitted::new(data, schema));
        let misfits = fitted
            .iter()
            .filter_map(|fitted| fitted.models.as_ref().err());
        for found in misfits.flat_map(Report::diagnostics) {
            report
                .warning(found.rule, found.span, found.message.clone())
                .hint(
                    "the next call fetches the metadata again; until it fits, the tools answer 503",
                );
        }
        let fitted = fitted.into();
        Self { kept, fitted }
    }

    fn seen_by(&self, data: &Data, viewer: &Caller, source: &str) -> Result<BaseModel, Failure> {
        let mut fitted = self.fitted.lock();
        let pending = || Failure::MetadataPending {
            source: source.into(),
        };
        let schema = self.kept.current().ok_or_else(pending)?;
        fitted.take_if(|fitted| !Arc::ptr_eq(&fitted.schema, &schema));
        let fitted = fitted.get_or_insert_with(|| Fitted::new(data, schema));
        fitted.seen_by(viewer, source)
    }
}

impl Fitted {
    fn new(data: &Data, schema: Arc<Schema>) -> Self {
        let mut report = Report::default();
        let model = resolve::model(data, &schema, &mut report);
        let models = model.map(|model| CallerModels::new(model.into()));
        Self {
            schema,
            models: models.ok_or(report),
        }
    }

    fn seen_by(&mut self, viewer: &Caller, source: &str) -> Result<BaseModel, Failure> {
        let models = self.models.as_mut();
        let models = models.map_err(|report| misfit(source, "metadata", report))?;
        Ok(BaseModel {
            model: models.of(viewer),
            schema: self.schema.clone(),
        })
    }
}

pub(super) fn read_saved(file: &Spanned<bytes::Bytes>, report: &mut Report) -> Option<Schema> {
    let report_unreadable = |cause| {
        report
            .error("invalid-value", file.span, cause)
            .hint("save the service's `$metadata` again");
    };
    metadata::parse_saved(file).map_err(report_unreadable).ok()
}
