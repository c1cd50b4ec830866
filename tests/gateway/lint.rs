//! Tests `lint`. Each map in `tests/lint/` marks its own mistakes: `# ^ rule: words` under a line
//! points at the column where that rule must report, with those words in its message or hint. Lines
//! without a mark are the near misses, and must pass.

use std::fs;

use serde_json::Value;

use crate::support::{Project, is_about_the_whole};

struct Mark {
    line: usize,
    column: usize,
    rule: String,
    words: String,
}

fn marks(map: &str) -> Vec<Mark> {
    let mut marked_line = 0;
    let mut marks = Vec::new();
    for (index, line) in map.lines().enumerate() {
        // `#<` points at the column of the `#` itself, where there is no room for a `^`.
        let mark = line
            .trim_start()
            .strip_prefix('#')
            .and_then(|comment| comment.trim_start().strip_prefix(['^', '<']));
        match mark.and_then(|mark| mark.trim().split_once(": ")) {
            Some((rule, words)) => {
                let column = line.find("#<").or_else(|| line.find('^')).unwrap() + 1;
                marks.push(Mark {
                    line: marked_line,
                    column,
                    rule: rule.into(),
                    words: words.into(),
                });
            }
            None => marked_line = index + 1,
        }
    }
    marks
}

fn text_of(found: &Value) -> String {
    format!(
        "{} {}",
        found["message"].as_str().unwrap(),
        found["hint"].as_str().expect("every diagnostic has a hint")
    )
}

#[test]
fn every_mistake_is_reported_at_its_position_in_one_run() {
    let maps: Vec<_> = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lint"))
        .unwrap()
        .collect();
    assert!(!maps.is_empty());
    for path in maps.into_iter().map(|entry| entry.unwrap().path()) {
        let map = fs::read_to_string(&path).unwrap();
        let mut found = Project::new(&map)
            .with("templates/note.md.j2", "ok")
            .diagnostics();
        // These maps are full of mistakes, and no user could call their routes. The rules that are
        // ignored here have fixtures of their own.
        found.retain(|diagnostic| {
            !is_about_the_whole(diagnostic)
                && ![
                    "weak-description",
                    "public-write",
                    "unportable-schema",
                    "unknown-template-name",
                    "unconditional-write",
                ]
                .contains(&diagnostic["rule"].as_str().unwrap())
        });
        for Mark {
            line,
            column,
            rule,
            words,
        } in marks(&map)
        {
            let matches_mark = |diagnostic: &Value| {
                diagnostic["line"] == line
                    && diagnostic["column"] == column
                    && diagnostic["rule"] == rule
                    && text_of(diagnostic).contains(&words)
            };
            let position = found.iter().position(matches_mark);
            let on_line: Vec<_> = found
                .iter()
                .filter(|diagnostic| diagnostic["line"] == line)
                .collect();
            found.remove(position.unwrap_or_else(|| {
                panic!(
                    "{}:{line}:{column}: no `{rule}: {words}` in {on_line:#?}",
                    path.display()
                )
            }));
        }
        assert!(
            found.is_empty(),
            "{} has diagnostics without a mark: {found:#?}",
            path.display()
        );
    }
}

#[test]
fn an_unparsable_file_gets_one_diagnostic_with_a_hint() {
    let bomb: String = (1..30)
        .map(|n| format!("x-{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1))
        .collect();
    let cases: [(Vec<u8>, usize, &str); 14] = [
        ("".into(), 1, "the map is empty"),
        ("# nothing\n".into(), 1, "the map is empty"),
        (
            "version: 1\nmcp:\n\tenabled: true".into(),
            3,
            "indent with spaces",
        ),
        (
            "version: 1\nusers:\n  a: { token: ${TOKEN} }".into(),
            3,
            "quote a value that holds a variable",
        ),
        (
            "version: 1\nx-a: {{ a }} b".into(),
            2,
            "quote a value that holds a template",
        ),
        (
            "version: 1\nroutes: { GET /a/{id}: {} }".into(),
            2,
            "quote a path",
        ),
        (
            "version: 1\nx-a: Note: this".into(),
            2,
            "quote the whole value",
        ),
        (
            "version: 1\nx-a: \"C:\\data\"".into(),
            2,
            "use single quotes",
        ),
        (
            "version: 1\n---\nversion: 1".into(),
            3,
            "a second YAML document",
        ),
        (
            "version: 1\nx-a: &a 1\nx-b: &a 2".into(),
            3,
            "`&a` is defined twice",
        ),
        (
            "version: 1\nx-a: &a [*a]".into(),
            2,
            "inside the value that it names",
        ),
        (
            b"version: 1\nproject: { name: \xd7\xe0\xe9 }".into(),
            2,
            "not UTF-8",
        ),
        (
            format!("version: 1\nx-a: {}", "- ".repeat(100_000))
                .replace("a: ", "a:\n")
                .into(),
            3,
            "nested more than",
        ),
        (format!("x-0: &a0 x\n{bomb}").into(), 13, "aliases expand"),
    ];
    for (map, line, words) in cases {
        let found = Project::empty().with("routes.yaml", map).diagnostics();
        assert_eq!(found.len(), 1, "{words}: {found:#?}");
        assert_eq!(found[0]["line"], line, "{words}: {found:#?}");
        assert!(text_of(&found[0]).contains(words), "{words}: {found:#?}");
    }
}

#[test]
fn a_mistake_is_shown_in_every_file_that_it_concerns() {
    let route = "GET /a: { public: true, sql: { file: a.sql }, respond: { template: a.j2 } }";
    let project = Project::new(&format!(
        "version: 1\ninclude: more.yaml\nsources: {{ db: {{ sqlite: x }} }}\nroutes:\n  {route}"
    ))
    .with("more.yaml", format!("routes:\r\n  {route}"))
    .with("a.sql", "SELECT 'ё',\n  :nope")
    .with("templates/a.j2", "ё\nё {{ 1 + }}");
    let run = project.run(&["lint"]);
    for expected in [
        "--> more.yaml:2:3",
        "::: routes.yaml:5:3",
        "--> a.sql:2:3",
        "2 |   :nope",
        "--> templates/a.j2:2:10",
        "3 errors, 0 warnings.",
    ] {
        assert!(run.stdout.contains(expected), "{expected}:\n{}", run.stdout);
    }
    assert_eq!(run.status, 1);
}

#[test]
fn warnings_alone_pass() {
    let project = Project::new("version: 1\nusers: { a: { token: literal } }")
        .with("other.yaml", "version: 2");
    assert_eq!(project.run(&["lint"]).status, 0);
}

#[test]
fn several_maps_are_linted_together() {
    let project = Project::new("version: 1\nusers: { a: { token: literal } }")
        .with("other.yaml", "version: 2");
    let run = project.run(&["lint", "routes.yaml", "other.yaml", "--format", "json"]);
    let found: Vec<_> = run.json()["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(|diagnostic| format!("{} {}", diagnostic["file"], diagnostic["severity"]))
        .collect();
    assert_eq!(run.status, 1);
    assert_eq!(
        found,
        vec![
            r#""routes.yaml" "warning""#.to_owned(),
            r#""other.yaml" "error""#.to_owned()
        ]
    );
}

#[test]
fn an_excerpt_never_shows_a_credential() {
    let users = [
        "a: { token: hunter2, grups: [] }",
        "a: { pasword: 'x, hunter2' }",
        "a: { password: x,hunter2 }",
        "a: { token: '${T:-hunter2}' }",
        "a: { token: 'hunter2' oops }",
        "a:\n    token: >\n      hunter2",
        "a: { token: *secret }",
        "a: { key: hunter2 }",
    ];
    for user in users {
        let run = Project::new(&format!(
            "version: 1\nx-s: &secret hunter2\nusers:\n  {user}"
        ))
        .run(&["lint"]);
        assert!(run.stdout.contains("***"), "{}", run.stdout);
        assert!(!run.stdout.contains("hunter2"), "{}", run.stdout);
    }
}

#[test]
fn an_excerpt_shows_a_key_that_names_columns() {
    for (section, shown) in [
        (
            "routes:\n  GET /a: { sql: { query: SELECT 1 },\n    page: { key: [id, id] } }",
            "page: { key: [id, id] }",
        ),
        (
            "data:\n  objects:\n    Catalog.A: { key: id, tabel: a }",
            "{ key: id, tabel: a }",
        ),
    ] {
        let map = format!("version: 1\nsources: {{ db: {{ sqlite: a.db }} }}\n{section}");
        let run = Project::new(&map).run(&["lint"]);
        assert!(run.stdout.contains(shown), "{}", run.stdout);
    }
}

#[test]
fn a_sql_comment_folded_into_the_next_line_is_an_error() {
    for (style, rules) in [
        (">", vec!["invalid-sql"]),
        ("", vec!["invalid-sql"]),
        ("|", vec![]),
    ] {
        let query = format!(
            "query: {style}\n        DELETE FROM t -- one row\n        WHERE id = :id -- only"
        );
        let route = format!("DELETE /t/{{id}}:\n    public: true\n    sql:\n      {query}");
        let found = Project::new(&format!(
            "version: 1\nsources: {{ db: {{ sqlite: x.db }} }}\nroutes:\n  {route}"
        ))
        .diagnostics();
        let errors = found.iter().filter(|found| found["severity"] == "error");
        assert_eq!(
            errors
                .map(|found| found["rule"].as_str().unwrap())
                .collect::<Vec<_>>(),
            rules
        );
    }
}
