//! Tests toolsets and search mode.

use serde_json::{Value, json};

use super::{DATA, MAP, error_code, names, result, shop};
use crate::support::{Client, Project, Response, ToolResult, input_path};

fn rpc_at(client: &Client, query: &str, method: &str, params: Value) -> Response {
    client.post(
        &format!("/mcp?{query}"),
        json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }),
    )
}

fn call(client: &Client, query: &str, name: &str, arguments: Value) -> ToolResult {
    ToolResult(result(rpc_at(
        client,
        query,
        "tools/call",
        json!({ "name": name, "arguments": arguments }),
    )))
}

#[test]
fn a_toolset_narrows_the_tools_and_grants_no_right() {
    let server = shop().serve();
    let anna = server.bearer("anna");
    let boris = server.bearer("boris");
    let orders = "toolset=orders";
    assert_eq!(
        names(&result(rpc_at(&anna, orders, "tools/list", json!({})))["tools"]),
        ["find_order", "cancel_order"]
    );
    assert_eq!(
        result(rpc_at(&anna, orders, "prompts/list", json!({})))["prompts"],
        json!([])
    );
    call(&anna, orders, "find_order", json!({})).json();
    result(rpc_at(
        &anna,
        orders,
        "resources/read",
        json!({ "uri": "shop://orders/1" }),
    ));
    let letter = json!({ "type": "ref/prompt", "name": "letter" });
    for (method, params) in [
        ("tools/call", json!({ "name": "refund" })),
        (
            "prompts/get",
            json!({ "name": "letter", "arguments": { "customer": "A" } }),
        ),
        ("resources/read", json!({ "uri": "shop://условия" })),
        (
            "completion/complete",
            json!({ "ref": letter, "argument": { "name": "tone", "value": "" } }),
        ),
    ] {
        assert!([-32602, -32002].contains(&error_code(rpc_at(
            &anna,
            orders,
            method,
            params.clone()
        ))));
        result(anna.rpc(method, params));
    }
    assert_eq!(
        result(rpc_at(&boris, orders, "tools/list", json!({})))["tools"],
        json!([])
    );
    call(&boris, orders, "find_order", json!({})).fails_with("FORBIDDEN");

    rpc_at(&anna, "toolset=order", "ping", json!({})).fails(404, "NOT_FOUND");
    rpc_at(&server.anonymous(), "toolset=order", "ping", json!({})).fails(401, "UNAUTHORIZED");
    for bad_query in [
        "toolsets=orders",
        "toolset=orders&toolset=orders",
        "search=maybe",
    ] {
        rpc_at(&anna, bad_query, "ping", json!({})).fails(400, "INVALID_ARGUMENT");
    }
    let listed = server
        .run(&["tools", "--as", "anna", "--toolset", "orders", "--json"])
        .json();
    assert_eq!(
        listed,
        result(rpc_at(&anna, orders, "tools/list", json!({})))
    );
}

#[test]
fn search_mode_reaches_only_the_callers_tools() {
    let server = shop()
        .with(
            "routes.yaml",
            MAP.replace("read_only: false", "read_only: false\n  search: true"),
        )
        .serve();
    let anna = server.bearer("anna");
    let boris = server.bearer("boris");
    assert_eq!(
        anna.tool_names(),
        [
            "search_tools",
            "describe_tool",
            "call_read_tool",
            "call_write_tool"
        ]
    );
    assert_eq!(
        boris.tool_names(),
        ["search_tools", "describe_tool", "call_read_tool"]
    );
    let find = |client: &Client, query: &str, text: &str| {
        call(client, query, "search_tools", json!({ "query": text })).json()["tools"].take()
    };
    assert_eq!(
        find(&anna, "", "cancelling orders")[0],
        json!({ "name": "cancel_order", "description": "Cancels an order", "call_with": "call_write_tool" })
    );
    for request in ["остаток товара", "stock"] {
        assert_eq!(names(&find(&boris, "", request)), ["countStock"]);
        assert_eq!(find(&anna, "", request), json!([]));
    }
    assert_eq!(find(&anna, "toolset=orders", "money"), json!([]));
    assert_eq!(find(&anna, "", "letter terms"), json!([]));

    let plain = result(rpc_at(&anna, "search=false", "tools/list", json!({})));
    assert_eq!(
        anna.call("describe_tool", json!({ "name": "find_order" }))
            .json(),
        plain["tools"][0]
    );
    for arguments in [json!({ "text": "Mill" }), json!(r#"{"text":"Mill"}"#)] {
        let found = anna.call(
            "call_read_tool",
            json!({ "name": "find_order", "arguments": arguments }),
        );
        assert_eq!(
            found.json()["rows"],
            json!([{ "id": 20, "customer": "Mill Inn" }])
        );
    }
    for tool in ["describe_tool", "call_read_tool", "call_write_tool"] {
        let refusal = |name: &str| {
            boris
                .call(tool, json!({ "name": name }))
                .text()
                .replace(name, "?")
        };
        assert_eq!(
            [refusal("find_order"), refusal("refund"), refusal("letter")],
            [(); 3].map(|()| refusal("nothing"))
        );
        call(&anna, "toolset=orders", tool, json!({ "name": "refund" })).fails_with("NOT_FOUND");
    }
    anna.call("search_tools", json!({})).fails_with("query");
    anna.call("search_tools", json!({ "query": "order", "limit": 0 }))
        .fails_with("limit");
    anna.call(
        "call_read_tool",
        json!({ "name": "find_order", "text": "Mill" }),
    )
    .fails_with("text");
    assert_eq!(
        error_code(rpc_at(
            &anna,
            "search=false",
            "tools/call",
            json!({ "name": "search_tools" })
        )),
        -32602
    );
}

#[test]
fn the_search_tools_check_arguments_as_a_route_does() {
    let server = shop().serve();
    let anna = server.bearer("anna");
    let search = |arguments| call(&anna, "search=true", "search_tools", arguments);
    let near_misses = json!({ "query": "order", "limit": "1", "name": null });
    assert_eq!(
        search(near_misses).json()["tools"]
            .as_array()
            .unwrap()
            .len(),
        1
    );

    let refused = search(json!({ "qurey": "order", "limit": 0 }));
    refused.fails_with("INVALID_ARGUMENT");
    for name in ["qurey", "query", "limit"] {
        assert!(refused.text().contains(name), "{}", refused.text());
    }
}

#[test]
fn an_ignored_name_does_not_drop_the_target_tools_arguments() {
    let map = MAP.replace("builtin_tools: false", "ignore_arguments: [arguments]");
    let server = Project::new(&map).with("data.sql", DATA).serve();
    let anna = server.bearer("anna");
    let arguments = json!({ "name": "find_order", "arguments": { "text": "Mill" } });
    assert_eq!(
        call(&anna, "search=true", "call_read_tool", arguments).json()["rows"],
        json!([{ "id": 20, "customer": "Mill Inn" }])
    );
}

#[test]
fn a_limit_can_be_any_json_text_of_a_number_or_of_null() {
    let server = shop().serve();
    let anna = server.bearer("anna");
    for (limit, count) in [("1.0000000000000000000001", 1), (" null ", 2)] {
        let arguments = json!({ "query": "order", "limit": limit });
        let found = call(&anna, "search=true", "search_tools", arguments).json();
        assert_eq!(names(&found["tools"]).len(), count, "{limit}");
    }
}

#[test]
fn the_target_tool_refuses_and_journals_its_own_unusable_arguments() {
    let server = shop().serve();
    let anna = server.bearer("anna");
    for text in ["", "null", r#"{"text":123456789012345678901234567890}"#] {
        let arguments = json!({ "name": "find_order", "arguments": text });
        call(&anna, "search=true", "call_read_tool", arguments).fails_with("INVALID_ARGUMENT");
    }
    for record in server.wait_for_journal(3) {
        assert_eq!(record["event"], "find_order");
    }
}

#[test]
fn arguments_that_are_encoded_twice_stay_out_of_the_journal() {
    let ignoring = MAP.replace("builtin_tools: false", "ignore_arguments: [arguments]");
    for map in [MAP, &ignoring] {
        let server = Project::new(map).with("data.sql", DATA).serve();
        let anna = server.bearer("anna");
        let twice = json!(r#"{"text":"hunter2"}"#).to_string();
        let arguments = json!({ "name": "find_order", "arguments": twice });
        call(&anna, "search=true", "call_read_tool", arguments).fails_with("INVALID_ARGUMENT");
        let record = server.wait_for_journal(1)[0].to_string();
        assert!(!record.contains("hunter2"), "{record}");
    }
}

#[test]
#[ignore = "needs the description in INPUTS_DIR"]
fn search_ranks_the_right_discord_tool_in_the_first_five() {
    let project = Project::empty().env("AGENT_TOKEN", "agent");
    let map = project
        .run(&[
            "import",
            "openapi",
            input_path("data/discord.openapi.json").to_str().unwrap(),
        ])
        .stdout;
    let server = project
        .with(
            "routes.yaml",
            map.replace("read_only: true", "read_only: false"),
        )
        .serve();
    let first_five = |request| {
        call(
            &server.bearer("agent"),
            "search=true",
            "search_tools",
            json!({ "query": request, "limit": 5 }),
        )
        .json()
    };
    for (labelled, minimum) in [
        (include_str!("../../search/discord.tsv"), 27),
        (include_str!("../../search/discord_held_out.tsv"), 27),
    ] {
        let requests = labelled.lines().filter_map(|line| line.split_once('\t'));
        let (found, missed): (Vec<_>, Vec<_>) = requests
            .partition(|(request, tool)| names(&first_five(*request)["tools"]).contains(tool));
        println!("found {}, missed {missed:?}", found.len());
        assert!(found.len() >= minimum, "{missed:#?}");
    }
}
