//! Tests codes, refresh tokens and revocation.

use std::sync::Barrier;

use serde_json::json;

use super::actors::error_of;
use super::{App, Browser, MAP, Tokens, URL, connect, project, serve};
use crate::support::{Database, Engine, Response, Server, eventually};

fn is_invalid_grant(response: &Response) -> bool {
    error_of(response) == (400, "invalid_grant".into())
}

#[test]
fn a_client_calls_a_tool_as_the_person_who_allowed_it() {
    let server = serve();
    let (_, tokens) = connect(&server, "anna", "write");
    let client = server.bearer(&tokens.access);
    assert_eq!(client.call("whoami", json!({})).text(), "anna");
    assert!(!client.call("add_note", json!({})).is_error());
    assert_eq!(server.count("notes"), 4);
}

#[test]
fn a_code_that_is_used_twice_is_refused_and_ends_its_grant() {
    let server = serve();
    let app = App::register(&server);
    let code = Browser::new(&server).allow(&app, "anna", "read");
    let tokens = Tokens::of(&app.redeem(&code, &[]));
    assert!(is_invalid_grant(
        &app.redeem(&code, &[("code_verifier", &"v".repeat(43))])
    ));
    assert_eq!(
        tokens.status_at(&server),
        200,
        "a code alone must not end a grant"
    );
    assert!(is_invalid_grant(&app.redeem(&code, &[])));
    assert_eq!(tokens.status_at(&server), 401);
}

#[test]
fn a_code_needs_its_own_verifier_client_and_redirect_address() {
    let server = serve();
    let (app, other) = (App::register(&server), App::register(&server));
    let code = Browser::new(&server).allow(&app, "anna", "read");
    for change in [
        ("code_verifier", ""),
        ("code_verifier", &"v".repeat(43)),
        ("client_id", &other.id),
        ("client_id", "console"),
        ("redirect_uri", "https://app.example/other"),
        ("code", "made-up"),
    ] {
        assert!(
            is_invalid_grant(&app.redeem(&code, &[change])),
            "{change:?}"
        );
    }
    assert_eq!(app.redeem(&code, &[]).status, 200);
}

#[test]
fn no_other_kind_of_grant_is_served() {
    let server = serve();
    let fields = [
        ("grant_type", "password"),
        ("username", "anna"),
        ("password", "anna-password"),
    ];
    let response = App::register(&server).redeem("", &fields);
    assert_eq!(error_of(&response), (400, "unsupported_grant_type".into()));
}

#[test]
fn no_token_is_issued_for_another_resource() {
    let server = serve();
    let other = [("resource", "https://other.example/api/mcp")];
    let (app, tokens) = connect(&server, "anna", "read");
    let code = Browser::new(&server).allow(&app, "anna", "read");
    for response in [
        app.redeem(&code, &other),
        app.refresh(&tokens.refresh, &other),
    ] {
        assert_eq!(error_of(&response), (400, "invalid_target".into()));
    }
}

#[test]
fn a_token_for_another_resource_is_refused() {
    let server = serve();
    let (app, tokens) = connect(&server, "anna", "read");
    let code = Browser::new(&server).allow(&app, "anna", "read");
    server.reload_map(&MAP.replace(URL, "https://other.example"));
    assert_eq!(tokens.status_at(&server), 401);
    assert!(is_invalid_grant(&app.refresh(&tokens.refresh, &[])));
    assert!(is_invalid_grant(&app.redeem(&code, &[])));
}

#[test]
fn each_token_works_only_as_what_it_is() {
    let server = serve();
    let (app, tokens) = connect(&server, "anna", "read");
    assert_eq!(server.bearer(&tokens.refresh).get("/me").status, 401);
    assert!(is_invalid_grant(&app.refresh(&tokens.access, &[])));
    assert!(is_invalid_grant(
        &App::register(&server).refresh(&tokens.refresh, &[])
    ));
    assert_eq!(app.refresh(&tokens.refresh, &[]).status, 200);
}

#[test]
fn a_refresh_keeps_only_the_last_access_token_working() {
    let server = serve();
    let (app, first) = connect(&server, "anna", "read");
    let second = Tokens::of(&app.refresh(&first.refresh, &[]));
    let response = app.refresh(&second.refresh, &[("scope", "read write")]);
    assert_eq!(
        (&response.json()["scope"], &response.json()["expires_in"]),
        (&json!("read"), &json!(3600))
    );
    let all = [first, second, Tokens::of(&response)];
    assert_eq!(all.map(|tokens| tokens.status_at(&server)), [401, 200, 200]);
}

#[test]
fn a_refresh_token_that_is_used_again_ends_its_grant() {
    let server = serve();
    let (app, first) = connect(&server, "anna", "read");
    let second = Tokens::of(&app.refresh(&first.refresh, &[]));
    let third = Tokens::of(&app.refresh(&second.refresh, &[]));
    assert_eq!(third.status_at(&server), 200);
    assert!(is_invalid_grant(&app.refresh(&first.refresh, &[])));
    assert_eq!(third.status_at(&server), 401);
    assert!(is_invalid_grant(&app.refresh(&third.refresh, &[])));
    let journal = server.journal(&[]);
    let record = journal
        .iter()
        .find(|record| record["event"] == "grant revoke")
        .unwrap();
    assert_eq!([&record["user"], &record["level"]], ["anna", "warning"]);
}

/// Sends a request to each server four times at once, and returns the access token of each answer.
fn at_once(servers: &[&Server], app: &App, send: impl Fn(App) -> Response + Sync) -> Vec<String> {
    let apps: Vec<_> = servers
        .repeat(4)
        .iter()
        .map(|server| App::with_id(server, &app.id))
        .collect();
    let start = Barrier::new(apps.len());
    std::thread::scope(|threads| {
        let run = |app| {
            threads.spawn(|| {
                start.wait();
                send(app)
            })
        };
        let running: Vec<_> = apps.into_iter().map(run).collect();
        let responses = running.into_iter().map(|thread| thread.join().unwrap());
        let accepted = responses.filter(|response| !is_invalid_grant(response));
        accepted
            .map(|response| Tokens::of(&response).access)
            .collect()
    })
}

fn check_parallel_refreshes(servers: &[&Server]) {
    let (app, tokens) = connect(servers[0], "anna", "read");
    let answers = at_once(servers, &app, |app| app.refresh(&tokens.refresh, &[]));
    assert_eq!(answers, vec![answers[0].clone(); 4 * servers.len()]);
    assert_eq!(servers[0].bearer(&answers[0]).get("/me").status, 200);
    assert!(is_invalid_grant(&app.refresh(&tokens.refresh, &[])));
    assert_eq!(servers[0].bearer(&answers[0]).get("/me").status, 401);
}

fn check_parallel_redemptions(servers: &[&Server]) {
    let app = App::register(servers[0]);
    let code = Browser::new(servers[0]).allow(&app, "anna", "read");
    let answers = at_once(servers, &app, |app| app.redeem(&code, &[]));
    assert_eq!(answers.len(), 1);
    let status = || servers[0].bearer(&answers[0]).get("/me").status;
    eventually("the grant's end", || (status() == 401).then_some(()));
}

#[test]
fn copies_of_a_refresh_get_one_answer_until_it_has_left() {
    check_parallel_refreshes(&[&serve()]);
}

#[test]
fn a_grace_repeats_the_answer_for_the_spent_token_and_its_successor() {
    let with_grace =
        |time| MAP.replace("sign_in: {", &format!("sign_in: {{ refresh_grace: {time},"));
    let server = project(&with_grace("1m")).serve();
    let (app, first) = connect(&server, "anna", "read");
    let second = Tokens::of(&app.refresh(&first.refresh, &[]));
    for token in [&first.refresh, &second.refresh, &first.refresh] {
        let repeated = Tokens::of(&app.refresh(token, &[]));
        assert_eq!(
            [&repeated.access, &repeated.refresh],
            [&second.access, &second.refresh]
        );
    }
    assert_eq!(second.status_at(&server), 200);
    server.reload_map(&with_grace("1ms"));
    assert!(is_invalid_grant(&app.refresh(&first.refresh, &[])));
    assert_eq!(second.status_at(&server), 401);
}

#[test]
fn a_refresh_that_cannot_be_stored_can_be_sent_again() {
    let server = serve();
    let (app, tokens) = connect(&server, "anna", "read");
    let fail = "CREATE TRIGGER fail BEFORE UPDATE OF refresh ON routegate_grants BEGIN SELECT RAISE(ABORT, 'no'); END";
    server.state().execute(fail, []).unwrap();
    assert_eq!(
        error_of(&app.refresh(&tokens.refresh, &[])),
        (503, "temporarily_unavailable".into())
    );
    server.state().execute("DROP TRIGGER fail", []).unwrap();
    assert_eq!(app.refresh(&tokens.refresh, &[]).status, 200);
}

#[test]
fn of_requests_at_the_same_time_only_one_spends_a_code() {
    check_parallel_redemptions(&[&serve()]);
}

#[test]
fn a_grant_that_is_idle_for_two_weeks_ends() {
    const DAY: i64 = 24 * 60 * 60 * 1_000_000;
    let server = serve();
    let status_after = |days: i64| {
        let (app, tokens) = connect(&server, "anna", "read");
        let update = "UPDATE routegate_grants SET access_expires = access_expires - ?";
        server.state().execute(update, [days * DAY]).unwrap();
        app.refresh(&tokens.refresh, &[]).status
    };
    assert_eq!([13, 15].map(status_after), [200, 400]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn replicas_share_grants_and_spend_each_code_and_token_once() {
    let state = Database::new(Engine::Postgres, "SELECT 1");
    let map = format!("{MAP}state: {{ postgres: '${{STATE}}' }}");
    let [one, two] = [(); 2].map(|()| project(&map).env("STATE", &state.address()).serve());
    check_parallel_refreshes(&[&one, &two]);
    check_parallel_redemptions(&[&one, &two]);
    let (app, tokens) = connect(&one, "anna", "read");
    assert_eq!(tokens.status_at(&two), 200);
    app.revoke(&tokens.access);
    eventually("the revocation", || {
        (tokens.status_at(&two) == 401).then_some(())
    });
}

#[test]
fn only_its_own_client_revokes_a_grant_with_either_token() {
    let server = serve();
    for by_refresh_token in [false, true] {
        let (app, tokens) = connect(&server, "anna", "read");
        let token = if by_refresh_token {
            &tokens.refresh
        } else {
            &tokens.access
        };
        assert_eq!(App::register(&server).revoke(token).status, 200);
        assert_eq!(app.revoke("made-up").status, 200);
        assert_eq!(tokens.status_at(&server), 200);
        assert_eq!(app.revoke(token).status, 200);
        assert_eq!(tokens.status_at(&server), 401);
        assert!(is_invalid_grant(&app.refresh(&tokens.refresh, &[])));
    }
}

#[test]
fn an_access_token_expires_and_so_does_its_grant() {
    let with = |keys: &str| MAP.replace("sign_in: {", &format!("sign_in: {{ {keys},"));
    let server = project(&with("token_lifetime: 1ms")).serve();
    let (app, brief) = connect(&server, "anna", "read");
    eventually("the token's end", || {
        (brief.status_at(&server) == 401).then_some(())
    });
    server.reload_map(MAP);
    let tokens = Tokens::of(&app.refresh(&brief.refresh, &[]));
    assert_eq!(
        [brief.status_at(&server), tokens.status_at(&server)],
        [401, 200]
    );
    server.reload_map(&with("grant_lifetime: 1ms"));
    assert_eq!(tokens.status_at(&server), 401);
    assert!(is_invalid_grant(&app.refresh(&tokens.refresh, &[])));
}

#[test]
fn no_secret_of_a_sign_in_is_stored_or_logged() {
    let server = serve();
    let app = App::register(&server);
    let mut browser = Browser::new(&server);
    let code = browser.allow(&app, "anna", "read");
    let tokens = Tokens::of(&app.redeem(&code, &[]));
    assert_eq!(tokens.status_at(&server), 200);
    server.wait_for_log("rpc=tools/list");
    let files = ["state.db", "state.db-wal"]
        .map(|name| std::fs::read(server.path(&format!(".routegate/{name}"))).unwrap());
    let kept = format!(
        "{}{}",
        String::from_utf8_lossy(&files.concat()),
        server.log()
    );
    assert!(kept.contains(&app.id));
    for secret in [&code, &tokens.access, &tokens.refresh, &browser.cookie] {
        assert!(!kept.contains(&secret[secret.len() - 32..]), "{secret}");
    }
    assert!(!kept.contains("anna-password"));
}
