//! Tests the keys that a server at a URL shares with an HTTP source.

use super::http::{JSON, bare_server, calls_of, done, serve_bare};
use super::*;
use crate::support::{Mock, free_port, respond};

/// It serves calls at `path`, and redirects others there with 307.
fn server_at(path: &'static str) -> Mock {
    bare_server(move |request, socket| match request.method.as_str() {
        "POST" if request.target.ends_with(path) => {
            respond(socket, 200, JSON, done(&request.json()["id"]))
        }
        "POST" => respond(socket, 307, &format!("Location: {path}\r\n"), ""),
        _ => respond(socket, 405, "", ""),
    })
}

#[test]
fn a_call_beyond_the_rate_is_not_sent() {
    let mock = server_at("/mcp");
    let (_server, anna) = serve_bare(&mock, "rate: 8/h");
    let statuses = [(); 8].map(|()| post(&anna, "write/echo").status);
    assert_eq!([statuses[0], statuses[7]], [200, 429]);
    let served = statuses.iter().filter(|status| **status == 200);
    assert_eq!(calls_of(&mock).len(), served.count());
}

#[test]
fn calls_go_through_the_proxy() {
    let proxy = server_at("/mcp");
    let url = format!("http://127.0.0.1:{}/mcp", free_port());
    let keys = format!("mcp: '{url}', proxy: 'http://{}'", proxy.address);
    let (_server, anna) = serve_map(&map_of(&[("s", keys)]));
    assert_eq!(post(&anna, "write/echo").text, "done");
    assert_eq!(calls_of(&proxy)[0].target, url);
}

#[test]
fn a_write_follows_a_307_only_where_redirects_allows_it() {
    for (keys, expected) in [("redirects: same_origin", (200, 2)), ("", (502, 1))] {
        let mock = server_at("/moved");
        let (_server, anna) = serve_bare(&mock, keys);
        let response = post(&anna, "write/echo");
        assert_eq!((response.status, calls_of(&mock).len()), expected);
        assert!(!may_have_been_made(&response), "{}", response.text);
    }
}
