//! Tests what the commands make of the keys.

use super::map;
use crate::support::Project;

const URL: &str = "http://127.0.0.1:1";

fn lint(keys: &str) -> String {
    let run = Project::new(&map(URL, keys)).run(&["lint"]);
    run.stdout + &run.stderr
}

#[test]
fn a_wrong_value_is_an_error_that_says_what_is_expected() {
    for (keys, message) in [
        ("rate: 0/s", "expected a rate"),
        ("retry: 11", "a whole number from 0 to 10"),
        ("redirects: all", "`same_origin`"),
        ("proxy: 'socks5://localhost'", "proxy is not a URL"),
        ("proxy: 'http://localhost/proxy.pac'", "proxy is not a URL"),
    ] {
        let output = lint(keys);
        assert!(output.contains(message), "{output}");
    }
}

#[test]
fn a_proxys_password_in_the_map_is_a_warning_that_does_not_show_it() {
    for scheme in ["http://", ""] {
        let output = lint(&format!("proxy: '{scheme}walker:marked@localhost:3128'"));
        assert!(output.contains("of the source `up` is written"), "{output}");
        assert!(!output.contains("marked"), "{output}");
    }
}

#[test]
fn diff_asks_for_a_review_of_each_key() {
    let keys = "rate: 2/s, retry: 1, redirects: none, proxy: 'walker:marked@localhost:1'";
    let project = Project::new(&map(URL, keys)).with("old.yaml", map(URL, "redirects: slash"));
    let output = project.run(&["diff", "old.yaml", "routes.yaml"]).stdout;
    for key in ["rate", "retry", "redirects", "proxy"] {
        assert!(output.contains(&format!("`{key}` has changed")), "{output}");
    }
    assert!(!output.contains("marked"), "{output}");
}

#[test]
fn the_tests_of_a_map_need_no_proxy_and_are_not_paced() {
    let tests = "
tests:
  twice:
    upstream: { GET /items: { json: {} } }
    steps:
      - { as: u0, call: GET /items }
      - { as: u0, call: GET /items }";
    let project = Project::new(&map(URL, "rate: 1/h, proxy: '${UNSET}'"));
    let run = project.with("routes.test.yaml", tests).run(&["test"]);
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
}
