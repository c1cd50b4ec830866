//! Tests columns that are hidden from everyone but some groups.

use serde_json::{Value, json};

use super::{Stores, map, object_args};
use crate::support::Engine;

on_both_engines!(
    only_an_excepted_caller_reads_the_column,
    a_query_has_the_column_only_for_an_excepted_caller,
    metadata_lists_the_column_only_for_an_excepted_caller,
    only_an_excepted_caller_writes_the_column,
    another_callers_write_keeps_the_values,
    a_record_keeps_the_value_that_its_writer_cannot_see,
    history_shows_each_caller_its_own_columns,
    only_an_excepted_caller_restores_the_column,
    a_value_that_was_hidden_from_everyone_stays_hidden_in_its_version,
    a_restore_shows_no_value_to_a_group_from_which_it_was_hidden,
    a_version_keeps_its_exceptions_when_the_column_is_no_longer_hidden,
    a_group_that_loses_its_exception_loses_the_history_too,
    undo_puts_back_a_value_that_its_caller_cannot_see,
    only_a_version_with_exceptions_needs_format_3,
    lint_warns_of_a_column_that_reveals_another_to_an_excepted_group,
);

const CUSTOMER: &str = "Catalog.Customer";
const CUSTOMERS: &str = "Catalog.Customer: { table: customer, hide: { password: {}, email: { except: [MANAGERS] } }, \
    sections: { Contacts: { table: contact, owner: customer_id } } }";
const EXCEPTION: &str = "email: { except: [MANAGERS] }";
const OLD: &str = "ann@example.org";
const NEW: &str = "new@example.org";

fn customers(engine: Engine) -> Stores {
    Stores::open(engine, "", CUSTOMERS)
}

fn change_email(stores: &Stores) {
    stores
        .put("meg", CUSTOMER, 1, json!({ "email": NEW }))
        .json();
}

fn stored_email(stores: &Stores) -> Vec<String> {
    stores.database.rows("SELECT email FROM customer")
}

fn only_an_excepted_caller_reads_the_column(engine: Engine) {
    let stores = customers(engine);
    let of_manager = json!({
        "id": 1, "name": "Ann", "email": OLD, "Contacts": [{ "kind": "work", "email": "work@example.org" }],
    });
    let of_clerk = json!({ "id": 1, "name": "Ann", "Contacts": [{ "kind": "work" }] });
    for (user, expected) in [
        ("meg", &of_manager),
        ("ann", &of_clerk),
        ("meg", &of_manager),
    ] {
        assert_eq!(stores.get(user, CUSTOMER, 1).json()["data"], *expected);
    }
}

fn a_query_has_the_column_only_for_an_excepted_caller(engine: Engine) {
    let stores = customers(engine);
    assert_eq!(
        stores.query("meg", "SELECT email AS x FROM customer"),
        json!([OLD])
    );
    for (user, text) in [
        ("ann", "SELECT email FROM customer"),
        (
            "ann",
            "SELECT id FROM customer WHERE email = 'ann@example.org'",
        ),
        ("ann", "SELECT email FROM contact"),
        ("meg", "SELECT password FROM customer"),
    ] {
        assert!(
            stores
                .call(user, "query", json!({ "text": text }))
                .is_error(),
            "{text}"
        );
    }
}

fn metadata_lists_the_column_only_for_an_excepted_caller(engine: Engine) {
    let stores = customers(engine);
    let mentions = |user| {
        let metadata = stores.call(user, "getMetadata", json!({ "name": CUSTOMER }));
        ["email", "password"].map(|name| metadata.text().matches(name).count())
    };
    assert_eq!(["meg", "ann"].map(mentions), [[2, 0], [0, 0]]);
}

fn only_an_excepted_caller_writes_the_column(engine: Engine) {
    let stores = customers(engine);
    let unknown = stores.put("ann", CUSTOMER, 1, json!({ "xxxxx": NEW }));
    let expected = unknown.text().replace("xxxxx", "email");
    stores
        .put("ann", CUSTOMER, 1, json!({ "email": NEW }))
        .fails_with(&expected);
    stores
        .post("ann", CUSTOMER, json!({ "id": 2, "email": NEW }))
        .fails_with(&expected);
    change_email(&stores);
    assert_eq!(stored_email(&stores), [NEW]);
}

fn another_callers_write_keeps_the_values(engine: Engine) {
    let stores = customers(engine);
    let data = json!({ "name": "Anna", "Contacts": [{ "kind": "work" }, { "kind": "home" }] });
    stores.put("ann", CUSTOMER, 1, data).json();
    assert_eq!(stored_email(&stores), [OLD]);
    let contacts = stores
        .database
        .rows("SELECT kind, email FROM contact ORDER BY kind");
    assert_eq!(contacts, ["home|", "work|work@example.org"]);
}

fn a_record_keeps_the_value_that_its_writer_cannot_see(engine: Engine) {
    let objects = "InformationRegister.Price: { table: price, dimensions: [code], hide: { amount: { except: MANAGERS } } }";
    let stores = Stores::open(engine, "", objects);
    for (user, record) in [
        ("meg", json!({ "code": "day", "amount": 5 })),
        ("ann", json!({ "code": "day", "inventory_id": 11 })),
    ] {
        let arguments = json!({ "name": "InformationRegister.Price", "record": record });
        stores
            .call(user, "writeInformationRegister", arguments)
            .json();
    }
    assert_eq!(stores.database.rows("SELECT * FROM price"), ["11|day|5"]);
}

fn history_shows_each_caller_its_own_columns(engine: Engine) {
    let stores = customers(engine);
    stores
        .put("ann", CUSTOMER, 1, json!({ "name": "Anna" }))
        .json();
    change_email(&stores);
    assert_eq!(
        stores.history("meg", CUSTOMER, 1, "email"),
        json!([OLD, OLD, NEW])
    );
    assert_eq!(
        stores.history("ann", CUSTOMER, 1, "email"),
        json!([null, null, null])
    );
}

fn only_an_excepted_caller_restores_the_column(engine: Engine) {
    let stores = customers(engine);
    change_email(&stores);
    stores.restore("ann", CUSTOMER, 1, 1).json();
    assert_eq!(stored_email(&stores), [NEW]);
    stores.restore("meg", CUSTOMER, 1, 1).json();
    assert_eq!(stored_email(&stores), [OLD]);
}

fn a_value_that_was_hidden_from_everyone_stays_hidden_in_its_version(engine: Engine) {
    let stores = Stores::open(engine, "", &CUSTOMERS.replace(EXCEPTION, "email: {}"));
    stores
        .put("meg", CUSTOMER, 1, json!({ "name": "Anna" }))
        .json();
    stores.reload(&map(CUSTOMERS));
    change_email(&stores);
    assert_eq!(
        stores.history("meg", CUSTOMER, 1, "email"),
        json!([null, null, NEW])
    );
    assert_eq!(
        stores.restore("meg", CUSTOMER, 1, 1).json()["data"]["email"],
        NEW
    );
}

fn a_restore_shows_no_value_to_a_group_from_which_it_was_hidden(engine: Engine) {
    let restored_email = |hiding_then: &str| {
        let stores = Stores::open(engine, "", &CUSTOMERS.replace(EXCEPTION, hiding_then));
        stores
            .put("ann", CUSTOMER, 1, json!({ "Contacts": [] }))
            .json();
        stores.reload(&map(CUSTOMERS));
        stores.restore("ann", CUSTOMER, 1, 1).json();
        stores.database.rows("SELECT kind, email FROM contact")
    };
    assert_eq!(restored_email("email: {}"), ["work|"]);
    assert_eq!(
        restored_email("email: { except: [MANAGERS, ADMINS] }"),
        ["work|work@example.org"]
    );
}

fn a_version_keeps_its_exceptions_when_the_column_is_no_longer_hidden(engine: Engine) {
    let stores = customers(engine);
    change_email(&stores);
    stores.reload(&map(&CUSTOMERS.replace(EXCEPTION, "")));
    assert_eq!(
        stores.history("meg", CUSTOMER, 1, "email"),
        json!([OLD, NEW])
    );
    assert_eq!(
        stores.history("ann", CUSTOMER, 1, "email"),
        json!([null, null])
    );
}

fn a_group_that_loses_its_exception_loses_the_history_too(engine: Engine) {
    let stores = customers(engine);
    change_email(&stores);
    stores.reload(&map(&CUSTOMERS.replace("MANAGERS", "ADMINS")));
    assert_eq!(
        stores.history("meg", CUSTOMER, 1, "email"),
        json!([null, null])
    );
}

fn undo_puts_back_a_value_that_its_caller_cannot_see(engine: Engine) {
    let stores = customers(engine);
    change_email(&stores);
    assert_eq!(stores.undo_in_console("meg"), json!(["revert"]));
    assert_eq!(stored_email(&stores), [OLD]);
}

fn only_a_version_with_exceptions_needs_format_3(engine: Engine) {
    let stores = Stores::open(engine, "", &CUSTOMERS.replace(EXCEPTION, "email: {}"));
    stores
        .put("meg", CUSTOMER, 1, json!({ "name": "Anna" }))
        .json();
    stores.reload(&map(CUSTOMERS));
    change_email(&stores);
    let formats = stores
        .database
        .rows("SELECT format FROM routegate_versions ORDER BY version");
    assert_eq!(formats, ["2", "2", "3"]);
}

fn lint_warns_of_a_column_that_reveals_another_to_an_excepted_group(engine: Engine) {
    let script = "CREATE TABLE pay (id integer PRIMARY KEY, salary integer, tax integer GENERATED ALWAYS AS (salary / 5) STORED)";
    let stores = Stores::open(engine, script, CUSTOMERS);
    let warnings = |salary: &str| {
        let objects = format!(
            "Catalog.Pay: {{ table: pay, hide: {{ salary: {salary}, tax: {{ except: [MANAGERS] }} }} }}"
        );
        stores.lint(&objects, "hidden-value-revealed")
    };
    assert_eq!(warnings("{}"), ["`tax` is worked out from `salary`"]);
    assert_eq!(warnings("{ except: [MANAGERS] }"), [""; 0]);
}

#[test]
fn a_cached_response_stays_with_its_caller() {
    let stores = customers(Engine::Sqlite);
    stores.reload(&(map(CUSTOMERS) + "routes: { POST /data/getObject: { cache: 1h } }"));
    let email = |user| stores.get(user, CUSTOMER, 1).json()["data"]["email"].take();
    assert_eq!(email("meg"), OLD);
    stores.database.run("UPDATE customer SET email = 'later'");
    assert_eq!(["ann", "meg"].map(email), [Value::Null, OLD.into()]);
}

#[test]
fn a_write_is_replayed_only_while_its_caller_is_excepted() {
    let stores = customers(Engine::Sqlite);
    let meg = stores.server.bearer("meg").header("Idempotency-Key", "k");
    let change = object_args(CUSTOMER, 1, json!({ "data": { "name": "Anna" } }));
    let write = || meg.post("/data/putObject", change.clone());
    assert_eq!(write().json(), write().json());
    stores.reload(&map(&CUSTOMERS.replace("MANAGERS", "ADMINS")));
    assert_eq!(write().status, 409);
}

#[test]
fn the_journal_masks_what_an_excepted_caller_writes() {
    let stores = customers(Engine::Sqlite);
    let data = |email| json!({ "name": "Anna", "email": email, "Contacts": [{ "kind": "home", "email": email }] });
    stores.put("meg", CUSTOMER, 1, data(NEW)).json();
    let record = stores
        .server
        .run(&["journal", "--json", "--user", "meg"])
        .json();
    assert_eq!(record["arguments"]["data"], data("***"));
}

#[test]
fn the_journal_masks_a_write_that_misspells_its_object() {
    let stores = customers(Engine::Sqlite);
    stores
        .put("meg", "Customer", 1, json!({ "email": NEW }))
        .fails_with("NOT_FOUND");
    let record = stores
        .server
        .run(&["journal", "--json", "--user", "meg"])
        .json();
    assert_eq!(record["arguments"]["data"], json!({ "email": "***" }));
}

#[test]
fn a_group_that_only_sees_a_column_is_not_unused() {
    let stores = customers(Engine::Sqlite);
    assert_eq!(stores.lint(CUSTOMERS, "unused-group"), [""; 0]);
    let without_exception = CUSTOMERS.replace(EXCEPTION, "");
    assert_eq!(stores.lint(&without_exception, "unused-group").len(), 1);
}

#[test]
fn rights_name_the_exceptions() {
    let stores = customers(Engine::Sqlite);
    let heading = |flags: &[&str]| {
        let report = stores.project.run(&[&["rights"], flags].concat()).stdout;
        report
            .lines()
            .find(|line| line.starts_with("reading"))
            .unwrap()
            .to_owned()
    };
    assert_eq!(
        heading(&[]),
        "reading Catalog.Customer (reads, without `password`, without `email` unless in MANAGERS)"
    );
    assert_eq!(
        heading(&["--as", "meg"]),
        "reading Catalog.Customer (reads, without `password`)"
    );
}
