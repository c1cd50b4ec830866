//! Tests a whole session of an agent that starts from `listMetadata` alone.

use serde_json::{Value, json};

use super::{Shop, column, is_flag_set, object_args};
use crate::support::{Engine, OfficialClient, Project, ToolResult};

#[test]
fn an_agent_takes_an_order_through_every_step() {
    let shop = Shop::open(Engine::Sqlite);
    take_an_order_through_every_step(|tool, arguments| shop.eva.call(tool, arguments));
}

#[test]
#[ignore = "needs PostgreSQL and the official TypeScript client"]
fn an_official_client_takes_an_order_through_every_step() {
    for engine in [Engine::Sqlite, Engine::Postgres] {
        let shop = Shop::open(engine);
        let mut client = OfficialClient::connect(&shop.server, "eva");
        take_an_order_through_every_step(|tool, arguments| client.call(tool, arguments));
    }
}

fn take_an_order_through_every_step(mut send: impl FnMut(&str, Value) -> ToolResult) {
    let mut call = |tool: &str, arguments| send(tool, arguments).json();
    let found = call("listMetadata", json!({ "name": "SALES ORD" }));
    assert_eq!(
        found["rows"],
        json!([{ "name": "Document.Order", "kind": "Document", "title": "Sales orders" }])
    );
    let order = call("getMetadata", json!({ "name": "Document.Order" }));
    assert_eq!(
        [&order["table"], &order["sections"][0]["name"]],
        ["orders", "Lines"]
    );
    assert_eq!(
        [&order["movements"], &order["based_on"]],
        [
            &json!(["AccumulationRegister.Stock"]),
            &json!(["Document.Quote"])
        ]
    );
    let product = &order["sections"][0]["attributes"][1];
    assert_eq!(
        [
            &product["name"],
            &product["required"],
            &product["references"]
        ],
        [
            &json!("product_id"),
            &json!(true),
            &json!("Catalog.Products")
        ]
    );
    assert_eq!(
        call("getMetadata", json!({ "name": "catalog.products" }))["attributes"][1]["length"],
        20
    );

    let data = json!({ "customer_id": 1, "day": "05.03.2026", "Lines": [{ "product_id": 1, "qty": 3 }, { "product_id": 3, "qty": "1" }] });
    let created = call(
        "postObject",
        json!({ "name": "Document.Order", "data": data }),
    );
    assert_eq!([&created["id"], &created["version"]], [3, 1]);
    assert_eq!(
        [&created["data"]["region"], &created["data"]["day"]],
        ["EU", "2026-03-05"]
    );
    assert_eq!(
        created["data"]["Lines"][1],
        json!({ "id": 5, "product_id": 3, "qty": 1, "remark": "none" })
    );

    let stock = json!({ "text": "SELECT sum(qty) AS qty FROM stock WHERE product_id = :tea", "params": { "tea": 1 } });
    let mut step = |tool: &str, more, left: i64| {
        let response = call(tool, object_args("Document.Order", 3, more));
        assert_eq!(
            call("query", stock.clone())["rows"][0]["qty"],
            left,
            "after {tool}"
        );
        response
    };
    assert_eq!(step("getObject", json!({}), -2), created);
    let posted = step("setDocumentPosted", json!({ "posted": true }), -5);
    assert!(is_flag_set(&posted["data"]["posted"]));
    step(
        "putObject",
        json!({ "version": 2, "data": { "Lines": [{ "product_id": 1, "qty": 10 }] } }),
        -12,
    );
    let marked = step("setDeletionMark", json!({ "mark": true }), -2);
    assert!(is_flag_set(&marked["data"]["deleted"]));
    assert!(!is_flag_set(&marked["data"]["posted"]));
    let history = step("listObjectHistory", json!({}), -2);
    let writes = [
        "postObject",
        "setDocumentPosted",
        "putObject",
        "setDeletionMark",
        "restoreObjectVersion",
    ];
    assert_eq!(
        [column(&history, "event"), column(&history, "version")],
        [json!(writes[..4]), json!([1, 2, 3, 4])]
    );
    assert_eq!(
        [&history["rows"][1]["user"], &history["rows"][1]["data"]],
        [&json!("eva"), &posted["data"]]
    );
    let restored = step("restoreObjectVersion", json!({ "version": 2 }), -5);
    assert_eq!(
        [&restored["version"], &restored["data"]],
        [&json!(5), &posted["data"]]
    );

    let log = call(
        "getEventLog",
        json!({ "metadata": "Document.Order", "comment": "ID 3" }),
    );
    assert_eq!(
        column(&log, "event"),
        json!([&writes[..1], &["getObject"], &writes[1..]].concat())
    );
    assert_eq!(
        [
            &log["rows"][5]["comment"],
            &log["rows"][5]["level"],
            &log["rows"][5]["user"]
        ],
        ["id 3, version 5", "info", "eva"]
    );
}

#[test]
fn the_goshaai_example_serves_in_russian_with_basic_sign_in() {
    let map = include_str!("../../../examples/goshaai/routes.yaml");
    let project = Project::new(map).with(
        "trade.sql",
        include_str!("../../../examples/goshaai/trade.sql"),
    );
    assert_eq!(project.run(&["lint"]).stdout, "No problems found.\n");
    let server = project
        .env("MANAGER_PASSWORD", "пароль")
        .env("ADMIN_PASSWORD", "другой")
        .serve();
    assert!(server.url.ends_with("/hs/goshaai"));
    let rpc = |name: &str, password: &str, method: &str, params: Value| {
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        server.basic(name, password).post("/", request).json()["result"].take()
    };
    let manager = |tool: &str, arguments| {
        ToolResult(rpc(
            "Менеджер",
            "пароль",
            "tools/call",
            json!({ "name": tool, "arguments": arguments }),
        ))
    };
    let admin = |tool: &str, arguments| {
        ToolResult(rpc(
            "Администратор",
            "другой",
            "tools/call",
            json!({ "name": tool, "arguments": arguments }),
        ))
    };
    assert_eq!(
        rpc("Менеджер", "пароль", "initialize", json!({}))["serverInfo"]["name"],
        "GoshaAI"
    );
    assert_eq!(
        rpc("Менеджер", "пароль", "tools/list", json!({}))["tools"]
            .as_array()
            .unwrap()
            .len(),
        6
    );
    let found = manager(
        "listMetadata",
        json!({ "kind": "документ", "name": "РЕАЛИЗ" }),
    )
    .json();
    assert_eq!(
        column(&found, "name"),
        json!(["Документ.РеализацияТоваров"])
    );
    let unpost = object_args("Документ.РеализацияТоваров", 1, json!({ "posted": false }));
    manager("setDocumentPosted", unpost.clone())
        .fails_with("Инструмент setDocumentPosted недоступен: включён режим только чтения.");
    manager(
        "getObject",
        object_args("Справочник.Контрагенты", 2, json!({})),
    )
    .fails_with("нет записи с таким ключом");

    server.reload_map(&map.replace("read_only: true # ", "read_only: false # "));
    manager("setDocumentPosted", unpost).json();
    let left = manager(
        "query",
        json!({ "text": "SELECT sum(количество) AS остаток FROM РегистрНакопления.ОстаткиТоваров WHERE товар = 1" }),
    );
    assert_eq!(
        left.json()["rows"],
        json!([{ "остаток": 50 }]),
        "receipt 1 keeps its rows"
    );
    let price = json!({ "name": "Ценообразование.ЦенаНаДату", "args": { "товар": 1, "дата": "01.07.2026" } });
    assert_eq!(
        admin("callExportFunction", price).json(),
        json!({ "цена": 1500 })
    );
    admin(
        "callExportProcedure",
        json!({ "name": "Обслуживание.УдалитьСтарыеЦены", "args": { "дата": "2026-07-01" } }),
    )
    .json();
    assert_eq!(
        admin("getEventLog", json!({ "comment": "НЕТ ЗАПИСИ" })).json()["rows"][0]["user"],
        "Менеджер"
    );
}
