//! The results of a call's steps, which later steps, `respond` and an `undo` handler can read.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The values of `result` and `steps`. They are stored for an `undo` handler, so the names of the
/// fields never change.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Variables {
    pub result: Option<StepResult>,
    /// A step that was skipped has no entry.
    pub steps: BTreeMap<String, StepResult>,
    /// The `response` of the `http` route whose call is undone, if a template reads it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub response: Option<Value>,
    /// The request that `approvals.notify` tells of.
    #[serde(skip)]
    pub request: Option<Value>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct StepResult {
    pub value: Value,
    /// The columns whose strings are exact decimals.
    pub decimals: Vec<String>,
}

impl StepResult {
    /// Returns the value with its decimals as numbers, for a condition to compare. As strings,
    /// `9.99` would be greater than `20.00`.
    pub fn with_numbers(&self) -> Value {
        let mut value = self.value.clone();
        let convert = |row: &mut Value| {
            for column in &self.decimals {
                if let Some(cell) = row.get_mut(column)
                    && let Some(Ok(number)) = cell.as_str().map(str::parse)
                {
                    *cell = Value::Number(number);
                }
            }
        };
        convert(&mut value);
        if let Some(Value::Array(rows)) = value.get_mut("rows") {
            rows.iter_mut().for_each(convert);
        }
        value
    }
}
