//! Tests reloading while some watched file keeps changing.

use std::fs::{self, File};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::support::{Project, Server, eventually};

const MAP: &str = "
version: 1
extends: base.yaml
include: [more/*.yaml]
users:
  ann: { token: ann }
  bob: { token: '${file:token}' }
routes:
  GET /file: { groups: [AUTHENTICATED], respond: { file: report.txt } }
  GET /page: { groups: [AUTHENTICATED], respond: { template: page.j2 } }
";
const BASE: &str = "version: 1\nusers:\n  eve: { token: eve }\n";
const FILES: [(&str, &str); 4] = [
    ("report.txt", "report"),
    ("templates/page.j2", "page"),
    ("token", "bob"),
    ("base.yaml", BASE),
];

fn serve() -> Server {
    let with_file = |project: Project, (name, text)| project.with(name, text);
    FILES.into_iter().fold(Project::new(MAP), with_file).serve()
}

/// Runs `test` while `change` is called again and again, with a rising number.
fn while_changing(millis: u64, mut change: impl FnMut(u32) + Send, test: impl FnOnce()) {
    let is_over = AtomicBool::new(false);
    std::thread::scope(|threads| {
        threads.spawn(|| {
            for round in (0..).take_while(|_| !is_over.load(SeqCst)) {
                change(round);
                sleep(Duration::from_millis(millis));
            }
        });
        sleep(Duration::from_millis(100));
        let ended = std::panic::catch_unwind(std::panic::AssertUnwindSafe(test));
        is_over.store(true, SeqCst);
        ended.unwrap();
    });
}

/// It does not truncate the file, because some file systems then wait for the disk.
fn overwrite(server: &Server, name: &str, text: &str) {
    if !server.path(name).exists() {
        server.write(name, "");
    }
    let mut file = File::options().write(true).open(server.path(name)).unwrap();
    file.write_all(text.as_bytes()).unwrap();
}

fn wait_until_refused(server: &Server, token: &str) {
    eventually("the user to be refused", || {
        (server.bearer(token).get("/file").status == 401).then_some(())
    });
}

fn remove_ann(server: &Server) {
    server.write("routes.yaml", MAP.replace("  ann: { token: ann }\n", ""));
    wait_until_refused(server, "ann");
}

#[test]
fn no_busy_file_keeps_a_removed_user_in() {
    for (name, text) in FILES
        .into_iter()
        .chain([("more/.swap.yaml", ""), ("log", "")])
    {
        let server = serve();
        let rewrite = |round| overwrite(&server, name, &format!("{text}#{round}"));
        while_changing(2, rewrite, || remove_ann(&server));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_half_written_file_is_neither_served_nor_waited_for_without_end() {
    const HALF: &str = "routes:\n  GET /open: { public: true, respond: { text: half } }\n";
    for (name, start) in [("base.yaml", "version: 1\n"), ("more/new.yaml", "")] {
        let server = serve();
        server.write("more/readme", "");
        sleep(Duration::from_millis(100));
        let mut file = File::create(server.path(name)).unwrap();
        file.write_all(format!("{start}{HALF}").as_bytes()).unwrap();
        let go_on = |_| (&file).write_all(b"#\n").unwrap();
        while_changing(100, go_on, || remove_ann(&server));
        assert_eq!(server.anonymous().get("/open").status, 404, "{name}");
        drop(file);
        eventually("the whole file", || {
            (server.anonymous().get("/open").status == 200).then_some(())
        });
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_right_that_is_lost_in_the_busy_file_itself_is_noticed() {
    let server = serve();
    let rename = |round| {
        server.write("draft", format!("rotated-{round}"));
        fs::rename(server.path("draft"), server.path("token")).unwrap();
    };
    while_changing(2, rename, || wait_until_refused(&server, "bob"));
    let repeat = |_| server.write("base.yaml", "version: 1\n");
    while_changing(5, repeat, || wait_until_refused(&server, "eve"));
}

#[test]
fn a_file_that_keeps_changing_causes_few_reloads() {
    let server = serve();
    let started = Instant::now();
    let rewrite = |round| overwrite(&server, "report.txt", &format!("{round}"));
    while_changing(35, rewrite, || sleep(Duration::from_secs(3)));
    let reloads = server.log().matches("reloaded: ").count();
    let allowed = 12 + started.elapsed().as_millis() as usize / 250;
    assert!(reloads <= allowed, "{reloads} reloads");
    server.write("report.txt", "last");
    eventually("the last version", || {
        (server.bearer("ann").get("/file").text == "last").then_some(())
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_save_of_two_files_is_not_served_in_part() {
    let map = |groups: &str| {
        format!(
            "version: 1\ninclude: [pay.yaml]\ngroups: {{ G: {{}}, H: {{}} }}
users: {{ bob: {{ token: bob, groups: [{groups}] }} }}"
        )
    };
    let pay = |group: &str| {
        format!("routes:\n  GET /pay: {{ groups: [{group}], respond: {{ text: paid }} }}\n")
    };
    let server = Project::new(&map("")).with("pay.yaml", pay("G")).serve();
    let mut file = File::create(server.path("pay.yaml")).unwrap();
    file.write_all(pay("H").as_bytes()).unwrap();
    server.write("routes.yaml", map("G"));
    let started = Instant::now();
    while started.elapsed() < Duration::from_secs(2) {
        assert_eq!(server.bearer("bob").get("/pay").status, 403);
        sleep(Duration::from_millis(20));
    }
    drop(file);
    server.wait_for_log("reloaded: ");
    assert_eq!(server.bearer("bob").get("/pay").status, 403);
}

#[cfg(target_os = "linux")]
#[test]
fn a_wider_route_is_not_served_with_the_old_text_of_a_file_that_is_still_open() {
    let closed = MAP.replacen("groups: [AUTHENTICATED]", "profile: admin", 1);
    let server = serve();
    server.reload_map(&closed);
    let ann = server.bearer("ann");
    let mut file = File::create(server.path("report.txt")).unwrap();
    file.write_all(b"harm").unwrap();
    server.write("routes.yaml", MAP);
    let started = Instant::now();
    while started.elapsed() < Duration::from_secs(1) {
        assert_ne!(ann.get("/file").text, "report");
    }
    file.write_all(b"less").unwrap();
    drop(file);
    let served = eventually("the save", || {
        Some(ann.get("/file")).filter(|it| it.status == 200)
    });
    assert_eq!(served.text, "harmless");
}
