//! Joins declarations by the conventions of 1C. Names hold underscores, so none is ever split.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::declarations::{Declarations, FieldKind, Lineage, Navigation, Operation, item_type};
use crate::sources::odata::{Edm, EntitySet, Reference, RowType, SectionType, VirtualTable};

const OWNER: &str = "Ref_Key";
const LINE_KEY: [&str; 2] = [OWNER, "LineNumber"];
const COMPUTED: [&str; 2] = ["Predefined", "PredefinedDataName"];

struct Base<'a> {
    declared: &'a Declarations,
    /// The type of each set.
    types: HashMap<&'a str, Lineage<'a>>,
    /// The set of each type.
    sets: HashMap<String, Arc<str>>,
    /// What is bound to each type.
    operations: HashMap<String, Vec<&'a Operation>>,
}

pub fn sets(declared: &Declarations) -> Result<BTreeMap<String, EntitySet>, String> {
    let mut base = Base {
        declared,
        types: HashMap::new(),
        sets: HashMap::new(),
        operations: HashMap::new(),
    };
    for set in &declared.sets {
        if let Some(lineage) = declared.lineage(&set.entity_type)? {
            base.types.insert(&set.name, lineage);
            let entity_type = declared.full_name(&set.entity_type);
            base.sets.insert(entity_type, set.name.as_str().into());
        }
    }
    for operation in &declared.operations {
        let binding = declared.full_name(&operation.binding);
        base.operations.entry(binding).or_default().push(operation);
    }
    let sets = base.types.iter();
    sets.map(|(&name, lineage)| Ok((name.into(), base.set(name, lineage)?)))
        .collect()
}

impl Base<'_> {
    fn set(&self, name: &str, lineage: &Lineage) -> Result<EntitySet, String> {
        let records = self.records(name);
        let mut virtual_tables = Vec::new();
        let fields = records.as_deref().and_then(|name| self.types.get(name));
        for set in [Some(name), records.as_deref()].into_iter().flatten() {
            virtual_tables.extend(self.virtual_tables(set, fields.unwrap_or(lineage))?);
        }
        let register = name.strip_suffix("_RecordType");
        let is_records = register.is_some_and(|register| self.records(register).is_some());
        let has_action = |action| self.bound(name).any(|bound| bound.name == action);
        Ok(EntitySet {
            name: name.into(),
            row: self.row(lineage, &self.references(lineage))?,
            sections: self.sections(name, lineage)?,
            is_part: is_records || has_line_key(lineage),
            records,
            virtual_tables,
            is_postable: has_action("Post") && has_action("Unpost"),
        })
    }

    fn records(&self, register: &str) -> Option<String> {
        let mut fields = self.types.get(register)?.fields();
        let name = format!("{register}_RecordType");
        let has_rows = fields.any(|field| field.name == "RecordSet");
        (has_rows && self.types.contains_key(name.as_str())).then_some(name)
    }

    fn sections(&self, owner: &str, lineage: &Lineage) -> Result<Vec<SectionType>, String> {
        let mut sections = Vec::new();
        // A register has no `Ref_Key`, so its `RecordSet` is no section.
        if lineage.key() != [OWNER] {
            return Ok(sections);
        }
        for field in lineage.fields() {
            let FieldKind::Named(kind) = &field.kind else {
                continue;
            };
            let item = item_type(kind).filter(|item| item.ends_with("_RowType"));
            let Some(inline) = item.map_or(Ok(None), |item| self.declared.lineage(item))? else {
                continue;
            };
            let name = format!("{owner}_{}", field.name);
            self.declared.spend([&name])?;
            let set = self.types.get(name.as_str());
            let set = set.filter(|lines| has_line_key(lines));
            let lines = set.unwrap_or(&inline);
            let mut row = self.row(lines, &self.references(lines))?;
            row.key = LINE_KEY.map(String::from).into();
            sections.push(SectionType {
                name: field.name.clone(),
                row,
                owner: vec![OWNER.into()],
                set: set.map(|_| name),
            });
        }
        Ok(sections)
    }

    /// The rows of a virtual table have no navigations, so they borrow those of `register`.
    fn virtual_tables(&self, set: &str, register: &Lineage) -> Result<Vec<VirtualTable>, String> {
        let mut tables = Vec::new();
        let mut references = None;
        for function in self.bound(set) {
            let names = [&function.name].into_iter().chain(&function.parameters);
            self.declared.spend(names.chain([&set.to_owned()]))?;
            let item = function.returns.as_deref().and_then(item_type);
            let item = item.filter(|_| !function.is_action);
            let Some(rows) = item.map_or(Ok(None), |item| self.declared.lineage(item))? else {
                continue;
            };
            let references = references.get_or_insert_with(|| self.references(register));
            tables.push(VirtualTable {
                name: function.name.clone(),
                set: set.into(),
                parameters: function.parameters.clone(),
                row: self.row(&rows, references)?,
            });
        }
        Ok(tables)
    }

    fn bound(&self, set: &str) -> impl Iterator<Item = &Operation> {
        let names = self.types.get(set).into_iter().flat_map(Lineage::names);
        let operations = names.filter_map(|name| self.operations.get(name));
        operations.flatten().copied()
    }

    fn row(&self, lineage: &Lineage, targets: &HashMap<&str, Arc<str>>) -> Result<RowType, String> {
        let mut row = self.declared.row(lineage)?;
        let names = lineage.fields().map(|field| &field.name);
        let typed: HashSet<_> = names
            .filter_map(|name| name.strip_suffix("_Type"))
            .collect();
        for property in &mut row.properties {
            let name = property.name.as_str();
            property.is_required = false;
            property.is_computed = COMPUTED.contains(&name);
            property.is_composite = property.edm == Edm::String && typed.contains(name);
            property.reference = name.strip_suffix("_Key").and_then(|navigation| {
                Some(Reference {
                    set: targets.get(navigation)?.clone(),
                    navigation: navigation.into(),
                })
            });
        }
        Ok(row)
    }

    /// Returns the set that each navigation leads to, if that set is published.
    fn references<'a>(&self, lineage: &Lineage<'a>) -> HashMap<&'a str, Arc<str>> {
        let navigations = lineage.navigations();
        navigations
            .filter_map(|navigation| Some((navigation.name.as_str(), self.target(navigation)?)))
            .collect()
    }

    fn target(&self, navigation: &Navigation) -> Option<Arc<str>> {
        let association = self.declared.full_name(&navigation.target);
        let mut ends = self.declared.associations.get(&association)?.iter().take(2);
        let (_, target) = ends.find(|(role, _)| Some(role) == navigation.role.as_ref())?;
        self.sets.get(&self.declared.full_name(target)).cloned()
    }
}

fn has_line_key(lineage: &Lineage) -> bool {
    let key = lineage.key();
    key.len() == LINE_KEY.len()
        && LINE_KEY
            .iter()
            .all(|part| key.iter().any(|name| name == part))
}
