//! Tests that versions which were stored in format 3 keep their meaning.
//!
//! The copy of rental 1 was in store 2 for two versions, and is in store 1 now. Only managers saw its
//! `note`, which the map no longer hides.

use serde_json::json;

use super::{RENTAL, Stores};
use crate::support::Engine;

on_both_engines!(
    a_stored_path_decides_who_sees_a_version,
    stored_exceptions_decide_who_sees_a_value,
    a_stored_write_is_undone,
);

fn stored(engine: Engine) -> Stores {
    Stores::open(
        engine,
        include_str!("../../../state/versions_3.sql"),
        "Document.Rental: { table: rental, scope: { inventory_id.store_id: caller.store } }",
    )
}

fn a_stored_path_decides_who_sees_a_version(engine: Engine) {
    let stores = stored(engine);
    assert_eq!(stores.history("ann", RENTAL, 1, "id"), json!([1, 1]));
    assert_eq!(stores.history("meg", RENTAL, 1, "id"), json!([1, 1, 1, 1]));
}

fn stored_exceptions_decide_who_sees_a_value(engine: Engine) {
    let stores = stored(engine);
    let notes = |user| stores.history(user, RENTAL, 1, "note");
    assert_eq!(notes("ann"), json!([null, null]));
    assert_eq!(
        notes("meg"),
        json!(["in the south", "going north", "going north", "first"])
    );
}

fn a_stored_write_is_undone(engine: Engine) {
    let stores = stored(engine);
    assert_eq!(stores.undo_in_console("meg"), json!(["revert", "skip"]));
    let notes = stores.database.rows("SELECT note FROM rental WHERE id = 1");
    assert_eq!(notes, ["going north"]);
}
