//! Whoever makes a call, and the rights that they have.

use serde_json::{Map, Value};

use super::LimitOverrides;

/// The name of whoever runs a command without `--as`.
pub const LOCAL: &str = "local";

pub type GroupId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Profile {
    User,
    Admin,
    ExportFunctions,
}

/// All that a requirement may know of a caller, so callers with equal rights get equal answers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rights {
    pub signed_in: bool,
    /// Sorted.
    pub groups: Vec<GroupId>,
    pub profiles: Vec<Profile>,
    pub read_only: bool,
    /// The names that `from: caller.NAME` can be filled from.
    pub attributes: Vec<String>,
    /// The plan's attribute rules that their values break.
    pub broken_rules: Vec<usize>,
}

#[derive(Clone, Default)]
pub struct Caller {
    /// Absent for the anonymous caller.
    pub name: Option<String>,
    pub rights: Rights,
    /// Whoever runs a command without `--as`. They have the databases themselves, so no scope holds their undo.
    pub is_operator: bool,
    /// The user's `attrs`, and `name`.
    pub attributes: Map<String, Value>,
    pub limits: LimitOverrides,
    /// What templates see as `caller`.
    pub view: minijinja::Value,
}

impl Profile {
    pub const NAMED: [(&'static str, Self); 3] = [
        ("user", Self::User),
        ("admin", Self::Admin),
        ("export_functions", Self::ExportFunctions),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }
}

impl Rights {
    pub fn is_in_any(&self, groups: &[GroupId]) -> bool {
        groups
            .iter()
            .any(|group| self.groups.binary_search(group).is_ok())
    }
}
