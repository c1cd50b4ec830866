//! Checks `rights` and `diff` against the responses of a live server, under generated maps.
//!
//! Each map is the previous map with one edit. Set `LIVE_EDITS` to make more edits than the
//! default.

mod calls;
mod maps;

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use self::calls::{Observations, Verdict};
use self::maps::{GENES, READ_ONLY_GENE, USER_GENES, USERS};
use crate::jwt::Key;
use crate::support::{Client, Mock, Project, Server, respond};

const EDITS: usize = 24;
/// After this many edits the test starts again from a new map, so that it meets maps of every sort.
const EDITS_OF_ONE_MAP: usize = 6;
const JWT_GROUPS: [&[&str]; 2] = [&["A", "NATIVE_MCP_CLIENT"], &["B", "C"]];

struct Caller {
    name: String,
    client: Client,
    /// This is `None` unless the caller has a JWT.
    claimed_groups: Option<&'static [&'static str]>,
}

struct Gateway {
    server: Server,
    callers: Vec<Caller>,
    /// `rights` does not list stored tokens, so this client checks only `diff`.
    read_only_token: Client,
    _upstream: Mock,
}

/// Counts the cases on each side of each promise, to show that the generated maps cover both sides.
#[derive(Debug, Default)]
struct Tally {
    allowed: BTreeSet<String>,
    refused: BTreeSet<String>,
    gains: usize,
    passed_diffs: usize,
}

#[test]
fn rights_and_diff_agree_with_a_live_server() {
    let gateway = Gateway::start();
    let edits = std::env::var("LIVE_EDITS").map_or(EDITS, |edits| edits.parse().unwrap());
    let mut runner = TestRunner::deterministic();
    let mut tally = Tally::default();
    for _ in 0..edits / EDITS_OF_ONE_MAP {
        let mut genes = prop::collection::vec(any::<u8>(), GENES)
            .new_tree(&mut runner)
            .unwrap()
            .current();
        let mut old = maps::map(&genes);
        let mut before = gateway.check_rights(&old, &mut tally);
        // Every third edit is of a user, since that changes no route and so is the easiest to miss.
        let editable = [0..USER_GENES, 0..GENES, 0..GENES]
            .into_iter()
            .cycle()
            .take(EDITS_OF_ONE_MAP);
        for editable in editable.chain(std::iter::once(READ_ONLY_GENE..GENES)) {
            let mut new = old.clone();
            while new == old {
                let (gene, value) = (editable.clone(), any::<u8>())
                    .new_tree(&mut runner)
                    .unwrap()
                    .current();
                genes[gene] = value;
                new = maps::map(&genes);
            }
            let after = gateway.check_rights(&new, &mut tally);
            gateway.check_diff((&old, &before), (&new, &after), &mut tally);
            gateway.check_diff((&new, &after), (&old, &before), &mut tally);
            old = new;
            before = after;
        }
    }
    assert_eq!(
        tally.allowed, tally.refused,
        "each action must be both allowed and refused somewhere"
    );
    assert!(tally.gains > edits / 4, "{tally:?}");
    assert!(tally.passed_diffs > edits / 4, "{tally:?}");
}

impl Gateway {
    fn start() -> Self {
        // Like many services, this one returns everything when the filter is missing.
        let upstream = Mock::new(|request, socket| {
            let asked: Vec<_> = ["north", "south"]
                .into_iter()
                .filter(|name| request.target.contains(name))
                .collect();
            let regions = if asked.is_empty() {
                vec!["north", "south"]
            } else {
                asked
            };
            respond(
                socket,
                200,
                "",
                regions
                    .iter()
                    .map(|name| format!("mark_remote_{name} "))
                    .collect::<String>(),
            )
        });
        let key = Key::new("only");
        let project =
            Project::new("version: 1\nusers: { u0: {} }").with("keys.json", key.key_set());
        project.database().execute_batch(maps::TABLES).unwrap();
        let server = project
            .env("UPSTREAM", &format!("http://{}", upstream.address))
            .serve();

        let anyone = Caller {
            name: "anyone".into(),
            client: server.anonymous(),
            claimed_groups: None,
        };
        let users = USERS.map(|name| Caller {
            name: name.into(),
            client: server.bearer(name),
            claimed_groups: None,
        });
        let jwt_callers = JWT_GROUPS.map(|groups| {
            let claims = json!({ "sub": groups[0], "groups": groups, "region": "north", "depot": 1, "exp": u32::MAX });
            let client = server.bearer(&key.sign(claims));
            Caller { name: format!("jwt:{}", groups[0]), client, claimed_groups: Some(groups) }
        });
        let read_only_token = server.bearer(
            server
                .run(&["token", "create", "u0", "--read-only"])
                .stdout
                .trim(),
        );
        Self {
            callers: [anyone]
                .into_iter()
                .chain(users)
                .chain(jwt_callers)
                .collect(),
            read_only_token,
            server,
            _upstream: upstream,
        }
    }

    /// Serves the map, and checks each caller's responses against `rights`. Returns all that any
    /// caller could do or see.
    fn check_rights(&self, map: &Value, tally: &mut Tally) -> BTreeSet<String> {
        self.server
            .reload_map(&format!("{map}\n# {}", self.server.log().len()));
        // This leaves a record in the journal that belongs to none of the callers.
        self.server.bearer("witness").get("/witness");
        let rights = self.server.run(&["rights", "--format", "json"]).json();
        let mut all_grants = BTreeSet::new();
        for caller in &self.callers {
            let Observations { actions, grants } =
                calls::observe(&caller.client, &self.server, map);
            for (lines, verdict) in actions
                .into_iter()
                .filter(|(_, verdict)| *verdict != Verdict::Undecided)
            {
                let is_listed = lines.iter().all(|line| caller.is_allowed(&rights, line));
                assert_eq!(
                    is_listed,
                    verdict == Verdict::Allowed,
                    "{lines:?} for {}\n{map}\n{rights}",
                    caller.name
                );
                let seen = if is_listed {
                    &mut tally.allowed
                } else {
                    &mut tally.refused
                };
                seen.insert(lines.join(" and "));
            }
            all_grants.extend(
                grants
                    .iter()
                    .map(|grant| format!("{}: {grant}", caller.name)),
            );
        }
        let grants = calls::observe(&self.read_only_token, &self.server, map).grants;
        all_grants.extend(
            grants
                .iter()
                .map(|grant| format!("a read-only token: {grant}")),
        );
        all_grants
    }

    fn check_diff(
        &self,
        old: (&Value, &BTreeSet<String>),
        new: (&Value, &BTreeSet<String>),
        tally: &mut Tally,
    ) {
        self.server.write("old.yaml", old.0.to_string());
        self.server.write("new.yaml", new.0.to_string());
        let run = self.server.run(&[
            "diff",
            "old.yaml",
            "new.yaml",
            "--fail-on",
            "widened,review",
        ]);
        assert_eq!(run.stderr, "");
        let gained: Vec<_> = new.1.difference(old.1).collect();
        if !gained.is_empty() {
            assert_eq!(
                run.status, 1,
                "{gained:?}\n{}\n{}\n{}",
                old.0, new.0, run.stdout
            );
            tally.gains += 1;
        }
        tally.passed_diffs += usize::from(run.status == 0);
    }
}

impl Caller {
    fn is_allowed(&self, rights: &Value, line: &str) -> bool {
        let line = rights["rights"]
            .as_array()
            .unwrap()
            .iter()
            .find(|entry| entry["name"] == line);
        let allowed = line
            .into_iter()
            .flat_map(|line| line["allowed"].as_array().unwrap());
        allowed
            .map(|entry| entry["caller"].as_str().unwrap())
            .any(|name| self.is_called(name))
    }

    fn is_called(&self, name: &str) -> bool {
        match (self.claimed_groups, name.strip_prefix("a JWT with ")) {
            (Some(claimed), Some(needed)) => {
                needed.split(" and ").all(|group| claimed.contains(&group))
            }
            (Some(_), None) => name == "any JWT",
            (None, _) => name == self.name,
        }
    }
}
