//! Tests `redirects`.

use serde_json::json;

use super::{map, request_lines, serve};
use crate::support::{Mock, Project, respond};

const SAME_ORIGIN: &str = "redirects: same_origin";

/// A service that redirects the paths of the map's routes. `HOST` in `location` is its own address.
fn redirects(status: u16, location: &str) -> Mock {
    let location = location.to_owned();
    Mock::new(move |request, socket| {
        let path = request.target.split('?').next().unwrap();
        if !matches!(path, "/items" | "/search") {
            return respond(socket, 200, "", "arrived");
        }
        let location = location.replace("HOST", request.header("host").unwrap());
        respond(socket, status, &format!("Location: {location}\r\n"), "")
    })
}

#[test]
fn a_final_slash_is_followed_with_the_same_query() {
    for (status, location) in [
        (301, "/items/"),
        (302, "items/?owner=a+b"),
        (307, "http://HOST/items/?owner=a%20b"),
    ] {
        let mock = redirects(status, location);
        let (_server, caller) = serve(&mock, "");
        assert_eq!(caller.get("/items?owner=a%20b").text, "arrived");
        assert_eq!(request_lines(&mock)[1], "GET /items/?owner=a%20b");
    }
}

#[test]
fn a_dropped_slash_is_followed() {
    let mock = Mock::new(|request, socket| match &*request.target {
        "/v2/items/" => respond(socket, 308, "Location: /v2/items\r\n", ""),
        _ => respond(socket, 200, "", "arrived"),
    });
    let (_server, agent) = mock.serve("\n  GET /it: { public: true, http: { path: /items/ } }");
    assert_eq!(agent.get("/it").text, "arrived");
    assert_eq!(request_lines(&mock), ["GET /v2/items/", "GET /v2/items"]);
}

#[test]
fn a_redirect_that_the_source_does_not_allow_is_refused_with_its_reason() {
    for (keys, location, reason) in [
        ("", "/other", "it changes more than a final slash"),
        (
            "",
            "/items/?owner=all",
            "it changes more than a final slash",
        ),
        (
            "redirects: none",
            "/items/",
            "the source has `redirects: none`",
        ),
        (
            SAME_ORIGIN,
            "https://HOST/items/",
            "it leads to another scheme",
        ),
        (
            SAME_ORIGIN,
            "blob:http://HOST/x",
            "it leads to another scheme",
        ),
        (SAME_ORIGIN, "http://[", "it is not a valid URL"),
        (SAME_ORIGIN, "/items", "the redirects form a loop"),
    ] {
        let mock = redirects(302, location);
        let (server, caller) = serve(&mock, keys);
        caller.get("/items").fails(502, "UPSTREAM_ERROR");
        assert_eq!(request_lines(&mock), ["GET /items"]);
        server.wait_for_log(&format!("not followed, because {reason}"));
    }
}

#[test]
fn another_origin_gets_nothing_and_its_url_is_not_shown() {
    let other = Mock::always_ok();
    for start in ["http://", "//", "\\\\", "http://HOST@"] {
        let mock = redirects(307, &format!("{start}{}/?sig=marked", other.address));
        let (server, caller) = serve(&mock, SAME_ORIGIN);
        let shown = caller.get("/items").text + &server.wait_for_log("another scheme, host");
        assert!(!shown.contains("marked"), "{shown}");
    }
    assert_eq!(other.total_connections(), 0);
}

#[test]
fn a_write_follows_307_and_308_with_its_body() {
    for status in [307, 308] {
        let mock = redirects(status, "/items/");
        let (_server, caller) = serve(&mock, "");
        assert_eq!(caller.post("/items", json!({ "n": 1 })).text, "arrived");
        let second = mock.take().remove(1);
        assert_eq!(second.method, "POST");
        assert_eq!(second.json(), json!({ "n": 1 }));
    }
}

#[test]
fn a_write_follows_no_other_redirect_and_may_have_been_made() {
    for status in [301, 302, 303] {
        let mock = redirects(status, "/items/");
        let (_server, caller) = serve(&mock, SAME_ORIGIN);
        let failed = caller.post("/items", json!({ "n": 1 }));
        assert!(failed.text.contains("may have been made"), "{failed:?}");
        assert_eq!(request_lines(&mock), ["POST /items"]);
    }
}

#[test]
fn a_write_whose_308_is_refused_was_not_made() {
    let mock = redirects(308, "/other");
    let (_server, caller) = serve(&mock, "");
    let failed = caller.post("/items", json!({ "n": 1 }));
    failed.fails(502, "UPSTREAM_ERROR");
    assert!(!failed.text.contains("been made"), "{failed:?}");
}

#[test]
fn a_read_by_post_keeps_its_body_unless_it_is_sent_to_a_result() {
    for (status, location, line, body) in [
        (301, "/search/", "POST /search/", r#"{"n":1}"#),
        (307, "/other", "POST /other", r#"{"n":1}"#),
        (302, "/result", "GET /result", ""),
        (303, "/result", "GET /result", ""),
    ] {
        let mock = redirects(status, location);
        let (_server, caller) = serve(&mock, SAME_ORIGIN);
        caller.post("/search", json!({ "n": 1 }));
        let second = mock.take().remove(1);
        assert_eq!(format!("{} {}", second.method, second.target), line);
        assert_eq!(second.text(), body);
    }
}

#[test]
fn the_sources_credentials_go_with_a_redirect() {
    for (location, target) in [
        ("/new", "/new?key=sesame&owner=me"),
        ("/new?page=2", "/new?key=sesame&page=2"),
        ("/new?page=2&key=hidden", "/new?key=sesame&page=2"),
    ] {
        let mock = redirects(301, location);
        let url = format!("http://{}?key=sesame", mock.address);
        let keys = format!("{SAME_ORIGIN}, headers: {{ X-Key: street }}");
        let server = Project::new(&map(&url, &keys)).serve();
        server.bearer("u0").get("/items?owner=me");
        let second = mock.take().remove(1);
        assert_eq!(second.target, target);
        assert_eq!(second.header("x-key"), Some("street"));
    }
}

#[test]
fn endless_redirects_stop_after_five() {
    let mock = Mock::new(|request, socket| {
        respond(
            socket,
            302,
            &format!("Location: {}x\r\n", request.target),
            "",
        )
    });
    let (server, caller) = serve(&mock, SAME_ORIGIN);
    caller.get("/items").fails(502, "UPSTREAM_ERROR");
    assert_eq!(mock.take().len(), 6);
    server.wait_for_log("there are too many redirects");
}
