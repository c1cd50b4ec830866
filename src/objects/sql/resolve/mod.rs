//! Builds the model: looks up each name of the `data` section in the database schema, and reports
//! the names that do not fit.

mod scope_paths;

use std::sync::Arc;
use std::time::Duration;

use self::scope_paths::note_children;
use super::statement::cast_like;
use crate::call::Failure;
use crate::diagnostic::Report;
use crate::dialect::{DataDialect, Reference, SchemaName, Table};
use crate::objects::fit::{Fit, find_named};
use crate::objects::model::{Capabilities, Entity, Model, Relation, Row, Section};
use crate::plan::{
    Data, Layout, Movement, Name, Object, ObjectKind, SectionLayout, VERSIONS_TABLE,
};
use crate::sources::sql::schema::{self, UnderlyingTables};
use crate::sources::sql::{Database, InternalQuery};

const PROBE_TIMEOUT: Duration = Duration::from_secs(30);

struct Resolver<'a> {
    dialect: &'static dyn DataDialect,
    /// Every table that the connection may read. Only the parents in a scope get their columns.
    tables: Vec<Table>,
    /// The tables that the map names and those under them, with their columns.
    underlying: UnderlyingTables,
    references: Vec<Reference>,
    fit: Fit<'a>,
}

/// Returns `None` if the map does not fit the database. The errors are then in `report`.
pub async fn model(
    data: &Data,
    database: &Database,
    report: &mut Report,
) -> Result<Option<Model>, Failure> {
    // The compiler refuses `data` on an engine that has no rules for it.
    let Some(dialect) = database.dialect().data() else {
        return Err(Failure::internal("this database does not support `data`"));
    };
    // A call may be waiting for this, so what does not depend on the tables is read beside them.
    let read_tables = async {
        let tables = schema::tables(database).await?;
        let named_tables = named_table_ids(data, &tables);
        let underlying = UnderlyingTables::load(database, dialect, &tables, &named_tables).await?;
        Ok::<_, Failure>((tables, underlying))
    };
    let read_rest = async {
        let references = schema::references(database, dialect).await?;
        let enum_types = schema::enum_types(database, dialect).await?;
        let row_functions = schema::row_functions(database, dialect).await?;
        Ok((references, enum_types, row_functions))
    };
    let ((tables, underlying), (references, enum_types, row_functions)) =
        tokio::try_join!(read_tables, read_rest)?;
    let versions_table = tables
        .iter()
        .find(|table| table.is_visible && table.name == VERSIONS_TABLE);
    let has_versions_table = versions_table.is_some();
    let may_store_versions = match versions_table {
        Some(table) => table.takes_inserts,
        None => schema::may_create_tables(database, dialect).await?,
    };
    let mut resolver = Resolver {
        dialect,
        tables,
        underlying,
        references,
        fit: Fit::new(report),
    };

    let mut entities = Vec::new();
    for object in &data.objects {
        entities.extend(resolver.entity(object, database).await?);
    }
    if !resolver.fit.fits {
        return Ok(None);
    }
    note_children(&mut entities);
    for (index, object) in data.objects.iter().enumerate() {
        for movement in &object.movements {
            let document = &entities[index];
            let register = &entities[movement.register];
            let columns = resolver
                .movement_columns(movement, document, register, database)
                .await?;
            entities[index].movement_columns.push(columns);
        }
    }
    for entity in &mut entities {
        learn_collations(entity, database, dialect).await?;
    }
    let sql_functions = resolver.functions(&data.sql_functions, database).await?;
    if !resolver.fit.fits {
        return Ok(None);
    }
    Ok(Some(Model {
        entities,
        capabilities: capabilities(dialect),
        may_store_versions,
        dialect,
        sql_functions,
        row_functions,
        enum_types,
        has_versions_table: Arc::new(has_versions_table.into()),
        refuses_line_presentations: Arc::default(),
    }))
}

fn capabilities(dialect: &dyn DataDialect) -> Capabilities {
    Capabilities {
        has_boolean_type: dialect.stored_boolean(true).is_boolean(),
        has_time_types: !dialect.stores_numbers_in_time_columns(),
        reuses_ids: dialect.reuses_counter_values(),
        line_number: None,
        narrow: |value, _| Ok(value),
        query_dialect: dialect.display_name(),
    }
}

/// Returns the ids of the tables that the map names and the database has.
fn named_table_ids(data: &Data, tables: &[Table]) -> Vec<String> {
    let mut ids = Vec::new();
    for object in &data.objects {
        let sections = object.layout.sections.iter().map(|section| &section.table);
        for name in sections.chain([&object.layout.table]) {
            if let Some(table) = find_table(tables, name) {
                ids.push(table.id.clone());
            }
        }
    }
    ids
}

/// Learns the collations of the columns that link lines and movements to their owner, and of those
/// that the path of a scope refers to.
async fn learn_collations(
    entity: &mut Entity,
    database: &Database,
    dialect: &dyn DataDialect,
) -> Result<(), Failure> {
    let linked = if entity.has_owned_rows() {
        &entity.key
    } else {
        entity.recorder.as_slice()
    };
    let names = [linked, &entity.head.parent_keys()].concat();
    schema::learn_collations(database, dialect, &mut entity.head.table, &names).await?;
    for section in &mut entity.sections {
        let names = [section.owner.clone(), section.lines.parent_keys()].concat();
        schema::learn_collations(database, dialect, &mut section.lines.table, &names).await?;
    }
    Ok(())
}

/// `name` may start with a schema and a dot.
fn find_table<'t>(tables: &'t [Table], name: &str) -> Option<&'t Table> {
    find_named(tables.iter(), |table, is_same| {
        let is_full_name =
            |(schema, name)| is_same(&table.schema, schema) && is_same(&table.name, name);
        table.is_visible && is_same(&table.name, name)
            || name.split_once('.').is_some_and(is_full_name)
    })
}

/// Finds a function or a type. `name` may start with a schema and a dot.
pub fn find_in_schema<'n>(all: &'n [SchemaName], name: &str) -> Option<&'n SchemaName> {
    find_named(all.iter(), |item, is_same| {
        let is_full_name =
            |(schema, name)| is_same(&item.schema, schema) && is_same(&item.name, name);
        item.is_visible && is_same(&item.name, name)
            || name.split_once('.').is_some_and(is_full_name)
    })
}

impl Resolver<'_> {
    /// Returns `None` if one of the object's tables is missing, which is reported as an error.
    async fn entity(
        &mut self,
        object: &Arc<Object>,
        database: &Database,
    ) -> Result<Option<Entity>, Failure> {
        let layout = &object.layout;
        // Every table is looked up before giving up, so that all missing ones are reported.
        let head = self.relation(&layout.table, layout);
        let sections: Vec<_> = layout
            .sections
            .iter()
            .map(|section| self.section(section, layout))
            .collect();
        let (Some(head), Some(sections)) = (head, sections.into_iter().collect()) else {
            return Ok(None);
        };

        let mut scope = Vec::new();
        for entry in &layout.scope {
            scope.extend(self.scope_rule(&head, entry, database).await?);
        }
        let mut entity = Entity {
            object: object.clone(),
            scope,
            key: self.fit.columns(&head, &layout.key),
            identity: Vec::new(),
            deletion_mark: self.fit.flag_column(&head, layout.deletion_mark.as_ref()),
            posted: self.fit.flag_column(&head, layout.posted.as_ref()),
            recorder: self.fit.columns(&head, &layout.recorder).pop(),
            recorder_type: self.fit.columns(&head, &layout.recorder_type).pop(),
            dimensions: self.fit.columns(&head, &layout.dimensions),
            period: self.fit.columns(&head, &layout.period).pop(),
            resources: self.fit.columns(&head, &layout.resources),
            constant: self.fit.columns(&head, &layout.column).pop(),
            movement_columns: Vec::new(),
            head,
            sections,
        };
        choose_main_tables(&mut entity);
        choose_key_and_identity(&mut entity);
        self.fit.check_hidden(&entity, |_| false);
        self.check_key(&entity);
        keep_only_the_constant(&mut entity);
        Ok(Some(entity))
    }

    fn section(&mut self, layout: &SectionLayout, object: &Layout) -> Option<Section> {
        let lines = self.relation(&layout.table, object)?;
        Some(Section {
            name: layout.name.value.clone(),
            owner: self.fit.columns(&lines, &layout.owner),
            lines,
        })
    }

    fn relation(&mut self, name: &Name, layout: &Layout) -> Option<Relation> {
        let listed = find_table(&self.tables, name);
        if let Some(table) = listed.and_then(|table| self.underlying.table(&table.id)) {
            let relation = Relation::new(
                table,
                layout,
                &self.tables,
                &self.underlying,
                &self.references,
            );
            return Some(relation);
        }
        let message = format!("the database has no table `{}`", name.value);
        let titles: Vec<_> = self.tables.iter().map(Table::title).collect();
        let hint = "check the name, and that the connection may read it";
        self.fit.error("unknown-table", name.span, message).suggest(
            name,
            titles.iter().map(String::as_str),
            hint,
        );
        None
    }

    fn check_key(&mut self, entity: &Entity) {
        let object = &entity.object;
        let key_length = entity.key.len();
        for (section, layout) in entity.sections.iter().zip(&object.layout.sections) {
            let span = layout.name.span;
            if layout.owner.len() != key_length || key_length == 0 {
                let message = format!(
                    "`owner` must name a column for each of the key, which has {key_length}"
                );
                let hint = "correct `owner`, or give the object its `key`";
                self.fit.report_misfit(span, &message, hint);
            }
            if entity.head.column(&section.name).is_some() {
                let message = "a column of the object has this name";
                self.fit.report_misfit(span, message, "rename the section");
            }
        }
        if let Some(movement) = object.movements.first()
            && key_length != 1
        {
            let message = "`:id` needs a key of one column";
            let hint = "give the document such a `key`";
            self.fit.report_misfit(movement.query.span, message, hint);
        }
    }

    /// Returns each column of a movement's query, with the register's column that it fills.
    async fn movement_columns(
        &mut self,
        movement: &Movement,
        document: &Entity,
        register: &Entity,
        database: &Database,
    ) -> Result<Vec<(String, String)>, Failure> {
        let span = movement.query.span;
        let key = document.head.column(&document.key[0]);
        let query = movement.query.join(&cast_like("NULL", key, self.dialect));
        // This returns one row of nulls, which gives the column names without running the query.
        let probe = format!(
            "SELECT m.* FROM (SELECT 1) o LEFT JOIN (SELECT * FROM ({query}) q LIMIT 0) m ON 1 = 0"
        );
        let probe = InternalQuery::new(probe, []);
        let rows: Vec<Row> = match database.select(probe, PROBE_TIMEOUT).await {
            Ok(rows) => rows,
            Err(Failure::Internal { cause } | Failure::ValueRejected(cause)) => {
                let message = format!("the database rejects this query: {cause}");
                self.fit
                    .report_misfit(span, &message, "try it in the database's shell");
                return Ok(Vec::new());
            }
            Err(failure) => return Err(failure),
        };

        // The gateway fills the recorder itself, whatever the query selects for it.
        let is_recorder = |name: &String| {
            register.recorder.as_ref() == Some(name)
                || register.recorder_type.as_ref() == Some(name)
        };
        let mut columns = Vec::new();
        for (name, _) in rows.into_iter().flatten() {
            let name = span.with_value(name);
            if let Some(column) = self.fit.column(&register.head, &name)
                && !is_recorder(&column)
            {
                columns.push((name.value, column));
            }
        }
        for column in &register.head.table.columns {
            let name = &column.name;
            let is_selected = columns.iter().any(|(_, filled)| filled == name);
            let is_filled = is_selected || is_recorder(name) || register.is_scope_column(name);
            let is_needed =
                column.is_required() || register.required_links().any(|link| link.name == *name);
            if is_needed && !is_filled {
                let register = register.name();
                let message =
                    format!("`{register}` needs `{name}`, which this query does not give");
                self.fit
                    .report_misfit(span, &message, "select it, under that name");
            }
        }
        Ok(columns)
    }

    async fn functions(
        &mut self,
        names: &[Name],
        database: &Database,
    ) -> Result<Vec<SchemaName>, Failure> {
        let mut found = Vec::new();
        if names.is_empty() {
            return Ok(found);
        }
        let all = schema::functions(database, self.dialect).await?;
        for name in names {
            if let Some(function) = find_in_schema(&all, name) {
                found.push(function.clone());
                continue;
            }
            let message = format!("the database has no function `{}`", name.value);
            let titles: Vec<_> = all.iter().map(SchemaName::title).collect();
            let hint = "check the name, and that the connection may call it";
            self.fit
                .error("unknown-function", name.span, message)
                .suggest(name, titles.iter().map(String::as_str), hint);
        }
        Ok(found)
    }
}

/// A view that joins tables represents one of them, its main table. That is the table that the key
/// or the owner comes from, whatever the order of the view's FROM clause.
fn choose_main_tables(entity: &mut Entity) {
    // A register's columns may come from the catalogs that they refer to, so a register keeps the
    // first table.
    let is_catalog_or_document = matches!(
        entity.object.kind,
        ObjectKind::Catalog | ObjectKind::Document
    );
    if is_catalog_or_document && let Some(column) = entity.key.first() {
        entity.head.lineage.choose_main_table(column, None);
    }
    let head_table = entity.head.lineage.tables.first();
    for section in &mut entity.sections {
        if let Some(owner) = section.owner.first() {
            section.lines.lineage.choose_main_table(owner, head_table);
        }
    }
}

fn choose_key_and_identity(entity: &mut Entity) {
    let primary_key = entity.head.primary_key();
    if entity.object.is_keyed_by_dimensions() {
        entity.key = [&entity.dimensions, entity.period.as_slice()].concat();
    }
    if entity.key.is_empty() && entity.object.kind != ObjectKind::Constant {
        entity.key.clone_from(&primary_key);
    }
    entity.identity.clone_from(&entity.key);
    let is_unique =
        !primary_key.is_empty() && primary_key.iter().all(|name| entity.key.contains(name));
    if !is_unique {
        for rule in &entity.scope {
            if !entity.identity.contains(&rule.column) {
                entity.identity.push(rule.column.clone());
            }
        }
    }
}

/// The other columns of a constant's row belong to other constants, or to no object at all.
fn keep_only_the_constant(entity: &mut Entity) {
    let Some(constant) = &entity.constant else {
        return;
    };
    let head = &mut entity.head;
    let is_needed = |name: &String| name == constant || entity.identity.contains(name);
    head.table.columns.retain(|column| is_needed(&column.name));
    head.hidden.clone_from(&entity.identity);
    head.hidden.retain(|name| name != constant);
}
