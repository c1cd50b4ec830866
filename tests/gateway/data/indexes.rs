//! Tests that `query` finds the rows of a scoped table through its indexes.

use std::os::unix::fs::FileExt;

use serde_json::json;

use super::sql_functions::project_listing;
use crate::support::{Client, Database, Engine, ToolResult};

const TABLES: &str = "
    CREATE TABLE customers (id integer PRIMARY KEY, region text, email text, card text);
    CREATE TABLE orders (id integer PRIMARY KEY, region text, customer_id int REFERENCES customers, day text);
    CREATE TABLE lines (id integer PRIMARY KEY, order_id int, qty int);
    INSERT INTO customers WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
      SELECT i, CASE i % 2 WHEN 1 THEN 'north' ELSE 'south' END, 'mail' || i, 'card' || i FROM n;
    INSERT INTO orders SELECT id, region, id, '2025-' || id FROM customers;
    INSERT INTO lines SELECT id, id, 1 FROM orders;
    UPDATE orders SET day = '2026-02-01' WHERE id = 7; UPDATE orders SET day = NULL WHERE id = 9;
    CREATE INDEX by_region ON orders (region); CREATE INDEX by_email ON customers (email);
    CREATE INDEX by_card ON customers (card); CREATE INDEX by_customer ON orders (customer_id);
    CREATE INDEX by_day ON orders (day); CREATE INDEX by_order ON lines (order_id);
    CREATE VIEW contacts AS SELECT id, region, email AS address FROM customers;
    ANALYZE;";

const OBJECTS: &str = "
    Catalog.Customers: { table: customers, hide: [card], scope: { region: caller.region } }
    Catalog.Everyone: { table: customers, hide: [card] }
    Catalog.Contacts: { table: contacts, key: id, scope: { region: caller.region } }
    Document.Order: { table: orders, scope: { region: caller.region }, sections: { Lines: { table: lines, owner: order_id } } }
    Catalog.Purchases: { table: orders, scope: { customer_id.region: caller.region } }";

/// Each of these finds one row.
const LOOKUPS: [&str; 19] = [
    "customers WHERE id = 7",
    "customers WHERE email = :email AND length(email) > 1",
    "customers WHERE email > 'mail9998'",
    "customers WHERE id IN (:ids)",
    "customers WHERE id = 7 OR id = 8",
    "Catalog.Everyone WHERE email = :email",
    "contacts WHERE address = :email",
    "orders WHERE id BETWEEN 6 AND 8",
    "orders WHERE day BETWEEN '2026-01-15' AND '2026-03-01'",
    "orders WHERE day IS NULL",
    "lines WHERE order_id = 7",
    "Catalog.Purchases WHERE id = 7",
    "Catalog.Purchases p JOIN customers c ON c.id = p.customer_id WHERE c.email = :email",
    "orders o JOIN customers c ON c.id = o.customer_id WHERE o.id = 7",
    "customers c LEFT JOIN orders o ON o.customer_id = c.id WHERE c.email = :email",
    "lines l, orders o, customers c WHERE l.order_id = o.id AND o.customer_id = c.id AND email = :email",
    "orders JOIN customers USING (id) WHERE id = 7",
    "customers c WHERE id = 7 AND EXISTS (SELECT 1 FROM orders o WHERE o.customer_id = c.id)",
    "(SELECT * FROM orders WHERE customer_id = 7) recent",
];

/// No index can serve this, so each test must see it read the whole table.
const SCAN: &str = "orders WHERE id + 0 = 7 AND coalesce(day, day) IS NOT NULL";

fn count(agent: &Client, more: &str, from: &str) -> ToolResult {
    let text = format!("SELECT count(*) AS n{more} FROM {from}");
    let params = json!({ "email": "mail7", "ids": [7, 8] });
    agent.call("query", json!({ "text": text, "params": params }))
}

/// One page in the middle of each table and index is destroyed, so a scan fails.
#[test]
fn a_lookup_reads_few_pages_of_a_sqlite_file() {
    // Most builds of SQLite keep no samples of values.
    let database = Database::new(
        Engine::Sqlite,
        &[TABLES, "DELETE FROM sqlite_stat4"].concat(),
    );
    let pages = database.rows(
        "SELECT max(pgoffset) FROM dbstat WHERE pagetype = 'leaf' AND path <= '/003/'
        AND name IN ('customers', 'orders', 'lines', 'by_region') GROUP BY name",
    );
    assert_eq!(pages.len(), 4);
    let file = std::fs::File::options()
        .write(true)
        .open(database.address())
        .unwrap();
    for offset in pages {
        file.write_all_at(&[0; 64], offset.parse().unwrap())
            .unwrap();
    }
    let server = project_listing(&database, "[]", OBJECTS).serve();
    let agent = server.bearer("north");
    for from in LOOKUPS {
        let response = count(&agent, "", from);
        assert!(!response.is_error(), "{from}: {response:?}");
        assert_eq!(response.json()["rows"][0]["n"], 1, "{from}");
    }
    count(&agent, "", SCAN).fails_with("SOURCE_UNAVAILABLE");
}

#[test]
#[ignore = "needs the database servers that .ci/run starts"]
fn a_lookup_reads_few_rows_of_a_postgres_table() {
    let rows_read = "
        CREATE FUNCTION rows_read() RETURNS int LANGUAGE sql AS
        'SELECT sum(seq_tup_read + idx_tup_fetch)::int FROM pg_stat_xact_user_tables';";
    let database = Database::new(Engine::Postgres, &[TABLES, rows_read].concat());
    let server = project_listing(&database, "[rows_read]", OBJECTS).serve();
    let agent = server.bearer("north");
    // The function runs after the rows are counted. It may see earlier lookups of the connection too.
    let measure = |from: &str| {
        let row = count(&agent, ", rows_read() AS read", from).json()["rows"][0].take();
        (row["n"].as_u64().unwrap(), row["read"].as_u64().unwrap())
    };
    for from in LOOKUPS {
        let (found, read) = measure(from);
        assert_eq!(found, 1, "{from}");
        assert!(read < 1000, "{from}: {read}");
    }
    assert!(measure(SCAN).1 >= 10_000);
}
