//! Runs MCP Toolbox for Databases with the same tools as [`crate::sample_map`].

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use crate::sample_map::PRODUCTS;
use crate::support::{Client, Daemon, Project, free_port};

const VERSION: &str = "1.15.0";

/// The path of the server's own binary, since the package's command is a Python process in front of
/// it. The package is installed at first use.
static PROGRAM: LazyLock<String> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("toolbox-{VERSION}"));
    let program = folder.join("toolbox_server/bin/toolbox");
    if !program.exists() {
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--quiet", "--no-deps", "--target"])
            .arg(&folder)
            .arg(format!("toolbox-server=={VERSION}"));
        assert!(pip.status().expect("python3 is on the PATH").success());
    }
    program.display().to_string()
});

pub fn config(tools: usize) -> String {
    let tool = |number| {
        format!(
            "  get_product_{number}:
    kind: sqlite-sql
    source: db
    description: One product of list {number}, with its name and price
    parameters:
      - name: id
        type: integer
        description: The product's number in list {number}
    statement: SELECT * FROM products WHERE id = ? AND stock > -1 - {number}
"
        )
    };
    let head = "sources:\n  db: { kind: sqlite, database: data.db }\ntools:\n";
    std::iter::once(head.to_owned())
        .chain((0..tools).map(tool))
        .collect()
}

pub fn mixed_config(tools: usize, upstream: u16) -> String {
    let source = format!(
        "  api: {{ kind: http, baseUrl: 'http://127.0.0.1:{upstream}', allowPrivateNetworks: true }}"
    );
    let more = "  list_products:
    kind: sqlite-sql
    source: db
    description: A hundred products that follow a number
    parameters: [{ name: id, type: integer, description: The number to follow }]
    statement: SELECT * FROM products WHERE id > ? ORDER BY id LIMIT 100
  fetch_product:
    kind: http
    source: api
    description: One product from the supplier's service
    method: GET
    path: '/products/{{.id}}'
    pathParams: [{ name: id, type: integer, description: The product's number }]
";
    config(tools).replace("sources:\n", &format!("sources:\n{source}\n")) + more
}

pub fn project(config: &str) -> Project {
    LazyLock::force(&PROGRAM);
    let project = Project::empty().with("tools.yaml", config);
    project.database().execute_batch(PRODUCTS).unwrap();
    project
}

pub fn serve(project: Project) -> Daemon {
    let mut command = Command::new(&*PROGRAM);
    let port = free_port();
    // The version check would ask the internet.
    command.args([
        "--config",
        "tools.yaml",
        "--disable-version-check",
        "--port",
        &port.to_string(),
    ]);
    command
        .current_dir(project.path(""))
        .stderr(std::fs::File::create(project.path("stderr.log")).unwrap());
    Daemon::start(&mut command, port, project)
}

pub fn client(toolbox: &Daemon) -> Client {
    Client::new(&format!("http://127.0.0.1:{}", toolbox.port))
}
