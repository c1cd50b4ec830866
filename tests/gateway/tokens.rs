//! Tests stored tokens, and the limit on password guesses.

use serde_json::json;

use crate::support::{HEAD, NOTES, Project, eventually, serve_routes};

const ROUTES: &str =
    "\n  POST /notes: { <<: *tool, sql: { query: DELETE FROM notes WHERE id = 9 } }";

pub fn create(project: &Project, flags: &[&str]) -> String {
    let run = project.run(&[&["token", "create", "agent"], flags].concat());
    assert_eq!(run.status, 0, "{}", run.stderr);
    assert_eq!(run.stdout.lines().count(), 1, "{}", run.stderr);
    run.stdout.trim().into()
}

pub fn revoke_first(project: &Project) {
    let listed = project.run(&["token", "list", "--json"]).json();
    assert_eq!(listed[0]["user"], "agent");
    assert_eq!(
        project
            .run(&["token", "revoke", listed[0]["id"].as_str().unwrap()])
            .status,
        0
    );
}

#[test]
fn a_token_works_until_it_is_revoked_or_expires() {
    let (server, _) = serve_routes(NOTES, ROUTES);
    let write = |token: &str| server.bearer(token).post("/notes", json!({})).status;
    let [full, reading, brief] =
        [&[][..], &["--read-only"], &["--expires", "1s"]].map(|flags| create(&server, flags));
    assert_eq!(
        [write(&full), write(&reading), write("rg_made_up")],
        [200, 403, 401]
    );
    // The brief token may expire before its first use, so another one shows that a token with an
    // expiry works at all.
    assert_eq!(write(&create(&server, &["--expires", "1h"])), 200);
    eventually("the expiry", || (write(&brief) == 401).then_some(()));

    server.refuse_reload(|project| project.write("routes.yaml", format!("{HEAD}oops: 1")));
    revoke_first(&server);
    eventually("the revocation", || (write(&full) == 401).then_some(()));
    assert_eq!(server.run(&["token", "revoke", "nothing"]).status, 1);

    server.reload_map(&HEAD.replace("agent: {", "other: {"));
    server
        .bearer(&reading)
        .get("/up")
        .fails(401, "UNAUTHORIZED");
    assert!(
        server
            .run(&["token", "create", "agent"])
            .stderr
            .contains("no user `agent`")
    );
}

#[test]
fn state_can_be_kept_in_another_folder() {
    let project = Project::new(HEAD).with("data.sql", NOTES);
    create(&project, &["--state", "elsewhere"]);
    assert!(project.path("elsewhere/state.db").exists());
    create(&project, &[]);
    assert_eq!(
        project
            .run(&["token", "list", "--json"])
            .json()
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn a_state_of_a_newer_format_is_left_untouched() {
    let project = Project::new(HEAD).with("data.sql", NOTES);
    create(&project, &[]);
    project
        .state()
        .execute_batch("PRAGMA user_version = 99")
        .unwrap();
    let bytes = || std::fs::read(project.path(".routegate/state.db")).unwrap();
    let before = bytes();
    for command in [
        &["serve", "--listen", "127.0.0.1:0"][..],
        &["token", "create", "agent"],
        &["journal"],
    ] {
        let run = project.run(command);
        assert_eq!(run.status, 1, "{}", run.stderr);
        assert!(run.stderr.contains("it has format 99"), "{}", run.stderr);
    }
    assert_eq!(bytes(), before);
}

/// The dump is of format 1 as it was first released. It must never be regenerated.
#[test]
fn a_state_of_format_1_keeps_its_journal_and_tokens() {
    let project = Project::new(&format!("{HEAD}routes:{ROUTES}"))
        .with("data.sql", NOTES)
        .with(".routegate/.keep", "");
    project
        .state()
        .execute_batch(include_str!("../state/format_1.sql"))
        .unwrap();
    assert_eq!(project.journal(&[])[0]["arguments"], json!({ "id": 7 }));
    let server = project.serve();
    assert_eq!(
        ["rg_kept", "rg_revoked"].map(|token| server.bearer(token).get("/up").status),
        [200, 401]
    );
}

#[test]
fn wrong_passwords_are_slowed_for_that_name_alone() {
    let server =
        Project::new("version: 1\nusers: { anna: { password: a }, boris: { password: b } }")
            .serve();
    let statuses: Vec<_> = (0..30)
        .map(|guess| server.basic("anna", &guess.to_string()).get("/up").status)
        .collect();
    assert_eq!(statuses[..10], [401; 10], "{statuses:?}");
    assert!(
        statuses.iter().filter(|status| **status == 429).count() > 15,
        "{statuses:?}"
    );
    assert!(
        server
            .basic("anna", "a")
            .get("/up")
            .header("retry-after")
            .is_some()
    );
    assert_eq!(server.basic("boris", "b").get("/up").status, 200);
}

#[test]
fn parallel_sign_ins_count_each_different_password_once() {
    let hash = Project::empty()
        .run_with_input(&["password"], "right\n")
        .stdout;
    let server = Project::new(&format!(
        "version: 1\nusers: {{ anna: {{ password: '{}' }} }}",
        hash.trim()
    ))
    .serve();
    let count_at_once = |password: fn(usize) -> String, status| {
        let clients = (0..30).map(|number| server.basic("anna", &password(number)));
        let calls: Vec<_> = clients
            .map(|client| std::thread::spawn(move || client.get("/up").status))
            .collect();
        calls
            .into_iter()
            .map(|call| call.join().unwrap())
            .filter(|actual| *actual == status)
            .count()
    };
    assert_eq!(count_at_once(|_| "right".into(), 200), 30);
    // The gateway allows one more guess every six seconds.
    assert!((10..=11).contains(&count_at_once(|number| number.to_string(), 401)));
}
