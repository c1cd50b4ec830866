//! Looks up each name of the `data` section in the database, and reports those that do not fit.

use std::sync::Arc;
use std::time::Duration;

use crate::call::Failure;
use crate::diagnostic::{Report, Span, quoted_list};
use crate::dialect::DataDialect;
use crate::objects::model::Relation;
use crate::objects::model::Row;
use crate::objects::model::{Capabilities, Entity, Model, Section};
use crate::objects::sql::statement::cast_like;
use crate::plan::{
    Data, Movement, Name, Object, ObjectKind, SectionLayout, VERSIONS_TABLE, is_same_name,
};
use crate::sources::sql::schema::{self, Filler, Kind, Reference, Table, Underlying};
use crate::sources::sql::{Database, InternalQuery};

const PROBE_TIMEOUT: Duration = Duration::from_secs(30);

struct Resolver<'a> {
    dialect: &'static dyn DataDialect,
    tables: Vec<Table>,
    /// Those that the map names, with their columns.
    underlying: Underlying,
    references: Vec<Reference>,
    report: &'a mut Report,
    fits: bool,
}

/// Nothing if a misfit was reported.
pub async fn model(
    data: &Data,
    database: &Database,
    report: &mut Report,
) -> Result<Option<Model>, Failure> {
    // The compiler refuses `data` on an engine that has no rules for it.
    let Some(dialect) = database.dialect().data() else {
        return Err(Failure::internal("this database does not support `data`"));
    };
    let tables = schema::tables(database).await?;
    let layouts = data.objects.iter().map(|object| &object.layout);
    let names = layouts.flat_map(|layout| {
        layout
            .sections
            .iter()
            .map(|section| &section.table)
            .chain([&layout.table])
    });
    let named: Vec<_> = names
        .filter_map(|name| Some(find_table(&tables, name)?.id.clone()))
        .collect();
    let underlying = Underlying::ask(database, dialect, &tables, &named).await?;

    let versions = tables
        .iter()
        .find(|table| table.is_visible && table.name == VERSIONS_TABLE);
    let has_versions_table = versions.is_some();
    let may_store_versions = match versions {
        Some(table) => table.takes_inserts,
        None => schema::may_create_tables(database, dialect).await?,
    };
    let references = schema::references(database, dialect).await?;
    let mut resolver = Resolver {
        dialect,
        tables,
        underlying,
        references,
        report,
        fits: true,
    };
    let entities: Vec<_> = data
        .objects
        .iter()
        .map(|object| resolver.entity(object))
        .collect();
    let Some(mut entities) = entities
        .into_iter()
        .collect::<Option<Vec<_>>>()
        .filter(|_| resolver.fits)
    else {
        return Ok(None);
    };
    for (index, object) in data.objects.iter().enumerate() {
        for movement in &object.movements {
            let columns = resolver
                .movement(
                    movement,
                    &entities[index],
                    &entities[movement.register],
                    database,
                )
                .await?;
            entities[index].movement_columns.push(columns);
        }
    }
    for entity in &mut entities {
        learn_collations(entity, database, dialect).await?;
    }
    let row_functions = schema::row_functions(database, dialect).await?;
    Ok(resolver.fits.then_some(Model {
        dialect,
        entities,
        capabilities: capabilities(dialect),
        row_functions,
        has_versions_table,
        may_store_versions,
    }))
}

fn capabilities(dialect: &dyn DataDialect) -> Capabilities {
    Capabilities {
        has_boolean_type: dialect.stored_boolean(true).is_boolean(),
        has_time_types: !dialect.stores_numbers_in_time_columns(),
        reuses_ids: dialect.reuses_counter_values(),
        query_dialect: dialect.display_name(),
    }
}

/// Those of the columns by which lines and movements find their owner.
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
    schema::learn_collations(database, dialect, &mut entity.head.table, linked).await?;
    for section in &mut entity.sections {
        schema::learn_collations(database, dialect, &mut section.lines.table, &section.owner)
            .await?;
    }
    Ok(())
}

/// A view that joins tables stands for one of them, whatever their order in its FROM clause.
fn choose_real_tables(entity: &mut Entity) {
    // A register's columns may be shown from the catalogs that they refer to, so it keeps the first table.
    let is_object = matches!(
        entity.object.kind,
        ObjectKind::Catalog | ObjectKind::Document
    );
    if let Some(column) = entity.key.first().filter(|_| is_object) {
        entity.head.lineage.stand_for(column, None);
    }
    for section in &mut entity.sections {
        if let Some(owner) = section.owner.first() {
            section
                .lines
                .lineage
                .stand_for(owner, entity.head.lineage.tables.first());
        }
    }
}

/// The one that is spelt just so, or else the only one that differs in case.
pub fn find_named<T>(
    all: impl Iterator<Item = T> + Clone,
    is_it: impl Fn(&T, fn(&str, &str) -> bool) -> bool,
) -> Option<T> {
    all.clone()
        .find(|item| is_it(item, |one, other| one == other))
        .or_else(|| {
            let mut alike = all.filter(|item| is_it(item, is_same_name));
            alike.next().filter(|_| alike.next().is_none())
        })
}

fn find_table<'t>(tables: &'t [Table], name: &str) -> Option<&'t Table> {
    find_named(tables.iter(), |table, is_same| {
        table.is_visible && is_same(&table.name, name)
            || name.split_once('.').is_some_and(|(schema, own)| {
                is_same(&table.schema, schema) && is_same(&table.name, own)
            })
    })
}

impl Resolver<'_> {
    fn entity(&mut self, object: &Arc<Object>) -> Option<Entity> {
        let layout = &object.layout;
        let head = self.relation(&layout.table, &layout.hide);
        let sections: Vec<_> = layout
            .sections
            .iter()
            .map(|section| self.section(section, &layout.hide))
            .collect();
        let (head, sections) = (head?, sections.into_iter().collect::<Option<Vec<_>>>()?);
        let scope = |(column, attribute): &(Name, String)| {
            Some((self.column(&head, column)?, attribute.clone()))
        };
        let mut entity = Entity {
            object: object.clone(),
            scope: layout.scope.iter().filter_map(scope).collect(),
            key: self.columns(&head, &layout.key),
            identity: Vec::new(),
            deletion_mark: layout
                .deletion_mark
                .as_ref()
                .and_then(|name| self.flag(&head, name)),
            posted: layout
                .posted
                .as_ref()
                .and_then(|name| self.flag(&head, name)),
            recorder: self.columns(&head, &layout.recorder).pop(),
            recorder_type: self.columns(&head, &layout.recorder_type).pop(),
            dimensions: self.columns(&head, &layout.dimensions),
            period: self.columns(&head, &layout.period).pop(),
            resources: self.columns(&head, &layout.resources),
            constant: self.columns(&head, &layout.column).pop(),
            movement_columns: Vec::new(),
            head,
            sections,
        };
        choose_real_tables(&mut entity);
        settle_identity(&mut entity);
        self.check_hidden(&entity);
        self.check_key(&entity);
        keep_only_the_constant(&mut entity);
        Some(entity)
    }

    fn section(&mut self, layout: &SectionLayout, hide: &[Name]) -> Option<Section> {
        let lines = self.relation(&layout.table, hide)?;
        Some(Section {
            name: layout.name.value.clone(),
            owner: self.columns(&lines, &layout.owner),
            lines,
        })
    }

    fn relation(&mut self, name: &Name, hide: &[Name]) -> Option<Relation> {
        let Some(table) =
            find_table(&self.tables, name).and_then(|table| self.underlying.table(&table.id))
        else {
            self.fits = false;
            let titles: Vec<_> = self.tables.iter().map(Table::title).collect();
            self.report
                .error(
                    "unknown-table",
                    name.span,
                    format!("the database has no table `{}`", name.value),
                )
                .suggest(
                    name,
                    titles.iter().map(String::as_str),
                    "check the name, and that the connection may read it",
                );
            return None;
        };
        Some(Relation::new(
            table,
            hide,
            &self.tables,
            &self.underlying,
            &self.references,
        ))
    }

    fn columns<'n>(
        &mut self,
        relation: &Relation,
        names: impl IntoIterator<Item = &'n Name>,
    ) -> Vec<String> {
        names
            .into_iter()
            .filter_map(|name| self.column(relation, name))
            .collect()
    }

    fn column(&mut self, relation: &Relation, name: &Name) -> Option<String> {
        let names = relation
            .table
            .columns
            .iter()
            .map(|column| column.name.as_str());
        let found = find_named(names.clone(), |own, is_same| is_same(own, name));
        if found.is_none() {
            self.fits = false;
            let message = format!(
                "`{}` has no column `{}`",
                relation.table.title(),
                name.value
            );
            let all = format!("its columns are {}", quoted_list(names.clone()));
            self.report
                .error("unknown-column", name.span, message)
                .suggest(name, names, all);
        }
        found.map(str::to_owned)
    }

    fn flag(&mut self, relation: &Relation, name: &Name) -> Option<String> {
        let column = relation.column(&self.column(relation, name)?)?;
        let is_flag = matches!(
            column.kind,
            Kind::Boolean | Kind::Integer | Kind::Untyped | Kind::Number | Kind::Decimal
        );
        if !is_flag || column.filler == Some(Filler::Formula) {
            let message = format!(
                "`{}` cannot be set to true and false: it is {}",
                column.name, column.declared
            );
            self.misfit(
                name.span,
                &message,
                "name a boolean or integer column that is not generated",
            );
        }
        Some(column.name.clone())
    }

    fn check_hidden(&mut self, entity: &Entity) {
        for name in &entity.object.layout.hide {
            let is_it = |column: &String| is_same_name(column, name);
            if !entity
                .relations()
                .any(|relation| relation.hidden.iter().any(is_it))
            {
                self.column(&entity.head, name);
            } else if entity.key.iter().chain(&entity.constant).any(is_it) {
                let message = format!(
                    "`{}` cannot be hidden: callers name the object's rows by it",
                    name.value
                );
                self.misfit(
                    name.span,
                    &message,
                    "give the object another `key`, or leave the column in view",
                );
            }
        }
    }

    fn check_key(&mut self, entity: &Entity) {
        let Object {
            layout, movements, ..
        } = &*entity.object;
        for (section, written) in entity.sections.iter().zip(&layout.sections) {
            if written.owner.len() != entity.key.len() || entity.key.is_empty() {
                let message = format!(
                    "`owner` must name a column for each of the key, which has {}",
                    entity.key.len()
                );
                self.misfit(
                    written.name.span,
                    &message,
                    "correct `owner`, or give the object its `key`",
                );
            }
            if entity.head.column(&section.name).is_some() {
                self.misfit(
                    written.name.span,
                    "a column of the object has this name",
                    "rename the section",
                );
            }
        }
        if let Some(movement) = movements.first().filter(|_| entity.key.len() != 1) {
            self.misfit(
                movement.query.span,
                "`:id` needs a key of one column",
                "give the document such a `key`",
            );
        }
    }

    /// Each column of the query, with the register's that it fills.
    async fn movement(
        &mut self,
        movement: &Movement,
        document: &Entity,
        register: &Entity,
        database: &Database,
    ) -> Result<Vec<(String, String)>, Failure> {
        let span = movement.query.span;
        let query = movement.query.join(&cast_like(
            "NULL",
            document.head.column(&document.key[0]),
            self.dialect,
        ));
        // One row of nulls, which tells the names and runs nothing.
        let probe = format!(
            "SELECT m.* FROM (SELECT 1) o LEFT JOIN (SELECT * FROM ({query}) q LIMIT 0) m ON 1 = 0"
        );
        let names = match database
            .select::<Row>(InternalQuery::new(probe, []), PROBE_TIMEOUT)
            .await
        {
            Ok(rows) => rows
                .into_iter()
                .flatten()
                .map(|(name, _)| span.with_value(name)),
            Err(Failure::Internal { cause } | Failure::ValueRejected(cause)) => {
                self.misfit(
                    span,
                    &format!("the database rejects this query: {cause}"),
                    "try it in the database's shell",
                );
                return Ok(Vec::new());
            }
            Err(failure) => return Err(failure),
        };
        let is_recorder = |name: &String| {
            register
                .recorder
                .iter()
                .chain(&register.recorder_type)
                .any(|own| own == name)
        };
        let mut columns: Vec<_> = names
            .filter_map(|name| Some((name.value.clone(), self.column(&register.head, &name)?)))
            .collect();
        columns.retain(|(_, column)| !is_recorder(column));
        let is_filled = |name: &String| {
            is_recorder(name)
                || columns.iter().any(|(_, own)| own == name)
                || register.scope.iter().any(|(own, _)| own == name)
        };
        for column in register
            .head
            .table
            .columns
            .iter()
            .filter(|column| column.is_required() && !is_filled(&column.name))
        {
            let message = format!(
                "`{}` needs `{}`, which this query does not give",
                register.name(),
                column.name
            );
            self.misfit(span, &message, "select it, under that name");
        }
        Ok(columns)
    }

    fn misfit(&mut self, span: Span, message: &str, hint: &str) {
        self.fits = false;
        self.report.error("data-misfit", span, message).hint(hint);
    }
}

fn settle_identity(entity: &mut Entity) {
    let primary = entity.head.primary_key();
    if entity.object.is_keyed_by_dimensions() {
        entity.key = entity
            .dimensions
            .iter()
            .chain(&entity.period)
            .cloned()
            .collect();
    }
    if entity.key.is_empty() && entity.object.kind != ObjectKind::Constant {
        entity.key.clone_from(&primary);
    }
    entity.identity.clone_from(&entity.key);
    if primary.is_empty() || !primary.iter().all(|column| entity.key.contains(column)) {
        let scope = entity
            .scope
            .iter()
            .map(|(column, _)| column)
            .filter(|column| !entity.key.contains(column));
        entity.identity.extend(scope.cloned());
    }
}

/// The rest of a constant's row belongs to other constants, or to nobody.
fn keep_only_the_constant(entity: &mut Entity) {
    if let Some(constant) = &entity.constant {
        entity
            .head
            .table
            .columns
            .retain(|column| column.name == *constant || entity.identity.contains(&column.name));
        entity.head.hidden = entity
            .identity
            .iter()
            .filter(|column| *column != constant)
            .cloned()
            .collect();
    }
}
