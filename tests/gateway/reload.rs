//! Tests how a running server loads a changed map.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{HEAD, NOTES, Project, Server, Usage, eventually};

fn map_with_text(text: &str) -> String {
    format!(
        "version: 1\n# ${{UNSET}}\nroutes:\n  GET /say: {{ public: true, respond: {{ text: '{text}' }} }}\n"
    )
}

fn served_text(server: &Server) -> String {
    server.anonymous().get("/say").text
}

#[test]
fn every_way_of_saving_reloads_every_time() {
    let server = Project::new(&map_with_text("start")).serve();
    for round in ["first", "second"] {
        server.reload_map(&map_with_text(&format!("{round} in place")));
        assert_eq!(served_text(&server), format!("{round} in place"));

        server.write("draft", map_with_text(&format!("{round} renamed")));
        server.reload(|project| {
            fs::rename(project.path("draft"), project.path("routes.yaml")).unwrap()
        });
        assert_eq!(served_text(&server), format!("{round} renamed"));

        server.refuse_reload(|project| fs::remove_file(project.path("routes.yaml")).unwrap());
        server.reload_map(&map_with_text(&format!("{round} recreated")));
        assert_eq!(served_text(&server), format!("{round} recreated"));
    }
}

#[cfg(unix)]
#[test]
fn a_symlink_swapped_above_the_map_reloads_every_time() {
    use std::os::unix::fs::symlink;
    let project = Project::empty().with("v0/routes.yaml", map_with_text("v0"));
    symlink("v0", project.path("..data")).unwrap();
    symlink("..data/routes.yaml", project.path("routes.yaml")).unwrap();
    let server = project.serve();
    for version in ["v1", "v2"] {
        server.write(&format!("{version}/routes.yaml"), map_with_text(version));
        symlink(version, server.path("..next")).unwrap();
        server
            .reload(|project| fs::rename(project.path("..next"), project.path("..data")).unwrap());
        assert_eq!(served_text(&server), version);
    }
    server.reload(|project| project.write("v2/routes.yaml", map_with_text("target")));
    assert_eq!(served_text(&server), "target");
}

#[test]
fn a_broken_or_empty_map_changes_nothing_until_it_is_fixed() {
    let server = Project::new(&map_with_text("good")).serve();
    let health = || server.anonymous().get("/up").json();
    let revision = health()["revision"].take();
    for broken in [
        "",
        "version: [",
        &map_with_text("bad").replace("public", "pubic"),
        "version: 1\nsources: { db: { sqlite: '${UNSET}' } }",
    ] {
        server.refuse_reload(|project| project.write("routes.yaml", broken));
        assert_eq!(served_text(&server), "good");
        assert_eq!(
            health(),
            json!({ "status": "ok", "revision": revision, "stale": true })
        );
    }
    server.wait_for_log("did you mean `public`?");
    server.wait_for_log("needs `UNSET`, which is not set");
    server.reload_map(&map_with_text("good"));
    assert_eq!(
        health(),
        json!({ "status": "ok", "revision": revision, "stale": false })
    );
    server.reload_map(&map_with_text("mended"));
    assert_ne!(health()["revision"], revision);
}

#[cfg(target_os = "linux")]
#[test]
fn the_valid_first_half_of_a_slow_save_is_never_served() {
    let server = Project::new(&map_with_text("before")).serve();
    server.reload(|project| {
        let mut file = File::create(project.path("routes.yaml")).unwrap();
        file.write_all(b"version: 1\n").unwrap();
        std::thread::sleep(Duration::from_millis(300));
        assert_eq!(served_text(&server), "before");
        file.write_all(
            map_with_text("after")
                .trim_start_matches("version: 1\n")
                .as_bytes(),
        )
        .unwrap();
    });
    assert_eq!(served_text(&server), "after");
}

/// Each piece adds one letter to the response, so a response shows after which piece the gateway
/// loaded the map. A busy machine can make a pause that counts as the end of the save. Such a pause
/// excuses only the piece just before it.
#[test]
fn a_save_in_many_pieces_is_not_served_while_they_keep_coming() {
    const END_OF_SAVE: Duration = Duration::from_millis(20);
    const SHORT_PAUSES: usize = 60;
    let server = Project::new(&map_with_text("before")).serve();

    // Returns, for each piece but the last, an upper bound on the pause after it.
    let save = || {
        let mut pauses = Vec::new();
        let mut previous_start = Instant::now();
        server.write(
            "routes.yaml",
            "version: 1\nroutes:\n  GET /say:\n    public: true\n    respond:\n      text: x",
        );
        while pauses.iter().filter(|pause| **pause < END_OF_SAVE).count() < SHORT_PAUSES {
            std::thread::sleep(Duration::from_millis(13));
            let start = Instant::now();
            File::options()
                .append(true)
                .open(server.path("routes.yaml"))
                .unwrap()
                .write_all(b"x")
                .unwrap();
            pauses.push(previous_start.elapsed());
            previous_start = start;
        }
        pauses
    };
    let mut served = BTreeSet::new();
    let pauses = std::thread::scope(|threads| {
        let saving = threads.spawn(save);
        while !saving.is_finished() {
            served.insert(served_text(&server));
            std::thread::sleep(Duration::from_millis(2));
        }
        saving.join().unwrap()
    });

    let complete = "x".repeat(pauses.len() + 1);
    served.remove("before");
    served.remove(&complete);
    for partial in served {
        let pause = pauses[partial.len() - 1];
        assert!(
            pause >= END_OF_SAVE,
            "piece {} was served, though the next came within {pause:?}",
            partial.len()
        );
    }
    eventually("the complete map", || {
        (served_text(&server) == complete).then_some(())
    });
}

#[test]
fn includes_templates_and_sql_files_reload_too() {
    let route = "routes:\n  GET /say: { public: true, sql: { file: say.sql, result: row }, respond: { template: say.md.j2 } }";
    let server = Project::new(&format!("{HEAD}include: [routes.d/*.yaml]"))
        .with("data.sql", "")
        .with("templates/say.md.j2", "{% include 'part.md.j2' %}")
        .with("templates/part.md.j2", "a{{ result.n }}")
        .serve();
    server.refuse_reload(|project| project.write("routes.d/say.yaml", route));
    server.reload(|project| project.write("routes.d/say.sql", "SELECT 1 AS n"));
    assert_eq!(served_text(&server), "a1");
    server.reload(|project| project.write("routes.d/say.sql", "SELECT 2 AS n"));
    server.reload(|project| project.write("templates/part.md.j2", "b{{ result.n }}"));
    server.refuse_reload(|project| project.write("routes.d/say.yaml", ""));
    assert_eq!(served_text(&server), "b2");
    server.reload(|project| fs::remove_dir_all(project.path("routes.d")).unwrap());
    assert_eq!(server.anonymous().get("/say").status, 404);
}

#[test]
fn rights_are_reloaded_even_while_a_source_is_down() {
    let map = format!("{HEAD}routes:\n  GET /q: {{ <<: *tool, sql: {{ query: SELECT 1 }} }}")
        .replace(", init: data.sql", "");
    let server = Project::new(&map).serve();
    let agent = server.bearer("agent");
    assert_eq!(agent.tool_names(), ["project_info", "module_info"]);
    server.reload_map(&map.replace(
        "[NATIVE_MCP_CLIENT]",
        "[NATIVE_MCP_CLIENT, NATIVE_MCP_ORDER]",
    ));
    assert_eq!(agent.tool_names().len(), 3);
    server.reload_map(&map.replace("token: agent", "token: rotated"));
    agent.get("/q").fails(401, "UNAUTHORIZED");
}

#[cfg(target_os = "linux")]
#[test]
fn reloads_under_load_fail_no_request_and_leak_no_file() {
    // Each map names another pool, and says its number twice so that a mix of two would show.
    let map = |n: usize| {
        let route = format!(
            "{{ <<: *tool, sql: {{ query: SELECT {n} AS n FROM notes, result: row }}, respond: {{ json: ['{{{{ result.n }}}}', {n}] }} }}"
        );
        format!("{HEAD}routes:\n  GET /q: {route}").replace("  db:", &format!("  db{n}:"))
    };
    let server = Project::new(&map(0)).with("data.sql", NOTES).serve();
    assert_eq!(server.anonymous().get("/up").status, 200);
    let before = server.process.open_files();
    let finished = AtomicBool::new(false);
    let load = || {
        let agent = server.bearer("agent");
        let responses = (0..200_000)
            .take_while(|_| !finished.load(Relaxed))
            .map(|_| agent.get("/q"));
        responses
            .inspect(|response| {
                assert_eq!(response.status, 200, "{response:?}");
                assert_eq!(response.json()[0], response.json()[1], "{response:?}");
            })
            .count()
    };
    let calls: usize = std::thread::scope(|threads| {
        let callers = [threads.spawn(load), threads.spawn(load)];
        for n in 1..=100 {
            server.reload_map(&map(n));
        }
        finished.store(true, Relaxed);
        callers
            .into_iter()
            .map(|caller| caller.join().unwrap())
            .sum()
    });
    assert!(calls > 100);
    server.reload_map(&map(101));
    eventually("the descriptors to close", || {
        (server.process.open_files() <= before).then_some(())
    });
}
