//! Reads the `groups` and `users` sections.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::scalar::{FromNode, parse_choice};
use super::secret::{mark_secret, user_secrets};
use super::section::{Definition, Section, SectionKeys, entries_without_extensions};
use super::variables;
use super::yaml::{Node, NodeKind};
use crate::diagnostic::{Report, Span, Spanned};
use crate::plan::{AUTHENTICATED, LimitOverrides, Profile, Setting};

const BUILTIN_GROUPS: [&str; 3] = [AUTHENTICATED, "NATIVE_MCP_CLIENT", "NATIVE_MCP_ORDER"];

const GROUP: SectionKeys = SectionKeys {
    label: "a group",
    known: &["title", "profiles"],
};
const USER: SectionKeys = SectionKeys {
    label: "a user",
    known: &[
        "groups",
        "token",
        "password",
        "secrets",
        "read_only",
        "attrs",
        "limits",
    ],
};

/// One entry of `groups`, as it is written.
#[derive(Default)]
pub struct Group {
    pub title: Option<String>,
    pub profiles: Vec<Profile>,
}

impl FromNode for Group {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &GROUP, report)?;
        Some(Self {
            title: section.get("title"),
            profiles: section.get_or_default("profiles"),
        })
    }
}

impl FromNode for Profile {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        parse_choice(node, "profile", &Self::NAMED, report)
    }
}

pub fn is_builtin_group(name: &str) -> bool {
    BUILTIN_GROUPS.contains(&name)
}

/// Adds the groups that need no declaration, unless the map declares them itself.
pub fn with_builtin_groups(
    mut groups: Vec<Definition<Group>>,
    span: Span,
) -> Vec<Definition<Group>> {
    for name in BUILTIN_GROUPS {
        if !groups.iter().any(|group| *group.name == name) {
            groups.push(Definition {
                name: span.with_value(name.into()),
                body: Some(Group::default()),
            });
        }
    }
    groups
}

/// One entry of `users`, as it is written.
pub struct User {
    pub groups: Vec<Spanned<String>>,
    pub token: Option<Spanned<Setting>>,
    pub password: Option<Spanned<Setting>>,
    pub secrets: Vec<(String, Spanned<Setting>)>,
    pub read_only: bool,
    pub attrs: Map<String, Value>,
    /// Where the value of each attribute is written.
    pub attribute_spans: HashMap<String, Span>,
    pub limits: LimitOverrides,
}

impl FromNode for User {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let node = without_profiles(node, report);
        let mut section = Section::open(&node, &USER, report)?;
        let written = section.node("attrs").map_or(&[][..], Node::entries);
        Some(Self {
            attribute_spans: written
                .iter()
                .map(|entry| (entry.key.to_string(), entry.value.span))
                .collect(),
            groups: section.get_or_default("groups"),
            token: credential(&mut section, "token"),
            password: credential(&mut section, "password"),
            secrets: user_secrets(&mut section),
            read_only: section.get_or("read_only", false),
            attrs: section
                .get("attrs")
                .map(|Attributes(attrs)| attrs)
                .unwrap_or_default(),
            limits: section.get_or_default("limits"),
        })
    }
}

/// Reports and removes a user's `profiles` key, which gets its own message instead of the usual one
/// for an unknown key.
fn without_profiles(user: &Node, report: &mut Report) -> Node {
    let (profiles, rest): (Vec<_>, Vec<_>) = user
        .entries()
        .iter()
        .cloned()
        .partition(|entry| matches!(&*entry.key, "profiles" | "profile"));
    let Some(entry) = profiles.first() else {
        return user.clone();
    };
    report
        .error(
            "unknown-key",
            entry.span,
            "a user cannot have `profiles`: they come only through groups",
        )
        .hint("give the profile to a group, and put the user in that group");
    Node {
        span: user.span,
        kind: NodeKind::Map(rest.into()),
    }
}

fn credential(user: &mut Section, key: &str) -> Option<Spanned<Setting>> {
    mark_secret(user.node(key)?, user.report);
    user.get(key)
}

struct Attributes(Map<String, Value>);

impl FromNode for Attributes {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut attributes = Map::new();
        for entry in entries_without_extensions(node, report)? {
            if &*entry.key == "name" {
                let message =
                    "`caller.name` is the user's own name, so no attribute can be called `name`";
                report
                    .error("invalid-value", entry.span, message)
                    .hint("rename it, for example to `full_name`");
                continue;
            }
            variables::warn_of_variables(&entry.value, report);
            let value = match entry.value.kind {
                // An empty value means no attribute. The user is then refused, and nothing is
                // compared with NULL.
                NodeKind::Null => continue,
                // `1.10` and `+7999` are identifiers. As numbers they could match another caller's
                // rows.
                NodeKind::Number(ref number, ref spelling) if number.to_string() != **spelling => {
                    spelling.to_string().into()
                }
                _ => entry.value.to_json(),
            };
            attributes.insert(entry.key.to_string(), value);
        }
        Some(Self(attributes))
    }
}
