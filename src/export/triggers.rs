//! Writes the scripts that install the triggers for `undo: { tables }`.

use std::collections::BTreeSet;

use crate::plan::{Database, Plan};

/// Returns the name of each source that needs triggers, with its script.
pub fn trigger_scripts(plan: &Plan) -> Vec<(&str, String)> {
    let script = |index, database: &Database| {
        let triggers = database
            .engine
            .dialect()
            .recording()?
            .installed_triggers()?;
        let tables = plan.recorded_tables(index).map(|table| table.as_str());
        let tables = Vec::from_iter(BTreeSet::from_iter(tables));
        (!tables.is_empty()).then(|| (triggers.script)(&tables))
    };
    let databases = plan.databases.iter().enumerate();
    databases
        .filter_map(|(index, database)| Some((database.name.as_str(), script(index, database)?)))
        .collect()
}
