//! Tests the pages of `sql` routes.

mod cursors;
mod routes;
mod upstreams;
mod walk;

use serde_json::Value;

use crate::support::Client;

const BOOKS: &str = "
CREATE TABLE books (id INTEGER PRIMARY KEY, title VARCHAR(20), price INTEGER, region VARCHAR(2));
INSERT INTO books VALUES (1, 'Emma', 30, 'EU'), (2, 'Dune', 10, 'EU'), (3, 'Ulysses', 30, 'US'),
  (4, 'Beloved', 20, 'EU'), (5, 'Carrie', 10, 'EU');
";

fn ids(page: &Value) -> Vec<i64> {
    let rows = page["rows"].as_array().unwrap_or_else(|| panic!("{page}"));
    rows.iter().map(|row| row["id"].as_i64().unwrap()).collect()
}

/// Returns the ids on each page. `path` has a query string.
fn pages_of(client: &Client, path: &str) -> Vec<Vec<i64>> {
    let mut page = client.get(path).json();
    let mut pages = vec![ids(&page)];
    while let Some(next) = page["next"].as_str() {
        page = client.get(&format!("{path}&cursor={next}")).json();
        pages.push(ids(&page));
        assert!(pages.len() < 1000, "{path} does not end");
    }
    pages
}
