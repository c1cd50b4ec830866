//! Describes where a business object is stored, to find the data and the abilities that an edit
//! adds for its readers and writers.

use crate::dialect::Dialect;
use crate::plan::{Name, Object};

/// A business object with the dialect of its database, which decides how names are compared.
#[derive(Clone, Copy)]
pub struct StoredObject<'a> {
    pub object: &'a Object,
    pub dialect: &'static dyn Dialect,
    /// An OData service has no dialect, and its names are found in any case and alphabet.
    pub is_on_odata: bool,
}

impl<'a> StoredObject<'a> {
    /// Describes the tables, sections and columns that this object exposes and `before` did not.
    pub fn added_data(self, before: Self) -> Vec<String> {
        added(&before.describe_data(), self.describe_data())
    }

    /// Describes the settings for writes that differ from those of `before`. Each such change gives
    /// a writer another tool, or lets them write a column that a tool protected.
    pub fn added_write_settings(self, before: Self) -> Vec<String> {
        added(
            &before.describe_write_settings(),
            self.describe_write_settings(),
        )
    }

    /// Normalizes the name of a column. SQLite ignores the case of Latin letters, but in PostgreSQL
    /// two names may differ only in case.
    pub fn column(self, name: &Name) -> String {
        match self.dialect.data() {
            _ if self.is_on_odata => name.to_lowercase(),
            Some(data) => data.normalize_column_name(name),
            None => name.value.clone(),
        }
    }

    /// Returns the normalized names, sorted and without duplicates.
    pub fn columns<'n>(self, names: impl IntoIterator<Item = &'n Name>) -> Vec<String> {
        let mut columns: Vec<_> = names.into_iter().map(|name| self.column(name)).collect();
        columns.sort();
        columns.dedup();
        columns
    }

    /// Normalizes the name of a table. In SQLite, `main.orders` is the same table as `orders`.
    pub fn table(self, name: &Name) -> String {
        match self.dialect.data() {
            _ if self.is_on_odata => name.to_lowercase(),
            Some(data) => data.normalize_table_name(name),
            None => name.value.clone(),
        }
    }

    fn describe_data(self) -> Vec<String> {
        let layout = &self.object.layout;
        let key = self.object.named_key();
        let mut parts = Vec::new();
        // Lines belong to the row whose key they contain, so a different key gives a row different
        // lines.
        for section in &layout.sections {
            let link = |(position, owner): (usize, &Name)| match key.get(position) {
                Some(key) => format!("`{}` is `{}`", self.column(owner), self.column(key)),
                None if section.owner.len() == 1 => {
                    format!("`{}` is the primary key", self.column(owner))
                }
                None => format!(
                    "`{}` is column {} of the primary key",
                    self.column(owner),
                    position + 1
                ),
            };
            let mut links: Vec<_> = section.owner.iter().enumerate().map(link).collect();
            links.sort();
            parts.push(format!(
                "the lines of `{}` where {}",
                self.table(&section.table),
                links.join(" and ")
            ));
        }
        if let Some(column) = &layout.column {
            parts.push(format!("the column `{}`", self.column(column)));
        }
        parts.push(format!("the table `{}`", self.table(&layout.table)));
        parts
    }

    fn describe_write_settings(self) -> Vec<String> {
        let layout = &self.object.layout;
        let flag = |key, column: &Option<Name>| {
            column.as_ref().map_or(format!("no `{key}`"), |column| {
                format!("`{key}: {}`", self.column(column))
            })
        };
        let key = match &self.columns(self.object.named_key())[..] {
            [] => "its primary key as the key".into(),
            columns => format!("the key `{}`", columns.join("`, `")),
        };
        vec![
            flag("posted", &layout.posted),
            flag("deletion_mark", &layout.deletion_mark),
            key,
        ]
    }
}

fn added(before: &[String], mut after: Vec<String>) -> Vec<String> {
    after.retain(|part| !before.contains(part));
    after
}
