//! Finds who gains and who loses a permission, by checking each permission for each caller under
//! both maps.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::caller_pair::{ANYONE, CallerPair, caller_names};
use super::change::{Diff, Impact, are_same_set};
use super::empty_groups::EmptyGroups;
use super::extent::ExtentComparison;
use super::policy::{Claims, Policy, reason_refused};
use crate::call::Failure;
use crate::plan::{Builtin, CallerValue, Data, IssuerKind, Outsiders, Permission, Plan, Route};

/// One direction of the comparison. It finds what callers have under `to` and lack under `from`. To
/// find losses, it runs from the new map to the old one.
struct Comparison<'a> {
    from: &'a Policy<'a>,
    to: &'a Policy<'a>,
    /// `Widened` from the old map to the new one, and `Narrowed` in the other direction.
    impact: Impact,
    /// The anonymous caller and each user of the map `to`.
    users: Vec<CallerPair>,
    /// Set only when looking for gains, because a group without members cannot lose anything.
    empty_groups: Option<EmptyGroups<'a>>,
    /// For each issuer of both maps, the claimed names that give other groups under each.
    changed_names: Vec<(IssuerKind, &'a str)>,
    /// Whether both maps declare the same groups in the same order.
    has_same_groups: bool,
}

pub fn compare<'a>(old: &'a Policy<'a>, new: &'a Policy<'a>, diff: &mut Diff) {
    Comparison::new(old, new, Impact::Widened).run(diff);
    Comparison::new(new, old, Impact::Narrowed).run(diff);
}

impl<'a> Comparison<'a> {
    fn new(from: &'a Policy<'a>, to: &'a Policy<'a>, impact: Impact) -> Self {
        let from_users: HashMap<_, _> = from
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
            let before = from_users
                .get(user.name.as_str())
                .map(|caller| Arc::clone(caller));
            CallerPair::new(user.name.value.clone(), before, user.caller.clone())
        });
        Self {
            from,
            to,
            impact,
            users: std::iter::once(anyone).chain(users).collect(),
            empty_groups: (impact == Impact::Widened).then(|| EmptyGroups::new(from, to)),
            changed_names: changed_names(from.plan, to.plan),
            has_same_groups: group_names(from.plan).eq(group_names(to.plan)),
        }
    }

    fn run(&self, diff: &mut Diff) {
        let from_permissions: HashMap<_, _> = self
            .from
            .permissions()
            .into_iter()
            .map(|permission| (permission.id(), permission))
            .collect();
        for permission in self.to.permissions() {
            let before = from_permissions.get(&permission.id()).copied();
            let route_before = permission
                .route()
                .and_then(|route| from_permissions.get(&route.pattern())?.route());
            let is_reported_elsewhere = match (permission, before) {
                // `interface` and `objects` report a removal once, as a breaking change.
                (
                    Permission::Route(_)
                    | Permission::Published(..)
                    | Permission::Export(..)
                    | Permission::Read(_),
                    None,
                ) if !self.finds_gains() => true,
                // A base posts to its registers whatever `movements` lists, so `odata` reports this.
                (Permission::Move(..), None) => [self.from, self.to]
                    .iter()
                    .all(|policy| policy.plan.data.as_ref().is_some_and(Data::is_on_odata)),
                // A tool that only follows its route is reported once, with the route.
                (Permission::Published(..), None) => route_before.is_none(),
                (Permission::Published(route, _), Some(before)) => before
                    .route()
                    .is_some_and(|before| before.pattern() == route.pattern()),
                _ => false,
            };
            if !is_reported_elsewhere {
                self.compare(before, permission, diff);
            }
        }
        if self.finds_gains() {
            let kept: HashSet<_> = served_routes(self.to.plan).map(Route::pattern).collect();
            for route in served_routes(self.from.plan) {
                if !kept.contains(&route.pattern()) {
                    self.compare_fallback_routes(route, diff);
                }
            }
        }
    }

    /// Compares one permission for every caller. `before` is `None` if the map `from` lacks it.
    fn compare(&self, before: Option<Permission<'a>>, after: Permission<'a>, diff: &mut Diff) {
        let holders: Vec<_> = self
            .to
            .minimal_claims(after)
            .iter()
            .filter_map(|claims| self.token_holder(claims))
            .collect();
        let mut gains_by_message = BTreeMap::<_, Vec<_>>::new();
        let mut allowed_in_both = Vec::new();
        let anonymous = &self.from.plan.anonymous.rights;
        let was_public = before.is_some_and(|before| self.from.decide(before, anonymous).is_ok());
        for caller in self.users.iter().chain(&holders) {
            if self.to.decide(after, &caller.to.rights).is_err() {
                continue;
            }
            let earlier_decision = match (before, &caller.from) {
                (Some(before), Some(earlier)) => Some(self.from.decide(before, &earlier.rights)),
                _ => None,
            };
            match earlier_decision {
                Some(Ok(())) => allowed_in_both.push(caller),
                // A new caller gains nothing from a permission that was already public.
                None if was_public => {}
                Some(Err(_)) | None => {
                    let refusal = earlier_decision.and_then(Result::err);
                    let message = self.describe_change(after, caller, refusal);
                    gains_by_message.entry(message).or_default().push(caller);
                }
            }
        }
        let subject = subject(after);
        let is_unused = gains_by_message.is_empty() && allowed_in_both.is_empty();
        for (message, callers) in gains_by_message {
            diff.add_for_callers(self.impact, &subject, message, caller_names(callers));
        }
        if let Some(before) = before
            && !allowed_in_both.is_empty()
        {
            let mut more_holders = self.holders_of_more_groups(before, after);
            more_holders.extend(self.excepted_holders(before, after));
            allowed_in_both.extend(&more_holders);
            let mut extent = ExtentComparison {
                from: self.from,
                to: self.to,
                impact: self.impact,
                subject: &subject,
                callers: &allowed_in_both,
                diff,
            };
            extent.compare(before, after);
        }
        let Some(empty_groups) = &self.empty_groups else {
            return;
        };
        for group in empty_groups.groups_that_gain(before, after) {
            diff.add(
                Impact::Review,
                &after.name(),
                format!("opened to `{group}`, which has no members"),
            );
        }
        if is_unused && let Some(before) = before {
            empty_groups.compare_extent(before, after, &subject, diff);
        }
    }

    /// Returns the outsider with these claims, or `None` if the map `to` has no such issuer.
    fn token_holder(&self, claims: &Claims) -> Option<CallerPair> {
        let before = self.from.token_holder(claims).map(Arc::new);
        let after = self.to.token_holder(claims)?.into();
        let mut holder = CallerPair::new(claims.holder_name(), before, after);
        holder.issuer = Some(claims.issuer);
        Some(holder)
    }

    /// Returns outsiders who have the permission under both maps and claim more groups than it
    /// needs. A template sees only the groups that the map gives for a claim, in the map's order.
    /// So a change to the declared or mapped groups can change what such an outsider gets.
    fn holders_of_more_groups(
        &self,
        before: Permission<'a>,
        after: Permission<'a>,
    ) -> Vec<CallerPair> {
        if (self.has_same_groups && self.changed_names.is_empty())
            || !self.to.plan.has_outsiders()
            || !after
                .route()
                .is_some_and(|route| route.depends_on(&CallerValue::Groups))
        {
            return Vec::new();
        }
        let mut holders = Vec::new();
        for (issuer, name) in &self.changed_names {
            for mut claims in self.to.minimal_claims(after) {
                if claims.issuer == *issuer {
                    claims.groups.push((*name).into());
                    holders.extend(self.token_holder(&claims));
                }
            }
        }
        // If any two groups have changed order, a holder of every group sees that change.
        for outsiders in self.to.plan.outsiders() {
            let issuer = outsiders.issuer;
            let mut all = self.to.minimal_claims(after).into_iter();
            if let Some(mut claims) = all.rfind(|claims| claims.issuer == issuer) {
                let earlier = self.from.plan.outsiders_of(issuer);
                let names = earlier
                    .into_iter()
                    .chain([outsiders])
                    .flat_map(Outsiders::names);
                claims.groups = names.map(str::to_owned).collect();
                let name = issuer.holder_with("every group");
                holders.extend(self.token_holder(&claims).map(|it| it.with_name(&name)));
            }
        }
        holders.retain(|holder| {
            self.to.decide(after, &holder.to.rights).is_ok()
                && holder.was_allowed(self.from, before)
        });
        holders
    }

    /// Returns outsiders who have the permission under both maps, and also claim a group that
    /// sees a hidden column under the map `to`.
    fn excepted_holders(&self, before: Permission<'a>, after: Permission<'a>) -> Vec<CallerPair> {
        let columns = after.hidden_columns().iter();
        let excepted = columns.flat_map(|column| &column.except);
        let groups: BTreeSet<_> = excepted.map(|group| &group.value).collect();
        let mut holders = Vec::new();
        for group in groups
            .into_iter()
            .filter_map(|name| self.to.plan.groups.id(name))
        {
            for claims in self.to.minimal_claims(after) {
                let outsiders = self.to.plan.outsiders_of(claims.issuer);
                let names = outsiders.and_then(|outsiders| outsiders.names_for(&[group]));
                for name in names.into_iter().flatten().map(str::to_owned) {
                    if !claims.groups.contains(&name) {
                        let mut claims = claims.clone();
                        claims.groups.push(name);
                        holders.extend(self.token_holder(&claims));
                    }
                }
            }
        }
        holders.retain(|holder| {
            self.to.decide(after, &holder.to.rights).is_ok()
                && holder.was_allowed(self.from, before)
        });
        holders
    }

    /// Describes a gain or a loss. `refusal` is how the map `from` refuses the caller.
    fn describe_change(
        &self,
        permission: Permission<'a>,
        caller: &CallerPair,
        refusal: Option<Failure>,
    ) -> String {
        let reason_refused = refusal.as_ref().map(reason_refused).unwrap_or_default();
        let reason_allowed = self.to.reason_allowed(permission, &caller.to.rights);
        let what = if permission.writes() && permission.route().is_some() {
            "a write, "
        } else {
            ""
        };
        match (self.finds_gains(), reason_refused.is_empty()) {
            (true, true) => format!("{what}gained ({reason_allowed})"),
            (true, false) => format!("{what}gained (no longer {reason_refused})"),
            (false, true) => "lost".into(),
            (false, false) => format!("lost (now {reason_refused})"),
        }
    }

    /// Compares a removed route with each route that now gets its requests. For example, without
    /// `GET /items/secret`, requests for that path go to `GET /items/{id}`.
    fn compare_fallback_routes(&self, removed: &'a Route, diff: &mut Diff) {
        let route_for = |plan: &'a Plan, path: &str| {
            let full_path = format!("{}{path}", plan.base_path);
            Some(plan.router.find(removed.method, &full_path)?.route)
        };
        let fallbacks: BTreeSet<_> = self
            .to
            .plan
            .routes
            .iter()
            .filter(|other| other.method == removed.method)
            .map(|other| common_path(&removed.path, &other.path))
            .filter(|path| route_for(self.from.plan, path) == Some(removed.id))
            .filter_map(|path| route_for(self.to.plan, &path))
            .filter(|id| !self.to.plan.route(*id).is(Builtin::Ready))
            .collect();
        for fallback in fallbacks.into_iter().map(|id| self.to.plan.route(id)) {
            let mut found = Diff::default();
            self.compare(
                Some(Permission::Route(removed)),
                Permission::Route(fallback),
                &mut found,
            );
            found
                .changes
                .retain(|change| change.impact == Impact::Widened);
            let message = format!("it now answers `{}`", removed.key);
            // A caller who could call both routes now gets this handler's response for a path that
            // the handler never received before.
            if found.changes.is_empty() {
                diff.add(Impact::Review, &fallback.key, &message);
            }
            for change in found.changes {
                diff.changes
                    .push(change.with_prefix(&format!("{message}: ")));
            }
        }
    }

    fn finds_gains(&self) -> bool {
        self.impact == Impact::Widened
    }
}

/// The built-in `GET /ready` is no permission, and only fills a path that the map leaves free.
fn served_routes(plan: &Plan) -> impl Iterator<Item = &Route> {
    plan.routes
        .iter()
        .filter(|route| route.is_served && !route.is(Builtin::Ready))
}

fn changed_names<'a>(from: &'a Plan, to: &'a Plan) -> Vec<(IssuerKind, &'a str)> {
    let mut changed = Vec::new();
    for after in to.outsiders() {
        let Some(before) = from.outsiders_of(after.issuer) else {
            continue;
        };
        let mut names = BTreeSet::from_iter([before.names(), after.names()].concat());
        names.retain(|name| !are_same_set(&before.groups_of(name), &after.groups_of(name)));
        changed.extend(names.into_iter().map(|name| (after.issuer, name)));
    }
    changed
}

fn group_names(plan: &Plan) -> impl Iterator<Item = &str> {
    plan.groups.ids().map(|id| plan.groups.name(id))
}

/// Returns a sample path that matches `pattern`. If any such path also matches `other`, then this
/// one does.
fn common_path(pattern: &str, other: &str) -> String {
    let fill_placeholders = |segment: &str| {
        segment
            .split(['{', '}'])
            .step_by(2)
            .collect::<Vec<_>>()
            .join("0")
    };
    let mut other_segments = other.split('/');
    let mut segments = Vec::new();
    for segment in pattern.split('/') {
        let is_placeholder = segment.starts_with('{') && segment.ends_with('}');
        let chosen = match other_segments.next() {
            Some(other_segment) if is_placeholder => other_segment,
            _ => segment,
        };
        segments.push(fill_placeholders(chosen));
    }
    segments.join("/")
}

/// Names the permission in a report. A published route is named together with its publication.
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
