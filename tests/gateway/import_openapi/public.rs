//! Tests every operation of three public descriptions.

use std::fs;

use serde_json::json;

use super::checker::RequestChecker;
use super::generate::Generator;
use super::serve_imported;
use crate::support::{Mock, Project, input_path, probe_with_official_clients};

const MAX_TOOL_BYTES: usize = 24 << 10;

fn check(file: &str, operations: usize, plain_tool: &str) {
    let text = fs::read_to_string(input_path(file)).unwrap();
    let checker = RequestChecker::new(&text);
    let mock = Mock::always_ok();
    let (server, agent, stderr) = serve_imported(Project::empty().with("api.yaml", &text), &mock);
    let tools = agent.tools();
    assert_eq!(checker.operations().len(), operations);
    assert_eq!(tools.len(), operations, "{stderr}");

    let mut generator = Generator::new();
    for operation in checker.operations() {
        let tool = tools
            .iter()
            .find(|tool| tool["name"] == operation.id)
            .unwrap();
        assert!(tool.to_string().len() < MAX_TOOL_BYTES, "{}", operation.id);
        assert!(!tool.to_string().contains("$ref"), "{}", operation.id);
        for fullness in [0, 2, 4] {
            generator.fullness = fullness;
            let arguments = generator.valid(&tool["inputSchema"]);
            let response = agent.call(&operation.id, arguments.clone());
            assert!(
                !response.is_error(),
                "{} {arguments}: {}",
                operation.id,
                response.text()
            );
            checker.check(&operation, &mock.take_one());
        }
    }
    probe_with_official_clients(&server, "agent", plain_tool, &json!({}), tools.len());
}

#[test]
#[ignore = "needs the description in INPUTS_DIR, and the official MCP clients"]
fn every_petstore_tool_sends_a_valid_request() {
    check("data/petstore.openapi.yaml", 19, "getInventory");
}

#[test]
#[ignore = "needs the description in INPUTS_DIR, and the official MCP clients"]
fn every_netlify_tool_sends_a_valid_request() {
    check("data/netlify.swagger.yaml", 174, "listSites");
}

#[test]
#[ignore = "needs the description in INPUTS_DIR, and the official MCP clients"]
fn every_discord_tool_sends_a_valid_request() {
    check("data/discord.openapi.json", 242, "get_gateway");
}
