//! Tests the console's pages in Chromium.

use super::{DESK, desk, shop};
use crate::support::{Mock, run_script};

fn decide_and_undo(language: &str, width: &str) {
    // The service takes each request and hangs up, so the outcome of a write there is unknown.
    let sms = Mock::new(|_, _| Err(std::io::ErrorKind::ConnectionAborted.into()));
    let map = DESK.replace("language: en", &format!("language: {language}"));
    let server = desk(&sms).with("routes.yaml", map).serve();
    run_script(&["console-inbox.mjs", &server.url, language, width]);
    assert_eq!(server.count("refunds WHERE amount IN (50, 62)"), 2);
    assert_eq!(server.count("refunds"), 2);
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn an_owner_goes_through_every_page() {
    let server = shop().serve();
    let map = server.path("routes.yaml");
    run_script(&["console.mjs", &server.url, map.to_str().unwrap()]);
    let texts: String = server
        .database()
        .query_row("SELECT group_concat(text) FROM notes", [], |row| row.get(0))
        .unwrap();
    assert_eq!(texts, "<img src=x onerror=alert(1)>");
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn the_inbox_and_undo_work_in_english() {
    decide_and_undo("en", "1280");
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn the_inbox_and_undo_work_in_english_on_a_phone() {
    decide_and_undo("en", "360");
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn the_inbox_and_undo_work_in_russian_on_a_phone() {
    decide_and_undo("ru", "360");
}
