//! The rows of an object that one caller may see and write.

use serde_json::Value;

use super::value::to_stored;
use crate::call::{DataError, Failure, items};
use crate::objects::model::{Capabilities, Entity, Row, to_text};
use crate::plan::Caller;

pub struct Scope {
    /// The object's name, for a refusal.
    object: String,
    /// Each column of the scope, with the values that it may have.
    columns: Vec<(String, Vec<Value>)>,
}

impl Scope {
    /// Returns the caller's scope. An attribute that is a list allows each of its items. A value
    /// that the column cannot hold allows nothing.
    pub fn of(
        entity: &Entity,
        caller: &Caller,
        capabilities: Capabilities,
    ) -> Result<Self, Failure> {
        let mut columns = Vec::new();
        for (name, attribute) in &entity.scope {
            let missing = || Failure::MissingAttribute(attribute.clone());
            let value = caller.attributes.get(attribute).ok_or_else(missing)?;
            let column = entity.head.column(name).ok_or_else(missing)?;
            let allowed = items(value)
                .iter()
                .filter_map(|item| to_stored(item, column, capabilities).ok())
                .filter(|value| !value.is_null())
                .collect();
            columns.push((name.clone(), allowed));
        }
        Ok(Self {
            object: entity.name(),
            columns,
        })
    }

    /// Returns a scope that admits every row.
    pub fn unlimited() -> Self {
        Self {
            object: String::new(),
            columns: Vec::new(),
        }
    }

    pub fn is_limited(&self) -> bool {
        !self.columns.is_empty()
    }

    /// Returns each column with the values that it may have. A column with none admits no row.
    pub fn allowed_values(&self) -> &[(String, Vec<Value>)] {
        &self.columns
    }

    /// Checks a row that is no longer in the store, such as that of a version. Text is compared
    /// exactly, which is never looser than the store's own comparison.
    pub fn admits(&self, row: &Row) -> bool {
        self.columns
            .iter()
            .all(|(name, allowed)| row.get(name).is_some_and(|value| is_among(value, allowed)))
    }

    /// Also allows the values of a row that the store has found to be in this scope. Under a
    /// collation, they may be spelled differently from the caller's attributes.
    pub fn widened_to(mut self, row: &Row) -> Self {
        for (name, allowed) in &mut self.columns {
            if let Some(value) = row.get(name) {
                allowed.push(value.clone());
            }
        }
        self
    }

    /// Fills in each scope column that a new row lacks, if the scope allows only one value there.
    pub fn fill(&self, row: &mut Row) {
        for (name, allowed) in &self.columns {
            if let [only] = &allowed[..] {
                row.entry(name).or_insert_with(|| only.clone());
            }
        }
    }

    /// Refuses changes that would move a row out of the scope. This runs before the write, so that
    /// no constraint can reveal anything about the rows outside.
    pub fn check(&self, changes: &Row) -> Result<(), Failure> {
        for (name, allowed) in &self.columns {
            if let Some(value) = changes.get(name)
                && !is_among(value, allowed)
            {
                return Err(self.refusal());
            }
        }
        Ok(())
    }

    pub fn refusal(&self) -> Failure {
        DataError::OutOfScope(self.object.clone()).into()
    }
}

fn is_among(value: &Value, allowed: &[Value]) -> bool {
    !value.is_null() && allowed.iter().any(|item| to_text(item) == to_text(value))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::objects::model::fixtures::row;

    fn regions(allowed: &[&str]) -> Scope {
        let allowed = allowed.iter().map(|region| json!(region)).collect();
        Scope {
            object: "Catalog.Customers".into(),
            columns: vec![("region".into(), allowed)],
        }
    }

    #[test]
    fn a_row_is_admitted_only_with_an_allowed_value() {
        let scope = regions(&["EU", "US"]);
        assert!(scope.admits(&row(json!({ "region": "US" }))));
        assert!(!scope.admits(&row(json!({ "region": "us" }))));
        assert!(!scope.admits(&row(json!({ "name": "no region" }))));
    }

    #[test]
    fn null_is_never_in_scope() {
        let null = row(json!({ "region": null }));
        assert!(!regions(&["null"]).admits(&null));
        assert!(!regions(&["EU"]).widened_to(&null).admits(&null));
    }

    #[test]
    fn a_scope_with_no_values_admits_nothing() {
        assert!(regions(&[]).is_limited());
        assert!(!regions(&[]).admits(&row(json!({ "region": "EU" }))));
    }

    #[test]
    fn a_change_may_not_leave_the_scope() {
        let scope = regions(&["EU"]);
        assert!(scope.check(&row(json!({ "name": "new" }))).is_ok());
        assert!(scope.check(&row(json!({ "region": "EU" }))).is_ok());
        assert!(scope.check(&row(json!({ "region": "US" }))).is_err());
        assert!(scope.check(&row(json!({ "region": null }))).is_err());
    }

    #[test]
    fn only_a_missing_column_with_one_allowed_value_is_filled() {
        let filled = |scope: Scope, sent| {
            let mut sent = row(sent);
            scope.fill(&mut sent);
            Value::from(sent)
        };
        let us = json!({ "region": "US" });
        assert_eq!(filled(regions(&["US"]), json!({})), us);
        assert_eq!(filled(regions(&["EU"]), us.clone()), us);
        assert_eq!(filled(regions(&["EU", "US"]), json!({})), json!({}));
    }
}
