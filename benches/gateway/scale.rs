//! Measures whether a call costs more with ten times the users, routes and journal records.

use crate::journal::records;
use crate::load::{Load, compare, tool_call};
use crate::sample_map;
use crate::support::Server;

/// Each size is a number of users, of routes and of journal records.
const SIZES: [(usize, usize, usize); 2] = [(100, 500, 100_000), (1000, 5000, 1_000_000)];

pub fn run() {
    let servers = SIZES.map(serve);
    println!(
        "| Calls | {:?} | {:?} | Ratio |\n|---|---|---|---|",
        SIZES[0], SIZES[1]
    );
    for (name, is_spread) in [
        ("The same 100 users and tools", false),
        ("Every user and tool in turn", true),
    ] {
        let [mut small, mut large] = [0, 1].map(|index| {
            let (users, routes, _) = if is_spread {
                SIZES[index]
            } else {
                (100, 100, 0)
            };
            load(&servers[index], users, routes)
        });
        let [small, large] = compare([&mut small, &mut large]).map(|cost| cost.micros);
        println!(
            "| {name} | {small:.1} µs | {large:.1} µs | {:.2} |",
            large / small
        );
    }
}

fn serve((users, routes, stored): (usize, usize, usize)) -> Server {
    let user = |number| {
        format!("  user{number}: {{ groups: [NATIVE_MCP_CLIENT], token: '${{TOKEN}}-{number}' }}\n")
    };
    let users: String = (0..users).map(user).collect();
    let server = sample_map::project(
        &sample_map::map(routes).replace("users:\n", &format!("users:\n{users}")),
    )
    .serve();
    server
        .state()
        .execute_batch(&records(stored, users.lines().count()))
        .unwrap();
    server
}

fn load(server: &Server, users: usize, routes: usize) -> Load<'_> {
    let request = |turn| {
        (
            format!("{}-{}", sample_map::TOKEN, turn % users),
            tool_call(&format!("get_product_{turn}")),
        )
    };
    let requests: Vec<_> = (0..routes).map(request).collect();
    let requests: Vec<_> = requests
        .iter()
        .map(|(token, body)| (token.as_str(), body.as_str()))
        .collect();
    Load::new(
        &server.process,
        format!("{}/mcp", server.url),
        &requests,
        "Product 42",
    )
}
