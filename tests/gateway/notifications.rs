//! Tests `approvals.notify`.

use serde_json::{Value, json};

use crate::support::{Mock, Project, Server, eventually, respond};

const MAP: &str = "
version: 1
groups: { MANAGERS: {} }
users:
  clerk: { groups: [AUTHENTICATED], token: '${CLERK}' }
  boss: { groups: [MANAGERS], token: '${BOSS}' }
sources:
  db: { sqlite: data.db }
  chat: { http: '${CHAT}', pins: { room: approvals } }
approvals:
  notify:
    when: request.arguments.amount > 10
    http: { method: POST, path: '/{room}/{{ request.id }}', body: '{{ request }}' }
routes:
  POST /refunds:
    groups: [AUTHENTICATED]
    params: { amount: integer, pin: { type: string, secret: true } }
    approve: { by: MANAGERS, summary: 'Refund {{ args.amount }}' }
    sql: { query: 'INSERT INTO notes VALUES (:amount, :pin)' }
";

fn serve(chat: &Mock) -> Server {
    Project::new(MAP)
        .env("CLERK", "clerk")
        .env("BOSS", "boss")
        .env("CHAT", &format!("http://{}", chat.address))
        .serve()
}

/// Returns the id of the request.
fn ask(server: &Server, amount: i64) -> String {
    let body = json!({ "amount": amount, "pin": "sesame" });
    let response = server.bearer("clerk").post("/refunds", body);
    assert_eq!(response.status, 202);
    response.json()["request"].as_str().unwrap().into()
}

#[test]
fn a_notification_has_the_request_as_its_approver_sees_it() {
    let chat = Mock::always_ok();
    let server = serve(&chat);
    let id = ask(&server, 50);
    let sent = eventually("the notification", || chat.take().pop());
    assert_eq!(sent.target, format!("/approvals/{id}"));
    assert_eq!(
        sent.json(),
        server.bearer("boss").get(&format!("/requests/{id}")).json()
    );
    assert_eq!(
        sent.json()["arguments"],
        json!({ "amount": 50, "pin": "***" })
    );
}

#[test]
fn only_a_new_request_whose_when_holds_is_notified() {
    let chat = Mock::always_ok();
    let server = serve(&chat);
    for amount in [50, 50, 5, 60] {
        ask(&server, amount);
    }
    let mut summaries = Vec::new();
    eventually("both notifications", || {
        summaries.extend(chat.take().iter().map(|it| it.json()["summary"].take()));
        (summaries.len() >= 2).then_some(())
    });
    summaries.sort_by_key(Value::to_string);
    assert_eq!(summaries, ["Refund 50", "Refund 60"]);
}

#[test]
fn a_failed_notification_is_logged_and_the_request_still_waits() {
    let chat = Mock::new(|_, socket| respond(socket, 500, "", ""));
    let server = serve(&chat);
    let id = ask(&server, 50);
    server.wait_for_log(&format!("`approvals.notify` failed for the request {id}"));
    assert_eq!(
        server.bearer("boss").get("/requests").json()["rows"][0]["id"],
        id
    );
}

#[test]
fn a_service_that_never_answers_does_not_hold_the_asker() {
    let chat = Mock::new(|_, socket| socket.read_exact(&mut [0]));
    let server = serve(&chat);
    ask(&server, 50);
    assert!(!server.log().contains("`approvals.notify` failed"));
}

#[test]
fn nobody_can_call_the_notification() {
    let server = serve(&Mock::always_ok());
    let response = server.bearer("boss").post("/approvals/notify", json!({}));
    response.fails(404, "NOT_FOUND");
}

#[test]
fn lint_checks_the_notification() {
    let findings = |from: &str, to: &str| -> Vec<Value> {
        let found = Project::new(&MAP.replace(from, to)).diagnostics();
        found.iter().map(|it| it["rule"].clone()).collect()
    };
    assert_eq!(findings("request.id", "request.user"), [""; 0]);
    assert_eq!(
        findings("request.id", "request.asker"),
        ["unknown-template-name"]
    );
    assert_eq!(findings("method: POST, ", ""), ["get-with-body"]);
}

#[test]
fn diff_marks_each_change_of_the_notification_for_review() {
    let (start, end) = (
        MAP.find("approvals:\n").unwrap(),
        MAP.find("routes:").unwrap(),
    );
    let without = MAP.replace(&MAP[start..end], "");
    let edited = MAP.replace("> 10", "> 99");
    for (old, new) in [(&*without, MAP), (MAP, &without), (MAP, &edited)] {
        let project = Project::new(new).with("old.yaml", old);
        let diff = project
            .run(&["diff", "old.yaml", "routes.yaml", "--format", "json"])
            .json();
        let changes = diff["changes"].as_array().unwrap().iter();
        let own = changes.filter(|it| it["subject"].as_str().unwrap().contains("notify"));
        assert_eq!(
            Vec::from_iter(own.map(|it| &it["kind"])),
            ["review"],
            "{diff}"
        );
    }
}
