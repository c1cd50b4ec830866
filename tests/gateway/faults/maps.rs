//! Tests maps that nest or expand without limit.

use super::assert_within_limits;
use crate::support::{NOTES, serve_routes};

const DEPTH: usize = 100_000;

#[test]
fn a_map_that_nests_or_expands_without_end_is_refused() {
    let (server, agent) = serve_routes(
        NOTES,
        "\n  GET /notes: { <<: *tool, sql: { query: SELECT * FROM notes } }",
    );
    let level = |level: usize| {
        format!(
            "x-{level}: &a{level} [{}]\n",
            vec![format!("*a{}", level - 1); 10].join(", ")
        )
    };
    let merge = |level: usize| {
        format!(
            "x-{level}: &a{level} {{ <<: [*a{0}, *a{0}], k{level}: 1 }}\n",
            level - 1
        )
    };
    let hostile = [
        (
            format!("x-a: {}{}", "[".repeat(DEPTH), "]".repeat(DEPTH)),
            "nest",
        ),
        (
            format!("x-a: {}1{}", "{ a: ".repeat(DEPTH), "}".repeat(DEPTH)),
            "nest",
        ),
        (format!("x-a:\n{}1", "- ".repeat(DEPTH)), "nest"),
        (
            format!("x-0: &a0 lol\n{}", (1..30).map(level).collect::<String>()),
            "aliases expand",
        ),
        (
            format!(
                "x-0: &a0 {{ k: 1 }}\n{}",
                (1..30).map(merge).collect::<String>()
            ),
            "aliases expand",
        ),
    ];
    assert_within_limits(&server, || {
        for (text, cause) in hostile {
            server.refuse_reload(|project| {
                project.write("routes.yaml", format!("version: 1\n{text}\n"))
            });
            assert_eq!(agent.get("/notes").status, 200);
            let lint = server.run(&["lint"]);
            let import = server.run(&["import", "openapi", "routes.yaml"]);
            assert_eq!(lint.status, 1);
            assert_eq!(import.status, 1);
            assert!(lint.stdout.contains(cause), "{}", lint.stdout);
            assert!(import.stderr.contains(cause), "{}", lint.stdout);
        }
    });
}
