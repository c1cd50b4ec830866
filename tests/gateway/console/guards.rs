//! Tests who may use each part of the console, and from which origin.

use serde_json::{Value, json};

use super::{MAP, call, column, run_task, shop};
use crate::support::{Mock, Project, Server, eventually, respond};

const FOR_USERS: [&str; 4] = ["overview", "catalogue", "journal", "call"];
const FOR_ADMINS: [&str; 10] = [
    "catalogue_of",
    "journal_csv",
    "activity",
    "sources",
    "edits",
    "rights",
    "tokens",
    "create_token",
    "revoke_token",
    "undo",
];

#[test]
fn the_sign_in_page_is_public_and_reveals_nothing() {
    let server = shop().serve();
    let page = server.anonymous().get("/console");
    assert_eq!(page.status, 200);
    assert!(page.text.contains("console/assets/app.js"));
    assert!(!page.text.contains("Shop"));
    let policy = page.header("content-security-policy").unwrap();
    assert!(policy.contains("default-src 'none'"));
    assert!(!policy.contains("unsafe"));
}

#[test]
fn each_caller_may_run_only_the_tasks_of_its_profile() {
    let server = shop().serve();
    for task in FOR_USERS.into_iter().chain(FOR_ADMINS) {
        run_task(&server.anonymous(), task, json!({})).fails(401, "UNAUTHORIZED");
        run_task(&server.bearer("outsider"), task, json!({})).fails(403, "FORBIDDEN");
    }

    let clerk = server.bearer("clerk");
    let olga = server.bearer("olga");
    for task in FOR_ADMINS {
        run_task(&clerk, task, json!({ "user": "olga" })).fails(403, "FORBIDDEN");
    }
    for route in ["POST /console/api/tokens", "POST /data/undo", "POST /mcp"] {
        call(&olga, route, json!({})).fails(404, "NOT_FOUND");
    }
    assert_eq!(
        call(&clerk, "GET /payroll", json!({})).json()["status"],
        403
    );
    run_task(&clerk, "catalogue", json!({ "user": "olga" })).fails(400, "INVALID_ARGUMENT");
    let own = run_task(&clerk, "catalogue", json!({})).text;
    assert!(own.contains("find_notes"));
    assert!(!own.contains("payroll"));
    assert!(
        !run_task(&clerk, "overview", json!({}))
            .text
            .contains("olga")
    );
    assert_eq!(
        run_task(&olga, "catalogue_of", json!({ "user": "clerk" })).text,
        own
    );
    let users = column(
        &run_task(&clerk, "journal", json!({ "user": "olga" })).json()["records"],
        "user",
    );
    assert!(!users.is_empty());
    assert!(users.iter().all(|user| user == "clerk"));
}

#[test]
fn another_origin_changes_nothing_even_if_the_map_lists_it() {
    let server = shop()
        .with(
            "routes.yaml",
            format!("{MAP}api: {{ cors: {{ origins: ['https://app.example'] }} }}"),
        )
        .serve();
    let olga = server.basic("olga", "пароль");
    let origins = ["https://app.example", "http://localhost:1", "null"]
        .map(|origin| olga.header("Origin", origin));
    for page in origins
        .iter()
        .chain([&olga.header("Sec-Fetch-Site", "same-site")])
    {
        for response in [
            call(page, "POST /notes", json!({ "text": "a" })),
            run_task(page, "create_token", json!({ "user": "olga" })),
        ] {
            response.fails(403, "FORBIDDEN");
            assert_eq!(response.header("access-control-allow-origin"), None);
        }
    }
    assert_eq!(server.count("notes"), 1);
    assert_eq!(
        run_task(&olga, "tokens", json!({})).json(),
        json!({ "tokens": [] })
    );
    let own = olga.header("Origin", &format!("http://{}", server.address));
    assert_eq!(
        call(&own, "POST /notes", json!({ "text": "a" })).json()["status"],
        200
    );
}

#[test]
fn a_read_only_admin_cannot_change_anything() {
    let server = shop().serve();
    let auditor = server.bearer("auditor");
    for task in ["create_token", "revoke_token", "undo"] {
        run_task(&auditor, task, json!({})).fails(403, "READ_ONLY");
    }
}

#[test]
fn the_console_skips_neither_confirmation_nor_read_only_mode() {
    let server = shop().serve();
    let olga = server.bearer("olga");
    let unasked = json!({ "route": "DELETE /notes/{id}", "arguments": { "id": 1 }, "responses": { "confirm": { "action": "accept" } } });
    assert_eq!(
        run_task(&olga, "call", unasked).json()["question"]["message"],
        "Why?"
    );
    server.reload_map(&MAP.replace("read_only: false", "read_only: true"));
    assert_eq!(
        call(&olga, "DELETE /notes/{id}", json!({ "id": 1 })).json()["status"],
        403
    );
    assert_eq!(server.count("notes"), 1);
}

#[test]
fn undo_is_limited_to_the_admins_rights_and_the_preview() {
    let server = shop().serve();
    let olga = server.bearer("olga");
    let clerk = server.bearer("clerk");
    let write = |text: &str| {
        clerk
            .call(
                "putObject",
                json!({ "name": "Catalog.Notes", "id": 1, "data": { "text": text } }),
            )
            .json()
    };
    let undo = |previewed: &Value| {
        run_task(
            &olga,
            "undo",
            json!({ "user": "clerk", "since": "1h", "apply": true, "previewed": previewed }),
        )
        .json()
    };
    write("first");
    let preview = run_task(&olga, "undo", json!({ "user": "clerk", "since": "1h" })).json();
    write("second");
    let fresh = undo(&preview["fingerprint"]);
    assert_eq!(fresh["applied"], json!(false));
    assert_eq!(column(&fresh["rows"], "action"), vec![json!("revert"); 2]);

    let scoped = MAP.replace(
        "{ table: notes }",
        "{ table: notes, scope: { text: caller.texts } }",
    );
    for map in [
        MAP.replace("OWNERS, CLERKS]", "OWNERS]"),
        scoped.replace("token: olga,", "token: olga, attrs: { texts: [second] },"),
    ] {
        server.reload_map(&map);
        let refused = undo(&Value::Null);
        assert_eq!(column(&refused["rows"], "action"), vec![json!("skip"); 2]);
        assert_eq!(column(&refused["rows"], "id"), vec![Value::Null; 2]);
    }
    assert_eq!(server.count("notes WHERE text = 'second'"), 1);
    server.reload_map(MAP);
    assert_eq!(undo(&fresh["fingerprint"])["applied"], json!(true));
    assert_eq!(server.count("notes WHERE text LIKE '<img%'"), 1);
}

#[test]
fn the_map_decides_whether_there_is_a_console_and_for_whom() {
    let server = shop().serve();
    let statuses = |extra: &str| {
        server.reload_map(&format!("{MAP}{extra}"));
        let script = server.anonymous().get("/console/assets/app.js").status;
        [
            server.anonymous().get("/console").status,
            script,
            run_task(&server.bearer("clerk"), "overview", json!({})).status,
        ]
    };
    assert_eq!(
        statuses("  GET /console: { profile: admin }"),
        [200, 200, 403]
    );
    assert_eq!(statuses("  GET /console: { enabled: false }"), [404; 3]);
    assert_eq!(statuses("api: { service_routes: false }"), [404; 3]);
    assert_eq!(
        statuses("  GET /console: { type: api, public: true, respond: { status: 202 } }"),
        [202, 404, 404]
    );
    assert_eq!(
        statuses("  POST /console/api/overview: { public: true, respond: { status: 202 } }"),
        [200, 200, 202]
    );
    assert_eq!(
        statuses("  GET /console/{a}/{b}: { public: true, respond: { status: 202 } }"),
        [200; 3]
    );
}

#[test]
fn an_upstreams_page_gets_an_origin_of_its_own() {
    let mock = Mock::new(|_, socket| {
        respond(
            socket,
            200,
            "Content-Type: text/html\r\n",
            "<script></script>",
        )
    });
    let (server, agent) = mock.serve("\n  GET /page: { <<: *tool, http: { path: /page } }");
    assert_eq!(agent.get("/page").header("content-security-policy"), None);
    server.reload_map(&format!(
        "{}\n  GET /console: {{ groups: [AUTHENTICATED] }}",
        server.read("routes.yaml")
    ));
    let page = agent.get("/page");
    let policy = page.header("content-security-policy").unwrap();
    assert!(policy.starts_with("sandbox"));
    assert!(!policy.contains("same-origin"));
}

#[test]
fn dev_mode_prints_the_address_and_who_can_sign_in() {
    let project = Project::empty();
    assert_eq!(project.run(&["init"]).status, 0);
    let server = Server::start(project, &["--dev"]);
    let wanted = format!("with the token of owner:\n  {}/console", server.url);
    eventually("the address", || {
        server.read("stdout.log").contains(&wanted).then_some(())
    });
}
