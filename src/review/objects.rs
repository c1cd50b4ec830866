//! Differences in the business objects that no permission shows, and that only a person can judge.

use std::collections::{BTreeMap, BTreeSet};

use super::change::{Diff, Impact};
use super::ground::StoredObject;
use super::policy::Policy;
use super::sources;
use crate::compile::words_of;
use crate::plan::{
    Caller, Data, Export, Layout, Movement, Name, Object, ObjectKind, Permission, SectionLayout,
    is_same_name,
};

/// The `data` section of one map.
#[derive(Clone, Copy)]
struct DataSection<'a> {
    policy: &'a Policy<'a>,
    data: &'a Data,
}

pub fn compare<'a>(old: &'a Policy<'a>, new: &'a Policy<'a>, diff: &mut Diff) {
    let Some(earlier) = &old.plan.data else {
        return;
    };
    for before in &earlier.objects {
        if new
            .plan
            .data
            .as_ref()
            .is_none_or(|data| data.position(&before.name).is_none())
        {
            diff.add(Impact::Breaking, &before.name, "removed");
        }
    }
    let Some(data) = &new.plan.data else { return };
    // The tools and `undo` are routes.
    let Data {
        span: _,
        tools: _,
        undo: _,
        database,
        objects,
        exports,
    } = data;
    // So is each function and procedure, under its name and tool. Its description is wording.
    for Export {
        name: _,
        tool: _,
        route: _,
        description: _,
    } in exports
    {}
    let source = old.plan.databases[earlier.database].name.as_str();
    if !sources::are_same((old, source), (new, &new.plan.databases[*database].name)) {
        diff.add(
            Impact::Widened,
            "data",
            "its objects are now those of another database",
        );
    }
    let old = DataSection {
        policy: old,
        data: earlier,
    };
    let new = DataSection { policy: new, data };
    for after in objects {
        let Some(before) = earlier
            .position(&after.name)
            .map(|index| &earlier.objects[index])
        else {
            continue;
        };
        compare_objects((old, before), (new, after), diff);
    }
    compare_shared_tables(old, new, diff);
}

fn compare_objects(
    (old, before): (DataSection, &Object),
    (new, after): (DataSection, &Object),
    diff: &mut Diff,
) {
    let Object {
        // The name gives the kind.
        kind: _,
        // It is wording.
        title: _,
        // `access` tries these on each caller.
        reading: _,
        writing: _,
        posting: _,
        // `compare_layouts` takes it apart.
        layout: _,
        name,
        based_on,
        movements,
    } = after;
    if old.movements(&before.movements) != new.movements(movements) {
        diff.add(Impact::Review, name, "its movements have changed");
    }
    diff.add_changed(
        name,
        [(
            "`based_on`",
            old.names(&before.based_on) != new.names(based_on),
        )],
    );
    // Without `recorder_type`, a document is refused while another kind has movements under its id.
    let movers = new.movers(after);
    if after.layout.recorder_type.is_none()
        && !movers.is_empty()
        && !old.movers(before).is_subset(&movers)
    {
        diff.add(
            Impact::Review,
            name,
            "nothing guards the rows of a document that no longer moves it",
        );
    }
    compare_layouts(old.ground(before), new.ground(after), diff);
}

fn compare_layouts(old: StoredObject, new: StoredObject, diff: &mut Diff) {
    let Layout {
        // `access` tells who gains or loses by these.
        table: _,
        column: _,
        hide,
        // `named_key` reads it.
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

    let pins = |ground: StoredObject, scope: &[(Name, String)]| -> BTreeMap<_, _> {
        scope
            .iter()
            .map(|(column, attribute)| (ground.column(column), attribute.clone()))
            .collect()
    };
    let earlier_pins = pins(old, &before.scope);
    // One more column in a scope only takes rows away, unless it lets a refused call through. It may leave one row
    // where a constant or a key had several, or fill a hidden column of a new row.
    let only_narrows = |column: &String| {
        let is_known = earlier_pins
            .keys()
            .chain(hide.iter().map(|own| &own.value))
            .any(|own| is_same_name(own, column));
        !is_known && key.is_empty() && new.object.kind != ObjectKind::Constant && recorder.is_none()
    };
    let has_doubtful_pin = pins(new, scope).iter().any(|(column, attribute)| {
        earlier_pins.get(column) != Some(attribute) && !only_narrows(column)
    });

    // Even a section that is removed may let a refused call through, such as one for a key that repeats.
    let lines = |ground: StoredObject, sections: &[SectionLayout]| -> BTreeSet<_> {
        let section = |SectionLayout { name, table, owner }: &SectionLayout| {
            (
                name.value.clone(),
                ground.table(table),
                ground.columns(owner),
            )
        };
        sections.iter().map(section).collect()
    };

    let parts = [
        ("`key`", old.columns(old.object.named_key()) != key),
        ("`scope`", has_doubtful_pin),
        (
            "set of `sections`",
            lines(old, &before.sections) != lines(new, sections),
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

/// In a query, a table's name means the first of its objects that the caller may read.
fn compare_shared_tables(old: DataSection, new: DataSection, diff: &mut Diff) {
    let earlier = old.users_of_tables();
    for (table, users) in new.users_of_tables() {
        let Some(before) = earlier.get(&table).filter(|before| before.len() > 1) else {
            continue;
        };
        let kept: Vec<_> = users
            .into_iter()
            .filter(|user| before.contains(user))
            .collect();
        let is_passed_over = |name: &String| has_lost_a_reader(old, new, name);
        if !before.starts_with(&kept) || kept.iter().rev().skip(1).any(is_passed_over) {
            diff.add(
                Impact::Review,
                "data",
                format!("in a query, `{table}` may now mean another object"),
            );
        }
    }
}

fn has_lost_a_reader(old: DataSection, new: DataSection, name: &str) -> bool {
    let Some((before, after)) = old.object(name).zip(new.object(name)) else {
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
    let mut holders = claims.iter().filter_map(|own| {
        old.policy
            .token_holder(own)
            .zip(new.policy.token_holder(own))
    });
    users.any(|(earlier, now)| has_lost(&earlier.caller, &now.caller))
        || holders.any(|(earlier, now)| has_lost(&earlier, &now))
}

impl<'a> DataSection<'a> {
    fn object(self, name: &str) -> Option<&'a Object> {
        Some(&self.data.objects[self.data.position(name)?])
    }

    fn ground(self, object: &'a Object) -> StoredObject<'a> {
        StoredObject {
            object,
            engine: self.policy.plan.databases[self.data.database].engine,
        }
    }

    fn names(self, indices: &[usize]) -> BTreeSet<String> {
        indices
            .iter()
            .map(|index| self.data.objects[*index].name.to_lowercase())
            .collect()
    }

    fn movements(self, movements: &[Movement]) -> BTreeSet<(String, String)> {
        let movement = |Movement { register, query }: &Movement| {
            let register = self.ground(&self.data.objects[*register]);
            (
                register.object.name.to_lowercase(),
                words_of(&query.join(":id"), register.engine),
            )
        };
        movements.iter().map(movement).collect()
    }

    /// The documents that move this register.
    fn movers(self, register: &Object) -> BTreeSet<String> {
        let is_it =
            |movement: &Movement| self.data.objects[movement.register].name == register.name;
        let documents = self
            .data
            .objects
            .iter()
            .filter(|object| object.movements.iter().any(is_it));
        documents
            .map(|document| document.name.to_lowercase())
            .collect()
    }

    /// The objects that have each table as their own or as a section's, in the map's order.
    fn users_of_tables(self) -> BTreeMap<String, Vec<String>> {
        let mut users = BTreeMap::<_, Vec<_>>::new();
        for object in &self.data.objects {
            let layout = &object.layout;
            for table in layout
                .sections
                .iter()
                .map(|section| &section.table)
                .chain([&layout.table])
            {
                users
                    .entry(self.ground(object).table(table))
                    .or_default()
                    .push(object.name.to_lowercase());
            }
        }
        users
    }
}
