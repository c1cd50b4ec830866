//! Tests that a `client_id` cannot aim the gateway at its own machine.

use super::actors::{App, Browser};
use super::serve;
use crate::support::Mock;

#[test]
fn a_document_on_loopback_is_refused_without_a_connection() {
    let server = serve();
    let listener = Mock::always_ok();
    let port = listener.address.port();
    // Each of these is the listener's own address.
    let hosts = [
        "127.0.0.1",
        "localhost",
        "LOCALHOST",
        "[::ffff:7f00:1]",
        "[::ffff:127.0.0.1]",
        "127.1",
        "2130706433",
        "0x7f000001",
        "0177.0.0.1",
        "app.example@127.0.0.1",
    ];
    for host in hosts {
        for scheme in ["https", "http"] {
            let app = App::with_id(&server, &format!("{scheme}://{host}:{port}/client.json"));
            let page = Browser::new(&server).open(&app.authorize_path(&[]));
            assert_eq!(page.status, 400, "{}", app.id);
        }
    }
    assert_eq!(listener.total_connections(), 0);
}

#[test]
fn only_the_log_says_why_a_document_was_refused() {
    let server = serve();
    let listener = Mock::always_ok();
    let app = App::with_id(
        &server,
        &format!("https://{}/client.json", listener.address),
    );
    let page = Browser::new(&server).open(&app.authorize_path(&[]));
    server.wait_for_log("its address 127.0.0.1 is not public");
    assert!(!page.text.contains("is not public"), "{}", page.text);
}
