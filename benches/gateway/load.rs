//! Load from `wrk`, and what it costs the server.

use std::fs;
use std::process::Command;

use crate::support::Project;

const SECONDS: u32 = 3;
const CONNECTIONS: u32 = 32;
/// Linux reports CPU time in hundredths of a second.
const MICROS_PER_TICK: f64 = 10_000.0;

pub struct Load<'a> {
    pub process: u32,
    pub url: String,
    pub token: &'a str,
    /// Without one, the requests are GETs.
    pub body: Option<String>,
}

impl Load<'_> {
    /// The CPU time, user and system, of all the server's threads for each request.
    pub fn micros_per_request(&self) -> f64 {
        let post = self.body.as_ref().map(|body| format!("wrk.method = 'POST'\nwrk.body = [==[{body}]==]\n"));
        let script = Project::empty().with("request.lua", post.unwrap_or_default());
        let mut wrk = Command::new("wrk");
        wrk.args(["-t1", &format!("-c{CONNECTIONS}"), &format!("-d{SECONDS}s"), "-s"]).arg(script.path("request.lua"));
        wrk.args(["-H", &format!("Authorization: Bearer {}", self.token), "-H", "Content-Type: application/json"]);

        let before = self.ticks();
        let output = wrk.arg(&self.url).output().expect("wrk is on the PATH");
        let ticks = self.ticks() - before;

        let report = String::from_utf8(output.stdout).unwrap();
        assert!(!report.contains("Non-2xx") && !report.contains("Socket errors"), "{report}");
        let requests = report.lines().find_map(|line| line.trim().split_once(" requests in")?.0.parse::<f64>().ok());
        ticks * MICROS_PER_TICK / requests.expect(&report)
    }

    fn ticks(&self) -> f64 {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.process)).unwrap();
        let after_name = stat.rsplit_once(") ").unwrap().1;
        after_name.split(' ').skip(11).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum()
    }
}
