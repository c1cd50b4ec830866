//! What the writing tools send to a 1C base, and what they tell the agent.

use serde_json::{Value, json};

use super::base::trade::{
    self, ALPHA, BUYERS, COFFEE, DRAFT_SALE, MAIN_WAREHOUSE, NORTH, NORTH_SALE, PARTNERS, PRICES,
    QUEUE, SALES, SOUTH, STOCK, SUGAR, TEA,
};
use super::base::{EMPTY_KEY, Request, Switch};
use super::gateway::{ALL_OBJECTS, Gateway, HEADING, PARTNER, PRICE, SALE, TASK, map};

const NOWHERE: &str = "99999999-0000-0000-0000-000000000000";

fn line(product: &str, count: u32) -> Value {
    json!({ "Номенклатура_Key": product, "Количество": count, "Цена": 150 })
}

fn tea_in_stock(gateway: &Gateway) -> f64 {
    let place = json!({ "Склад_Key": MAIN_WAREHOUSE, "Номенклатура_Key": TEA });
    gateway.base.total(STOCK, place, "Количество")
}

fn body(request: &Request) -> Value {
    serde_json::from_str(&request.body).unwrap()
}

/// Returns the method of each write, or the name of its action.
fn verbs(gateway: &Gateway) -> Vec<String> {
    let verb = |request: Request| {
        let path = request.target.split('?').next().unwrap();
        let action = path.rsplit_once(")/").map(|(_, action)| action.to_owned());
        action.unwrap_or(request.method)
    };
    gateway.take_writes().into_iter().map(verb).collect()
}

#[test]
fn a_document_is_created_with_its_lines_in_one_request() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let data = json!({
        "Date": "31.01.2025", "Организация_Key": NORTH.to_uppercase(), "Контрагент_Key": null,
        "Товары": [line(TEA, 2), line(COFFEE, 1)],
    });
    let created = gateway.call("postObject", json!({ "name": SALE, "data": data }));
    assert_eq!(verbs(&gateway), ["POST"]);
    assert_eq!(created["version"], 1);
    assert_eq!(created.get("warning"), None);
    let data = &created["data"];
    assert_eq!(data["Date"], "2025-01-31T00:00:00");
    assert_eq!(data["Организация_Key"], NORTH);
    assert_eq!(data["Контрагент_Key"], EMPTY_KEY);
    assert_eq!(data["СуммаДокумента"], 450);
    assert_eq!(data["Товары"][1]["LineNumber"], 2);
    assert!(
        gateway
            .base
            .get(SALES, created["id"].as_str().unwrap())
            .is_some()
    );
}

#[test]
fn a_key_that_the_base_chooses_is_the_one_reported() {
    let gateway = Gateway::open(ALL_OBJECTS);
    gateway.base.switch(Switch::IgnoreSentKeys, true);
    let data = json!({ "Description": "ООО Гамма" });
    let created = gateway.call("postObject", json!({ "name": PARTNER, "data": data }));
    let id = created["id"].as_str().unwrap();
    assert_ne!(body(&gateway.take_writes()[0])["Ref_Key"], id);
    assert_eq!(
        gateway.base.get(PARTNERS, id).unwrap()["Description"],
        "ООО Гамма"
    );
    assert_eq!(gateway.history(PARTNER, id), ["postObject"]);
}

#[test]
fn bad_input_is_refused_before_anything_is_written() {
    let gateway = Gateway::open(ALL_OBJECTS);
    for (data, cause) in [
        (json!({ "Коментарий": "x" }), "Комментарий"),
        (json!({ "Товары": [{ "Кол": 1 }] }), "data.Товары[0].Кол"),
        (json!({ "Posted": true }), "setDocumentPosted"),
        (json!({ "DeletionMark": true }), "setDeletionMark"),
        (json!({ "Date": "2025-01-31T23:00:00Z" }), "time zone"),
        (json!({ "Склад_Key": "main" }), "GUID"),
        (
            json!({ "Склад_Key": NOWHERE }),
            "`Склад_Key` refers to nothing",
        ),
        (
            json!({ "Товары": [line(TEA, 1), line(NOWHERE, 1)] }),
            "`Товары[1].Номенклатура_Key`",
        ),
        (
            json!({ "Основание": NOWHERE, "Основание_Type": format!("StandardODATA.{SALES}") }),
            "`Основание` refers to nothing",
        ),
    ] {
        let message = gateway
            .put(SALE, DRAFT_SALE, data)
            .fails(400, "INVALID_ARGUMENT");
        assert!(message.contains(cause), "{message}");
    }
    let taken = json!({ "name": PARTNER, "data": { "Ref_Key": ALPHA } });
    gateway.send("postObject", taken).fails(409, "CONFLICT");
    assert_eq!(verbs(&gateway), [""; 0]);
}

#[test]
fn a_reference_is_found_even_if_the_base_ignores_the_filter() {
    let gateway = Gateway::open(ALL_OBJECTS);
    gateway.base.switch(Switch::IgnoreFilters, true);
    for product in [SUGAR, COFFEE] {
        let response = gateway.put(SALE, DRAFT_SALE, json!({ "Товары": [line(product, 1)] }));
        assert_eq!(response.status, 200, "{}", response.text);
    }
}

#[test]
fn the_agent_is_told_what_the_base_has_changed() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let mut wrong_sum = line(TEA, 2);
    wrong_sum["Сумма"] = 1.into();
    let data = json!({ "Комментарий": "я".repeat(120), "Товары": [wrong_sum] });
    let written = gateway.put(SALE, DRAFT_SALE, data).json();
    assert_eq!(written["data"]["Комментарий"], "я".repeat(100));
    assert_eq!(written["data"]["Товары"][0]["Сумма"], 300);
    let warning = written["warning"].as_str().unwrap();
    assert!(
        warning.contains("`Комментарий`, `Товары[0].Сумма`."),
        "{warning}"
    );

    // A folder has no such field, and the base drops it without a word.
    let dropped = gateway
        .put(PARTNER, BUYERS, json!({ "Регион": "Тверь" }))
        .json();
    assert!(dropped["warning"].as_str().unwrap().contains("`Регион`"));
    let padded = gateway.put(PARTNER, ALPHA, json!({ "Code": "7" })).json();
    assert_eq!(
        (&padded["data"]["Code"], padded.get("warning")),
        (&json!("7"), None)
    );
}

#[test]
fn only_changed_fields_are_sent_with_the_version_that_was_read() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let data_version = gateway.base.get(SALES, DRAFT_SALE).unwrap()["DataVersion"].clone();
    let mut data = gateway.get(SALE, DRAFT_SALE)["data"].take();
    data["Комментарий"] = "Срочно".into();
    assert_eq!(gateway.put(SALE, DRAFT_SALE, data).status, 200);
    let [patch] = &gateway.take_writes()[..] else {
        panic!("not one write")
    };
    assert_eq!(body(patch), json!({ "Комментарий": "Срочно" }));
    assert_eq!(patch.header("if-match"), data_version.as_str());
}

#[test]
fn lines_keep_their_order_and_their_hidden_values() {
    let gateway = Gateway::open("Document.РеализацияТоваров: { hide: [Себестоимость, Услуги] }");
    let data = gateway.get(SALE, NORTH_SALE)["data"].take();
    assert_eq!(data.get("Услуги"), None);
    let [tea, coffee] = [0, 1].map(|index| data["Товары"][index].clone());
    let lines = json!([coffee, line(TEA, 1), tea]);
    assert_eq!(
        gateway
            .put(SALE, NORTH_SALE, json!({ "Товары": lines }))
            .status,
        200
    );
    let stored = gateway.base.get(SALES, NORTH_SALE).unwrap();
    assert_eq!(costs(&gateway), [1500.0, 0.0, 1000.0]);
    assert_eq!(stored["Услуги"].as_array().unwrap().len(), 1);
}

fn costs(gateway: &Gateway) -> Vec<f64> {
    let stored = gateway.base.get(SALES, NORTH_SALE).unwrap();
    let lines = stored["Товары"].as_array().unwrap().iter();
    lines
        .map(|line| line["Себестоимость"].as_f64().unwrap())
        .collect()
}

#[test]
fn a_value_that_the_caller_cannot_see_follows_its_line_and_not_its_number() {
    let hiding = Gateway::open("Document.РеализацияТоваров: { hide: [Себестоимость] }");
    let outdated = Gateway::open("Document.РеализацияТоваров: {}");
    let metadata = outdated.base.metadata().replace("Себестоимость", "Снятый");
    outdated
        .server
        .reload(|project| project.write("base.edmx", metadata));
    for gateway in [hiding, outdated] {
        gateway.base.unpost(SALES, NORTH_SALE);
        let lines = gateway.get(SALE, NORTH_SALE)["data"]["Товары"].take();
        assert!(!lines.to_string().contains("Себестоимость"));
        let [tea, coffee, sugar] = [&lines[0], &lines[1], &line(SUGAR, 1)];
        let with = |line: &Value, number: u32, count: Option<u32>| {
            let mut line = line.clone();
            line["LineNumber"] = number.into();
            if let Some(count) = count {
                line["Количество"] = count.into();
            }
            line
        };
        for (lines, expected) in [
            (json!([with(tea, 1, Some(3)), coffee]), vec![1000.0, 1500.0]),
            (json!([coffee]), vec![1500.0]),
            (json!([with(coffee, 1, Some(3))]), vec![1500.0]),
            (json!([sugar, coffee]), vec![0.0, 1500.0]),
            (json!([with(sugar, 1, None), coffee]), vec![1000.0, 1500.0]),
            (
                json!([with(coffee, 1, None), with(tea, 2, None)]),
                vec![1500.0, 1000.0],
            ),
            (
                json!([
                    with(sugar, 1, None),
                    with(tea, 2, None),
                    with(coffee, 3, None)
                ]),
                vec![0.0, 1000.0, 1500.0],
            ),
        ] {
            gateway.put(SALE, NORTH_SALE, json!({ "Товары": lines }));
            assert_eq!(costs(&gateway), expected, "{lines}");
            gateway.call(
                "restoreObjectVersion",
                json!({ "name": SALE, "id": NORTH_SALE, "version": 1 }),
            );
            assert_eq!(costs(&gateway), [1000.0, 1500.0], "{lines}");
        }
    }
}

#[test]
fn lines_of_one_product_keep_their_own_hidden_values() {
    let gateway = Gateway::open("Document.РеализацияТоваров: { hide: [Себестоимость] }");
    let tea = |number: u32, count: u32| json!({ "LineNumber": number, "Номенклатура_Key": TEA, "Количество": count, "Цена": 0, "Сумма": 0 });
    let unnumbered =
        |count: u32| json!({ "Номенклатура_Key": TEA, "Количество": count, "Цена": 0, "Сумма": 0 });
    let mut stored = [tea(1, 1), tea(2, 2)];
    (stored[0]["Себестоимость"], stored[1]["Себестоимость"]) = (10.into(), 20.into());
    gateway
        .base
        .put(SALES, json!({ "Ref_Key": NORTH_SALE, "Товары": stored }));
    for (lines, expected) in [
        (json!([tea(1, 2), tea(2, 3)]), vec![10.0, 20.0]),
        (json!([tea(2, 3)]), vec![20.0]),
        (json!([tea(2, 1)]), vec![20.0]),
        (
            json!([tea(1, 9), tea(2, 2), unnumbered(1)]),
            vec![10.0, 20.0, 0.0],
        ),
        (json!([tea(1, 2), tea(2, 1)]), vec![20.0, 10.0]),
    ] {
        gateway.put(SALE, NORTH_SALE, json!({ "Товары": lines }));
        assert_eq!(costs(&gateway), expected, "{lines}");
        gateway.undo(&["--apply"]);
        assert_eq!(costs(&gateway), [10.0, 20.0], "{lines}");
    }
    gateway.put(
        SALE,
        NORTH_SALE,
        json!({ "Товары": [tea(2, 3), unnumbered(9)] }),
    );
    gateway.call(
        "restoreObjectVersion",
        json!({ "name": SALE, "id": NORTH_SALE, "version": 1 }),
    );
    assert_eq!(costs(&gateway), [10.0, 20.0]);
}

#[test]
fn an_exception_to_a_hidden_composite_field_shows_its_type_too() {
    let gateway =
        Gateway::open("Document.РеализацияТоваров: { hide: { Основание: { except: [WRITERS] } } }");
    for (user, is_shown) in [("north", true), ("reader", false)] {
        let arguments = json!({ "name": SALE, "id": NORTH_SALE });
        let object = gateway
            .server
            .bearer(user)
            .call("getObject", arguments)
            .json();
        assert_eq!(object["data"].get("Основание_Type").is_some(), is_shown);
    }
}

#[test]
fn a_posted_document_is_posted_again_and_unposted_before_it_is_marked() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let changed = gateway.put(SALE, NORTH_SALE, json!({ "Товары": [line(TEA, 30)] }));
    assert_eq!(changed.json()["data"]["Posted"], true);
    assert_eq!(verbs(&gateway), ["PATCH", "Post"]);
    assert_eq!(tea_in_stock(&gateway), 70.0);

    gateway.call(
        "setDeletionMark",
        json!({ "name": SALE, "id": NORTH_SALE, "mark": true }),
    );
    assert_eq!(verbs(&gateway), ["Unpost", "PATCH"]);
    assert_eq!(tea_in_stock(&gateway), 100.0);

    gateway.call(
        "restoreObjectVersion",
        json!({ "name": SALE, "id": NORTH_SALE, "version": 1 }),
    );
    assert_eq!(verbs(&gateway), ["PATCH", "Post"]);
    assert_eq!(tea_in_stock(&gateway), 90.0);
    let events = [
        "initial",
        "putObject",
        "setDeletionMark",
        "restoreObjectVersion",
    ];
    assert_eq!(gateway.history(SALE, NORTH_SALE), events);
}

#[test]
fn a_refusal_reaches_the_agent_in_the_words_of_the_base() {
    let gateway = Gateway::open(ALL_OBJECTS);
    for is_xml in [false, true] {
        gateway.base.switch(Switch::XmlErrors, is_xml);
        let refusal = gateway.put(PARTNER, ALPHA, json!({ "ИНН": "12" }));
        assert_eq!(
            refusal.fails(409, "CONFLICT"),
            "ИНН должен состоять из 10 или 12 цифр"
        );
        let missing = gateway.send("getObject", json!({ "name": PARTNER, "id": NOWHERE }));
        missing.fails(404, "NOT_FOUND");
    }
    assert_eq!(gateway.server.journal(&[])[0]["write_outcome"], "not_made");
    assert!(gateway.undo(&[]).is_empty());
}

#[test]
fn a_refused_second_step_says_what_stands() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let refusal = gateway.put(SALE, NORTH_SALE, json!({ "Товары": [line(TEA, 500)] }));
    let message = refusal.fails(409, "CONFLICT");
    let stands = "не хватает 400. Done: saving its changes. Not done: posting it again.";
    assert!(message.contains(stands), "{message}");
    let error = refusal.json()["error"].take();
    assert!(error["hint"].as_str().unwrap().contains("old movements"));
    assert_eq!(
        error["details"],
        json!({ "id": NORTH_SALE, "version": 2, "made": ["update"], "unknown": [], "not_made": ["repost"] })
    );
    assert_eq!(gateway.server.journal(&[])[0]["write_outcome"], "made");

    assert_eq!(gateway.undo(&["--apply"])[0]["action"], "revert");
    assert_eq!(
        gateway.get(SALE, NORTH_SALE)["data"]["Товары"][0]["Количество"],
        10
    );
    assert_eq!(tea_in_stock(&gateway), 90.0);
}

#[test]
fn a_lack_of_rights_in_the_base_is_not_a_wrong_password() {
    let base = trade::start();
    let as_user = |(name, password): (&str, &str)| {
        let project = super::gateway::project(&base, &map(ALL_OBJECTS));
        let server = project
            .env("ONEC_USER", name)
            .env("ONEC_PASSWORD", password)
            .serve();
        let arguments = json!({ "name": PARTNER, "id": ALPHA, "data": { "Регион": "Тверь" } });
        server.bearer("north").post("/data/putObject", arguments)
    };
    as_user(trade::AUDITOR).fails(403, "FORBIDDEN");
    as_user((trade::AUDITOR.0, "wrong")).fails(502, "UPSTREAM_ERROR");
}

#[test]
fn a_page_in_place_of_json_is_no_success() {
    let gateway = Gateway::open(ALL_OBJECTS);
    gateway
        .base
        .before(3, |base| base.switch(Switch::HtmlPage, true));
    let response = gateway.put(PARTNER, ALPHA, json!({ "Регион": "Тверь" }));
    response.fails(502, "UPSTREAM_ERROR");
    assert_eq!(
        response.json()["error"]["details"]["unknown"],
        json!(["update"])
    );
}

#[test]
fn a_change_by_another_program_since_the_read_is_a_conflict() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let version = gateway.get(PARTNER, ALPHA)["version"].take();
    gateway
        .base
        .put(PARTNERS, json!({ "Ref_Key": ALPHA, "Регион": "Псков" }));
    let arguments =
        json!({ "name": PARTNER, "id": ALPHA, "version": version, "data": { "Регион": "Тверь" } });
    gateway
        .send("putObject", arguments.clone())
        .fails(409, "CONFLICT");

    // The same holds for a change between the tool's own read and its write.
    let mut arguments = arguments;
    arguments["version"] = gateway.get(PARTNER, ALPHA)["version"].take();
    let change = json!({ "Ref_Key": ALPHA, "Регион": "Омск" });
    gateway
        .base
        .before(2, move |base| base.put(PARTNERS, change.clone()));
    gateway.send("putObject", arguments).fails(409, "CONFLICT");
    assert_eq!(verbs(&gateway), [""; 0]);
}

#[test]
fn a_caller_who_cannot_write_stores_nothing_by_reading() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let reader = gateway.server.bearer("reader");
    reader
        .call("getObject", json!({ "name": PARTNER, "id": ALPHA }))
        .json();
    assert_eq!(gateway.history(PARTNER, ALPHA), [""; 0]);
}

#[test]
fn writers_of_one_object_take_turns_across_replicas() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let replica = (*gateway.server).clone().serve();
    let clients = [gateway.north.clone(), replica.bearer("south")];
    std::thread::scope(|scope| {
        for limit in 1..=6 {
            let client = &clients[limit % 2];
            let arguments =
                json!({ "name": PARTNER, "id": ALPHA, "data": { "КредитныйЛимит": limit } });
            scope.spawn(move || client.call("putObject", arguments).json());
        }
    });
    let mut events = vec!["initial"];
    events.extend(["putObject"; 6]);
    assert_eq!(gateway.history(PARTNER, ALPHA), events);
}

#[test]
fn a_record_is_created_changed_and_deleted_by_its_key() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let write = |price: u32, delete: bool| {
        let record = json!({ "Period": "2025-04-01", "Номенклатура_Key": TEA, "Цена": price });
        gateway.call(
            "writeInformationRegister",
            json!({ "name": PRICE, "record": record, "delete": delete }),
        )
    };
    let count = gateway.base.rows(PRICES).len();
    let id = write(170, false)["id"].take();
    assert_eq!(write(175, false)["data"]["Цена"], 175);
    assert_eq!(write(175, true)["data"], Value::Null);
    assert_eq!(verbs(&gateway), ["POST", "PATCH", "DELETE"]);
    assert_eq!(gateway.base.rows(PRICES).len(), count);

    let restored = gateway.call(
        "restoreObjectVersion",
        json!({ "name": PRICE, "id": id, "version": 1 }),
    );
    assert_eq!(restored["data"]["Цена"], 170);
    let undone = gateway.undo(&["--apply"]);
    let actions: Vec<_> = undone.iter().map(|row| &row["action"]).collect();
    assert_eq!(actions, ["remove", "revert", "revert", "remove"]);
    assert_eq!(gateway.base.rows(PRICES).len(), count);
}

#[test]
fn any_text_stays_inside_a_key() {
    let gateway = Gateway::open(ALL_OBJECTS);
    for task in [
        "it's",
        "a',Объект='b",
        "') or (1 eq 1",
        "a b%20&$top=0#",
        "../..",
        "",
    ] {
        let write = |attempts: u32| {
            let record = json!({
                "Задание": task, "Объект": NORTH_SALE, "Объект_Type": format!("StandardODATA.{SALES}"),
                "Попытки": attempts,
            });
            gateway.call(
                "writeInformationRegister",
                json!({ "name": TASK, "record": record }),
            )
        };
        let count = gateway.base.rows(QUEUE).len();
        assert_eq!(write(1)["version"], 1, "{task}");
        let written = write(2)["data"].take();
        assert_eq!(
            (&written["Задание"], &written["Попытки"]),
            (&json!(task), &json!(2))
        );
        assert_eq!(gateway.base.rows(QUEUE).len(), count + 1);
    }
}

#[test]
fn a_constant_is_set_and_a_register_with_a_recorder_is_not() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let set = gateway.call(
        "setConstant",
        json!({ "name": HEADING, "value": "Чай и кофе" }),
    );
    assert_eq!(
        set,
        json!({ "id": null, "version": 2, "data": { "Value": "Чай и кофе" } })
    );
    gateway.undo(&["--apply"]);
    assert_eq!(
        gateway.get(HEADING, Value::Null)["data"]["Value"],
        "Чайная торговля"
    );

    let arguments = json!({ "name": "InformationRegister.ЦеныПоставщиков", "record": {} });
    let message = gateway
        .send("writeInformationRegister", arguments)
        .fails(400, "INVALID_ARGUMENT");
    assert!(message.contains("setDocumentPosted"), "{message}");
}

#[test]
fn a_document_whose_movements_leave_the_scope_is_unposted_again() {
    let gateway = Gateway::open(
        "Document.РеализацияТоваров: { movements: [AccumulationRegister.ТоварыНаСкладах] }
        AccumulationRegister.ТоварыНаСкладах: { scope: { Организация_Key: caller.organization } }",
    );
    let south = gateway.server.bearer("south");
    let posting = |id, posted| json!({ "name": SALE, "id": id, "posted": posted });
    south
        .call("setDocumentPosted", posting(NORTH_SALE, false))
        .fails_with("outside your scope");
    assert_eq!(verbs(&gateway), [""; 0]);
    south
        .call("setDocumentPosted", posting(DRAFT_SALE, true))
        .fails_with("Nothing was written");
    assert_eq!(verbs(&gateway), [""; 0]);

    let emptied = gateway.put(SALE, NORTH_SALE, json!({ "Организация_Key": null }));
    emptied.fails(403, "FORBIDDEN");
    assert_eq!(verbs(&gateway), [""; 0]);

    // Only the movements show it if the document's field changes at the last moment.
    let owned_by = |organization| json!({ "Ref_Key": DRAFT_SALE, "Организация_Key": organization });
    gateway.base.put(SALES, owned_by(SOUTH));
    gateway
        .base
        .before(4, move |base| base.put(SALES, owned_by(NORTH)));
    let refusal = south.call("setDocumentPosted", posting(DRAFT_SALE, true));
    refusal.fails_with("outside your scope. Done: posting it, unposting it.");
    assert_eq!(tea_in_stock(&gateway), 90.0);
    gateway.call("setDocumentPosted", posting(DRAFT_SALE, true));
    assert_eq!(tea_in_stock(&gateway), 88.0);
}

#[test]
fn an_object_that_the_base_moves_out_of_the_scope_is_not_shown() {
    let gateway = Gateway::open(
        "Document.РеализацияТоваров: { scope: { Организация_Key: caller.organization } }",
    );
    let moved = json!({ "Ref_Key": NORTH_SALE, "Организация_Key": SOUTH });
    gateway
        .base
        .before(3, move |base| base.put(SALES, moved.clone()));
    let response = gateway.put(SALE, NORTH_SALE, json!({ "Комментарий": "Срочно" }));
    assert!(
        response
            .fails(403, "FORBIDDEN")
            .contains("Done: saving its changes.")
    );
    assert!(!response.text.contains(SOUTH));
    assert_eq!(verbs(&gateway), ["PATCH"]);
}

#[test]
fn a_dry_run_shows_the_requests_and_sends_none() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let arguments = json!({ "name": SALE, "id": NORTH_SALE, "mark": true }).to_string();
    let run = gateway.server.run(&[
        "call",
        "setDeletionMark",
        "--dry-run",
        "--as",
        "north",
        &arguments,
    ]);
    let own = format!("{SALES}(guid'{NORTH_SALE}')");
    assert_eq!(
        run.json()["requests"],
        json!([format!("POST {own}/Unpost"), format!("PATCH {own}")])
    );
    assert_eq!(run.json()["data"]["DeletionMark"], true);
    assert_eq!(verbs(&gateway), [""; 0]);
    assert_eq!(gateway.history(SALE, NORTH_SALE), [""; 0]);
}
