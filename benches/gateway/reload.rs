//! Measures the time from saving a map to the first response that comes from it.

use std::fs;
use std::os::unix::fs::symlink;
use std::time::{Duration, Instant};

use crate::support::{Project, eventually};
use crate::{median, sample_map};

const SAVES: usize = 15;

type Save = fn(&Project, &str, usize);

pub fn run() {
    let ways: [(&str, Save); 3] = [
        ("in place", in_place),
        ("renamed over", renamed_over),
        ("symlink swap", swapped),
    ];
    println!("| Tools | Saved | Median | Slowest |\n|---|---|---|---|");
    for tools in [50, 5000] {
        for (way, save) in ways {
            let times = times(tools, save);
            let slowest = times.iter().copied().fold(0.0, f64::max);
            println!(
                "| {tools} | {way} | {:.0} ms | {slowest:.0} ms |",
                median(times)
            );
        }
    }
}

fn times(tools: usize, save: Save) -> Vec<f64> {
    let map = |edit| {
        format!(
            "{}  GET /edit: {{ public: true, respond: {{ json: {edit} }} }}\n",
            sample_map::map(tools)
        )
    };
    let project = sample_map::project("");
    save(&project, &map(0), 0);
    let server = project.serve();
    let client = server.anonymous();
    let time = |edit| {
        let map = map(edit);
        std::thread::sleep(Duration::from_millis(150));
        let started = Instant::now();
        save(&server, &map, edit);
        eventually("the edit to go live", || {
            (client.get("/edit").text == edit.to_string()).then_some(())
        });
        started.elapsed().as_secs_f64() * 1000.0
    };
    (1..=SAVES).map(time).collect()
}

fn in_place(project: &Project, map: &str, _: usize) {
    project.write("routes.yaml", map);
}

fn renamed_over(project: &Project, map: &str, _: usize) {
    project.write("draft", map);
    fs::rename(project.path("draft"), project.path("routes.yaml")).unwrap();
}

/// Saves the map in the way that Kubernetes updates a mounted ConfigMap.
fn swapped(project: &Project, map: &str, edit: usize) {
    let link = |target: &str, name| {
        symlink(target, project.path("draft")).unwrap();
        fs::rename(project.path("draft"), project.path(name)).unwrap();
    };
    project.write(&format!("..{edit}/routes.yaml"), map);
    link(&format!("..{edit}"), "..data");
    if edit == 0 {
        link("..data/routes.yaml", "routes.yaml");
    }
}
