//! The maps that the project shows its users.

use std::fs;

use serde_json::json;

use crate::support::{Project, is_about_the_whole, own_file, tea_shop};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Every YAML block is a whole map, or top-level sections of one.
#[test]
fn every_map_in_the_docs_lints_clean() {
    let pages = glob::glob(&format!("{ROOT}/docs/**/*.md"))
        .unwrap()
        .map(|page| fs::read_to_string(page.unwrap()).unwrap());
    let mut linted = 0;
    for page in pages.chain([own_file("README.md")]) {
        for block in page
            .split("```yaml\n")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap())
        {
            let mut map = block.to_owned();
            for (key, default) in [
                ("version:", "1"),
                ("sources:", "{ db: { sqlite: x.db } }"),
                ("groups:", "{ SALES: {} }"),
            ] {
                if !block.lines().any(|line| line.starts_with(key)) {
                    map += &format!("{key} {default}\n");
                }
            }
            let project = Project::new(&map);
            let named_files = block
                .split_whitespace()
                .filter(|word| word.ends_with(".j2") || word.ends_with(".sql"));
            named_files.for_each(|name| {
                project.write(
                    &format!(
                        "{}{name}",
                        if name.ends_with(".j2") {
                            "templates/"
                        } else {
                            ""
                        }
                    ),
                    "SELECT 1",
                )
            });
            let mut found = project.diagnostics();
            found.retain(|one| block.contains("version:") || !is_about_the_whole(one));
            assert!(found.is_empty(), "{block}{found:#?}");
            linted += 1;
        }
    }
    assert!(linted > 5);
}

#[test]
fn the_tea_shop_serves_with_no_set_up() {
    let project = tea_shop();
    assert_eq!(project.run(&["lint"]).stdout, "No problems found.\n");
    let server = project.env("AGENT_TOKEN", "agent").serve();
    let agent = server.bearer("agent");
    assert_eq!(
        server.anonymous().get("/products?name=sencha").json()["rows"][0]["id"],
        3
    );
    assert!(
        server
            .anonymous()
            .get("/prices.csv")
            .text
            .contains("\n\"Darjeeling, first flush\",black,1400\n")
    );
    assert_eq!(
        agent.call("my_customers", json!({})).json()["rows"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    agent
        .call("order_receipt", json!({ "id": 2 }))
        .fails_with("NOT_FOUND");

    server
        .reload_map(&own_file("routes.yaml").replace("read_only: true # ", "read_only: false # "));
    agent
        .call("place_order", json!({ "customer": 3, "product": 1 }))
        .fails_with("NOT_FOUND");
    agent
        .call(
            "place_order",
            json!({ "customer": 1, "product": 6, "quantity": 6 }),
        )
        .fails_with("enough_in_stock");
    assert_eq!(
        agent
            .call("place_order", json!({ "customer": 1, "product": 6 }))
            .json(),
        json!({ "id": 4, "total_cents": 2100 })
    );
    assert!(
        agent
            .call("order_receipt", json!({ "id": 4 }))
            .text()
            .ends_with("- 1 × Silver Needle\n\nTotal: 21.00")
    );
    assert_eq!(
        agent.call("orders_list", json!({})).json(),
        json!({ "count": 4 })
    );
}
