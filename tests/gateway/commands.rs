//! Tests the commands `init`, `serve`, `tools` and `call`.

use serde_json::json;

use crate::support::{Project, Server, eventually};

fn starter() -> Project {
    let project = Project::empty();
    assert_eq!(project.run(&["init"]).status, 0);
    project
}

fn dev_token(server: &Server, user: &str) -> String {
    let line = |text: String| {
        text.lines()
            .find_map(|line| Some(line.strip_prefix(&format!("  {user}: "))?.to_owned()))
    };
    eventually("a token", || line(server.read("stdout.log")))
}

#[test]
fn init_and_serve_dev_give_a_first_tool_call() {
    let project = starter();
    assert_eq!(project.diagnostics(), [json!(null); 0]);
    let server = Server::start(project, &["--dev", "--workers", "1"]);
    let token = dev_token(&server, "agent");
    let agent = server.bearer(&token);
    assert_eq!(
        agent.call("find_tasks", json!({ "text": "agent" })).json()["rows"][0]["id"],
        2
    );
    assert!(
        server
            .read("stdout.log")
            .contains(&format!("\"url\": \"{}/mcp\"", server.url))
    );

    let map = server
        .read("routes.yaml")
        .replace("read_only: true", "read_only: false");
    server.reload_map(&map.replace("users:", "users:\n  newcomer: { groups: TEAM }"));
    assert_eq!(
        agent.call("add_task", json!({ "title": "Ship" })).json()["id"],
        4
    );
    assert_eq!(
        server
            .bearer(&dev_token(&server, "newcomer"))
            .get("/tasks/4")
            .text,
        "Task 4, open: **Ship** (added by agent)"
    );
    assert!(!server.log().contains(&token));
}

#[test]
fn init_overwrites_nothing() {
    let project = Project::empty().with("app/tasks.sql", "mine");
    let run = project.run(&["init", "app"]);
    assert_eq!(run.status, 1);
    assert_eq!(project.read("app/tasks.sql"), "mine");
    assert!(run.stderr.contains("already exists"));
    assert!(!project.path("app/routes.yaml").exists());
}

#[test]
fn tools_lists_one_users_tools_or_all_of_them() {
    let project = starter().env("AGENT_TOKEN", "t");
    let everything = project.run(&["tools"]).stdout;
    assert!(everything.contains("orders_list"), "{everything}");
    assert!(everything.contains("add_task      blocked"), "{everything}");
    let agent_tools = project.run(&["tools", "--as", "agent", "--json"]).json();
    assert!(!project.path("tasks.db").exists());
    assert_eq!(
        agent_tools,
        project
            .serve()
            .bearer("t")
            .rpc("tools/list", json!({}))
            .json()["result"]
    );
}

#[test]
fn call_goes_through_the_same_checks_with_no_server() {
    let project = starter();
    let found = project.run(&["call", "find_tasks", r#"{"limit":1}"#, "--as", "agent"]);
    assert_eq!(found.status, 0);
    assert_eq!(found.json()["truncated"], json!(true));
    assert!(found.stderr.contains("Warning"));
    assert_eq!(project.run(&["call", "orders_list"]).json()["demo"], true);
    let failures = [
        (&["call", "orders_list", "--as", "agent"][..], "FORBIDDEN"),
        (
            &["call", "add_task", r#"{"title":"x"}"#],
            "read-only mode is on",
        ),
        (&["call", "get_task", r#"{"id":99}"#], "NOT_FOUND"),
        (&["call", "find_task"], "did you mean `find_tasks`?"),
        (
            &["call", "find_tasks", "--as", "agnet"],
            "did you mean `agent`?",
        ),
        (
            &["call", "find_tasks", "-c", "other.yaml"],
            "cannot read `other.yaml`",
        ),
    ];
    for (arguments, cause) in failures {
        let run = project.run(arguments);
        assert_eq!(run.status, 1, "{arguments:?}: {}", run.stderr);
        assert!(run.stdout.is_empty(), "{arguments:?}: {}", run.stderr);
        assert!(run.stderr.contains(cause), "{arguments:?}: {}", run.stderr);
    }
}

#[test]
fn the_commands_respect_the_gate_and_the_endpoints_group() {
    let project = starter();
    let map = project.read("routes.yaml");
    for (from, to, cause) in [
        ("enabled: true", "enabled: false", "mcp.enabled"),
        ("NATIVE_MCP_CLIENT, ", "", "NATIVE_MCP_CLIENT"),
    ] {
        project.write("routes.yaml", map.replace(from, to));
        let call = project.run(&["call", "find_tasks", "--as", "agent"]);
        assert_eq!(call.status, 1, "{}", call.stderr);
        assert!(call.stderr.contains(cause), "{}", call.stderr);
        assert_eq!(
            project.run(&["tools", "--as", "agent", "--json"]).json(),
            json!({ "tools": [] })
        );
    }
}

#[test]
fn wrong_usage_exits_with_2() {
    let project = starter();
    let wrong: [&[&str]; 6] = [
        &[],
        &["call", "find_tasks", "[1]"],
        &["lint", "--format", "xml"],
        &["serve", "--listen", "nowhere"],
        &["serve", "--workers", "0"],
        &["serve", "--dev", "--listen", "0.0.0.0:0"],
    ];
    for arguments in wrong {
        assert_eq!(project.run(arguments).status, 2, "{arguments:?}");
    }
    assert_eq!(project.run_with_input(&["password"], "\n").status, 1);
}

#[test]
fn an_address_in_use_is_named_in_the_error() {
    let server = starter().serve();
    let run = server.run(&["serve", "--listen", &server.address]);
    assert_eq!(run.status, 1);
    assert!(
        run.stderr
            .contains(&format!("cannot listen on {}", server.address))
    );
}

#[cfg(unix)]
#[test]
fn a_signal_stops_the_server_cleanly_with_its_log_written() {
    for signal in ["-TERM", "-INT"] {
        let mut server = starter().serve();
        server.anonymous().get("/up");
        let kill = format!("kill {signal} {}", server.process.id());
        assert!(
            std::process::Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
        assert!(server.process.wait().unwrap().success());
        assert!(server.log().contains("route=\"GET /up\""));
    }
}
