//! `import mcp --from`, with files as clients and people write them.

use serde_json::{Value, json};

use super::{Import, entry, reading};
use crate::servers::mock::MockServer;
use crate::support::Project;

fn script() -> Value {
    json!({ "tools": [reading("whoami")] })
}

#[test]
fn a_file_may_have_comments_trailing_commas_and_any_unicode_encoding() {
    let mock = MockServer::http(script());
    let text = format!(
        "// Мои\r\n{{ /* all */ \"servers\": {{ \"a\": {{ \"type\": \"http\", \"url\": \"{}\", }}, }}, }}",
        mock.url()
    );
    let marked = format!("\u{feff}{text}");
    let utf16 = Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [text.into_bytes(), marked.into_bytes(), utf16] {
        let project = Project::empty().with("mcp.json", bytes);
        assert_eq!(
            Import::run(project, &["--from", "mcp.json"]).codes(),
            ["a_whoami"]
        );
    }
}

#[test]
fn a_file_that_cannot_be_read_is_refused_with_the_cause_and_without_its_text() {
    for (text, cause) in [
        ("{\n\"mcpServers\": hunter2 }", "on line 2"),
        (
            r#"{ "mcpServers": {} }"#,
            "has no servers under `mcpServers`",
        ),
        ("", "has no servers"),
    ] {
        let project = Project::empty().with("mcp.json", text);
        let run = project.run(&["import", "mcp", "--from", "mcp.json"]);
        assert_eq!(run.status, 1);
        assert!(run.stderr.contains(cause), "{}", run.stderr);
        assert!(!run.stderr.contains("hunter"), "{}", run.stderr);
    }
}

#[test]
fn each_server_that_cannot_be_used_is_reported_and_the_others_stay() {
    let [good, off] = [(); 2].map(|()| MockServer::stdio(script()));
    let slow = MockServer::stdio(json!({ "hold": ["tools/list"] }));
    let old = MockServer::http(script());
    let mut disabled = entry(&off);
    disabled["disabled"] = true.into();
    let file = json!({ "mcpServers": {
        "gone": { "command": "./no-such-program" },
        "slow": entry(&slow),
        "off": disabled,
        "old": { "type": "sse", "url": old.url() },
        "unset": { "serverUrl": old.url(), "headers": { "Key": "${input:api-key}" } },
        "empty": {},
        "good": entry(&good),
    } });
    let project = Project::empty().with("mcp.json", file.to_string());
    let import = Import::run(project, &["--from", "mcp.json", "--timeout", "3s"]);
    assert_eq!(import.codes(), ["good_whoami"]);
    import.says(&format!("starting `good`: {}", good.command().join(" ")));
    import.says("skipped the server `old`: it uses the old SSE transport");
    import.says("skipped the server `slow`: it gave no list of tools in time");
    import.says("needs `API_KEY`, which is not set");
    import.says("the map lacks these servers: `gone`, `slow`, `off`, `old`, `unset`");
    assert_eq!([off.log(), old.log()].concat(), [Value::Null; 0]);
    assert_eq!(slow.running(), [0; 0]);
}

#[test]
fn only_the_chosen_servers_and_the_enabled_tools_are_imported() {
    let other = MockServer::stdio(script());
    let mock = MockServer::stdio(json!({ "tools": [reading("on"), reading("off")] }));
    let mut server = entry(&mock);
    server["disabledTools"] = json!(["off"]);
    let file = json!({ "mcpServers": { "a": server, "b": entry(&other) } });
    let project = Project::empty().with("mcp.json", file.to_string());
    let import = Import::run(project, &["--from", "mcp.json", "--server", "a"]);
    assert_eq!(import.codes(), ["a_on"]);
    import.has_no_drift();
    assert_eq!(other.started(), [0; 0]);
}

#[test]
fn references_and_paths_mean_the_same_wherever_the_map_is_saved() {
    let mock = MockServer::stdio(script());
    let with = |keys: Value| {
        let mut server = entry(&mock);
        let words = ["./data", "${workspaceFolder}/x", "${env:TEAM}"].map(Value::from);
        server["args"].as_array_mut().unwrap().extend(words);
        server
            .as_object_mut()
            .unwrap()
            .extend(keys.as_object().unwrap().clone());
        server
    };
    let file = json!({ "servers": { "a": with(json!({})), "b": with(json!({ "cwd": "data" })) } });
    let project = Project::empty()
        .with("work/.vscode/mcp.json", file.to_string())
        .with("work/data/file", "")
        .env("TEAM", "north");
    let work = project.path("work").display().to_string();
    let (_server, agent) = Import::run(project, &["--from", "work/.vscode/mcp.json"]).serve();
    let last_arguments =
        |answer: &Value| json!(answer["args"].as_array().unwrap().last_chunk::<3>());
    let [a, b] = ["a_whoami", "b_whoami"].map(|code| agent.call(code, json!({})).json());
    assert_eq!(
        last_arguments(&a),
        json!([format!("{work}/data"), format!("{work}/x"), "north"])
    );
    assert_eq!(
        last_arguments(&b),
        json!(["./data", format!("{work}/x"), "north"])
    );
    assert_eq!(b["cwd"], format!("{work}/data"));
}

#[test]
fn only_a_bare_word_gets_the_advice_to_make_it_absolute() {
    let mock = MockServer::stdio(script());
    let project = Project::empty().with("data/a", "").with("logs/a", "");
    let mut server = entry(&mock);
    let words = [json!("data"), json!(project.path("logs"))];
    server["args"].as_array_mut().unwrap().extend(words);
    let import = Import::of_file(project, json!({ "a": server }));
    import.says("if `data` is a path");
    assert_eq!(import.run.stderr.matches("make it absolute").count(), 1);
}
