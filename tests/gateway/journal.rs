//! Tests the journal, and that no secret reaches it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{HEAD, Mock, NOTES, Project, eventually, free_port, respond, serve_routes};

const ROUTES: &str = "
  GET /notes: { <<: *tool, params: { text: string }, sql: { query: SELECT * FROM notes } }
  GET /broken: { <<: *tool, sql: { query: SELECT typo } }
  POST /notes:
    <<: *tool
    mcp: { code: add, description: Add }
    params: { text: string, pin: { secret: true } }
    sql: { query: 'INSERT INTO notes (text) VALUES (:text)' }";

#[test]
fn every_call_is_recorded_once_with_its_details() {
    let (server, agent) = serve_routes(NOTES, ROUTES);
    agent.tools();
    agent.get("/up");
    let read = agent.get("/notes?text=a%0Ab");
    agent
        .call("add", json!({ "text": "new", "pin": 1234 }))
        .json();
    agent
        .post("/notes", json!({ "text": "new" }))
        .fails(409, "CONFLICT");
    server.anonymous().get("/notes");
    agent.get("/broken");
    server.run(&["call", "project_info"]);

    let records = server.wait_for_journal(6);
    let summary = |record: &Value| {
        json!(["user", "event", "level", "outcome", "arguments"].map(|field| &record[field]))
    };
    let expected = json!([
        ["agent", "GET /notes", "info", "ok", { "text": "a\nb", "limit": 100 }],
        ["agent", "add", "info", "ok", { "text": "new", "pin": "***" }],
        ["agent", "add", "warning", "CONFLICT", { "text": "new" }],
        [null, "GET /notes", "warning", "UNAUTHORIZED", null],
        ["agent", "GET /broken", "error", "INTERNAL", { "limit": 100 }],
        ["local", "project_info", "info", "ok", {}],
    ]);
    assert_eq!(records.iter().map(summary).collect::<Value>(), expected);
    assert_eq!(records[0]["id"].as_str(), read.header("x-request-id"));
    assert_eq!(
        server.journal(&[
            "--user",
            "agent",
            "--since",
            records[2]["time"].as_str().unwrap()
        ]),
        [2, 4].map(|index| records[index].clone())
    );
    assert_eq!(server.journal(&["--since", "1h"]).len(), 6);
    assert_eq!(server.journal(&["--since", "2999-01-01"]).len(), 0);
    assert_eq!(server.run(&["journal"]).stdout.lines().count(), 6);
}

#[test]
fn a_write_does_not_run_unless_it_can_be_recorded() {
    let (server, agent) = serve_routes(NOTES, ROUTES);
    server
        .state()
        .execute_batch("ALTER TABLE routegate_journal RENAME TO away")
        .unwrap();
    assert_eq!(
        agent
            .post("/notes", json!({ "text": "new" }))
            .fails(503, "SOURCE_UNAVAILABLE"),
        "The source `state` is unavailable."
    );
    assert_eq!(agent.get("/notes").status, 200);
    assert_eq!(server.count("notes"), 3);
    server.wait_for_log("the journal cannot be stored");
    server
        .state()
        .execute_batch("ALTER TABLE away RENAME TO routegate_journal")
        .unwrap();
    assert_eq!(
        server
            .wait_for_journal(2)
            .iter()
            .map(|record| &record["outcome"])
            .collect::<Vec<_>>(),
        ["SOURCE_UNAVAILABLE", "ok"]
    );
}

#[test]
fn follow_prints_each_call_once_until_it_is_pruned() {
    let (server, agent) = serve_routes(NOTES, ROUTES);
    agent.get("/notes");
    server.wait_for_journal(1);
    let mut follower = server
        .command(&["journal", "--follow", "--user", "agent"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert!(lines.next().unwrap().contains("agent \"GET /notes\" ok"));
    for text in ["a", "b"] {
        server.anonymous().get("/notes");
        agent.post("/notes", json!({ "text": text }));
        assert!(
            lines
                .next()
                .unwrap()
                .contains(&format!(" {{\"text\":\"{text}\"}} \"rows changed: "))
        );
    }
    follower.kill().and_then(|()| follower.wait()).unwrap();

    server.reload_map(&format!("{HEAD}journal: {{ keep: 1s }}"));
    eventually("the pruning", || {
        server.journal(&[]).is_empty().then_some(())
    });
    server.reload_map(&format!(
        "{HEAD}journal: {{ enabled: false }}\nroutes:{ROUTES}"
    ));
    assert_eq!(agent.post("/notes", json!({ "text": "c" })).status, 200);
    assert_eq!(server.journal(&[]).len(), 0);
}

#[test]
fn no_secret_reaches_a_response_log_metric_or_the_state() {
    let mock = Mock::new(|request, socket| {
        respond(
            socket,
            request.target[1..4].parse().unwrap(),
            "",
            format!("{:?} {}", request.headers, request.target),
        )
    });
    let map = format!(
        "
version: 1
groups: {{ OPS: {{ profiles: admin }} }}
users: {{ agent: {{ groups: OPS, token: '${{TOKEN}}', password: '${{PASSWORD}}' }} }}
sources:
  up: {{ http: 'http://svc:${{PASSWORD}}@{}?key=${{KEY}}', headers: {{ X-Key: '${{KEY}}' }} }}
  pg: {{ postgres: 'postgres://me:${{PASSWORD}}@127.0.0.1:{}/db' }}
state: {{ redis: 'redis://:${{PASSWORD}}@127.0.0.1:{1}' }}
x-pin: &pin {{ groups: OPS, params: {{ pin: {{ type: string, secret: true, in: query }} }} }}
routes:
  POST /up/{{status}}: {{ <<: *pin, http: {{ path: '/{{status}}' }} }}
  POST /pg: {{ <<: *pin, sql: {{ query: 'SELECT :pin' }} }}
  POST /echo: {{ <<: *pin, respond: {{ text: '{{{{ args.pin }}}}' }} }}",
        mock.address,
        free_port()
    );
    let server = Project::new(&map)
        .env("TOKEN", "planted-token")
        .env("PASSWORD", "planted/word")
        .env("KEY", "planted-key")
        .serve();
    let stored = crate::tokens::create(&server, &[]);
    let mut seen = String::new();
    for caller in [
        server.bearer("planted-token"),
        server.bearer(&stored),
        server.basic("agent", "planted/word"),
        server.bearer("planted-wrong"),
    ] {
        for path in [
            "/up/400?pin=planted+pin",
            "/up/500?pin=planted+pin",
            "/pg?pin=planted",
            "/pg?pinn=planted",
        ] {
            seen += &format!("{:?}", caller.post(path, json!({})));
        }
    }
    let agent = server.bearer("planted-token");
    for _ in 0..2 {
        assert_eq!(
            agent
                .header("Idempotency-Key", "planted-id")
                .post("/echo?pin=planted", json!({}))
                .text,
            "planted"
        );
    }
    server.wait_for_journal(18);
    seen += &(agent.get("/metrics").text + &server.log() + &server.run(&["token", "list"]).stdout);
    for file in fs::read_dir(server.path(".routegate")).unwrap() {
        seen += &String::from_utf8_lossy(&fs::read(file.unwrap().path()).unwrap());
    }
    assert!(seen.contains("***"));
    assert!(seen.contains("routegate_calls_total"));
    assert!(seen.contains("POST /echo"));
    // The last two are the Base64 forms of the upstream's Basic credentials and of the echoed
    // response.
    for secret in ["planted", &stored, "c3ZjOnBsYW50", "cGxhbnRl"] {
        assert_eq!(
            seen.find(secret)
                .map(|at| &seen[seen.floor_char_boundary(at.saturating_sub(200))..at]),
            None,
            "{secret}"
        );
    }
}

#[test]
fn a_secret_that_an_upstream_echoes_is_always_redacted() {
    let mock = Mock::new(|request, socket| {
        let echo = request.text().replace('é', "\\u00E9").replace('/', "\\/");
        respond(
            socket,
            if request.target.contains("400") {
                400
            } else {
                500
            },
            "",
            format!("its words {echo}"),
        )
    });
    let (server, agent) = mock
        .serve("\n  POST /{status}: { <<: *tool, http: {}, params: { old: { secret: true }, new: { secret: true } } }");
    let long = format!("hidden{}", "k".repeat(20_000));
    for (new, shown) in [
        ("hidden-é/z", r#"***"}"#),
        ("hidden-abc-word", r#"***"}"#),
        (&long, "***…"),
    ] {
        let arguments = json!({ "old": "abc", "new": new });
        let refused = agent.post("/400", arguments.clone()).json();
        assert_eq!(
            refused["error"]["details"]["body"],
            format!(r#"its words {{"old":"***","new":"{shown}"#)
        );
        agent.post("/500", arguments).fails(502, "UPSTREAM_ERROR");
    }
    let recorded = json!(server.wait_for_journal(6)).to_string()
        + &server.wait_for_log("its text is left out");
    assert!(recorded.contains("answered 400"), "{recorded}");
    assert!(!recorded.contains("its words"), "{recorded}");
}

#[test]
fn reading_commands_create_no_state() {
    let project = Project::new("version: 1\nusers: { agent: {} }").with("open/readme", "");
    for command in [
        &["journal"][..],
        &["token", "list"],
        &["token", "revoke", "x"],
    ] {
        let refused = project.run(&[command, &["--state", "open"]].concat());
        assert!(
            refused
                .stderr
                .contains("there is no state at `open/state.db`"),
            "{}",
            refused.stderr
        );
    }
}

#[test]
fn a_new_state_is_readable_only_by_its_owner() {
    let project = Project::new("version: 1\nusers: { agent: {} }").with("open/readme", "");
    assert!(
        project
            .run(&["token", "create", "agent", "--state", "open"])
            .stdout
            .starts_with("rg_")
    );
    assert_eq!(
        fs::metadata(project.path("open/state.db")).unwrap().mode() & 0o777,
        0o600
    );
}
