//! The rows of an object that one caller may see and write.

use std::collections::HashSet;

use serde_json::Value;

use super::value::to_stored;
use crate::call::{DataError, Failure, items};
use crate::objects::model::{Capabilities, Entity, ObjectState, Row, ScopeRule, to_text};
use crate::plan::Caller;

#[derive(Clone)]
pub struct Scope {
    /// The object's name, for a refusal.
    object: String,
    restrictions: Vec<Restriction>,
}

/// One rule of a scope, with the values of one caller.
#[derive(Clone)]
pub struct Restriction {
    pub rule: ScopeRule,
    /// The values that the rule's column may have, or may lead to. With none, it admits no row.
    pub allowed: Vec<Value>,
    /// For a rule with a path, the links that the store has found to lead to an allowed value. Every
    /// other link counts as outside the scope.
    pub links: Vec<Value>,
}

impl Scope {
    /// Returns the caller's scope. An attribute that is a list allows each of its items. A value
    /// that the column cannot hold allows nothing.
    pub fn of(
        entity: &Entity,
        caller: &Caller,
        capabilities: Capabilities,
    ) -> Result<Self, Failure> {
        let mut restrictions = Vec::new();
        for rule in &entity.scope {
            let missing = || Failure::MissingAttribute(rule.attribute.clone());
            let value = caller.attributes.get(&rule.attribute).ok_or_else(missing)?;
            let column = match rule.path.last() {
                Some(hop) => &hop.column,
                None => entity.head.column(&rule.column).ok_or_else(missing)?,
            };
            let allowed = items(value)
                .iter()
                .filter_map(|item| to_stored(item, column, capabilities).ok())
                .filter(|value| !value.is_null())
                .collect();
            restrictions.push(Restriction {
                rule: rule.clone(),
                allowed,
                links: Vec::new(),
            });
        }
        Ok(Self {
            object: entity.name(),
            restrictions,
        })
    }

    /// Returns a scope that admits every row.
    pub fn unlimited() -> Self {
        Self {
            object: String::new(),
            restrictions: Vec::new(),
        }
    }

    pub fn is_limited(&self) -> bool {
        !self.restrictions.is_empty()
    }

    pub fn restrictions(&self) -> &[Restriction] {
        &self.restrictions
    }

    pub fn restrictions_mut(&mut self) -> &mut [Restriction] {
        &mut self.restrictions
    }

    /// Checks a row that is no longer in the store, such as that of a version. Text is compared
    /// exactly, which is never looser than the store's own comparison.
    pub fn admits(&self, row: &Row) -> bool {
        self.restrictions.iter().all(|restriction| {
            let value = row.get(&restriction.rule.column);
            value.is_some_and(|value| restriction.admits(value))
        })
    }

    /// Like [`Self::admits`]. Where the version recorded what a path led to, that must be in the
    /// scope too. The parent may have come from another scope since, or be a new row with an old key.
    pub fn admits_version(&self, state: &ObjectState) -> bool {
        self.admits(&state.row)
            && self.restrictions.iter().all(|restriction| {
                let then = state.scope.get(&restriction.rule.name());
                then.is_none_or(|value| restriction.allows(value))
            })
    }

    /// Checks an object whose paths the store has just followed.
    pub fn admits_current(&self, state: &ObjectState) -> bool {
        self.restrictions.iter().all(|restriction| {
            let rule = &restriction.rule;
            let values = if rule.has_path() {
                &state.scope
            } else {
                &state.row
            };
            values
                .get(&rule.name())
                .is_some_and(|value| restriction.allows(value))
        })
    }

    /// Also allows the values of an object that the store has found to be in this scope. Under a
    /// collation, they may be spelled differently from the caller's attributes.
    pub fn widened_to(mut self, state: &ObjectState) -> Self {
        for Restriction {
            rule,
            allowed,
            links,
        } in &mut self.restrictions
        {
            let value = state.row.get(&rule.column).cloned();
            if rule.has_path() {
                links.extend(value);
                allowed.extend(state.scope.get(&rule.name()).cloned());
            } else {
                allowed.extend(value);
            }
        }
        self
    }

    /// Fills in each scope column that a new row lacks, if the scope allows only one value there.
    /// A link is never filled in, because a scope has many parents.
    pub fn fill(&self, row: &mut Row) {
        for Restriction { rule, allowed, .. } in &self.restrictions {
            if let [only] = &allowed[..]
                && !rule.has_path()
            {
                row.entry(&rule.column).or_insert_with(|| only.clone());
            }
        }
    }

    /// Refuses changes that would move a row out of the scope. This runs before the write, so that
    /// no constraint can reveal anything about the rows outside.
    pub fn check(&self, changes: &Row) -> Result<(), Failure> {
        for restriction in &self.restrictions {
            if let Some(value) = changes.get(&restriction.rule.column)
                && !restriction.admits(value)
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

impl Restriction {
    /// Returns the distinct links of these rows that are not yet known to be in the scope.
    pub fn unknown_links<'r>(&self, rows: impl IntoIterator<Item = &'r Row>) -> Vec<Value> {
        if !self.rule.has_path() || self.allowed.is_empty() {
            return Vec::new();
        }
        let mut seen: HashSet<_> = self.links.iter().collect();
        rows.into_iter()
            .filter_map(|row| row.get(&self.rule.column))
            .filter(|link| !link.is_null() && seen.insert(link))
            .cloned()
            .collect()
    }

    /// Whether the rule's column, or the end of its path, may have this value.
    pub fn allows(&self, value: &Value) -> bool {
        is_among(value, &self.allowed)
    }

    fn admits(&self, value: &Value) -> bool {
        if self.rule.has_path() {
            self.links.contains(value)
        } else {
            self.allows(value)
        }
    }
}

/// Text is compared exactly, and null is among no values.
pub fn is_among(value: &Value, allowed: &[Value]) -> bool {
    !value.is_null() && allowed.iter().any(|item| to_text(item) == to_text(value))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::objects::model::fixtures::row;

    fn regions(allowed: &[&str]) -> Scope {
        let allowed = allowed.iter().map(|region| json!(region)).collect();
        let rule = ScopeRule {
            column: "region".into(),
            path: [].into(),
            attribute: "region".into(),
        };
        Scope {
            object: "Catalog.Customers".into(),
            restrictions: vec![Restriction {
                rule,
                allowed,
                links: Vec::new(),
            }],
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
        let state = json!({ "row": { "region": null }, "sections": {}, "movements": {} });
        let state = serde_json::from_value(state).unwrap();
        assert!(!regions(&["EU"]).widened_to(&state).admits(&null));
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
