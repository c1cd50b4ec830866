//! Builds the map that is measured: any number of similar tools over one SQLite table, each with
//! its own statement.

use crate::support::Project;

pub const TOKEN: &str = "bench-token";

pub const PRODUCTS: &str = "
CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT, category TEXT, price REAL, stock INTEGER);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
INSERT INTO products SELECT i, 'Product ' || i, 'Category ' || (i % 20), i * 0.25, i % 300 FROM n;
";

pub fn map(tools: usize) -> String {
    let head = "version: 1
mcp: { enabled: true, builtin_tools: false }
users:
  agent: { groups: [NATIVE_MCP_CLIENT], token: '${TOKEN}' }
sources:
  db: { sqlite: data.db, init: data.sql }
routes:
";
    let route = |number| {
        format!(
            "  GET /products{number}/{{id}}:
    type: mcp
    groups: [NATIVE_MCP_CLIENT]
    mcp:
      code: get_product_{number}
      description: One product of list {number}, with its name and price
    params:
      id:
        type: integer
        description: The product's number in list {number}
    sql:
      result: row
      query: SELECT * FROM products WHERE id = :id AND stock > -1 - {number}
"
        )
    };
    std::iter::once(head.to_owned())
        .chain((0..tools).map(route))
        .collect()
}

/// Returns the map with two more tools: `list_products` returns 100 rows, and `fetch_product` calls
/// the service at `upstream`.
pub fn mixed_map(tools: usize, upstream: u16) -> String {
    let more = "  GET /products:
    type: mcp
    groups: [NATIVE_MCP_CLIENT]
    mcp: { code: list_products, description: A hundred products that follow a number }
    params: { id: { type: integer, required: true, description: The number to follow } }
    sql: { query: 'SELECT * FROM products WHERE id > :id ORDER BY id LIMIT 100' }
  GET /remote/{id}:
    type: mcp
    groups: [NATIVE_MCP_CLIENT]
    mcp: { code: fetch_product, description: One product from the supplier's service }
    params: { id: { type: integer, description: The product's number } }
    http: { path: '/products/{id}' }
";
    map(tools).replace(
        "sources:\n",
        &format!("sources:\n  api: {{ http: 'http://127.0.0.1:{upstream}' }}\n"),
    ) + more
}

pub fn project(map: &str) -> Project {
    Project::new(map)
        .with("data.sql", PRODUCTS)
        .env("TOKEN", TOKEN)
}
