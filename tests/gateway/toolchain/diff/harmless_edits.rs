//! Tests `diff` on edits that grant nothing, each beside a similar edit that does.

use super::edit::Map;
use super::edit::Verdict::{Nothing, Review, Widened};

const FROM: &str = "params: { zone: { from: caller.region } }";

#[test]
fn renaming_a_from_argument_with_its_uses_is_harmless() {
    for (handler, expected) in [
        (
            "sql: { query: 'SELECT 1 FROM t WHERE region = :zone' }",
            Nothing,
        ),
        ("http: { path: '/regions/{zone}/customers' }", Nothing),
        ("http: { query: { region: '{{ args.zone }}' } }", Nothing),
        ("http: { query: { region: 'in {{ args.zone }}' } }", Review),
        // Here the upstream gets another name, and may not recognise it as a filter.
        ("http: {}", Widened),
    ] {
        Map::route("GET /a", &format!("{FROM}, {handler}")).assert_edit("zone", "area", expected);
    }
    Map::route(
        "GET /a",
        "params: { zone: { from: caller.region, as: region } }, http: {}",
    )
    .assert_edit("zone", "area", Nothing);
}

#[test]
fn renaming_an_attribute_with_its_uses_is_not_widened() {
    let route = Map::route(
        "GET /a",
        "params: { job: { from: caller.role } }, sql: { query: 'SELECT 1 WHERE a = :job' }",
    );
    let object = Map::objects("", "Catalog.C: { table: c, scope: { job: caller.role } }");
    for map in [route, sending_role(), object] {
        map.assert_edit("role", "title", Review);
        map.assert_edit("caller.role", "caller.region", Widened);
    }
}

fn sending_role() -> Map {
    Map::route("GET /a", "http: { query: { job: '{{ caller.role }}' } }")
}

#[test]
fn renaming_a_source_that_keeps_its_address_is_no_change() {
    let routes = "routes:\n  GET /a: { groups: [STAFF], sql: { query: SELECT 1 } }\n  GET /b: { groups: [STAFF], http: {} }";
    let map =
        Map::objects("", "Catalog.C: { table: c }").edited("data:", &format!("{routes}\ndata:"));
    map.assert_edit("db: {", "shop: {", Nothing);
    map.assert_edit("db: { sqlite: a.db", "shop: { sqlite: ./a.db", Nothing);
    map.assert_edit("api: {", "crm: {", Nothing);
    map.edited("sqlite: a.db", "postgres: '${DB}'")
        .assert_edit("db: {", "shop: {", Nothing);
    map.assert_edit("db: { sqlite: a.db", "shop: { sqlite: b.db", Widened);
    map.assert_edit(
        "api: { http: 'http://127.0.0.1:1'",
        "crm: { http: 'http://127.0.0.1:2'",
        Review,
    );
}

#[test]
fn moving_a_source_to_another_file_is_no_change() {
    let map = Map::objects("", "Catalog.C: { table: c }");
    let moved = |path: &str| {
        let rest = map.edited(
            "sources: { db: { sqlite: a.db },",
            "include: [sub/db.yaml]\nsources: {",
        );
        rest.with(
            "sub/db.yaml",
            &format!("sources: {{ db: {{ sqlite: {path} }} }}"),
        )
    };
    map.assert_diff(&moved("../a.db"), Nothing);
    map.assert_diff(&moved("a.db"), Review);
}

#[test]
fn writing_out_the_key_that_a_register_has_is_no_change() {
    let register = |keys| {
        Map::objects(
            "write: [STAFF]",
            &format!("InformationRegister.Prices: {{ table: p, {keys} }}"),
        )
    };
    register("dimensions: [product]").assert_edit("table: p", "table: p, key: [product]", Nothing);
    let dated = register("dimensions: [product, shop], period: day");
    dated.assert_edit("table: p", "table: p, key: [day, shop, product]", Nothing);
    dated.assert_edit("[product, shop]", "[shop, product]", Nothing);
    dated.assert_edit("table: p", "table: p, key: [product, shop]", Widened);
}

#[test]
fn the_case_of_a_name_is_no_change_on_sqlite() {
    let map = Map::objects(
        "write: [STAFF]",
        "Constant.Rate: { table: ставки, column: rate }, Document.Sale: { table: customers, key: number, posted: done, \
         deletion_mark: gone, scope: { zone: caller.region }, sections: { Lines: { table: items, owner: sale } } }",
    );
    for name in [
        "customers",
        "number",
        "done",
        "gone",
        "zone",
        "items",
        "sale",
        "rate",
    ] {
        map.assert_edit(name, &name.to_uppercase(), Nothing);
    }
    map.assert_edit("customers", "main.customers", Nothing);
    // These two names can be different tables.
    map.assert_edit("ставки", "Ставки", Widened);
    map.edited("sqlite: a.db", "postgres: '${DB}'")
        .assert_edit("customers", "Customers", Widened);
}

#[test]
fn comments_spacing_wording_and_order_are_no_change() {
    let map = Map::route(
        "GET /a/{id}",
        "params: { job: { from: caller.role, enum: [clerk, boss], description: Their job } }, \
         sql: { query: 'SELECT :id, :job' }, respond: { text: 'Dear {{ caller.name }}, hello' }",
    );
    map.assert_edit(
        "Dear {{ caller.name }}",
        "De{# polite #}ar {{caller.name}}",
        Nothing,
    );
    map.assert_edit(
        "[clerk, boss], description: Their job",
        "[boss, clerk], description: Work",
        Nothing,
    );
    map.assert_diff(
        &map.edited("{id}", "{number}").edited(":id", ":number"),
        Nothing,
    );
    map.assert_edit("Dear {{", "Dear{{", Review);
}
