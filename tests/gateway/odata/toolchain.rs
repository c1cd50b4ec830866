//! Tests `lint`, `export`, `rights`, `diff` and `test` on maps with an `odata` source.

use serde_json::{Value, json};

use super::base::trade;
use super::gateway::{ALL_OBJECTS, map};
use crate::support::Project;

const SALE: &str = "Document.РеализацияТоваров: {}";
const STOCK: &str = "AccumulationRegister.ТоварыНаСкладах: {}";
const LISTS_STOCK: &str =
    "Document.РеализацияТоваров: { movements: [AccumulationRegister.ТоварыНаСкладах] }";

/// The project has none of the map's variables, so no command can reach a base.
fn project(map: &str) -> Project {
    let map = map
        .replace("token: north", "token: '${NORTH}'")
        .replace("token: south", "token: '${SOUTH}'")
        .replace("token: reader", "token: '${READER}'");
    Project::new(&map).with("base.edmx", trade::start().metadata())
}

fn edited(edits: &[(&str, &str)]) -> String {
    edits.iter().fold(map(ALL_OBJECTS), |map, (old, new)| {
        assert!(map.contains(old), "{old}");
        map.replace(old, new)
    })
}

/// Returns each diagnostic as `rule: message`.
fn lint(edits: &[(&str, &str)]) -> Vec<String> {
    let line = |found: &Value| {
        let [rule, message] = ["rule", "message"].map(|key| found[key].as_str().unwrap());
        format!("{rule}: {message}")
    };
    project(&edited(edits))
        .diagnostics()
        .iter()
        .map(line)
        .collect()
}

fn diff(old: &Project, new: &Project) -> Value {
    let [old_map, new_map] = [old, new].map(|project| project.path("routes.yaml"));
    let [old_map, new_map] = [&old_map, &new_map].map(|path| path.to_str().unwrap());
    old.run(&["diff", old_map, new_map, "--format", "json"])
        .json()
}

fn diff_of(old: &[(&str, &str)], new: &[(&str, &str)]) -> Value {
    diff(&project(&edited(old)), &project(&edited(new)))
}

#[track_caller]
fn assert_reports(diff: &Value, impact: &str, part: &str) {
    let changes = diff["changes"].as_array().unwrap().iter();
    let mut changes = changes.filter(|change| change["kind"] == impact);
    assert!(
        changes.any(|change| change.to_string().contains(part)),
        "{diff:#}"
    );
}

#[test]
fn the_schema_accepts_a_map_for_a_base() {
    let schema = Project::empty().run(&["export", "schema"]).json();
    let map: Value = serde_yaml::from_str(&edited(&[(SALE, LISTS_STOCK)])).unwrap();
    jsonschema::validate(&schema, &map).unwrap();
}

#[test]
fn lint_finds_the_mistakes_of_an_odata_map() {
    let guarded = (STOCK, "AccumulationRegister.ТоварыНаСкладах: { write: [] }");
    assert_eq!(lint(&[]), [""; 0]);
    assert_eq!(lint(&[guarded, (SALE, LISTS_STOCK)]), [""; 0]);
    for (edit, expected) in [
        (guarded, "unguarded-register: `write` does not guard"),
        (("${ONEC_PASSWORD}", "hunter2"), "literal-secret"),
        (
            ("${BASE}", "https://onec.example/odata?token=hunter2"),
            "literal-secret",
        ),
        (
            ("token: north,", "token: north, secrets: { login: '${A}' },"),
            "unused-secret",
        ),
        (
            (
                "data:\n",
                "  other: { odata: '${OTHER}' }\ndata:\n  source: base\n",
            ),
            "unused-source",
        ),
        (
            ("data:\n", "  other: { odata: '${OTHER}' }\ndata:\n"),
            "missing-key: the map has several databases or OData services",
        ),
        (
            (
                "metadata:",
                "pins: { Организация_Key: caller.organization }, metadata:",
            ),
            "invalid-pin: a pin fills only",
        ),
        (
            (SALE, "Document.РеализацияТоваров: { key: [Number] }"),
            "conflicting-keys: on an OData service, `key` comes",
        ),
        (
            (SALE, "Document.РеализацияТоваров: { sections: {} }"),
            "conflicting-keys: on an OData service, `sections` comes",
        ),
        (
            (
                SALE,
                "Document.РеализацияТоваров: { movements: { A: SELECT 1 } }",
            ),
            "invalid-value: an OData service computes",
        ),
    ] {
        let found = lint(&[edit]);
        assert!(
            matches!(&found[..], [only] if only.starts_with(expected)),
            "{expected}: {found:?}"
        );
    }
}

#[test]
fn export_map_merges_a_base_in_another_folder_and_leaves_out_its_secrets() {
    let address = "https://clerk:hunter2@onec.example/a1b2c3d4e5f6a7b8/odata?token=sesame";
    let base = edited(&[
        ("${BASE}", address),
        ("user: '${ONEC_USER}', password: '${ONEC_PASSWORD}',", ""),
        (SALE, LISTS_STOCK),
    ]);
    let top = "version: 1
extends: [base/routes.yaml]
data: { objects: { Document.РеализацияТоваров: { movements: [AccumulationRegister.Продажи] } } }";
    let project = Project::new(top)
        .with("base/routes.yaml", base)
        .with("base/base.edmx", trade::start().metadata());
    let run = project.run(&["export", "map"]);
    for secret in ["hunter2", "a1b2c3d4e5f6a7b8", "sesame"] {
        assert!(!run.stdout.contains(secret), "{}", run.stdout);
    }
    let merged: Value = serde_yaml::from_str(&run.stdout).unwrap();
    assert_eq!(
        merged["sources"]["base"]["metadata"], "base/base.edmx",
        "{}",
        run.stderr
    );
    let movements = &merged["data"]["objects"]["Document.РеализацияТоваров"]["movements"];
    assert_eq!(*movements, json!(["AccumulationRegister.Продажи"]));
}

#[test]
fn an_override_can_move_the_objects_from_a_database_to_a_base() {
    let top = "version: 1
extends: [shop.yaml]
sources: { base: { sqlite: null, odata: '${BASE}' } }";
    let source =
        "odata: '${BASE}', user: '${ONEC_USER}', password: '${ONEC_PASSWORD}', metadata: base.edmx";
    let in_database =
        map("Catalog.Склады: { table: Catalog_Склады }").replace(source, "sqlite: shop.db");
    let moved = Project::new(top).with("shop.yaml", &in_database);
    let change = diff(&Project::new(&in_database), &moved);
    assert_reports(&change, "widened", "another OData service");
    moved.write("routes.yaml", top.replace("sqlite: null, ", ""));
    assert!(
        moved
            .diagnostics()
            .iter()
            .any(|found| found["rule"] == "conflicting-keys")
    );
}

#[test]
fn rights_and_diff_follow_each_users_secrets() {
    let own = [
        ("${ONEC_PASSWORD}", "${secret:password}"),
        (
            "token: north,",
            "token: north, secrets: { password: '${A}' },",
        ),
    ];
    let rights = |user: &str| project(&edited(&own)).run(&["rights", "--as", user]).stdout;
    assert!(rights("north").contains("reading Catalog.Склады (reads)\n  + north"));
    assert!(
        rights("south").contains("reading Catalog.Склады (reads)\n  - south: without the secret")
    );
    let change = diff_of(&own, &[]);
    assert_reports(&change, "widened", "south");
    assert_reports(&change, "widened", "no longer sign in");

    let header = (
        "metadata:",
        "headers: { X-Key: '${secret:password}' }, metadata:",
    );
    let change = diff_of(&[own[0], own[1], header], &[own[1], header]);
    assert_reports(&change, "widened", "no longer sign in");
}

#[test]
fn diff_reports_each_way_to_widen_access_to_a_base() {
    let hiding = |name| format!("Document.РеализацияТоваров: {{ hide: [{name}] }}");
    let revealed = diff_of(&[(SALE, &hiding("Услуги"))], &[]);
    assert_reports(&revealed, "widened", "`Услуги` is no longer hidden");

    for settings in [
        "write: []",
        "scope: { Организация_Key: caller.organization }",
    ] {
        let register = STOCK.replace("{}", &format!("{{ {settings} }}"));
        let unlisted = diff_of(
            &[(STOCK, &register), (SALE, LISTS_STOCK)],
            &[(STOCK, &register)],
        );
        assert_reports(&unlisted, "widened", "posting no longer respects");
        assert_eq!(unlisted["counts"]["narrowed"], 0, "{unlisted:#}");
    }

    let (old, new) = (project(&edited(&[])), project(&edited(&[])));
    assert_eq!(diff(&old, &new)["counts"]["widened"], 0);
    new.write(
        "base.edmx",
        old.read("base.edmx").replace("Регион", "Паспорт"),
    );
    assert_reports(&diff(&old, &new), "widened", "new fields");
    let fetched = diff_of(&[], &[(", metadata: base.edmx", "")]);
    assert_reports(&fetched, "widened", "new fields");
}

#[test]
fn diff_compares_names_without_case_in_any_alphabet() {
    let settings = "{ table: Document_РеализацияТоваров, hide: [Услуги], scope: { Организация_Key: caller.organization } }";
    let [old, new] = [settings, &settings.to_lowercase()].map(|text| SALE.replace("{}", text));
    let change = diff_of(&[(SALE, &old)], &[(SALE, &new)]);
    for impact in ["widened", "narrowed"] {
        assert_eq!(change["counts"][impact], 0, "{change:#}");
    }
    assert_reports(&change, "review", "is now spelled `организация_key`");
}

const SUITE: &str = "
x-store: &store { Ref_Key: dddddddd-0000-0000-0000-000000000001, Description: Старый, DeletionMark: false }
tests:
  a warehouse is renamed:
    as: north
    upstream:
      GET /Catalog_Склады(*): { json: *store }
      PATCH /Catalog_Склады(guid'dddddddd-0000-0000-0000-000000000001'):
        then:
          GET /Catalog_Склады(*): { json: { <<: *store, Description: Новый } }
    steps:
      - call: getObject
        args: { name: Catalog.Склады, id: dddddddd-0000-0000-0000-000000000001 }
        result: { data: { Description: Старый } }
        sent: []
      - call: putObject
        args: { name: Catalog.Склады, id: dddddddd-0000-0000-0000-000000000001, data: { Description: Новый } }
        result: { version: 2, data: { Description: Новый } }
        sent: [{ method: PATCH, body: { Description: Новый } }]
  a warehouse is created:
    as: north
    upstream:
      GET /Catalog_Склады(*): { status: 404, json: { odata.error: { code: '9', message: Not found } } }
      POST /Catalog_Склады:
        json: *store
        then:
          GET /Catalog_Склады(*): { json: *store }
    call: postObject
    args: { name: Catalog.Склады, data: { Description: Старый } }
    result: { id: dddddddd-0000-0000-0000-000000000001 }
    sent: [{ method: POST }]
";

#[test]
fn a_suite_runs_on_the_saved_metadata_and_canned_answers() {
    let run = |map: &str, suite: &str| project(map).with("routes.test.yaml", suite).run(&["test"]);
    let map = edited(&[]);
    let passed = run(&map, SUITE);
    assert!(
        passed.stdout.contains("2 passed, 0 failed"),
        "{}{}",
        passed.stdout,
        passed.stderr
    );
    let wrong = run(&map, &SUITE.replace("[{ method: POST }]", "[]"));
    assert!(
        wrong.stdout.contains("1 passed, 1 failed"),
        "{}",
        wrong.stdout
    );
    let unanswered = run(&map, &SUITE.replace("POST /Catalog_Склады", "POST /Other")).stdout;
    assert!(
        unanswered.contains("`POST /Catalog_Склады`, which has no canned"),
        "{unanswered}"
    );
    let without = run(&edited(&[(", metadata: base.edmx", "")]), SUITE).stdout;
    assert!(
        without.contains("the source `base` has no `metadata`"),
        "{without}"
    );
}
