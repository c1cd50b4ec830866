//! Tests who gets into the inbox, and what they can do there.

use serde_json::{Value, json};

use super::{DESK, ask, call, column, desk, run_task};
use crate::support::Mock;

#[test]
fn an_approver_without_a_profile_gets_the_inbox_and_nothing_else() {
    let server = desk(&Mock::always_ok()).serve();
    let maria = server.bearer("maria");
    assert_eq!(
        run_task(&maria, "overview", json!({})).json(),
        json!({ "project": "Desk", "user": "maria", "has_inbox": true, "has_grants": false, "lacks_profile": true })
    );
    assert_eq!(run_task(&maria, "inbox", json!({})).status, 200);
    for task in ["catalogue", "journal", "call", "tokens", "undo"] {
        run_task(&maria, task, json!({})).fails(403, "FORBIDDEN");
    }
}

#[test]
fn others_get_no_inbox() {
    let server = desk(&Mock::always_ok()).serve();
    let id = ask(&server, "/refunds", json!({ "amount": 50 }));
    let clerk = server.bearer("clerk");
    run_task(&clerk, "inbox", json!({})).fails(403, "FORBIDDEN");
    for task in ["request", "preview", "approve", "reject"] {
        run_task(&server.anonymous(), task, id.clone()).fails(401, "UNAUTHORIZED");
        run_task(&server.bearer("outsider"), task, id.clone()).fails(403, "FORBIDDEN");
        run_task(&clerk, task, id.clone()).fails(404, "NOT_FOUND");
    }
}

#[test]
fn the_maps_restrictions_apply_to_the_inbox() {
    let server = desk(&Mock::always_ok()).serve();
    let statuses = |extra: &str| {
        server.reload_map(&format!("{DESK}{extra}"));
        ["maria", "south", "olga"]
            .map(|user| run_task(&server.bearer(user), "inbox", json!({})).status)
    };
    assert_eq!(
        statuses("  GET /console: { profile: admin }"),
        [403, 403, 200]
    );
    assert_eq!(
        statuses("  GET /requests: { groups: [OWNERS] }"),
        [403, 403, 200]
    );
}

#[test]
fn the_asker_and_a_read_only_approver_can_only_look() {
    let server = desk(&Mock::always_ok()).serve();
    let id = ask(&server, "/refunds", json!({ "amount": 50 }));
    for (user, code) in [("agent", "FORBIDDEN"), ("auditor", "READ_ONLY")] {
        let client = server.bearer(user);
        let refusal = &run_task(&client, "request", id.clone()).json()["refusal"];
        assert!(refusal.is_string(), "{user}");
        for task in ["preview", "approve", "reject"] {
            run_task(&client, task, id.clone()).fails(403, code);
        }
    }
    assert_eq!(server.count("refunds"), 0);
}

#[test]
fn a_page_of_another_site_decides_nothing() {
    let server = desk(&Mock::always_ok()).serve();
    let id = ask(&server, "/refunds", json!({ "amount": 50 }));
    let page = server
        .bearer("maria")
        .header("Origin", "https://app.example");
    run_task(&page, "approve", id).fails(403, "FORBIDDEN");
    assert_eq!(server.count("refunds"), 0);
}

#[test]
fn a_decision_ends_the_request_and_takes_it_off_the_list() {
    let server = desk(&Mock::always_ok()).serve();
    let maria = server.bearer("maria");
    let summaries = || {
        let list = run_task(&maria, "inbox", json!({})).json();
        column(&list["rows"], "summary")
    };
    let first = ask(&server, "/refunds", json!({ "amount": 50 }));
    let mut second = ask(&server, "/refunds", json!({ "amount": 60 }));
    assert_eq!(summaries(), ["Refund 50: none", "Refund 60: none"]);

    assert_eq!(run_task(&maria, "approve", first).json()["status"], "done");
    second["reason"] = "Too much".into();
    assert_eq!(
        run_task(&maria, "reject", second).json()["reason"],
        "Too much"
    );
    assert_eq!(summaries(), Vec::<Value>::new());
    assert_eq!(server.count("refunds WHERE amount = 50"), 1);
    assert_eq!(server.count("refunds"), 1);
}

#[test]
fn looking_and_previewing_leave_nothing_in_the_journal() {
    let server = desk(&Mock::always_ok()).serve();
    let olga = server.bearer("olga");
    let id = ask(&server, "/refunds", json!({ "amount": 50 }));
    run_task(&olga, "inbox", json!({})).json();
    for task in ["request", "preview"] {
        assert_eq!(run_task(&olga, task, id.clone()).status, 200);
    }
    let journal = run_task(&olga, "journal", json!({})).json();
    assert_eq!(column(&journal["records"], "outcome"), ["PENDING"]);
    let activity = run_task(&olga, "activity", json!({})).json();
    assert_eq!(column(&activity["by_event"], "questions"), [1]);
}

#[test]
fn the_form_is_told_that_its_call_waits() {
    let server = desk(&Mock::always_ok()).serve();
    let clerk = server.bearer("clerk");
    let answer = call(&clerk, "POST /refunds", json!({ "amount": 50 })).json();
    let shown = run_task(&clerk, "request", json!({ "id": answer["pending"] })).json();
    assert_eq!(shown["request"]["status"], "pending");
    assert_eq!(server.count("refunds"), 0);
}
