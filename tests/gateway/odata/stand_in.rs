//! Checks that the stand-in base is as strict and as unkind as the other tests assume.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Value, json};

use super::base::trade::{self, *};
use super::base::{Base, Fault, Switch, User, large_metadata};
use super::direct;
use crate::support::{Client, Response, eventually};

const SPACE: &AsciiSet = &CONTROLS.add(b' ');

/// Sends to an address that is written as a person would, and asks for JSON.
fn send(client: &Client, method: &str, address: &str, body: Value) -> Response {
    let sign = if address.contains('?') { '&' } else { '?' };
    let path = format!("/{}{sign}$format=json", utf8_percent_encode(address, SPACE));
    let body = if body.is_null() {
        String::new()
    } else {
        body.to_string()
    };
    client.send(method, &path, body)
}

fn get(client: &Client, address: &str) -> Response {
    send(client, "GET", address, Value::Null)
}

fn rows(client: &Client, address: &str) -> Value {
    let response = get(client, address);
    assert_eq!(response.status, 200, "{address}: {}", response.text);
    response.json()["value"].take()
}

fn column(client: &Client, address: &str, name: &str) -> Value {
    rows(client, address)
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row[name].clone())
        .collect()
}

/// Returns the status and 1C's code, as in `404/9`.
fn error(response: Response) -> String {
    let code = response.json()["odata.error"]["code"].take();
    format!("{}/{}", response.status, code.as_str().unwrap_or("none"))
}

fn start() -> (Base, Client) {
    let base = trade::start();
    let client = direct(&base, ADMINISTRATOR);
    (base, client)
}

fn at(set: &str, key: &str) -> String {
    format!("{set}(guid'{key}')")
}

#[test]
fn refuses_what_1c_is_not_known_to_accept() {
    let (_base, client) = start();
    let sale = at(SALES, NORTH_SALE);
    for (address, expected) in [
        (format!("{PARTNERS}?$search=a"), "400/14"),
        (format!("{PARTNERS}?%24top=1"), "400/14"),
        (format!("{PARTNERS}?$filter=Регион+eq+'a'"), "500/-1"),
        (format!("{PARTNERS}?$filter=Регион in ('a')"), "400/14"),
        (
            format!("{PARTNERS}?$filter=tolower(Регион) eq 'a'"),
            "400/21",
        ),
        (format!("{PARTNERS}?$filter=Регион eq 1"), "400/14"),
        (format!("{PARTNERS}?$filter=Ref_Key eq '{ALPHA}'"), "400/14"),
        (format!("{PARTNERS}?$select=Город"), "400/6"),
        (
            format!("{SALES}?$select=Склад_Key____Presentation"),
            "400/6",
        ),
        (format!("{sale}?$expand=Склад"), "400/14"),
        (format!("{sale}?allowedOnly=true"), "400/14"),
        (format!("{REVENUE}/Balance()"), "400/6"),
        (format!("{PRICES}(Номенклатура_Key=guid'{TEA}')"), "400/7"),
        (at(SALES, "1"), "400/1"),
        (at(SALES, TEA), "404/9"),
        ("Catalog_Нет".to_owned(), "404/8"),
    ] {
        assert_eq!(error(get(&client, &address)), expected, "{address}");
    }
    for (method, address, body, expected) in [
        ("POST", "$batch", json!({}), "501/0"),
        ("PUT", &sale, json!({}), "405/19"),
        ("POST", &format!("{SALES}_Товары"), json!({}), "400/13"),
        ("POST", &format!("{STOCK}_RecordType"), json!({}), "405/19"),
        ("POST", PARTNERS, json!({ "Ref_Key": ALPHA }), "400/15"),
        ("POST", PARTNERS, json!({ "ИНН": "1" }), "500/-1"),
        ("PATCH", &sale, json!({ "DeletionMark": true }), "500/-1"),
        ("PATCH", &sale, json!({ "Товары": [{}] }), "500/-1"),
        (
            "PATCH",
            &sale,
            json!({ "Товары": [{ "LineNumber": "2" }] }),
            "400/4",
        ),
        (
            "PATCH",
            &sale,
            json!({ "Date": "2025-01-01T00:00:00Z" }),
            "400/1",
        ),
    ] {
        assert_eq!(
            error(send(&client, method, address, body)),
            expected,
            "{method} {address}"
        );
    }
    assert!(client.get("/").text.contains("<feed"));
}

#[test]
fn a_write_succeeds_without_storing_what_was_sent() {
    let (base, client) = start();
    let sent =
        json!({ "Code": "7", "Description": "я".repeat(60), "Город": "Тверь", "Parent_Key": TEA });
    let created = send(&client, "POST", PARTNERS, sent);
    assert_eq!(created.status, 201);
    assert!(!created.headers["location"].as_bytes().is_ascii());
    let created = created.json();
    assert_eq!(created["Code"], "7        ");
    assert_eq!(created["Description"], "я".repeat(50));
    assert_eq!(
        (created.get("Город"), &created["Parent_Key"]),
        (None, &json!(TEA))
    );

    let key = created["Ref_Key"].as_str().unwrap();
    let stale = client.header("If-Match", "AAAAAAAAAAA=");
    let changed = send(&stale, "PATCH", &at(PARTNERS, key), json!({}));
    assert_eq!(changed.status, 200);
    assert_ne!(changed.json()["DataVersion"], created["DataVersion"]);
    assert_eq!(
        send(&client, "DELETE", &at(PARTNERS, key), Value::Null).status,
        204
    );
    assert_eq!(base.get(PARTNERS, key), None);

    base.switch(Switch::IgnoreSentKeys, true);
    let created = send(&client, "POST", PARTNERS, json!({ "Ref_Key": key }));
    assert_eq!(created.status, 201);
    assert_ne!(created.json()["Ref_Key"], key);
}

#[test]
fn movements_are_stale_until_a_post_succeeds() {
    let (base, client) = start();
    let sale = at(SALES, NORTH_SALE);
    let tea = || {
        base.total(
            STOCK,
            json!({ "Организация_Key": NORTH, "Номенклатура_Key": TEA }),
            "Количество",
        )
    };
    let sell = |count: u32| {
        let line = json!({ "LineNumber": "1", "Номенклатура_Key": TEA, "Количество": count, "Цена": 2, "Сумма": 1 });
        send(&client, "PATCH", &sale, json!({ "Товары": [line] })).json()
    };
    let act = |action: &str| send(&client, "POST", &format!("{sale}/{action}"), Value::Null);
    assert_eq!(sell(101)["СуммаДокумента"], 702);
    assert_eq!(error(act("Post?PostingModeOperational=false")), "500/-1");
    assert_eq!(tea(), 90.0);
    sell(100);
    assert_eq!((act("Post").status, tea()), (200, 0.0));
    assert_eq!((act("Unpost").status, tea()), (200, 100.0));
    assert_eq!(
        send(&client, "PATCH", &sale, json!({ "DeletionMark": true })).status,
        200
    );
    assert_eq!(error(act("Post")), "500/-1");
}

#[test]
fn filters_follow_the_collation_and_the_cast_rule() {
    let (base, client) = start();
    let found = |set, filter: &str| {
        column(
            &client,
            &format!("{set}?$filter={filter}&$orderby=Ref_Key"),
            "Ref_Key",
        )
    };
    assert_eq!(
        found(PARTNERS, "Description eq 'ооо альфа  '"),
        json!([ALPHA])
    );
    assert_eq!(
        found(PARTNERS, "not (Регион eq 'Москва')"),
        json!([BETA, CLOSED])
    );
    assert_eq!(
        found(
            SALES,
            "substringof('БЕТ',Контрагент/Description) and Posted eq true"
        ),
        json!([SOUTH_SALE])
    );
    assert_eq!(
        found(SALES, &format!("Основание eq guid'{NORTH_RECEIPT}'")),
        json!([])
    );
    assert_eq!(
        found(SALES, "Товары/any(d: d/Цена gt 200)"),
        json!([NORTH_SALE])
    );
    assert_eq!(
        found(SALES, "Товары/all(d: d/Цена lt 200)"),
        json!([SOUTH_SALE, DRAFT_SALE])
    );
    let cast = format!("Основание eq cast(guid'{NORTH_RECEIPT}','{RECEIPTS}')");
    assert_eq!(found(SALES, &cast), json!([NORTH_SALE]));
    assert_eq!(
        get(&client, &format!("{SALES}/$count?$filter={cast}")).text,
        "\u{feff}1"
    );
    let count = |options| {
        rows(&client, &format!("{SALES}?{options}"))
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!(
        (
            count("$skip=2&$top=2"),
            count("$top=1&$inlinecount=allpages")
        ),
        (1, 3)
    );
    assert!((0..5).any(|_| rows(&client, PARTNERS) != rows(&client, PARTNERS)));
    base.switch(Switch::IgnoreFilters, true);
    assert_eq!(
        found(SALES, &cast),
        json!([NORTH_SALE, SOUTH_SALE, DRAFT_SALE])
    );
}

#[test]
fn selects_presentations_sections_and_expanded_references() {
    let (_base, client) = start();
    let select = "Склад____Presentation,Основание____Presentation,Услуги/LineNumber,\
                  Услуги/Номенклатура____Presentation,Контрагент/Parent/Description";
    assert_eq!(
        rows(
            &client,
            &format!(
                "{SALES}?$select={select}&$expand=Контрагент/Parent,Организация&$orderby=Date&$top=1"
            )
        ),
        json!([{
            "Склад____Presentation": "Основной склад",
            "Основание____Presentation": "ПоступлениеТоваров 000000001 от 10.01.2025 12:00:00",
            "Услуги": [{ "LineNumber": "1", "Номенклатура____Presentation": "Доставка" }],
            "Контрагент": { "Parent": { "Description": "Покупатели" } },
        }])
    );
    let sale = |select| {
        get(
            &client,
            &format!("{}?$select={select}", at(SALES, NORTH_SALE)),
        )
        .json()
    };
    assert_eq!(sale("**,Услуги").get("Услуги"), None);
    let line = &sale("Услуги/*____Presentation,*")["Услуги"][0];
    assert_eq!(
        (&line["Цена"], &line["Номенклатура____Presentation"]),
        (&json!(500), &json!("Доставка"))
    );
    let partner = |key| get(&client, &at(PARTNERS, key)).json();
    assert_eq!(partner(BUYERS).get("ИНН"), Some(&Value::Null));
    assert!(partner(ALPHA)["Parent@navigationLinkUrl"].is_string());
    assert_eq!(
        get(&client, &format!("{DEFAULT_WAREHOUSE}(0)")).json()["Value_Key"],
        MAIN_WAREHOUSE
    );
}

#[test]
fn registers_give_totals_and_slices() {
    let (_base, client) = start();
    let tea = format!("Condition='Номенклатура_Key eq guid''{TEA}''',Dimensions='Номенклатура'");
    let balance = |time| {
        column(
            &client,
            &format!("{STOCK}/Balance(Period=datetime'2025-02-03T{time}',{tea})"),
            "КоличествоBalance",
        )
    };
    assert_eq!(
        (balance("12:00:00"), balance("12:00:01")),
        (json!([140]), json!([130]))
    );
    assert_eq!(
        rows(
            &client,
            &format!(
                "{STOCK}/BalanceAndTurnovers(StartPeriod=datetime'2025-01-11T00:00:00',{tea})"
            )
        ),
        json!([{
            "Номенклатура_Key": TEA, "КоличествоOpeningBalance": 100, "КоличествоTurnover": 30,
            "КоличествоReceipt": 40, "КоличествоExpense": 10, "КоличествоClosingBalance": 130,
        }])
    );
    let turnovers =
        format!("{REVENUE}/Turnovers(Dimensions='Контрагент')?$orderby=СуммаTurnover desc");
    assert_eq!(
        column(&client, &turnovers, "СуммаTurnover"),
        json!([4250, 1600])
    );
    let prices = |table: &str| column(&client, &format!("{table}()?$orderby=Цена"), "Цена");
    assert_eq!(
        prices(&format!("{PRICES}/SliceLast")),
        json!([80, 165.5, 450])
    );
    assert_eq!(
        prices(&format!("{PURCHASE_PRICES}_RecordType/SliceFirst")),
        json!([50, 100, 300])
    );

    let record = json!({ "Задание": "выгрузка", "Объект": NORTH_SALE, "Объект_Type": format!("StandardODATA.{SALES}") });
    assert_eq!(
        error(send(&client, "POST", QUEUE, record.clone())),
        "400/15"
    );
    let address = format!(
        "{QUEUE}(Задание='Выгрузка',Объект='{NORTH_SALE}',Объект_Type='StandardODATA.{SALES}')"
    );
    assert_eq!(send(&client, "DELETE", &address, Value::Null).status, 204);
    assert_eq!(send(&client, "POST", QUEUE, record).status, 200);
}

#[test]
fn rights_differ_from_a_wrong_password() {
    let (base, _) = start();
    let stranger = get(&direct(&base, (MANAGER.0, "wrong")), PARTNERS);
    assert_eq!(
        (stranger.status, stranger.text.contains("odata.error")),
        (401, false)
    );
    let manager = direct(&base, MANAGER);
    assert_eq!(error(get(&manager, SALES)), "401/20");
    assert_eq!(
        column(
            &manager,
            &format!("{SALES}?allowedOnly=true&$orderby=Date"),
            "Ref_Key"
        ),
        json!([NORTH_SALE, DRAFT_SALE])
    );
    assert_eq!(
        error(send(
            &manager,
            "PATCH",
            &at(SALES, DRAFT_SALE),
            json!({ "Организация_Key": SOUTH })
        )),
        "401/20"
    );
    assert_eq!(
        base.get(SALES, DRAFT_SALE).unwrap()["Организация_Key"],
        NORTH
    );
    assert_eq!(
        error(send(&direct(&base, AUDITOR), "POST", PARTNERS, json!({}))),
        "401/20"
    );
}

#[test]
fn a_fault_strikes_before_or_after_the_write() {
    let (base, client) = start();
    let path = format!("/{}?$format=json", utf8_percent_encode(WAREHOUSES, SPACE));
    let create = || {
        client
            .try_send("POST", &path, "{}")
            .ok()
            .map(|response| response.status)
    };
    for fault in Fault::ALL {
        let before = base.rows(WAREHOUSES).len();
        base.fail_and_stay_down(2, fault);
        let failure = (!fault.is_cut()).then_some(502);
        assert_eq!(
            [create(), create(), create()],
            [Some(201), failure, failure]
        );
        assert_eq!(
            base.rows(WAREHOUSES).len(),
            before + 1 + usize::from(fault.is_applied())
        );
        base.restore();
    }
    assert_eq!(base.take_requests().len(), 12);
    base.stop();
    assert_eq!(create(), None);
    base.start_again();
    let hold = base.hold(1);
    let before = base.rows(WAREHOUSES).len();
    std::thread::scope(|scope| {
        let held = scope.spawn(create);
        eventually("the request arrives", || hold.is_reached().then_some(()));
        assert_eq!(base.rows(WAREHOUSES).len(), before);
        drop(hold);
        assert_eq!(held.join().unwrap(), Some(201));
    });
}

#[test]
fn another_program_can_act_between_two_requests() {
    let (base, client) = start();
    base.before(2, |base| {
        base.put(PARTNERS, json!({ "Ref_Key": ALPHA, "Регион": "Тверь" }))
    });
    let [old, new] = [(); 2].map(|()| get(&client, &at(PARTNERS, ALPHA)).json());
    assert_eq!([&old["Регион"], &new["Регион"]], ["Москва", "Тверь"]);
    assert_eq!(old["Description"], new["Description"]);
    assert_ne!(old["DataVersion"], new["DataVersion"]);

    let records = json!({ "RecordSet": [{ "Сумма": 7, "Контрагент_Key": ALPHA }] });
    assert_eq!(
        send(&client, "PATCH", &at(REVENUE, NORTH_SALE), records).status,
        200
    );
    assert_eq!(base.movements(REVENUE, NORTH_SALE).len(), 1);
    let user = User::new(AUDITOR.0, AUDITOR.1);
    let services = Client::new(&base.publication()).header("Authorization", &user.authorization());
    let credit = services.post("/hs/trade/credit", json!({ "partner": ALPHA }));
    assert_eq!(credit.json()["available"], 99_993);
}

#[test]
fn an_answer_may_be_xml_or_html() {
    let (base, client) = start();
    base.switch(Switch::XmlErrors, true);
    assert!(
        get(&client, &at(SALES, TEA))
            .text
            .contains("<m:code>9</m:code>")
    );
    base.switch(Switch::HtmlPage, true);
    let page = get(&client, SALES);
    assert_eq!((page.status, page.text.contains("<html>")), (200, true));
}

#[test]
fn large_metadata_has_the_size_of_a_real_base() {
    let metadata = large_metadata();
    assert_eq!(metadata.matches("<EntitySet ").count(), 4000);
    assert_eq!(metadata.len() / 1_000_000, 17, "{}", metadata.len());
}
