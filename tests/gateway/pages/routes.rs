//! Tests what `page` does to a route, and to the tools that read a map.

use serde_json::json;

use super::{BOOKS, ids, pages_of};
use crate::support::{Database, Engine, HEAD, Project, SERVER_ENGINES, serve_routes};

const LIST: &str = "
  GET /books:
    <<: *tool
    mcp: { code: books, description: Lists the books of the shop }
    sql: { query: 'SELECT id, title, price FROM books' }
    page: { key: id, sort: [title, price] }
";

fn project(routes: &str) -> Project {
    Project::new(&format!("{HEAD}routes:{routes}")).with("data.sql", BOOKS)
}

#[test]
fn only_the_last_page_has_no_next() {
    let (_server, agent) = serve_routes(BOOKS, LIST);
    let first = agent.get("/books?limit=4").json();
    assert_eq!(first["truncated"], true);
    let next = first["next"].as_str().unwrap();
    assert_eq!(
        agent.get(&format!("/books?limit=1&cursor={next}")).text,
        r#"{"rows":[{"id":5,"title":"Carrie","price":10}],"truncated":false}"#
    );
}

#[test]
fn a_tool_offers_each_sort_in_both_directions() {
    let (_server, agent) = serve_routes(BOOKS, LIST);
    assert_eq!(
        agent.tool("books")["inputSchema"]["properties"]["sort"]["enum"],
        json!(["title", "-title", "price", "-price"])
    );
    agent
        .get("/books?sort=region")
        .fails(400, "INVALID_ARGUMENT");
}

#[test]
fn a_tool_says_how_to_get_the_next_page() {
    let (_server, agent) = serve_routes(BOOKS, LIST);
    let result = agent.call("books", json!({ "limit": 2 }));
    assert!(
        result
            .warning()
            .unwrap()
            .ends_with("`cursor` set to `next`."),
        "{result:?}"
    );
}

#[test]
fn the_warning_has_the_cursor_when_respond_shapes_the_answer() {
    let routes = format!("{LIST}    respond: {{ text: '{{{{ result.rows[0].title }}}}' }}");
    let (_server, agent) = serve_routes(BOOKS, &routes);
    let first = agent.call("books", json!({ "limit": 1 }));
    let cursor = first.warning().unwrap().split('"').nth(1).unwrap();
    assert_eq!(
        agent.call("books", json!({ "cursor": cursor })).text(),
        "Dune"
    );
}

#[test]
fn each_page_is_cached_on_its_own() {
    let (server, agent) = serve_routes(BOOKS, &format!("{LIST}    cache: 1h"));
    let pages = pages_of(&agent, "/books?limit=2&sort=-price");
    assert_eq!(pages, [vec![3, 1], vec![4, 5], vec![2]]);
    server.database().execute("DELETE FROM books", []).unwrap();
    assert_eq!(pages_of(&agent, "/books?limit=2&sort=-price"), pages);
}

#[test]
fn a_route_may_declare_the_size_of_its_pages() {
    let routes = format!("{LIST}    params: {{ limit: {{ type: integer, default: 3 }} }}");
    let (_server, agent) = serve_routes(BOOKS, &routes);
    assert_eq!(
        pages_of(&agent, "/books?sort=title"),
        [vec![4, 5, 2], vec![1, 3]]
    );
}

#[test]
fn a_search_by_post_takes_its_cursor_in_the_body() {
    let routes = LIST.replace("GET", "POST") + "    read_only: true";
    let (_server, agent) = serve_routes(BOOKS, &routes);
    let next = agent.post("/books", json!({ "limit": 3 })).json()["next"].take();
    assert_eq!(
        ids(&agent.post("/books", json!({ "cursor": next })).json()),
        [4, 5]
    );
}

#[test]
fn a_key_that_repeats_fails_the_call_and_loses_no_row_in_silence() {
    let routes = LIST.replace("key: id, sort: [title, price]", "key: price");
    let (server, agent) = serve_routes(BOOKS, &routes);
    agent.get("/books?limit=1").fails(500, "INTERNAL");
    server.wait_for_log("two rows have the same `page.key`");
}

#[test]
fn the_command_line_goes_on_from_one_run_to_the_next() {
    let project = project(LIST);
    let first = project.run(&["call", "books", r#"{"limit":3}"#, "--dry-run"]);
    let arguments = json!({ "cursor": first.json()["next"] }).to_string();
    assert_eq!(
        ids(&project.run(&["call", "books", &arguments]).json()),
        [4, 5]
    );
}

#[test]
fn openapi_describes_next() {
    let document = project(LIST).run(&["export", "openapi"]).json();
    let content = &document["paths"]["/books"]["get"]["responses"]["200"]["content"];
    let schema = &content["application/json"]["schema"];
    assert_eq!(schema["allOf"][1]["properties"]["next"]["type"], "string");
}

#[test]
fn diff_reports_another_key() {
    let project = project(LIST);
    project.write(
        "new.yaml",
        project.read("routes.yaml").replace("key: id", "key: title"),
    );
    let run = project.run(&["diff", "routes.yaml", "new.yaml"]);
    assert!(
        run.stdout.contains("`page`"),
        "{}{}",
        run.stdout,
        run.stderr
    );
}

fn any_select_can_have_pages(engine: Engine) {
    let database = Database::new(engine, BOOKS);
    let queries = [
        (
            "SELECT id, price FROM books WHERE id IN (:ids) ORDER BY id -- why?",
            vec![2, 4, 1],
        ),
        (
            "WITH dear AS (SELECT * FROM books WHERE id NOT IN (:ids)) SELECT * FROM dear",
            vec![5, 3],
        ),
        (
            "SELECT min(id) AS id, sum(price) AS price FROM books GROUP BY region",
            vec![3, 1],
        ),
        (
            "SELECT id, price FROM books ORDER BY title LIMIT 3",
            vec![2, 5, 4],
        ),
        (
            "SELECT 1; SELECT id, price FROM books WHERE id < 3 UNION SELECT 9, 20",
            vec![2, 9, 1],
        ),
    ];
    let route = |(index, (query, _)): (usize, &(&str, _))| {
        format!(
            "\n  GET /{index}: {{ public: true, params: {{ ids: {{ type: array, items: integer }} }}, \
             sql: {{ query: '{query}' }}, page: {{ key: id, sort: price }} }}"
        )
    };
    let (_server, agent) =
        database.serve(&queries.iter().enumerate().map(route).collect::<String>());
    for (index, (query, expected)) in queries.iter().enumerate() {
        let path = format!("/{index}?limit=1&sort=price&ids=1&ids=2&ids=4");
        assert_eq!(pages_of(&agent, &path).concat(), *expected, "{query}");
    }
}

fn lint_finds_a_column_that_the_result_lacks(engine: Engine) {
    let database = Database::new(engine, BOOKS);
    let lint = |routes: &str| {
        let project = Project::new(&database.map(routes)).env("DB", &database.address());
        let run = project.run(&["lint", "--connect"]);
        run.stdout + &run.stderr
    };
    let complaint = "the database cannot read these pages";
    assert!(!lint(LIST).contains(complaint));
    let report = lint(&LIST.replace("[title, price]", "[title, region]"));
    assert!(report.contains(complaint), "{report}");
}

#[test]
fn any_select_can_have_pages_on_sqlite() {
    any_select_can_have_pages(Engine::Sqlite);
}

#[test]
#[ignore = "needs the database servers"]
fn any_select_can_have_pages_on_a_server() {
    SERVER_ENGINES
        .into_iter()
        .for_each(any_select_can_have_pages);
}

#[test]
#[ignore = "needs MySQL"]
fn rows_with_long_values_can_be_sorted() {
    let database = Database::new(
        Engine::Mysql,
        "CREATE TABLE t (id integer PRIMARY KEY, n integer, body mediumtext, doc json);
         INSERT INTO t VALUES (1, 3, concat(repeat('a', 100000), 'z'), NULL),
           (2, 1, concat(repeat('a', 100000), 'b'), json_array(repeat('a', 400000))),
           (3, 2, 'c', NULL)",
    );
    let (_server, agent) = database.serve(
        "\n  GET /t: { public: true, sql: { query: SELECT * FROM t }, \
         page: { key: id, sort: [n, body] } }",
    );
    assert_eq!(pages_of(&agent, "/t?limit=1&sort=n").concat(), [2, 3, 1]);
    assert_eq!(pages_of(&agent, "/t?limit=1&sort=body").concat(), [2, 1, 3]);
}

#[test]
fn lint_finds_a_column_that_the_result_lacks_on_sqlite() {
    lint_finds_a_column_that_the_result_lacks(Engine::Sqlite);
}

#[test]
#[ignore = "needs the database servers"]
fn lint_finds_a_column_that_the_result_lacks_on_a_server() {
    SERVER_ENGINES
        .into_iter()
        .for_each(lint_finds_a_column_that_the_result_lacks);
}
