//! The caller of a route, and the caller's rights.

use serde_json::{Map, Value};

use super::LimitOverrides;

/// The name of the operator, who runs a command without `--as`.
pub const OPERATOR_NAME: &str = "local";

/// An index into the plan's groups.
pub type GroupId = usize;

/// A built-in role that a group can give to its members.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Profile {
    User,
    Admin,
    ExportFunctions,
}

/// Everything that a requirement may know about a caller. Callers with equal rights therefore get
/// equal access decisions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rights {
    pub signed_in: bool,
    /// The groups are sorted, because `is_in_any` uses a binary search.
    pub groups: Vec<GroupId>,
    pub profiles: Vec<Profile>,
    pub read_only: bool,
    /// The names of the caller's attributes, which `from: caller.NAME` can use.
    pub attributes: Vec<String>,
    /// The indices of the plan's attribute rules that the caller's attributes break.
    pub broken_rules: Vec<usize>,
    /// The names of the caller's secrets. Binding the plan removes those without a usable value.
    pub secrets: Vec<String>,
}

/// The person or program that makes a call.
#[derive(Clone, Default)]
pub struct Caller {
    /// The name is `None` for an anonymous caller.
    pub name: Option<String>,
    pub rights: Rights,
    /// The names of the groups in `rights`.
    pub group_names: Vec<String>,
    /// True for the operator. The operator has direct access to the databases, so no scope
    /// restricts the operator's undo.
    pub is_operator: bool,
    /// The user's `attrs`, plus the attribute `name`.
    pub attributes: Map<String, Value>,
    pub limits: LimitOverrides,
    /// The value that templates see as `caller`.
    pub view: minijinja::Value,
    pub credential: CredentialKind,
}

/// Who holds the credential that a caller has signed in with.
#[derive(Clone, Default)]
pub enum CredentialKind {
    /// The caller's own password or token, or none.
    #[default]
    Own,
    /// A client holds a JWT of an outside issuer.
    Jwt { client: Option<String> },
    /// A client holds a token of the grant with this id.
    Grant { id: String, client: String },
    /// The person has signed in to the console through the provider.
    Console { grant: String },
}

impl Caller {
    /// Returns the name of the client that makes the call, if the credential tells it.
    pub fn client(&self) -> Option<&str> {
        match &self.credential {
            CredentialKind::Jwt { client } => client.as_deref(),
            CredentialKind::Grant { client, .. } => Some(client),
            CredentialKind::Own | CredentialKind::Console { .. } => None,
        }
    }

    /// Whether the caller is a client that a person has allowed on the consent page.
    pub fn has_grant(&self) -> bool {
        matches!(self.credential, CredentialKind::Grant { .. })
    }

    /// Whether a program acts for the person. Such a caller cannot stand for the person's own
    /// decision.
    pub fn is_client(&self) -> bool {
        matches!(
            self.credential,
            CredentialKind::Jwt { .. } | CredentialKind::Grant { .. }
        )
    }

    pub fn is_in(&self, group: &str) -> bool {
        self.group_names.iter().any(|name| name == group)
    }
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
