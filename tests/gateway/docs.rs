//! The manual: its links, and the maps that it shows to users.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::{Project, is_about_the_whole, own_file, tea_shop};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The README and every page under `docs/`.
fn pages() -> Vec<PathBuf> {
    let mut pages: Vec<_> = glob::glob(&format!("{ROOT}/docs/**/*.md"))
        .unwrap()
        .map(Result::unwrap)
        .collect();
    pages.push(Path::new(ROOT).join("README.md"));
    pages
}

/// The lines of a page that are outside fenced code blocks.
fn prose_lines(page: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    let mut is_in_code = false;
    for line in fs::read_to_string(page).unwrap().lines() {
        if line.trim_start().starts_with("```") {
            is_in_code = !is_in_code;
        } else if !is_in_code {
            lines.push(line.to_owned());
        }
    }
    lines
}

/// The targets of a page's inline links and images, except those that lead to other sites.
fn relative_links(page: &Path) -> Vec<String> {
    let mut links = Vec::new();
    for line in prose_lines(page) {
        for rest in line.split("](").skip(1) {
            let target = rest.split(')').next().unwrap();
            if !target.contains("://") {
                links.push(target.to_owned());
            }
        }
    }
    links
}

/// Splits a link on `page` into the file that it leads to and its `#fragment`.
fn resolve<'a>(page: &Path, link: &'a str) -> (PathBuf, Option<&'a str>) {
    match link.split_once('#') {
        Some(("", fragment)) => (page.to_owned(), Some(fragment)),
        Some((file, fragment)) => (page.with_file_name(file), Some(fragment)),
        None => (page.with_file_name(link), None),
    }
}

/// The anchors that GitHub gives to headings. It writes the text in lower case, drops all
/// punctuation except `-` and `_`, replaces each space with `-`, and numbers repeated headings.
fn heading_anchors(lines: &[String]) -> Vec<String> {
    let mut anchors = Vec::new();
    let mut repeats = HashMap::new();
    for line in lines.iter().filter(|line| line.starts_with('#')) {
        let Some(heading) = line.trim_start_matches('#').strip_prefix(' ') else {
            continue;
        };
        let mut slug = heading.trim().to_lowercase().replace(' ', "-");
        slug.retain(|c| c.is_alphanumeric() || c == '-' || c == '_');
        let count = repeats.entry(slug.clone()).or_insert(0);
        anchors.push(match *count {
            0 => slug,
            number => format!("{slug}-{number}"),
        });
        *count += 1;
    }
    anchors
}

#[test]
fn heading_anchors_follow_the_rules_of_github() {
    let lines = [
        "# The caller's values",
        "## Run without `--dev`",
        "Not a heading",
        "### `max_body` (в байтах)",
        "## The caller's values",
    ];
    assert_eq!(
        heading_anchors(&lines.map(str::to_owned)),
        [
            "the-callers-values",
            "run-without---dev",
            "max_body-в-байтах",
            "the-callers-values-1",
        ]
    );
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        for link in relative_links(&page) {
            let (file, fragment) = resolve(&page, &link);
            if !file.exists() {
                broken.push(format!("{}: {link}: no such file", page.display()));
            } else if let Some(fragment) = fragment
                && !heading_anchors(&prose_lines(&file)).contains(&fragment.to_owned())
            {
                broken.push(format!("{}: {link}: no such heading", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_index_links_to_every_page() {
    let index = Path::new(ROOT).join("docs/README.md");
    let readme = Path::new(ROOT).join("README.md");
    let linked: HashSet<_> = relative_links(&index)
        .iter()
        .map(|link| resolve(&index, link).0)
        .collect();
    let mut missing = pages();
    missing.retain(|page| *page != index && *page != readme && !linked.contains(page));
    assert!(missing.is_empty(), "not in docs/README.md: {missing:#?}");
}

/// Every YAML block is a whole map, or top-level sections of one.
#[test]
fn every_map_in_the_docs_lints_clean() {
    let mut linted = 0;
    for page in pages() {
        let text = fs::read_to_string(page).unwrap();
        for rest in text.split("```yaml\n").skip(1) {
            assert_lints_clean(rest.split("```").next().unwrap());
            linted += 1;
        }
    }
    assert!(linted > 5);
}

/// Completes a YAML block with the sections and the files that it relies on, and lints it.
fn assert_lints_clean(block: &str) {
    let mut map = block.to_owned();
    for (key, default) in [
        ("version:", "1"),
        ("sources:", "{ db: { sqlite: x.db } }"),
        ("groups:", "{ SALES: {} }"),
    ] {
        let is_needed = key != "sources:" || !block.starts_with("version:");
        if is_needed && !block.lines().any(|line| line.starts_with(key)) {
            map += &format!("{key} {default}\n");
        }
    }
    let project = Project::new(&map);
    for word in block.split_whitespace() {
        if word.ends_with(".j2") {
            project.write(&format!("templates/{word}"), "SELECT 1");
        } else if word.ends_with(".sql") {
            project.write(word, "SELECT 1");
        }
    }
    let mut diagnostics = project.diagnostics();
    diagnostics.retain(|diagnostic| block.contains("version:") || !is_about_the_whole(diagnostic));
    assert!(diagnostics.is_empty(), "{block}{diagnostics:#?}");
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
