//! Tests `routegate stdio`.

use std::fs::File;
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::long_calls::{STEPS, cancellation};
use super::sessions::{response_to, yes};
use super::{MAP, logged_writes, names, shop, with_meta};
use crate::support::{Project, ToolResult, eventually};

struct StdioClient {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl StdioClient {
    fn start(project: &Project) -> Self {
        let mut command = project.command(&["stdio", "--as", "anna"]);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(project.path("log")).unwrap());
        let mut process = command.spawn().unwrap();
        Self {
            lines: BufReader::new(process.stdout.take().unwrap()).lines(),
            process,
        }
    }

    fn send(&mut self, message: Value) {
        writeln!(self.process.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn receive(&mut self) -> Value {
        serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap()
    }

    fn ask(&mut self, message: Value) -> Value {
        self.send(message);
        self.receive()
    }

    /// Returns the result of `initialize`, for a client that shows forms.
    fn initialize(&mut self) -> Value {
        let params =
            json!({ "protocolVersion": "2025-11-25", "capabilities": { "elicitation": {} } });
        self.ask(request(0, "initialize", params))["result"].take()
    }

    fn cancel(&mut self, id: i64) {
        self.send(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } }));
    }
}

impl Drop for StdioClient {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn request(id: i64, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

#[test]
fn each_request_line_gets_a_response_before_the_exit() {
    let pretty = "  GET /pretty: { <<: *sales, mcp: { code: pretty, description: d, output: object }, respond: { file: pretty.json } }";
    let project = shop()
        .with(
            "routes.yaml",
            format!("{MAP}{pretty}\nlimits: {{ max_body: 1kB }}"),
        )
        .with("pretty.json", "{\r\n\"a\": 1\n}");
    let lines = [
        format!("\u{feff}{}\r", request(1, "initialize", json!({}))),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }).to_string(),
        String::new(),
        "not JSON".into(),
        "x".repeat(5000),
        request(2, "tools/call", json!({ "name": "countStock" })).to_string(),
        request(3, "tools/call", json!({ "name": "pretty" })).to_string(),
        request(4, "tools/call", with_meta(json!({ "name": "find_order" }))).to_string(),
    ];
    let run = project.run_with_input(&["stdio", "--as", "anna"], &lines.join("\n"));
    let mut responses: Vec<Value> = run
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    responses.sort_by_key(|response| (response["id"].as_i64(), response["error"]["code"].as_i64()));
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
    assert_eq!(responses.len(), 6, "{}{}", run.stdout, run.stderr);
    assert_eq!(responses[0]["error"]["code"], -32700);
    assert!(responses[1].to_string().contains("TOO_LARGE"));
    assert!(responses[3].to_string().contains("FORBIDDEN"));
    assert_eq!(responses[2]["result"]["protocolVersion"], "2025-06-18");
    assert_eq!(
        responses[4]["result"]["structuredContent"],
        json!({ "a": 1 })
    );
    assert_eq!(responses[5]["result"]["resultType"], "complete");
    assert!(
        project
            .journal(&["--user", "anna"])
            .iter()
            .any(|record| record["event"] == "find_order")
    );
}

#[test]
fn a_saved_map_takes_effect_at_once() {
    let project = shop();
    let mut client = StdioClient::start(&project);
    let listen = request(
        1,
        "subscriptions/listen",
        with_meta(json!({ "notifications": { "toolsListChanged": true } })),
    );
    assert_eq!(
        client.ask(listen)["method"],
        "notifications/subscriptions/acknowledged"
    );
    project.write(
        "routes.yaml",
        MAP.replace("read_only: false", "read_only: true"),
    );
    assert_eq!(
        client.receive()["method"],
        "notifications/tools/list_changed"
    );
    assert_eq!(
        names(&client.ask(request(2, "tools/list", json!({})))["result"]["tools"]),
        ["find_order"]
    );

    project.write("routes.yaml", MAP.replace("  anna:", "  anne:"));
    assert_eq!(client.receive()["id"], 1);
    let refused = client.ask(request(3, "tools/call", json!({ "name": "find_order" })));
    assert_eq!(refused["id"], 3);
    assert!(
        refused["error"]["message"]
            .as_str()
            .unwrap()
            .starts_with("FORBIDDEN")
    );
}

#[test]
fn a_slow_call_runs_in_parallel_and_can_be_cancelled() {
    let slow = "  POST /slow: { <<: *sales, mcp: { code: slow, description: d }, sql: { query: [\"INSERT INTO log VALUES ('slow')\",
      'WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n'] } }";
    let project = shop().with("routes.yaml", format!("{MAP}{slow}"));
    let mut client = StdioClient::start(&project);
    client.send(request(1, "tools/call", json!({ "name": "slow" })));
    assert_eq!(client.ask(request(2, "ping", json!({})))["id"], 2);
    project.wait_for_journal(1);
    client.cancel(1);
    eventually("the call to stop", || {
        project
            .journal(&[])
            .into_iter()
            .find(|record| record["outcome"] == "ABANDONED")
    });
    drop(client.process.stdin.take());
    assert!(client.lines.next().is_none());
    assert!(client.process.wait().unwrap().success());
    assert!(logged_writes(&project).is_empty());
}

#[test]
fn a_wrong_start_is_explained_only_on_stderr() {
    let project = shop().with("off.yaml", MAP.replace("enabled: true", "enabled: false"));
    for (flags, status, words) in [
        (&[][..], 2, "--as"),
        (&["--as", "ana"], 1, "did you mean `anna`"),
        (
            &["--as", "anna", "--toolset", "order"],
            1,
            "did you mean `orders`",
        ),
        (&["--as", "anna", "-c", "off.yaml"], 1, "`mcp.enabled`"),
    ] {
        let run = project.run(&[&["stdio"], flags].concat());
        assert_eq!(run.status, status, "{}", run.stderr);
        assert!(run.stdout.is_empty(), "{}", run.stderr);
        assert!(run.stderr.contains(words), "{}", run.stderr);
    }
}

fn cancel_order(id: i64) -> Value {
    let params = json!({ "name": "cancel_order", "arguments": { "id": id } });
    request(id, "tools/call", params)
}

#[test]
fn a_client_of_2025_is_asked_only_if_it_shows_forms() {
    let project = shop();
    let mut client = StdioClient::start(&project);
    client.ask(request(0, "initialize", json!({})));
    ToolResult(client.ask(cancel_order(1))["result"].take()).fails_with("cannot ask");

    client.initialize();
    let question = client.ask(cancel_order(2));
    assert_eq!(question["params"]["message"], "Cancel order 2?");
    assert_eq!(client.ask(response_to(&question, yes()))["id"], 2);
    assert_eq!(logged_writes(&project), ["cancelled 2"]);
}

#[test]
fn a_batch_can_answer_a_call_and_cancel_all_that_share_an_id() {
    let project = shop();
    let mut client = StdioClient::start(&project);
    client.initialize();
    let question = client.ask(cancel_order(2));
    assert_eq!(client.ask(json!([response_to(&question, yes())]))["id"], 2);

    client.ask(cancel_order(1));
    client.ask(cancel_order(1));
    client.send(json!([cancellation()]));
    eventually("both calls to be journalled", || {
        let records = project.journal(&[]);
        let abandoned = records.iter().filter(|it| it["outcome"] == "ABANDONED");
        (abandoned.count() == 2).then_some(())
    });
    assert_eq!(logged_writes(&project), ["cancelled 2"]);
}

#[test]
fn a_cancellation_or_the_end_of_input_closes_a_form() {
    let project = shop();
    let mut client = StdioClient::start(&project);
    client.initialize();
    let question = client.ask(cancel_order(1));
    client.cancel(1);
    assert_eq!(client.receive()["params"]["requestId"], question["id"]);
    client.send(response_to(&question, yes()));

    let question = client.ask(cancel_order(2));
    drop(client.process.stdin.take());
    assert_eq!(client.receive()["params"]["requestId"], question["id"]);
    ToolResult(client.receive()["result"].take()).fails_with("Nothing was run");
    assert!(client.process.wait().unwrap().success());
    assert_eq!(logged_writes(&project), [""; 0]);
}

#[test]
fn answers_and_cancellations_are_read_while_every_permit_is_taken() {
    // This accepts connections and never responds.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let source = format!(
        "sources:\n  silent: {{ http: 'http://{}' }}\n",
        silent.local_addr().unwrap()
    );
    let map = MAP.replace("sources:\n", &source)
        + "  GET /silent: { <<: *sales, mcp: { code: silent, description: d }, http: { source: silent, path: / } }";
    let project = shop().with("routes.yaml", map);
    let mut client = StdioClient::start(&project);
    client.initialize();
    let question = client.ask(cancel_order(1));
    for id in 100..164 {
        client.send(request(id, "tools/call", json!({ "name": "silent" })));
    }
    client.send(request(2, "ping", json!({})));
    assert_eq!(client.ask(response_to(&question, yes()))["id"], 1);
    client.cancel(100);
    assert_eq!(client.receive()["id"], 2);
}

#[test]
fn list_changes_are_sent_once_the_handshake_is_finished() {
    let project = shop();
    let mut client = StdioClient::start(&project);
    assert_eq!(
        client.initialize()["capabilities"]["tools"]["listChanged"],
        true
    );
    let reload = |map: &str| {
        let count = || project.read("log").matches("reloaded: ").count();
        let before = count();
        project.write("routes.yaml", map);
        eventually("the reload", || (count() > before).then_some(()));
    };
    reload(&MAP.replace("read_only: false", "read_only: true"));
    assert_eq!(client.ask(request(1, "ping", json!({})))["id"], 1);

    client.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
    assert_eq!(client.ask(request(2, "ping", json!({})))["id"], 2);
    // The notifications outlast a time without access.
    reload(&MAP.replace("  anna:", "  anne:"));
    reload(MAP);
    assert_eq!(
        client.receive()["method"],
        "notifications/tools/list_changed"
    );
}

#[test]
fn progress_comes_before_the_result() {
    let project = shop().with("routes.yaml", format!("{MAP}{STEPS}"));
    let mut client = StdioClient::start(&project);
    let params = json!({ "name": "steps", "_meta": { "progressToken": "t" } });
    client.send(request(1, "tools/call", params));
    for done in 0..=2 {
        assert_eq!(client.receive()["params"]["progress"], done);
    }
    assert_eq!(client.receive()["id"], 1);
}
