//! What `lint --connect` warns of: where the database keeps `data` from doing all that the map says.

use std::collections::HashSet;

use crate::call::{Failure, Language};
use crate::diagnostic::{Report, Span, quoted_list};
use crate::objects::model::Relation;
use crate::objects::model::{Entity, Model};
use crate::plan::{Requirement, Requirements, is_same_name};
use crate::sources::sql::Database;
use crate::sources::sql::schema::{self, Constraint};

/// Columns of real tables, each after its table's id.
type ColumnSet<'a> = HashSet<(&'a str, &'a str)>;

impl Model {
    pub async fn warn(&self, database: &Database, report: &mut Report) -> Result<(), Failure> {
        let guarded = self
            .entities
            .iter()
            .flat_map(Entity::relations)
            .filter(|own| !own.hidden.is_empty());
        let tables: HashSet<_> = guarded
            .flat_map(|own| own.underlying.iter().chain([&own.table]))
            .map(|table| &table.id)
            .collect();
        let constraints = schema::constraints(
            database,
            self.dialect,
            tables.into_iter().cloned().collect(),
        )
        .await?;
        for entity in &self.entities {
            let is_written = self.is_written(entity);
            self.warn_of_loose_owners(entity, report);
            warn_of_revealed_values(entity, is_written, &constraints, report);
            if is_written {
                self.warn_of_no_writes(entity, report);
                warn_of_unstored_columns(entity, report);
            }
        }
        Ok(())
    }

    /// Whether the map lets anybody write it, or post a document that moves it.
    fn is_written(&self, entity: &Entity) -> bool {
        let is_nobody = |own: &Requirement| matches!(own, Requirement::Writer { groups, .. } if groups.is_empty());
        let has_writers = |requirements: &Requirements| !requirements.iter().any(is_nobody);
        let moves_it = |document: &Entity| {
            self.registers(document)
                .any(|own| std::ptr::eq(own, entity))
        };
        match entity.is_written_by_posting() {
            true => self
                .entities
                .iter()
                .any(|document| has_writers(&document.object.posting) && moves_it(document)),
            false => has_writers(&entity.object.writing),
        }
    }

    fn warn_of_no_writes(&self, entity: &Entity, report: &mut Report) {
        if let Some(refusal) = self.write_obstacle(entity) {
            let cause = Failure::from(refusal).message(Language::English);
            report
                .warning(
                    "unwritable-object",
                    entity.object.name.span,
                    format!("the map allows writes that fail: {cause}"),
                )
                .hint("give the object `write: []`, or give it a key and the connection the privilege");
        }
    }

    fn warn_of_loose_owners(&self, entity: &Entity, report: &mut Report) {
        let sections = entity
            .object
            .layout
            .sections
            .iter()
            .map(|section| section.name.span);
        let spans = sections.chain(
            entity
                .object
                .movements
                .iter()
                .map(|movement| movement.query.span),
        );
        for (link, span) in self.links(entity).iter().zip(spans) {
            if let Some((key, owner)) = link.loose_pair() {
                let message = format!(
                    "`{}` takes different values of the key `{}` for one and the same",
                    owner.name, key.name
                );
                report
                    .warning("loose-owner", span, message)
                    .hint("give both columns one type and collation; until then, objects that it cannot tell apart are refused");
            }
        }
    }
}

/// Only the rows of registers and sections are ever deleted and put back.
fn warn_of_unstored_columns(entity: &Entity, report: &mut Report) {
    let layout = &entity.object.layout;
    let is_register = entity.is_keyed_by_fields() || entity.is_written_by_posting();
    let sections = entity
        .sections
        .iter()
        .zip(&layout.sections)
        .map(|(own, written)| (&own.lines, written.table.span));
    for (relation, span) in sections.chain(is_register.then_some((&entity.head, layout.table.span)))
    {
        let unstored_columns = relation.unstored_columns();
        if !unstored_columns.is_empty() && relation.table.takes_deletes {
            let (table, columns) = (relation.table.title(), quoted_list(unstored_columns));
            report
                .warning(
                    "unstored-column",
                    span,
                    format!("undo cannot bring back a row of `{table}`: no version holds {columns}"),
                )
                .hint("let the connection read every column, and list under `hide` those that callers must not see");
        }
    }
}

fn warn_of_revealed_values(
    entity: &Entity,
    is_written: bool,
    constraints: &[Constraint],
    report: &mut Report,
) {
    // A caller knows these of each row that it reaches, and cannot try other values in them.
    let scope: Vec<_> = entity
        .scope
        .iter()
        .map(|(column, _)| column.clone())
        .collect();
    let sections = entity
        .sections
        .iter()
        .map(|section| (&section.lines, &section.owner));
    for (relation, given) in sections.chain([(&entity.head, &scope)]) {
        for written in &entity.object.layout.hide {
            let hidden = relation
                .hidden
                .iter()
                .find(|name| is_same_name(name, written) && !given.contains(name));
            if let Some(hidden) = hidden {
                LeakSearch {
                    relation,
                    hidden,
                    span: written.span,
                    constraints,
                }
                .warn(given, is_written, report);
            }
        }
    }
}

/// The search for what tells the value of one hidden column.
struct LeakSearch<'a> {
    relation: &'a Relation,
    hidden: &'a str,
    span: Span,
    constraints: &'a [Constraint],
}

impl<'a> LeakSearch<'a> {
    fn warn(&self, given: &[String], is_written: bool, report: &mut Report) {
        let (relation, hidden) = (self.relation, self.hidden);
        let Some((table, column)) = relation.original(hidden) else {
            return;
        };
        let secret = self.with_formulas([(table.id.as_str(), column.name.as_str())].into());
        let is_visible = |name: &String| relation.visible().any(|column| column.name == *name);
        for shown in relation
            .lineage
            .columns
            .iter()
            .filter(|own| is_visible(&own.name))
        {
            if shown
                .inputs
                .iter()
                .any(|(table, column)| secret.contains(&(table.as_str(), column.as_str())))
            {
                report
                    .warning(
                        "hidden-value-revealed",
                        self.span,
                        format!("`{}` is worked out from `{hidden}`", shown.name),
                    )
                    .hint(format!("hide `{}` too", shown.name));
            }
        }
        if !is_written || column.is_generated() {
            return;
        }
        let settable = relation
            .visible()
            .filter(|column| !column.is_generated() && !given.contains(&column.name));
        let chosen = self.with_formulas(
            settable
                .filter_map(|own| relation.lineage.original(&own.name))
                .collect(),
        );
        for constraint in self
            .constraints
            .iter()
            .filter(|constraint| constraint.generates.is_none())
        {
            if self.uses(constraint, &secret) && self.uses(constraint, &chosen) {
                let (title, table) = (&constraint.title, relation.table.title());
                let message =
                    format!("{title} of `{table}` ties `{hidden}` to a column that callers write");
                report
                    .warning("hidden-value-revealed", self.span, message)
                    .hint("a writer learns of the value from which writes are refused; hide the other column too, or let only those write who may know it");
            }
        }
    }

    /// Adds each generated column that is worked out from one of these.
    fn with_formulas(&self, mut columns: ColumnSet<'a>) -> ColumnSet<'a> {
        loop {
            let formulas = self
                .constraints
                .iter()
                .filter(|constraint| self.uses(constraint, &columns));
            let generated: Vec<_> = formulas
                .filter_map(|own| Some((own.table.as_str(), own.generates.as_deref()?)))
                .collect();
            let known = columns.len();
            columns.extend(generated);
            if columns.len() == known {
                return columns;
            }
        }
    }

    /// A partition has no columns of its own, so its constraints are on those of the table above it.
    fn uses(&self, constraint: &Constraint, columns: &ColumnSet) -> bool {
        let is_of_a_partition = self
            .relation
            .find_table(&constraint.table)
            .is_some_and(|own| own.columns.is_empty());
        columns.iter().any(|(table, column)| {
            (is_of_a_partition || *table == constraint.table)
                && constraint
                    .words
                    .iter()
                    .any(|word| is_same_name(word, column))
        })
    }
}
