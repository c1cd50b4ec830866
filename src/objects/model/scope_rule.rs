//! One entry of an object's `scope`, with the foreign keys that it follows.

use std::sync::Arc;

use crate::dialect::{Column, Table};

#[derive(Clone)]
pub struct ScopeRule {
    /// A column of the object's own table. If there is a `path`, it is called the link.
    pub column: String,
    /// The rows that lead from `column` to the value that is compared. They are called parents. The
    /// path is empty if `column` holds that value itself.
    pub path: Arc<[Hop]>,
    /// The attribute of the caller that the value must equal.
    pub attribute: String,
}

/// One step from a row to its parent.
pub struct Hop {
    pub table: Table,
    /// The parent's column that the foreign key refers to.
    pub key: String,
    /// Whether it is certain that one value cannot match the keys of two parents.
    pub is_unique: bool,
    /// The parent's column that holds the value, or that refers to the next parent.
    pub column: Column,
}

/// The rows of a table whose scope depends on the rows of a relation.
#[derive(Clone)]
pub struct Children {
    pub table: Table,
    /// Their column that refers to the relation.
    pub link: String,
    /// The relation's column that they refer to.
    pub key: String,
}

impl ScopeRule {
    pub fn has_path(&self) -> bool {
        !self.path.is_empty()
    }

    /// Returns the names of its columns joined by dots, as in `inventory_id.store_id`.
    pub fn name(&self) -> String {
        let further = self.path.iter().map(|hop| hop.column.name.as_str());
        let names: Vec<_> = [self.column.as_str()].into_iter().chain(further).collect();
        names.join(".")
    }
}

impl PartialEq for ScopeRule {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name() && self.attribute == other.attribute
    }
}
