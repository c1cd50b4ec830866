//! Sends load from `wrk`, and measures what it costs the server.

use std::process::{Child, Command};
use std::time::Duration;

use serde_json::{Value, json};

use crate::median;
use crate::sample_map::TOKEN;
use crate::support::{Client, Project, Response, Server, Usage};

const SECONDS: u32 = 3;
const CONNECTIONS: u32 = 32;
const ROUNDS: usize = 5;
/// The time to wait for work that a server does after it has responded, such as storing its
/// journal. That work is counted too.
const SETTLING: Duration = Duration::from_millis(300);

pub struct Load<'a> {
    process: &'a Child,
    url: String,
    files: Project,
    pub response: String,
    /// The size of `response` in bytes, with its status line and headers.
    size: f64,
    /// The number of requests that have got a response so far.
    pub completed: u64,
}

#[derive(Clone, Copy)]
pub struct Cost {
    /// The user and system time of all the server's threads, for each request.
    pub micros: f64,
    pub per_second: f64,
    pub p99_millis: f64,
    pub peak_mib: f64,
}

pub fn rpc(method: &str, params: Value) -> String {
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string()
}

pub fn tool_call(tool: &str) -> String {
    rpc(
        "tools/call",
        json!({ "name": tool, "arguments": { "id": 42 } }),
    )
}

impl<'a> Load<'a> {
    /// Each request is a token and a body, which is empty for a GET. The response to the first
    /// request must contain `expected`.
    pub fn new(process: &'a Child, url: String, requests: &[(&str, &str)], expected: &str) -> Self {
        let (token, body) = requests[0];
        let client = Client::new(&url).header("Authorization", &format!("Bearer {token}"));
        let method = if body.is_empty() { "GET" } else { "POST" };
        let Response {
            headers,
            text: response,
            ..
        } = client
            .header("Accept", "application/json")
            .header("Content-Type", "application/json")
            .send(method, "", body);
        let head: usize = headers
            .iter()
            .map(|(name, value)| name.as_str().len() + value.len() + ": \r\n".len())
            .sum();
        let size = ("HTTP/1.1 200 OK\r\n\r\n".len() + head + response.len()) as f64;
        assert!(response.contains(expected), "{url}: {response}");
        let lines: String = requests
            .iter()
            .map(|(token, body)| format!("{token}\t{body}\n"))
            .collect();
        let files = Project::empty()
            .with("load.lua", include_str!("load.lua"))
            .with("requests", lines);
        Self {
            process,
            url,
            files,
            response,
            size,
            completed: 1,
        }
    }

    pub fn on_gateway(server: &'a Server, body: &str, expected: &str) -> Self {
        Self::new(
            &server.process,
            format!("{}/mcp", server.url),
            &[(TOKEN, body)],
            expected,
        )
    }

    fn measure(&mut self) -> Cost {
        let mut wrk = Command::new("wrk");
        wrk.args([
            "-t1",
            &format!("-c{CONNECTIONS}"),
            &format!("-d{SECONDS}s"),
            "--timeout",
            "10s",
            "-s",
            "load.lua",
        ]);
        wrk.args([&self.url, "--", "requests"])
            .current_dir(self.files.path(""));

        let before = self.process.cpu();
        let report = String::from_utf8(wrk.output().expect("wrk is on the PATH").stdout).unwrap();
        std::thread::sleep(SETTLING);
        let cpu = self.process.cpu() - before;

        let numbers = report
            .lines()
            .last()
            .unwrap()
            .split(' ')
            .map(|number| number.parse().expect(&report));
        let [requests, bytes, failed, micros, p99]: [f64; 5] =
            numbers.collect::<Vec<_>>().try_into().unwrap();
        // The server has also worked on the requests that `wrk` abandoned when it stopped.
        let begun = requests + f64::from(CONNECTIONS);
        // A failed tool call has status 200, but another size. Ids and chunks make a correct
        // response a little longer.
        let right_sizes = self.size * requests..=(self.size * 1.02 + 8.0) * begun;
        assert_eq!(failed, 0.0, "not {right_sizes:?} bytes: {report}");
        assert!(
            right_sizes.contains(&bytes),
            "not {right_sizes:?} bytes: {report}"
        );
        self.completed += requests as u64;
        Cost {
            micros: cpu.as_secs_f64() * 1e6 / begun,
            per_second: requests * 1e6 / micros,
            p99_millis: p99 / 1000.0,
            peak_mib: self.process.peak_mib(),
        }
    }

    /// Checks that no call failed, and that every call is in the journal.
    pub fn check_journal(&self, server: &Server) {
        let count = |outcomes| {
            let query = format!("SELECT count(*) FROM routegate_journal WHERE outcome {outcomes}");
            server
                .state()
                .query_row(&query, [], |row| row.get::<_, i64>(0))
                .unwrap() as u64
        };
        // `wrk` abandons its last requests when it stops.
        assert_eq!(count("NOT IN ('ok', 'ABANDONED')"), 0);
        assert!(
            count("= 'ok'") >= self.completed,
            "every call is in the journal"
        );
    }
}

/// Returns the median cost of each load. The loads take turns, so that all meet the same noise.
pub fn compare<const N: usize>(mut loads: [&mut Load; N]) -> [Cost; N] {
    let rounds: Vec<_> = (0..ROUNDS)
        .map(|_| loads.each_mut().map(|load| load.measure()))
        .collect();
    std::array::from_fn(|index| {
        let of = |figure: fn(&Cost) -> f64| {
            median(rounds.iter().map(|round| figure(&round[index])).collect())
        };
        Cost {
            micros: of(|cost| cost.micros),
            per_second: of(|cost| cost.per_second),
            p99_millis: of(|cost| cost.p99_millis),
            peak_mib: rounds[ROUNDS - 1][index].peak_mib,
        }
    })
}
