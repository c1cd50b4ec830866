//! What an edit of a business object adds to that which its readers and writers reach.

use crate::plan::{Engine, Name, Object, Plan};

/// An object, with the engine that says how its names are compared.
#[derive(Clone, Copy)]
pub struct StoredObject<'a> {
    pub object: &'a Object,
    pub engine: Engine,
}

impl<'a> StoredObject<'a> {
    pub fn of(object: &'a Object, plan: &Plan) -> Option<Self> {
        Some(Self {
            object,
            engine: plan.databases[plan.data.as_ref()?.database].engine,
        })
    }

    /// The tables, lines and columns that it shows and `before` did not.
    pub fn added_data(self, before: Self) -> Vec<String> {
        added(&before.data(), self.data())
    }

    /// Each of these gives a writer another tool, or frees a column that one guarded.
    pub fn added_write_settings(self, before: Self) -> Vec<String> {
        added(&before.controls(), self.controls())
    }

    /// The one spelling of a column. SQLite ignores the case of Latin letters, and PostgreSQL may have both names.
    pub fn column(self, name: &Name) -> String {
        match self.engine {
            Engine::Sqlite => name.to_ascii_lowercase(),
            Engine::Postgres | Engine::Mysql => name.value.clone(),
        }
    }

    pub fn columns<'n>(self, names: impl IntoIterator<Item = &'n Name>) -> Vec<String> {
        let mut columns: Vec<_> = names.into_iter().map(|name| self.column(name)).collect();
        columns.sort();
        columns.dedup();
        columns
    }

    pub fn table(self, name: &Name) -> String {
        let table = self.column(name);
        table
            .strip_prefix("main.")
            .filter(|_| self.engine == Engine::Sqlite)
            .map(str::to_owned)
            .unwrap_or(table)
    }

    fn data(self) -> Vec<String> {
        let layout = &self.object.layout;
        let key = self.object.named_key();
        let mut all = Vec::new();
        // Lines belong to the row whose key they hold, so another key gives a row other lines.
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
            all.push(format!(
                "the lines of `{}` where {}",
                self.table(&section.table),
                links.join(" and ")
            ));
        }
        all.extend(
            layout
                .column
                .iter()
                .map(|column| format!("the column `{}`", self.column(column))),
        );
        all.push(format!("the table `{}`", self.table(&layout.table)));
        all
    }

    fn controls(self) -> Vec<String> {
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
