//! Tests `import openapi`, from the description to the request that the API receives.

mod checker;
mod credentials;
mod dialects;
mod generate;
mod literals;
mod paging;
mod pins;
mod public;
mod stability;
mod uploads;

use serde_json::Value;

use crate::support::{Client, Mock, Project, Run, Server};

fn project_with_description(rest: &str) -> Project {
    Project::empty().with(
        "api.yaml",
        format!("openapi: 3.0.3\ninfo: {{ title: Shop }}\n{rest}"),
    )
}

/// Imports `api.yaml`, and returns the map as a value.
fn imported_map(project: &Project, flags: &[&str]) -> Value {
    serde_yaml::from_str(&import(project, flags).stdout).unwrap()
}

/// Imports `api.yaml`. The map must have no diagnostics, except those about what the description
/// itself lacks.
fn import(project: &Project, flags: &[&str]) -> Run {
    let run = project.run(&[&["import", "openapi", "api.yaml"], flags].concat());
    assert_eq!(run.status, 0, "{}", run.stderr);
    project.write(
        "routes.yaml",
        run.stdout.replace("read_only: true", "read_only: false"),
    );
    let mut diagnostics = project.diagnostics();
    diagnostics.retain(|diagnostic| {
        !["weak-description", "large-catalogue", "unportable-schema"]
            .contains(&diagnostic["rule"].as_str().unwrap())
    });
    assert!(diagnostics.is_empty(), "{diagnostics:#?}");
    run
}

/// Imports and serves `api.yaml`. Also returns what the importer printed on standard error.
fn serve_imported(project: Project, mock: &Mock) -> (Server, Client, String) {
    let Run { stderr, .. } = import(&project, &["--url", &format!("http://{}", mock.address)]);
    let server = project.env("AGENT_TOKEN", "agent").serve();
    let agent = server.bearer("agent");
    (server, agent, stderr)
}
