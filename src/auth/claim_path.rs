//! Finds a claim by a path such as `resource_access.gw.example.roles`, in which a dot may separate
//! two names or be a part of one.

use serde_json::{Map, Value};

/// A claim that a path leads to.
pub struct FoundClaim<'p, 'c> {
    /// The names of the objects around the claim, from the inside out.
    outer_names: Vec<&'p str>,
    pub name: &'p str,
    pub value: &'c Value,
    /// The object that has the claim.
    pub parent: &'c Map<String, Value>,
}

/// A claim whose name is the whole path wins. Otherwise each step takes the shortest name that
/// leads to a value.
pub fn find<'p, 'c>(claims: &'c Map<String, Value>, path: &'p str) -> Option<FoundClaim<'p, 'c>> {
    member(claims, path).or_else(|| descend(claims, path))
}

/// Only one start of the path leads to each object, so no object is searched twice.
fn descend<'p, 'c>(object: &'c Map<String, Value>, path: &'p str) -> Option<FoundClaim<'p, 'c>> {
    path.match_indices('.').find_map(|(dot, _)| {
        let name = &path[..dot];
        let rest = &path[dot + 1..];
        let inner = object.get(name)?.as_object()?;
        let mut found = descend(inner, rest).or_else(|| member(inner, rest))?;
        found.outer_names.push(name);
        Some(found)
    })
}

fn member<'p, 'c>(parent: &'c Map<String, Value>, name: &'p str) -> Option<FoundClaim<'p, 'c>> {
    Some(FoundClaim {
        outer_names: Vec::new(),
        name,
        value: parent.get(name).filter(|value| !value.is_null())?,
        parent,
    })
}

/// Removes the claim that [`find`] returns.
pub fn remove(claims: &mut Map<String, Value>, path: &str) -> Option<Value> {
    let FoundClaim {
        outer_names, name, ..
    } = find(claims, path)?;
    let mut outer_names = outer_names.into_iter().rev();
    let parent = outer_names.try_fold(claims, |object, name| object.get_mut(name)?.as_object_mut());
    parent?.shift_remove(name)
}
