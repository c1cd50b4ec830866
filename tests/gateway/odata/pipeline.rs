//! Tests that the steps of a call, the journal and the console work on an OData service.

use serde_json::{Value, json};

use super::base::Fault;
use super::base::trade::{self, *};
use super::gateway::{ALL_OBJECTS, Gateway, PARTNER, SALE, map};

fn comment(text: &str) -> Value {
    json!({ "name": SALE, "id": DRAFT_SALE, "data": { "Комментарий": text } })
}

#[test]
fn a_tool_can_need_a_confirmation_and_be_cached_for_each_caller() {
    let routes = "routes:
  POST /data/setDeletionMark: { mcp: { confirm: Mark it? } }
  POST /data/getObject: { cache: 1h }";
    let gateway = Gateway::over(trade::start(), &(map(ALL_OBJECTS) + routes));
    let marking = json!({ "name": SALE, "id": DRAFT_SALE, "mark": true });
    gateway
        .send("setDeletionMark", marking)
        .fails(428, "CONFIRMATION_REQUIRED");
    assert!(gateway.base.take_requests().is_empty());

    let reaches_the_base = |user: &str| {
        let arguments = json!({ "name": SALE, "id": DRAFT_SALE });
        gateway.base.take_requests();
        gateway
            .server
            .bearer(user)
            .call("getObject", arguments)
            .json();
        !gateway.base.requests().is_empty()
    };
    assert_eq!(
        ["north", "north", "south"].map(reaches_the_base),
        [true, false, true]
    );
    gateway.call("putObject", comment("Срочно"));
    assert!(reaches_the_base("north"));
}

#[test]
fn a_kind_in_russian_names_the_same_object_with_the_same_rights() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let name = "документ.РеализацияТоваров";
    let change = json!({ "name": name, "id": DRAFT_SALE, "data": { "Комментарий": "Срочно" } });
    let reader = gateway.server.bearer("reader");
    reader
        .call("putObject", change.clone())
        .fails_with("FORBIDDEN");
    gateway.call("putObject", change);
    assert_eq!(gateway.history(SALE, DRAFT_SALE), ["initial", "putObject"]);
    let text = format!(
        "SELECT count(*) AS n FROM {name}.Услуги, РегистрНакопления.ТоварыНаСкладах.Остатки()"
    );
    assert_eq!(
        gateway.call("query", json!({ "text": text }))["rows"][0]["n"],
        4
    );
}

#[test]
fn an_unreadable_object_is_not_taken_for_its_namesake_in_the_other_language() {
    let gateway = Gateway::open(
        "Catalog.Склады: {}
        Справочник.Склады: { table: Catalog_Организации, read: [] }",
    );
    let text = json!({ "text": "SELECT * FROM Справочник.Склады" });
    gateway.send("query", text).fails(400, "INVALID_ARGUMENT");
}

#[test]
fn read_only_mode_sends_no_write() {
    let map = map(ALL_OBJECTS).replace("read_only: false", "read_only: true");
    let gateway = Gateway::over(trade::start(), &map);
    assert_eq!(gateway.send("putObject", comment("Нет")).status, 403);
    assert!(gateway.base.requests().is_empty());
    assert_eq!(gateway.get(PARTNER, ALPHA)["id"], ALPHA);
}

#[test]
fn an_idempotency_key_sends_a_write_once_even_if_its_answer_was_lost() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let send = |key: &str, arguments: Value| {
        let client = gateway.north.header("Idempotency-Key", key);
        client.post("/data/putObject", arguments)
    };
    let first = send("one", comment("Раз")).json();
    assert_eq!(send("one", comment("Раз")).json(), first);
    assert_eq!(gateway.take_writes().len(), 1);

    gateway.base.fail_and_stay_down(3, Fault::CutAfter);
    assert_eq!(send("two", comment("Два")).status, 502);
    gateway.base.restore();
    assert_eq!(gateway.take_writes().len(), 1);
    assert_eq!(send("two", comment("Два")).status, 409);
    assert!(gateway.base.requests().is_empty());

    let lines = json!([{ "Номенклатура_Key": TEA, "Количество": 1000 }]);
    let halfway = json!({ "name": SALE, "id": NORTH_SALE, "data": { "Товары": lines } });
    let stopped = send("three", halfway.clone()).json().to_string();
    assert!(stopped.contains(r#""made":["update"]"#), "{stopped}");
    gateway.base.take_requests();
    assert_eq!(send("three", halfway).status, 409);
    assert!(gateway.base.requests().is_empty());
}

#[test]
fn a_route_to_the_base_is_pinned_and_confirmed() {
    let route = "routes:
  POST /unpost:
    type: mcp
    groups: [WRITERS]
    mcp: { code: unpost, description: Unposts the one sale that is pinned., confirm: Unpost it? }
    http: { source: base, path: \"/Document_РеализацияТоваров(guid'{sale}')/Unpost\" }\n";
    let pins = format!("pins: {{ sale: {NORTH_SALE} }}, metadata:");
    let map = map(ALL_OBJECTS).replace("metadata:", &pins) + route;
    let gateway = Gateway::over(trade::start(), &map);
    gateway
        .north
        .post("/unpost", json!({}))
        .fails(428, "CONFIRMATION_REQUIRED");
    let call = |arguments: &str| gateway.server.run(&["call", "unpost", arguments, "--yes"]);
    assert_eq!(call(&json!({ "sale": SOUTH_SALE }).to_string()).status, 1);
    assert!(gateway.base.requests().is_empty());
    let confirmed = call("{}");
    assert_eq!(confirmed.status, 0, "{}", confirmed.stderr);
    assert_eq!(
        gateway.base.get(SALES, NORTH_SALE).unwrap()["Posted"],
        false
    );
}

#[test]
fn the_journal_masks_a_hidden_field_together_with_its_type() {
    let shown = "{ except: [WRITERS] }";
    let gateway = Gateway::open(&format!(
        "{SALE}: {{ hide: {{ Основание: {shown}, Комментарий: {shown} }} }}"
    ));
    let kind = format!("StandardODATA.{RECEIPTS}");
    let data =
        json!({ "Комментарий": "Тайна", "Основание": NORTH_RECEIPT, "Основание_Type": kind });
    let written = gateway.put(SALE, DRAFT_SALE, data).json();
    assert_eq!(written["data"]["Основание_Type"], kind, "{written}");

    let events = gateway.call("getEventLog", json!({})).to_string();
    assert!(
        events.contains("putObject") && events.contains(SALE),
        "{events}"
    );
    let reader = gateway.server.bearer("reader");
    let history = reader.call(
        "listObjectHistory",
        json!({ "name": SALE, "id": DRAFT_SALE }),
    );
    let journal = json!(gateway.server.journal(&[])).to_string();
    assert!(journal.contains("***"), "{journal}");
    for text in [events, journal, history.json().to_string()] {
        for hidden in ["Тайна", NORTH_RECEIPT, RECEIPTS] {
            assert!(!text.contains(hidden), "{hidden}: {text}");
        }
    }
}

#[test]
fn a_dry_run_says_that_nothing_was_sent() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let arguments = comment("Проба").to_string();
    let run = gateway
        .server
        .run(&["call", "putObject", &arguments, "--dry-run"]);
    assert!(run.stderr.contains("Nothing was kept"), "{}", run.stderr);
    assert!(gateway.take_writes().is_empty());
    assert!(
        gateway
            .server
            .run(&["call", "--help"])
            .stdout
            .contains("OData")
    );
}

#[test]
fn the_console_and_the_metrics_show_the_base_and_undo_its_writes() {
    let map = map(ALL_OBJECTS).replace("WRITERS: {}", "WRITERS: { profiles: [admin] }");
    let gateway = Gateway::over(trade::start(), &map);
    let south = gateway.server.bearer("south");
    let task =
        |name: &str, values: Value| south.post(&format!("/console/api/{name}"), values).json();
    let outcome = || task("sources", json!({}))["sources"][0]["outcome"].take();
    assert_eq!(outcome(), Value::Null);
    gateway.base.fail(1, Fault::BadGatewayBefore);
    assert_eq!(gateway.send("putObject", comment("Нет")).status, 502);
    assert_eq!(outcome(), "UPSTREAM_ERROR");
    assert_eq!(gateway.send("putObject", comment("Зря")).status, 200);
    assert_eq!(outcome(), "ok");
    let metrics = south.get("/metrics").text;
    let counts_failure = |line: &str| line.contains("putObject") && line.contains("UPSTREAM_ERROR");
    assert!(metrics.lines().any(counts_failure), "{metrics}");

    let rights = task("rights", json!({})).to_string();
    assert!(rights.contains(&format!("writing {SALE}")), "{rights}");
    let preview = task("undo", json!({ "user": "north", "since": "1h" }));
    let undo = json!({ "user": "north", "since": "1h", "apply": true, "previewed": preview["fingerprint"] });
    assert_eq!(task("undo", undo)["applied"], true, "{preview}");
    assert_eq!(
        gateway.base.get(SALES, DRAFT_SALE).unwrap()["Комментарий"],
        "Черновик"
    );
}

#[test]
fn one_call_is_undone_by_its_id() {
    let gateway = Gateway::over(trade::start(), &map(ALL_OBJECTS));
    gateway.send("putObject", comment("Нужно"));
    let second = gateway.send("putObject", comment("Зря"));
    let id = second.header("x-request-id").unwrap();
    let undo = || {
        gateway
            .server
            .run(&["undo", "--call", id, "--apply"])
            .status
    };
    assert_eq!([undo(), undo()], [0, 1]);
    let sale = gateway.base.get(SALES, DRAFT_SALE).unwrap();
    assert_eq!(sale["Комментарий"], "Нужно");
}
