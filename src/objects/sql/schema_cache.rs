//! Keeps the model for a few seconds, so that few calls have to read the database schema.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::resolve;
use crate::call::Failure;
use crate::diagnostic::Report;
use crate::objects::fit::misfit;
use crate::objects::model::{CallerModels, Model};
use crate::plan::{Caller, Data, Plan};
use crate::sources::sql::Database;

/// A change of the database schema is noticed after at most this long.
const MAX_AGE: Duration = Duration::from_secs(5);

/// The latest model that fitted the database.
#[derive(Default)]
pub struct SchemaCache(tokio::sync::Mutex<Option<Recent>>);

struct Recent {
    read_at: Instant,
    models: CallerModels,
}

impl Recent {
    fn new(model: Arc<Model>) -> Self {
        Self {
            read_at: Instant::now(),
            models: CallerModels::new(model),
        }
    }
}

impl SchemaCache {
    /// Reads the model now. Returns `None` if a name does not fit, and adds that to `report`.
    pub async fn check(
        &self,
        data: &Data,
        database: &Database,
        report: &mut Report,
    ) -> Result<Option<Arc<Model>>, Failure> {
        let model = resolve::model(data, database, report).await?.map(Arc::new);
        *self.0.lock().await = model.clone().map(Recent::new);
        Ok(model)
    }

    /// Returns a recent model, as `caller` sees it. One name that does not fit fails every object,
    /// because a hidden column that was renamed must not become visible.
    pub async fn get(
        &self,
        plan: &Plan,
        data: &Data,
        database: &Database,
        caller: &Caller,
    ) -> Result<Arc<Model>, Failure> {
        let mut recent = self.0.lock().await;
        if let Some(recent) = &mut *recent
            && recent.read_at.elapsed() < MAX_AGE
        {
            return Ok(recent.models.of(caller));
        }
        let mut report = Report::default();
        let Some(model) = resolve::model(data, database, &mut report).await? else {
            return Err(misfit(plan.source_name(data.source), "database", &report));
        };
        Ok(recent
            .insert(Recent::new(Arc::new(model)))
            .models
            .of(caller))
    }
}
