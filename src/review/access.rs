//! Who gains and who loses: each permission is tried on each caller, under both maps.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::change::{Diff, Impact};
use super::ground::{new_controls, new_ground};
use super::permission::Permission;
use super::policy::{Policy, obstacle};
use crate::call::{Failure, items};
use crate::plan::{Caller, Plan, Requirement, Route, is_same_name};

const ANYONE: &str = "anyone";

/// One caller as two maps know them. `to` is the map whose permissions are being gone through.
struct Person {
    name: String,
    from: Option<Arc<Caller>>,
    to: Arc<Caller>,
}

/// One direction of the comparison. A loss is a gain on the way back.
struct Comparison<'a> {
    from: &'a Policy<'a>,
    to: &'a Policy<'a>,
    impact: Impact,
    users: Vec<Person>,
}

pub fn compare<'a>(old: &'a Policy<'a>, new: &'a Policy<'a>, diff: &mut Diff) {
    Comparison::new(old, new, Impact::Widened).run(diff);
    Comparison::new(new, old, Impact::Narrowed).run(diff);
}

impl<'a> Comparison<'a> {
    fn new(from: &'a Policy<'a>, to: &'a Policy<'a>, impact: Impact) -> Self {
        let earlier: HashMap<_, _> = from.plan.users.iter().map(|user| (user.name.as_str(), &user.caller)).collect();
        let anyone =
            Person { name: ANYONE.into(), from: Some(from.plan.anonymous.clone()), to: to.plan.anonymous.clone() };
        let users = to.plan.users.iter().map(|user| Person {
            name: user.name.value.clone(),
            from: earlier.get(user.name.as_str()).map(|caller| Arc::clone(caller)),
            to: user.caller.clone(),
        });
        Self { from, to, impact, users: std::iter::once(anyone).chain(users).collect() }
    }

    fn run(&self, diff: &mut Diff) {
        let earlier: HashMap<_, _> =
            self.from.permissions().into_iter().map(|permission| (permission.id(), permission)).collect();
        for permission in self.to.permissions() {
            let before = earlier.get(&permission.id()).copied();
            let route_before = permission.route().and_then(|route| earlier.get(&route.pattern())?.route());
            let is_told = match (permission, before) {
                // What is gone is told once, as a break.
                (
                    Permission::Route(_) | Permission::Published(..) | Permission::Export(..) | Permission::Read(_),
                    None,
                ) if !self.gains() => true,
                // So is a tool that only follows its route.
                (Permission::Published(..), None) => route_before.is_none(),
                (Permission::Published(route, _), Some(before)) => {
                    before.route().is_some_and(|before| before.pattern() == route.pattern())
                }
                _ => false,
            };
            if !is_told {
                self.compare(before, permission, diff);
            }
        }
        if self.gains() {
            let kept: HashSet<_> =
                self.to.plan.routes.iter().filter(|route| route.is_served).map(Route::pattern).collect();
            let gone = self.from.plan.routes.iter().filter(|route| route.is_served && !kept.contains(&route.pattern()));
            gone.for_each(|route| self.compare_heirs(route, diff));
        }
    }

    fn compare(&self, before: Option<Permission<'a>>, after: Permission<'a>, diff: &mut Diff) {
        let holder = |claims| {
            Some(Person {
                to: self.to.token_holder(&claims)?.into(),
                from: self.from.token_holder(&claims).map(Arc::new),
                name: claims.holder(),
            })
        };
        let holders: Vec<_> = self.to.least_claims(after).into_iter().filter_map(holder).collect();
        let (mut gainers, mut keepers) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        let was_public =
            before.is_some_and(|before| self.from.decide(before, &self.from.plan.anonymous.rights).is_ok());
        for person in
            self.users.iter().chain(&holders).filter(|person| self.to.decide(after, &person.to.rights).is_ok())
        {
            match before.zip(person.from.as_ref()).map(|(before, caller)| self.from.decide(before, &caller.rights)) {
                Some(Ok(())) => keepers.push(person),
                None if was_public => {}
                refusal => {
                    gainers.entry(self.how(after, person, refusal.and_then(Result::err))).or_default().push(person)
                }
            }
        }
        let subject = subject(after);
        for (how, gainers) in gainers {
            diff.add_for(self.impact, &subject, how, names(gainers));
        }
        if let Some(before) = before {
            self.compare_reach(before, after, &keepers, diff);
        }
    }

    fn how(&self, permission: Permission<'a>, person: &Person, refusal: Option<Failure>) -> String {
        let (obstacle, grounds) =
            (refusal.as_ref().map(obstacle).unwrap_or_default(), self.to.grounds(permission, &person.to.rights));
        let what = if permission.writes() && permission.route().is_some() { "a write, " } else { "" };
        match (self.gains(), obstacle.is_empty()) {
            (true, true) => format!("{what}gained ({grounds})"),
            (true, false) => format!("{what}gained (no longer {obstacle})"),
            (false, true) => "lost".into(),
            (false, false) => format!("lost (now {obstacle})"),
        }
    }

    /// For those who have the permission under both maps: whether it reaches more.
    fn compare_reach(&self, before: Permission<'a>, after: Permission<'a>, keepers: &[&Person], diff: &mut Diff) {
        let subject = subject(after);
        let mut add = |gain: String, loss: String, people: Vec<&Person>| {
            diff.add_for(self.impact, &subject, if self.gains() { gain } else { loss }, names(people));
        };
        if after.writes() && !before.writes() {
            add("it now writes".into(), "it no longer writes".into(), keepers.into());
        }
        if let Some((before, after)) = before.route().zip(after.route()) {
            if !before.questions().is_empty() && after.questions().is_empty() {
                add("no person confirms it any more".into(), "a person now confirms it".into(), keepers.into());
            }
            let is_sent = |name: &str| after.sent_params().any(|own| own.name == name);
            for name in
                before.params.iter().filter(|param| param.is_asked() && is_sent(&param.name)).map(|param| &param.name)
            {
                add(format!("the agent now gives `{name}`"), format!("a person now gives `{name}`"), keepers.into());
            }
        }
        for (place, attribute) in before.pins() {
            let pin = format!("`{place}` is `caller.{attribute}`");
            // A column's name has no case, and an argument's has.
            let is_same = |own: &str| if after.route().is_some() { own == place } else { is_same_name(own, place) };
            if !after.pins().iter().any(|(own, own_attribute)| is_same(own) && *own_attribute == attribute) {
                add(format!("no longer only where {pin}"), format!("now only where {pin}"), keepers.into());
                continue;
            }
            let reaches_more = |person: &&Person| {
                let (old, new) = (
                    person.from.as_ref().and_then(|caller| caller.attributes.get(attribute)),
                    person.to.attributes.get(attribute),
                );
                new.map_or(&[][..], items).iter().any(|item| !old.is_some_and(|old| items(old).contains(item)))
            };
            let rows = |verb| format!("rows {verb}, as `{attribute}` has changed");
            add(rows("gained"), rows("lost"), keepers.iter().copied().filter(reaches_more).collect());
        }
        for column in
            before.hidden().into_iter().filter(|column| !after.hidden().iter().any(|own| is_same_name(own, column)))
        {
            add(format!("`{column}` is no longer hidden"), format!("`{column}` is now hidden"), keepers.into());
        }
        let moved = match (before, after) {
            (Permission::Read(before), Permission::Read(after)) => new_ground(before, after),
            (Permission::Write(before), Permission::Write(after)) if self.gains() => {
                new_controls(&before.layout, &after.layout)
            }
            _ => Vec::new(),
        };
        for part in moved {
            add(format!("it now has {part}"), format!("it no longer has {part}"), keepers.into());
        }
        if let (Some(before), Some(after), true) = (before.route(), after.route(), self.gains()) {
            self.compare_empty_groups(before, after, diff);
        }
    }

    /// Nobody gains yet, but whoever joins such a group will.
    fn compare_empty_groups(&self, before: &Route, after: &Route, diff: &mut Diff) {
        let groups = |route: &Route| {
            route
                .requirements
                .iter()
                .find_map(|own| if let Requirement::Group(ids) = own { Some(ids.clone()) } else { None })
        };
        let Some((old, new)) = groups(before).zip(groups(after)) else { return };
        for group in new.iter().filter(|_| self.to.plan.jwt.is_none()) {
            let name = self.to.plan.groups.name(*group);
            if !old.iter().any(|own| self.from.plan.groups.name(*own) == name)
                && !self.users.iter().any(|person| person.to.rights.groups.contains(group))
            {
                diff.add(Impact::Review, &after.key, format!("opened to `{name}`, which has no members"));
            }
        }
    }

    /// With `GET /items/secret` gone, its requests fall to `GET /items/{id}`.
    fn compare_heirs(&self, gone: &'a Route, diff: &mut Diff) {
        let answering = |plan: &'a Plan, path: &str| {
            Some(plan.router.find(gone.method, &format!("{}{path}", plan.base_path))?.route)
        };
        let others = self.to.plan.routes.iter().filter(|other| other.method == gone.method);
        let samples = others.map(|other| common_path(&gone.path, &other.path));
        let lost = samples.filter(|path| answering(self.from.plan, path) == Some(gone.id));
        let heirs: BTreeSet<_> = lost.filter_map(|path| answering(self.to.plan, &path)).collect();
        for heir in heirs.into_iter().map(|id| self.to.plan.route(id)) {
            let mut found = Diff::default();
            self.compare(Some(Permission::Route(gone)), Permission::Route(heir), &mut found);
            diff.changes.extend(
                found
                    .changes
                    .into_iter()
                    .filter(|change| change.impact == Impact::Widened)
                    .map(|change| change.prefixed(&format!("it now answers `{}`: ", gone.key))),
            );
        }
    }

    fn gains(&self) -> bool {
        self.impact == Impact::Widened
    }
}

/// A path that `own` matches, and that `other` matches too if any does.
fn common_path(own: &str, other: &str) -> String {
    let filled = |segment: &str| segment.split(['{', '}']).step_by(2).collect::<Vec<_>>().join("0");
    let (mut others, mut segments) = (other.split('/'), Vec::new());
    for segment in own.split('/') {
        let is_open = segment.starts_with('{') && segment.ends_with('}');
        segments.push(filled(others.next().filter(|_| is_open).unwrap_or(segment)));
    }
    segments.extend(others.filter(|_| own.contains("{*")).map(filled));
    segments.join("/")
}

fn subject(permission: Permission) -> String {
    match permission {
        Permission::Route(Route { key, publication: Some(publication), .. }) => {
            format!("{key} ({})", publication.label())
        }
        other => other.name(),
    }
}

fn names(people: Vec<&Person>) -> Vec<String> {
    let is_anyone = |person: &&Person| !person.to.rights.signed_in;
    if people.iter().any(is_anyone) {
        vec![ANYONE.into()]
    } else {
        people.into_iter().map(|person| person.name.clone()).collect()
    }
}
