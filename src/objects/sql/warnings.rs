//! The warnings of `lint --connect`: where the database keeps `data` from doing what the map says.

use std::collections::HashSet;

use crate::call::{Failure, Language};
use crate::diagnostic::{Report, Span, quoted_list};
use crate::objects::model::{Entity, Hop, Model, Relation, ScopeRule};
use crate::plan::{Caller, Requirement, Requirements, is_same_name};
use crate::sources::sql::Database;
use crate::sources::sql::schema::{self, Constraint};

/// A set of columns of real tables. Each is the id of its table and its own name.
type ColumnSet<'a> = HashSet<(&'a str, &'a str)>;

pub async fn report_all(
    model: &Model,
    database: &Database,
    report: &mut Report,
) -> Result<(), Failure> {
    let tables = tables_with_hidden_columns(model);
    let constraints = schema::constraints(database, model.dialect, tables).await?;
    for entity in &model.entities {
        let is_written = is_written(model, entity);
        warn_of_loose_owners(model, entity, report);
        warn_of_movable_parents(model, entity, report);
        warn_of_revealed_values(entity, is_written, &constraints, report);
        if is_written {
            warn_of_failing_writes(model, entity, report);
            warn_of_unstored_columns(entity, report);
        }
    }
    // A column that one group sees may reveal another that is hidden from that group too.
    for group in excepted_groups(model) {
        let member = Caller {
            group_names: vec![group.clone()],
            ..Caller::default()
        };
        let model = model.for_caller(&member);
        for entity in &model.entities {
            warn_of_revealed_values(entity, is_written(&model, entity), &constraints, report);
        }
    }
    Ok(())
}

fn excepted_groups(model: &Model) -> HashSet<&String> {
    let entities = model.entities.iter();
    entities
        .flat_map(|entity| &entity.object.layout.hide)
        .flat_map(|column| &column.except)
        .map(|group| &group.value)
        .collect()
}

/// Returns the ids of the relations that have hidden columns, and of the tables under them.
fn tables_with_hidden_columns(model: &Model) -> Vec<String> {
    let relations = model.entities.iter().flat_map(Entity::relations);
    let ids: HashSet<_> = relations
        .filter(|relation| !relation.hidden.is_empty())
        .flat_map(|relation| relation.underlying.iter().chain([&relation.table]))
        .map(|table| &table.id)
        .collect();
    ids.into_iter().cloned().collect()
}

/// Returns whether the map lets any caller write the object, or post a document that moves it.
fn is_written(model: &Model, entity: &Entity) -> bool {
    if !entity.is_written_by_posting() {
        return has_writers(&entity.object.writing);
    }
    let mut documents = model.entities.iter();
    documents.any(|document| has_writers(&document.object.posting) && model.moves(document, entity))
}

fn has_writers(requirements: &Requirements) -> bool {
    !requirements.iter().any(|requirement| {
        matches!(requirement, Requirement::Writer { groups, .. } if groups.is_empty())
    })
}

fn warn_of_failing_writes(model: &Model, entity: &Entity, report: &mut Report) {
    if let Some(obstacle) = model.write_obstacle(entity) {
        let cause = Failure::from(obstacle).message(Language::English);
        let message = format!("the map allows writes that fail: {cause}");
        report
            .warning("unwritable-object", entity.object.name.span, message)
            .hint("give the object `write: []`, or give it a key and the connection the privilege");
    }
}

fn warn_of_loose_owners(model: &Model, entity: &Entity, report: &mut Report) {
    let object = &entity.object;
    let section_spans = object
        .layout
        .sections
        .iter()
        .map(|section| section.name.span);
    let movement_spans = object.movements.iter().map(|movement| movement.query.span);
    let spans = section_spans.chain(movement_spans);
    for (link, span) in model.links(entity).iter().zip(spans) {
        if let Some((key, owner)) = link.loose_pair() {
            let message = format!(
                "`{}` takes different values of the key `{}` for one and the same",
                owner.name, key.name
            );
            report.warning("loose-owner", span, message).hint(
                "give both columns one type and collation; until then, objects that it cannot \
                tell apart are refused",
            );
        }
    }
}

/// Whoever changes a column on a scope's path moves the rows below it to another scope.
fn warn_of_movable_parents(model: &Model, entity: &Entity, report: &mut Report) {
    for (rule, (name_in_map, _)) in entity.scope.iter().zip(&entity.object.layout.scope) {
        for (index, hop) in rule.path.iter().enumerate() {
            for parent in &model.entities {
                if is_written(model, parent) && can_move(parent, rule, index) {
                    let message = format!(
                        "a writer of `{}` can change `{}`, and so take rows of `{}` from another \
                        scope",
                        parent.name(),
                        hop.column.name,
                        entity.name()
                    );
                    report.warning("movable-scope", name_in_map.span, message).hint(
                        "give that object the same scope, hide the column, or let only those write \
                        it who may see every scope",
                    );
                }
            }
        }
    }
}

/// Returns whether a writer of `parent` can give any value to the column of the hop at `index`.
fn can_move(parent: &Entity, rule: &ScopeRule, index: usize) -> bool {
    let hop = &rule.path[index];
    let settable = |relation: &Relation| {
        let name = relation.lineage.copy_of(&hop.table.id, &hop.column.name)?;
        let hiding = parent.object.layout.hiding(name);
        let is_settable = hiding.is_none_or(|hidden| !hidden.except.is_empty())
            && parent
                .constant
                .as_ref()
                .is_none_or(|constant| constant == name)
            && relation.column(name)?.key == 0;
        is_settable.then(|| name.to_owned())
    };
    let names =
        |path: &[Hop]| -> Vec<_> { path.iter().map(|hop| hop.column.name.clone()).collect() };
    let is_in_same_scope = |column: &String| {
        parent.scope.iter().any(|own| {
            own.column == *column
                && own.attribute == rule.attribute
                && names(&own.path) == names(&rule.path[index + 1..])
        })
    };
    let mut sections = parent.sections.iter();
    settable(&parent.head).is_some_and(|column| !is_in_same_scope(&column))
        || sections.any(|section| {
            settable(&section.lines).is_some_and(|column| !section.owner.contains(&column))
        })
}

/// Only the rows of sections and registers are ever deleted and put back.
fn warn_of_unstored_columns(entity: &Entity, report: &mut Report) {
    let mut check = |relation: &Relation, span: Span| {
        let unstored = relation.unstored_columns();
        if unstored.is_empty() || !relation.table.takes_deletes {
            return;
        }
        let table = relation.table.title();
        let columns = quoted_list(unstored);
        let message =
            format!("undo cannot bring back a row of `{table}`: no version holds {columns}");
        report.warning("unstored-column", span, message).hint(
            "let the connection read every column, and list under `hide` those that callers must \
            not see",
        );
    };
    let layout = &entity.object.layout;
    for (section, section_layout) in entity.sections.iter().zip(&layout.sections) {
        check(&section.lines, section_layout.table.span);
    }
    if entity.is_keyed_by_fields() || entity.is_written_by_posting() {
        check(&entity.head, layout.table.span);
    }
}

fn warn_of_revealed_values(
    entity: &Entity,
    is_written: bool,
    constraints: &[Constraint],
    report: &mut Report,
) {
    // A caller knows the `fixed` columns of each row that it reaches, and cannot try other values
    // in them.
    let mut check = |relation: &Relation, fixed: &[String]| {
        for name_in_map in entity.object.layout.hide.iter().map(|column| &column.name) {
            let hidden = relation
                .hidden
                .iter()
                .find(|name| is_same_name(name, name_in_map) && !fixed.contains(name));
            if let Some(hidden) = hidden {
                let search = LeakSearch {
                    relation,
                    hidden,
                    span: name_in_map.span,
                    constraints,
                };
                search.run(fixed, is_written, report);
            }
        }
    };
    for section in &entity.sections {
        check(&section.lines, &section.owner);
    }
    let rules = entity.scope.iter().filter(|rule| !rule.has_path());
    let scope: Vec<_> = rules.map(|rule| rule.column.clone()).collect();
    check(&entity.head, &scope);
}

/// The search for anything that reveals the value of one hidden column.
struct LeakSearch<'a> {
    relation: &'a Relation,
    hidden: &'a str,
    span: Span,
    constraints: &'a [Constraint],
}

impl<'a> LeakSearch<'a> {
    fn run(&self, fixed: &[String], is_written: bool, report: &mut Report) {
        let Some((table, column)) = self.relation.original(self.hidden) else {
            return;
        };
        let secret = self.with_generated([(table.id.as_str(), column.name.as_str())].into());
        self.warn_of_derived_columns(&secret, report);
        if is_written && !column.is_generated() {
            self.warn_of_constraints(&secret, fixed, report);
        }
    }

    /// Warns of each visible column that is computed from a `secret` one.
    fn warn_of_derived_columns(&self, secret: &ColumnSet, report: &mut Report) {
        let is_secret = |(table, column): &(String, String)| secret.contains(&(table, column));
        for derived in &self.relation.lineage.columns {
            let name = &derived.name;
            let is_visible = self.relation.visible().any(|column| column.name == *name);
            if is_visible && derived.inputs.iter().any(is_secret) {
                let message = format!("`{name}` is worked out from `{}`", self.hidden);
                report
                    .warning("hidden-value-revealed", self.span, message)
                    .hint(format!("hide `{name}` too"));
            }
        }
    }

    /// Warns of each constraint that uses both a `secret` column and one that callers can set.
    fn warn_of_constraints(&self, secret: &ColumnSet, fixed: &[String], report: &mut Report) {
        let relation = self.relation;
        let settable = relation
            .visible()
            .filter(|column| !column.is_generated() && !fixed.contains(&column.name))
            .filter_map(|column| relation.lineage.original(&column.name));
        let settable = self.with_generated(settable.collect());
        for constraint in self.constraints {
            if constraint.generates.is_none()
                && self.uses(constraint, secret)
                && self.uses(constraint, &settable)
            {
                let message = format!(
                    "{} of `{}` ties `{}` to a column that callers write",
                    constraint.title,
                    relation.table.title(),
                    self.hidden
                );
                let hint = "a writer learns of the value from which writes are refused; hide the \
                    other column too, or let only those write who may know it";
                report
                    .warning("hidden-value-revealed", self.span, message)
                    .hint(hint);
            }
        }
    }

    /// Adds each generated column that is computed from one of these, directly or not.
    fn with_generated(&self, mut columns: ColumnSet<'a>) -> ColumnSet<'a> {
        loop {
            let count_before = columns.len();
            for constraint in self.constraints {
                if let Some(generated) = &constraint.generates
                    && self.uses(constraint, &columns)
                {
                    columns.insert((&constraint.table, generated));
                }
            }
            if columns.len() == count_before {
                return columns;
            }
        }
    }

    /// Returns whether the constraint mentions one of these columns. A partition has no columns of
    /// its own, so its constraints are on the columns of its parent table.
    fn uses(&self, constraint: &Constraint, columns: &ColumnSet) -> bool {
        let table = self.relation.find_table(&constraint.table);
        let is_on_partition = table.is_some_and(|table| table.columns.is_empty());
        let mentions = |column: &str| {
            constraint
                .words
                .iter()
                .any(|word| is_same_name(word, column))
        };
        columns.iter().any(|(table, column)| {
            (is_on_partition || *table == constraint.table) && mentions(column)
        })
    }
}
