//! Tests callers that send too much, send too slowly or never read.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use super::{assert_within_limits, assert_withstands};
use crate::support::{HEAD, NOTES, Project, Usage, eventually, serve_routes, status_of};

const ROUTES: &str = "
  POST /echo: { <<: *tool, mcp: { code: echo, description: E }, params: { x: {} }, respond: { json: '{{ args.x }}' } }
  POST /hurried: { <<: *tool, params: { x: {} }, limits: { timeout: 500ms }, respond: { text: ok } }
  GET /notes: { <<: *tool, sql: { query: SELECT * FROM notes } }
  POST /notes: { <<: *tool, sql: { query: \"INSERT INTO notes (text) VALUES ('new')\" } }";
const CHUNKED: &str = "Transfer-Encoding: chunked\r\n";

/// Keeps sending, like a client that reads only after it has sent everything. Returns the status.
fn send_repeatedly(mut stream: TcpStream, piece: &str, times: usize, pause: Duration) -> u16 {
    let reader = stream.try_clone().unwrap();
    std::thread::scope(|threads| {
        threads.spawn(move || {
            (0..times).try_for_each(|_| {
                stream
                    .write_all(piece.as_bytes())
                    .map(|()| std::thread::sleep(pause))
            })
        });
        let status = status_of(&reader);
        let _ = reader.shutdown(std::net::Shutdown::Both);
        status
    })
}

#[test]
fn a_huge_body_is_refused_with_or_without_a_length() {
    let (server, _) = serve_routes(NOTES, ROUTES);
    let megabyte = " ".repeat(1_000_000);
    let forms = [
        ("Content-Length: 50000000\r\n", megabyte.clone()),
        (CHUNKED, format!("f4240\r\n{megabyte}\r\n")),
    ];
    assert_withstands(&server, || {
        for (header, piece) in &forms {
            for (token, request, status) in [
                ("agent", "POST /mcp", 413),
                ("agent", "POST /echo", 413),
                ("x", "POST /mcp", 401),
            ] {
                assert_eq!(
                    send_repeatedly(
                        server.begin_request(token, request, header, ""),
                        piece,
                        50,
                        Duration::ZERO
                    ),
                    status
                );
            }
        }
    });
}

#[test]
fn deeply_nested_json_is_refused_in_every_position() {
    let (server, agent) = serve_routes(NOTES, ROUTES);
    let lists = "[".repeat(100_000) + &"]".repeat(100_000);
    let objects = "{\"a\":".repeat(100_000) + "1" + &"}".repeat(100_000);
    assert_withstands(&server, || {
        for deep in [&lists, &objects] {
            let message = agent
                .send("POST", "/echo", format!(r#"{{"x":{deep}}}"#))
                .fails(400, "INVALID_ARGUMENT");
            assert!(message.contains("recursion limit"), "{message}");
            let call = |id: &str, arguments: &str| {
                let params = format!(r#"{{"name":"echo","arguments":{{"x":{arguments}}}}}"#);
                agent.send(
                    "POST",
                    "/mcp",
                    format!(
                        r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}"#
                    ),
                )
            };
            assert_eq!(call("1", deep).json()["result"]["isError"], true);
            assert_eq!(call(deep, "1").json()["error"]["code"], -32600);
            assert!(agent.send("POST", "/mcp", deep).text.contains("-32600"));
        }
    });
}

#[test]
fn a_body_or_a_head_that_never_ends_times_out() {
    let (server, _) = serve_routes(NOTES, ROUTES);
    let pause = Duration::from_millis(50);
    assert_withstands(&server, || {
        assert_eq!(
            send_repeatedly(
                server.begin_request("agent", "POST /hurried", CHUNKED, ""),
                "1\r\n \r\n",
                usize::MAX,
                pause
            ),
            504
        );
        // A later request on a connection has the same timeout as the first.
        let mut stream = server.begin_request("agent", "GET /notes", "", "");
        assert_eq!(status_of(&stream), 200);
        stream
            .write_all(b"GET /api/notes HTTP/1.1\r\nHost: x\r\nX-Endless: ")
            .unwrap();
        assert_eq!(send_repeatedly(stream, "x", usize::MAX, pause), 408);
    });
}

fn serve_under(ulimit: &str) -> crate::support::Server {
    rlimit::increase_nofile_limit(20_000).unwrap();
    Project::new(&format!("{HEAD}routes:{ROUTES}"))
        .with("data.sql", NOTES)
        .with_prelude(ulimit)
        .serve()
}

#[test]
fn thousands_of_idle_connections_block_no_caller() {
    // This is the usual soft limit, which the gateway must raise.
    let server = serve_under("ulimit -Sn 1024");
    assert_withstands(&server, || {
        let open = |_| {
            let used = server.begin_request("agent", "GET /up", "", "");
            assert_eq!(status_of(&used), 200);
            (used, TcpStream::connect(&server.address).unwrap())
        };
        let (used, silent): (Vec<_>, Vec<_>) = (0..1500).map(open).unzip();
        assert!(server.process.open_files() > 1500);
        assert_eq!(server.bearer("agent").get("/notes").status, 200);
        assert!(silent.iter().all(|stream| status_of(stream) == 408));
        drop((used, silent));
        eventually("the descriptors to close", || {
            (server.process.open_files() < 1000).then_some(())
        });
    });
}

#[test]
fn excess_connections_wait_and_leave_files_for_the_databases() {
    let server = serve_under("ulimit -n 400");
    assert_within_limits(&server, || {
        let mut early = server.begin_request("agent", "GET /up", "", "");
        assert_eq!(status_of(&early), 200);
        let connections: Vec<_> = (0..500)
            .map(|_| server.begin_request("agent", "GET /up", "", ""))
            .collect();
        eventually("the crowd to come in", || {
            (server.process.open_files() > 300).then_some(())
        });
        early
            .write_all(
                b"POST /api/notes HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer agent\r\n\r\n",
            )
            .unwrap();
        assert_eq!(status_of(&early), 200);
        // Each connection that closes makes room for one that waits.
        for stream in connections {
            assert_eq!(status_of(&stream), 200);
        }
    });
}

#[test]
fn callers_who_never_read_a_large_list_share_one_copy_of_it() {
    let tool = |number| {
        let description = "Says a great deal. ".repeat(5000);
        format!(
            "\n  GET /{number}: {{ <<: *tool, mcp: {{ code: t{number}, description: {description} }}, respond: {{ text: x }} }}"
        )
    };
    let (server, agent) = serve_routes(NOTES, &(0..10).map(tool).collect::<String>());
    let list = r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#;
    let batch = format!("[{}]", [list; 50].join(","));
    assert_within_limits(&server, || {
        let request_list = |_| {
            server.begin_request(
                "agent",
                "POST /mcp",
                &format!("Content-Length: {}\r\n", batch.len()),
                &batch,
            )
        };
        let unread_streams: Vec<_> = (0..20).map(request_list).collect();
        for mut stream in unread_streams.iter() {
            stream.read_exact(&mut [0]).unwrap();
        }
        let lists = agent
            .send("POST", "/mcp", format!("[{list},{{}},{list}]"))
            .json();
        assert_eq!(
            [0, 2].map(|member| lists[member]["result"]["tools"].as_array().unwrap().len()),
            [12; 2]
        );
    });
}
