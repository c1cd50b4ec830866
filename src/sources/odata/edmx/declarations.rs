//! What a document declares, before its names are followed.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::sources::odata::{Edm, Property, RowType};

const MAX_ANCESTORS: usize = 32;
/// Sets may share a type, so a small document could describe a huge schema.
const MAX_SCHEMA_BYTES: usize = 512 << 20;

/// Each map has the full names of types as its keys, with a namespace and never an alias.
#[derive(Default)]
pub struct Declarations {
    /// The namespace that each alias stands for.
    pub aliases: HashMap<String, String>,
    /// Entity types and complex types.
    pub structures: HashMap<String, Structure>,
    /// Enumerations and type definitions.
    pub scalars: HashMap<String, Edm>,
    /// The role and the type of each end of an association.
    pub associations: HashMap<String, Vec<(String, String)>>,
    pub sets: Vec<Set>,
    pub operations: Vec<Operation>,
    /// The schema's size so far.
    spent: Cell<usize>,
}

#[derive(Default)]
pub struct Structure {
    pub base: Option<String>,
    pub key: Vec<String>,
    pub fields: Vec<Field>,
    pub navigations: Vec<Navigation>,
}

pub struct Field {
    pub name: String,
    pub kind: FieldKind,
    pub max_length: Option<u32>,
    pub default: Option<Arc<str>>,
    pub marks: Marks,
}

pub enum FieldKind {
    Plain(Edm),
    Named(String),
}

/// What attributes and annotations say about who gives a field its value.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    pub is_mandatory: bool,
    pub has_default: bool,
    pub is_computed: bool,
}

#[derive(Default)]
pub struct Navigation {
    pub name: String,
    /// The type in version 4, and the association in version 3.
    pub target: String,
    pub role: Option<String>,
    pub partner: Option<String>,
    /// Whether it contains its targets, or deletes them with itself.
    pub is_owning: bool,
    /// Each property of this side, with the target's property that it equals.
    pub constraints: Vec<(String, String)>,
}

pub struct Set {
    pub name: String,
    pub entity_type: String,
    /// The set that each path of navigations leads to.
    pub bindings: HashMap<String, String>,
}

/// A function or an action that is bound to a type.
pub struct Operation {
    pub name: String,
    pub binding: String,
    pub parameters: Vec<String>,
    pub returns: Option<String>,
    pub is_action: bool,
}

/// A structure after its ancestors.
pub struct Lineage<'a>(Vec<(&'a str, &'a Structure)>);

impl Declarations {
    /// Replaces an alias with its namespace.
    pub fn full_name(&self, name: &str) -> String {
        let aliased = name
            .rsplit_once('.')
            .and_then(|(prefix, local)| Some(format!("{}.{local}", self.aliases.get(prefix)?)));
        aliased.unwrap_or_else(|| name.into())
    }

    /// It is `None` if the type or an ancestor is declared in another document.
    pub fn lineage(&self, name: &str) -> Result<Option<Lineage<'_>>, String> {
        let mut lineage = Vec::new();
        let mut next = Some(name);
        while let Some(name) = next {
            let Some((name, structure)) = self.structures.get_key_value(&self.full_name(name))
            else {
                return Ok(None);
            };
            if lineage.len() > MAX_ANCESTORS {
                return Err(format!(
                    "the type `{name}` inherits from itself, or from over {MAX_ANCESTORS} types"
                ));
            }
            lineage.insert(0, (name.as_str(), structure));
            next = structure.base.as_deref();
        }
        Ok(Some(Lineage(lineage)))
    }

    /// Returns the plain properties, with no references. A key that needs any other is left empty.
    pub fn row(&self, lineage: &Lineage) -> Result<RowType, String> {
        let fields = lineage.fields().map(|field| &field.name);
        let navigations = lineage.navigations().map(|navigation| &navigation.name);
        self.spend(fields.chain(navigations).chain(lineage.key()))?;
        let mut names = HashSet::new();
        let mut properties = Vec::with_capacity(lineage.fields().count());
        for field in lineage.fields() {
            let edm = match &field.kind {
                FieldKind::Plain(edm) => Some(*edm),
                FieldKind::Named(name) => self.scalars.get(&self.full_name(name)).copied(),
            };
            let Some(edm) = edm.filter(|_| names.insert(&field.name)) else {
                continue;
            };
            let marks = field.marks;
            properties.push(Property {
                name: field.name.clone(),
                edm,
                is_required: marks.is_mandatory && !marks.has_default && !marks.is_computed,
                is_computed: marks.is_computed,
                max_length: field.max_length,
                default: field.default.clone(),
                is_composite: false,
                reference: None,
            });
        }
        let is_whole = lineage.key().iter().all(|part| names.contains(part));
        let key = if is_whole { lineage.key() } else { &[] }.to_vec();
        Ok(RowType { key, properties })
    }

    /// Counts names that are about to be copied into the schema.
    pub fn spend<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Result<(), String> {
        let sizes = names
            .into_iter()
            .map(|name| name.len() + size_of::<Property>());
        self.spent.set(self.spent.get() + sizes.sum::<usize>());
        if self.spent.get() > MAX_SCHEMA_BYTES {
            return Err(format!(
                "the metadata describes over {} MiB of properties",
                MAX_SCHEMA_BYTES >> 20
            ));
        }
        Ok(())
    }
}

impl<'a> Lineage<'a> {
    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().map(|(name, _)| *name)
    }

    pub fn key(&self) -> &'a [String] {
        let mut keys = self.0.iter().map(|(_, structure)| structure.key.as_slice());
        keys.find(|key| !key.is_empty()).unwrap_or_default()
    }

    pub fn fields(&self) -> impl Iterator<Item = &'a Field> {
        self.0.iter().flat_map(|(_, structure)| &structure.fields)
    }

    pub fn navigations(&self) -> impl Iterator<Item = &'a Navigation> {
        self.0
            .iter()
            .flat_map(|(_, structure)| &structure.navigations)
    }
}

impl Marks {
    pub fn add(&mut self, other: Self) {
        self.is_mandatory |= other.is_mandatory;
        self.has_default |= other.has_default;
        self.is_computed |= other.is_computed;
    }
}

/// Returns `T` for `Collection(T)`.
pub fn item_type(name: &str) -> Option<&str> {
    name.strip_prefix("Collection(")?.strip_suffix(')')
}
