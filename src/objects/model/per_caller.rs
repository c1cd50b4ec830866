//! Keeps a model for each set of exceptions to `hide`.

use std::collections::HashMap;
use std::sync::Arc;

use super::Model;
use crate::plan::Caller;

pub struct CallerModels {
    model: Arc<Model>,
    /// The models for callers who see hidden columns. The key has the position of each such column
    /// among all the entries of `hide`.
    with_exceptions: HashMap<Vec<usize>, Arc<Model>>,
}

impl CallerModels {
    /// `model` hides every column of `hide`.
    pub fn new(model: Arc<Model>) -> Self {
        Self {
            model,
            with_exceptions: HashMap::new(),
        }
    }

    pub fn of(&mut self, caller: &Caller) -> Arc<Model> {
        let entities = self.model.entities.iter();
        let shown: Vec<_> = entities
            .flat_map(|entity| &entity.object.layout.hide)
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
