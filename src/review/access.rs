//! Who gains and who loses: each permission is tried on each caller, under both maps.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::caller_pair::{ANYONE, CallerPair, caller_names};
use super::change::{Diff, Impact};
use super::empty_groups::EmptyGroups;
use super::extent::ExtentComparison;
use super::policy::{Claims, Policy, reason_refused};
use crate::call::Failure;
use crate::plan::{CallerValue, Permission, Plan, Route};

/// One direction of the comparison. A loss is a gain on the way back.
struct Comparison<'a> {
    from: &'a Policy<'a>,
    to: &'a Policy<'a>,
    impact: Impact,
    users: Vec<CallerPair>,
    /// Only on the way to the new map, since such a group has nobody to lose anything.
    empty_groups: Option<EmptyGroups<'a>>,
    /// The groups that only one of the maps declares.
    unshared_groups: Vec<&'a str>,
    /// Whether both maps declare the same groups in the same order.
    has_same_groups: bool,
}

pub fn compare<'a>(old: &'a Policy<'a>, new: &'a Policy<'a>, diff: &mut Diff) {
    Comparison::new(old, new, Impact::Widened).run(diff);
    Comparison::new(new, old, Impact::Narrowed).run(diff);
}

impl<'a> Comparison<'a> {
    fn new(from: &'a Policy<'a>, to: &'a Policy<'a>, impact: Impact) -> Self {
        let earlier: HashMap<_, _> = from
            .plan
            .users
            .iter()
            .map(|user| (user.name.as_str(), &user.caller))
            .collect();
        let anyone = CallerPair::new(
            ANYONE.into(),
            Some(from.plan.anonymous.clone()),
            to.plan.anonymous.clone(),
        );
        let users = to.plan.users.iter().map(|user| {
            let before = earlier
                .get(user.name.as_str())
                .map(|caller| Arc::clone(caller));
            CallerPair::new(user.name.value.clone(), before, user.caller.clone())
        });
        let groups = |plan| group_names(plan).collect::<BTreeSet<_>>();
        Self {
            from,
            to,
            impact,
            users: std::iter::once(anyone).chain(users).collect(),
            empty_groups: (impact == Impact::Widened).then(|| EmptyGroups::new(from, to)),
            unshared_groups: groups(from.plan)
                .symmetric_difference(&groups(to.plan))
                .copied()
                .collect(),
            has_same_groups: group_names(from.plan).eq(group_names(to.plan)),
        }
    }

    fn run(&self, diff: &mut Diff) {
        let earlier: HashMap<_, _> = self
            .from
            .permissions()
            .into_iter()
            .map(|permission| (permission.id(), permission))
            .collect();
        for permission in self.to.permissions() {
            let before = earlier.get(&permission.id()).copied();
            let route_before = permission
                .route()
                .and_then(|route| earlier.get(&route.pattern())?.route());
            let is_told = match (permission, before) {
                // What is gone is told once, as a break.
                (
                    Permission::Route(_)
                    | Permission::Published(..)
                    | Permission::Export(..)
                    | Permission::Read(_),
                    None,
                ) if !self.gains() => true,
                // So is a tool that only follows its route.
                (Permission::Published(..), None) => route_before.is_none(),
                (Permission::Published(route, _), Some(before)) => before
                    .route()
                    .is_some_and(|before| before.pattern() == route.pattern()),
                _ => false,
            };
            if !is_told {
                self.compare(before, permission, diff);
            }
        }
        if self.gains() {
            let kept: HashSet<_> = self
                .to
                .plan
                .routes
                .iter()
                .filter(|route| route.is_served)
                .map(Route::pattern)
                .collect();
            let gone = self
                .from
                .plan
                .routes
                .iter()
                .filter(|route| route.is_served && !kept.contains(&route.pattern()));
            gone.for_each(|route| self.compare_fallback_routes(route, diff));
        }
    }

    fn compare(&self, before: Option<Permission<'a>>, after: Permission<'a>, diff: &mut Diff) {
        let holders: Vec<_> = self
            .to
            .minimal_claims(after)
            .iter()
            .filter_map(|claims| self.holder(claims))
            .collect();
        let mut gainers = BTreeMap::<_, Vec<_>>::new();
        let mut keepers = Vec::new();
        let was_public = before.is_some_and(|before| {
            self.from
                .decide(before, &self.from.plan.anonymous.rights)
                .is_ok()
        });
        for person in self
            .users
            .iter()
            .chain(&holders)
            .filter(|person| self.to.decide(after, &person.to.rights).is_ok())
        {
            match before
                .zip(person.from.as_ref())
                .map(|(before, caller)| self.from.decide(before, &caller.rights))
            {
                Some(Ok(())) => keepers.push(person),
                None if was_public => {}
                refusal => gainers
                    .entry(self.how(after, person, refusal.and_then(Result::err)))
                    .or_default()
                    .push(person),
            }
        }
        let subject = subject(after);
        let is_unused = gainers.is_empty() && keepers.is_empty();
        for (how, gainers) in gainers {
            diff.add_for_callers(self.impact, &subject, how, caller_names(gainers));
        }
        if let Some(before) = before.filter(|_| !keepers.is_empty()) {
            let others = self.holders_of_more_groups(before, after);
            keepers.extend(&others);
            let Self {
                from, to, impact, ..
            } = *self;
            ExtentComparison {
                from,
                to,
                impact,
                subject: &subject,
                keepers: &keepers,
                diff,
            }
            .compare(before, after);
        }
        let Some(empty_groups) = &self.empty_groups else {
            return;
        };
        for group in empty_groups.gainers(before, after) {
            diff.add(
                Impact::Review,
                &after.name(),
                format!("opened to `{group}`, which has no members"),
            );
        }
        if let Some(before) = before.filter(|_| is_unused) {
            empty_groups.compare_extent(before, after, &subject, diff);
        }
    }

    fn holder(&self, claims: &Claims) -> Option<CallerPair> {
        let before = self.from.token_holder(claims).map(Arc::new);
        Some(CallerPair::new(
            claims.holder(),
            before,
            self.to.token_holder(claims)?.into(),
        ))
    }

    /// A template sees only those groups of a JWT that the map declares, and in the map's order.
    fn holders_of_more_groups(
        &self,
        before: Permission<'a>,
        after: Permission<'a>,
    ) -> Vec<CallerPair> {
        if self.has_same_groups
            || self.to.plan.jwt.is_none()
            || !after
                .route()
                .is_some_and(|route| route.depends_on(&CallerValue::Groups))
        {
            return Vec::new();
        }
        let mut holders = Vec::new();
        for group in &self.unshared_groups {
            for mut claims in self.to.minimal_claims(after) {
                claims.groups.push((*group).into());
                holders.extend(self.holder(&claims));
            }
        }
        // Any two groups that have changed places have done so for this one.
        if let Some(mut claims) = self.to.minimal_claims(after).pop() {
            claims.groups = group_names(self.from.plan)
                .chain(group_names(self.to.plan))
                .map(str::to_owned)
                .collect();
            holders.extend(
                self.holder(&claims)
                    .map(|holder| holder.named("a JWT with every group")),
            );
        }
        holders.retain(|person| {
            self.to.decide(after, &person.to.rights).is_ok()
                && person
                    .from
                    .as_ref()
                    .is_some_and(|caller| self.from.decide(before, &caller.rights).is_ok())
        });
        holders
    }

    fn how(
        &self,
        permission: Permission<'a>,
        person: &CallerPair,
        refusal: Option<Failure>,
    ) -> String {
        let (reason_refused, reason_allowed) = (
            refusal.as_ref().map(reason_refused).unwrap_or_default(),
            self.to.reason_allowed(permission, &person.to.rights),
        );
        let what = if permission.writes() && permission.route().is_some() {
            "a write, "
        } else {
            ""
        };
        match (self.gains(), reason_refused.is_empty()) {
            (true, true) => format!("{what}gained ({reason_allowed})"),
            (true, false) => format!("{what}gained (no longer {reason_refused})"),
            (false, true) => "lost".into(),
            (false, false) => format!("lost (now {reason_refused})"),
        }
    }

    /// With `GET /items/secret` gone, its requests fall to `GET /items/{id}`.
    fn compare_fallback_routes(&self, gone: &'a Route, diff: &mut Diff) {
        let answering = |plan: &'a Plan, path: &str| {
            Some(
                plan.router
                    .find(gone.method, &format!("{}{path}", plan.base_path))?
                    .route,
            )
        };
        let others = self
            .to
            .plan
            .routes
            .iter()
            .filter(|other| other.method == gone.method);
        let samples = others.map(|other| common_path(&gone.path, &other.path));
        let lost = samples.filter(|path| answering(self.from.plan, path) == Some(gone.id));
        let heirs: BTreeSet<_> = lost
            .filter_map(|path| answering(self.to.plan, &path))
            .collect();
        for heir in heirs.into_iter().map(|id| self.to.plan.route(id)) {
            let mut found = Diff::default();
            self.compare(
                Some(Permission::Route(gone)),
                Permission::Route(heir),
                &mut found,
            );
            found
                .changes
                .retain(|change| change.impact == Impact::Widened);
            let answers = format!("it now answers `{}`", gone.key);
            // Whoever could call both now gets this handler's answer for a path that it never saw.
            if found.changes.is_empty() {
                diff.add(Impact::Review, &heir.key, &answers);
            }
            diff.changes.extend(
                found
                    .changes
                    .into_iter()
                    .map(|change| change.with_prefix(&format!("{answers}: "))),
            );
        }
    }

    fn gains(&self) -> bool {
        self.impact == Impact::Widened
    }
}

fn group_names(plan: &Plan) -> impl Iterator<Item = &str> {
    plan.groups.ids().map(|id| plan.groups.name(id))
}

/// A path that `own` matches, and that `other` matches too if any does.
fn common_path(own: &str, other: &str) -> String {
    let filled = |segment: &str| {
        segment
            .split(['{', '}'])
            .step_by(2)
            .collect::<Vec<_>>()
            .join("0")
    };
    let (mut others, mut segments) = (other.split('/'), Vec::new());
    for segment in own.split('/') {
        let is_open = segment.starts_with('{') && segment.ends_with('}');
        segments.push(filled(others.next().filter(|_| is_open).unwrap_or(segment)));
    }
    segments.join("/")
}

fn subject(permission: Permission) -> String {
    match permission {
        Permission::Route(Route {
            key,
            publication: Some(publication),
            ..
        }) => {
            format!("{key} ({})", publication.label())
        }
        other => other.name(),
    }
}
