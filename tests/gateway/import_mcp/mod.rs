//! `routegate import mcp`.

mod client_files;
mod drift;
mod guide;
mod hostile;
mod names;
mod real_servers;
mod schemas;
mod secrets;

use serde_json::{Value, json};

use crate::servers::mock::MockServer;
use crate::support::{Client, Project, Run, Server};

/// An import's result. Its map is the project's `routes.yaml`.
struct Import {
    project: Project,
    run: Run,
}

impl Import {
    #[track_caller]
    fn run(project: Project, arguments: &[&str]) -> Self {
        let run = project.run(&[&["import", "mcp"], arguments].concat());
        assert_eq!(run.status, 0, "{}", run.stderr);
        project.write("routes.yaml", &run.stdout);
        let mut errors = project.diagnostics();
        errors.retain(|diagnostic| diagnostic["severity"] == "error");
        assert_eq!(errors, [Value::Null; 0]);
        Self { project, run }
    }

    /// Imports a server under the name `docs`.
    #[track_caller]
    fn of(mock: &MockServer) -> Self {
        let address = match mock.http {
            Some(_) => vec![mock.url()],
            None => [vec!["--".into()], mock.command()].concat(),
        };
        let address = Vec::from_iter(address.iter().map(String::as_str));
        Self::run(
            Project::empty(),
            &[&["--name", "docs"], &address[..]].concat(),
        )
    }

    #[track_caller]
    fn of_file(project: Project, servers: Value) -> Self {
        let file = json!({ "mcpServers": servers }).to_string();
        Self::run(
            project.with("client.json", file),
            &["--from", "client.json"],
        )
    }

    fn map(&self) -> Value {
        serde_yaml::from_str(&self.run.stdout).unwrap()
    }

    fn codes(&self) -> Vec<String> {
        let map = self.map();
        let routes = map["routes"].as_object().unwrap().values();
        routes
            .filter_map(|route| Some(route["mcp"]["code"].as_str()?.into()))
            .collect()
    }

    #[track_caller]
    fn says(&self, text: &str) {
        assert!(self.run.stderr.contains(text), "{}", self.run.stderr);
    }

    /// Checks that `lint --connect` finds nothing that `lint` does not.
    #[track_caller]
    fn has_no_drift(&self) {
        let connected = self.project.run(&["lint", "--connect", "--format", "json"]);
        assert_eq!(
            connected.json()["diagnostics"],
            json!(self.project.diagnostics())
        );
    }

    fn serve(self) -> (Server, Client) {
        let server = self.project.env("AGENT_TOKEN", "agent").serve();
        let agent = server.bearer("agent");
        (server, agent)
    }
}

fn reading(name: &str) -> Value {
    reading_with(name, json!({ "type": "object" }))
}

fn reading_with(name: &str, input: Value) -> Value {
    json!({ "name": name, "inputSchema": input, "annotations": { "readOnlyHint": true } })
}

/// Returns a client's entry for a mock that is started as a program.
fn entry(mock: &MockServer) -> Value {
    let words = mock.command();
    json!({ "command": words[0], "args": words[1..] })
}

fn shop() -> Value {
    let text = json!({ "type": "object", "properties": { "text": { "type": "string" } } });
    let hints = json!({ "destructiveHint": true, "idempotentHint": false });
    json!({
        "page_size": 1,
        "tools": [
            reading_with("find", text.clone()),
            { "name": "erase", "title": "Erase", "description": "Erases a page.\nFor good.",
              "inputSchema": text, "outputSchema": text, "annotations": hints },
        ],
        "prompts": [{ "name": "review", "arguments": [{ "name": "the page", "required": true }] }],
        "resources": [{ "name": "terms", "uri": "docs://terms" }],
        "resourceTemplates": [{ "name": "page", "uriTemplate": "docs://pages/{+path}{?lang}" }],
    })
}

#[test]
fn every_page_of_every_list_is_imported_over_each_transport() {
    for mock in MockServer::of_every_kind(shop()) {
        let import = Import::of(&mock);
        let map = import.map();
        assert_eq!(
            Vec::from_iter(map["routes"].as_object().unwrap().keys()),
            [
                "POST /docs/find",
                "POST /docs/erase",
                "GET /docs/resources/terms",
                "GET /docs/resources/page",
                "GET /docs/prompts/review"
            ]
        );
        assert_eq!(mock.running(), [0; 0]);
        import.has_no_drift();
    }
}

#[test]
fn the_same_server_gives_the_same_bytes() {
    let mock = MockServer::stdio(shop());
    assert_eq!(Import::of(&mock).run.stdout, Import::of(&mock).run.stdout);
}

#[test]
fn only_a_tool_with_the_hint_can_be_called_and_the_reviewer_is_told() {
    let mock = MockServer::stdio(shop());
    let import = Import::of(&mock);
    import.says("only on their server's word: 1.");
    let comment = "read_only: true # only the server's word";
    assert_eq!(import.run.stdout.matches(comment).count(), 1);
    let (server, agent) = import.serve();
    assert_eq!(agent.tool_names(), ["docs_find"]);
    assert_eq!(agent.post("/docs/erase", json!({})).status, 403);
    assert_eq!(server.anonymous().post("/docs/find", json!({})).status, 401);
    assert_eq!(mock.calls(), [Value::Null; 0]);
}

#[test]
fn a_tool_keeps_its_words_its_hints_and_its_output() {
    let import = Import::of(&MockServer::stdio(shop()));
    let map = import
        .run
        .stdout
        .replace("read_only: true # false", "read_only: false #");
    import.project.write("routes.yaml", map);
    let (_server, agent) = import.serve();
    let mut expected = shop()["tools"][1].clone();
    expected["name"] = "docs_erase".into();
    expected["annotations"]["readOnlyHint"] = false.into();
    assert_eq!(agent.tool("docs_erase"), expected);
}

#[test]
fn imported_resources_and_prompts_reach_their_server() {
    let mock = MockServer::stdio(shop());
    let (_server, agent) = Import::of(&mock).serve();
    let uri = "docs://pages/a/b?lang=en";
    let page = agent.rpc("resources/read", json!({ "uri": uri })).json();
    assert_eq!(page["result"]["contents"][0]["text"], uri);
    let review = json!({ "name": "docs_review", "arguments": { "the_page": "a" } });
    assert_eq!(
        agent.rpc("prompts/get", review).json()["result"]["messages"][0]["content"]["text"],
        r#"{"the page":"a"}"#
    );
}

#[test]
fn a_list_of_prompts_that_fails_does_not_lose_the_tools() {
    let mut script = shop();
    script["errors"] = json!({ "prompts/list": { "code": -32603, "message": "Broken" } });
    let import = Import::of(&MockServer::stdio(script));
    import.says("its `prompts` are left out");
    assert_eq!(import.codes().len(), 4);
}
