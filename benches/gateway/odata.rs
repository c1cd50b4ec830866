//! Measures the import of a large base's metadata, and counts the requests of `getObject`.

#[path = "../../examples/goshaai/base/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
pub mod base;

use std::io::Read;
use std::process::Stdio;
use std::time::Instant;

use serde_json::json;

use self::base::trade::{self, ADMINISTRATOR, ALPHA, NORTH_SALE};
use crate::median;
use crate::support::{Mock, Project, Usage, respond};

const MAX_SECONDS: f64 = 2.0;
const MAX_MIB: f64 = 150.0;
/// One request reads the object, and one may read the names of what it refers to.
const MAX_REQUESTS: usize = 2;

pub fn run() {
    requests();
    println!();
    imports();
}

fn imports() {
    let metadata = base::large_metadata();
    let sets = metadata.matches("<EntitySet ").count();
    println!("{:.1} MB, {sets} sets\n", metadata.len() as f64 / 1e6);
    let project = Project::empty().with("base.edmx", &metadata);
    let service = Mock::new(move |_, socket| respond(socket, 200, "", &metadata));
    let url = format!("http://{}/base", service.address);
    println!("| Command | Median of 5 | Peak memory |\n|---|---|---|");
    let mut is_within_limits = true;
    for (from, address) in [("a URL", url.as_str()), ("a file", "base.edmx")] {
        let (seconds, peaks): (_, Vec<_>) = (0..5).map(|_| import(&project, address)).unzip();
        let (seconds, peak) = (median(seconds), peaks.into_iter().fold(0.0, f64::max));
        println!("| `import odata` from {from} | {seconds:.2} s | {peak:.0} MiB |");
        is_within_limits &= seconds < MAX_SECONDS && peak < MAX_MIB;
    }
    let lint = |_| {
        let started = Instant::now();
        assert_eq!(project.run(&["lint"]).status, 0);
        started.elapsed().as_secs_f64()
    };
    let seconds = median((0..5).map(lint).collect());
    println!("| `lint` of that map | {seconds:.2} s | |");
    assert!(is_within_limits);
}

/// Saves the map, and returns the seconds and the peak memory of its import.
fn import(project: &Project, address: &str) -> (f64, f64) {
    let started = Instant::now();
    let mut command = project.command(&["import", "odata", address]);
    let command = command.stdout(Stdio::piped()).stderr(Stdio::null());
    let mut process = command.spawn().unwrap();
    let mut output = process.stdout.take().unwrap();
    // The map is larger than a pipe, so the process is still there when its work is done.
    let mut map = vec![0];
    output.read_exact(&mut map).unwrap();
    let peak = process.peak_mib();
    output.read_to_end(&mut map).unwrap();
    assert!(process.wait().unwrap().success());
    let seconds = started.elapsed().as_secs_f64();
    project.write("routes.yaml", map);
    (seconds, peak)
}

fn requests() {
    let base = trade::start();
    let project = Project::empty()
        .env("ONEC_USER", ADMINISTRATOR.0)
        .env("ONEC_PASSWORD", ADMINISTRATOR.1)
        .env("AGENT_TOKEN", "agent");
    let map = project.run(&["import", "odata", &base.url()]).stdout;
    let server = project.with("routes.yaml", map).serve();
    let agent = server.bearer("agent");
    // The first call fetches the metadata.
    agent
        .call("getMetadata", json!({ "name": "Catalog.Склады" }))
        .json();
    println!("| `getObject` of | Requests to the base |\n|---|---|");
    for (what, name, id) in [
        ("A catalog's item", "Catalog.Контрагенты", ALPHA),
        (
            "A document with lines",
            "Document.РеализацияТоваров",
            NORTH_SALE,
        ),
    ] {
        base.take_requests();
        agent
            .call("getObject", json!({ "name": name, "id": id }))
            .json();
        let count = base.take_requests().len();
        println!("| {what} | {count} |");
        assert!(count <= MAX_REQUESTS);
    }
}
