//! Tests when child processes start and end, and that nothing is left of them.

use std::fs;

use super::*;
use crate::support::{signal, status_of};

/// Returns the state, the parent and the group of a process.
fn stat(pid: &str) -> Option<(String, u64, u64)> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    let state = fields.next()?.to_owned();
    let mut number = || fields.next()?.parse().ok();
    Some((state, number()?, number()?))
}

fn all_processes() -> impl Iterator<Item = (String, u64, u64)> {
    let entries = fs::read_dir("/proc").unwrap().flatten();
    entries.filter_map(|entry| stat(entry.file_name().to_str()?))
}

/// Starts a grandchild that ignores SIGTERM, and returns its process group.
fn group_with_grandchild(client: &Client) -> u64 {
    let grandchild = read(client, "grandchild")["pid"].to_string();
    stat(&grandchild).unwrap().2
}

fn wait_until_empty(groups: &[u64]) {
    eventually("the process groups to empty", || {
        let mut all = all_processes();
        (!all.any(|(state, _, group)| state != "Z" && groups.contains(&group))).then_some(())
    });
}

#[test]
fn no_start_handshake_list_or_reload_starts_a_process() {
    let mock = MockServer::stdio(json!({}));
    let (server, anna) = serve(&mock, "");
    anna.rpc("initialize", json!({}));
    assert!(anna.tool_names().contains(&"s_echo".into()));
    server.reload_map(&map(&mock, "env: { NEW: one }"));
    read(&anna, "echo");
    assert_eq!(mock.started().len(), 1);
}

#[test]
fn a_missing_program_fails_only_its_own_calls() {
    let mock = MockServer::stdio(json!({}));
    let (server, anna) = serve_map(&map_of(&[
        ("s", format!("mcp: {}", mock.address())),
        ("gone", "mcp: [no-such-program]".into()),
    ]));
    let response = anna.post("/gone/write/echo", json!({}));
    response.fails(503, "SOURCE_UNAVAILABLE");
    assert!(!may_have_been_made(&response), "{}", response.text);
    server.wait_for_log("cannot start `no-such-program`: No such file");
    assert_eq!(read(&anna, "count"), 1);
}

#[test]
fn racing_calls_start_one_process() {
    let mock = MockServer::stdio(json!({ "hold": ["initialize"] }));
    let (server, _) = serve(&mock, "");
    let calls = [(); 20].map(|()| begin(&server, "anna", "read/echo"));
    mock.wait_for("initialize", 1);
    mock.release("hold");
    assert_eq!(calls.each_ref().map(status_of), [200; 20]);
    assert_eq!(mock.started().len(), 1);
}

#[test]
fn the_process_that_was_idle_longest_makes_room() {
    let mock = MockServer::stdio(json!({}));
    let (server, _) = serve(&mock, "per_caller: true, connections: 2");
    let pid_of = |user| {
        read(&server.bearer(user), "whoami")["pid"]
            .as_u64()
            .unwrap()
    };
    let [anna, _, _, clara] = ["anna", "boris", "anna", "clara"].map(pid_of);
    assert_eq!(mock.running(), [anna, clara]);
}

#[test]
fn each_waiting_caller_ends_an_idle_process_without_waiting_for_the_others() {
    let mock = MockServer::stdio(json!({ "ignore_end_of_input": true }));
    let dora = "users:\n  dora: { token: dora, groups: [NATIVE_MCP_CLIENT] }\n";
    let map = map(&mock, "per_caller: true, connections: 2").replace("users:\n", dora);
    let (server, anna) = serve_map(&map);
    read(&anna, "echo");
    read(&server.bearer("boris"), "echo");
    let calls = ["clara", "dora"].map(|user| begin(&server, user, "read/echo"));
    assert_eq!(calls.each_ref().map(status_of), [200, 200]);
    let log = mock.log();
    let events = Vec::from_iter(log.iter().filter_map(|entry| entry["event"].as_str()));
    assert_eq!(
        events[2..],
        ["input closed", "input closed", "started", "started"]
    );
}

#[test]
fn a_busy_process_does_not_make_room_until_its_call_ends() {
    let mock = MockServer::stdio(json!({}));
    let (server, anna) = serve(&mock, "per_caller: true, connections: 1");
    let waiting = begin(&server, "boris", "write/wait");
    mock.wait_for("tools/call", 1);
    let queued = begin(&server, "clara", "read/echo");
    post(&anna, "hasty/echo").fails(504, "TIMEOUT");
    assert_eq!(mock.started().len(), 1);
    mock.release("wait");
    assert_eq!([&waiting, &queued].map(status_of), [200, 200]);
}

#[test]
fn an_idle_process_is_ended_with_its_group_even_if_it_resists() {
    let mock = MockServer::stdio(json!({ "ignore_end_of_input": true }));
    let (_server, anna) = serve(&mock, "idle_timeout: 1s");
    wait_until_empty(&[group_with_grandchild(&anna)]);
    assert_eq!(mock.entries("input closed").len(), 1);
    assert_eq!(read(&anna, "count"), 1);
}

#[test]
fn a_crash_leaves_no_grandchild() {
    let mock = MockServer::stdio(json!({}));
    let (_server, anna) = serve(&mock, "");
    let group = group_with_grandchild(&anna);
    post(&anna, "read/crash").fails(502, "UPSTREAM_ERROR");
    wait_until_empty(&[group]);
}

#[test]
fn nothing_outlives_the_gateway_however_it_is_stopped() {
    for name in ["-TERM", "-KILL"] {
        let mock = MockServer::stdio(json!({ "ignore_end_of_input": true }));
        let (server, anna) = serve(&mock, "");
        let group = group_with_grandchild(&anna);
        assert_ne!(group, stat(&server.process.id().to_string()).unwrap().2);
        drop(anna);
        signal(&server.process, name);
        wait_until_empty(&[group]);
    }
}

#[test]
fn a_program_that_keeps_failing_is_started_ever_more_seldom() {
    let mock = MockServer::stdio(json!({ "fail_start": "No licence" }));
    let (server, anna) = serve(&mock, "");
    for _ in 0..100 {
        post(&anna, "read/echo").fails(503, "SOURCE_UNAVAILABLE");
    }
    assert!(mock.started().len() < 20, "{:?}", mock.started());
    server.wait_for_log("No licence; the next start is in");
    mock.edit(|script| *script = json!({}));
    eventually("a new start", || {
        (post(&anna, "read/echo").status == 200).then_some(())
    });
}

#[test]
fn a_thousand_calls_with_crashes_and_reloads_leave_nothing_behind() {
    let mock = MockServer::stdio(json!({}));
    let keys = |round| format!("per_caller: true, env: {{ ROUND: '{round}' }}");
    let (server, _) = serve(&mock, &keys(0));
    let clients = ["anna", "boris"].map(|user| server.bearer(user));
    let mut groups = Vec::new();
    for round in 1..=5 {
        for client in &clients {
            groups.push(group_with_grandchild(client));
            post(client, "write/crash").fails(502, "UPSTREAM_ERROR");
            groups.push(group_with_grandchild(client));
            for count in 1..=97 {
                assert_eq!(read(client, "count"), count);
            }
        }
        server.reload_map(&map(&mock, &keys(round)));
    }
    assert_eq!(mock.calls().len(), 1000);
    wait_until_empty(&groups);
    let gateway = u64::from(server.process.id());
    eventually("every child to be collected", || {
        (!all_processes().any(|(_, parent, _)| parent == gateway)).then_some(())
    });
}
