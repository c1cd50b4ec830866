//! Measures whether an imported list of a million rows uses its indexes, on every page.

use std::time::Instant;

use serde_json::{Value, json};

use crate::median;
use crate::support::{Client, Database, Engine, PrivateServer, Project};

const ROWS: usize = 1_000_000;
const PAGE: usize = 100;
const CALLS: usize = 300;

/// Each `code` and each `name` is in a different place of its index than its row is in the table.
const SCRIPT: &str = "
CREATE TABLE items (id INTEGER PRIMARY KEY, code INTEGER, name TEXT, shelf INTEGER, price REAL, note TEXT, made DATE);
INSERT INTO items WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ROWS)
  SELECT i, i * 997 % ROWS, 'item ' || (i * 991 % (ROWS / 4)), i % 50, i / 8.0, 'note', '2026-01-31' FROM n;
CREATE INDEX items_by_code ON items (code);
CREATE INDEX items_by_name ON items (name);
ANALYZE;";

/// This continues the imported map's routes.
const BY_HAND: &str = "
  GET /by-hand:
    type: mcp
    groups: NATIVE_MCP_CLIENT
    mcp: { code: by_hand, description: Finds an item by its code }
    params: { code: { type: integer, required: true } }
    sql: { query: 'SELECT id, code, name, shelf, price, note, made FROM items WHERE code = :code' }
";

type ToolCall<'a> = (&'a str, Value);

pub fn run() {
    println!("| Engine | Call | Time | Compared with | Time | Ratio | At most |");
    println!("|---|---|---|---|---|---|---|");
    for engine in [Engine::Sqlite, Engine::Postgres] {
        let script = SCRIPT.replace("ROWS", &ROWS.to_string());
        let (_private_server, database) = match engine {
            Engine::Sqlite => (None, Database::new(engine, &script)),
            _ => {
                let (private_server, database) = PrivateServer::new(engine, &script);
                (Some(private_server), database)
            }
        };
        let imported = Project::empty().run(&["import", "database", &database.address()]);
        let server = Project::new(&(imported.stdout + BY_HAND))
            .env("AGENT_TOKEN", "agent")
            .env("DATABASE_PASSWORD", "secret")
            .serve();
        let agent = server.bearer("agent");
        let print = |[one, other]: [&str; 2], [time, other_time]: [f64; 2], most: u32| {
            println!(
                "| {} | {one} | {time:.2} ms | {other} | {other_time:.2} ms | {:.2} | {most} |",
                engine.key(),
                time / other_time
            );
        };

        let times = compare(&agent, 1, |turn| {
            ["list_items", "by_hand"].map(|tool| (tool, json!({ "code": turn * ROWS / CALLS })))
        });
        print(["A list by `code`", "An `sql` route"], times, 3);
        for sort in [None, Some("name"), Some("-name")] {
            let first = json!({ "sort": sort, "limit": PAGE });
            let mut last = first.clone();
            last["cursor"] = last_cursor(&agent, sort);
            let times = compare(&agent, PAGE, |_| {
                [&last, &first].map(|arguments| ("list_items", arguments.clone()))
            });
            let name = format!("The last page by `{}`", sort.unwrap_or("id"));
            print([&name, "The first page"], times, 2);
        }
    }
}

/// Returns the median time of each call, in milliseconds. They take turns, so that both meet the
/// same noise.
fn compare<'a>(
    agent: &Client,
    rows: usize,
    calls: impl Fn(usize) -> [ToolCall<'a>; 2],
) -> [f64; 2] {
    let millis = |(tool, arguments): ToolCall| {
        let started = Instant::now();
        let result = agent.call(tool, arguments);
        let took = started.elapsed();
        assert_eq!(result.json()["rows"].as_array().unwrap().len(), rows);
        took.as_secs_f64() * 1000.0
    };
    let (one, other) = (0..CALLS)
        .map(|turn| calls(turn).map(millis).into())
        .unzip();
    [median(one), median(other)]
}

/// Walks the list, and returns the cursor of its last [`PAGE`] rows.
fn last_cursor(agent: &Client, sort: Option<&str>) -> Value {
    let mut cursor = Value::Null;
    let mut left = ROWS - PAGE;
    while left > 0 {
        let arguments = json!({ "sort": sort, "limit": left.min(1000), "cursor": cursor });
        let mut page = agent.call("list_items", arguments).json();
        left -= page["rows"].as_array().unwrap().len();
        cursor = page["next"].take();
    }
    cursor
}
