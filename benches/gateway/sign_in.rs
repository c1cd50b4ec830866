//! Compares a call with an access token from `auth.sign_in` to one with a stored token.

#[path = "../../tests/gateway/sign_in/actors.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
pub mod actors;

use self::actors::{App, Browser, Tokens};
use crate::load::{Load, compare, tool_call};
use crate::sample_map;
use crate::support::Server;

const COMPARISONS: usize = 3;
/// One address may begin 300 sign-ins in a minute.
const MANY_TOKENS: usize = 250;
/// One user may have 100 grants.
const USERS: usize = 10;
/// The gateway's public address. No request goes there.
pub const URL: &str = "https://gw.example";

pub fn run() {
    let costs: Vec<_> = (0..COMPARISONS).map(|_| measure()).collect();
    println!("| Tokens in use | Stored token | Access token | Ratio | Stored against itself |");
    println!("|---|---|---|---|---|");
    for (row, count) in [1, MANY_TOKENS].into_iter().enumerate() {
        let median = |figure: fn([f64; 3]) -> f64| {
            crate::median(costs.iter().map(|cost| figure(cost[row])).collect())
        };
        println!(
            "| {count} | {:.1} µs | {:.1} µs | x{:.2} | x{:.2} |",
            median(|cost| cost[0]),
            median(|cost| cost[1]),
            median(|cost| cost[1] / cost[0]),
            median(|cost| cost[2] / cost[0]),
        );
    }
}

/// Starts a gateway. For one token and then for many, returns the cost of a call with stored
/// tokens, with access tokens, and with the stored tokens again.
fn measure() -> [[f64; 3]; 2] {
    let server = sample_map::project(&map()).serve();
    let app = App::register(&server);
    let users = || (0..MANY_TOKENS).map(|number| user(number % USERS));
    let stored: Vec<_> = users().map(|user| stored_token(&server, &user)).collect();
    let granted: Vec<_> = users()
        .map(|user| access_token(&server, &app, &user))
        .collect();

    let body = tool_call("get_product_7");
    [1, MANY_TOKENS].map(|count| {
        let mut loads = [&stored, &granted, &stored].map(|tokens| {
            let requests = tokens[..count].iter().map(|token| (&**token, &*body));
            let url = format!("{}/mcp", server.url);
            let requests: Vec<_> = requests.collect();
            Load::new(&server.process, url, &requests, "Product 42")
        });
        compare(loads.each_mut()).map(|cost| cost.micros)
    })
}

fn user(number: usize) -> String {
    format!("person{number}")
}

fn map() -> String {
    let line =
        |name| format!("  {name}: {{ groups: [NATIVE_MCP_CLIENT], password: {name}-password }}\n");
    let users: String = (0..USERS).map(user).map(line).collect();
    let head = format!("auth: {{ sign_in: {{ url: '{URL}' }} }}\nusers:\n{users}");
    sample_map::map(50).replace("users:\n", &head)
}

fn stored_token(server: &Server, user: &str) -> String {
    let run = server.run(&["token", "create", user]);
    assert_eq!(run.status, 0, "{}", run.stderr);
    run.stdout.trim().into()
}

fn access_token(server: &Server, app: &App, user: &str) -> String {
    let code = Browser::new(server).allow(app, user, "write");
    Tokens::of(&app.redeem(&code, &[])).access
}
