//! Joins declarations by the rules of OData version 4.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::declarations::{Declarations, Lineage, Navigation, Set, item_type};
use crate::sources::odata::{EntitySet, Reference, RowType, SectionType};

struct Service<'a> {
    declared: &'a Declarations,
    sets: HashMap<&'a str, Typed<'a>>,
    /// Each action's name, with the type that it is bound to.
    actions: HashSet<(&'a str, String)>,
}

struct Typed<'a> {
    name: Arc<str>,
    set: &'a Set,
    lineage: Lineage<'a>,
}

pub fn sets(declared: &Declarations) -> Result<BTreeMap<String, EntitySet>, String> {
    let actions = declared.operations.iter();
    let mut service = Service {
        declared,
        sets: HashMap::new(),
        actions: actions
            .map(|action| (action.name.as_str(), declared.full_name(&action.binding)))
            .collect(),
    };
    for set in &declared.sets {
        if let Some(lineage) = declared.lineage(&set.entity_type)? {
            let name = set.name.as_str().into();
            service.sets.insert(&set.name, Typed { name, set, lineage });
        }
    }
    let mut sets = BTreeMap::new();
    for (&name, typed) in &service.sets {
        sets.insert(name.to_owned(), service.set(typed)?);
    }
    let sections = sets.values().flat_map(|set| &set.sections);
    let parts: HashSet<_> = sections.filter_map(|section| section.set.clone()).collect();
    for set in sets.values_mut() {
        set.is_part = parts.contains(&set.name);
    }
    Ok(sets)
}

impl Service<'_> {
    fn set(&self, typed: &Typed) -> Result<EntitySet, String> {
        let Typed { set, lineage, .. } = typed;
        let mut sections = Vec::new();
        for navigation in lineage.navigations() {
            sections.extend(self.section(typed, navigation)?);
        }
        let has_action = |action| {
            let mut types = lineage.names();
            types.any(|name| self.actions.contains(&(action, name.into())))
        };
        Ok(EntitySet {
            name: set.name.clone(),
            row: self.row(lineage, |navigation| self.target(set, navigation))?,
            sections,
            is_part: false,
            records: None,
            virtual_tables: Vec::new(),
            is_postable: has_action("Post") && has_action("Unpost"),
        })
    }

    fn section(&self, owner: &Typed, down: &Navigation) -> Result<Option<SectionType>, String> {
        let item = item_type(&down.target).filter(|_| down.is_owning);
        let Some(lines) = item.map_or(Ok(None), |item| self.declared.lineage(item))? else {
            return Ok(None);
        };
        let set = self.target(owner.set, &down.name);
        // The children in a hierarchy are entities of their own.
        if set.is_some_and(|set| set.name == owner.name) {
            return Ok(None);
        }
        let mut row = self.row(&lines, |navigation| match set {
            Some(lines) => self.target(lines.set, navigation),
            None => self.target(owner.set, &format!("{}/{navigation}", down.name)),
        })?;
        let owner = self.owner_properties(&owner.lineage, down, &lines)?;
        // A line that is written inside its owner takes these from it.
        let given: HashSet<_> = owner.iter().collect();
        for property in &mut row.properties {
            property.is_required &= !given.contains(&property.name);
        }
        Ok(Some(SectionType {
            name: down.name.clone(),
            row,
            set: set
                .filter(|_| !owner.is_empty())
                .map(|set| set.name.to_string()),
            owner,
        }))
    }

    /// It is empty if the lines do not hold the whole key, as contained lines usually do not.
    fn owner_properties(
        &self,
        owner: &Lineage,
        down: &Navigation,
        lines: &Lineage,
    ) -> Result<Vec<String>, String> {
        let up = lines.navigations().find(|up| match &down.partner {
            Some(partner) => *partner == up.name,
            None => {
                let target = self.declared.full_name(&up.target);
                up.partner.as_ref() == Some(&down.name) && owner.names().any(|name| name == target)
            }
        });
        let constraints = up.map_or(&[][..], |up| &up.constraints);
        self.declared
            .spend(constraints.iter().map(|(own, _)| own))?;
        let holders: HashMap<_, _> = constraints.iter().map(|(own, key)| (key, own)).collect();
        let parts = owner
            .key()
            .iter()
            .map(|part| holders.get(part).copied().cloned());
        Ok(parts.collect::<Option<_>>().unwrap_or_default())
    }

    fn row<'a>(
        &self,
        lineage: &Lineage,
        target: impl Fn(&str) -> Option<&'a Typed<'a>>,
    ) -> Result<RowType, String> {
        let mut row = self.declared.row(lineage)?;
        let mut references = HashMap::new();
        for navigation in lineage.navigations() {
            if let [(own, key)] = navigation.constraints.as_slice()
                && let Some(target) = target(&navigation.name)
                && target.lineage.key() == [key.as_str()]
            {
                references.entry(own).or_insert_with(|| Reference {
                    navigation: navigation.name.clone(),
                    set: target.name.clone(),
                });
            }
        }
        for property in &mut row.properties {
            property.reference = references.remove(&property.name);
        }
        Ok(row)
    }

    fn target(&self, from: &Set, path: &str) -> Option<&Typed<'_>> {
        let target = from.bindings.get(path)?;
        let name = match target.split_once('/') {
            Some((container, name)) if container.contains('.') => name,
            _ => target,
        };
        self.sets.get(name)
    }
}
