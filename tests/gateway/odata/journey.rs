//! Tests a whole session of an agent in a 1C base, with the map `examples/goshaai/onec.yaml`.

use serde_json::{Value, json};

use super::base::Base;
use super::base::trade::{
    self, ADMINISTRATOR, ALPHA, MANAGER, NORTH, NORTH_SALE, SALES, SOUTH_SALE, STOCK,
};
use crate::support::{OfficialClient, Project, Server, ToolResult, own_file};

const SALE: &str = "Документ.РеализацияТоваров";

fn serve_example(base: &Base) -> Server {
    Project::new(&own_file("examples/goshaai/onec.yaml"))
        .env("ONEC_BASE", &base.publication())
        .env("MANAGER_TOKEN", "manager")
        .env("MANAGER_ONEC_USER", MANAGER.0)
        .env("MANAGER_ONEC_PASSWORD", MANAGER.1)
        .env("ACCOUNTANT_TOKEN", "accountant")
        .env("ACCOUNTANT_ONEC_USER", ADMINISTRATOR.0)
        .env("ACCOUNTANT_ONEC_PASSWORD", ADMINISTRATOR.1)
        .serve()
}

#[test]
fn an_agent_takes_a_sale_through_every_step() {
    let base = trade::start();
    let server = serve_example(&base);
    let manager = server.bearer("manager");
    take_a_sale_through_every_step(&base, &server, |tool, arguments| {
        manager.call(tool, arguments)
    });
}

#[test]
#[ignore = "needs the official TypeScript client"]
fn an_official_client_takes_a_sale_through_every_step() {
    let base = trade::start();
    let server = serve_example(&base);
    let mut client = OfficialClient::connect(&server, "manager");
    take_a_sale_through_every_step(&base, &server, |tool, arguments| {
        client.call(tool, arguments)
    });
}

/// The agent starts with no key. It finds each one by a part of a name.
fn take_a_sale_through_every_step(
    base: &Base,
    server: &Server,
    mut send: impl FnMut(&str, Value) -> ToolResult,
) {
    let movements_before = base.rows(STOCK);
    let mut call = |tool: &str, arguments| send(tool, arguments).json();
    let found = call("listMetadata", json!({ "name": "реализ" }));
    assert_eq!(column(&found, "name"), [SALE]);
    let described = call("getMetadata", json!({ "name": SALE }));
    assert_eq!(described["sections"][0]["name"], "Товары");
    let [customer, warehouse, tea] = [
        ("Контрагенты", "%альф%"),
        ("Склады", "основн%"),
        ("Номенклатура", "%ЧАЙ%"),
    ]
    .map(|(catalog, part)| {
        let text = format!("SELECT Ref_Key FROM Справочник.{catalog} WHERE Description LIKE :part");
        let found = call("query", json!({ "text": text, "params": { "part": part } }));
        let [key] = column(&found, "Ref_Key").try_into().unwrap();
        key
    });

    let lines = |count: u32| json!([{ "Номенклатура_Key": tea, "Количество": count, "Цена": 150 }]);
    let data = json!({ "Date": "05.03.2025", "Контрагент_Key": customer, "Склад_Key": warehouse, "Товары": lines(3) });
    let created = call("postObject", json!({ "name": SALE, "data": data }));
    assert_eq!(created["data"]["Организация_Key"], NORTH);
    assert_eq!(created["data"]["СуммаДокумента"], 450);
    let id = created["id"].as_str().unwrap();

    let balance = json!({
        "text": "SELECT sum(КоличествоBalance) AS остаток FROM РегистрНакопления.ТоварыНаСкладах.Остатки()
                 WHERE Номенклатура_Key = :tea",
        "params": { "tea": tea },
    });
    let mut step = |tool: &str, mut arguments: Value, left: f64| {
        arguments["name"] = SALE.into();
        arguments["id"] = id.into();
        let response = call(tool, arguments);
        let balance = call("query", balance.clone());
        assert_eq!(balance["rows"][0]["остаток"], left, "after {tool}");
        response
    };
    let read = step("getObject", json!({}), 90.0);
    assert_eq!(read["data"]["Контрагент____Presentation"], "ООО Альфа");
    let posted = step("setDocumentPosted", json!({ "posted": true }), 87.0);
    let change = json!({ "version": 2, "data": { "Товары": lines(10) } });
    assert_eq!(step("putObject", change, 80.0)["data"]["Posted"], true);
    let marked = step("setDeletionMark", json!({ "mark": true }), 90.0);
    assert_eq!(
        [&marked["data"]["DeletionMark"], &marked["data"]["Posted"]],
        [true, false]
    );
    let history = step("listObjectHistory", json!({}), 90.0);
    let writes = [
        "postObject",
        "setDocumentPosted",
        "putObject",
        "setDeletionMark",
    ];
    assert_eq!(column(&history, "event"), writes);
    assert_eq!(column(&history, "user"), ["Менеджер"; 4]);
    let restored = step("restoreObjectVersion", json!({ "version": 2 }), 87.0);
    assert_eq!(
        [&restored["version"], &restored["data"]],
        [&json!(5), &posted["data"]]
    );
    let log = call("getEventLog", json!({ "metadata": SALE, "comment": id }));
    let events = [
        &writes[..1],
        &["getObject"],
        &writes[1..],
        &["restoreObjectVersion"],
    ];
    assert_eq!(column(&log, "event"), events.concat());

    let undo = [
        "undo",
        "--json",
        "--user",
        "Менеджер",
        "--since",
        "1h",
        "--apply",
    ];
    let actions = column(&server.run(&undo).json(), "action");
    assert_eq!(actions, ["revert", "revert", "revert", "revert", "mark"]);
    assert_eq!(call("query", balance)["rows"][0]["остаток"], 90.0);
    assert_eq!(base.rows(STOCK), movements_before);
    assert_eq!(base.get(SALES, id).unwrap()["DeletionMark"], true);
    for request in base.requests() {
        assert_eq!(request.user.as_deref(), Some(MANAGER.0));
        assert_ne!(request.method, "DELETE");
    }
}

#[test]
fn the_example_gives_each_user_their_own_rights() {
    let base = trade::start();
    let server = serve_example(&base);
    let [manager, accountant] = ["manager", "accountant"].map(|token| server.bearer(token));
    let lint = server.run(&["lint", "--connect", "--deny-warnings"]);
    assert_eq!(lint.status, 0, "{}", lint.stdout);

    let sale = |id| json!({ "name": SALE, "id": id });
    // The manager's own rights in the base refuse this before the scope is tested.
    manager
        .call("getObject", sale(SOUTH_SALE))
        .fails_with("FORBIDDEN: Нарушение прав доступа");
    accountant.call("getObject", sale(SOUTH_SALE)).json();
    let costs = [&manager, &accountant].map(|user| {
        let line = user.call("getObject", sale(NORTH_SALE)).json()["data"]["Товары"][0].take();
        line.get("Себестоимость").cloned()
    });
    assert_eq!(costs, [None, Some(json!(1000))]);

    let credit =
        json!({ "name": "Взаиморасчёты.ДоступныйКредит", "args": { "контрагент": ALPHA } });
    let refusal = manager.post("/data/callExportFunction", credit.clone());
    refusal.fails(403, "FORBIDDEN");
    assert_eq!(
        accountant.call("callExportFunction", credit).json(),
        json!({ "limit": 100_000, "sold": 4250, "available": 95_750 })
    );
    let request = base.take_requests().pop().unwrap();
    assert_eq!(request.user.as_deref(), Some(ADMINISTRATOR.0));
}

fn column(result: &Value, field: &str) -> Vec<Value> {
    let rows = result["rows"].as_array().unwrap();
    rows.iter().map(|row| row[field].clone()).collect()
}
