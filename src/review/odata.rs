//! Compares two maps whose business objects are on an OData service. There the service decides much
//! that the map decides for a database, so an edit can widen access with no change to a permission.

use std::collections::BTreeSet;

use super::change::{Diff, Impact};
use crate::plan::{Data, Name, Object, Plan, Requirement, Service, SourceId, is_same_name};

pub fn compare(old: &Plan, new: &Plan, diff: &mut Diff) {
    let (Some((old, old_service)), Some((new, new_service))) = (odata_of(old), odata_of(new))
    else {
        return;
    };
    // Each field that the metadata has and `hide` does not name is open to the object's readers.
    if let Some(before) = &old_service.metadata
        && new_service.metadata.as_deref() != Some(before)
    {
        let message = "its objects may have new fields and sections, as `metadata` has changed";
        diff.add(Impact::Widened, "data", message);
    }
    if !per_caller_settings(old_service).is_subset(&per_caller_settings(new_service)) {
        let message = "callers no longer sign in to the service with their own secrets";
        diff.add(Impact::Widened, "data", message);
    }
    for after in &new.objects {
        if let Some(index) = old.position(&after.name) {
            let before = &old.objects[index];
            compare_movements((old, before), (new, after), diff);
            compare_spelling(before, after, diff);
        }
    }
}

fn odata_of(plan: &Plan) -> Option<(&Data, &Service)> {
    let data = plan.data.as_ref()?;
    match data.source {
        SourceId::Service(index) => Some((data, &plan.services[index])),
        SourceId::Database(_) | SourceId::Server(_) => None,
    }
}

/// Returns the names of the settings that hold a secret of the caller.
fn per_caller_settings(service: &Service) -> BTreeSet<String> {
    let own = [
        ("odata", Some(&service.url)),
        ("user", service.user.as_ref()),
        ("password", service.password.as_ref()),
    ];
    let own = own
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)));
    let headers = service
        .headers
        .iter()
        .map(|(name, value)| (name.as_str(), value));
    own.chain(headers)
        .filter(|(_, value)| value.secrets().next().is_some())
        .map(|(name, _)| name.to_lowercase())
        .collect()
}

/// The service goes on writing to a register that `movements` no longer lists.
fn compare_movements(
    (old, before): (&Data, &Object),
    (new, after): (&Data, &Object),
    diff: &mut Diff,
) {
    for movement in &before.movements {
        let register = &old.objects[movement.register];
        let name = &register.name.value;
        let mut kept = after.movements.iter();
        let is_kept = kept.any(|kept| is_same_name(&new.objects[kept.register].name, name));
        let has_own_writers = before
            .posting
            .iter()
            .any(|needed| matches!(needed, Requirement::Writer { object, .. } if object == name));
        if !is_kept && (has_own_writers || !register.layout.scope.is_empty()) {
            let message = format!("posting no longer respects the `write` and `scope` of `{name}`");
            diff.add(Impact::Widened, &after.name, message);
        }
    }
}

/// A service of version 4 may have two names that differ only in case, and the exact one wins.
fn compare_spelling(before: &Object, after: &Object, diff: &mut Diff) {
    for name in looked_up_names(after) {
        let mut earlier = looked_up_names(before);
        if let Some(earlier) = earlier.find(|earlier| is_same_name(earlier, name))
            && earlier.value != name.value
        {
            let message = format!("`{}` is now spelled `{}`", earlier.value, name.value);
            diff.add(Impact::Review, &after.name, message);
        }
    }
}

fn looked_up_names(object: &Object) -> impl Iterator<Item = &Name> {
    let layout = &object.layout;
    let scope = layout.scope.iter().map(|(name, _)| name);
    let named = scope.chain(&layout.column).chain(&layout.deletion_mark);
    named.chain([&layout.table])
}
