//! Tests `retry`, and the `Retry-After` of a service.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant, SystemTime};

use serde_json::json;

use super::{request_lines, serve};
use crate::support::{Mock, respond};

/// A service whose first answer is a failure.
fn fails_once(status: u16, headers: impl Fn() -> String + Send + Sync + 'static) -> Mock {
    let count = AtomicUsize::new(0);
    Mock::new(move |_, socket| match count.fetch_add(1, SeqCst) {
        0 => respond(socket, status, &headers(), ""),
        _ => respond(socket, 200, "", ""),
    })
}

fn always(status: u16, headers: &'static str) -> Mock {
    Mock::new(move |_, socket| respond(socket, status, headers, ""))
}

#[test]
fn only_a_failure_that_may_pass_is_retried() {
    let mock = Mock::new(|request, socket| {
        let status = request.target.rsplit('=').next().unwrap();
        respond(socket, status.parse().unwrap(), "Retry-After: 0\r\n", "")
    });
    let (_server, caller) = serve(&mock, "retry: 2");
    let requests_for = |status: u16| {
        caller.get(&format!("/items?owner={status}"));
        mock.take().len()
    };
    assert_eq!([408, 429, 500, 502, 503, 504].map(requests_for), [3; 6]);
    assert_eq!([302, 400, 401, 403, 404, 501].map(requests_for), [1; 6]);
}

#[test]
fn a_rule_that_gives_upstream_error_leaves_the_retry_to_the_status() {
    let keys = "retry: 1, errors: [{ when: 'true', code: UPSTREAM_ERROR }]";
    for (status, requests) in [(200, 1), (503, 2)] {
        let mock = always(status, "Retry-After: 0\r\n");
        let (_server, caller) = serve(&mock, keys);
        caller.get("/items");
        assert_eq!(mock.take().len(), requests, "{status}");
    }
}

#[test]
fn a_read_by_post_is_retried_with_its_body() {
    let mock = fails_once(503, String::new);
    let (_server, caller) = serve(&mock, "retry: 1");
    assert_eq!(caller.post("/search", json!({ "n": 7 })).status, 200);
    let bodies: Vec<_> = mock.take().iter().map(|request| request.json()).collect();
    assert_eq!(bodies, [json!({ "n": 7 }), json!({ "n": 7 })]);
}

#[test]
fn a_write_is_never_retried() {
    for status in [429, 503] {
        let mock = always(status, "Retry-After: 0\r\n");
        let (_server, caller) = serve(&mock, "retry: 2");
        caller.post("/items", json!({ "n": 1 }));
        assert_eq!(request_lines(&mock), ["POST /items"]);
    }
}

#[test]
fn a_write_that_may_have_been_made_is_told_the_services_wait() {
    for keys in ["", "errors: [{ when: 'true', code: SOURCE_UNAVAILABLE }]"] {
        let mock = always(503, "Retry-After: 137\r\n");
        let (_server, caller) = serve(&mock, keys);
        let failed = caller.post("/items", json!({ "n": 1 }));
        assert_eq!(failed.header("retry-after"), Some("137"));
        assert_eq!(
            failed.json()["error"]["hint"],
            "The change may have been made: check before you repeat it. \
             The service asks you to wait (Retry-After: 137)."
        );
    }
}

#[test]
fn a_retry_waits_for_the_seconds_or_the_date_that_the_service_names() {
    let date = || httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(2));
    for time in [|| "1".to_owned(), date] {
        let mock = fails_once(429, move || format!("Retry-After: {}\r\n", time()));
        let (_server, caller) = serve(&mock, "retry: 1");
        let started = Instant::now();
        assert_eq!(caller.get("/items").status, 200);
        assert!(started.elapsed() >= Duration::from_secs(1));
    }
}

#[test]
fn a_retry_backs_off_if_the_service_names_no_usable_time() {
    for headers in ["", "Retry-After: soon\r\n", "Retry-After: -1\r\n"] {
        let mock = always(503, headers);
        let (_server, caller) = serve(&mock, "retry: 2");
        let started = Instant::now();
        caller.get("/items");
        assert!(started.elapsed() >= Duration::from_millis(300));
        assert_eq!(mock.take().len(), 3);
    }
}

#[test]
fn a_wait_beyond_the_timeout_is_left_to_the_caller() {
    for time in ["137", "99999999999999999999999"] {
        let mock = fails_once(503, move || format!("Retry-After: {time}\r\n"));
        let (_server, caller) = serve(&mock, "retry: 2");
        let failed = caller.get("/items");
        failed.fails(502, "UPSTREAM_ERROR");
        assert_eq!(failed.header("retry-after"), Some(time));
        let hint = format!("Try again later (Retry-After: {time}).");
        assert_eq!(failed.json()["error"]["hint"], hint);
    }
}

#[test]
fn a_retry_that_gets_no_turn_leaves_the_services_own_failure() {
    let mock = always(503, "");
    let (_server, caller) = serve(&mock, "retry: 2, rate: 1/h");
    caller.get("/items").fails(502, "UPSTREAM_ERROR");
}
