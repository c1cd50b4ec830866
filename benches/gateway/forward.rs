//! Measures a forwarded tool call in routegate and in FastMCP's proxy. The upstream is a second
//! routegate, whose tools answer from a template.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use crate::load::{Load, compare, tool_call};
use crate::sample_map::{self, TOKEN};
use crate::support::{Daemon, Project, free_port};

const FASTMCP_VERSION: &str = "4.2.11";
const TOOLS: usize = 50;

pub fn run() {
    let packages = install_fastmcp();
    let head = "users: { proxy: { groups: [NATIVE_MCP_CLIENT], token: unused } }
journal: { enabled: false }
routes:
  POST /mcp: { public: true }";
    let answer = |_| "public: true\n    respond: { text: 'Product {{ args.id }}' }".into();
    let upstream = Project::new(&map(head, answer)).serve();
    let url = format!("{}/mcp", upstream.url);
    let map_file = upstream.path("routes.yaml").display().to_string();
    let program = env!("CARGO_BIN_EXE_routegate");
    let command = [program, "stdio", "--as", "proxy", "--config", &map_file];

    println!("| Upstream | Proxy | CPU | routegate's share | Calls a second | p99 | Peak memory |");
    println!("|---|---|---|---|---|---|---|");
    side_by_side("Streamable HTTP", &[&url], &packages);
    side_by_side("A command", &command, &packages);
}

/// `address` is a URL, or the words of a command.
fn side_by_side(name: &str, address: &[&str], packages: &Path) {
    let source = match address {
        [url] => json!(url),
        words => json!(words),
    };
    let head = format!(
        "users: {{ agent: {{ groups: [NATIVE_MCP_CLIENT], token: '${{TOKEN}}' }} }}
sources: {{ shop: {{ mcp: {source} }} }}
routes:"
    );
    let forward = |code| {
        format!("groups: [NATIVE_MCP_CLIENT]\n    read_only: true\n    forward: {{ tool: {code} }}")
    };
    let gateway = sample_map::project(&map(&head, forward)).serve();
    let proxy = serve_fastmcp(address, packages);

    let body = tool_call("get_product_7");
    let mut ours = Load::on_gateway(&gateway, &body, "Product 42");
    let url = format!("http://127.0.0.1:{}/mcp", proxy.port);
    let mut theirs = Load::new(&proxy.process, url, &[(TOKEN, &body)], "Product 42");
    let costs = compare([&mut ours, &mut theirs]);
    ours.check_journal(&gateway);

    let share = format!("1/{:.1}", costs[1].micros / costs[0].micros);
    let labels = [(name, "routegate", ""), ("", "FastMCP", &share)];
    for ((name, proxy, share), cost) in labels.into_iter().zip(costs) {
        println!(
            "| {name} | {proxy} | {:.1} µs | {share} | {:.0} | {:.1} ms | {:.0} MiB |",
            cost.micros, cost.per_second, cost.p99_millis, cost.peak_mib
        );
    }
}

/// `ending` returns the access and the handler of the tool with this code.
fn map(head: &str, ending: impl Fn(String) -> String) -> String {
    let route = |number| {
        let code = format!("get_product_{number}");
        format!(
            "  GET /products{number}/{{id}}:
    type: mcp
    mcp: {{ code: {code}, description: One product of list {number} }}
    params: {{ id: {{ type: integer, description: The product's number }} }}
    {}
",
            ending(code.clone())
        )
    };
    let routes: String = (0..TOOLS).map(route).collect();
    format!("version: 1\nmcp: {{ enabled: true, builtin_tools: false }}\n{head}\n{routes}")
}

/// Returns the folder of the packages. They are installed at first use.
fn install_fastmcp() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fastmcp-{FASTMCP_VERSION}"));
    if !folder.exists() {
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--quiet", "--target"])
            .arg(&folder)
            .arg(format!("fastmcp=={FASTMCP_VERSION}"));
        assert!(pip.status().expect("python3 is on the PATH").success());
    }
    folder
}

fn serve_fastmcp(address: &[&str], packages: &Path) -> Daemon {
    let project = Project::empty().with("proxy.py", include_str!("fastmcp_proxy.py"));
    let port = free_port();
    let mut command = Command::new("python3");
    command
        .args(["proxy.py", &port.to_string()])
        .args(address)
        .env("PYTHONPATH", packages)
        // The version check would ask the internet.
        .env("FASTMCP_CHECK_FOR_UPDATES", "off")
        .current_dir(project.path(""))
        .stderr(File::create(project.path("stderr.log")).unwrap());
    Daemon::start(&mut command, port, project)
}
