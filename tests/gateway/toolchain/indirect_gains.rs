//! Tests edits that widen a map indirectly, and secrets that a command for reviewers must not
//! print.

use crate::support::Project;

const HEAD: &str = "version: 1
mcp: { enabled: true, read_only: false }
groups: { A: {}, S: { profiles: [user] } }
users: { sam: { groups: [S], attrs: { region: EU } } }
sources: { db: { sqlite: a.db }, api: { http: 'http://127.0.0.1:1' } }
";

#[track_caller]
fn assert_widens(old: &str, before: &str, after: &str, words: &str) {
    let old = format!("{HEAD}{old}");
    let project = Project::new(&old.replace(before, after)).with("old.yaml", old);
    let run = project.run(&["diff", "old.yaml", "routes.yaml", "--fail-on", "widened"]);
    assert_eq!(run.status, 1, "{}{}", run.stdout, run.stderr);
    assert!(run.stdout.contains(words), "{}{}", run.stdout, run.stderr);
}

#[test]
fn a_dropped_filter_is_a_gain_whatever_else_reads_the_caller() {
    let greeting = "routes:
  GET /a: { groups: [S], params: { me: { from: caller.name } }, sql: { query: SELECT 1 WHERE o = :me }, respond: { text: '{{ caller.name }} {{ args.me }}' } }";
    assert_widens(greeting, " WHERE o = :me", "", "no longer only where `me`");
    let cased = "params: { Me: { from: caller.name }, me: string }, sql: { query: 'SELECT :Me WHERE o = :me' }";
    assert_widens(
        greeting,
        "params: { me: { from: caller.name } }, sql: { query: SELECT 1 WHERE o = :me }",
        cased,
        "no longer only where `me`",
    );
    let upstream = "routes:
  GET /a: { groups: [S], http: { query: { region: '{{ caller.region }}' }, headers: { X-Audit: 'in {{ caller.region }}' } } }";
    assert_widens(
        upstream,
        "query: { region: '{{ caller.region }}' }, ",
        "",
        "no longer only where `region`",
    );
    assert_widens(upstream, "region: EU", "region: US", "rows gained");
}

#[test]
fn requests_that_fall_to_an_overlapping_route_are_a_gain() {
    let guard = "\n  GET /admin/{page}: { groups: [A], respond: { text: a } }";
    assert_widens(
        &format!(
            "routes:{guard}\n  GET /{{tenant}}/orders: {{ groups: [S], respond: {{ text: b }} }}"
        ),
        guard,
        "",
        "it now answers",
    );
}

#[test]
fn a_column_that_only_a_write_shows_is_a_gain() {
    let off = [
        "query",
        "getObject",
        "listObjectHistory",
        "getMetadata",
        "listMetadata",
    ]
    .map(|tool| format!("  POST /data/{tool}: {{ enabled: false }}\n"));
    let data = format!(
        "data: {{ read: [S], write: [S], objects: {{ Catalog.C: {{ table: c, hide: [card] }} }} }}\nroutes:\n{}",
        off.concat()
    );
    assert_widens(&data, ", hide: [card]", "", "`card` is no longer hidden");
}

#[test]
fn an_admins_powers_in_the_console_are_gains_of_their_own() {
    assert_widens(
        "routes: { GET /metrics: { enabled: false } }",
        "profiles: [user]",
        "profiles: [admin]",
        "making tokens",
    );
}

#[test]
fn a_new_signing_key_and_a_moved_database_are_reported() {
    let map = "version: 1\nauth: { jwt: { issuer: 'https://id.example', audience: 'https://gw.example', jwks_file: keys.json } }\n";
    let source = "sources: { db: { sqlite: a.db } }";
    let project = Project::empty()
        .with("old/routes.yaml", format!("{map}{source}"))
        .with("old/keys.json", r#"{"keys":[{"kid":"a"}]}"#)
        .with("new/routes.yaml", format!("{map}include: [sub/more.yaml]"))
        .with("new/sub/more.yaml", source)
        .with("new/keys.json", r#"{"keys":[{"kid":"a"},{"kid":"b"}]}"#);
    let report = |old: &str| project.run(&["diff", old, "new/routes.yaml"]).stdout;
    assert!(
        ["a new key", "source db"]
            .iter()
            .all(|words| report("old/routes.yaml").contains(words)),
        "{}",
        report("old/routes.yaml")
    );
    assert!(report("./new/routes.yaml").starts_with("No change"));
}

#[test]
fn a_dry_run_and_a_failed_test_print_no_credential() {
    let map = "version: 1
mcp: { enabled: true, read_only: false }
users: { sam: { groups: [NATIVE_MCP_CLIENT] } }
sources: { api: { http: 'http://127.0.0.1:1/bot${BOT}?appid=${APP}', headers: { Authorization: Bearer hush-1 } } }
routes:
  POST /a:
    { type: mcp, groups: [AUTHENTICATED], mcp: { code: a, description: d }, params: { pin: { type: string, secret: true } },
      http: { path: '/a?token=hush-2', headers: { X-Pin: '{{ args.pin | escape }}!' } } }";
    let tests = "upstream: { POST /a: { json: 1 } }\ntests: { a: { as: sam, call: a, args: { pin: x }, sent: { headers: { authorization: other } } } }";
    let project = Project::new(map)
        .with("routes.test.yaml", tests)
        .env("BOT", "hush-3")
        .env("APP", "hush-4");
    for (command, words) in [
        (
            &["call", "a", r#"{"pin":"hush&5"}"#, "--dry-run"][..],
            "POST http",
        ),
        (&["test"], "Bearer ***"),
    ] {
        let run = project.run(command);
        let printed = run.stdout + &run.stderr;
        assert!(printed.contains(words), "{printed}");
        assert!(!printed.contains("hush"), "{printed}");
    }
}

fn count_diagnostics(rest: &str, rule: &str) -> usize {
    Project::new(&format!("version: 1\n{rest}"))
        .diagnostics()
        .iter()
        .filter(|found| found["rule"] == rule)
        .count()
}

#[test]
fn lint_finds_a_credential_beside_a_variable() {
    let map = "sources:
  a: { postgres: 'postgres://u:hunter2@${HOST}/db' }
  b: { postgres: 'postgres://u:${PASSWORD}@${HOST}:${PORT}/db' }
  c: { http: 'http://h', headers: { X-Key: '${K:-live}', X-Token: '${T:-}' } }
routes:
  GET /a: { public: true, http: { headers: { X-Api-Key: live } } }
  GET /b: { public: true, http: { path: '/b?author=me' } }";
    assert_eq!(count_diagnostics(map, "literal-secret"), 3);
}

#[test]
fn lint_accepts_a_template_that_guards_its_names() {
    let guarded = "routes:
  GET /a: { public: true, respond: { text: '{% if 1 %}{% set q = 1 %}{% endif %}{{ q }} {{ caller.nick | default(1) }} {{ caller.age }}' } }";
    assert_eq!(count_diagnostics(guarded, "unknown-template-name"), 1);
}

#[test]
fn connect_lets_no_init_script_reach_another_database() {
    let project = Project::new("version: 1\nsources: { db: { sqlite: new.db, init: init.sql } }");
    project
        .database()
        .execute_batch("CREATE TABLE t (a)")
        .unwrap();
    project.write(
        "init.sql",
        format!(
            "ATTACH '{}' AS real; INSERT INTO real.t VALUES (1)",
            project.path("data.db").display()
        ),
    );
    assert_eq!(project.run(&["lint", "--connect"]).status, 1);
    assert_eq!(project.count("t"), 0);
}
