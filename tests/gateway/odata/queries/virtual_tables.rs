//! The balances, turnovers and slices of registers.

use serde_json::{Value, json};

use super::values_in;
use crate::odata::base::trade::{self, *};
use crate::odata::base::{Base, Configuration, Object, Switch, Type, User};
use crate::odata::gateway::{ALL_OBJECTS, Gateway, map};

fn virtual_tables_of(gateway: &Gateway, name: &str) -> Value {
    gateway.call("getMetadata", json!({ "name": name }))["virtual_tables"].take()
}

#[test]
fn each_table_takes_its_periods() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let stock = "AccumulationRegister.ТоварыНаСкладах";
    let params = json!({ "from": "2025-02-01", "to": "2025-02-03", "tea": TEA });
    for (total, table, expected) in [
        ("КоличествоBalance", format!("{stock}.Balance"), 130.0),
        ("КоличествоBalance", format!("{STOCK}.balance()"), 130.0),
        (
            "КоличествоBalance",
            format!("{stock}.Остатки('2025-02-03')"),
            140.0,
        ),
        (
            "КоличествоBalance",
            format!("{stock}.Balance('2025-02-03 12:00:01')"),
            130.0,
        ),
        (
            "КоличествоExpense",
            format!("{stock}.Turnovers(:from, :to)"),
            10.0,
        ),
        (
            "КоличествоReceipt",
            format!("{stock}.Обороты(NULL, '2025-01-12')"),
            100.0,
        ),
        (
            "СуммаTurnover",
            format!("{REVENUE}.Turnovers(:from)"),
            1500.0,
        ),
        (
            "КоличествоOpeningBalance",
            format!("{stock}.ОстаткиИОбороты(:from, :to)"),
            140.0,
        ),
        ("Цена", format!("{PRICES}.SliceLast"), 165.5),
        (
            "Цена",
            "InformationRegister.Цены.СрезПоследних(:to)".into(),
            150.0,
        ),
        ("Цена", format!("{PRICES}.SliceFirst(:to)"), 165.5),
        ("Цена", format!("{PURCHASE_PRICES}.СрезПервых"), 100.0),
    ] {
        let text = format!("SELECT sum({total}) FROM {table} WHERE Номенклатура_Key = :tea");
        assert_eq!(
            values_in(&gateway.try_select(&text, params.clone())),
            json!([[expected]]),
            "{table}"
        );
        let condition = format!("Condition='Номенклатура_Key eq guid''{TEA}''')");
        assert!(
            gateway.asked()[0].contains(&condition),
            "{:?}",
            gateway.asked()
        );
    }
}

#[test]
fn a_day_is_included_however_it_is_written_and_every_dimension_is_asked_for() {
    let gateway = Gateway::open(ALL_OBJECTS);
    for day in ["2025-02-03", "20250203"] {
        let text =
            format!("SELECT count(*) FROM AccumulationRegister.Продажи.Turnovers(NULL, '{day}')");
        assert_eq!(gateway.select(&text), json!([[3]]));
        let asked = &gateway.asked()[0];
        assert!(
            asked.contains("Номенклатура_Key") && !asked.contains("allowedOnly"),
            "{asked}"
        );
    }
}

#[test]
fn a_condition_on_a_resource_applies_after_the_slice() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let text = format!(
        "SELECT Description FROM {PRICES}.SliceLast p JOIN {PRODUCTS} ON Ref_Key = p.Номенклатура_Key WHERE Цена < 160"
    );
    assert_eq!(gateway.select(&text), json!([["Сахар"]]));
}

#[test]
fn a_wrong_call_is_refused_before_any_request() {
    let gateway = Gateway::open(ALL_OBJECTS);
    for (table, cause) in [
        (format!("{STOCK}.Balance('March')"), "takes (Period)"),
        (
            format!("{STOCK}.Balance('2025-03-01T00:00:00Z')"),
            "takes (Period)",
        ),
        (format!("{STOCK}.Balance(date('now'))"), "takes (Period)"),
        (
            format!("{STOCK}.Balance('2025-03-01', 'true')"),
            "takes (Period)",
        ),
        (format!("{STOCK}.Balance(:day)"), "`:day`"),
        (format!("{REVENUE}.Balance('2025-03-01')"), "no table"),
        ("Catalog.Склады('2025-03-01')".into(), "not allowed"),
    ] {
        let answer = gateway.try_select(&format!("SELECT * FROM {table}"), json!({}));
        assert!(
            answer.fails(400, "INVALID_ARGUMENT").contains(cause),
            "{}",
            answer.text
        );
        assert_eq!(gateway.asked(), [""; 0]);
    }
}

#[test]
fn totals_obey_the_rights_and_the_scope_of_their_register() {
    let gateway = Gateway::open(
        "AccumulationRegister.ТоварыНаСкладах: { read: [WRITERS], scope: { Организация_Key: caller.organization } }",
    );
    let text = format!("SELECT sum(КоличествоBalance) FROM {STOCK}.Balance");
    for ignores_filters in [false, true] {
        gateway.base.switch(Switch::IgnoreFilters, ignores_filters);
        assert_eq!(gateway.select(&text), json!([[135.0]]));
        assert!(gateway.asked()[0].contains("Condition='Организация_Key eq"));
    }
    let answer = gateway
        .server
        .bearer("reader")
        .post("/data/query", json!({ "text": text }));
    assert!(answer.fails(400, "INVALID_ARGUMENT").contains("no table"));
}

#[test]
fn a_scope_on_anything_but_a_dimension_refuses_the_table() {
    let map = map("
        AccumulationRegister.Продажи: { scope: { Recorder_Key: caller.organization } }
        InformationRegister.Цены: { scope: { Цена: caller.price } }");
    let gateway = Gateway::over(
        trade::start(),
        &map.replace("attrs: {", "attrs: { price: 150,"),
    );
    for table in [
        format!("{REVENUE}.Turnovers"),
        format!("{PRICES}.SliceLast"),
    ] {
        let answer = gateway.try_select(&format!("SELECT * FROM {table}"), json!({}));
        assert!(answer.fails(403, "FORBIDDEN").contains("Query the records"));
    }
    assert_eq!(
        virtual_tables_of(&gateway, "InformationRegister.Цены"),
        Value::Null
    );
}

#[test]
fn a_hidden_column_leaves_no_trace_in_totals() {
    let gateway = Gateway::open(
        "AccumulationRegister.Продажи: { hide: [Сумма] }
        AccumulationRegister.ТоварыНаСкладах: { hide: [Склад_Key, Организация_Key] }
        InformationRegister.ЦеныПоставщиков: { hide: [Active] }",
    );
    let balances = gateway.select(&format!("SELECT * FROM {STOCK}.Balance"));
    assert_eq!(
        balances,
        json!([[TEA, 130.0], [COFFEE, 45.0], [SUGAR, 180.0]])
    );
    let large = format!("SELECT count(*) FROM {STOCK}.Balance WHERE КоличествоBalance > 100");
    assert_eq!(gateway.select(&large), json!([[2]]));
    for (text, cause) in [
        (
            format!("SELECT СуммаTurnover FROM {REVENUE}.Turnovers"),
            "no such column",
        ),
        (
            format!("SELECT 1 FROM {STOCK}.Balance WHERE Склад_Key = '{MAIN_WAREHOUSE}'"),
            "no such column",
        ),
        (
            format!("SELECT Склад____Presentation FROM {STOCK}.Balance"),
            "no such column",
        ),
        (
            format!("SELECT Цена FROM {PURCHASE_PRICES}.SliceLast"),
            "no table",
        ),
    ] {
        let answer = gateway.try_select(&text, json!({}));
        assert!(
            answer.fails(400, "INVALID_ARGUMENT").contains(cause),
            "{text}"
        );
    }
    let described = virtual_tables_of(&gateway, "AccumulationRegister.Продажи").to_string();
    assert!(described.contains("КоличествоTurnover") && !described.contains("Сумма"));
}

#[test]
fn each_example_of_the_metadata_gives_the_columns_beside_it() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let earlier = json!({ "Ref_Key": NORTH_RECEIPT, "Date": "2024-12-01T00:00:00" });
    gateway.base.put(RECEIPTS, earlier);
    gateway.base.post(RECEIPTS, NORTH_RECEIPT);
    for (register, count) in [
        ("AccumulationRegister.ТоварыНаСкладах", 3),
        ("InformationRegister.Цены", 2),
    ] {
        let tables = virtual_tables_of(&gateway, register);
        assert_eq!(tables.as_array().unwrap().len(), count);
        for table in tables.as_array().unwrap() {
            let answer = gateway.call("query", json!({ "text": table["example"] }));
            let given: Vec<_> = answer["rows"][0].as_object().unwrap().keys().collect();
            let attributes = table["attributes"].as_array().unwrap().iter();
            let described: Vec<_> = attributes
                .map(|column| column["name"].as_str().unwrap())
                .collect();
            assert_eq!(given, described);
        }
    }
}

#[test]
fn a_string_stays_text_in_a_condition_or_else_goes_in_the_filter() {
    let rates = Object::information_register("Rates").periodic();
    let rates = rates
        .dimension("Name", Type::String(300))
        .resource("Rate", Type::Number);
    let user = User::new(ADMINISTRATOR.0, ADMINISTRATOR.1);
    let base = Base::start(Configuration::default().with(rates).user(user));
    let gateway = Gateway::over(base, &map("InformationRegister.Rates: {}"));
    let long = "x".repeat(270);
    for (name, place) in [
        ("it's", "Condition="),
        ("'') or true or ('", "Condition="),
        ("x',Period='", "Condition="),
        ("a+b?", "$filter="),
        ("a/b\\", "$filter="),
        (&long, "$filter="),
    ] {
        let record = json!({ "Period": "2025-01-01T00:00:00", "Name": name, "Rate": 1 });
        gateway.base.put("InformationRegister_Rates", record);
        let text = "SELECT Name FROM InformationRegister.Rates.SliceLast WHERE Name = :name";
        assert_eq!(
            values_in(&gateway.try_select(text, json!({ "name": name }))),
            json!([[name]])
        );
        assert!(gateway.asked()[0].contains(place), "{:?}", gateway.asked());
    }
}
