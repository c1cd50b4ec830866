//! Tests what a reload keeps of the passwords that were checked, and many checks at once.

use std::collections::BTreeSet;

use crate::support::{Project, Server};

fn hash_of(password: &str) -> String {
    let hashed = Project::empty().run_with_input(&["password"], password);
    hashed.stdout.trim().into()
}

fn map(users: impl IntoIterator<Item = String>) -> String {
    let head = "
version: 1
groups: { STAFF: {} }
routes:
  GET /staff: { groups: [STAFF], respond: { text: ok } }
users:
  other: { token: other, groups: [STAFF] }
";
    head.to_owned() + &String::from_iter(users)
}

fn user(name: &str, hash: &str) -> String {
    format!("  {name}: {{ password: '{hash}', groups: [STAFF] }}\n")
}

/// Sends one request for each name, all at once.
fn statuses(server: &Server, names: &[String]) -> BTreeSet<u16> {
    let start = std::sync::Barrier::new(names.len());
    let call = |name: &String| {
        let client = server.basic(name, "right");
        start.wait();
        client.get("/staff").status
    };
    std::thread::scope(|threads| {
        let calls = Vec::from_iter(names.iter().map(|name| threads.spawn(|| call(name))));
        calls.into_iter().map(|call| call.join().unwrap()).collect()
    })
}

#[test]
fn checked_passwords_survive_a_reload() {
    let hash = hash_of("right");
    let names = Vec::from_iter((0..80).map(|number| format!("u{number}")));
    let map = map(names.iter().map(|name| user(name, &hash)));
    let server = Project::new(&map).serve();
    for name in &names {
        assert_eq!(server.basic(name, "right").get("/staff").status, 200);
    }
    server.reload_map(&format!("{map}# saved"));
    assert_eq!(statuses(&server, &names), BTreeSet::from([200]));
}

#[test]
fn many_callers_with_one_right_password_share_its_check() {
    let server = Project::new(&map([user("ann", &hash_of("right"))])).serve();
    let names = vec!["ann".to_owned(); 150];
    assert_eq!(statuses(&server, &names), BTreeSet::from([200]));
}

#[test]
fn a_checked_password_gives_only_what_the_new_map_allows() {
    let ann = user("ann", &hash_of("right"));
    let server = Project::new(&map([ann.clone()])).serve();
    let status = || server.basic("ann", "right").get("/staff").status;
    for (changed, expected) in [
        (user("ann", &hash_of("another")), 401),
        (ann.replace("[STAFF]", "[]"), 403),
        (ann.replace("ann:", "bob:"), 401),
    ] {
        assert_eq!(status(), 200);
        server.reload_map(&map([changed]));
        assert_eq!(status(), expected);
        server.reload_map(&map([ann.clone()]));
    }
}
