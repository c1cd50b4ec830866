//! Tests the pages of a route with `http`.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{ids, pages_of};
use crate::support::{Client, HEAD, Mock, Project, ReceivedRequest, Server, respond};

const BY_TOKEN: &str = "{ items: '{{ result.items }}', next: '{{ result.next }}', as: start }";
const BY_LINK: &str = "{ items: '{{ result }}', next: '{{ response.links.next }}' }";

/// A service that answers with the headers and the JSON that `answer` gives.
fn service(answer: impl Fn(&ReceivedRequest) -> (String, Value) + Send + Sync + 'static) -> Mock {
    Mock::new(move |request, socket| {
        let (headers, body) = answer(request);
        let headers = format!("Content-Type: application/json\r\n{headers}");
        respond(socket, 200, &headers, body.to_string())
    })
}

/// A service whose answer depends on the number in the parameter `start`.
fn by_start(answer: impl Fn(u64) -> Value + Send + Sync + 'static) -> Mock {
    service(move |request| (String::new(), answer(start_of(request))))
}

fn start_of(request: &ReceivedRequest) -> u64 {
    let start = request.target.split("start=").nth(1).unwrap_or("0");
    start.split('&').next().unwrap().parse().unwrap()
}

fn rows(ids: impl IntoIterator<Item = u64>) -> Value {
    ids.into_iter().map(|id| json!({ "id": id })).collect()
}

/// Five rows, in pages of two.
fn five_rows(start: u64) -> Value {
    let mut page = json!({ "items": rows(start + 1..=5.min(start + 2)) });
    if start < 4 {
        page["next"] = json!(start + 2);
    }
    page
}

fn serve(mock: &Mock, route: &str, page: &str) -> (Server, Client) {
    mock.serve(&format!(
        "\n  GET /items: {{ <<: *tool, mcp: {{ code: items, description: Lists }}, {route}, page: {page} }}"
    ))
}

fn serve_with_max_result(mock: &Mock) -> Server {
    let source = format!("http: 'http://{}'", mock.address);
    let head = HEAD
        .replace("sqlite: data.db, init: data.sql", &source)
        .replace("enabled: true", "enabled: true, max_result: 2KiB");
    let route = "<<: *tool, mcp: { code: items, description: Lists }, http: {}";
    Project::new(&format!(
        "{head}routes:\n  GET /items: {{ {route}, page: {BY_TOKEN} }}"
    ))
    .serve()
}

fn targets(mock: &Mock) -> Vec<String> {
    let requests = mock.take().into_iter();
    requests.map(|request| request.target).collect()
}

/// Follows the pages until one is refused, and returns their number and the message.
fn refusal(agent: &Client) -> (usize, String) {
    let mut path = "/items".to_owned();
    for page in 0..50 {
        let response = agent.get(&path);
        match response.json()["next"].as_str() {
            Some(next) => path = format!("/items?cursor={next}"),
            None => return (page, response.fails(502, "UPSTREAM_ERROR")),
        }
    }
    panic!("the pages were not refused");
}

#[test]
fn a_token_leads_through_all_the_rows() {
    let mock = by_start(five_rows);
    let (_server, agent) = serve(&mock, "params: { q: string }, http: {}", BY_TOKEN);
    assert_eq!(
        pages_of(&agent, "/items?q=tea"),
        [&[1, 2][..], &[3, 4], &[5]]
    );
    assert_eq!(
        targets(&mock),
        ["", "&start=2", "&start=4"].map(|start| format!("/v2/items?q=tea{start}"))
    );
}

#[test]
fn a_token_replaces_the_value_that_the_first_page_had() {
    let routes = [
        "params: { offset: { type: integer, as: start, default: 0 } }, http: {}",
        "http: { query: { start: 0 } }",
        "http: { query: { start: '{{ args.cursor or 0 }}' } }",
    ];
    for route in routes {
        let mock = by_start(five_rows);
        let (_server, agent) = serve(&mock, route, BY_TOKEN);
        pages_of(&agent, "/items?");
        let expected = [0, 2, 4].map(|start| format!("/v2/items?start={start}"));
        assert_eq!(targets(&mock), expected, "{route}");
    }
}

#[test]
fn a_token_goes_into_the_body_of_a_post() {
    let bodies = [
        ("{ kind: 2 }", json!({ "kind": 2, "start": 2 })),
        (
            "{ in: { at: '{{ args.cursor }}' } }",
            json!({ "in": { "at": 2 } }),
        ),
    ];
    for (body, expected) in bodies {
        let mock = by_start(five_rows);
        let route = format!("read_only: true, http: {{ method: POST, body: {body} }}");
        let (_server, agent) = serve(&mock, &route, BY_TOKEN);
        let next = agent.get("/items").json()["next"].clone();
        agent.call("items", json!({ "cursor": next }));
        let second = mock.take().remove(1);
        assert_eq!((second.json(), &*second.target), (expected, "/v2/items"));
    }
}

#[test]
fn a_template_can_count_the_pages() {
    let mock = by_start(|start| json!({ "items": rows((start < 3).then_some(start)) }));
    let next = "{{ (args.cursor or 0) + 1 if result.items }}";
    let page = BY_TOKEN.replace("{{ result.next }}", next);
    let (_server, agent) = serve(&mock, "http: {}", &page);
    assert_eq!(pages_of(&agent, "/items?").concat(), [0, 1, 2]);
}

#[test]
fn counting_starts_from_the_number_of_the_first_page() {
    for (route, path) in [
        ("http: { query: { start: 3 } }", "/items?"),
        ("params: { start: integer }, http: {}", "/items?start=3"),
    ] {
        let mock = by_start(|start| json!({ "items": rows((start < 5).then_some(start)) }));
        let next = "{{ (args.cursor or 1) + 1 if result.items }}";
        let (_server, agent) = serve(&mock, route, &BY_TOKEN.replace("{{ result.next }}", next));
        assert_eq!(pages_of(&agent, path).concat(), [3, 4], "{route}");
    }
}

#[test]
fn the_last_page_of_xml_may_have_one_row_and_a_next_of_zero() {
    let mock = Mock::new(|request, socket| {
        let body = match start_of(request) {
            0 => "<r><i>a</i><i>b</i><next>2</next></r>",
            _ => "<r><i>c</i><next>0</next></r>",
        };
        respond(socket, 200, "Content-Type: text/xml\r\n", body)
    });
    let page = "{ items: '{{ result.r.i }}', next: '{{ result.r.next }}', as: start }";
    let (_server, agent) = serve(&mock, "http: {}", page);
    let next = agent.get("/items").json()["next"].take();
    let last = agent.call("items", json!({ "cursor": next })).json();
    assert_eq!(last, json!({ "rows": ["c"], "truncated": false }));
}

#[test]
fn a_web_page_is_not_the_end_of_the_list() {
    let mock = Mock::new(|_, socket| respond(socket, 200, "", "<html>Back soon</html>"));
    let page = BY_TOKEN.replace("result.items", "result.items | default([])");
    let (_server, agent) = serve(&mock, "http: {}", &page);
    assert!(refusal(&agent).1.contains("no list of rows"));
}

#[test]
fn every_usual_ending_is_the_last_page() {
    let endings = [
        json!({}),
        json!(null),
        json!({ "next": "" }),
        json!({ "next": 0 }),
    ];
    let mock = by_start(move |case| json!({ "items": null, "meta": endings[case as usize] }));
    let page = BY_TOKEN.replace("result.next", "result.meta.next");
    let (_server, agent) = serve(&mock, "params: { start: integer }, http: {}", &page);
    for case in 0..4 {
        let response = agent.get(&format!("/items?start={case}"));
        assert_eq!(response.text, r#"{"rows":[],"truncated":false}"#);
    }
}

#[test]
fn a_link_keeps_the_credentials_and_the_callers_filter() {
    let mock = service(|request| match start_of(request) {
        0 => (
            "Link: </v2/more?start=1&k=sesame-street>; rel=next\r\n".into(),
            rows([1]),
        ),
        _ => (String::new(), rows([2])),
    });
    let route = "params: { q: string, owner: { from: caller.name } }, http: {}";
    let (_server, agent) = serve(&mock, route, BY_LINK);
    assert_eq!(pages_of(&agent, "/items?q=tea"), [[1], [2]]);
    let second = mock.take().remove(1);
    assert_eq!(
        second.target,
        "/v2/more?start=1&k=sesame-street&owner=agent"
    );
    assert_eq!(second.header("x-key"), Some("sesame-street"));
}

#[test]
fn a_link_cannot_change_the_callers_filter() {
    let routes = [
        "params: { owner: { from: caller.name } }, http: { query: { start: 0, owner: '{{ args.owner }}' } }",
        "http: { query: { start: 0, owner: '{{ caller.name }}' } }",
    ];
    for route in routes {
        for filter in ["owner=eve", "owner=agent&owner=", "Owner[ne]=agent"] {
            let mock = service(move |request| match start_of(request) {
                0 => (
                    format!("Link: <?start=1&{filter}>; rel=next\r\n"),
                    rows([1]),
                ),
                _ => (String::new(), rows([2])),
            });
            let (_server, agent) = serve(&mock, route, BY_LINK);
            pages_of(&agent, "/items?");
            assert_eq!(targets(&mock)[1], "/v2/items?start=1&owner=agent");
        }
    }
}

#[test]
fn a_relative_link_starts_from_the_url_that_answered() {
    let mock = Mock::new(|request, socket| match request.target.as_str() {
        "/v2/items" => respond(socket, 301, "Location: /v2/items/\r\n", ""),
        "/v2/items/" => respond(socket, 200, "Link: <2>; rel=next\r\n", r#"[{"id":1}]"#),
        "/v2/items/2" => respond(socket, 200, "", r#"[{"id":2}]"#),
        _ => respond(socket, 404, "", ""),
    });
    let (_server, agent) = serve(&mock, "http: {}", BY_LINK);
    assert_eq!(pages_of(&agent, "/items?"), [[1], [2]]);
}

#[test]
fn a_link_to_another_origin_is_refused() {
    let other = Mock::always_ok();
    let elsewhere = other.address;
    let links = [
        format!("http://{elsewhere}/items"),
        format!("//{elsewhere}/items"),
        format!("/\\{elsewhere}/items"),
        format!("/.//{elsewhere}/items"),
        "file:///items".into(),
    ];
    for link in links {
        let mock = service(move |_| (format!("Link: <{link}>; rel=next\r\n"), rows([1])));
        let (_server, agent) = serve(&mock, "http: {}", BY_LINK);
        assert!(refusal(&agent).1.contains("scheme, host and port"));
    }
    assert_eq!(other.total_connections(), 0);
}

#[test]
fn pages_that_never_end_are_refused() {
    type Answer = fn(u64) -> Value;
    let cases: [(Answer, _, _); 6] = [
        (
            |at| json!({ "items": rows([at]), "next": 1 }),
            1,
            "leads back",
        ),
        (
            |at| json!({ "items": rows([at]), "next": at % 3 + 1 }),
            6,
            "leads back",
        ),
        (
            |at| json!({ "items": rows([1]), "next": at + 1 }),
            1,
            "the same rows",
        ),
        (
            |at| json!({ "items": [], "next": at + 1 }),
            0,
            "20 empty pages",
        ),
        (
            |_| json!({ "items": [1], "next": "9".repeat(5000) }),
            0,
            "4096 bytes",
        ),
        (|_| json!({ "data": [1] }), 0, "no list of rows"),
    ];
    for (answer, pages, cause) in cases {
        let mock = by_start(answer);
        let (_server, agent) = serve(&mock, "http: {}", BY_TOKEN);
        let (read, message) = refusal(&agent);
        assert!(read == pages && message.contains(cause), "{read} {message}");
    }
}

#[test]
fn empty_pages_are_passed_over_and_one_that_names_itself_is_the_last() {
    let mock =
        by_start(|at| json!({ "items": rows((at == 3).then_some(7)), "next": 4.min(at + 1) }));
    let (_server, agent) = serve(&mock, "http: {}", BY_TOKEN);
    assert_eq!(pages_of(&agent, "/items?"), [vec![7], vec![]]);
}

#[test]
fn a_cursor_is_good_only_for_its_arguments() {
    let mock = by_start(five_rows);
    let (_server, agent) = serve(&mock, "params: { q: string }, http: {}", BY_TOKEN);
    let first = agent.get("/items?q=tea").json();
    for query in [
        format!("q=milk&cursor={}", first["next"].as_str().unwrap()),
        "cursor=2".into(),
    ] {
        agent
            .get(&format!("/items?{query}"))
            .fails(400, "INVALID_ARGUMENT");
    }
    assert_eq!(mock.take().len(), 1);
}

#[test]
fn a_page_that_is_cut_loses_no_row_while_sent_rows_are_deleted() {
    let first_page = Arc::new(Mutex::new(Vec::from_iter(1..=30)));
    let stored = first_page.clone();
    let mock = by_start(move |start| {
        let row = |id: u64| json!({ "id": id, "text": "x".repeat(200) });
        match start {
            0 => {
                json!({ "items": Vec::from_iter(stored.lock().unwrap().iter().copied().map(row)), "next": 30 })
            }
            _ => json!({ "items": Vec::from_iter((31..=60).map(row)) }),
        }
    });
    let server = serve_with_max_result(&mock);
    let agent = server.bearer("agent");
    let mut pages = vec![agent.call("items", json!({})).json()];
    while let Some(next) = pages.last().unwrap().get("next").cloned() {
        first_page.lock().unwrap().remove(0);
        pages.push(agent.call("items", json!({ "cursor": next })).json());
    }
    assert!(pages.len() > 6);
    let seen: Vec<_> = pages.iter().flat_map(ids).collect();
    assert_eq!(seen, Vec::from_iter(1..=60));
}

#[test]
fn a_cursor_never_crowds_the_rows_out_of_a_tools_result() {
    let mock = by_start(|_| json!({ "items": rows([1]), "next": "9".repeat(1800) }));
    let server = serve_with_max_result(&mock);
    let result = server.bearer("agent").call("items", json!({}));
    assert!(result.0.to_string().contains("longer than 682 bytes"));
}

#[test]
fn a_dry_run_shows_the_request_for_the_cursors_page() {
    let mock = by_start(five_rows);
    let (server, agent) = serve(&mock, "http: {}", BY_TOKEN);
    let arguments = json!({ "cursor": agent.get("/items").json()["next"] }).to_string();
    let run = server.run(&["call", "items", &arguments, "--as", "agent", "--dry-run"]);
    assert!(run.stdout.contains("/v2/items?start=2"), "{}", run.stderr);
}
