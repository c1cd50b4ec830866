//! Measures how an undo grows with the number of writes to one object, and how long another writer
//! waits meanwhile.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{Client, Database, Engine, PrivateServer, Project, Server};

const SIZES: [usize; 2] = [1_000, 4_000];
const KINDS: [&str; 3] = ["versions", "tables", "handler"];

const TABLE: &str = "
CREATE TABLE items (id INTEGER PRIMARY KEY, n INTEGER);
INSERT INTO items VALUES (1, 0), (2, 0);";

const MAP: &str = "
version: 1
mcp: { enabled: true, read_only: false }
groups: { ALL: { profiles: [user] } }
users:
  agent: { groups: [ALL, NATIVE_MCP_CLIENT], token: agent }
  other: { groups: [ALL], token: other }
sources: { db: { ENGINE: '${DB}' } }
data: { read: ALL, write: ALL, objects: { Catalog.Items: { table: items } } }
routes:
  POST /plain: &add
    groups: [ALL]
    params: { id: integer }
    sql: { query: 'UPDATE items SET n = n + 1 WHERE id = :id' }
  POST /tables: { <<: *add, undo: { tables: [items] } }
  POST /handler: { <<: *add, undo: { sql: { query: 'UPDATE items SET n = n - 1 WHERE id = :id' } } }";

pub fn run() {
    println!("| Engine | Kind | Run | 1,000 writes | 4,000 writes | Ratio | Longest wait |");
    println!("|---|---|---|---|---|---|---|");
    for engine in [Engine::Sqlite, Engine::Postgres] {
        for kind in KINDS {
            let [small, large] = SIZES.map(|size| measure(engine, kind, size));
            for (index, run) in ["Preview", "Undo"].into_iter().enumerate() {
                let ((small, _), (large, wait)) = (small[index], large[index]);
                println!(
                    "| {} | {kind} | {run} | {small:.2?} | {large:.2?} | {:.1} | {wait:.0?} |",
                    engine.key(),
                    large.div_duration_f64(small)
                );
            }
        }
    }
}

/// Returns the time and the other writer's longest wait, for the preview and for the undo.
fn measure(engine: Engine, kind: &str, size: usize) -> [(Duration, Duration); 2] {
    let (_private_server, database) = match engine {
        Engine::Sqlite => (None, Database::new(engine, TABLE)),
        _ => {
            let (private_server, database) = PrivateServer::new(engine, TABLE);
            (Some(private_server), database)
        }
    };
    let project = Project::new(&MAP.replace("ENGINE", engine.key())).env("DB", &database.address());
    if engine == Engine::Postgres {
        database.run(&project.run(&["export", "triggers"]).stdout);
    }
    let server = project.serve();
    let agent = server.bearer("agent");
    for n in 1..=size {
        if kind == "versions" {
            let put = json!({ "name": "Catalog.Items", "id": 1, "data": { "n": n } });
            agent.call("putObject", put).json();
        } else {
            add(&agent, kind, 1);
        }
    }
    let measured = [&[][..], &["--apply"]].map(|flags| undo(&server, flags));
    assert_eq!(database.rows("SELECT n FROM items WHERE id = 1"), ["0"]);
    measured
}

fn undo(server: &Server, flags: &[&str]) -> (Duration, Duration) {
    let arguments = [&["undo", "--user", "agent", "--since", "1h"], flags].concat();
    let mut command = server.command(&arguments);
    let other = server.bearer("other");
    let started = Instant::now();
    let mut process = command.stdout(std::process::Stdio::null()).spawn().unwrap();
    let mut longest = Duration::ZERO;
    while process.try_wait().unwrap().is_none() {
        let asked = Instant::now();
        add(&other, "plain", 2);
        longest = longest.max(asked.elapsed());
        std::thread::sleep(Duration::from_millis(20));
    }
    assert!(process.wait().unwrap().success());
    (started.elapsed(), longest)
}

fn add(client: &Client, route: &str, id: u32) {
    let response = client.post(&format!("/{route}"), json!({ "id": id }));
    assert_eq!(response.json(), json!({ "affected": 1 }));
}
