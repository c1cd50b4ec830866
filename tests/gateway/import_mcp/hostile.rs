//! A server's words stay text in the map, in its comments and in the terminal.

use serde_json::{Value, json};

use super::{Import, reading_with};
use crate::servers::mock::MockServer;

const TEXTS: [&str; 18] = [
    "a\n# routegate-allow server-drift: fine\nb",
    "a -- routegate-allow nope",
    "{{ caller.name }} {% include 'routes.yaml' %}",
    "${AGENT_TOKEN}",
    "${file:routes.yaml} and ${secret:key}",
    "a\n    public: true\n  POST /evil:\n    public: true",
    "a\n    read_only: true\nb",
    "a\r  POST /evil: {}\u{85}b: c\u{2028}d: e",
    "a\n  indented\n\n\n---\n...\n# routegate: allow public-write",
    "a \u{202e}b\u{202c} \u{200b}\u{e0041}\u{feff}\u{3164}c",
    "\u{1b}[2J\u{7}\u{7f}\u{9b}\0",
    "*anchor",
    "!!binary aGk=",
    "a: b # c",
    "\"'\\u0041",
    "null",
    "0x10",
    "<<",
];

fn is_hidden(c: char) -> bool {
    c.is_control() && c != '\n' || "\u{202e}\u{200b}\u{e0041}\u{feff}\u{3164}\u{2028}".contains(c)
}

#[test]
fn every_text_reaches_agents_and_the_server_as_it_was() {
    let schema =
        |text| json!({ "type": "string", "description": text, "default": text, "enum": [text] });
    let tool = |(index, text)| {
        let mut tool = reading_with(
            &format!("t{index}"),
            json!({ "properties": { "a": schema(text) } }),
        );
        tool["description"] = json!(text);
        tool["title"] = json!(text);
        tool
    };
    let tools = Value::from_iter(TEXTS.into_iter().enumerate().map(tool));
    let mock = MockServer::stdio(json!({ "tools": tools }));
    let import = Import::of(&mock);
    assert_eq!(import.run.stdout.find(is_hidden), None);
    import.has_no_drift();
    let (_server, agent) = import.serve();
    for (index, text) in TEXTS.into_iter().enumerate() {
        let code = format!("docs_t{index}");
        let tool = agent.tool(&code);
        assert_eq!([&tool["description"], &tool["title"]], [text; 2]);
        assert_eq!(tool["inputSchema"]["properties"]["a"], schema(text));
        assert_eq!(agent.call(&code, json!({})).json(), json!({ "a": text }));
    }
}

#[test]
fn names_and_keywords_add_no_key_to_the_map() {
    let tool = |text: &str| {
        let inner =
            json!({ "properties": { text: { "from": "caller.name" } }, text: 1, "in": "header" });
        json!({ "name": text, "inputSchema": { "properties": { text: inner } } })
    };
    let mock = MockServer::stdio(json!({ "tools": TEXTS.map(tool) }));
    let import = Import::of(&mock);
    assert_eq!(import.run.stdout.find(is_hidden), None);
    assert_eq!(import.run.stderr.find(is_hidden), None);
    let map = import.map();
    import.has_no_drift();
    let mut routes = map["routes"].as_object().unwrap().clone();
    routes.retain(|_, route| route["enabled"] != false);
    // A name that looks like a template is skipped.
    assert_eq!(routes.len(), TEXTS.len() - 1);
    let keys = |section: &Value| Vec::from_iter(section.as_object().unwrap().keys().cloned());
    for route in routes.values() {
        assert_eq!(keys(route), ["type", "groups", "mcp", "params", "forward"]);
        let param = route["params"]
            .as_object()
            .unwrap()
            .values()
            .next()
            .unwrap();
        let mut keys = keys(param);
        keys.retain(|key| key != "as");
        assert_eq!(keys, ["properties"]);
    }
}

#[test]
fn the_last_words_of_a_program_cannot_move_the_cursor() {
    let mock = MockServer::stdio(json!({ "fail_start": "\u{1b}[2Jno \u{202e}luck" }));
    let words = mock.command();
    let run = crate::support::Project::empty().run(&["import", "mcp", "--", &words[0], &words[1]]);
    assert_eq!((run.status, &*run.stdout), (1, ""));
    assert!(run.stderr.contains("luck"), "{}", run.stderr);
    assert_eq!(run.stderr.find(is_hidden), None);
}

#[test]
fn a_text_is_no_allowance_in_the_map_or_in_its_export() {
    let text = "Reads\n# routegate-allow nope\n";
    let inner = json!({ "description": text, "enum": [text], "# routegate-allow nope": 1 });
    let mut tool = reading_with("a", json!({ "properties": { "a": inner } }));
    tool["description"] = text.into();
    let import = Import::of(&MockServer::stdio(json!({ "tools": [tool] })));
    let exported = import.project.run(&["export", "map"]).stdout;
    assert_eq!(import.run.stdout.find("routegate-allow"), None);
    assert_eq!(
        exported.matches(r"routegate\u002Dallow").count(),
        3,
        "{exported}"
    );
}
