//! Tests that the settings of an `odata` source apply to the business-data tools.

use serde_json::{Value, json};

use super::base::trade::{self, *};
use super::base::{Fault, User};
use super::gateway::{ALL_OBJECTS, Gateway, PARTNER, SALE, map, project};
use crate::support::{Mock, Response, respond};

const CREDENTIALS: &str = "user: '${ONEC_USER}', password: '${ONEC_PASSWORD}',";

fn with_source(settings: &str) -> String {
    map(ALL_OBJECTS).replace("metadata:", &format!("{settings}, metadata:"))
}

fn read_supplier(gateway: &Gateway) -> Response {
    gateway.send("getObject", json!({ "name": PARTNER, "id": SUPPLIER }))
}

fn comment(gateway: &Gateway, text: &str) -> Response {
    gateway.put(SALE, DRAFT_SALE, json!({ "Комментарий": text }))
}

/// `north` signs in to the base as its manager, `south` as its auditor, and `reader` cannot.
fn with_own_sign_in() -> String {
    let secrets = |(name, password): (&str, &str)| {
        format!("secrets: {{ login: '${{NAME:-{name}}}', password: '${{WORD:-{password}}}' }},")
    };
    map(ALL_OBJECTS)
        .replace(
            CREDENTIALS,
            "user: '${secret:login}', password: '${secret:password}',",
        )
        .replace(
            "token: north,",
            &format!("token: north, {}", secrets(MANAGER)),
        )
        .replace(
            "token: south,",
            &format!("token: south, {}", secrets(AUDITOR)),
        )
}

fn signers(gateway: &Gateway) -> Vec<String> {
    let requests = gateway.base.take_requests().into_iter();
    let mut names: Vec<_> = requests.map(|request| request.user.unwrap()).collect();
    names.dedup();
    names
}

#[test]
fn error_rules_reword_a_failure_and_do_not_decide_whether_a_write_was_made() {
    let rules = r#"errors: [
      { when: "'Недостаточно' in result['odata.error'].message.value", code: INVALID_ARGUMENT, message: Order less. },
      { when: "response.status == 502", code: FORBIDDEN, message: The base is closed. },
      { when: "response.status in [200, 404]", code: CONFLICT } ]"#;
    let rules = rules.replace(
        "'Недостаточно' in",
        "response.status == 500 and 'Недостаточно' in",
    );
    let gateway = Gateway::over(trade::start(), &with_source(&rules));
    assert_eq!(read_supplier(&gateway).status, 200);
    let missing = gateway.send("getObject", json!({ "name": PARTNER, "id": NORTH }));
    missing.fails(404, "NOT_FOUND");
    gateway.base.fail(1, Fault::BadGatewayBefore);
    assert_eq!(
        read_supplier(&gateway).fails(403, "FORBIDDEN"),
        "The base is closed."
    );

    let lines = json!([{ "Номенклатура_Key": TEA, "Количество": 1000 }]);
    gateway
        .base
        .put(SALES, json!({ "Ref_Key": DRAFT_SALE, "Товары": lines }));
    let posting = json!({ "name": SALE, "id": DRAFT_SALE, "posted": true });
    let refused = gateway.send("setDocumentPosted", posting);
    assert_eq!(refused.fails(400, "INVALID_ARGUMENT"), "Order less.");

    // The rule calls a 502 a refusal, and the gateway still finds that the write was made.
    gateway.base.fail(3, Fault::BadGatewayAfter);
    assert_eq!(
        comment(&gateway, "Записано").json()["data"]["Комментарий"],
        "Записано"
    );
}

#[test]
fn retry_repeats_a_read_and_never_a_write() {
    let gateway = Gateway::over(trade::start(), &with_source("retry: 2"));
    gateway.base.fail(1, Fault::BadGatewayBefore);
    assert_eq!(read_supplier(&gateway).status, 200);
    assert_eq!(gateway.base.take_requests().len(), 2);
    gateway.base.fail(3, Fault::BadGatewayBefore);
    assert_eq!(comment(&gateway, "Раз").status, 502);
    assert_eq!(gateway.take_writes().len(), 1);
}

#[test]
fn rate_counts_each_request_of_a_tool() {
    let gateway = Gateway::over(trade::start(), &with_source("rate: 1/h"));
    assert_eq!(read_supplier(&gateway).status, 200);
    read_supplier(&gateway).fails(429, "RATE_LIMITED");
    assert_eq!(gateway.base.requests().len(), 1);
}

#[test]
fn connections_bound_the_requests_of_all_callers() {
    let map = with_source("connections: 1")
        .replace("token: south,", "token: south, limits: { timeout: 300ms },");
    let gateway = Gateway::over(trade::start(), &map);
    let hold = gateway.base.hold(1);
    std::thread::scope(|threads| {
        let first = threads.spawn(|| {
            gateway
                .north
                .call("getObject", json!({ "name": PARTNER, "id": SUPPLIER }))
        });
        crate::support::eventually("the first request", || hold.is_reached().then_some(()));
        let south = gateway.server.bearer("south");
        let second = south.post(
            "/data/getObject",
            json!({ "name": PARTNER, "id": SUPPLIER }),
        );
        second.fails(504, "TIMEOUT");
        drop(hold);
        assert!(!first.join().unwrap().is_error());
    });
    assert_eq!(gateway.base.requests().len(), 1);
}

#[test]
fn the_map_sets_headers_and_a_caller_sets_none() {
    let gateway = Gateway::over(trade::start(), &with_source("headers: { X-Tenant: tea }"));
    let sender = gateway.north.header("1C_OData-DataLoadMode", "true");
    let put = json!({ "name": SALE, "id": DRAFT_SALE, "data": { "Комментарий": "Да" } });
    let sent = sender
        .header("X-Tenant", "other")
        .post("/data/putObject", put.clone());
    assert_eq!(sent.status, 200);
    let mut as_argument = put;
    as_argument["1C_OData-DataLoadMode"] = true.into();
    gateway
        .send("putObject", as_argument)
        .fails(400, "INVALID_ARGUMENT");
    let requests = gateway.base.requests();
    assert_eq!(requests.len(), 4);
    for request in requests {
        assert_eq!(request.header("x-tenant"), Some("tea"));
        assert_eq!(request.header("1c_odata-dataloadmode"), None);
    }
}

#[test]
fn oauth_and_proxy_carry_the_requests_of_a_tool() {
    let base = trade::start();
    let partner = base.get(PARTNERS, SUPPLIER).unwrap().to_string();
    let proxy = Mock::new(move |request, socket| {
        let token = r#"{"access_token":"granted-token","token_type":"Bearer","expires_in":600}"#;
        let body = if request.target.ends_with("/token") {
            token
        } else {
            &partner
        };
        respond(socket, 200, "Content-Type: application/json\r\n", body)
    });
    let settings = format!(
        "proxy: 'http://{}', oauth: {{ token_url: '{}/token', client_id: gateway, client_secret: '${{ONEC_PASSWORD}}' }},",
        proxy.address,
        base.publication()
    );
    let gateway = Gateway::over(base, &map(ALL_OBJECTS).replace(CREDENTIALS, &settings));
    assert_eq!(
        read_supplier(&gateway).json()["data"]["Description"],
        "ООО Чайный импорт"
    );
    let read = proxy.take().pop().unwrap();
    assert!(
        read.target.starts_with(&gateway.base.url()),
        "{}",
        read.target
    );
    assert_eq!(read.header("authorization"), Some("Bearer granted-token"));
    assert!(gateway.base.requests().is_empty());
}

#[test]
fn each_caller_signs_in_to_the_base_as_themselves() {
    let cached = "routes:
  GET /sales:
    groups: [READERS]
    cache: 1h
    http: { source: base, path: '/Document_РеализацияТоваров?$format=json&allowedOnly=true' }\n";
    let gateway = Gateway::over(trade::start(), &(with_own_sign_in() + cached));
    let south = gateway.server.bearer("south");
    let southern_sale = json!({ "name": SALE, "id": SOUTH_SALE });
    gateway
        .send("getObject", southern_sale.clone())
        .fails(403, "FORBIDDEN");
    assert_eq!(signers(&gateway), [MANAGER.0]);
    assert!(!south.call("getObject", southern_sale.clone()).is_error());
    assert_eq!(signers(&gateway), [AUDITOR.0]);
    let reader = gateway.server.bearer("reader");
    reader
        .post("/data/getObject", southern_sale)
        .fails(403, "FORBIDDEN");
    assert!(signers(&gateway).is_empty());

    let count = |response: Response| response.json()["value"].as_array().unwrap().len();
    for _ in 0..2 {
        assert_eq!(count(south.get("/sales")), 3);
        assert_eq!(count(gateway.north.get("/sales")), 2);
    }
    assert_eq!(gateway.base.take_requests().len(), 2);
    assert_eq!(comment(&gateway, "Свежее").status, 200);
    assert!(south.get("/sales").json().to_string().contains("Свежее"));
}

#[test]
fn the_operator_calls_as_a_user_and_undoes_as_the_author() {
    let gateway = Gateway::over(trade::start(), &with_own_sign_in());
    let arguments = json!({ "name": PARTNER, "id": SUPPLIER }).to_string();
    let nameless = gateway.server.run(&["call", "getObject", &arguments]);
    assert_eq!(nameless.status, 1);
    assert!(nameless.stderr.contains("`login`"), "{}", nameless.stderr);
    let named = gateway
        .server
        .run(&["call", "getObject", &arguments, "--as", "south"]);
    assert_eq!(named.json()["id"], SUPPLIER);
    assert_eq!(signers(&gateway), [AUDITOR.0]);

    assert_eq!(comment(&gateway, "Зря").status, 200);
    gateway.base.take_requests();
    assert_eq!(gateway.undo(&["--apply"]).len(), 1);
    assert_eq!(signers(&gateway), [MANAGER.0]);
    assert_eq!(
        gateway.base.get(SALES, DRAFT_SALE).unwrap()["Комментарий"],
        "Черновик"
    );
}

#[test]
fn functions_and_procedures_reach_the_http_services_of_the_base() {
    let base = trade::start();
    let services = format!(
        "sources:\n  services: {{ {CREDENTIALS} http: '{}/hs' }}",
        base.publication()
    );
    let export = |method| {
        format!(
            "{{ description: Tells the credit left., params: {{ partner: string }}, http: {{ method: {method}, path: /trade/credit }} }}"
        )
    };
    let map = map(ALL_OBJECTS)
        .replace("sources:", &services)
        .replace("WRITERS: {}", "WRITERS: { profiles: [export_functions] }");
    let map = format!(
        "{map}  functions: {{ Кредит: {} }}\n  procedures: {{ Проверить: {} }}\n",
        export("GET"),
        export("POST")
    );
    let gateway = Gateway::over(base, &map);
    let call =
        |tool, name| gateway.call(tool, json!({ "name": name, "args": { "partner": ALPHA } }));
    assert_eq!(call("callExportFunction", "Кредит")["limit"], 100_000);
    assert_eq!(call("callExportProcedure", "Проверить")["success"], true);
    assert_eq!(gateway.take_writes().len(), 1);
}

#[test]
fn no_answer_log_or_journal_has_the_password_or_the_address() {
    let base = trade::start();
    let url = base.url();
    let address = url.split('/').nth(2).unwrap();
    let mut texts = Vec::new();
    for password in [ADMINISTRATOR.1, "a-wrong-password"] {
        let server = project(&base, &map(ALL_OBJECTS))
            .env("ONEC_PASSWORD", password)
            .serve();
        let mut call = |tool: &str, arguments: Value| {
            texts.push(server.bearer("north").call(tool, arguments).0.to_string());
        };
        let sale = json!({ "name": SALE, "id": NORTH_SALE });
        call("getObject", sale.clone());
        call("getMetadata", json!({ "name": SALE }));
        call(
            "postObject",
            json!({ "name": PARTNER, "data": { "ИНН": "1" } }),
        );
        for fault in Fault::ALL {
            base.fail_and_stay_down(1, fault);
            call("getObject", sale.clone());
            base.restore();
        }
        call("getEventLog", json!({}));
        texts.push(json!(server.wait_for_journal(8)).to_string());
        texts.push(server.log());
        let header = User::new(ADMINISTRATOR.0, password).authorization();
        for text in &texts {
            for secret in [
                password,
                &header["Basic ".len()..],
                address,
                "standard.odata",
            ] {
                assert!(!text.contains(secret), "{secret}: {text}");
            }
        }
    }
}
