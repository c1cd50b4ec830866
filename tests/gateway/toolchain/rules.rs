//! Checks the page of lint rules against the rules themselves.

use std::collections::BTreeSet;

use jiff::{Timestamp, ToSpan};

use crate::support::{Project, own_file};

/// Returns each rule's name and its part of the page.
fn page() -> Vec<(String, String)> {
    let rule = |part: &str| {
        part.split_once('\n')
            .map(|(name, text)| (name.to_owned(), text.to_owned()))
    };
    own_file("docs/reference/rules.md")
        .split("\n### ")
        .skip(1)
        .filter_map(rule)
        .collect()
}

fn rules_of(map: &str) -> Vec<String> {
    rules_in(&Project::new(map))
}

fn rules_in(project: &Project) -> Vec<String> {
    project
        .diagnostics()
        .iter()
        .map(|found| found["rule"].as_str().unwrap().to_owned())
        .collect()
}

/// Adds the sections that this part of a map needs and lacks.
fn complete_map(part: &str) -> String {
    let sections = [
        "version: 1",
        "mcp: { enabled: true }",
        "groups: { SALES: {} }",
        "users: { agent: { groups: [SALES, NATIVE_MCP_CLIENT], attrs: { region: EU } } }",
        "sources: { db: { sqlite: x.db } }",
    ];
    let is_given = |section: &&str| {
        part.lines()
            .any(|line| line.starts_with(section.split(' ').next().unwrap()))
    };
    sections
        .into_iter()
        .filter(|section| !is_given(section))
        .chain([part])
        .collect::<Vec<_>>()
        .join("\n")
}

#[test]
fn the_page_has_every_rule_that_the_code_reports_and_no_other() {
    let mut reported = BTreeSet::new();
    for file in glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/src/**/*.rs")).unwrap() {
        let code: String = std::fs::read_to_string(file.unwrap())
            .unwrap()
            .split_whitespace()
            .collect();
        for call in [
            ".error(\"",
            ".warning(\"",
            ".add(severity,\"",
            ".add(silence,\"",
        ] {
            reported.extend(
                code.split(call)
                    .skip(1)
                    .map(|rest| rest.split('"').next().unwrap().to_owned()),
            );
        }
    }
    assert_eq!(
        page()
            .into_iter()
            .map(|(name, _)| name)
            .collect::<BTreeSet<_>>(),
        reported
    );
}

#[test]
fn each_warning_reports_its_fixture_and_accepts_the_near_miss() {
    let mut tried = 0;
    for (name, text) in page() {
        let block = |mark| {
            text.split_once(mark)
                .map(|(_, rest)| rest.split("```").next().unwrap())
        };
        let base = block("```yaml base\n").unwrap_or_default();
        let project =
            |mark| Some(Project::new(&complete_map(block(mark)?)).with("base.yaml", base));
        let Some((fails, passes)) = project("```yaml fails\n").zip(project("```yaml passes\n"))
        else {
            continue;
        };
        assert!(
            rules_in(&fails).contains(&name),
            "{name} is not in {:?}",
            rules_in(&fails)
        );
        assert!(!rules_in(&passes).contains(&name), "{name}");
        assert_eq!(passes.run(&["lint"]).status, 0, "{name}");
        tried += 1;
    }
    assert_eq!(
        tried,
        own_file("docs/reference/rules.md")
            .split("\n## ")
            .nth(1)
            .unwrap()
            .matches("\n### ")
            .count()
            - 1,
        "all but large-catalogue"
    );
}

#[test]
fn a_tool_list_may_have_128_tools() {
    let tool = |n| {
        format!(
            "  GET /{n}: {{ type: mcp, groups: [SALES], mcp: {{ code: t{n}, description: Says ok }}, respond: {{ text: ok }} }}\n"
        )
    };
    let is_reported = |count| {
        rules_of(&complete_map(&format!(
            "routes:\n{}",
            (0..count).map(tool).collect::<String>()
        )))
        .contains(&"large-catalogue".into())
    };
    assert_eq!(
        [126, 127].map(is_reported),
        [false, true],
        "beside two built-in tools"
    );
}

#[test]
fn a_licence_is_reported_in_its_last_thirty_days() {
    let is_reported = |days: i64| {
        let last_day = jiff::tz::Offset::UTC.to_datetime(Timestamp::now()).date() + days.days();
        rules_of(&format!(
            "version: 1\nmcp: {{ enabled: true, license: {{ expires: {last_day} }} }}"
        )) == ["license-expiry"]
    };
    assert_eq!([-1, 0, 29, 32].map(is_reported), [true, true, true, false]);
}

#[test]
fn risks_are_found_in_nested_sql_and_templates() {
    let postgres = "sources: { db: { postgres: '${DB}' } }\n";
    let route =
        |body: &str| format!("routes:\n  POST /a: {{ type: mcp, groups: [SALES], {body} }}");
    for (part, rule, is_reported) in [
        (
            route("sql: { query: 'UPDATE a SET b = (SELECT 1 FROM c WHERE d)' }"),
            "unconditional-write",
            true,
        ),
        (
            route("sql: { query: 'DELETE FROM a /* WHERE b */' }"),
            "unconditional-write",
            true,
        ),
        (
            postgres.to_owned()
                + &route(
                    "sql: { query: 'WITH d AS (DELETE FROM a RETURNING *) SELECT * FROM d WHERE b' }",
                ),
            "unconditional-write",
            true,
        ),
        (
            route("sql: { query: 'INSERT INTO a VALUES (1) ON CONFLICT DO UPDATE SET b = 1' }"),
            "unconditional-write",
            false,
        ),
        (
            route("params: { a: string }, respond: { json: '{{ args }}' }"),
            "unused-argument",
            false,
        ),
        (
            route("params: { a: string }, respond: { text: '{{ args[\"a\"] }}' }"),
            "unused-argument",
            false,
        ),
        (
            route("params: { a: string }, sql: { query: 'SELECT :b' }"),
            "unused-argument",
            false,
        ),
        (
            route("respond: { text: '{{ result.rows }}' }"),
            "unknown-template-name",
            true,
        ),
        (
            route("respond: { text: '{{ caller.regoin }}' }"),
            "unknown-template-name",
            true,
        ),
        (
            route("respond: { text: '{{ 1 | uper }}' }"),
            "unknown-template-name",
            true,
        ),
        (
            route(
                "respond: { text: 'a | b {% for n in range(2) %}{{ loop.index ~ n ~ \"|x\" ~ caller.attrs.region }}{% endfor %}' }",
            ),
            "unknown-template-name",
            false,
        ),
        (
            route("params: { a: { from: caller.desk } }, respond: { text: '{{ args.a }}' }"),
            "unreachable-route",
            true,
        ),
        (
            "users: {}\nauth: { jwt: { issuer: a, audience: b, jwks_file: c } }\n".to_owned()
                + &route("respond: { text: ok }"),
            "unreachable-route",
            false,
        ),
    ] {
        assert_eq!(
            rules_of(&complete_map(&part)).contains(&rule.into()),
            is_reported,
            "{part}"
        );
    }
}

#[test]
fn an_allowance_covers_one_warning_at_one_place() {
    let map = "version: 1
users:
  # routegate-allow literal-secret: a demo
  # and a second line
  a: { token: one }
  b: { token: two }
  c: { token: three, groups: [NOPE] } # routegate-allow unknown-group: later
sources: { db: { sqlite: x.db } }
routes:
  POST /a: { groups: [AUTHENTICATED], sql: { file: a.sql } }";
    let project = Project::new(map).with(
        "a.sql",
        "-- routegate-allow unconditional-write: one row\r\nUPDATE t SET a = 1",
    );
    let found = || {
        project
            .diagnostics()
            .iter()
            .map(|diagnostic| {
                format!(
                    "{} {}",
                    diagnostic["line"],
                    diagnostic["rule"].as_str().unwrap()
                )
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(
        found(),
        [
            "6 literal-secret",
            "7 literal-secret",
            "7 unknown-group",
            "7 invalid-allow"
        ]
    );

    project.write(
        "routes.yaml",
        map.replace(
            "  b: { token: two }\n  c: { token: three, groups: [NOPE] } # routegate-allow unknown-group: later\n",
            "",
        ),
    );
    assert_eq!(project.run(&["lint", "--deny-warnings"]).status, 0);
    project.write(
        "a.sql",
        "-- routegate-allow unconditional-write: one row\nUPDATE t SET a = 1 WHERE b",
    );
    assert_eq!(found(), ["1 invalid-allow"]);
    assert_eq!(project.run(&["lint"]).status, 0);
    assert_eq!(project.run(&["lint", "--deny-warnings"]).status, 1);
}

#[test]
fn explain_prints_a_rules_part_of_the_page() {
    let explained = Project::empty()
        .run(&["lint", "--explain", "public-write"])
        .stdout;
    assert!(
        explained.starts_with("public-write (warning)\n\nAnyone"),
        "{explained}"
    );
    assert!(explained.contains("Accepted:\nroutes:"), "{explained}");
    assert!(!explained.contains("##"), "{explained}");
    let unknown = Project::empty().run(&["lint", "--explain", "public-wrote"]);
    assert_eq!(unknown.status, 2);
    assert!(unknown.stderr.contains("did you mean `public-write`?"));
}
