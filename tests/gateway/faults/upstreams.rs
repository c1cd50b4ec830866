//! Tests upstreams that hang, flood, break off or compress their responses.

use std::io::{self, Write};
use std::net::TcpListener;
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use super::assert_withstands;
use crate::support::{Mock, Project, Socket, eventually, respond};

const ROUTES: &str = "
  GET /hurried/{what}: { <<: *tool, http: { path: '/{what}' }, limits: { timeout: 1500ms } }
  GET /{what}: { <<: *tool, http: {} }";
const GZIP: &str = "Content-Encoding: gzip\r\n";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder
        .write_all(bytes)
        .and_then(|()| encoder.finish())
        .unwrap()
}

fn send_forever(
    socket: &mut dyn Socket,
    start: &str,
    piece: &[u8],
    pause: Duration,
) -> io::Result<()> {
    socket.write_all(start.replace('\n', "\r\n").as_bytes())?;
    loop {
        socket.write_all(piece)?;
        std::thread::sleep(pause);
    }
}

fn misbehaving_mock() -> Mock {
    let drip = Duration::from_millis(30);
    let flood = Duration::ZERO;
    let plain = "HTTP/1.1 200 OK\n\n";
    let gzip_head = "HTTP/1.1 200 OK\nContent-Encoding: gzip\n\n";
    let zeros = gzip(&[0; 1 << 20]);
    let word = gzip(b"whole");
    Mock::new(
        move |request, socket| match &request.target["/v2/".len()..] {
            "hangs" => socket.read_exact(&mut [0]),
            "drips-head" => send_forever(socket, "HTTP/1.1 200 OK\nX-Long: ", b"x", drip),
            "drips" => send_forever(socket, plain, b"x", drip),
            "drips-failure" => send_forever(socket, "HTTP/1.1 404 No\n\n", b"x", drip),
            "floods-head" => {
                send_forever(socket, "HTTP/1.1 200 OK\nX-Long: ", &[b'x'; 8192], flood)
            }
            "floods" => send_forever(socket, plain, &[b'x'; 8192], flood),
            "floods-failure" => send_forever(socket, "HTTP/1.1 500 No\n\n", &[b'x'; 8192], flood),
            "floods-packed" => send_forever(socket, gzip_head, &zeros, flood),
            "floods-nothing-packed" => {
                send_forever(socket, gzip_head, &gzip(b""), Duration::from_millis(1))
            }
            "breaks-off" => socket
                .write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf")
                .and(Err(io::Error::other(""))),
            "half-packed" => respond(socket, 200, GZIP, &word[..word.len() - 4]),
            "packed" => respond(socket, 200, GZIP, &word),
            "padded" => respond(socket, 200, GZIP, [&word[..], &word, b"\r\n"].concat()),
            "padded-between" => respond(
                socket,
                200,
                GZIP,
                [&word[..], b"\n", &word, &[0; 512]].concat(),
            ),
            "padded-nothing" => respond(socket, 200, GZIP, [&gzip(b"")[..], b"\r\n"].concat()),
            "cut-second" => respond(socket, 200, GZIP, [&word[..], &word[..6]].concat()),
            "damaged-second" => respond(socket, 200, GZIP, [&word[..], b"\0", &word[1..]].concat()),
            "empty-packed" => respond(socket, 204, GZIP, ""),
            _ => Err(io::ErrorKind::ConnectionReset.into()),
        },
    )
}

#[test]
fn a_misbehaving_upstream_is_disconnected() {
    let mock = misbehaving_mock();
    let (server, agent) = mock.serve(ROUTES);
    let faults = [
        ("/hurried/hangs", 504, "TIMEOUT"),
        ("/hurried/drips-head", 504, "TIMEOUT"),
        ("/hurried/drips", 504, "TIMEOUT"),
        ("/hurried/drips-failure", 404, "NOT_FOUND"),
        ("/hurried/floods-nothing-packed", 504, "TIMEOUT"),
        ("/floods", 413, "TOO_LARGE"),
        ("/floods-packed", 413, "TOO_LARGE"),
        ("/floods-head", 502, "UPSTREAM_ERROR"),
        ("/floods-failure", 502, "UPSTREAM_ERROR"),
        ("/resets", 502, "UPSTREAM_ERROR"),
        ("/breaks-off", 502, "UPSTREAM_ERROR"),
        ("/half-packed", 502, "UPSTREAM_ERROR"),
    ];
    assert_withstands(&server, || {
        for (path, status, code) in faults {
            agent.get(path).fails(status, code);
            mock.take_one();
            // After a complete response, the connection stays open for the next request.
            let still_open = usize::from(path == "/half-packed");
            eventually("the connection to close", || {
                (mock.open_connections() <= still_open).then_some(())
            });
        }
    });
}

#[test]
fn a_caller_who_leaves_closes_its_connection_to_the_upstream() {
    let mock = misbehaving_mock();
    let (server, _) = mock.serve(ROUTES);
    assert_withstands(&server, || {
        for request in ["GET /hangs", "GET /drips"] {
            let caller = server.begin_request("agent", request, "", "");
            eventually("the request", || mock.take().pop());
            drop(caller);
            eventually("the connection to close", || {
                (mock.open_connections() == 0).then_some(())
            });
        }
    });
}

#[test]
fn a_timed_out_write_is_not_sent_later() {
    const SIZE: usize = 8 << 20;
    let unread_listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let map = format!(
        "version: 1
sources: {{ up: {{ http: 'http://{}' }} }}
routes:
  POST /x: {{ public: true, params: {{ text: string }}, http: {{}}, limits: {{ timeout: 4s, max_body: 16MiB }} }}",
        unread_listener.local_addr().unwrap()
    );
    let server = Project::new(&map).serve();
    server
        .anonymous()
        .post("/x", json!({ "text": "x".repeat(SIZE) }))
        .fails(504, "TIMEOUT");
    unread_listener.set_nonblocking(true).unwrap();
    let arrived = io::copy(&mut unread_listener.accept().unwrap().0, &mut io::sink()).unwrap();
    assert!((1..SIZE as u64).contains(&arrived), "{arrived}");
}

#[test]
fn only_padding_is_allowed_between_gzip_members() {
    let mock = misbehaving_mock();
    let (_server, agent) = mock.serve(ROUTES);
    for (path, text) in [
        ("/padded", "wholewhole"),
        ("/padded-between", "wholewhole"),
        ("/padded-nothing", ""),
    ] {
        assert_eq!(agent.get(path).text, text, "{path}");
    }
    for path in ["/cut-second", "/damaged-second"] {
        agent.get(path).fails(502, "UPSTREAM_ERROR");
    }
}

#[test]
fn a_gzip_response_leaves_its_connection_reusable() {
    let mock = misbehaving_mock();
    let (_server, agent) = mock.serve(ROUTES);
    assert_eq!(agent.get("/packed").text, "whole");
    assert_eq!(agent.get("/empty-packed").status, 204);
    for _ in 0..20 {
        assert_eq!(agent.get("/packed").text, "whole");
    }
    assert_eq!(mock.take()[0].header("accept-encoding"), Some("gzip"));
    assert!(
        mock.total_connections() < 10,
        "{}",
        mock.total_connections()
    );
    eventually("the idle connection to close", || {
        (mock.open_connections() == 0).then_some(())
    });
    assert_eq!(agent.get("/packed").text, "whole");
}
