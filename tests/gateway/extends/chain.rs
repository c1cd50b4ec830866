//! The files of a chain: their order, their paths, and the commands that follow them.

use serde_json::json;

use super::{NONE, changes, findings, layered, merged};
use crate::support::{Mock, Project};

const OPEN: &str = "routes:\n  GET /a: { public: true, respond: { text: base } }\n";

#[test]
fn later_bases_win() {
    let project = Project::new("version: 1\nextends: [one.yaml, two.yaml]\nmcp: { path: /top }")
        .with(
            "one.yaml",
            "mcp: { path: /one, server_name: one, instructions: one }",
        )
        .with("two.yaml", "mcp: { path: /two, server_name: two }");
    assert_eq!(
        merged(&project)["mcp"],
        json!({ "path": "/top", "server_name": "two", "instructions": "one" })
    );
}

#[test]
fn a_shared_base_does_not_undo_an_earlier_restriction() {
    let project = Project::new("version: 1\nextends: [one.yaml, sub/two.yaml]")
        .with("base.yaml", OPEN)
        .with(
            "one.yaml",
            "extends: base.yaml\nroutes: { GET /a: { profile: admin } }",
        )
        .with(
            "sub/two.yaml",
            "extends: ../base.yaml\nroutes: { GET /a: { cache: 1s } }",
        );
    assert_eq!(
        merged(&project)["routes"]["GET /a"],
        json!({ "respond": { "text": "base" }, "profile": "admin", "cache": "1s" })
    );
}

#[test]
fn two_maps_may_remove_the_same_route() {
    let removal = "extends: base.yaml\nroutes: { GET /a: null }";
    let project = Project::new("version: 1\nextends: [one.yaml, two.yaml]")
        .with("base.yaml", OPEN)
        .with("one.yaml", removal)
        .with("two.yaml", removal);
    assert_eq!(findings(&project), NONE);
}

#[test]
fn a_base_that_cannot_win_is_reported() {
    let project = Project::new("version: 1\nextends: [one.yaml, base.yaml]")
        .with("base.yaml", OPEN)
        .with("one.yaml", "extends: base.yaml");
    assert_eq!(findings(&project), ["routes.yaml:2 ignored-override"]);
}

/// There are 2^60 ways down this ladder, so the test ends only if each file is read once.
#[test]
fn a_ladder_of_diamonds_loads() {
    let project = Project::new("version: 1\nextends: [a/0.yaml, b/0.yaml]");
    for step in 0..60 {
        let text = format!("extends: [../a/{0}.yaml, ../b/{0}.yaml]", step + 1);
        project.write(&format!("a/{step}.yaml"), &text);
        project.write(&format!("b/{step}.yaml"), &text);
    }
    project.write("a/60.yaml", OPEN);
    project.write("b/60.yaml", "# Nothing yet.");
    assert_eq!(merged(&project)["routes"]["GET /a"]["public"], true);
}

#[test]
fn a_base_that_cannot_be_used_is_the_only_error() {
    let edit = "routes: { GET /a: { cache: 1s } }";
    for (base, expected) in [
        ("extends: routes.yaml", "base.yaml:1 circular-extends"),
        (
            "extends: ./sub/../base.yaml",
            "base.yaml:1 circular-extends",
        ),
        ("extends: missing.yaml", "base.yaml:1 unreadable-file"),
        ("extends: [{ a: b }]", "base.yaml:1 wrong-type"),
        ("include: missing.yaml", "base.yaml:1 unreadable-file"),
        ("", "base.yaml:1 empty-file"),
        ("a: b: c", "base.yaml:1 syntax"),
    ] {
        let project = layered(base, edit).with("sub/file", "");
        assert_eq!(findings(&project), [expected], "{base}");
    }
}

#[test]
fn an_included_file_belongs_to_the_map_that_includes_it() {
    let project = layered("include: parts/a.yaml", "include: [parts/*.yaml]")
        .with("parts/a.yaml", OPEN)
        .with("parts/b.yaml", "routes: { GET /a: { profile: admin } }");
    assert_eq!(
        merged(&project)["routes"]["GET /a"],
        json!({ "respond": { "text": "base" }, "profile": "admin" })
    );
}

/// Returns a project whose base is in `vendor/`. Most files have a namesake beside the root map.
pub fn in_two_folders(upstream: &str) -> Project {
    let top = "version: 1
extends: vendor/base.yaml
mcp: { license: { active: true } }
sources:
  db: { init: data.sql }
  crm: { headers: { X-Top: '${file:key}' } }
routes:
  GET /sql: { cache: 1s }
  GET /top: { public: true, respond: { template: page.txt } }";
    let base = format!(
        "include: more/routes.yaml
mcp: {{ enabled: true, license: {{ file: license.key }} }}
sources:
  db: {{ sqlite: data.db }}
  crm: {{ http: 'http://{upstream}', headers: {{ X-Base: '${{file:key}}' }} }}
routes:
  GET /sql: {{ public: true, sql: {{ file: query.sql, result: row }} }}
  GET /file: {{ public: true, respond: {{ file: file.txt }} }}
  GET /crm: {{ public: true, http: {{}} }}"
    );
    Project::new(top)
        .with("vendor/base.yaml", base)
        .with(
            "vendor/more/routes.yaml",
            "routes: { GET /template: { public: true, respond: { template: page.txt } } }",
        )
        .with("data.sql", "CREATE TABLE t AS SELECT 'top' AS seed")
        .with("vendor/query.sql", "SELECT seed FROM t")
        .with("vendor/file.txt", "base")
        .with("vendor/license.key", "valid")
        .with("key", "top-key")
        .with("vendor/key", "base-key")
        .with("templates/page.txt", "top")
        .with("templates/part.txt", "top")
        .with("vendor/templates/page.txt", "{% include 'part.txt' %}")
        .with("vendor/templates/part.txt", "base")
}

#[test]
fn a_path_is_relative_to_the_file_that_holds_it() {
    let mock = Mock::always_ok();
    let server = in_two_folders(&mock.address.to_string()).serve();
    let client = server.anonymous();
    assert_eq!(
        ["/sql", "/file", "/template", "/top"].map(|path| client.get(path).text),
        [r#"{"seed":"top"}"#, "base", "base", "top"]
    );
    assert!(server.path("vendor/data.db").exists());
    assert_eq!(client.get("/up/mcp").status, 200);
    client.get("/crm");
    let sent = mock.take_one();
    assert_eq!(
        ["x-base", "x-top"].map(|name| sent.header(name)),
        [Some("base-key"), Some("top-key")]
    );
}

#[test]
fn a_change_anywhere_in_the_chain_reloads() {
    let server = layered(
        "extends: deep/lowest.yaml",
        "routes: { GET /a: { type: api } }",
    )
    .with("deep/lowest.yaml", OPEN)
    .serve();
    server.reload(|project| project.write("deep/lowest.yaml", OPEN.replace("base", "new")));
    assert_eq!(server.anonymous().get("/a").text, "new");
    server.refuse_reload(|project| project.write("deep/lowest.yaml", OPEN.replace("/a", "/b")));
    assert_eq!(server.anonymous().get("/a").text, "new");
}

#[test]
fn rights_and_diff_and_test_follow_the_chain() {
    let base = format!("version: 1\nusers: {{ ann: {{ token: '${{ANN}}' }} }}\n{OPEN}");
    let project = layered(&base, "routes: { GET /a: { groups: [AUTHENTICATED] } }")
        .with(
            "whole.yaml",
            base.replace("public: true", "groups: [AUTHENTICATED]"),
        )
        .with(
            "routes.test.yaml",
            "tests:
  ann may: { as: ann, call: GET /a, contains: base }
  others may not: { call: GET /a, expect: 401 }",
        );
    assert_eq!(
        changes(&project, "routes.yaml", "base.yaml"),
        ["widened GET /a"]
    );
    assert_eq!(
        project.run(&["rights"]).stdout,
        project.run(&["rights", "-c", "whole.yaml"]).stdout
    );
    assert!(
        project
            .run(&["test"])
            .stdout
            .ends_with("2 passed, 0 failed.\n")
    );
}

const WITH_PATHS: &str = "version: 1
mcp: { license: { active: true, file: licence } }
users: { ann: { token: '${file:ann.token}' } }
sources:
  db: { sqlite: a.db }
  other: { sqlite: '${NAME}.db' }
  crm: { http: 'https://crm.invalid', headers: { X-Key: '${file:key}' } }";

#[test]
fn diff_knows_one_file_from_two_folders() {
    let project =
        Project::new("version: 1\nextends: sub/base.yaml").with("sub/base.yaml", WITH_PATHS);
    let absolute = project.path("sub/base.yaml");
    for base in ["sub/base.yaml", absolute.to_str().unwrap()] {
        assert_eq!(changes(&project, base, "routes.yaml"), NONE);
    }
}

#[test]
fn diff_takes_one_relative_path_in_two_checkouts_for_the_same() {
    let project = Project::new(WITH_PATHS).with("old/routes.yaml", WITH_PATHS);
    assert_eq!(changes(&project, "old/routes.yaml", "routes.yaml"), NONE);
    project.write(
        "routes.yaml",
        WITH_PATHS.replace("ann.token", "new/ann.token"),
    );
    assert_eq!(
        changes(&project, "old/routes.yaml", "routes.yaml"),
        ["widened user ann"]
    );
}

#[test]
fn diff_tells_two_absolute_paths_apart() {
    let project = Project::empty();
    let [old, new] = ["old", "new"].map(|folder| {
        let path = |name| {
            project
                .path(&format!("{folder}/{name}"))
                .display()
                .to_string()
        };
        let (token, database) = (path("ann.token"), path("a.db"));
        let map = WITH_PATHS
            .replace("ann.token", &token)
            .replace("a.db", &database);
        project.write(&format!("{folder}/routes.yaml"), map);
        path("routes.yaml")
    });
    assert_eq!(
        changes(&project, &old, &new),
        ["widened user ann", "review source db"]
    );
}
