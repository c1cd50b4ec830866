//! Tests `diff` on edits of a scope's path, and of the exceptions of `hide`.

use super::edit::Map;
use super::edit::Verdict::{Narrowed, Nothing, Review, Widened};

const RENTAL: &str = "Document.Rental: { table: rental, scope: { copy_id.shop_id: caller.shops } }";
const CUSTOMER: &str = "Catalog.Customer: { table: customer, hide: { email: { except: [HR] } } }";

#[test]
fn another_path_is_widened() {
    let map = Map::objects("", RENTAL);
    for path in [
        "staff_id.shop_id",
        "copy_id.id",
        "shop_id",
        "copy_id.shop_id.chain_id",
    ] {
        map.assert_edit("copy_id.shop_id", path, Widened);
    }
}

#[test]
fn a_path_narrows_when_it_is_added_and_widens_when_it_is_removed() {
    let scoped = Map::objects("", RENTAL);
    let open = scoped.edited(", scope: { copy_id.shop_id: caller.shops }", "");
    open.assert_diff(&scoped, Narrowed);
    scoped.assert_diff(&open, Widened);
}

#[test]
fn a_new_value_for_a_path_is_widened() {
    Map::objects("", RENTAL).assert_edit("shops: [1, 2]", "shops: [1, 3]", Widened);
}

#[test]
fn a_reader_who_joins_an_excepted_group_is_widened() {
    let outside = Map::objects("", CUSTOMER);
    let inside = outside.edited("[STAFF, NATIVE", "[HR, STAFF, NATIVE");
    let changes = outside.assert_diff(&inside, Widened);
    assert!(changes.contains("`email` is no longer hidden"), "{changes}");
    let changes = inside.assert_diff(&outside, Narrowed);
    assert!(changes.contains("`email` is now hidden"), "{changes}");
}

#[test]
fn a_group_of_readers_that_is_added_to_except_is_widened() {
    Map::objects("", CUSTOMER).assert_edit("except: [HR]", "except: [HR, STAFF]", Widened);
}

#[test]
fn an_exception_that_no_reader_has_yet_needs_review() {
    Map::objects("", CUSTOMER).assert_edit("except: [HR]", "except: [HR, IT]", Review);
}

#[test]
fn any_new_exception_is_widened_if_a_jwt_can_claim_it() {
    let auth = "auth: { jwt: { issuer: 'https://id.example', audience: gw, jwks_url: 'https://id.example/keys' } }";
    let map = Map::objects("", CUSTOMER).edited("data:", &format!("{auth}\ndata:"));
    let changes = map.assert_edit("except: [HR]", "except: [HR, IT]", Widened);
    assert!(changes.contains("a JWT with STAFF and IT"), "{changes}");
}

#[test]
fn showing_a_column_that_every_reader_already_sees_needs_review() {
    let map = Map::objects("", &CUSTOMER.replace("HR", "STAFF"));
    map.assert_edit("email: { except: [STAFF] }", "", Review);
}

#[test]
fn the_two_forms_of_hide_are_the_same() {
    let map = Map::objects("", "Catalog.Customer: { table: customer, hide: [email] }");
    map.assert_edit("[email]", "{ email: {} }", Nothing);
}
