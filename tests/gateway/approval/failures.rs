//! Tests that a request writes nothing once what was approved no longer holds.

use serde_json::{Value, json};

use super::{MAP, NO_ROWS, Shop, ask, decide, edited, pending, request_in};
use crate::jwt::{AUDIENCE, Key};
use crate::support::{Database, Engine, Mock, Project, eventually, own_file};

on_both_engines!(
    an_edit_of_a_stored_request_is_noticed,
    an_expired_request_never_runs,
);

const STATE_KEY: &str = "0123456789abcdef0123456789abcdef";

#[track_caller]
fn assert_fails(shop: &Shop, id: &str, message: &str) {
    let request = shop.approve(id);
    assert_eq!(request["status"], "failed", "{message}");
    let error = request["error"].to_string();
    assert!(error.contains(message), "{message}: {error}");
    assert_eq!(shop.refunds(), NO_ROWS);
}

/// Asks through MCP, makes each edit in turn, and expects its message.
fn assert_each_edit_fails(edits: &[(&str, &str, &str)]) {
    let shop = Shop::open();
    shop.server.write("other.db", "");
    let map = shop.server.read("routes.yaml");
    for (old, new, message) in edits {
        let id = request_in(
            &shop
                .user("ann")
                .call("refund", json!({ "amount": 50 }))
                .json(),
        );
        shop.edit(old, new);
        assert_fails(&shop, &id, message);
        shop.server.reload_map(&map);
        assert_eq!(shop.approve(&id)["status"], "failed");
    }
}

#[test]
fn a_request_fails_once_its_asker_has_lost_the_right() {
    assert_each_edit_fails(&[
        (
            "ann: { groups: [NATIVE_MCP_CLIENT, CLERKS]",
            "ann: { groups: [NATIVE_MCP_CLIENT]",
            "FORBIDDEN",
        ),
        (
            "ann: { groups: [NATIVE_MCP_CLIENT, CLERKS]",
            "ann: { groups: [CLERKS]",
            "FORBIDDEN",
        ),
        ("    groups: [CLERKS]", "    groups: [OWNERS]", "FORBIDDEN"),
        ("ann: {", "ann: { read_only: true,", "READ_ONLY"),
        ("read_only: false", "read_only: true", "READ_ONLY"),
        ("enabled: true", "enabled: false", "NOT_FOUND"),
        (
            "enabled: true",
            "enabled: true, license: { active: false }",
            "MODULE_UNAVAILABLE",
        ),
        ("  ann: {", "  anne: {", "no longer valid"),
        ("${ANN}", "another", "no longer valid"),
        (
            "password: ann, attrs: { store: 1 }",
            "password: ann, attrs: { store: 3 }",
            "`store` has changed",
        ),
    ]);
}

#[test]
fn a_request_fails_once_its_route_has_changed() {
    let edits = [
        ("VALUES (:amount,", "VALUES (:amount * 2,"),
        ("pin: { type: string,", "pin: { type: string, default: x,"),
        (
            "amount: { type: integer, required",
            "amount: { type: integer, maximum: 30, required",
        ),
        ("${DB}", "${OTHER_DB:-other.db}"),
        ("args.amount > 20", "args.amount > 30"),
        ("by: [MANAGERS]", "by: [OWNERS]"),
        ("    approve:\n", "    x-approve:\n"),
        ("    sql:\n", "    undo: { tables: [refunds] }\n    sql:\n"),
        ("POST /refunds", "POST /returns"),
    ];
    assert_each_edit_fails(&edits.map(|(old, new)| (old, new, "The route has changed")));
}

#[test]
fn a_request_fails_once_a_pin_has_another_value() {
    let map = edited(MAP, "${BANK}\" }", "${BANK}\", pins: { account: north } }");
    let shop = Shop::with_map(
        &edited(&map, "path: /pay", "path: '/pay/{account}'")
            .replace("params: { id:", "params: { account: string, id:"),
    );
    let id = pending(shop.user("ann").post("/payments", json!({ "id": 1 })));
    shop.edit("account: north", "account: south");
    assert_fails(&shop, &id, "`account` has changed");
    assert_eq!(shop.bank.take().len(), 0);
}

#[test]
fn a_request_fails_once_one_of_its_steps_has_changed() {
    let steps = "    steps:
      - require: args.id < 9
      - http: { method: POST, path: /pay }";
    let shop = Shop::with_map(&edited(MAP, "    http: { path: /pay }", steps));
    let pay = |id| pending(shop.user("ann").post("/payments", json!({ "id": id })));
    let [first, second] = [1, 2].map(pay);
    assert_eq!(shop.approve(&first)["status"], "done");
    shop.edit("args.id < 9", "args.id < 8");
    assert_fails(&shop, &second, "The route has changed");
    assert_eq!(shop.bank.take().len(), 1);
}

#[test]
fn the_call_of_an_expired_request_is_erased_and_an_old_request_is_deleted() {
    let shop = Shop::open();
    let [old, expired, waiting] = [50, 60, 70].map(|amount| shop.ask(amount));
    shop.change_state(&format!(
        "UPDATE routegate_requests SET ends = 1 WHERE id = '{old}';
        UPDATE routegate_requests SET ends = created WHERE id = '{expired}'"
    ));
    let _starts_by_pruning = shop.replica();
    let is_deleted = || shop.request("ann", &old)["error"]["code"] == "NOT_FOUND";
    eventually("the pruning", || is_deleted().then_some(()));
    assert_eq!(shop.request("ann", &expired)["status"], "expired");
    let with_calls = "SELECT group_concat(id) FROM routegate_requests WHERE call_data IS NOT NULL";
    assert_eq!(
        shop.server
            .state()
            .query_row(with_calls, [], |row| row.get(0)),
        Ok(waiting)
    );
}

#[test]
fn new_wording_leaves_a_request_as_it_is() {
    let shop = Shop::open();
    let id = shop.ask(50);
    shop.edit("Pay money back", "Return money");
    shop.edit("summary: Refund", "expires: 1h\n      summary: Return");
    shop.edit("In euros", "In whole euros");
    shop.edit("INSERT INTO refunds", "INSERT  INTO   refunds");
    shop.edit("  OWNERS: {}", "  GUESTS: {}\n  OWNERS: {}");
    assert_eq!(shop.approve(&id)["status"], "done");
}

#[test]
fn a_request_fails_once_its_token_is_revoked() {
    let shop = Shop::open();
    let token = shop.server.run(&["token", "create", "ann"]).stdout;
    let [kept, lost] = [50, 60].map(|amount| ask(&shop.user(token.trim()), amount));
    assert_eq!(shop.approve(&kept)["status"], "done");
    shop.database.run("DELETE FROM refunds");
    let listed = shop.server.run(&["token", "list", "--json"]).json();
    shop.server
        .run(&["token", "revoke", listed[0]["id"].as_str().unwrap()]);
    assert_fails(&shop, &lost, "no longer valid");
}

#[test]
fn a_request_fails_once_its_password_is_removed() {
    let shop = Shop::open();
    let id = ask(&shop.server.basic("ann", "ann"), 50);
    shop.edit("password: ann, ", "");
    assert_fails(&shop, &id, "no longer valid");
}

fn shop_with_issuer() -> (Shop, Key) {
    let key = Key::new("a");
    let jwt = format!("issuer: 'https://id.example', audience: '{AUDIENCE}', jwks_file: keys.json");
    let map = format!("{MAP}auth: {{ jwt: {{ {jwt} }} }}\n");
    let with_keys = |project: Project| project.with("keys.json", key.key_set());
    (
        Shop::new(Engine::Sqlite, &map, Mock::always_ok(), with_keys),
        key,
    )
}

#[test]
fn a_jwt_asks_with_its_stored_claims_under_the_map_of_today() {
    let (shop, key) = shop_with_issuer();
    let anna = shop.user(&key.sign(json!({ "groups": ["CLERKS"], "store": 7 })));
    let [first, second] = [50, 60].map(|amount| ask(&anna, amount));
    assert_eq!(shop.approve(&first)["user"], "jwt:anna");
    assert_eq!(shop.database.rows("SELECT store FROM refunds"), ["7"]);
    shop.database.run("DELETE FROM refunds");
    shop.edit("https://id.example", "https://new.example");
    assert_fails(&shop, &second, "no longer valid");
}

#[test]
fn a_jwt_decides_nothing() {
    let (shop, key) = shop_with_issuer();
    let id = shop.ask(50);
    let manager = shop.user(&key.sign(json!({ "groups": ["MANAGERS"] })));
    for decision in ["approve", "reject"] {
        decide(&manager, &id, decision).fails(403, "FORBIDDEN");
    }
}

fn an_expired_request_never_runs(engine: Engine) {
    let map = edited(MAP, "      summary:", "      expires: 50ms\n      summary:");
    let shop = Shop::new(engine, &map, Mock::always_ok(), |project| project);
    let id = shop.ask(50);
    eventually("the request to expire", || {
        (shop.request("ann", &id)["status"] == "expired").then_some(())
    });
    assert_eq!(shop.waiting("max"), NO_ROWS);
    shop.change_state("UPDATE routegate_requests SET ends = 9000000000000000");
    assert_eq!(shop.approve(&id)["status"], "expired");
    assert_eq!(shop.refunds(), NO_ROWS);
    assert_ne!(shop.ask(50), id);
}

fn an_edit_of_a_stored_request_is_noticed(engine: Engine) {
    let shop = Shop::on(engine);
    let other = shop.ask(4000);
    let copied = |column| {
        format!("{column} = (SELECT {column} FROM routegate_requests WHERE id = '{other}')")
    };
    for edit in [
        copied("call_data"),
        copied("details"),
        format!("{}, {}", copied("call_data"), copied("details")),
        "call_data = substr(call_data, 1, 30) || 'AAAA' || substr(call_data, 35)".into(),
        "details = '1:00000000' || substr(details, 11)".into(),
        "details = substr(details, 1, 30) || 'AAAA' || substr(details, 35)".into(),
        "call_data = details".into(),
        "call_data = NULL".into(),
        "asker = 'bob'".into(),
        "route = 'POST /payments'".into(),
    ] {
        let id = shop.ask(50);
        shop.change_state(&format!(
            "UPDATE routegate_requests SET {edit} WHERE id = '{id}'"
        ));
        assert_fails(&shop, &id, "has been edited");
        assert_eq!(shop.request("max", &id)["status"], "failed", "{edit}");
    }
}

#[test]
fn a_rejected_request_cannot_be_edited_back_to_pending() {
    let shop = Shop::open();
    let id = shop.ask(50);
    shop.change_state("CREATE TABLE earlier AS SELECT call_data FROM routegate_requests");
    decide(&shop.user("max"), &id, "reject");
    shop.change_state(
        "UPDATE routegate_requests SET status = 'pending', ends = 9000000000000000, \
         call_data = (SELECT call_data FROM earlier)",
    );
    assert_fails(&shop, &id, "has been edited");
}

#[test]
fn with_a_key_in_the_map_the_state_has_none() {
    let shop = Shop::new(Engine::Sqlite, MAP, Mock::always_ok(), |project| {
        project.env("KEY", STATE_KEY)
    });
    let [first, second] = [50, 60].map(|amount| shop.ask(amount));
    let keys = "SELECT count(*) FROM routegate_keys WHERE purpose = 'encrypt'";
    assert_eq!(
        shop.server.state().query_row(keys, [], |row| row.get(0)),
        Ok(0)
    );
    let approve = |id, key: &str| {
        shop.server
            .clone()
            .env("KEY", key)
            .run(&["approve", id, "--as", "max"])
    };
    assert!(
        approve(&first, "short")
            .stderr
            .contains("at least 32 characters")
    );
    assert_eq!(approve(&second, STATE_KEY).status, 0);
}

#[test]
fn a_command_with_another_key_says_so_and_leaves_the_request_pending() {
    let shop = Shop::new(Engine::Sqlite, MAP, Mock::always_ok(), |project| {
        project.env("KEY", STATE_KEY)
    });
    let id = shop.ask(50);
    for key in ["", &STATE_KEY.repeat(2)] {
        for command in [&["requests"][..], &["approve", &id], &["reject", &id]] {
            let run = shop
                .server
                .clone()
                .env("KEY", key)
                .run(&[command, &["--as", "max"]].concat());
            assert_eq!(
                (run.status, run.stderr.contains("another `state.key`")),
                (1, true),
                "{}",
                run.stderr
            );
        }
    }
    assert_eq!(shop.approve(&id)["status"], "done");
}

#[test]
fn a_new_call_replaces_a_request_whose_token_is_dead() {
    let shop = Shop::open();
    let old = shop.ask(50);
    shop.edit("${ANN}", "another");
    let new = ask(&shop.user("another"), 50);
    assert_eq!(shop.request("max", &old)["status"], "failed");
    assert_eq!(shop.approve(&new)["status"], "done");
}

#[test]
fn reading_a_request_under_a_map_without_its_route_does_not_end_it() {
    let shop = Shop::open();
    let id = shop.ask(50);
    shop.edit("POST /refunds", "POST /returns");
    shop.request("ann", &id);
    shop.edit("POST /returns", "POST /refunds");
    assert_eq!(shop.request("ann", &id)["status"], "pending");
}

fn shop_that_takes_any_id() -> Shop {
    Shop::with_map(&edited(
        MAP,
        "id: { type: integer, required: true }",
        "id: {}",
    ))
}

#[test]
fn an_argument_that_could_not_be_read_back_is_refused() {
    let shop = shop_that_takes_any_id();
    let pay = |levels| {
        let id = (0..levels).fold(json!(1), |inner, _| json!([inner]));
        shop.user("ann").post("/payments", json!({ "id": id }))
    };
    pay(101).fails(400, "INVALID_ARGUMENT");
    assert_eq!(shop.approve(&pending(pay(100)))["status"], "done");
}

#[test]
fn two_spellings_of_a_number_make_one_request() {
    let shop = shop_that_takes_any_id();
    let pay = |id| pending(shop.user("ann").post("/payments", json!({ "id": id })));
    assert_eq!(pay(json!(25)), pay(json!(25.0)));
}

#[test]
fn what_was_stored_in_format_6_is_read_and_run() {
    let database = Database::new(Engine::Sqlite, super::TABLES);
    let map = own_file("tests/state/requests_6.yaml");
    let project = Project::new(&map).env("DB", &database.address());
    project.run(&["token", "create", "ann"]);
    project
        .state()
        .execute_batch(&own_file("tests/state/requests_6.sql"))
        .unwrap();
    let ids = "SELECT group_concat(id, ' ' ORDER BY created) FROM routegate_requests";
    let ids: String = project
        .state()
        .query_row(ids, [], |row| row.get(0))
        .unwrap();
    let outcome = |id| {
        let printed = project.run(&["approve", id, "--as", "max"]).stdout;
        let request: Value = serde_json::from_str(&printed).unwrap();
        json!([
            request["status"],
            request["summary"],
            request["result"],
            request["reason"]
        ])
    };
    assert_eq!(
        ids.split(' ').map(outcome).collect::<Value>(),
        json!([
            ["done", "Refund 1", { "affected": 1 }, null],
            ["rejected", "Refund 2", null, "No"],
            ["done", "Refund 3", { "affected": 1 }, null],
            ["done", "Refund 4", { "affected": 1 }, null],
            ["done", "Refund 5", { "affected": 1 }, null],
        ])
    );
    assert_eq!(
        database.rows("SELECT amount || pin FROM refunds"),
        ["3tulip", "4tulip", "5tulip"]
    );
}
