//! Tests with a real database and the official MCP clients. `.ci/run` provides both.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    Client, Database, Engine, Project, Response, Server, ToolResult, input_path,
    probe_with_official_clients,
};

fn serve(database: &Database) -> Server {
    let map = fs::read_to_string(input_path("examples/chinook/routes.yaml")).unwrap();
    let source = format!("{}: '{}'", database.engine.key(), database.address());
    Project::new(&adapt_map(
        &map.replace("sqlite: chinook.sqlite", &source),
        database.engine,
    ))
    .with(
        "templates/invoice.md.j2",
        fs::read(input_path("examples/chinook/templates/invoice.md.j2")).unwrap(),
    )
    .env("SUPPORT_TOKEN", "support")
    .env("ANALYST_TOKEN", "analyst")
    .env("ANALYST_PASSWORD", "word")
    .serve()
}

/// Rewrites the map's SQL in the engine's own dialect, and with the engine's own column names.
fn adapt_map(map: &str, engine: Engine) -> String {
    let numbered =
        "INSERT INTO Playlist (PlaylistId, Name) SELECT max(PlaylistId) + 1, :name FROM Playlist";
    let mut changes = vec![("INSERT INTO Playlist (Name) VALUES (:name)", numbered)];
    changes.extend(match engine {
        Engine::Sqlite => return map.into(),
        Engine::Mysql => vec![
            ("'%' || :name || '%'", "concat('%', :name, '%')"),
            (
                "FirstName || ' ' || LastName",
                "concat(FirstName, ' ', LastName)",
            ),
        ],
        Engine::Postgres => vec![
            (" LIKE ", " ILIKE "),
            ("Id", "_id"),
            ("FirstName", "first_name"),
            ("LastName", "last_name"),
            ("SupportRep", "support_rep"),
            ("InvoiceDate", "invoice_date"),
            ("BillingCity", "billing_city"),
            ("PlaylistTrack", "playlist_track"),
        ],
    });
    changes
        .into_iter()
        .fold(map.into(), |map, (from, to)| map.replace(from, to))
}

/// Makes one read as a tool call and over REST, and checks that the two responses agree.
fn call_both_ways(client: &Client, tool: &str, arguments: Value, path: &str) -> ToolResult {
    let called = client.call(tool, arguments);
    let Response { status, text, .. } = client.get(path);
    assert_eq!(status, 200);
    assert_eq!(text.as_str(), called.text());
    called
}

fn row_count(response: &Value) -> usize {
    response["rows"].as_array().unwrap().len()
}

#[test]
#[ignore = "needs Chinook in INPUTS_DIR, and the database servers"]
fn chinook_returns_its_known_results_on_each_engine() {
    for engine in [Engine::Sqlite, Engine::Postgres, Engine::Mysql] {
        check_results(&serve(&Database::chinook(engine)));
    }
}

fn check_results(server: &Server) {
    let support = server.bearer("support");
    let analyst = server.basic("analyst", "word");
    assert_eq!(row_count(&server.anonymous().get("/genres").json()), 25);
    assert_eq!(
        support.tool_names(),
        [
            "project_info",
            "module_info",
            "find_tracks",
            "my_customers",
            "invoice_summary",
            "create_playlist"
        ]
    );
    assert_eq!(
        analyst.tool_names(),
        [
            "project_info",
            "module_info",
            "orders_list",
            "find_tracks",
            "invoice_summary"
        ]
    );

    let tracks = |arguments, query| {
        call_both_ways(
            &support,
            "find_tracks",
            arguments,
            &format!("/tracks?{query}"),
        )
    };
    let love = tracks(json!({ "name": "love" }), "name=love");
    assert_eq!(row_count(&love.json()), 100);
    assert_eq!(love.json()["truncated"], true);
    assert!(love.warning().is_some());
    assert_eq!(
        row_count(
            &tracks(
                json!({ "name": "love", "limit": 1000 }),
                "name=love&limit=1000"
            )
            .json()
        ),
        114
    );
    assert_eq!(
        row_count(
            &tracks(
                json!({ "name": "love", "genres": [1, 3] }),
                "name=love&genres=1&genres=3"
            )
            .json()
        ),
        74
    );
    let single = tracks(json!({ "name": "Don't Stop" }), "name=Don%27t+Stop").json();
    assert_eq!(row_count(&single), 1);
    assert_eq!(single["rows"][0]["id"], 2260);

    assert_eq!(
        row_count(&call_both_ways(&support, "my_customers", json!({}), "/my/customers").json()),
        21
    );
    support
        .call("my_customers", json!({ "employee": 4 }))
        .fails_with("INVALID_ARGUMENT");
    support
        .get("/my/customers?employee=4")
        .fails(400, "INVALID_ARGUMENT");
    analyst
        .call("my_customers", json!({}))
        .fails_with("employee_id");
    analyst.get("/my/customers").fails(403, "FORBIDDEN");

    let summary = call_both_ways(
        &analyst,
        "invoice_summary",
        json!({ "id": "25" }),
        "/invoices/25",
    );
    assert_eq!(
        summary.text(),
        "Invoice 25 of 2021-04-09, billed in São Paulo: 8.91"
    );
    analyst
        .call("invoice_summary", json!({ "id": 9999 }))
        .fails_with("NOT_FOUND");
    analyst.get("/invoices/9999").fails(404, "NOT_FOUND");
    assert_eq!(
        call_both_ways(&analyst, "orders_list", json!({}), "/mcp/orders").json()["count"],
        412
    );
    let year = json!({ "date_from": "2023-01-01", "date_to": "2023-12-31" });
    assert_eq!(
        call_both_ways(
            &analyst,
            "orders_list",
            year,
            "/mcp/orders?date_from=2023-01-01&date_to=2023-12-31"
        )
        .json()["count"],
        83
    );

    let playlist = |track| json!({ "name": "Road", "track": track });
    support
        .call("create_playlist", playlist(999_999))
        .fails_with("CONFLICT");
    support
        .post("/playlists", playlist(999_999))
        .fails(409, "CONFLICT");
    analyst
        .call("create_playlist", playlist(1))
        .fails_with("read-only mode");
    analyst
        .post("/playlists", playlist(1))
        .fails(403, "READ_ONLY");
    assert_eq!(
        support.call("create_playlist", playlist(1)).json()["id"],
        19
    );
    let created = support.post("/playlists", playlist(1));
    assert_eq!(created.status, 201);
    assert_eq!(created.json()["id"], json!(20));
}

#[test]
#[ignore = "needs Chinook in INPUTS_DIR, and the official MCP clients with their probes in MCP_PROBES_DIR"]
fn the_official_clients_list_and_call_in_all_seven_modes() {
    let database = Database::chinook(Engine::Sqlite);
    probe_with_official_clients(
        &serve(&database),
        "support",
        "find_tracks",
        &json!({ "name": "love" }),
        6,
    );
}
