//! Tests `diff` on edits of business objects that give their readers or writers more.

use super::edit::Map;
use super::edit::Verdict::{Narrowed, Nothing, Review, Widened};

const ORDER: &str = "Document.Order: { table: orders, key: id, scope: { region: caller.region }, \
    sections: { Lines: { table: lines, owner: order_id } } }";
const POSTED: &str = "Document.Sale: { table: sales, posted: posted, \
    movements: { AccumulationRegister.Stock: 'SELECT 1 AS qty WHERE :id' } }, \
    AccumulationRegister.Stock: { table: stock, read: [HR], recorder: sale_id, dimensions: [item], resources: [qty] }";

#[test]
fn another_link_between_an_object_and_its_lines_is_widened() {
    let map = Map::objects("", ORDER);
    map.assert_edit("key: id", "key: number", Widened);
    map.assert_edit("key: id, ", "", Widened);
    map.edited("key: id, ", "")
        .assert_edit("table: orders", "table: orders, key: number", Widened);
    let pairs = map
        .edited("key: id", "key: [year, id]")
        .edited("owner: order_id", "owner: [year, order_id]");
    pairs.assert_edit("[year, id]", "[id, year]", Widened);
    pairs.assert_edit("[year, order_id]", "[order_id, year]", Widened);
    pairs.assert_diff(
        &pairs
            .edited("[year, id]", "[id, year]")
            .edited("[year, order_id]", "[order_id, year]"),
        Nothing,
    );
}

#[test]
fn another_key_for_an_object_without_lines_needs_review() {
    Map::objects("", "Catalog.C: { table: c, key: id }").assert_edit(
        "key: id",
        "key: number",
        Review,
    );
}

#[test]
fn only_an_added_section_is_widened() {
    let map = Map::objects("", ORDER);
    let bare = map.edited(
        ", sections: { Lines: { table: lines, owner: order_id } }",
        "",
    );
    bare.assert_diff(&map, Widened);
    map.assert_diff(&bare, Review);
    map.assert_edit("Lines:", "Items:", Review);
}

#[test]
fn another_table_is_widened_for_writers_who_cannot_read() {
    let tools = [
        "query",
        "getObject",
        "listObjectHistory",
        "getMetadata",
        "listMetadata",
    ];
    let off = tools
        .map(|tool| format!("POST /data/{tool}: {{ enabled: false }}"))
        .join(", ");
    let map = Map::objects("write: [STAFF]", ORDER)
        .edited("data:", &format!("routes: {{ {off} }}\ndata:"));
    map.assert_edit("table: orders", "table: payroll", Widened);
    Map::objects("write: [STAFF]", POSTED).assert_edit("table: stock", "table: payroll", Widened);
}

#[test]
fn each_column_that_gives_a_register_its_meaning_needs_review() {
    let map = Map::objects("", POSTED);
    for (before, after) in [
        ("recorder: sale_id", "recorder: item"),
        (
            "recorder: sale_id",
            "recorder: sale_id, recorder_type: kind",
        ),
        ("dimensions: [item]", "dimensions: [item, depot]"),
        ("resources: [qty]", "resources: [cost]"),
        ("resources: [qty]", "resources: [qty], period: day"),
        ("posted: posted", "posted: paid"),
        ("posted: posted", "posted: posted, deletion_mark: gone"),
        (
            "posted: posted",
            "posted: posted, based_on: [Document.Sale]",
        ),
        ("1 AS qty", "2 AS qty"),
    ] {
        map.assert_edit(before, after, Review);
    }
}

#[test]
fn a_new_scope_that_may_allow_a_refused_call_needs_review() {
    for (object, expected) in [
        ("Constant.Rate: { table: t, column: rate }", Review),
        ("Catalog.C: { table: t, key: code }", Review),
        ("Catalog.C: { table: t, hide: [region] }", Review),
        ("Catalog.C: { table: t }", Narrowed),
    ] {
        Map::objects("", object).assert_edit(
            "table: t",
            "table: t, scope: { region: caller.region }",
            expected,
        );
    }
}

#[test]
fn another_first_object_of_a_shared_table_needs_review() {
    let masked = "Catalog.Masked: { table: t, hide: [card] }";
    let unmasked = "Catalog.Whole: { table: t }";
    let map = Map::objects("", &format!("{masked}, {unmasked}"));
    map.assert_diff(&Map::objects("", &format!("{unmasked}, {masked}")), Review);
    map.assert_diff(&Map::objects("", unmasked), Review);
    map.assert_edit("hide: [card]", "hide: [card], read: [HR]", Review);
    map.assert_diff(&Map::objects("", masked), Nothing);
    map.assert_edit(
        "Whole: { table: t",
        "Whole: { table: t, read: [HR]",
        Narrowed,
    );
}

#[test]
fn what_a_group_with_no_members_gains_needs_review() {
    let map = Map::objects(
        "write: [HR], functions: { Pay.List: { description: d, groups: [IT], respond: { text: a } } }",
        "Catalog.C: { table: c, read: [STAFF, READERS] }",
    );
    let map = map.edited(
        "HR: {}",
        "GUESTS: { profiles: [user] }, READERS: { profiles: [user] }, PLAIN: {}, HR: {}",
    );
    let new_route = "routes: { GET /new: { groups: [PLAIN], respond: { text: a } } }\ndata:";
    for (before, after, line) in [
        (
            "READERS] }",
            "READERS, GUESTS] }",
            "reading Catalog.C: opened to `GUESTS`",
        ),
        (
            "READERS] }",
            "READERS, PLAIN] }",
            "reading Catalog.C: opened to `PLAIN`",
        ),
        (
            "write: [HR]",
            "write: [HR, READERS]",
            "writing Catalog.C: opened to `READERS`",
        ),
        (
            "groups: [IT]",
            "groups: [IT, PLAIN]",
            "callExportFunction Pay.List: opened to `PLAIN`",
        ),
        (
            "PLAIN: {}",
            "PLAIN: { profiles: [admin] }",
            "GET /metrics: opened to `PLAIN`",
        ),
        (
            "Catalog.C:",
            "Catalog.D: { table: d, read: [GUESTS] }, Catalog.C:",
            "reading Catalog.D: opened to `GUESTS`",
        ),
        ("data:", new_route, "GET /new: opened to `PLAIN`"),
    ] {
        let report = map
            .assert_edit(before, after, Review)
            .replace("\",\"message\":\"", ": ");
        assert!(report.contains(line), "{line}: {report}");
    }
    map.assert_edit("[STAFF, READERS]", "[STAFF]", Nothing);
    map.assert_edit("PLAIN: {}", "PLAIN: {}, UNUSED: {}", Nothing);
}

#[test]
fn widening_a_right_that_nobody_has_needs_review() {
    let object =
        "Catalog.C: { table: c, read: [GUESTS], hide: [card], scope: { region: caller.region } }";
    let with_guests = |map: Map| map.edited("HR: {}", "GUESTS: { profiles: [user] }, HR: {}");
    let read = with_guests(Map::objects("", object));
    // Nobody is in `HR` and has the profile too.
    for map in [read.edited("[GUESTS]", "[HR]"), read] {
        map.assert_edit("hide: [card], ", "", Review);
        map.assert_edit(", scope: { region: caller.region }", "", Review);
        map.assert_edit("table: c", "table: salaries", Review);
        map.assert_edit("[card]", "[card, iban]", Nothing);
    }
    let route = with_guests(Map::route("POST /a", "http: {}"))
        .edited("groups: [STAFF], http", "groups: [GUESTS], http");
    route.assert_edit("http: {}", "read_only: true, http: {}", Review);
}
