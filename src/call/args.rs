//! A call's checked arguments, in the order of its route's params.

use std::ops::Index;
use std::sync::Arc;

use serde_json::Value;

/// Indexing gives null for an absent argument. Use `given` to distinguish the two, as a request to
/// an upstream must.
#[derive(Clone, Default)]
pub struct Args(Arc<[Option<Value>]>);

impl Args {
    pub fn given(&self, index: usize) -> Option<&Value> {
        self.0[index].as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Value> {
        (0..self.0.len()).map(|index| &self[index])
    }
}

impl Index<usize> for Args {
    type Output = Value;

    fn index(&self, index: usize) -> &Value {
        self.given(index).unwrap_or(&Value::Null)
    }
}

impl FromIterator<Option<Value>> for Args {
    fn from_iter<I: IntoIterator<Item = Option<Value>>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}
