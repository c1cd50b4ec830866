//! Tests the limits `rate` and `concurrent`, and overload.

use serde_json::json;

use crate::support::{Client, Mock, Project, eventually};

const MAP: &str = "
version: 1
mcp: { enabled: true }
limits: { rate: 3/h }
users:
  anna: { groups: NATIVE_MCP_CLIENT, token: anna }
  boris: { groups: NATIVE_MCP_CLIENT, token: boris, limits: { rate: 2/day } }
routes:
  GET /usual: { type: mcp, groups: AUTHENTICATED, mcp: { code: usual, description: U }, respond: { text: x } }
  GET /roomy: { groups: AUTHENTICATED, limits: { rate: 5/1h }, respond: { text: x } }
  GET /open: { public: true, limits: { rate: 1/hour }, respond: { text: x } }
  GET /quick: { public: true, limits: { rate: 1/200ms }, respond: { text: x } }
";

fn count_admitted(client: &Client, path: &str) -> usize {
    (0..10).filter(|_| client.get(path).status == 200).count()
}

#[test]
fn a_rate_is_shared_by_rest_and_mcp_and_survives_a_reload() {
    let server = Project::new(MAP).serve();
    let anna = server.bearer("anna");
    let boris = server.bearer("boris");
    assert_eq!(anna.tools().len(), 3);
    assert!(!anna.call("usual", json!({})).is_error());
    assert_eq!(
        [
            count_admitted(&anna, "/usual"),
            count_admitted(&anna, "/roomy"),
            count_admitted(&boris, "/roomy"),
            count_admitted(&anna, "/up")
        ],
        [2, 5, 2, 10]
    );
    anna.call("usual", json!({}))
        .fails_with("RATE_LIMITED: The rate limit is spent. Try again later (Retry-After: 1");
    let wait: u32 = anna
        .get("/usual")
        .header("retry-after")
        .unwrap()
        .parse()
        .unwrap();
    assert!((1100..=1200).contains(&wait));

    server.reload_map(&MAP.replace("3/h", "4/h"));
    assert_eq!(
        [
            count_admitted(&anna, "/usual"),
            count_admitted(&anna, "/roomy")
        ],
        [1, 0]
    );
}

#[test]
fn a_spent_rate_recovers() {
    let server = Project::new(MAP).serve();
    let client = server.anonymous();
    for _ in 0..2 {
        eventually("the rate to be spent", || {
            (client.get("/quick").status == 429).then_some(())
        });
        eventually("the rate to recover", || {
            (client.get("/quick").status == 200).then_some(())
        });
    }
}

#[test]
fn a_forwarded_address_is_trusted_only_from_a_named_proxy() {
    let server = Project::new(MAP).serve();
    let from = |hops| count_admitted(&server.anonymous().header("X-Forwarded-For", hops), "/open");
    assert_eq!([from("192.0.2.1"), from("192.0.2.2")], [1, 0]);
    server.reload_map(&format!(
        "{MAP}api: {{ trusted_proxies: [127.0.0.1, 10.0.0.0/8] }}"
    ));
    assert_eq!(
        [
            from("192.0.2.1"),
            from("192.0.2.9, 192.0.2.1, 10.1.1.1"),
            from("192.0.2.2")
        ],
        [1, 0, 1]
    );
}

#[test]
fn running_calls_are_limited_for_a_user_and_for_a_source() {
    let mock = Mock::new(|_, socket| socket.read_exact(&mut [0]));
    let (server, agent) = mock.serve(
        "
  GET /few: { <<: *tool, http: {}, limits: { concurrent: 2 } }
  GET /many: { <<: *tool, http: {} }
  GET /other: { <<: *tool, respond: { text: x } }",
    );
    let start_calls = |path: &str, count| {
        let sockets: Vec<_> = (0..count)
            .map(|_| server.begin_request("agent", &format!("GET {path}"), "", ""))
            .collect();
        eventually("the calls to arrive", || {
            (mock.open_connections() == count).then_some(())
        });
        sockets
    };
    for (path, limit, status, code) in [
        ("/few", 2, 429, "RATE_LIMITED"),
        ("/few", 2, 429, "RATE_LIMITED"),
        ("/many", 256, 503, "OVERLOADED"),
    ] {
        let running = start_calls(path, limit);
        let refused = agent.get(path);
        refused.fails(status, code);
        assert_eq!(refused.header("retry-after"), Some("1"));
        assert_eq!(agent.get("/other").status, 200);
        drop(running);
        eventually("the calls to end", || {
            (mock.open_connections() == 0).then_some(())
        });
    }
}
