//! Compares the business objects of two maps. It reports the differences that no permission shows,
//! most of which a person must judge.

use std::collections::{BTreeMap, BTreeSet};

use super::change::{Diff, Impact};
use super::policy::Policy;
use super::sources;
use super::stored_object::StoredObject;
use crate::dialect::Engine;
use crate::dialect::lex::words_of;
use crate::plan::{
    Caller, Data, Export, Layout, Movement, Name, Object, ObjectKind, Permission, SectionLayout,
    SourceId, is_same_name,
};

/// The `data` section of one map.
#[derive(Clone, Copy)]
pub struct DataSection<'a> {
    policy: &'a Policy<'a>,
    data: &'a Data,
}

pub fn compare<'a>(old: &'a Policy<'a>, new: &'a Policy<'a>, diff: &mut Diff) {
    let Some(old) = DataSection::of(old) else {
        return;
    };
    let new = DataSection::of(new);
    for before in &old.data.objects {
        if new.is_none_or(|new| new.object(&before.name).is_none()) {
            diff.add(Impact::Breaking, &before.name, "removed");
        }
    }
    let Some(new) = new else { return };
    // The tools are compared as routes.
    let Data {
        span: _,
        tools: _,
        positions: _,
        source,
        objects,
        exports,
        sql_functions,
    } = new.data;
    // Each function and procedure is also compared as a route, under its name and tool. Its
    // description is only descriptive text. The empty loop exists to name every field.
    for Export {
        name: _,
        tool: _,
        route: _,
        description: _,
    } in exports
    {}
    let old_source = old.policy.plan.source_name(old.data.source);
    let new_source = new.policy.plan.source_name(*source);
    if old.data.is_on_odata() != new.data.is_on_odata()
        || !sources::are_same((old.policy, old_source), (new.policy, new_source))
    {
        let message = match source {
            SourceId::Database(_) => "its objects are now those of another database",
            SourceId::Service(_) | SourceId::Server(_) => {
                "its objects are now those of another OData service"
            }
        };
        diff.add(Impact::Widened, "data", message);
    }
    compare_sql_functions(&old.data.sql_functions, sql_functions, diff);
    for after in objects {
        if let Some(before) = old.object(&after.name) {
            compare_objects((old, before), (new, after), diff);
        }
    }
    compare_shared_tables(old, new, diff);
}

/// Names are compared exactly, because two functions may differ only in case.
fn compare_sql_functions(old: &[Name], new: &[Name], diff: &mut Diff) {
    let [old, new] =
        [old, new].map(|names| BTreeSet::from_iter(names.iter().map(|name| &name.value)));
    for name in new.difference(&old) {
        diff.add(
            Impact::Widened,
            "data",
            format!("a query may now call `{name}`"),
        );
    }
    for name in old.difference(&new) {
        diff.add(
            Impact::Breaking,
            "data",
            format!("a query may no longer call `{name}`"),
        );
    }
}

fn compare_objects(
    (old, before): (DataSection, &Object),
    (new, after): (DataSection, &Object),
    diff: &mut Diff,
) {
    let Object {
        // The name includes the kind.
        kind: _,
        // This is only descriptive text.
        title: _,
        // `access` checks these for each caller.
        reading: _,
        writing: _,
        posting: _,
        // `compare_layouts` compares this.
        layout: _,
        name,
        based_on,
        movements,
    } = after;
    if old.movements(&before.movements) != new.movements(movements) {
        diff.add(Impact::Review, name, "its movements have changed");
    }
    let based_on_differs = old.names(&before.based_on) != new.names(based_on);
    diff.add_changed(name, [("`based_on`", based_on_differs)]);
    // Without `recorder_type`, the gateway refuses a document while a document of another kind has
    // movements under the same id.
    let posting_documents = new.posting_documents(after);
    if after.layout.recorder_type.is_none()
        && !posting_documents.is_empty()
        && !old.posting_documents(before).is_subset(&posting_documents)
    {
        diff.add(
            Impact::Review,
            name,
            "nothing guards the rows of a document that no longer moves it",
        );
    }
    compare_layouts(old.stored(before), new.stored(after), diff);
}

fn compare_layouts(old: StoredObject, new: StoredObject, diff: &mut Diff) {
    let Layout {
        // `access` reports who gains or loses when these change.
        table: _,
        column: _,
        hide,
        // This is compared through `named_key`.
        key: _,
        scope,
        deletion_mark,
        posted,
        sections,
        recorder,
        recorder_type,
        dimensions,
        period,
        resources,
    } = &new.object.layout;
    let before = &old.object.layout;
    let key = new.columns(new.object.named_key());

    let scope_of = |stored: StoredObject, scope: &[(Name, String)]| -> BTreeMap<_, _> {
        scope
            .iter()
            .map(|(column, attribute)| (stored.column(column), attribute.clone()))
            .collect()
    };
    let old_scope = scope_of(old, &before.scope);
    // A new column in a scope usually only removes rows, but it can also make a refused call
    // succeed. It may leave one row where a constant or a key had several, or it may fill a hidden
    // column of a new row.
    let only_narrows = |column: &String| {
        let is_known = old_scope
            .keys()
            .chain(hide.iter().map(|column| &column.name.value))
            .any(|name| is_same_name(name, column));
        !is_known && key.is_empty() && new.object.kind != ObjectKind::Constant && recorder.is_none()
    };
    let has_uncertain_scope = scope_of(new, scope).iter().any(|(column, attribute)| {
        old_scope.get(column) != Some(attribute) && !only_narrows(column)
    });

    // Even the removal of a section can make a refused call succeed, such as a call for a key that
    // is not unique.
    let section_set = |stored: StoredObject, sections: &[SectionLayout]| -> BTreeSet<_> {
        let section = |SectionLayout { name, table, owner }: &SectionLayout| {
            (
                name.value.clone(),
                stored.table(table),
                stored.columns(owner),
            )
        };
        sections.iter().map(section).collect()
    };

    let parts = [
        ("`key`", old.columns(old.object.named_key()) != key),
        ("`scope`", has_uncertain_scope),
        (
            "set of `sections`",
            section_set(old, &before.sections) != section_set(new, sections),
        ),
        (
            "`deletion_mark`",
            old.columns(&before.deletion_mark) != new.columns(deletion_mark),
        ),
        (
            "`posted`",
            old.columns(&before.posted) != new.columns(posted),
        ),
        (
            "`recorder`",
            old.columns(&before.recorder) != new.columns(recorder),
        ),
        (
            "`recorder_type`",
            old.columns(&before.recorder_type) != new.columns(recorder_type),
        ),
        (
            "set of `dimensions`",
            old.columns(&before.dimensions) != new.columns(dimensions),
        ),
        (
            "`period`",
            old.columns(&before.period) != new.columns(period),
        ),
        (
            "set of `resources`",
            old.columns(&before.resources) != new.columns(resources),
        ),
    ];
    diff.add_changed(&new.object.name, parts);
}

/// Reports a table whose name may now refer to another object. In a query, a table's name refers to
/// the first of its objects that the caller may read.
fn compare_shared_tables(old: DataSection, new: DataSection, diff: &mut Diff) {
    let old_tables = old.objects_by_table();
    for (table, objects) in new.objects_by_table() {
        let Some(before) = old_tables.get(&table) else {
            continue;
        };
        if before.len() <= 1 {
            continue;
        }
        let kept: Vec<_> = objects
            .into_iter()
            .filter(|name| before.contains(name))
            .collect();
        // A caller who can no longer read an object gets the next one. The last has no next one.
        let may_be_skipped = |name: &String| has_lost_a_reader(old, new, name);
        if !before.starts_with(&kept) || kept.iter().rev().skip(1).any(may_be_skipped) {
            diff.add(
                Impact::Review,
                "data",
                format!("in a query, `{table}` may now mean another object"),
            );
        }
    }
}

/// Whether some user or JWT holder could read the object under the old map and no longer can.
fn has_lost_a_reader(old: DataSection, new: DataSection, name: &str) -> bool {
    let (Some(before), Some(after)) = (old.object(name), new.object(name)) else {
        return false;
    };
    let has_lost = |earlier: &Caller, now: &Caller| {
        before.is_readable(&earlier.rights) && !after.is_readable(&now.rights)
    };
    let mut users = old
        .policy
        .plan
        .users
        .iter()
        .filter_map(|user| Some((user, new.policy.plan.user(&user.name)?)));
    let claims = old.policy.minimal_claims(Permission::Read(before));
    let mut holders = claims.iter().filter_map(|claims| {
        let earlier = old.policy.token_holder(claims)?;
        Some((earlier, new.policy.token_holder(claims)?))
    });
    users.any(|(earlier, now)| has_lost(&earlier.caller, &now.caller))
        || holders.any(|(earlier, now)| has_lost(&earlier, &now))
}

impl<'a> DataSection<'a> {
    /// Returns `None` if the map has no `data` section.
    pub fn of(policy: &'a Policy<'a>) -> Option<Self> {
        let data = policy.plan.data.as_ref()?;
        Some(Self { policy, data })
    }

    fn object(self, name: &str) -> Option<&'a Object> {
        Some(&self.data.objects[self.data.position(name)?])
    }

    /// Pairs an object of this section with its database's dialect.
    pub fn stored(self, object: &'a Object) -> StoredObject<'a> {
        let engine = match self.data.source {
            SourceId::Database(index) => self.policy.plan.databases[index].engine,
            SourceId::Service(_) | SourceId::Server(_) => Engine::EMBEDDED,
        };
        StoredObject {
            object,
            dialect: engine.dialect(),
            is_on_odata: self.data.is_on_odata(),
        }
    }

    fn names(self, indices: &[usize]) -> BTreeSet<String> {
        indices
            .iter()
            .map(|index| self.data.objects[*index].name.to_lowercase())
            .collect()
    }

    /// Returns the register and the normalized query of each movement.
    fn movements(self, movements: &[Movement]) -> BTreeSet<(String, String)> {
        let movement = |Movement { register, query }: &Movement| {
            let register = self.stored(&self.data.objects[*register]);
            (
                register.object.name.to_lowercase(),
                words_of(&query.join(":id"), register.dialect),
            )
        };
        movements.iter().map(movement).collect()
    }

    /// Returns the names of the documents that have movements in this register.
    fn posting_documents(self, register: &Object) -> BTreeSet<String> {
        let is_to_register =
            |movement: &Movement| self.data.objects[movement.register].name == register.name;
        let documents = self
            .data
            .objects
            .iter()
            .filter(|object| object.movements.iter().any(is_to_register));
        documents
            .map(|document| document.name.to_lowercase())
            .collect()
    }

    /// Returns, for each table, the objects that use it as their main table or as a section's
    /// table, in the map's order.
    fn objects_by_table(self) -> BTreeMap<String, Vec<String>> {
        let mut objects = BTreeMap::<_, Vec<_>>::new();
        for object in &self.data.objects {
            let layout = &object.layout;
            let section_tables = layout.sections.iter().map(|section| &section.table);
            for table in section_tables.chain([&layout.table]) {
                objects
                    .entry(self.stored(object).table(table))
                    .or_default()
                    .push(object.name.to_lowercase());
            }
        }
        objects
    }
}
