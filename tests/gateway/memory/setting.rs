//! The key `limits.memory`.

use super::*;

fn map(rest: &str) -> String {
    format!("version: 1\nroutes:\n  GET /metrics: {{ public: true }}\n{rest}")
}

#[test]
fn the_default_grows_with_the_largest_size_that_the_map_allows() {
    let server = Project::new(&map("")).serve();
    assert_eq!(metric(&server, "memory_budget_bytes"), 256 * MIB);
    for (rest, mib) in [
        ("limits: { max_body: 32MiB }", 512),
        (
            "  GET /a: { public: true, limits: { max_response: 64MiB }, respond: { text: a } }",
            1024,
        ),
        (
            "users: { anna: { token: anna, limits: { max_body: 1GiB } } }",
            16 << 10,
        ),
        ("limits: { max_body: 1GiB, memory: 3GiB }", 3 << 10),
    ] {
        server.reload_map(&map(rest));
        assert_eq!(metric(&server, "memory_budget_bytes"), mib * MIB, "{rest}");
    }
}

#[test]
fn only_the_map_has_a_budget_and_it_has_a_range() {
    for (rest, message) in [
        ("limits: { memory: 256 }", "a size from 1MiB to 1024GiB"),
        ("limits: { memory: lots }", "a size from 1MiB to 1024GiB"),
        (
            "users: { anna: { token: anna, limits: { memory: 1GiB } } }",
            "`memory`",
        ),
    ] {
        let diagnostics = Project::new(&map(rest)).diagnostics();
        let is_it =
            |it: &Value| it["severity"] == "error" && it["message"].to_string().contains(message);
        assert!(diagnostics.iter().any(is_it), "{diagnostics:?}");
    }
}

#[test]
fn diff_shows_a_change_of_the_budget() {
    let project = Project::new(&map("")).with("new.yaml", map("limits: { memory: 1GiB }"));
    let run = project.run(&["diff", "routes.yaml", "new.yaml"]);
    assert!(run.stdout.contains("limits.memory"), "{}", run.stdout);
}
