//! Measures what `undo: { tables }` adds to a write of one row, and whether other writes pay for it.
//!
//! If `EARLIER_BUILD` names a program, its plain write is measured in the same turns.

use std::time::Instant;

use serde_json::json;

use crate::median;
use crate::support::{Client, Database, Engine, PrivateServer, Project, Server};

const SIZES: [u64; 2] = [1_000, 1_000_000];
const CALLS: u64 = 500;

const TABLE: &str = "
CREATE TABLE orders (id INTEGER PRIMARY KEY, code TEXT UNIQUE, note TEXT, total INTEGER);
INSERT INTO orders WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < SIZE)
  SELECT i, 'code ' || i, 'a note of ordinary length', 0 FROM n;
ANALYZE;";

const PLAIN: &str = "
version: 1
users: { agent: { token: agent } }
sources: { db: { ENGINE: '${DB}' } }
routes:
  POST /plain: &write
    groups: [AUTHENTICATED]
    params: { id: integer }
    sql: { query: 'UPDATE orders SET total = total + 1 WHERE id = :id' }";

const RECORDED: &str = "
  POST /recorded: { <<: *write, undo: { tables: [orders] } }";

pub fn run() {
    let earlier = std::env::var("EARLIER_BUILD").ok();
    println!(
        "| Engine | Rows | Plain | Recorded | Ratio | Plain between recorded | Plain, earlier build |"
    );
    println!("|---|---|---|---|---|---|---|");
    for engine in [Engine::Sqlite, Engine::Postgres] {
        for size in SIZES {
            measure(engine, size, earlier.as_deref());
        }
    }
}

/// Each server has a database of its own. They take turns, so that all meet the same noise.
fn measure(engine: Engine, size: u64, earlier: Option<&str>) {
    let this_build = env!("CARGO_BIN_EXE_routegate");
    let plain = Shop::open(engine, size, this_build, "");
    let mixed = Shop::open(engine, size, this_build, RECORDED);
    let earlier = earlier.map(|program| Shop::open(engine, size, program, ""));
    let mut series = vec![
        (&plain, "/plain"),
        (&mixed, "/recorded"),
        (&mixed, "/plain"),
    ];
    series.extend(earlier.iter().map(|shop| (shop, "/plain")));
    let mut times = vec![Vec::new(); series.len()];
    for turn in 0..CALLS as usize {
        // Each turn starts with another series, because the first call after a change of server is
        // the slowest.
        for index in (0..series.len()).map(|step| (turn + step) % series.len()) {
            let (shop, path) = series[index];
            times[index].push(shop.millis(path, turn as u64 * size / CALLS + 1));
        }
    }
    assert_eq!(mixed.database.count("routegate_undo_calls") as u64, CALLS);
    let times: Vec<_> = times.into_iter().map(median).collect();
    let beside_plain = |index: usize| match times.get(index) {
        Some(time) => format!("{time:.2} ms, x{:.2}", time / times[0]),
        None => "not measured".into(),
    };
    println!(
        "| {} | {size} | {:.2} ms | {:.2} ms | x{:.2} | {} | {} |",
        engine.key(),
        times[0],
        times[1],
        times[1] / times[0],
        beside_plain(2),
        beside_plain(3),
    );
}

struct Shop {
    agent: Client,
    _server: Server,
    database: Database,
    _private_server: Option<PrivateServer>,
}

impl Shop {
    fn open(engine: Engine, size: u64, program: &str, more_routes: &str) -> Self {
        let script = TABLE.replace("SIZE", &size.to_string());
        let (private_server, database) = match engine {
            Engine::Sqlite => (None, Database::new(engine, &script)),
            _ => {
                let (private_server, database) = PrivateServer::new(engine, &script);
                (Some(private_server), database)
            }
        };
        let map = PLAIN.replace("ENGINE", engine.key()) + more_routes;
        let project = Project::new(&map)
            .env("DB", &database.address())
            .with_program(program.into());
        if !more_routes.is_empty() {
            database.run(&project.run(&["export", "triggers"]).stdout);
        }
        let server = project.serve();
        Self {
            agent: server.bearer("agent"),
            _server: server,
            database,
            _private_server: private_server,
        }
    }

    fn millis(&self, path: &str, id: u64) -> f64 {
        let started = Instant::now();
        let response = self.agent.post(path, json!({ "id": id }));
        let took = started.elapsed();
        assert_eq!(response.json(), json!({ "affected": 1 }));
        took.as_secs_f64() * 1000.0
    }
}
