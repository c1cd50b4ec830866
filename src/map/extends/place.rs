//! Says how each part of a map merges with the same part of its base.

use crate::map::route::{ACCESS_KEYS, HANDLER_KEYS};
use crate::map::schema::is_shorthand;
use crate::map::yaml::{MapEntry, Node, NodeKind};
use crate::plan::{is_same_header, is_same_name};

/// A kind of position in a map. Every place but `Value` merges key by key.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Root,
    Groups,
    Users,
    User,
    Sources,
    Source,
    Data,
    Objects,
    Object,
    /// The columns of an object's `hide`.
    Hidden,
    /// The functions or the procedures of `data`.
    Exports,
    Route,
    Params,
    Schema,
    /// The schemas under a keyword such as `properties`.
    Schemas,
    /// Values under names whose case does not matter, such as those of headers.
    Names,
    /// A section whose members are replaced whole.
    Flat,
    Section,
    /// Something that is replaced whole, even if it is written as a section.
    Value,
}

impl Place {
    pub fn child(self, key: &str) -> Self {
        match (self, key) {
            (Self::Root, "groups") => Self::Groups,
            (Self::Root, "users") => Self::Users,
            (Self::Root, "sources") => Self::Sources,
            (Self::Root, "data") => Self::Data,
            (Self::Root, "approvals") => Self::Flat,
            (Self::Users, _) => Self::User,
            (Self::User, "attrs") => Self::Flat,
            (Self::Sources, _) => Self::Source,
            (Self::Source, "headers" | "pins") => Self::Names,
            (Self::Source, "env") => Self::Flat,
            (Self::Data, "objects") => Self::Objects,
            (Self::Data, "functions" | "procedures") => Self::Exports,
            (Self::Objects, _) => Self::Object,
            (Self::Object, "hide") => Self::Hidden,
            (Self::Exports, _) => Self::Route,
            (Self::Route, "params") => Self::Params,
            (Self::Route, "mcp" | "limits" | "approve") => Self::Flat,
            (Self::Params | Self::Schemas, _) => Self::Schema,
            (Self::Schema, "items" | "additionalProperties") => Self::Schema,
            (Self::Schema, "properties" | "patternProperties" | "$defs") => Self::Schemas,
            (Self::Route | Self::Schema | Self::Names | Self::Flat | Self::Value, _) => Self::Value,
            _ => Self::Section,
        }
    }

    /// Whether a new entry of this kind is taken as it is written. In the others, `null` can only
    /// be meant to remove something.
    pub fn is_new_as_written(self) -> bool {
        matches!(self, Self::Value | Self::Schema | Self::Route)
    }

    /// Whether a key with no value declares something here.
    pub fn has_bare_names(self) -> bool {
        matches!(self, Self::Groups | Self::Hidden)
    }

    /// Returns the position of the entry that `key` overrides.
    pub fn find(self, entries: &[MapEntry], key: &str) -> Option<usize> {
        entries.iter().position(|entry| match self {
            Self::Names => is_same_header(&entry.key, key),
            Self::Hidden => is_same_name(&entry.key, key),
            _ => &*entry.key == key,
        })
    }

    /// Whether a diagnostic about the whole section is more likely caused by an override that has
    /// this key than by the base.
    pub fn is_decided_by(self, key: &str) -> bool {
        match self {
            Self::Route => [&ACCESS_KEYS[..], &HANDLER_KEYS, &["type", "read_only"]]
                .iter()
                .any(|keys| keys.contains(&key)),
            Self::Schema => matches!(key, "in" | "as" | "from"),
            _ => false,
        }
    }

    /// Returns the entries that a value stands for, if it is a section or the short form of one.
    pub fn entries(self, node: &Node) -> Option<Vec<MapEntry>> {
        match &node.kind {
            _ if self == Self::Value => None,
            NodeKind::Map(entries) => Some(entries.to_vec()),
            NodeKind::Text(_) if self == Self::Schema && is_shorthand(node) => {
                Some(vec![MapEntry::new("type", node.span, node.kind.clone())])
            }
            _ => None,
        }
    }

    /// Like `entries`, for the base. A list of hidden columns counts too, so that adding an
    /// exception for one column does not reveal the others.
    pub fn base_entries(self, node: &Node) -> Vec<MapEntry> {
        let column = |name: &Node| Some(MapEntry::new(name.text()?, name.span, NodeKind::Null));
        match self.entries(node) {
            Some(entries) => entries,
            None if self == Self::Hidden => node.items().iter().filter_map(column).collect(),
            None => Vec::new(),
        }
    }
}
