//! Measures the gateway's memory, and a light caller's latency, while a heavy caller tries to fill
//! the memory.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::task::JoinSet;

use crate::median;
use crate::support::{NOTES, Project, Server, Usage, required_env};

const CAP_BYTES: usize = 512 << 20;
const ROUNDS: usize = 3;
const WINDOW: Duration = Duration::from_secs(5);
const PACE: Duration = Duration::from_millis(5);
/// The light caller has this many, so that every worker has one of them.
const LIGHT_CONNECTIONS: usize = 4;

const MAP: &str = "
version: 1
mcp: { enabled: true }
users:
  heavy: { groups: [NATIVE_MCP_CLIENT], token: heavy }
  light: { groups: [NATIVE_MCP_CLIENT], token: light }
sources:
  db: { sqlite: data.db, init: data.sql }
x-tool: &tool { type: mcp, groups: [AUTHENTICATED], read_only: true }
routes:
  GET /note:
    <<: *tool
    sql: { query: SELECT text FROM notes WHERE id = 1 }
  GET /large:
    <<: *tool
    mcp: { code: large, description: A large answer }
    sql: { query: SELECT hex(zeroblob(1900000)) AS text }
  POST /measure:
    <<: *tool
    params: { items: { type: array, items: { type: integer } }, text: { type: string } }
    sql: { query: 'SELECT json_array_length(:items) AS items, length(:text) AS letters' }
";

/// Each load is a name, a number of connections, and the request that each of them sends.
fn loads() -> [(&'static str, usize, String); 5] {
    let call = |id| json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": { "name": "large" } });
    let batch = Value::from_iter((0..50).map(call)).to_string();
    let zeros = format!(r#"{{"items":[{}0]}}"#, "0,".repeat((2 << 20) - 8));
    let text = json!({ "text": "x".repeat((4 << 20) - 16) }).to_string();
    let endless =
        "POST /api/measure HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n{\r\n";
    let heavy = |line, body| request("heavy", line, body);
    [
        (
            "4,000 unread answers of 3.8 MB",
            4000,
            heavy("GET /api/large", ""),
        ),
        (
            "100 unread batches of 50 such answers",
            100,
            heavy("POST /api/mcp", &batch),
        ),
        (
            "160 bodies of 4 MiB of tiny values",
            160,
            heavy("POST /api/measure", &zeros),
        ),
        (
            "2,000 bodies of 4 MiB of text",
            2000,
            heavy("POST /api/measure", &text),
        ),
        (
            "4,000 refused requests that never end",
            4000,
            endless.into(),
        ),
    ]
}

fn request(token: &str, line: &str, body: &str) -> String {
    let length = body.len();
    format!(
        "{line} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n\r\n{body}"
    )
}

pub fn run() {
    let cgroup = required_env("MEMORY_CGROUP");
    check_cap(Path::new(&cgroup));
    rlimit::increase_nofile_limit(10_000).unwrap();
    println!(
        "| Load | Peak memory | Light p99, quiet | Light p99, meanwhile | Ratio | Slowest light call | The load's statuses |\n|---|---|---|---|---|---|---|"
    );
    for (name, connections, request) in loads() {
        let rounds = [0; ROUNDS].map(|_| round(&cgroup, connections, request.as_bytes().into()));
        let middle = |of: fn(&Round) -> f64| median(rounds.iter().map(of).collect());
        let largest = |of: fn(&Round) -> f64| rounds.iter().map(of).fold(0.0, f64::max);
        println!(
            "| {name} | {:.0} MiB | {:.2} ms | {:.2} ms | x{:.1} | {:.0} ms | {:?} |",
            largest(|it| it.peak_mib),
            middle(|it| it.quiet_p99),
            middle(|it| it.loaded_p99),
            middle(|it| it.loaded_p99 / it.quiet_p99),
            largest(|it| it.slowest),
            rounds[0].statuses,
        );
    }
}

fn check_cap(cgroup: &Path) {
    let files = ["memory.max", "memory.limit_in_bytes"].into_iter();
    let cap = files
        .flat_map(|name| fs::read_to_string(cgroup.join(name)))
        .next();
    let cap = cap.expect("MEMORY_CGROUP names no control group of memory");
    assert_eq!(cap.trim(), CAP_BYTES.to_string(), "the cap is not 512 MiB");
}

struct Round {
    peak_mib: f64,
    quiet_p99: f64,
    loaded_p99: f64,
    slowest: f64,
    /// The status 0 stands for a connection that ended before its response could be read.
    statuses: BTreeMap<u16, usize>,
}

fn round(cgroup: &str, connections: usize, request: Arc<[u8]>) -> Round {
    let project = Project::new(MAP).with("data.sql", NOTES);
    let join_cgroup = format!("echo $$ > '{cgroup}/cgroup.procs' || exit");
    let mut server = project.with_prelude(&join_cgroup).serve();
    let mut light = LightCaller::connect(&server);
    let quiet = light.millis_of_calls(|| true);
    let is_sent = AtomicBool::new(false);
    let (loaded, (statuses, _still_open)) = thread::scope(|threads| {
        let heavy = threads.spawn(|| {
            let sent = send_all(&server.address, connections, request);
            is_sent.store(true, SeqCst);
            sent
        });
        let loaded = light.millis_of_calls(|| is_sent.load(SeqCst));
        (loaded, heavy.join().unwrap())
    });
    assert_eq!(server.process.try_wait().unwrap(), None, "it was killed");
    let p99 = |sorted: &[f64]| sorted[sorted.len() * 99 / 100];
    Round {
        peak_mib: server.process.peak_mib(),
        quiet_p99: p99(&quiet),
        loaded_p99: p99(&loaded),
        slowest: loaded[loaded.len() - 1],
        statuses,
    }
}

/// Reads only the status of each response, and returns the connections still open.
fn send_all(
    address: &str,
    connections: usize,
    request: Arc<[u8]>,
) -> (BTreeMap<u16, usize>, Vec<TcpStream>) {
    // This thread stands for other machines, so it gives way to the gateway and the light caller.
    rustix::process::setpriority_process(None, 19).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build();
    runtime.unwrap().block_on(async {
        let mut sending = JoinSet::new();
        for _ in 0..connections {
            let (address, request) = (address.to_owned(), request.clone());
            sending.spawn(async move {
                let mut stream = tokio::net::TcpStream::connect(address).await.unwrap();
                let _ = stream.write_all(&request).await;
                let mut start = [0; 12];
                let _ = stream.read_exact(&mut start).await;
                let status = String::from_utf8_lossy(&start[9..]).parse().unwrap_or(0);
                (status, stream.into_std().unwrap())
            });
        }
        let (mut statuses, mut open) = (BTreeMap::new(), Vec::new());
        for (status, stream) in sending.join_all().await {
            *statuses.entry(status).or_default() += 1;
            open.push(stream);
        }
        (statuses, open)
    })
}

struct LightCaller([TcpStream; LIGHT_CONNECTIONS]);

impl LightCaller {
    fn connect(server: &Server) -> Self {
        Self(std::array::from_fn(|_| {
            TcpStream::connect(&server.address).unwrap()
        }))
    }

    /// Returns the sorted times. Each counts from the moment that its call was due, so a stall also
    /// shows in the calls that it has held back.
    fn millis_of_calls(&mut self, may_stop: impl Fn() -> bool) -> Vec<f64> {
        let request = request("light", "GET /api/note", "");
        let started = Instant::now();
        let mut millis = Vec::new();
        while started.elapsed() < WINDOW || !may_stop() {
            let due = started + PACE * millis.len() as u32;
            thread::sleep(due.saturating_duration_since(Instant::now()));
            let stream = &mut self.0[millis.len() % LIGHT_CONNECTIONS];
            stream.write_all(request.as_bytes()).unwrap();
            let mut response = [0; 1024];
            let length = stream.read(&mut response).unwrap();
            millis.push(due.elapsed().as_secs_f64() * 1000.0);
            let response = String::from_utf8_lossy(&response[..length]);
            assert!(response.contains(r#"{"text":"one"}"#), "{response}");
        }
        millis.sort_by(f64::total_cmp);
        millis
    }
}
