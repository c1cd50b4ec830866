//! Tests the SQLite function `casefold`, in every place where a map's SQL runs.

use serde_json::json;

use crate::support::{HEAD, Project, serve_routes};

const TEAS: &str = "
CREATE TABLE teas (name TEXT);
CREATE INDEX folded ON teas (casefold(name));
INSERT INTO teas VALUES ('Чай'), ('Éclair'), ('Straße'), (NULL);
";

const ROUTES: &str = "
  GET /find:
    <<: *tool
    mcp: { code: find, description: Finds a tea by its name }
    params: { name: string }
    sql: { query: 'SELECT name FROM teas WHERE casefold(name) = casefold(:name)' }
";

fn project() -> Project {
    Project::new(&format!("{HEAD}routes:{ROUTES}")).with("data.sql", TEAS)
}

#[test]
fn text_is_found_in_any_case_and_language() {
    let (_server, agent) = serve_routes(TEAS, ROUTES);
    for (asked, name) in [("чАЙ", "Чай"), ("éclair", "Éclair"), ("STRASSE", "Straße")] {
        let found = agent.call("find", json!({ "name": asked })).json();
        assert_eq!(found["rows"], json!([{ "name": name }]));
    }
}

#[test]
fn other_values_and_like_stay_as_they_are() {
    let routes = r#"
  GET /values:
    <<: *tool
    mcp: { code: values, description: Folds values that are not plain text }
    sql:
      result: row
      query: >
        SELECT casefold(NULL) AS absent, casefold(7) AS number, casefold(x'41') AS bytes,
          casefold(CAST(x'41ff' AS text)) AS broken, 'Чай' LIKE 'чай' AS alike
"#;
    let (_server, agent) = serve_routes("", routes);
    assert_eq!(
        agent.call("values", json!({})).json(),
        json!({ "absent": null, "number": 7, "bytes": "QQ==", "broken": "a\u{fffd}", "alike": 0 })
    );
}

#[test]
fn lint_and_test_have_the_function() {
    let tests = "
tests:
  from the script: &find
    as: agent
    call: find
    args: { name: чай }
    result: { rows: [{ name: Чай }] }
  from a copy:
    <<: *find
    data: { db: { copy: data.db } }
";
    let project = project().with("routes.test.yaml", tests);
    let call: &[&str] = &["call", "find", "--as", "agent"];
    for command in [call, &["lint", "--connect"], &["test"]] {
        let run = project.run(command);
        assert_eq!(run.status, 0, "{command:?}: {}{}", run.stdout, run.stderr);
    }
}
