//! Tests how the gateway gets, keeps and renews a base's metadata.

use serde_json::json;

use super::base::trade::{self, ADMINISTRATOR, ALPHA, AUDITOR, PARTNERS};
use super::base::{Base, Configuration, Object, Switch, Type, User};
use super::gateway::{PARTNER, map, project};
use crate::support::{Client, Project, Response, eventually};

const HIDING: &str = "Catalog.Контрагенты: { hide: [ИНН] }";

fn fetching(objects: &str) -> String {
    map(objects).replace(", metadata: base.edmx", "")
}

/// Only `south` has the right password, and `reader` has none.
fn with_own_passwords(map: &str) -> String {
    let secrets = |password| format!(", secrets: {{ onec: {password} }},");
    map.replace("${ONEC_USER}", AUDITOR.0)
        .replace("${ONEC_PASSWORD}", "${secret:onec}")
        .replace(
            "token: north,",
            &format!("token: north{}", secrets("wrong")),
        )
        .replace(
            "token: south,",
            &format!("token: south{}", secrets(AUDITOR.1)),
        )
}

fn get_partner(client: &Client) -> Response {
    client.post("/data/getObject", json!({ "name": PARTNER, "id": ALPHA }))
}

fn describe(client: &Client) -> Response {
    client.post("/data/getMetadata", json!({ "name": PARTNER }))
}

fn call_describe(project: &Project) -> i32 {
    let arguments = json!({ "name": PARTNER }).to_string();
    project
        .run(&["call", "getMetadata", &arguments, "--as", "north"])
        .status
}

/// Returns the user of each request for the metadata.
fn fetches(base: &Base) -> Vec<Option<String>> {
    let requests = base.requests().into_iter();
    let fetches = requests.filter(|request| request.target.contains("$metadata"));
    fetches.map(|request| request.user).collect()
}

fn partners_with(field: &str) -> Configuration {
    Configuration::default()
        .with(Object::catalog("Контрагенты").field(field, Type::String(12)))
        .user(User::new(ADMINISTRATOR.0, ADMINISTRATOR.1))
}

fn rewrite_stored(project: &Project, expression: &str) {
    let update = format!(
        "UPDATE routegate_meta SET value = {expression} WHERE name LIKE 'odata-metadata:1:%'"
    );
    assert_eq!(project.state().execute(&update, []), Ok(1));
}

/// Returns the rule and the line of each error.
fn lint_connect(project: &Project) -> Vec<(String, String)> {
    let report = project
        .run(&["lint", "--connect", "--format", "json"])
        .json();
    let all = report["diagnostics"].as_array().unwrap().iter();
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    let errors = all.filter(|found| found["severity"] == "error");
    let map = project.read("routes.yaml");
    let line = |number: u64| map.lines().nth(number as usize - 1).unwrap().trim();
    let key = |number| line(number).split(':').next().unwrap().to_owned();
    errors
        .map(|found| (text(&found["rule"]), key(found["line"].as_u64().unwrap())))
        .collect()
}

#[test]
fn a_slow_base_delays_no_start_or_reload_and_its_fetch_outlasts_the_call() {
    let base = trade::start();
    let hold = base.hold_metadata();
    let impatient = fetching(HIDING) + "limits: { timeout: 500ms }\n";
    let server = project(&base, &impatient).serve();
    let north = server.bearer("north");
    assert!(north.tool_names().contains(&"getObject".into()));
    assert!(base.requests().is_empty());
    for _ in 0..2 {
        let message = get_partner(&north).fails(503, "SOURCE_UNAVAILABLE");
        assert!(message.contains("still reading the metadata"), "{message}");
    }
    server.reload_map(&fetching(HIDING));
    drop(hold);
    assert_eq!(get_partner(&north).status, 200);
    assert_eq!(fetches(&base).len(), 1);
}

#[test]
fn an_absent_base_is_asked_again_by_the_next_call() {
    let base = trade::start();
    base.stop();
    let server = project(&base, &fetching(HIDING)).serve();
    let north = server.bearer("north");
    get_partner(&north).fails(503, "SOURCE_UNAVAILABLE");
    base.start_again();
    base.switch(Switch::HtmlPage, true);
    get_partner(&north).fails(503, "SOURCE_UNAVAILABLE");
    server.wait_for_log("HTML page");
    base.switch(Switch::HtmlPage, false);
    assert_eq!(get_partner(&north).status, 200);
    assert!(
        !server
            .log()
            .contains(base.publication().trim_start_matches("http://"))
    );
}

#[test]
fn the_next_process_finds_the_metadata_in_the_state_unless_the_address_differs() {
    let base = trade::start();
    let project = project(&base, &fetching(HIDING));
    assert_eq!(call_describe(&project), 0);
    let server = project.clone().env("ONEC_PASSWORD", "rotated").serve();
    assert_eq!(describe(&server.bearer("north")).status, 200);
    assert_eq!(fetches(&base).len(), 1);

    let select = "SELECT name || value FROM routegate_meta WHERE name LIKE 'odata-metadata:%'";
    let stored: String = project
        .state()
        .query_row(select, [], |row| row.get(0))
        .unwrap();
    assert!(stored.len() < base.metadata().len() / 2 && !stored.contains("127.0.0.1"));

    let other = trade::start();
    assert_eq!(call_describe(&project.env("BASE", &other.url())), 0);
    assert_eq!(fetches(&other).len(), 1);
}

#[test]
fn a_command_whose_call_times_out_still_stores_the_metadata() {
    let base = trade::start();
    let project = project(&base, &(fetching(HIDING) + "limits: { timeout: 100ms }\n"));
    let hold = base.hold_metadata();
    let arguments = json!({ "name": PARTNER }).to_string();
    let mut command = project.command(&["call", "getMetadata", &arguments, "--as", "north"]);
    let log = std::fs::File::create(project.path("call.log")).unwrap();
    let mut process = command.stderr(log).spawn().unwrap();
    eventually("the call to fail", || {
        project
            .read("call.log")
            .contains("SOURCE_UNAVAILABLE")
            .then_some(())
    });
    drop(hold);
    assert_eq!(process.wait().unwrap().code(), Some(1));
    project.write("routes.yaml", fetching(HIDING));
    assert_eq!(call_describe(&project), 0);
    assert_eq!(fetches(&base).len(), 1);
}

#[test]
fn a_damaged_copy_in_the_state_is_fetched_again() {
    let base = trade::start();
    let project = project(&base, &fetching(HIDING));
    assert_eq!(call_describe(&project), 0);
    for damage in ["'nonsense'", "substr(value, 1, 417)"] {
        rewrite_stored(&project, damage);
        base.take_requests();
        assert_eq!(call_describe(&project), 0);
        assert_eq!(fetches(&base).len(), 1);
    }
}

#[test]
fn an_old_copy_serves_while_it_is_renewed_and_a_renamed_hidden_field_never_shows() {
    let base = Base::start(partners_with("ИНН"));
    let project = project(&base, &fetching(HIDING));
    assert_eq!(call_describe(&project), 0);
    rewrite_stored(&project, "'1' || substr(value, instr(value, ' '))");
    base.reconfigure(partners_with("НомерИНН"));
    base.put(
        PARTNERS,
        json!({ "Ref_Key": ALPHA, "НомерИНН": "7701234567" }),
    );

    let hold = base.hold_metadata();
    let server = project.serve();
    let north = server.bearer("north");
    assert_eq!(describe(&north).status, 200);
    eventually("the refresh", || hold.is_reached().then_some(()));
    let stale = get_partner(&north);
    assert!(!stale.text.contains("7701234567"), "{stale:?}");
    drop(hold);
    eventually("the misfit", || {
        (describe(&north).status == 503).then_some(())
    });
    get_partner(&north).fails(503, "SOURCE_UNAVAILABLE");
    server.wait_for_log("has no column `ИНН`");
}

#[test]
fn a_name_that_does_not_fit_makes_the_gateway_fetch_again() {
    let base = trade::start();
    let project = project(&base, &fetching(HIDING));
    assert_eq!(call_describe(&project), 0);
    let server = project.serve();
    let north = server.bearer("north");
    assert_eq!(describe(&north).status, 200);

    server.reload_map(&fetching(&format!("{HIDING}\nCatalog.Банки: {{}}")));
    server.wait_for_log("no entity set `Catalog_Банки`");
    get_partner(&north).fails(503, "SOURCE_UNAVAILABLE");
    assert_eq!(fetches(&base).len(), 2);
    base.reconfigure(trade::configuration().with(Object::catalog("Банки")));
    eventually("the new catalog", || {
        std::thread::sleep(std::time::Duration::from_millis(100));
        (describe(&north).status == 200).then_some(())
    });
}

#[test]
fn with_callers_secrets_it_is_fetched_as_the_first_caller_whom_the_base_accepts() {
    let base = trade::start();
    let server = project(&base, &with_own_passwords(&fetching(HIDING))).serve();
    assert_eq!(get_partner(&server.bearer("reader")).status, 403);
    get_partner(&server.bearer("north")).fails(502, "UPSTREAM_ERROR");
    assert_eq!(get_partner(&server.bearer("south")).status, 200);
    assert_eq!(describe(&server.bearer("north")).status, 200);
    assert_eq!(fetches(&base), [None, Some(AUDITOR.0.into())]);
}

#[test]
fn a_change_of_the_saved_file_reloads_the_map() {
    let base = trade::start();
    let server = project(&base, &map(HIDING)).serve();
    let north = server.bearer("north");
    let fields = || describe(&north).text;
    let renamed = |from, to| base.metadata().replace(from, to);
    server.reload(|project| project.write("base.edmx", renamed("Регион", "Область")));
    assert!(fields().contains("Область"));
    server.refuse_reload(|project| project.write("base.edmx", renamed("ИНН", "Номер")));
    server.refuse_reload(|project| project.write("base.edmx", "<html>"));
    assert!(fields().contains("Область") && fetches(&base).is_empty());
}

#[test]
fn lint_connect_reports_each_misfit_at_its_place_and_leaves_no_state() {
    let base = trade::start();
    let objects = "Catalog.Контрагенты: { hide: [КПП] }\nCatalog.Склады: {}\nCatalog.Банки: {}";
    let expected = [
        ("unknown-column", PARTNER),
        ("unknown-table", "Catalog.Банки"),
    ];
    let expected = expected.map(|(rule, key)| (rule.into(), key.into()));
    for map in [
        map(objects),
        fetching(objects),
        with_own_passwords(&fetching(objects)),
    ] {
        let project = project(&base, &map);
        assert_eq!(lint_connect(&project), expected);
        assert!(!project.path(".routegate").exists());
    }
}

#[test]
fn lint_connect_asks_the_base_even_if_the_metadata_is_saved() {
    let base = trade::start();
    let unavailable = [("source-unavailable".into(), "base".into())];
    for map in [map(HIDING), fetching(HIDING)] {
        let project = project(&base, &map);
        assert_eq!(lint_connect(&project), []);
        assert_eq!(
            lint_connect(&project.clone().env("ONEC_PASSWORD", "wrong")),
            unavailable
        );
        base.switch(Switch::HtmlPage, true);
        assert_eq!(lint_connect(&project), unavailable);
        base.switch(Switch::HtmlPage, false);
    }
}
