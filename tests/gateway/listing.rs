//! Tests that a tool is listed exactly when calling it passes the access checks, and that REST
//! agrees.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Map, Value, json};

use crate::support::{Client, Project};

const GROUPS: [&str; 3] = ["A", "B", "C"];
const PROFILES: [&str; 3] = ["user", "admin", "export_functions"];

#[derive(Clone, Debug)]
struct User {
    groups: Vec<&'static str>,
    read_only: bool,
    has_region: bool,
}

#[derive(Clone, Debug)]
struct Route {
    method: &'static str,
    is_read_only: bool,
    /// A route with neither groups nor a profile is public.
    groups: Vec<&'static str>,
    profile: Option<&'static str>,
    needs_region: bool,
}

#[derive(Clone, Debug)]
struct Policy {
    read_only: bool,
    profiles: [Vec<&'static str>; 3],
    users: Vec<User>,
    routes: Vec<Route>,
}

fn policies() -> impl Strategy<Value = Policy> {
    let user = (subsequence(&GROUPS, 0..=3), any::<bool>(), any::<bool>()).prop_map(
        |(groups, read_only, has_region)| User {
            groups,
            read_only,
            has_region,
        },
    );
    let route = (
        select(&["GET", "POST", "DELETE"]),
        prop::bool::weighted(0.2),
        subsequence(&["A", "B", "C", "AUTHENTICATED"], 0..=2),
        prop::option::weighted(0.3, select(&PROFILES)),
        prop::bool::weighted(0.3),
    )
        .prop_map(|(method, is_read_only, groups, profile, wants_region)| {
            let needs_region = wants_region && (profile.is_some() || !groups.is_empty());
            Route {
                method,
                is_read_only,
                groups,
                profile,
                needs_region,
            }
        });
    let profiles = prop::array::uniform3(subsequence(&PROFILES, 0..=2));
    (
        any::<bool>(),
        profiles,
        prop::collection::vec(user, 1..=4),
        prop::collection::vec(route, 1..=8),
    )
        .prop_map(|(read_only, profiles, users, routes)| Policy {
            read_only,
            profiles,
            users,
            routes,
        })
}

impl Policy {
    fn to_map(&self, case: usize) -> Value {
        let groups: Map<_, _> = GROUPS
            .iter()
            .zip(&self.profiles)
            .map(|(name, granted)| (name.to_string(), json!({ "profiles": granted })))
            .collect();
        let mut map = json!({
            "version": 1,
            "project": { "name": format!("case {case}") },
            "mcp": { "enabled": true, "read_only": self.read_only, "builtin_tools": false },
            "groups": groups,
            "routes": { "POST /mcp": { "public": true } },
        });
        for (index, user) in self.users.iter().enumerate() {
            let attrs = if user.has_region {
                json!({ "region": "EU" })
            } else {
                json!({})
            };
            map["users"][format!("u{index}")] = json!({ "groups": user.groups, "token": format!("u{index}"), "read_only": user.read_only, "attrs": attrs });
        }
        for (index, route) in self.routes.iter().enumerate() {
            let code = format!("t{index}");
            let mut written = json!({ "type": "mcp", "mcp": { "code": code, "description": "d" }, "respond": { "text": "ran" } });
            let keys = [
                ("public", json!(true), route.is_public()),
                ("groups", json!(route.groups), !route.groups.is_empty()),
                ("profile", json!(route.profile), route.profile.is_some()),
                ("read_only", json!(true), route.is_read_only),
                (
                    "params",
                    json!({ "region": { "from": "caller.region" } }),
                    route.needs_region,
                ),
            ];
            for (key, value, _) in keys.into_iter().filter(|(_, _, is_given)| *is_given) {
                written[key] = value;
            }
            map["routes"][format!("{} /{code}", route.method)] = written;
        }
        map
    }

    /// Applies the rule as the reference states it. This shares no code with the product.
    fn expected_status(&self, user: Option<&User>, route: &Route) -> u16 {
        let writes = route.method != "GET" && !route.is_read_only;
        let Some(user) = user else {
            return match route.is_public() {
                false => 401,
                true if writes && self.read_only => 403,
                true => 200,
            };
        };
        let granted = |wanted| {
            GROUPS
                .iter()
                .zip(&self.profiles)
                .any(|(group, granted)| user.groups.contains(group) && granted.contains(&wanted))
        };
        let allowed = (route.groups.is_empty()
            || route
                .groups
                .iter()
                .any(|group| *group == "AUTHENTICATED" || user.groups.contains(group)))
            && route
                .profile
                .is_none_or(|profile| granted(profile) || (profile == "user" && granted("admin")))
            && (user.has_region || !route.needs_region)
            && !(writes && (self.read_only || user.read_only));
        if allowed { 200 } else { 403 }
    }
}

impl Route {
    fn is_public(&self) -> bool {
        self.groups.is_empty() && self.profile.is_none()
    }
}

#[test]
fn listing_calling_and_rest_agree_with_the_rule() {
    let server = Project::new("version: 1").serve();
    let cases = Cell::new(0);
    let allowed = Cell::new(0);
    let refused = Cell::new(0);
    let config = Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..Config::default()
    };
    let check = |policy: Policy| {
        cases.set(cases.get() + 1);
        server.reload_map(&policy.to_map(cases.get()).to_string());
        let users = policy
            .users
            .iter()
            .enumerate()
            .map(|(index, user)| (server.bearer(&format!("u{index}")), Some(user)));
        let callers: Vec<(Client, _)> = users.chain([(server.anonymous(), None)]).collect();
        for (client, user) in callers {
            let listed = client.tool_names();
            for (index, route) in policy.routes.iter().enumerate() {
                let code = format!("t{index}");
                let expected = policy.expected_status(user, route);
                prop_assert_eq!(
                    client.send(route.method, &format!("/{code}"), "").status,
                    expected
                );
                prop_assert_eq!(listed.contains(&code), expected == 200);
                prop_assert_eq!(
                    client.call(&code, json!({})).text() == "ran",
                    expected == 200
                );
                (if expected == 200 { &allowed } else { &refused }).update(|count| count + 1);
            }
        }
        Ok(())
    };
    TestRunner::new(config).run(&policies(), check).unwrap();
    assert!(allowed.get() > 100, "the maps must exercise both outcomes");
    assert!(refused.get() > 100, "the maps must exercise both outcomes");
}
