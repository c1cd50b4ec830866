//! Checks the keys that a write sends. 1C would store a reference that leads nowhere without a word.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use super::steps::Step;
use crate::call::{ArgumentError, Failure, Problem};
use crate::objects::model::{Entity, ObjectState, Relation, Row, Section};
use crate::objects::odata::Base;
use crate::plan::TYPE_SUFFIX;
use crate::sources::odata::{Address, EntitySet, Filter, is_empty, set_named_by};

/// A filter with this many keys fits the 2 KiB that IIS allows a query by default.
const KEYS_PER_REQUEST: usize = 20;

/// A reference in a visible field.
struct Link<'a> {
    path: String,
    set: &'a str,
    key: &'a Value,
}

impl Base<'_> {
    /// Checks the references that the step sends, and that the object did not have `before`.
    pub(super) async fn check_references(
        self,
        entity: &Entity,
        before: Option<&ObjectState>,
        step: &Step,
    ) -> Result<(), Failure> {
        let old_rows = before.into_iter().flat_map(|before| {
            let lines = before.sections.values().flatten();
            lines.chain([&before.row])
        });
        let old_values: HashSet<_> = old_rows.flat_map(Row::values).collect();
        let mut links = links_in(&entity.head, "", &step.fields);
        for section in &entity.sections {
            for (index, line) in step.lines(section).into_iter().flatten().enumerate() {
                let prefix = format!("{}[{index}].", section.name);
                links.extend(links_in(&section.lines, &prefix, line));
            }
        }
        let mut by_set = BTreeMap::<_, Vec<_>>::new();
        for link in links.iter().filter(|link| !old_values.contains(link.key)) {
            by_set.entry(link.set).or_default().push(link);
        }

        let mut errors = Vec::new();
        for (set, links) in by_set {
            let Some(set) = self.schema.sets.get(set) else {
                continue;
            };
            let mut seen = HashSet::new();
            let keys = links.iter().map(|link| link.key);
            let keys: Vec<_> = keys.filter(|key| seen.insert(*key)).cloned().collect();
            for keys in keys.chunks(KEYS_PER_REQUEST) {
                let Some(missing) = self.first_missing(set, keys).await? else {
                    continue;
                };
                let dangling = links.iter().filter(|link| link.key == missing);
                errors
                    .extend(dangling.map(|link| ArgumentError::new(&link.path, Problem::Dangling)));
                break;
            }
        }
        Failure::from_argument_errors(errors)
    }

    /// Takes its key from each line that comes back from a version, if a line of another object has
    /// that key now. A service might move that line here.
    pub(in crate::objects::odata) async fn drop_taken_keys(
        self,
        section: &Section,
        lines: &mut [Row],
    ) -> Result<(), Failure> {
        let set = self.schema.sets.get(&section.lines.table.id);
        let set = set.filter(|set| !set.row.key.iter().any(|name| section.owner.contains(name)));
        let (Some(set), Some(counter)) = (set, section.lines.counter()) else {
            return Ok(());
        };
        for line in lines
            .iter_mut()
            .filter(|line| line.contains_key(&counter.name))
        {
            let address = Address::of_entity(set, line, self.schema.protocol)?;
            let address = address.option("$select", &counter.name);
            if self.client.get(address).await?.is_some() {
                line.shift_remove(&counter.name);
            }
        }
        Ok(())
    }

    /// A key that the caller's rights in the service do not let it check counts as present.
    async fn first_missing<'k>(
        self,
        set: &EntitySet,
        keys: &'k [Value],
    ) -> Result<Option<&'k Value>, Failure> {
        let protocol = self.schema.protocol;
        let ([name], Some(property)) = (
            &set.row.key[..],
            set.row.key.first().and_then(|name| set.row.property(name)),
        ) else {
            return Ok(None);
        };
        let filter = Filter::among(property, keys, protocol);
        let address = Address::of_set(&set.name).filter(filter.as_ref());
        let address = address.option("$select", name);
        let rows = match self.client.list(address, keys.len()).await {
            Err(failure) if failure.status() == 403 => return Ok(None),
            rows => rows?,
        };
        let key_of = |row: &Row| protocol.read_row(&set.row, row).remove(name);
        let listed: HashSet<_> = rows.iter().filter_map(key_of).collect();
        // The list proves nothing about the others, because the service may ignore the filter.
        for key in keys.iter().filter(|key| !listed.contains(key)) {
            let row = Row::from_iter([(name.clone(), key.clone())]);
            let address = Address::of_entity(set, &row, protocol)?;
            match self.client.get(address.option("$select", name)).await {
                Ok(None) => return Ok(Some(key)),
                Err(failure) if failure.status() != 403 => return Err(failure),
                Ok(Some(_)) | Err(_) => {}
            }
        }
        Ok(None)
    }
}

fn links_in<'a>(relation: &'a Relation, prefix: &str, row: &'a Row) -> Vec<Link<'a>> {
    let link = |(name, key): (&String, &'a Value)| {
        let mut targets = relation.targets.iter();
        let set = match targets.find(|(column, _)| column == name) {
            Some((_, set)) => set.as_str(),
            None => set_named_by(row.get(&format!("{name}{TYPE_SUFFIX}"))?)?,
        };
        (!is_empty(key) && !relation.hidden.contains(name)).then(|| Link {
            path: format!("{prefix}{name}"),
            set,
            key,
        })
    };
    row.iter().filter_map(link).collect()
}
