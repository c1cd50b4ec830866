//! Keeps the model for a few seconds, so that few calls have to read the database schema.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::resolve;
use crate::call::Failure;
use crate::diagnostic::Report;
use crate::objects::model::Model;
use crate::plan::{Data, Plan};
use crate::sources::sql::Database;

/// A change of the database schema is noticed after at most this long.
const MAX_AGE: Duration = Duration::from_secs(5);

/// The latest model that fitted the database, with the time at which it was read.
#[derive(Default)]
pub struct SchemaCache(tokio::sync::Mutex<Option<(Instant, Arc<Model>)>>);

impl SchemaCache {
    /// Reads the model now. Returns `None` if a name does not fit, and adds that to `report`.
    pub async fn check(
        &self,
        data: &Data,
        database: &Database,
        report: &mut Report,
    ) -> Result<Option<Arc<Model>>, Failure> {
        let model = resolve::model(data, database, report).await?.map(Arc::new);
        *self.0.lock().await = model.clone().map(|model| (Instant::now(), model));
        Ok(model)
    }

    /// Returns a recent model. One name that does not fit fails every object, because a hidden
    /// column that was renamed must not become visible.
    pub async fn get(
        &self,
        plan: &Plan,
        data: &Data,
        database: &Database,
    ) -> Result<Arc<Model>, Failure> {
        let mut recent = self.0.lock().await;
        if let Some((read_at, model)) = &*recent
            && read_at.elapsed() < MAX_AGE
        {
            return Ok(model.clone());
        }
        let mut report = Report::default();
        let Some(model) = resolve::model(data, database, &mut report).await? else {
            let messages: Vec<_> = report
                .diagnostics()
                .iter()
                .map(|diagnostic| diagnostic.message.as_str())
                .collect();
            return Err(Failure::SourceUnavailable {
                source: plan.databases[data.database].name.clone(),
                cause: format!("`data` does not fit the database: {}", messages.join("; ")),
            });
        };
        let model = Arc::new(model);
        *recent = Some((Instant::now(), model.clone()));
        Ok(model)
    }
}
