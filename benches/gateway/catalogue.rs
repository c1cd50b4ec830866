//! The map that is measured: any number of like tools over one SQLite table.

use crate::support::Project;

pub const TOKEN: &str = "bench-token";

const PRODUCTS: &str = "
CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT, price REAL);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
INSERT INTO products SELECT i, 'Product ' || i, i * 0.25 FROM n;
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
      query: SELECT id, name, price FROM products WHERE id = :id
"
        )
    };
    std::iter::once(head.to_owned()).chain((0..tools).map(route)).collect()
}

pub fn project(tools: usize) -> Project {
    Project::new(&map(tools)).with("data.sql", PRODUCTS).env("TOKEN", TOKEN)
}
