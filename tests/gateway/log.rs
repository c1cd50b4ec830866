//! Tests the server's request log.

use serde_json::json;

use crate::support::{NOTES, serve_routes};

const ROUTES: &str = "
  GET /paths/{key}:
    <<: *tool
    mcp: { code: path, description: Path }
    params: { key: { secret: true } }
    sql: { query: \"SELECT json_extract('{}', :key)\" }";

#[test]
fn each_request_is_logged_on_one_line() {
    let (server, agent) = serve_routes(NOTES, ROUTES);
    agent.call("path", json!({ "key": "$" }));
    agent.call("orders_list", json!({}));
    server.anonymous().get("/paths/$");
    server.wait_for_log("UNAUTHORIZED");
    let log = server.log();
    let requests = log
        .lines()
        .filter_map(|line| line.split_once(" caller=")?.1.rsplit_once(" time="));
    let (lines, times): (Vec<_>, Vec<_>) = requests.unzip();
    let expected = [
        "agent route=\"GET /paths/{key}\" rpc=tools/call tool=path outcome=ok",
        "agent route=\"GET /mcp/orders\" rpc=tools/call tool=orders_list outcome=FORBIDDEN",
        "- route=\"GET /paths/{key}\" outcome=UNAUTHORIZED",
    ];
    assert_eq!(lines, expected);
    assert!(
        times
            .iter()
            .all(|time| time.strip_suffix("ms").unwrap().parse::<f64>().is_ok())
    );
}

#[test]
fn a_callers_input_cannot_leak_into_the_log_or_forge_a_line() {
    let (server, agent) = serve_routes(NOTES, ROUTES);
    agent.get("/paths/hunter2").fails(500, "INTERNAL");
    agent.send("POST", "/paths/hunter2", "");
    agent.get("/path/hunter2?key=hunter2");
    server.bearer("hunter2").get("/up");
    server.basic("hunter2", "hunter2").get("/up");
    agent.rpc("tools/call", json!({ "name": "x\ncaller=root outcome=ok" }));
    assert!(
        server
            .wait_for_log("UNKNOWN_TOOL")
            .contains(r#"tool="x\ncaller=root outcome=ok""#)
    );
    assert!(server.wait_for_log("outcome=INTERNAL").contains("***"));
    assert!(!server.log().contains("hunter2"), "{}", server.log());
}
