//! Keeps the model for a few seconds, so that few calls have to read the database schema.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::resolve;
use crate::call::Failure;
use crate::diagnostic::Report;
use crate::objects::model::Model;
use crate::plan::{Caller, Data, Plan};
use crate::sources::sql::Database;

/// A change of the database schema is noticed after at most this long.
const MAX_AGE: Duration = Duration::from_secs(5);

/// The latest model that fitted the database.
#[derive(Default)]
pub struct SchemaCache(tokio::sync::Mutex<Option<Recent>>);

struct Recent {
    read_at: Instant,
    model: Arc<Model>,
    /// The models for callers who see hidden columns. The key has the position of each such column
    /// among all the entries of `hide`.
    with_exceptions: HashMap<Vec<usize>, Arc<Model>>,
}

impl Recent {
    fn new(model: Arc<Model>) -> Self {
        Self {
            read_at: Instant::now(),
            model,
            with_exceptions: HashMap::new(),
        }
    }

    fn model_for(&mut self, data: &Data, caller: &Caller) -> Arc<Model> {
        let hide = data.objects.iter().flat_map(|object| &object.layout.hide);
        let shown: Vec<_> = hide
            .enumerate()
            .filter_map(|(position, column)| column.is_shown_to(caller).then_some(position))
            .collect();
        if shown.is_empty() {
            return self.model.clone();
        }
        let entry = self.with_exceptions.entry(shown);
        entry
            .or_insert_with(|| Arc::new(self.model.for_caller(caller)))
            .clone()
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
            return Ok(recent.model_for(data, caller));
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
        Ok(recent
            .insert(Recent::new(Arc::new(model)))
            .model_for(data, caller))
    }
}
