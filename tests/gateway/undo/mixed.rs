//! Tests the undo of one user's writes of several kinds.

use std::sync::atomic::Ordering::Relaxed;

use serde_json::json;

use super::{Desk, MAP, column};
use crate::support::Engine;

on_both_engines!(
    writes_of_every_kind_to_one_row_are_undone_as_the_preview_shows,
    a_refused_handler_is_skipped_as_the_preview_shows,
    another_users_later_write_stays,
    what_a_trigger_stamps_during_one_undo_does_not_stop_the_next,
    a_stamp_does_not_excuse_an_earlier_change_of_its_column,
);

fn writes_of_every_kind_to_one_row_are_undone_as_the_preview_shows(engine: Engine) {
    let desk = Desk::with(engine, MAP);
    desk.put(1, 20);
    desk.write("/counts", json!({ "stock": 30 }));
    desk.write("/sales", json!({ "count": 1 }));
    desk.put(1, 40);
    desk.write("/tickets", json!({}));
    desk.write("/sales", json!({ "count": 2 }));
    desk.write("/counts", json!({ "stock": 50 }));
    desk.put(1, 60);

    let preview = desk.undo_agent(&[]).json();
    assert_eq!(
        column(&preview, "action"),
        json!(vec!["revert"; 8]),
        "{preview}"
    );
    assert_eq!(desk.stock(), ["60", "10"]);
    let applied = desk.undo_agent(&["--apply"]).json();
    assert_eq!(applied["fingerprint"], preview["fingerprint"], "{applied}");
    assert_eq!(desk.stock(), ["10", "10"]);
    assert_eq!(desk.deletes().len(), 1);
}

fn a_refused_handler_is_skipped_as_the_preview_shows(engine: Engine) {
    let desk = Desk::with(engine, MAP);
    desk.put(2, 20);
    desk.write("/sales", json!({ "count": 5 }));
    desk.write_as("clerk", "/counts", json!({ "stock": 99 }));
    for flags in [&[][..], &["--apply"]] {
        let run = desk.undo_agent(flags);
        let actions = column(&run.json(), "action");
        assert_eq!((run.status, actions), (0, json!(["skip", "revert"])));
    }
    assert_eq!(desk.stock(), ["99", "10"]);
}

fn stamping_desk(engine: Engine) -> Desk {
    let desk = Desk::with(engine, MAP);
    desk.database
        .run("ALTER TABLE goods ADD revision INTEGER NOT NULL DEFAULT 0");
    desk.database.run(match engine {
        Engine::Sqlite => {
            "CREATE TRIGGER stamp AFTER UPDATE OF stock ON goods
            BEGIN UPDATE goods SET revision = OLD.revision + 1 WHERE id = NEW.id; END"
        }
        _ => {
            "CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN NEW.revision = OLD.revision + 1; RETURN NEW; END';
            CREATE TRIGGER stamp BEFORE UPDATE ON goods FOR EACH ROW EXECUTE FUNCTION stamp()"
        }
    });
    desk.server
        .reload_map(&format!("{}# The schema is read again.", desk.map));
    desk
}

fn a_stamp_does_not_excuse_an_earlier_change_of_its_column(engine: Engine) {
    let desk = stamping_desk(engine);
    desk.write("/counts", json!({ "stock": 30 }));
    desk.database
        .run("UPDATE goods SET revision = 50 WHERE id = 1");
    desk.put(1, 40);
    let report = desk.undo_agent(&["--apply"]).json();
    assert_eq!(column(&report, "action"), json!(["revert", "skip"]));
}

fn what_a_trigger_stamps_during_one_undo_does_not_stop_the_next(engine: Engine) {
    let desk = stamping_desk(engine);
    for stock in [20, 40] {
        desk.put(1, stock);
        desk.write("/counts", json!({ "stock": stock + 10 }));
    }
    for flags in [&[][..], &["--apply"]] {
        let report = desk.undo_agent(flags).json();
        assert_eq!(
            column(&report, "action"),
            json!(vec!["revert"; 4]),
            "{report}"
        );
    }
    assert_eq!(desk.stock(), ["10", "10"]);
}

fn another_users_later_write_stays(engine: Engine) {
    let desk = Desk::with(engine, MAP);
    desk.put(1, 20);
    desk.write("/counts", json!({ "stock": 30 }));
    desk.write_as("clerk", "/sales", json!({ "count": 1 }));
    let report = desk.undo_agent(&["--apply"]).json();
    assert_eq!(column(&report, "action"), json!(["skip", "skip"]));
    assert_eq!(desk.stock(), ["29", "10"]);
}

#[test]
fn nothing_is_undone_if_the_list_differs_from_its_preview() {
    for later in ["/counts", "/sales"] {
        let desk = Desk::open();
        desk.write("/counts", json!({ "stock": 30 }));
        let mut values = json!({ "user": "agent", "since": "1h" });
        let preview = desk.console("owner", "undo", values.clone()).json();
        let argument = if later == "/sales" { "count" } else { "stock" };
        desk.write(later, json!({ argument: 15 }));
        values["apply"] = true.into();
        values["previewed"] = preview["fingerprint"].clone();
        let fresh = desk.console("owner", "undo", values.clone()).json();
        assert_eq!(fresh["applied"], false);
        assert_eq!(desk.stock(), ["15", "10"]);

        values["previewed"] = fresh["fingerprint"].clone();
        desk.console("owner", "undo", values);
        assert_eq!(desk.stock(), ["10", "10"]);
    }
}

#[test]
fn a_failure_part_of_the_way_reports_what_was_done() {
    let desk = Desk::open();
    desk.put(2, 20);
    desk.write("/tickets", json!({}));
    desk.write("/counts", json!({ "stock": 30 }));
    desk.delete_status.store(503, Relaxed);
    let run = desk.undo_agent(&["--apply"]);
    assert_eq!(run.status, 1);
    assert_eq!(
        column(&run.json(), "action"),
        json!(["revert", "skip", "revert"])
    );
    assert_eq!(desk.stock(), ["10", "10"]);
    let record = desk.server.journal(&["--user", "local"]).pop().unwrap();
    let found = json!([record["write_outcome"], record["comment"]]);
    assert_eq!(found, json!(["made", "2 undone, 1 failed"]));
}

#[test]
#[ignore = "needs MySQL"]
fn a_preview_does_not_run_what_it_could_not_roll_back() {
    let map = &MAP[..MAP.find("  POST /counts").unwrap()];
    let desk = Desk::with(Engine::Mysql, map);
    desk.database.run("ALTER TABLE goods ENGINE = MyISAM");
    let id = desk.write("/sales", json!({ "count": 2 }));
    assert_eq!(desk.undo(&["--call", &id]).status, 0);
    assert_eq!(desk.stock(), ["8", "10"]);
    assert_eq!(desk.undo_call(&id).0, 0);
    assert_eq!(desk.stock(), ["10", "10"]);
}

#[test]
fn an_odata_service_that_the_user_has_not_written_to_is_not_needed() {
    let routes = &MAP[..MAP.find("\ndata:").unwrap()];
    let source =
        "sources:\n  base: { odata: '${HELP}/odata', password: '${secret:base}', user: me }\n";
    let data = "data: { source: base, read: [STAFF], objects: { Catalog.Goods: {} } }";
    let map = format!("{}\n{data}", routes.replace("sources:\n", source));
    let desk = Desk::with(Engine::Sqlite, &map);
    desk.write("/sales", json!({ "count": 2 }));
    assert_eq!(desk.undo_agent(&["--apply"]).status, 0);
    assert_eq!(desk.stock(), ["10", "10"]);
}
