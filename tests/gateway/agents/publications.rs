//! Tests resources, prompts and completion.

use serde_json::{Value, json};

use super::{MAP, error_code, modern_rpc, names, result, shop};
use crate::support::Client;

fn read(client: &Client, uri: &str) -> Value {
    result(client.rpc("resources/read", json!({ "uri": uri })))["contents"].take()
}

fn complete(client: &Client, reference: Value, name: &str, value: &str) -> Value {
    let params = json!({ "ref": reference, "argument": { "name": name, "value": value } });
    result(client.rpc("completion/complete", params))["completion"].take()
}

#[test]
fn each_list_has_its_own_kind_within_the_callers_rights() {
    let server = shop().serve();
    let anna = server.bearer("anna");
    let boris = server.bearer("boris");
    let list = |client: &Client, method: &str, key: &str| {
        result(client.rpc(method, json!({})))[key].take()
    };
    assert_eq!(anna.tool_names(), ["find_order", "cancel_order", "refund"]);
    assert_eq!(
        list(&boris, "resources/list", "resources"),
        json!([{ "name": "terms", "title": "Terms", "description": "The terms of sale", "uri": "shop://условия", "mimeType": "text/plain" }])
    );
    assert_eq!(
        names(&list(
            &anna,
            "resources/templates/list",
            "resourceTemplates"
        )),
        ["order", "file"]
    );
    assert_eq!(
        list(&boris, "resources/templates/list", "resourceTemplates"),
        json!([])
    );
    assert_eq!(
        list(&anna, "prompts/list", "prompts")[0]["arguments"][0],
        json!({ "name": "customer", "required": true, "description": "Who it is to" })
    );
    let fixed = json!({ "listChanged": false });
    assert_eq!(
        result(anna.rpc("initialize", json!({})))["capabilities"],
        json!({ "tools": fixed, "resources": fixed, "prompts": fixed, "completions": {} })
    );
    assert_eq!(
        error_code(anna.rpc("tools/call", json!({ "name": "terms" }))),
        -32602
    );
    assert_eq!(
        error_code(anna.rpc("prompts/get", json!({ "name": "find_order" }))),
        -32602
    );
}

#[test]
fn a_resource_is_read_by_its_uri_through_the_pipeline() {
    let server = shop().serve();
    let anna = server.bearer("anna");
    assert_eq!(
        read(&anna, "shop://orders/1"),
        json!([{ "uri": "shop://orders/1", "mimeType": "application/json", "text": anna.get("/orders/1").text }])
    );
    assert_eq!(server.wait_for_journal(2)[0]["event"], "order");
    for uri in [
        "shop://условия",
        "shop://%D1%83%D1%81%D0%BB%D0%BE%D0%B2%D0%B8%D1%8F",
    ] {
        assert_eq!(read(&anna, uri)[0]["text"], "Pay in 30 days");
    }
    assert_eq!(
        read(&anna, "shop://files/a%20b/c.txt?page=2")[0]["text"],
        r#"{"path":"a b/c.txt","page":2}"#
    );

    for uri in [
        "shop://orders/2",
        "shop://orders",
        "shop://orders/1/x",
        "shop://orders/2?region=US",
        "shop://files/%FF",
        "",
    ] {
        let error = &anna.rpc("resources/read", json!({ "uri": uri })).json()["error"];
        assert_eq!(error["code"], json!(-32002));
        assert_eq!(error["data"], json!({ "uri": uri }));
    }
    assert_eq!(
        error_code(modern_rpc(
            &anna,
            "resources/read",
            json!({ "uri": "shop://orders/2" })
        )),
        -32602
    );
    assert_eq!(
        result(modern_rpc(
            &anna,
            "resources/read",
            json!({ "uri": "shop://orders/1" })
        ))["cacheScope"],
        "private"
    );
    assert!(
        anna.rpc("resources/read", json!({ "uri": "shop://orders/x" }))
            .text
            .contains("INVALID_ARGUMENT")
    );
    let refused = server
        .bearer("boris")
        .rpc("resources/read", json!({ "uri": "shop://orders/1" }));
    assert!(refused.text.contains("FORBIDDEN"));
    assert_eq!(error_code(refused), -32602);

    server
        .database()
        .execute_batch("DROP TABLE orders")
        .unwrap();
    assert_eq!(
        error_code(anna.rpc("resources/read", json!({ "uri": "shop://orders/1" }))),
        -32603
    );
}

#[test]
fn a_prompt_takes_texts_and_returns_messages() {
    let server = shop().serve();
    let get = |arguments| {
        server.bearer("anna").rpc(
            "prompts/get",
            json!({ "name": "letter", "arguments": arguments }),
        )
    };
    let message = |role, text| json!({ "role": role, "content": { "type": "text", "text": text } });
    assert_eq!(
        result(get(json!({ "customer": "\"]}", "lines": "5", "tone": "" }))),
        json!({
            "description": "A letter to a customer",
            "messages": [message("user", "Write a warm letter to \"]} in 5 lines"), message("assistant", "Dear")],
        })
    );
    assert_eq!(
        [
            json!({}),
            json!({ "customer": "A", "tone": "rude" }),
            json!([])
        ]
        .map(get)
        .map(error_code),
        [-32602; 3]
    );
}

#[test]
fn completion_suggests_only_what_the_caller_could_read() {
    let server = shop().serve();
    let [anna, carl, boris] = ["anna", "carl", "boris"].map(|name| server.bearer(name));
    let letter = || json!({ "type": "ref/prompt", "name": "letter" });
    let order = || json!({ "type": "ref/resource", "uri": "shop://orders/{id}" });
    assert_eq!(
        complete(&boris, letter(), "tone", "f"),
        json!({ "values": ["Formal", "firm"], "hasMore": false, "total": 2 })
    );
    let customers = [&anna, &carl, &boris]
        .map(|client| complete(client, letter(), "customer", "H")["values"].take());
    assert_eq!(
        customers,
        [json!(["Harbour Cafe"]), json!(["Hill Bakery"]), json!([])]
    );
    assert_eq!(
        complete(&anna, order(), "id", "1")["values"],
        json!(["1", "12"])
    );
    assert_eq!(
        complete(&anna, letter(), "nothing", "")["values"],
        json!([])
    );

    let forged = json!({ "ref": order(), "argument": { "name": "id", "value": "2" }, "context": { "arguments": { "region": "US" } } });
    assert_eq!(
        result(anna.rpc("completion/complete", forged.clone()))["completion"]["values"],
        json!(["20"])
    );
    assert_eq!(error_code(boris.rpc("completion/complete", forged)), -32602);
    assert_eq!(
        error_code(anna.rpc("completion/complete", json!({ "ref": letter() }))),
        -32602
    );

    let many = "WITH n(i) AS (SELECT 100 UNION SELECT i + 1 FROM n WHERE i < 299) INSERT INTO orders SELECT i, 'A', 'EU' FROM n";
    server.database().execute_batch(many).unwrap();
    let completion = complete(&anna, order(), "id", "");
    assert_eq!(completion["values"].as_array().unwrap().len(), 100);
    assert_eq!(completion["hasMore"], json!(true));
    assert_eq!(
        complete(&anna, order(), "id", "299")["values"],
        json!(["299"])
    );
}

#[test]
fn completion_passes_no_secret_argument_to_another_route() {
    let map = MAP
        .replace(
            "tone: { enum: [warm, Formal, firm], default: warm }",
            "text: { type: string, secret: true }",
        )
        .replace(", argument: text", "");
    let server = shop().with("routes.yaml", map).serve();
    let letter = json!({ "type": "ref/prompt", "name": "letter" });
    let params = json!({ "ref": letter, "argument": { "name": "customer", "value": "" }, "context": { "arguments": { "text": "hush" } } });
    result(server.bearer("anna").rpc("completion/complete", params));
    assert!(!server.wait_for_journal(1)[0].to_string().contains("hush"));
}

#[test]
fn diff_reports_changes_to_publications() {
    let assert_finds = |from: &str, to: &str, level: &str, words: &str| {
        let project = shop().with("new.yaml", MAP.replace(from, to));
        let run = project.run(&["diff", "routes.yaml", "new.yaml", "--fail-on", level]);
        assert_eq!(run.status, 1, "{}{}", run.stdout, run.stderr);
        assert!(run.stdout.contains(words), "{}{}", run.stdout, run.stderr);
    };
    assert_finds(
        ", confirm: \"Cancel order {{ args.id }}?\"",
        "",
        "widened",
        "no person confirms it",
    );
    assert_finds(
        "ask: [amount, reason]",
        "ask: [reason]",
        "widened",
        "the agent now gives `amount`",
    );
    assert_finds(
        "code: countStock",
        "code: countStock, confirm: Sure",
        "breaking",
        "cannot confirm it",
    );
    assert_finds(
        "shop://orders/{id}",
        "shop://o/{id}",
        "breaking",
        "its URI is now",
    );
    assert_finds(
        "\"*_order\", order",
        "order",
        "breaking",
        "no longer has `find_order`",
    );
    assert_finds(
        "kind: resource, uri: \"shop://условия\", ",
        "",
        "widened",
        "tool terms",
    );
}
