//! Tests what a grant gives, and when it stops giving it.

use serde_json::json;

use super::{App, Browser, MAP, Tokens, connect, project, serve};

#[test]
fn a_grant_for_reading_cannot_write() {
    let server = serve();
    let client = server.bearer(&connect(&server, "anna", "read").1.access);
    let names = client.tool_names();
    assert!(names.contains(&"list_notes".into()) && !names.contains(&"add_note".into()));
    assert!(client.call("add_note", json!({})).is_error());
    assert_eq!(client.post("/notes", json!({})).status, 403);
    assert_eq!(server.count("notes"), 3);
}

#[test]
fn a_grant_has_what_its_user_has_at_each_call() {
    let server = serve();
    let client = server.bearer(&connect(&server, "anna", "write").1.access);
    let statuses = || {
        [
            client.get("/notes").status,
            client.post("/notes", json!({})).status,
        ]
    };
    assert_eq!(statuses(), [200, 200]);
    server.reload_map(&MAP.replace("anna: {", "anna: { read_only: true,"));
    assert_eq!(statuses(), [200, 403]);
    server.reload_map(&MAP.replace("CLIENT, SALES,", "CLIENT,"));
    assert_eq!(statuses(), [403, 403]);
    server.reload_map(&MAP.replace("anna: {", "other: {"));
    assert_eq!(statuses(), [401, 401]);
}

#[test]
fn a_grant_stops_with_the_password_that_made_it() {
    let server = serve();
    let (app, tokens) = connect(&server, "anna", "read");
    let (_, of_boris) = connect(&server, "boris", "read");
    for changed in ["password: new-password", "token: anna-token"] {
        server.reload_map(&MAP.replace("password: anna-password", changed));
        assert_eq!(
            [tokens.status_at(&server), of_boris.status_at(&server)],
            [401, 200]
        );
        assert_eq!(app.refresh(&tokens.refresh, &[]).status, 400);
    }
}

#[test]
fn a_grant_stops_when_the_map_no_longer_signs_in_by_password() {
    let server = serve();
    let (_, tokens) = connect(&server, "anna", "read");
    let provider = "sign_in: { provider: { issuer: 'http://127.0.0.1:1', client_id: gateway },";
    for map in [
        MAP.replace("auth:", "x-auth:"),
        MAP.replace("sign_in: {", provider),
    ] {
        server.reload_map(&map);
        assert_eq!(tokens.status_at(&server), 401);
    }
}

#[test]
fn a_grant_opens_nothing_that_the_consent_page_does_not_list() {
    let server = serve();
    let client = server.bearer(&connect(&server, "anna", "write").1.access);
    let person = server.basic("anna", "anna-password");
    for path in ["/report", "/metrics"] {
        assert_eq!(
            [person.get(path).status, client.get(path).status],
            [200, 403],
            "{path}"
        );
    }
    let create = |caller: &crate::support::Client| {
        caller
            .post("/console/api/create_token", json!({ "user": "anna" }))
            .status
    };
    assert_eq!([create(&person), create(&client)], [200, 403]);
    assert_eq!(client.get("/up").status, 200);
}

#[test]
fn a_person_has_at_most_a_hundred_grants_and_keeps_those_in_use() {
    let server = serve();
    let [(app, used), (_, idle), (_, of_boris)] =
        ["anna", "anna", "boris"].map(|user| connect(&server, user, "read"));
    for count in 0..99 {
        app.redeem(&Browser::new(&server).allow(&app, "anna", "read"), &[]);
        if count == 0 {
            assert_eq!(used.status_at(&server), 200);
        }
    }
    assert_eq!(
        [idle, used, of_boris].map(|tokens| tokens.status_at(&server)),
        [401, 200, 200]
    );
}

fn map_with_approval() -> String {
    let guarded = MAP.replace(
        "POST /notes: {",
        "POST /notes: { approve: { by: [BOSSES] },",
    );
    guarded.replace(
        "[NATIVE_MCP_CLIENT], password",
        "[NATIVE_MCP_CLIENT, SALES], password",
    )
}

#[test]
fn a_waiting_call_outlives_its_token_but_not_its_grant() {
    for is_revoked in [false, true] {
        let server = project(&map_with_approval()).serve();
        let (app, mut tokens): (App, _) = connect(&server, "boris", "write");
        let pending = server
            .bearer(&tokens.access)
            .post("/notes", json!({}))
            .json();
        for _ in 0..2 {
            tokens = Tokens::of(&app.refresh(&tokens.refresh, &[]));
        }
        if is_revoked {
            app.revoke(&tokens.refresh);
        }
        let path = format!("/requests/{}/approve", pending["request"].as_str().unwrap());
        server.basic("anna", "anna-password").post(&path, json!({}));
        assert_eq!(server.count("notes"), if is_revoked { 3 } else { 4 });
    }
}

#[test]
fn a_client_cannot_approve_for_its_user() {
    let server = project(&map_with_approval()).serve();
    let pending = server
        .basic("boris", "boris-password")
        .post("/notes", json!({}))
        .json();
    let path = format!("/requests/{}/approve", pending["request"].as_str().unwrap());
    let client = server.bearer(&connect(&server, "anna", "write").1.access);
    client.post(&path, json!({})).fails(403, "FORBIDDEN");
    assert_eq!(server.count("notes"), 3);
}

#[test]
fn two_clients_of_one_person_do_not_share_a_request() {
    let server = project(&map_with_approval()).serve();
    let clients = [(); 2].map(|()| server.bearer(&connect(&server, "boris", "write").1.access));
    let [first, again, other] =
        [0, 0, 1].map(|index| clients[index].post("/notes", json!({})).json()["request"].clone());
    assert_eq!([first == again, first == other], [true, false]);
}

#[test]
fn a_client_sees_only_the_requests_of_routes_that_it_reaches() {
    let map = map_with_approval().replace(
        "GET /report: {",
        "POST /report: { approve: { by: [BOSSES] },",
    );
    let server = project(&map).serve();
    let client = server.bearer(&connect(&server, "boris", "write").1.access);
    let is_shown = |path| {
        let pending = server
            .basic("boris", "boris-password")
            .post(path, json!({}))
            .json();
        !client
            .call(
                "request_status",
                json!({ "id": pending["request"].as_str().unwrap() }),
            )
            .is_error()
    };
    assert_eq!(["/notes", "/report"].map(is_shown), [true, false]);
}

#[test]
fn a_route_that_completes_an_argument_gives_a_client_only_its_suggestions() {
    let routes = "
  GET /texts: { type: api, groups: [SALES], params: { id: integer }, sql: { query: 'SELECT * FROM notes WHERE :id IS NULL OR id = :id' } }
  GET /retell:
    type: mcp
    groups: [SALES]
    params: { text: string }
    mcp: { kind: prompt, code: retell, description: Retell a note, complete: { text: { route: GET /texts, field: text } } }
    respond: { text: '{{ args.text }}' }";
    let server = project(&format!("{MAP}{routes}")).serve();
    let client = server.bearer(&connect(&server, "anna", "read").1.access);
    let question = json!({ "ref": { "type": "ref/prompt", "name": "retell" }, "argument": { "name": "text", "value": "o" }, "context": { "arguments": { "id": "2" } } });
    let answer = client.rpc("completion/complete", question).json();
    assert_eq!(
        answer["result"]["completion"]["values"][0], "one",
        "{answer}"
    );
    client.get("/texts").fails(403, "FORBIDDEN");
}

#[test]
fn a_grant_that_format_7_has_stored_still_works() {
    let project = project(&MAP.replace("sign_in: {", "sign_in: { grant_lifetime: 36500d,"));
    assert_eq!(project.run(&["token", "create", "anna"]).status, 0);
    let rows = crate::support::own_file("tests/state/grants_7.sql");
    project.state().execute_batch(&rows).unwrap();
    let server = project.serve();
    let client =
        server.bearer("rg_access_8c86bb024c15411dc9a95ba43e00f28184f70e1cbce5c0296ffccd16ff937e12");
    assert_eq!(client.get("/me").text, "anna");
    assert_eq!(client.post("/notes", json!({})).status, 403);
    let app = App::with_id(&server, "ea3c052ccf4d17d7cad552485ba1989d");
    let refresh = "rg_refresh_43cced4798a81b2b21befa2cf646eb26d6ff68082923778836f0548bc4e3d9b98ff9313539d9ca309ebb2e4f47a86d49";
    assert_eq!(
        Tokens::of(&app.refresh(refresh, &[])).status_at(&server),
        200
    );
}
