//! Tests the commands that review a map without serving it.

mod connect;
mod diff;
mod dry_run;
mod formats;
mod indirect_gains;
mod live;
mod mutations;
mod requests;
mod rights;
mod rules;
mod safeguards;
mod sign_in;
mod suites;
mod suites_on_servers;
mod widening;

use crate::support::{Project, own_file, tea_shop};

/// Returns each map that the project ships, in a folder of its own.
fn examples() -> [Project; 3] {
    let starter = Project::empty();
    starter.run(&["init"]);
    let trade = ["routes.yaml", "routes.test.yaml", "trade.sql"];
    let trade = trade.iter().fold(Project::empty(), |project, name| {
        project.with(name, own_file(&format!("examples/goshaai/{name}")))
    });
    [tea_shop(), starter, trade]
}
