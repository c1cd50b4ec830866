//! What a query asks of the base, and what it keeps of the answers.

use serde_json::json;

use super::{key, option, values_in};
use crate::odata::base::Switch;
use crate::odata::base::trade::{self, *};
use crate::odata::gateway::{ALL_OBJECTS, Gateway, map, project};

#[test]
fn conditions_go_to_the_base_where_they_lose_no_row() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let from_february = "Date ge datetime'2025-02-01T00:00:00'";
    for (condition, filter) in [
        ("Date >= '2025-02-01'", from_february),
        ("'2025-02-01' < Date", from_february),
        ("Date BETWEEN '2025-02' AND '9999'", from_february),
        (
            "Date <= '2025-02-01'",
            "Date lt datetime'2025-02-01T00:00:00'",
        ),
        (
            "date(Date) <= '2025-02-01'",
            "Date lt datetime'2025-02-02T00:00:00'",
        ),
        ("NOT Posted", "Posted eq false"),
        (
            "СуммаДокумента > 10.5 AND length(Number) = 9",
            "СуммаДокумента gt 10.5",
        ),
        ("Number IN ('1', '2')", "(Number eq '1' or Number eq '2')"),
        (
            "Комментарий LIKE '%черн%'",
            "substringof('черн',Комментарий)",
        ),
        (
            "lower(Number) LIKE '%' || 'a' || '%'",
            "substringof('a',Number)",
        ),
        ("Number > '1'", ""),
        ("Number <> '1'", ""),
        ("Number IS NULL", ""),
        ("Number NOT LIKE '%1%'", ""),
        ("Posted OR length(Number) = 9", ""),
    ] {
        gateway.select(&format!("SELECT count(*) FROM {SALES} WHERE {condition}"));
        let asked = gateway.asked();
        assert_eq!(asked.len(), 1, "{condition}");
        assert_eq!(option(&asked[0], "$filter"), filter, "{condition}");
    }
}

#[test]
fn an_object_is_found_by_a_part_of_its_name_in_one_request() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let rows = gateway.select("SELECT Description, DeletionMark FROM Catalog.Контрагенты WHERE Description LIKE '%ЧАЙНЫЙ им%'");
    assert_eq!(rows, json!([["ООО Чайный импорт", 0]]));
    let asked = gateway.asked();
    assert_eq!(asked.len(), 1);
    let mut selected: Vec<_> = option(&asked[0], "$select").split(',').collect();
    selected.sort_unstable();
    assert_eq!(selected, ["DeletionMark", "Description", "Ref_Key"]);
    let target = &gateway.base.requests()[0].target;
    assert!(target.contains("%20") && !target.contains('+'), "{target}");
}

#[test]
fn a_composite_field_is_compared_only_through_cast() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let movements = format!("SELECT count(*) FROM {STOCK} WHERE Recorder = '{NORTH_SALE}'");
    assert_eq!(gateway.select(&movements), json!([[2]]));
    assert_eq!(option(&gateway.asked()[0], "$filter"), "");

    let typed = format!("{movements} AND Recorder_Type = 'StandardODATA.{SALES}'");
    assert_eq!(gateway.select(&typed), json!([[2]]));
    let cast = format!("Recorder eq cast(guid'{NORTH_SALE}','{SALES}')");
    assert!(gateway.asked()[0].contains(&cast), "{:?}", gateway.asked());
}

#[test]
fn a_document_narrows_its_movements() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let text = format!(
        "SELECT count(*) FROM Document.РеализацияТоваров д JOIN AccumulationRegister.ТоварыНаСкладах о
        ON о.Recorder = д.Ref_Key AND о.Recorder_Type = 'StandardODATA.{SALES}' WHERE д.Ref_Key = '{NORTH_SALE}'"
    );
    assert_eq!(gateway.select(&text), json!([[2]]));
    assert!(option(&gateway.asked()[1], "$filter").contains(NORTH_SALE));
}

#[test]
fn rows_that_the_bases_own_rights_forbid_are_left_out() {
    let base = trade::start();
    let project = project(&base, &map(ALL_OBJECTS));
    let server = project
        .env("ONEC_USER", MANAGER.0)
        .env("ONEC_PASSWORD", MANAGER.1)
        .serve();
    let select = |text: String| {
        server
            .bearer("north")
            .post("/data/query", json!({ "text": text }))
    };
    let counts = format!("SELECT (SELECT count(*) FROM {SALES}), count(*) FROM {SALES}_Товары");
    assert_eq!(values_in(&select(counts)), json!([[2, 3]]));

    // A total cannot be asked to leave them out.
    let balance = format!("SELECT count(*) FROM {STOCK}.Balance");
    select(balance.clone()).fails(403, "FORBIDDEN");
    let own = select(format!("{balance} WHERE Организация_Key = '{NORTH}'"));
    assert_eq!(values_in(&own), json!([[2]]));
}

#[test]
fn a_value_never_leaves_its_place() {
    let gateway = Gateway::open(ALL_OBJECTS);
    for text in [
        "' or true or '' eq '",
        "x') or (Code ne '",
        "a&$top=0&$filter=true",
        "1+1 #?/\\ %27",
        "'",
        "строка\nвторая",
    ] {
        gateway.base.put(
            WAREHOUSES,
            json!({ "Ref_Key": key(3, 1), "Description": text }),
        );
        for test in ["= :text", "IN (:text, 'other')", "LIKE :text"] {
            let query = format!("SELECT Description FROM {WAREHOUSES} WHERE Description {test}");
            let answer = gateway.try_select(&query, json!({ "text": text }));
            assert_eq!(values_in(&answer), json!([[text]]), "{test}");
            let decoded = gateway.asked().concat();
            let outside: String = decoded.split('\'').step_by(2).collect();
            assert!(
                !outside.contains("true or") && !outside.contains("Code"),
                "{decoded}"
            );
        }
        let query = format!("SELECT * FROM {STOCK}.Balance WHERE Склад_Key = :text");
        assert_eq!(
            values_in(&gateway.try_select(&query, json!({ "text": text }))),
            json!([])
        );
        let query = format!("SELECT * FROM {STOCK}.Balance(:text)");
        gateway
            .try_select(&query, json!({ "text": text }))
            .fails(400, "INVALID_ARGUMENT");
        assert_eq!(gateway.asked(), [""; 0]);
    }
}

#[test]
fn a_join_asks_only_for_the_rows_that_it_needs() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let rows = gateway.select(&format!(
        "SELECT p.Description, l.Количество FROM {PARTNERS} p JOIN {SALES} d ON d.Контрагент_Key = p.Ref_Key \
         JOIN {SALES}_Товары l ON l.Ref_Key = d.Ref_Key WHERE date(d.Date) = '2025-02-20'"
    ));
    assert_eq!(rows, json!([["АО Бета", 20.0]]));
    let asked = gateway.asked();
    assert_eq!(asked.len(), 3);
    assert!(
        asked[1].contains(&format!("Ref_Key eq guid'{SOUTH_SALE}'")),
        "{asked:?}"
    );
    assert_eq!(
        option(&asked[2], "$filter"),
        format!("Ref_Key eq guid'{BETA}'")
    );
}

/// Gives `north` the region Москва, and `south` none.
fn scoped_by_region() -> Gateway {
    let map =
        map("Document.РеализацияТоваров: { scope: { Контрагент_Key.Регион: caller.region } }")
            .replacen("attrs: {", "attrs: { region: Москва,", 1)
            .replace(
                "token: south, attrs: {",
                "token: south, attrs: { region: [],",
            );
    Gateway::over(trade::start(), &map)
}

#[test]
fn a_scope_through_a_reference_is_tested_in_bulk() {
    let gateway = scoped_by_region();
    for number in 0..300 {
        let region = ["Москва", "москва", "Казань"][number % 3];
        gateway.base.put(
            PARTNERS,
            json!({ "Ref_Key": key(1, number), "Регион": region }),
        );
        let sale = json!({ "Ref_Key": key(2, number), "Контрагент_Key": key(1, number), "Товары": [{ "Цена": 1 }] });
        gateway.base.put(SALES, sale);
    }
    gateway.base.put(SALES, json!([{ "Ref_Key": key(2, 300) }, { "Ref_Key": key(2, 301), "Контрагент_Key": key(1, 999) }]));
    for ignores_filters in [false, true] {
        gateway.base.switch(Switch::IgnoreFilters, ignores_filters);
        for (table, count) in [(SALES.to_owned(), 101), (format!("{SALES}_Товары"), 102)] {
            assert_eq!(
                gateway.select(&format!("SELECT count(*) FROM {table}")),
                json!([[count]])
            );
            let asked = gateway.asked();
            assert_eq!(asked.len(), 2, "{asked:?}");
            assert_eq!(
                option(&asked[0], "$filter"),
                "Контрагент/Регион eq 'Москва'"
            );
        }
    }
}

#[test]
fn a_scope_with_no_value_asks_nothing() {
    let gateway = scoped_by_region();
    gateway.base.take_requests();
    let text = format!("SELECT count(*) FROM {SALES}, {SALES}_Товары");
    let answer = gateway
        .server
        .bearer("south")
        .post("/data/query", json!({ "text": text }));
    assert_eq!(values_in(&answer), json!([[0]]));
    assert_eq!(gateway.asked(), [""; 0]);
}

#[test]
fn a_presentation_is_fetched_only_if_it_is_named_and_allowed() {
    let gateway =
        Gateway::open(&ALL_OBJECTS.replace("Контрагенты: {}", "Контрагенты: { hide: [ИНН] }"));
    let of_sale = |columns: &str, table: &str| {
        format!("SELECT {columns} FROM {table} WHERE Ref_Key = '{SOUTH_SALE}'")
    };
    assert_eq!(
        gateway.select(&of_sale("Склад____Presentation", SALES)),
        json!([["Резервный склад"]])
    );
    let lines = format!("{SALES}_Товары");
    assert_eq!(
        gateway.select(&of_sale("Номенклатура____Presentation", &lines)),
        json!([["Сахар"]])
    );
    let balance = format!("SELECT DISTINCT Склад____Presentation FROM {STOCK}.Balance ORDER BY 1");
    assert_eq!(
        gateway.select(&balance),
        json!([["Основной склад"], ["Резервный склад"]])
    );

    gateway.select(&of_sale("*", SALES));
    assert!(!gateway.asked().concat().contains("Presentation"));
    let refused = gateway.try_select(&of_sale("Контрагент____Presentation", SALES), json!({}));
    assert!(
        refused
            .fails(400, "INVALID_ARGUMENT")
            .contains("no such column")
    );
}
