//! Tests the OpenAPI description of a map.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Database, Engine, Mock, NOTES, Project, Server, required_env};

const MAP: &str = "
version: 1
mcp: { enabled: true, read_only: false }
groups: { OPS: { profiles: admin } }
users:
  agent: { groups: [NATIVE_MCP_CLIENT, NATIVE_MCP_ORDER, OPS], token: agent, attrs: { region: EU } }
  guest: { token: guest, read_only: true }
sources:
  db: { sqlite: data.db, init: data.sql }
  up: { http: '${UP}' }
routes:
  GET /notes/{id}:
    public: true
    params: { id: integer, X-Trace: { type: string, in: header } }
    sql: { query: 'SELECT * FROM notes WHERE id = :id', result: row }
    respond: { text: '{{ result.text }}' }
  DELETE /notes/{number}:
    groups: AUTHENTICATED
    params: { number: integer }
    sql: { query: 'DELETE FROM notes WHERE id = :number', must_affect: true }
    respond: { status: 204 }
  GET /notes:
    groups: AUTHENTICATED
    params: { ids: { type: array, items: integer }, like: object, region: { from: caller.region } }
    sql: { query: 'SELECT * FROM notes WHERE :ids IS NULL OR id IN (:ids)' }
  POST /notes:
    type: mcp
    groups: NATIVE_MCP_CLIENT
    mcp: { code: add, description: Add, output: { properties: { id: integer }, required: [id] } }
    params:
      text: { type: string, required: true }
      tree: { type: object, properties: { kids: { type: array, items: { $ref: '#' } } } }
    sql: { query: 'INSERT INTO notes (text) VALUES (:text) RETURNING id', result: row }
    respond: { status: 201 }
  PUT /remote/{name}:
    groups: AUTHENTICATED
    params: { all: { type: array, in: whole_body } }
    http: {}
";

fn serve(mock: &Mock) -> Server {
    Project::new(MAP)
        .with("data.sql", NOTES)
        .env("UP", &format!("http://{}", mock.address))
        .serve()
}

fn operations(description: &Value) -> Vec<String> {
    let paths = description["paths"].as_object().unwrap().iter();
    paths
        .flat_map(|(path, item)| {
            item.as_object()
                .unwrap()
                .keys()
                .map(move |method| format!("{method} {path}"))
        })
        .collect()
}

#[test]
fn a_description_lists_only_the_routes_its_caller_may_use() {
    let server = serve(&Mock::always_ok());
    server
        .anonymous()
        .get("/openapi.json")
        .fails(401, "UNAUTHORIZED");
    let guest_description = server.bearer("guest").get("/openapi.json").json();
    assert_eq!(
        operations(&guest_description),
        [
            "get /up",
            "get /up/mcp",
            "get /openapi.json",
            "get /notes/{id}",
            "get /ready"
        ]
    );
    assert_eq!(
        server.run(&["export", "openapi", "--as", "guest"]).json(),
        guest_description
    );

    let all = server.run(&["export", "openapi"]).json();
    assert_eq!(all, server.bearer("agent").get("/openapi.json").json());
    assert_eq!(
        all["paths"]["/notes/{id}"]["delete"]["parameters"][0]["name"],
        "id"
    );
    let tree = &all["paths"]["/notes"]["post"]["requestBody"]["content"]["application/json"]["schema"]
        ["properties"]["tree"];
    assert_eq!(
        &all.pointer(&tree["$ref"].as_str().unwrap()[1..]).unwrap()["properties"]["kids"]["items"],
        tree
    );
    assert!(!all.to_string().contains("region"));
    assert!(!all.to_string().contains("SELECT"));
    assert_eq!(all["paths"]["/notes/{id}"]["get"]["security"], json!([]));

    for gate in [
        "enabled: false",
        "enabled: true, license: { active: false }",
    ] {
        server.reload_map(&MAP.replace("enabled: true", gate));
        let listed = operations(&server.bearer("agent").get("/openapi.json").json());
        assert!(listed.contains(&"get /notes".into()), "{listed:?}");
        assert!(!listed.contains(&"post /notes".into()), "{listed:?}");
    }
}

fn run_schemathesis(server: &Server, examples: &str) {
    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance";
    let mut schemathesis = Command::new(required_env("SCHEMATHESIS"));
    schemathesis.args([
        "run",
        &format!("{}/openapi.json", server.url),
        "-H",
        "Authorization: Bearer agent",
    ]);
    schemathesis.args([
        "--checks",
        checks,
        "--seed",
        "1",
        "--max-examples",
        examples,
        "--phases",
        "coverage,fuzzing",
    ]);
    let output = schemathesis.current_dir(server.path("")).output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stdout)
    );
    assert!(server.log().matches("outcome=ok").count() > 100);
    assert!(!server.log().contains("outcome=INTERNAL"));
}

#[test]
#[ignore = "needs schemathesis in SCHEMATHESIS"]
fn schemathesis_finds_no_response_outside_the_description() {
    let mock = Mock::always_ok();
    run_schemathesis(&serve(&mock), "50");
}

#[test]
#[ignore = "needs schemathesis in SCHEMATHESIS, and the database servers"]
fn schemathesis_breaks_no_imported_database() {
    for engine in [Engine::Sqlite, Engine::Postgres, Engine::Mysql] {
        let columns = "id INT PRIMARY KEY, name VARCHAR(9), price DECIMAL(5,2), day DATE, at TIMESTAMP NULL, done BOOLEAN";
        let database = Database::new(
            engine,
            &format!("CREATE TABLE t ({columns}); INSERT INTO t (id, name) VALUES (0, 'a')"),
        );
        let map = Project::empty()
            .run(&["import", "database", &database.address()])
            .stdout;
        run_schemathesis(
            &Project::new(&map)
                .env("AGENT_TOKEN", "agent")
                .env("DATABASE_PASSWORD", "secret")
                .serve(),
            "50",
        );
    }
}
