//! Tests which clients may register, how they authenticate, and how much strangers can store.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::actors::{REDIRECT_URI, error_of, root};
use super::{App, Browser, Tokens, connect, serve};
use crate::support::Server;

fn count(server: &Server, rows: &str) -> i64 {
    let query = format!("SELECT count(*) FROM {rows}");
    server
        .state()
        .query_row(&query, [], |row| row.get(0))
        .unwrap()
}

#[test]
fn a_name_with_markup_or_hidden_characters_is_refused() {
    let server = serve();
    for name in [
        "<script>alert(1)</script>",
        "Bank</strong>",
        "two\nlines",
        "\u{1b}[2Jclear",
        "txt.\u{202e}exe",
        "\u{3164}",
        &"n".repeat(101),
    ] {
        let response = App::try_register(&server, json!({ "client_name": name }));
        assert_eq!(
            error_of(&response),
            (400, "invalid_client_metadata".into()),
            "{name}"
        );
    }
}

#[test]
fn a_redirect_address_must_not_expose_the_code() {
    let server = serve();
    let status =
        |address: &str| App::try_register(&server, json!({ "redirect_uris": [address] })).status;
    for address in [
        "http://app.example/callback",
        "http://localhost.other.example/",
        "javascript:alert(1)",
        "JaVaScRiPt:alert(1)",
        "data:text/html,x",
        "file:///etc/passwd",
        "microsoft-edge:https://other.example/",
        "x-safari-https://other.example/",
        "web+mail:x",
        "mailto:x@other.example",
        "https://app.example/#part",
        "https://user@app.example/",
        "https://app.example/\r\nSet-Cookie:a=b",
        "/callback",
    ] {
        assert_eq!(status(address), 400, "{address}");
    }
    let usual = [
        "http://localhost:8080/back",
        "http://[::1]/",
        "editor://app/back",
        "com.example.app:/back",
    ];
    assert_eq!(usual.map(status), [201; 4]);
}

#[test]
fn metadata_that_cannot_work_is_refused() {
    let server = serve();
    for members in [
        json!({ "redirect_uris": [] }),
        json!({ "redirect_uris": vec![REDIRECT_URI; 11] }),
        json!({ "redirect_uris": REDIRECT_URI }),
        json!({ "grant_types": ["client_credentials"] }),
        json!({ "response_types": ["token"] }),
        json!({ "token_endpoint_auth_method": "private_key_jwt" }),
    ] {
        assert_eq!(
            App::try_register(&server, members.clone()).status,
            400,
            "{members}"
        );
    }
    let large = json!({ "logo_uri": "x".repeat(16 << 10) });
    assert_eq!(App::try_register(&server, large).status, 413);
    assert_eq!(
        root(&server)
            .send("POST", "/oauth/register", "[".repeat(10_000))
            .status,
        400
    );
}

#[test]
fn a_client_with_a_secret_must_send_it() {
    let server = serve();
    let registered =
        App::try_register(&server, json!({ "token_endpoint_auth_method": null })).json();
    let [id, secret] =
        ["client_id", "client_secret"].map(|name| registered[name].as_str().unwrap());
    let app = App::with_id(&server, id);
    let code = Browser::new(&server).allow(&app, "anna", "read");
    for wrong in ["", "rg_secret_0"] {
        let response = app.redeem(&code, &[("client_secret", wrong)]);
        assert_eq!(error_of(&response), (401, "invalid_client".into()));
    }
    let tokens = Tokens::of(&app.redeem(&code, &[("client_secret", secret)]));
    assert_eq!(app.refresh(&tokens.refresh, &[]).status, 401);
    assert_eq!(app.revoke(&tokens.refresh).status, 401);
    let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{id}:{secret}")));
    let with_basic = App {
        http: app.http.header("Authorization", &basic),
        ..app
    };
    assert_eq!(
        with_basic
            .refresh(&tokens.refresh, &[("client_id", "")])
            .status,
        200
    );
}

#[test]
fn a_client_that_does_not_refresh_gets_no_refresh_token() {
    let server = serve();
    let app = App::register_with(&server, json!({ "grant_types": ["authorization_code"] }));
    let code = Browser::new(&server).allow(&app, "anna", "read");
    let tokens = Tokens::of(&app.redeem(&code, &[]));
    assert_eq!((tokens.status_at(&server), &*tokens.refresh), (200, ""));
}

#[test]
fn strangers_cannot_fill_the_state_or_push_out_a_connected_client() {
    let server = serve();
    let (app, tokens) = connect(&server, "anna", "read");
    let code = Browser::new(&server).allow(&app, "anna", "read");
    for table in ["routegate_clients", "routegate_sign_ins"] {
        let fill = format!(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000) \
             INSERT INTO {table} (id, expires, details) SELECT i, 9000000000000000, '' FROM n"
        );
        server.state().execute(&fill, []).unwrap();
    }
    for _ in 0..3 {
        let newest = App::register(&server);
        assert_eq!(
            Browser::new(&server)
                .open(&newest.authorize_path(&[]))
                .status,
            200
        );
    }
    assert_eq!(count(&server, "routegate_clients"), 10_001);
    let sign_ins = count(&server, "routegate_sign_ins");
    assert!((9_990..=10_000).contains(&sign_ins), "{sign_ins}");
    assert_eq!(app.redeem(&code, &[]).status, 200);
    assert_eq!(app.refresh(&tokens.refresh, &[]).status, 200);
}

#[test]
fn large_rows_have_a_small_quota_of_their_own() {
    let server = serve();
    let mut addresses = vec![format!("https://app.example/{}", "x".repeat(950)); 9];
    addresses.push(REDIRECT_URI.into());
    let register_large = || App::register_with(&server, json!({ "redirect_uris": addresses }));
    let connected = register_large();
    let code = Browser::new(&server).allow(&connected, "anna", "read");
    let tokens = Tokens::of(&connected.redeem(&code, &[]));
    let ordinary = App::register(&server);
    let mut browser = Browser::new(&server);
    let consent = browser.sign_in(&ordinary.authorize_path(&[]), "anna");
    let tables = ["routegate_clients", "routegate_sign_ins"];
    for table in tables {
        let fill = format!(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 150) \
             INSERT INTO {table} (id, expires, details) \
             SELECT i, 9000000000000000, hex(zeroblob(5000)) FROM n"
        );
        server.state().execute(&fill, []).unwrap();
    }
    let path = register_large().authorize_path(&[("state", &"x".repeat(4000))]);
    assert_eq!(Browser::new(&server).open(&path).status, 200);
    let left =
        tables.map(|table| count(&server, &format!("{table} WHERE length(details) = 10000")));
    assert_eq!(left, [99, 99]);
    assert_eq!(connected.refresh(&tokens.refresh, &[]).status, 200);
    assert_eq!(
        ordinary
            .redeem(&browser.consent(&consent, "read"), &[])
            .status,
        200
    );
}

#[test]
#[cfg(target_os = "linux")]
fn nobody_registers_or_signs_in_while_room_is_short() {
    let project = super::project(super::MAP);
    let id = App::register(&project.clone().serve()).id;
    // A file can have 2 MiB, in blocks of 512 bytes.
    let server = project.with_prelude("trap '' XFSZ; ulimit -f 4096").serve();
    let path = App::with_id(&server, &id).authorize_path(&[]);
    let answers = [
        App::try_register(&server, json!({})),
        Browser::new(&server).open(&path),
    ];
    assert_eq!(answers.map(|answer| answer.status), [503, 503]);
    assert_eq!(server.anonymous().get("/ready").status, 200);
}

#[test]
fn a_restored_state_that_lacks_the_key_of_sign_ins_needs_a_restart() {
    let server = serve();
    let app = App::register(&server);
    server.write("copy/.gitignore", "*");
    let copy = server.path("copy/state.db");
    server
        .state()
        .execute("VACUUM INTO ?", [copy.to_str()])
        .unwrap();
    Browser::new(&server).open(&app.authorize_path(&[]));
    std::fs::rename(server.path(".routegate"), server.path("old")).unwrap();
    std::fs::rename(server.path("copy"), server.path(".routegate")).unwrap();
    assert_eq!(server.anonymous().get("/ready").status, 503);
    server.wait_for_log("a state with other keys");
}

#[test]
fn one_address_cannot_register_without_end() {
    let server = serve();
    let mut responses = (0..2000).map(|_| root(&server).send("POST", "/oauth/register", ""));
    let refusal = responses.find(|response| response.status == 429).unwrap();
    assert!(refusal.header("retry-after").is_some());
}

#[test]
fn what_has_expired_is_refused_and_then_deleted() {
    let server = serve();
    let app = App::register(&server);
    let code = Browser::new(&server).allow(&app, "anna", "read");
    server
        .state()
        .execute("UPDATE routegate_sign_ins SET expires = 1", [])
        .unwrap();
    assert_eq!(
        error_of(&app.redeem(&code, &[])),
        (400, "invalid_grant".into())
    );
    server
        .state()
        .execute("UPDATE routegate_clients SET expires = 1", [])
        .unwrap();
    assert_eq!(
        Browser::new(&server).open(&app.authorize_path(&[])).status,
        400
    );

    // A journal that is kept for less than a minute makes the gateway prune every second.
    server.reload_map(&format!("{}journal: {{ keep: 30s }}", super::MAP));
    let left = || count(&server, "routegate_clients") + count(&server, "routegate_sign_ins");
    crate::support::eventually("the pruning", || (left() == 0).then_some(()));
}

/// A gateway fetches no document from loopback, so this puts the copy in the state itself.
#[test]
fn a_client_with_a_metadata_document_needs_no_registration() {
    const ID: &str = "https://app.example/client.json";
    let server = serve();
    App::register(&server);
    let copy = json!({ "id": ID, "name": "Notes App", "redirect_uris": [REDIRECT_URI], "can_refresh": true });
    let insert = "INSERT INTO routegate_clients VALUES (?, 9000000000000000, ?)";
    server
        .state()
        .execute(insert, [ID, &copy.to_string()])
        .unwrap();
    let app = App::with_id(&server, ID);
    let mut browser = Browser::new(&server);
    let page = browser.sign_in(&app.authorize_path(&[]), "anna");
    assert!(
        page.text.contains("It describes itself at app.example"),
        "{}",
        page.text
    );
    let code = browser.consent(&page, "read");
    server.reload_map(&super::MAP.replace("sign_in: {", "sign_in: { client_documents: false,"));
    assert_eq!(browser.open(&app.authorize_path(&[])).status, 400);
    let metadata = root(&server)
        .get("/.well-known/oauth-authorization-server")
        .json();
    assert_eq!(metadata["client_id_metadata_document_supported"], false);
    server
        .state()
        .execute("DELETE FROM routegate_clients", [])
        .unwrap();
    let tokens = Tokens::of(&app.redeem(&code, &[]));
    assert_eq!(
        Tokens::of(&app.refresh(&tokens.refresh, &[])).status_at(&server),
        200
    );
}
