//! Tests the variable `response`.

use serde_json::{Value, json};

use crate::support::{Mock, Project, respond};

/// Returns the value of the template over a 201 with these headers.
fn value_of(template: &str, headers: &'static str) -> Value {
    let mock = Mock::new(move |_, socket| respond(socket, 201, headers, "{}"));
    let (_server, agent) = mock.serve(&format!(
        "\n  GET /x: {{ <<: *tool, http: {{}}, respond: {{ json: \"{template}\" }} }}"
    ));
    agent.get("/x").json()
}

#[test]
fn a_template_sees_the_status_and_the_headers() {
    let headers = "Location: /items/7\r\nX-Tag: a\r\nX-TAG: b\r\n";
    let template = "{{ [response.status, response.headers.location, response.headers['x-tag']] }}";
    assert_eq!(
        value_of(template, headers),
        json!([201, "/items/7", "a, b"])
    );
}

#[test]
fn a_template_sees_the_links_of_every_link_header() {
    let headers =
        "Link: </items?page=2&ids=1,2>; rel=\"next last\"\r\nLink: </items>; rel=first\r\n";
    let next = "/items?page=2&ids=1,2";
    assert_eq!(
        value_of("{{ response.links }}", headers),
        json!({ "first": "/items", "last": next, "next": next })
    );
}

#[test]
fn the_headers_can_be_reached_through_another_name() {
    let template = "{% set unused = response.headers.etag %}{% set r = response %}\
                    {{ r['head' ~ 'ers'].etag }}";
    assert_eq!(value_of(template, "ETag: v1\r\n"), json!("v1"));
}

#[test]
fn no_credential_reaches_a_template_through_a_header() {
    let headers = "X-Echo: sesame-street\r\nLink: </x?key=sesame-street>; rel=next\r\n\
                   Set-Cookie: session=1\r\n";
    let expected = json!({
        "status": 201,
        "headers": { "content-length": "2", "x-echo": "***", "link": "</x?key=***>; rel=next" },
        "links": { "next": "/x?key=***" },
    });
    assert_eq!(value_of("{{ response }}", headers), expected);
}

#[test]
fn lint_knows_where_response_is_given_and_what_it_has() {
    let project = Project::new(
        r#"version: 1
sources: { up: { http: "https://up.example" } }
routes:
  GET /a: { public: true, http: {}, respond: { text: "{{ response.links.next }}" } }
  GET /b: { public: true, http: {}, respond: { text: "{{ response.header.etag }}" } }
  GET /c: { public: true, http: { query: { s: "{{ response.status }}" } } }
  GET /d: { public: true, respond: { text: "{{ response.status }}" } }"#,
    );
    let messages: Vec<_> = project
        .diagnostics()
        .into_iter()
        .map(|found| found["message"].clone())
        .collect();
    assert_eq!(
        messages,
        [
            "nothing gives `response.header.etag` to this template of `GET /b`",
            "nothing gives `response.status` to this template of `GET /c`",
            "nothing gives `response.status` to this template of `GET /d`",
        ]
    );
}
