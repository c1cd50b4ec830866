//! One mention of a table in a query: which of its columns are fetched, and from where.

use std::collections::BTreeSet;

use super::source::{Filtering, Rule, Shape, Source};
use super::virtual_tables;
use crate::call::{DataError, Failure};
use crate::objects::model::{Entity, Kind, Relation};
use crate::objects::odata::Base;
use crate::objects::odata::presentation::{KEY_SUFFIX, SUFFIX};
use crate::objects::query::outline::{ComputedTable, Need, Outline, Part, Predicate};
use crate::plan::Rights;
use crate::sources::sql::scratch::{Datum, Table};

/// Without an index, a subquery could read its whole table for each row of another.
const MAX_INDEXES: usize = 4;

pub struct Mention<'a> {
    pub need: &'a Need,
    pub entity: &'a Entity,
    relation: &'a Relation,
    pub source: Source<'a>,
    /// For totals that must not show how a hidden column splits them, the visible dimensions.
    pub summed_by: Option<Vec<usize>>,
}

impl<'a> Mention<'a> {
    pub fn new(
        base: Base<'a>,
        outline: &Outline,
        need: &'a Need,
        computed: &'a [ComputedTable],
        rights: &Rights,
    ) -> Result<Self, Failure> {
        let entity = &base.model.entities[need.entity];
        let (relation, shape) = locate(base, need, computed)?;
        let must_sum = virtual_tables::must_be_summed(&need.part, relation);
        let is_used = |name: &str| need.uses_all_columns || must_sum || outline.mentions(name);
        let visible = relation
            .visible()
            .filter(|column| column.key > 0 || is_used(&column.name));
        let mut columns: Vec<_> = visible.map(|column| column.name.clone()).collect();
        if columns.is_empty() {
            columns.extend(relation.visible().next().map(|column| column.name.clone()));
        }
        let presentations = presentations(base, entity, relation, &need.part, rights);
        columns.extend(presentations.filter(|name| outline.mentions(name)));
        if columns.is_empty() {
            return Err(DataError::NotReadable(need.title.clone()).into());
        }
        // A presentation is the same in all rows with the same dimensions.
        let is_dimension =
            |name: &String| entity.dimensions.contains(name) || name.ends_with(SUFFIX);
        let summed_by = (0..columns.len()).filter(|at| is_dimension(&columns[*at]));
        let rules = need.scope.restrictions().iter().map(|restriction| Rule {
            column: &restriction.rule.column,
            path: &restriction.rule.path,
            allowed: &restriction.allowed,
        });
        Ok(Self {
            need,
            entity,
            relation,
            summed_by: must_sum.then(|| summed_by.collect()),
            source: Source {
                set: base.set_of(entity),
                shape,
                columns,
                scope: rules.collect(),
                conditions: need.conditions.iter().map(without_repeats).collect(),
                owner_conditions: Vec::new(),
                filtering: Filtering::Full,
            },
        })
    }

    /// Rows that are not ordered yet are sorted, since the service's own order could follow a
    /// hidden column.
    pub fn table(&self, rows: Vec<Vec<Datum>>, is_ordered: bool) -> Table {
        let columns = &self.source.columns;
        let kind = |name: &String| {
            self.relation
                .column(name)
                .map_or(Kind::Text, |column| column.kind)
        };
        let key = self.relation.primary_key();
        let key = key
            .iter()
            .filter_map(|name| columns.iter().position(|column| column == name));
        Table {
            name: self.need.name.clone(),
            columns: columns
                .iter()
                .map(|name| (name.clone(), kind(name)))
                .collect(),
            rows,
            indexed: self
                .need
                .links
                .iter()
                .take(MAX_INDEXES)
                .map(|link| link.column.clone())
                .collect(),
            sorted_by: (!is_ordered).then(|| key.collect()),
        }
    }
}

fn locate<'a>(
    base: Base<'a>,
    need: &Need,
    computed: &'a [ComputedTable],
) -> Result<(&'a Relation, Shape<'a>), Failure> {
    let entity = &base.model.entities[need.entity];
    let unknown = || Failure::internal("a query's table is not in the metadata");
    Ok(match &need.part {
        Part::Head => (&entity.head, Shape::Entities),
        Part::Section(name) => {
            let section = entity.sections.iter().find(|section| section.name == *name);
            let (section, of) = section
                .zip(base.set_of(entity).section(name))
                .ok_or_else(unknown)?;
            (&section.lines, Shape::Lines(of))
        }
        Part::Computed(name) => {
            let table = computed
                .iter()
                .find(|table| table.entity == need.entity && table.names[0] == *name);
            let shape = virtual_tables::shape(base, need, name)?;
            (&table.ok_or_else(unknown)?.relation, shape)
        }
    })
}

/// Returns the names of the presentations that the caller may select.
fn presentations<'a>(
    base: Base<'a>,
    entity: &'a Entity,
    relation: &'a Relation,
    part: &Part,
    rights: &'a Rights,
) -> impl Iterator<Item = String> + use<'a> {
    // The metadata gives the references of a virtual table only for its register.
    let targets = match part {
        Part::Computed(_) => &entity.head.targets,
        Part::Head | Part::Section(_) => &relation.targets,
    };
    targets.iter().filter_map(move |(name, set)| {
        let is_visible = relation.visible().any(|column| column.name == *name);
        let field = name
            .strip_suffix(KEY_SUFFIX)
            .filter(|field| *field != "Ref")?;
        (is_visible && base.shows_presentations(set, rights)).then(|| format!("{field}{SUFFIX}"))
    })
}

/// A value that is in two parts of a long list would bring its rows twice.
fn without_repeats(condition: &Predicate) -> Predicate {
    let Predicate::Among(column, values) = condition else {
        return condition.clone();
    };
    let mut seen = BTreeSet::new();
    let values = values.iter().filter(|value| seen.insert(value.to_string()));
    Predicate::Among(column.clone(), values.cloned().collect())
}
