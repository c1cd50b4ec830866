//! Tests the maps in `examples/bitrix24` against the stand-in portal that is there too.

#[path = "../../../examples/bitrix24/portal/access.rs"]
mod access;
#[path = "../../../examples/bitrix24/portal/crm.rs"]
mod crm;
#[path = "../../../examples/bitrix24/portal/server.rs"]
mod server;

use std::net::TcpListener;

use serde_json::{Value, json};

use self::server::{CLOUD_BURST, Portal};
use crate::support::{Client, Project, Server, own_file};

/// The pace of the example would only slow down the tests that are not about it.
const UNPACED: (&str, &str) = ("rate: 2/s", "rate: 200/s");

struct Example {
    project: Project,
    url: String,
}

impl Example {
    fn new(burst: f64, edit: (&str, &str)) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || server::serve(listener, Portal::new(burst)));
        let file = |name| own_file(&format!("examples/bitrix24/{name}"));
        let project = Project::new(&file("routes.yaml").replace(edit.0, edit.1))
            .with("templates/item.json.j2", file("templates/item.json.j2"))
            .with("oauth.yaml", file("oauth.yaml"))
            .with("routes.test.yaml", file("routes.test.yaml"))
            .env("BITRIX_URL", &url)
            .env("ANNA_TOKEN", "anna")
            .env("BORIS_TOKEN", "boris");
        Self { project, url }
    }

    /// Returns the gateway, and a client of the portal.
    fn with_webhooks(self) -> (Server, Client) {
        let project = self
            .project
            .env("ANNA_WEBHOOK", "7/anna-webhook")
            .env("BORIS_WEBHOOK", "8/boris-webhook");
        (project.serve(), Client::new(&self.url))
    }

    fn with_oauth(self) -> (Server, Client) {
        let project = self
            .project
            .env("BITRIX_TOKEN_URL", &format!("{}/oauth/token/", self.url))
            .env("BITRIX_CLIENT_ID", "local.app")
            .env("BITRIX_CLIENT_SECRET", "app-secret")
            .env("BITRIX_REFRESH_TOKEN", "refresh-0");
        project.write("webhooks.yaml", project.read("routes.yaml"));
        let map = project.read("oauth.yaml");
        project.write("routes.yaml", map.replace("routes.yaml", "webhooks.yaml"));
        (project.serve(), Client::new(&self.url))
    }
}

fn example() -> Example {
    Example::new(CLOUD_BURST, UNPACED)
}

fn cause(portal: &Client, fault: &str) {
    assert_eq!(
        portal.send("POST", &format!("/fault/{fault}"), "").status,
        204
    );
}

fn find_all(employee: &Client, tool: &str, mut arguments: Value) -> Vec<Value> {
    let mut rows = Vec::new();
    loop {
        let page = employee.call(tool, arguments.clone()).json();
        rows.extend(page["rows"].as_array().unwrap().iter().cloned());
        match page.get("next") {
            Some(next) => arguments["cursor"] = next.clone(),
            None => return rows,
        }
    }
}

#[test]
fn both_maps_lint_clean_and_the_tests_pass() {
    let project = example().project;
    let lint = project.run(&["lint", "--deny-warnings", "routes.yaml", "oauth.yaml"]);
    assert_eq!(lint.status, 0, "{}{}", lint.stdout, lint.stderr);
    let test = project.run(&["test"]);
    assert_eq!(test.status, 0, "{}{}", test.stdout, test.stderr);
}

#[test]
fn each_employee_pages_through_their_own_deals() {
    let (server, _) = example().with_webhooks();
    for (name, ids) in [("anna", 1..=120), ("boris", 121..=130)] {
        let deals = find_all(&server.bearer(name), "find_deals", json!({}));
        let found: Vec<_> = deals.iter().map(|deal| deal["id"].clone()).collect();
        assert_eq!(found, Vec::from_iter(ids));
    }
}

#[test]
fn an_employee_with_no_webhook_has_no_tools() {
    let project = example().project.env("ANNA_WEBHOOK", "7/anna-webhook");
    let server = project.serve();
    assert_eq!(server.bearer("anna").tool_names().len(), 9);
    assert!(server.bearer("boris").tool_names().is_empty());
}

#[test]
fn a_contact_and_a_deal_are_created_changed_and_found() {
    let (server, _) = example().with_webhooks();
    let anna = server.bearer("anna");
    let call = |tool, arguments| anna.call(tool, arguments).json();

    let id = call("create_contact", json!({ "name": "Чай \"и\" кофе" }))["id"].clone();
    call("update_contact", json!({ "id": id, "last_name": "Trader" }));
    call(
        "add_contact_channel",
        json!({ "id": id, "kind": "PHONE", "value": "+1 555" }),
    );
    let contact = call("get_contact", json!({ "id": id }));
    assert_eq!(
        [&contact["name"], &contact["fm"][0]["value"]],
        ["Чай \"и\" кофе", "+1 555"]
    );
    assert_eq!(
        call("find_contacts", json!({ "last_name": "trad" }))["rows"][0]["id"],
        id
    );

    let deal = call("create_deal", json!({ "title": "Tea", "contact": id }))["id"].clone();
    call(
        "update_deal",
        json!({ "id": deal, "stage": "WON", "amount": 9.5 }),
    );
    assert_eq!(
        find_all(
            &anna,
            "find_deals",
            json!({ "stage": "WON", "contact": id })
        ),
        [json!({
            "id": deal, "title": "Tea", "stageId": "WON", "opportunity": 9.5,
            "currencyId": "EUR", "contactId": id,
        })]
    );
}

#[test]
fn the_link_to_a_file_does_not_carry_the_webhook_out() {
    let (server, portal) = example().with_webhooks();
    let deal = json!({ "entityTypeId": 2, "id": 1 });
    let direct = portal.post("/rest/7/anna-webhook/crm.item.get", deal);
    assert!(direct.text.contains("anna-webhook"));
    let served = server.bearer("anna").get("/deals/1").text;
    assert!(
        served.contains("Order 1") && !served.contains("anna-webhook"),
        "{served}"
    );
}

#[test]
fn each_failure_of_the_portal_gets_its_own_code() {
    let (server, portal) = example().with_webhooks();
    let anna = server.bearer("anna");
    anna.get("/deals/999").fails(404, "NOT_FOUND");
    anna.get("/deals/130").fails(403, "FORBIDDEN");
    let faults = [
        ("busy", 429, "RATE_LIMITED"),
        ("slow-method", 429, "RATE_LIMITED"),
        ("blocked", 403, "FORBIDDEN"),
        ("no-scope", 403, "FORBIDDEN"),
        ("no-plan", 403, "FORBIDDEN"),
        ("empty-error", 502, "UPSTREAM_ERROR"),
        ("zero-error", 502, "UPSTREAM_ERROR"),
        ("renamed", 502, "UPSTREAM_ERROR"),
    ];
    for (fault, status, code) in faults {
        cause(&portal, fault);
        anna.post("/deals", json!({ "title": "Tea" }))
            .fails(status, code);
    }
    assert!(find_all(&anna, "find_deals", json!({ "title": "Tea" })).is_empty());
    assert!(!server.log().contains("anna-webhook"));
}

#[test]
fn a_read_is_tried_again_after_the_request_limit() {
    let (server, portal) = example().with_webhooks();
    cause(&portal, "busy");
    assert_eq!(
        server.bearer("anna").get("/deals/1").json()["title"],
        "Order 1"
    );
}

#[test]
fn a_write_that_crashes_is_made_once_and_reported_as_unknown() {
    let (server, portal) = example().with_webhooks();
    let anna = server.bearer("anna");
    cause(&portal, "crash");
    anna.call("create_deal", json!({ "title": "Tea" }))
        .fails_with("may have been made");
    assert_eq!(
        find_all(&anna, "find_deals", json!({ "title": "Tea" })).len(),
        1
    );
}

#[test]
fn writes_at_once_overflow_a_small_bucket_only_without_the_pace() {
    let statuses = |edit| {
        let (server, _) = Example::new(3.0, edit).with_webhooks();
        let create = |name| {
            server
                .bearer(name)
                .post("/deals", json!({ "title": "Tea" }))
                .status
        };
        std::thread::scope(|scope| {
            let names = ["anna", "boris"].repeat(4).into_iter();
            let calls: Vec<_> = names
                .map(|name| scope.spawn(move || create(name)))
                .collect();
            Vec::from_iter(calls.into_iter().map(|call| call.join().unwrap()))
        })
    };
    assert_eq!(statuses(("", "")), [200; 8]);
    assert!(statuses(UNPACED).contains(&429));
}

#[test]
fn with_oauth_a_write_outlives_two_expired_tokens_and_is_made_once() {
    let (server, portal) = example().with_oauth();
    let boris = server.bearer("boris");
    assert_eq!(boris.get("/deals/1").status, 200);
    for title in ["Tea 1", "Tea 2"] {
        cause(&portal, "expired");
        assert_eq!(
            boris.call("create_deal", json!({ "title": title })).json()["title"],
            title
        );
    }
    assert_eq!(
        find_all(&boris, "find_deals", json!({ "title": "Tea" })).len(),
        2
    );
}
