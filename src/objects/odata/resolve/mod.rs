//! Builds the model: looks up each name of the `data` section in the service's metadata, and reports
//! the names that do not fit.

mod registers;
pub(super) mod tables;

use std::collections::HashMap;
use std::sync::Arc;

use super::LINE_NUMBER;
use crate::diagnostic::Report;
use crate::dialect::Engine;
use crate::objects::fit::Fit;
use crate::objects::model::{
    Capabilities, Entity, Filler, Hop, Model, Relation, ScopeRule, Section,
};
use crate::plan::{
    DELETION_MARK, Data, Name, Object, ObjectKind, POSTED, TYPE_SUFFIX, folded_name, is_same_name,
};
use crate::sources::odata::{EntitySet, Protocol, Schema, SectionType};

/// The names under which 1C gives the value of a constant.
const CONSTANT_VALUES: [&str; 2] = ["Value", "Value_Key"];
/// Each suggestion searches all sets, and a map for the wrong base has thousands of unknown names.
const MAX_SUGGESTIONS: usize = 10;

struct Resolver<'a> {
    schema: &'a Schema,
    fit: Fit<'a>,
    /// This is built for the first name that is not spelled exactly.
    sets_by_lowercase: Option<HashMap<String, Vec<&'a EntitySet>>>,
    unknown_sets: usize,
}

/// Returns `None` if the map does not fit the metadata. The errors are then in `report`.
pub fn model(data: &Data, schema: &Schema, report: &mut Report) -> Option<Model> {
    let mut resolver = Resolver {
        schema,
        fit: Fit::new(report),
        sets_by_lowercase: None,
        unknown_sets: 0,
    };
    let objects = data.objects.iter();
    let entities: Vec<_> = objects.map(|object| resolver.entity(object)).collect();
    let entities: Vec<_> = entities.into_iter().collect::<Option<_>>()?;
    resolver.check_movements(&entities);
    // A query runs on the embedded engine, over the rows that were fetched for it.
    let dialect = Engine::EMBEDDED.dialect().data()?;
    resolver.fit.fits.then(|| Model {
        entities,
        capabilities: Capabilities {
            has_boolean_type: true,
            has_time_types: true,
            reuses_ids: false,
            line_number: (schema.protocol == Protocol::OneC).then_some(LINE_NUMBER),
            narrow: match schema.protocol {
                Protocol::OneC => |value, column| tables::narrow(Protocol::OneC, &value, column),
                Protocol::V4 => |value, column| tables::narrow(Protocol::V4, &value, column),
            },
            query_dialect: dialect.display_name(),
        },
        may_store_versions: true,
        sql_functions: Vec::new(),
        dialect,
        row_functions: Vec::new(),
        enum_types: Vec::new(),
        has_versions_table: Arc::default(),
        refuses_line_presentations: Arc::default(),
    })
}

impl<'a> Resolver<'a> {
    fn entity(&mut self, object: &Arc<Object>) -> Option<Entity> {
        let layout = &object.layout;
        let set = self.set(&layout.table)?;
        self.check_kind(object, set);
        let row = &self.schema.rows_of(set).row;
        let mut head = tables::relation(&set.name, row, layout, self.schema.protocol);
        let posted = self.posted_flag(&mut head, set);
        let deletion_mark = layout.deletion_mark.as_ref().filter(|name| {
            // The standard name is only assumed, so a set may lack it.
            name.value != DELETION_MARK || head.column(name).is_some()
        });
        let scope = layout.scope.iter();
        let scope = scope.filter_map(|entry| self.scope_rule(&head, entry));
        let mut entity = Entity {
            object: object.clone(),
            key: row.key.clone(),
            identity: row.key.clone(),
            scope: scope.collect(),
            deletion_mark: self.fit.flag_column(&head, deletion_mark),
            posted,
            recorder: None,
            recorder_type: None,
            dimensions: Vec::new(),
            period: None,
            resources: Vec::new(),
            constant: None,
            sections: Vec::new(),
            movement_columns: Vec::new(),
            head,
        };
        match object.kind {
            ObjectKind::Catalog | ObjectKind::Document => {
                let sections = set.sections.iter();
                let sections = sections.filter_map(|section| self.section(object, set, section));
                entity.sections = sections.collect();
            }
            ObjectKind::AccumulationRegister | ObjectKind::InformationRegister => {
                registers::assign_roles(&mut entity, set);
            }
            ObjectKind::Constant => self.keep_only_the_constant(&mut entity)?,
        }
        let is_section = |name: &str| {
            let mut sections = set.sections.iter();
            sections.any(|section| is_same_name(&section.name, name))
        };
        self.fit.check_hidden(&entity, is_section);
        Some(entity)
    }

    fn set(&mut self, name: &Name) -> Option<&'a EntitySet> {
        let sets = &self.schema.sets;
        if let Some(set) = sets.get(name.as_str()) {
            return Some(set);
        }
        let by_lowercase = self.sets_by_lowercase.get_or_insert_with(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            for (name, set) in sets {
                index.entry(folded_name(name)).or_default().push(set);
            }
            index
        });
        if let Some(&[only]) = by_lowercase.get(&folded_name(name)).map(Vec::as_slice) {
            return Some(only);
        }
        self.unknown_sets += 1;
        let known = sets.keys().map(String::as_str);
        let known = known.take_while(|_| self.unknown_sets <= MAX_SUGGESTIONS);
        let message = format!("the service has no entity set `{}`", name.value);
        let hint = "check the name, and that the object is among those which the base publishes";
        let error = self.fit.error("unknown-table", name.span, message);
        error.suggest(name, known, hint);
        None
    }

    /// The kind decides which requests a set gets. As a register it would get DELETE, and as a
    /// catalog it would be changed without being posted again.
    fn check_kind(&mut self, object: &Object, set: &EntitySet) {
        let is_of_kind = |kind: ObjectKind| set.name.starts_with(&kind.default_set(""));
        let fits = match (object.kind, self.schema.protocol) {
            _ if set.is_part => false,
            (ObjectKind::Document, _) if set.is_postable => true,
            _ if set.is_postable => false,
            (ObjectKind::Catalog | ObjectKind::Document, Protocol::OneC) => set.row.key.len() == 1,
            (kind, Protocol::OneC) => is_of_kind(kind),
            (_, Protocol::V4) => true,
        };
        if !fits {
            let (name, kind) = (&set.name, object.kind.name());
            let message = format!("the set `{name}` cannot be an object of the kind `{kind}`");
            let hint =
                "give the object the kind that it has in the base; a section comes with its owner";
            self.fit.report_misfit(object.name.span, &message, hint);
        }
    }

    /// 1C lets a request set `Posted` without posting, so that flag is never an ordinary field.
    fn posted_flag(&self, head: &mut Relation, set: &EntitySet) -> Option<String> {
        let mut columns = head.table.columns.iter_mut();
        let flag = columns.find(|column| column.name == POSTED)?;
        if !set.is_postable && self.schema.protocol == Protocol::OneC {
            flag.filler = Some(Filler::Formula);
            flag.refuses_updates = true;
        }
        set.is_postable.then(|| flag.name.clone())
    }

    /// Returns `None` for a section that `hide` names. It is then never read or written.
    fn section(&mut self, object: &Object, set: &EntitySet, of: &SectionType) -> Option<Section> {
        if let Some(hidden) = object.layout.hiding(&of.name) {
            if let Some(group) = hidden.except.first() {
                let message = "a section is hidden from everyone, or from no one";
                let hint = "name the section's fields in place of the section";
                self.fit.report_misfit(group.span, message, hint);
            }
            return None;
        }
        let name = of.set.clone();
        let name = name.unwrap_or_else(|| format!("{}_{}", set.name, of.name));
        let mut lines = tables::relation(&name, &of.row, &object.layout, self.schema.protocol);
        for column in &mut lines.table.columns {
            // The service makes up the key of a new line.
            if column.key > 0 && column.declared == "Edm.Guid" && !of.owner.contains(&column.name) {
                column.filler = Some(Filler::Counter);
            }
        }
        Some(Section {
            name: of.name.clone(),
            lines,
            owner: of.owner.clone(),
        })
    }

    /// A name such as `Склад_Key.Регион` follows references.
    fn scope_rule(
        &mut self,
        head: &Relation,
        (name, attribute): &(Name, String),
    ) -> Option<ScopeRule> {
        let (link, mut rest) = self.fit.first_column(&head.table, name)?;
        let mut path: Vec<Hop> = Vec::new();
        while let Some(name) = rest {
            let from = path.last().map_or(&link, |hop| &hop.column);
            let rows = &self.schema.rows_of(&self.schema.sets[&from.table]).row;
            let reference = rows.property(&from.name)?.reference.as_ref();
            let parent = reference.and_then(|reference| self.schema.sets.get(&*reference.set));
            let Some(parent) = parent.filter(|parent| parent.row.key.len() == 1) else {
                let message = format!("`{}` is no reference that `scope` can follow", from.name);
                let hint = "name a field that refers to one published catalog or document";
                self.fit.report_misfit(name.span, &message, hint);
                return None;
            };
            let table = tables::table(&parent.name, &parent.row, self.schema.protocol);
            let (column, further) = self.fit.first_column(&table, &name)?;
            rest = further;
            path.push(Hop {
                table,
                key: parent.row.key[0].clone(),
                is_unique: true,
                column,
            });
        }
        Some(ScopeRule {
            column: link.name,
            path: path.into(),
            attribute: attribute.clone(),
        })
    }

    /// A caller sees only the value. The key and the type of a composite value stay in the row,
    /// because a write needs them.
    fn keep_only_the_constant(&mut self, entity: &mut Entity) -> Option<()> {
        let object = entity.object.clone();
        let head = &mut entity.head;
        let mut standard = CONSTANT_VALUES.into_iter();
        let standard = standard.find(|name| head.column(name).is_some());
        let implied = object.name.span;
        let implied = implied.with_value(standard.unwrap_or(CONSTANT_VALUES[0]).to_owned());
        let name = object.layout.column.as_ref().unwrap_or(&implied);
        let constant = self.fit.column(head, name)?;
        if let Some((name, _)) = object.layout.scope.first() {
            let message = "a constant of an OData service has one value for all callers";
            self.fit.report_misfit(name.span, message, "remove `scope`");
        }
        head.hidden = std::mem::take(&mut entity.key);
        head.hidden.push(format!("{constant}{TYPE_SUFFIX}"));
        let is_needed = |name: &String| *name == constant || head.hidden.contains(name);
        head.table.columns.retain(|column| is_needed(&column.name));
        entity.identity.clear();
        entity.constant = Some(constant);
        Some(())
    }

    fn check_movements(&mut self, entities: &[Entity]) {
        for movement in entities.iter().flat_map(|entity| &entity.object.movements) {
            let register = &entities[movement.register];
            if register.recorder.is_none() {
                let message = format!("`{}` is not a register with a recorder", register.name());
                let hint = "list only the registers that documents write to";
                self.fit.report_misfit(movement.query.span, &message, hint);
            }
        }
    }
}
