//! Tests the data that the console's pages get from the server.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use super::{MAP, call, column, run_task, shop};
use crate::support::{Database, Engine, Project, free_port, own_file};

#[test]
fn a_token_is_shown_once_and_works_until_it_is_revoked() {
    let server = shop().serve();
    let olga = server.bearer("olga");
    run_task(&olga, "create_token", json!({ "user": "nobody" })).fails(400, "INVALID_ARGUMENT");
    run_task(
        &olga,
        "create_token",
        json!({ "user": "clerk", "expires": "soon" }),
    )
    .fails(400, "INVALID_ARGUMENT");
    let created = run_task(
        &olga,
        "create_token",
        json!({ "user": "clerk", "expires": "1d", "read_only": true }),
    )
    .json();
    let token = created["token"].as_str().unwrap();
    assert_eq!(
        run_task(&server.bearer(token), "overview", json!({})).json()["is_read_only_caller"],
        true
    );
    assert_eq!(
        run_task(&olga, "tokens", json!({})).json()["tokens"],
        server.run(&["token", "list", "--json"]).json()
    );
    run_task(&olga, "revoke_token", json!({ "id": token })).fails(400, "INVALID_ARGUMENT");
    assert_eq!(
        run_task(&olga, "revoke_token", json!({ "id": created["id"] })).status,
        200
    );
    run_task(&server.bearer(token), "overview", json!({})).fails(401, "UNAUTHORIZED");
    let journal = run_task(&olga, "journal", json!({})).text;
    assert!(journal.contains("create_token"));
    assert!(!journal.contains(token));
    assert!(!server.log().contains(token));
}

#[test]
fn removing_a_user_ends_their_sign_in() {
    let server = shop().serve();
    server.reload_map(&MAP.replace("  clerk:", "  x-clerk:"));
    run_task(&server.bearer("clerk"), "overview", json!({})).fails(401, "UNAUTHORIZED");
}

#[test]
fn the_csv_contains_every_record_and_no_formula() {
    let server = shop().serve();
    call(
        &server.bearer("markup"),
        "GET /notes",
        json!({ "text": "a,\"b\"\n" }),
    );
    let csv = run_task(&server.bearer("olga"), "journal_csv", json!({})).text;
    let lines: Vec<_> = csv.split_terminator("\r\n").collect();
    assert_eq!(lines.len(), 2, "{csv}");
    assert!(lines[0].starts_with("\u{feff}time,id,user,"), "{csv}");
    assert!(lines[1].contains(",'=<img"), "{csv}");
    assert!(
        lines[1].contains(r#","{""text"":""a,\""b\""\n"",""limit"":100}","#),
        "{csv}"
    );
}

fn check_activity_and_source_health(project: Project) {
    let dead = format!(
        "sources:\n  gone: {{ http: 'http://127.0.0.1:{}' }}",
        free_port()
    );
    let map = project.read("routes.yaml").replace(
        "\nroutes:",
        "\nroutes:\n  GET /gone: { groups: [CLERKS], http: { path: /a } }",
    );
    let server = project
        .with("routes.yaml", map.replace("sources:", &dead))
        .serve();
    let olga = server.bearer("olga");
    let clerk = server.bearer("clerk");
    let health = || {
        column(
            &run_task(&olga, "sources", json!({})).json()["sources"],
            "outcome",
        )
    };
    assert_eq!(health(), [json!("ok"), Value::Null]);
    assert_eq!(
        ["/notes", "/notes", "/payroll", "/gone"].map(|path| clerk.get(path).status),
        [200, 200, 403, 503]
    );
    olga.get("/notes");
    assert_eq!(health(), ["ok", "SOURCE_UNAVAILABLE"]);

    let sums = run_task(&olga, "activity", json!({ "since": "1h" })).json();
    assert_eq!(
        ["name", "calls", "refusals", "failures"].map(|key| sums["by_user"][0][key].to_string()),
        ["\"clerk\"", "4", "1", "1"]
    );
    assert_eq!(sums["by_event"][0]["name"], json!("find_notes"));
    assert_eq!(sums["by_event"][0]["calls"], json!(3));
    assert_eq!(
        column(&sums["by_time"], "calls")
            .iter()
            .filter_map(Value::as_i64)
            .sum::<i64>(),
        5
    );
    assert_eq!(
        column(
            &run_task(&olga, "activity", json!({ "event": "GET /gone" })).json()["by_user"],
            "calls"
        ),
        [1]
    );
}

#[test]
fn activity_and_source_health_are_reported() {
    check_activity_and_source_health(shop());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn activity_and_source_health_are_reported_on_postgres() {
    let state = Database::new(Engine::Postgres, "SELECT 1");
    check_activity_and_source_health(
        shop()
            .with(
                "routes.yaml",
                format!("{MAP}state: {{ postgres: '${{STATE}}' }}"),
            )
            .env("STATE", &state.address()),
    );
}

#[test]
fn the_last_edit_is_shown_with_its_changes_and_no_secret() {
    let server = shop().serve();
    let edits = || run_task(&server.bearer("olga"), "edits", json!({})).json();
    assert_eq!(edits(), json!({ "refusal": null, "reload": null }));
    server.refuse_reload(|project| {
        project.write(
            "routes.yaml",
            MAP.replace("CLERKS], token: clerk", "CLERK], token: hush"),
        )
    });
    let diagnostics = edits()["refusal"]["diagnostics"].to_string();
    assert!(diagnostics.contains("CLERK], token: ****"), "{diagnostics}");
    assert!(!diagnostics.contains("hush"), "{diagnostics}");
    server.reload_map(&MAP.replace(
        "payroll: { groups: [OWNERS]",
        "payroll: { groups: [OWNERS, CLERKS]",
    ));
    assert_eq!(&edits()["refusal"], &Value::Null);
    assert_eq!(
        edits()["reload"]["diff"]["changes"][0]["callers"][0],
        json!("clerk")
    );
    let rights = run_task(
        &server.bearer("olga"),
        "rights",
        json!({ "search": "PAYROLL" }),
    )
    .json();
    assert_eq!(rights["total"], json!(1));
    assert_eq!(column(&rights["rights"][0]["allowed"], "caller").len(), 4);
}

#[test]
fn the_russian_file_has_exactly_the_phrases_in_use() {
    let phrases = |text: &str, opening: &str| -> BTreeSet<String> {
        let starts = text
            .match_indices(opening)
            .filter(|(at, _)| !text[..*at].ends_with(char::is_alphanumeric));
        starts
            .map(|(at, _)| {
                text[at + opening.len()..]
                    .split('\'')
                    .next()
                    .unwrap()
                    .into()
            })
            .collect()
    };
    let folders = ["", "pages"]
        .map(|folder| format!("{}/src/console/web/{folder}", env!("CARGO_MANIFEST_DIR")));
    let files = folders
        .iter()
        .flat_map(|folder| fs::read_dir(folder).unwrap());
    let sources: String = files
        .filter_map(|file| fs::read_to_string(file.unwrap().path()).ok())
        .collect();
    assert_eq!(
        phrases(&sources, "t('"),
        phrases(&own_file("src/console/web/russian.js"), "\n  '")
    );
}
