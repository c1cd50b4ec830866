//! Tests list-change notifications.

use serde_json::{Value, json};

use super::{MAP, error_code, shop};
use crate::support::{EventStream, Server, signal};

const TOOLS: &str = "notifications/tools/list_changed";
const PROMPTS: &str = "notifications/prompts/list_changed";
const RESOURCES: &str = "notifications/resources/list_changed";

fn everything() -> Value {
    json!({ "toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true })
}

fn listen(server: &Server, token: &str, query: &str) -> EventStream {
    let mut events = EventStream::open(server, token, query, everything());
    assert_eq!(
        events.next_event().unwrap()["params"]["notifications"],
        everything()
    );
    events
}

#[test]
fn only_listeners_whose_list_changed_are_notified() {
    let server = shop().serve();
    let wanted = json!({ "promptsListChanged": true, "toolsListChanged": false, "resourceSubscriptions": ["shop://orders/1"] });
    let mut prompts_only = EventStream::open(&server, "anna", "", wanted);
    let meta = json!({ "io.modelcontextprotocol/subscriptionId": 5 });
    assert_eq!(
        prompts_only.next_event().unwrap(),
        json!({
            "jsonrpc": "2.0",
            "method": "notifications/subscriptions/acknowledged",
            "params": { "notifications": { "promptsListChanged": true }, "_meta": meta },
        })
    );
    for header in [
        "content-type: text/event-stream",
        "cache-control: no-cache",
        "x-accel-buffering: no",
    ] {
        assert!(prompts_only.head.contains(header), "{}", prompts_only.head);
    }
    let [mut anna, mut boris] = ["anna", "boris"].map(|name| listen(&server, name, ""));
    let [mut narrow, mut searching] =
        ["?toolset=orders", "?search=true"].map(|query| listen(&server, "anna", query));

    server.reload_map(&MAP.replace("Pay in 30", "Pay in 60"));
    let map = MAP
        .replace("Pays money back", "Returns money")
        .replace("One order", "An order");
    server.reload_map(&map);
    assert_eq!([anna.next_method(), anna.next_method()], [TOOLS, RESOURCES]);
    assert_eq!(
        [narrow.next_method(), searching.next_method()],
        [RESOURCES; 2]
    );
    // This is the first notification that these two listeners get.
    server.reload_map(&map.replace("A letter to", "A note to"));
    assert_eq!(
        boris.next_event().unwrap(),
        json!({ "jsonrpc": "2.0", "method": PROMPTS, "params": { "_meta": meta } })
    );
    assert_eq!(prompts_only.next_method(), PROMPTS);
    assert_eq!(server.log().matches(" id=").count(), 5, "{}", server.log());
    assert_eq!(
        error_code(server.bearer("anna").rpc("subscriptions/listen", json!({}))),
        -32601
    );
}

#[test]
fn a_stream_ends_on_lost_access_or_shutdown() {
    let mut server = shop().serve();
    let stored = server.run(&["token", "create", "boris"]).stdout;
    let [mut anna, mut carl, mut boris, mut revoked] =
        ["anna", "carl", "boris", stored.trim()].map(|token| listen(&server, token, ""));
    let assert_ends = |events: &mut EventStream| {
        let last = events.next_event().unwrap();
        assert_eq!(last["id"], json!(5), "{last}");
        assert_eq!(last["result"]["resultType"], json!("complete"), "{last}");
        assert_eq!(events.next_event(), None);
    };
    server.reload_map(&MAP.replace("token: anna", "token: other").replace(
        "NATIVE_MCP_CLIENT, SALES], token: carl",
        "SALES], token: carl",
    ));
    assert_ends(&mut anna);
    assert_ends(&mut carl);
    let id = server.run(&["token", "list", "--json"]).json()[0]["id"].take();
    assert_eq!(
        server
            .run(&["token", "revoke", id.as_str().unwrap()])
            .status,
        0
    );
    assert_ends(&mut revoked);
    signal(&server.process, "-TERM");
    assert_ends(&mut boris);
    assert!(server.process.wait().unwrap().success());
}
