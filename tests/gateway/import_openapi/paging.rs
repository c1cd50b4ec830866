//! Tests which operations get `page`, and that their pages hold every row.

use serde_json::{Value, json};

use super::{imported_map, project_with_description, serve_imported};
use crate::support::{Mock, Project, respond};

const CURSOR: &str = "{ name: cursor, in: query, schema: { type: string } }";
const FIELDS: &str = "data: { type: array }, next_cursor: { type: string }";

fn project(parameters: &str, headers: &str, schema: &str) -> Project {
    project_with_description(&format!(
        "
paths:
  /a:
    get:
      operationId: list
      parameters: [{parameters}]
      responses:
        200: {{ headers: {{ {headers} }}, content: {{ application/json: {{ schema: {schema} }} }} }}"
    ))
}

/// Serves each target's headers and body, and returns the rows of all pages.
fn all_rows(project: Project, pages: &'static [(&str, &str, &str)]) -> Vec<Value> {
    let mock = Mock::new(move |request, socket| {
        let page = pages.iter().find(|(target, ..)| *target == request.target);
        let (_, headers, body) = page.expect(&request.target);
        respond(
            socket,
            200,
            &format!("Content-Type: application/json\r\n{headers}"),
            body,
        )
    });
    let (_server, agent, _) = serve_imported(project, &mock);
    let mut rows = Vec::new();
    let mut arguments = json!({});
    loop {
        let page = agent.call("list", arguments).json();
        rows.extend(page["rows"].as_array().unwrap().iter().cloned());
        match page.get("next") {
            Some(next) => arguments = json!({ "cursor": next }),
            None => return rows,
        }
    }
}

#[test]
fn a_link_header_gives_pages() {
    let pages = &[
        ("/a", "Link: </a?cursor=x>; rel=\"next\"\r\n", "[1,2]"),
        ("/a?cursor=x", "", "[3]"),
    ];
    assert_eq!(
        all_rows(project(CURSOR, "Link: {}", "{ type: array }"), pages),
        [1, 2, 3]
    );
}

#[test]
fn a_token_with_its_parameter_gives_pages() {
    let project = project(
        "{ name: pageToken, in: query, schema: { type: string } }",
        "",
        "{ properties: { items: { type: array }, nextPageToken: { type: string }, totalSize: { type: integer } } }",
    );
    let pages = &[
        ("/a", "", r#"{"items":[1],"nextPageToken":"a b"}"#),
        (
            "/a?pageToken=a%20b",
            "",
            r#"{"items":[2],"nextPageToken":"c"}"#,
        ),
        ("/a?pageToken=c", "", "{}"),
    ];
    assert_eq!(all_rows(project, pages), [1, 2]);
}

#[test]
fn a_token_may_be_in_a_section_that_the_last_page_lacks() {
    let schema = "{ required: [my-rows], properties: { my-rows: { type: array }, \
                  meta: { properties: { next-cursor: { type: [string, 'null'] } } } } }";
    let pages = &[
        ("/a", "", r#"{"my-rows":[1],"meta":{"next-cursor":"x"}}"#),
        ("/a?cursor=x", "", r#"{"my-rows":[2]}"#),
    ];
    assert_eq!(all_rows(project(CURSOR, "", schema), pages), [1, 2]);
}

#[test]
fn an_operation_gets_no_pages_where_they_could_lose_something() {
    let with = |more: &str| format!("{{ properties: {{ {FIELDS}, {more} }} }}");
    let page = |parameters: &str, schema: &str| {
        imported_map(&project(parameters, "", schema), &[])["routes"]["GET /a"]["page"].take()
    };
    assert_eq!(
        page(CURSOR, &with("has_more: { type: boolean }"))["as"],
        "cursor"
    );
    let cases = [
        (CURSOR.into(), with("included: { type: array }")),
        (CURSOR.into(), with("results: {}")),
        (
            CURSOR.into(),
            with("results: { anyOf: [{ type: array }, { type: 'null' }] }"),
        ),
        (CURSOR.into(), with("items: { type: [object, 'null'] }")),
        (
            CURSOR.into(),
            with("page: { properties: { rows: { type: array } } }"),
        ),
        (CURSOR.into(), with("balance: { type: number }")),
        (CURSOR.into(), with("owner: { type: object }")),
        (CURSOR.into(), with("next_token: { type: string }")),
        (CURSOR.into(), with("").replace("string", "integer")),
        (
            CURSOR.into(),
            with("").replace("string", "string, format: uri"),
        ),
        (CURSOR.into(), with("").replace("next_cursor", "cursor")),
        (CURSOR.into(), with("").replace("data", "\"a'] }}\"")),
        (CURSOR.into(), "{ type: array }".into()),
        (CURSOR.replace("cursor", "after"), with("")),
        (CURSOR.replace("query", "header"), with("")),
        (CURSOR.replace("query", "query, required: true"), with("")),
    ];
    for (parameters, schema) in cases {
        assert_eq!(
            page(&parameters, &schema),
            Value::Null,
            "{parameters} {schema}"
        );
    }
}

#[test]
fn an_answer_in_text_is_not_an_empty_page() {
    let mock =
        Mock::new(|_, socket| respond(socket, 200, "Content-Type: text/html\r\n", "Sign in"));
    let project = project(CURSOR, "", &format!("{{ properties: {{ {FIELDS} }} }}"));
    let (_server, agent, _) = serve_imported(project, &mock);
    agent.get("/a").fails(502, "UPSTREAM_ERROR");
}
