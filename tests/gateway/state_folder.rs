//! Tests where the state is kept when `--state` names no folder. Each command runs in a folder
//! above its map.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{NOTES, Project, Server, own_file};
use crate::tokens::create;

const MAP: &str = "
version: 1
mcp: { enabled: true, read_only: false }
users: { agent: { groups: [NATIVE_MCP_CLIENT], token: agent } }
sources: { db: { sqlite: data.db, init: data.sql } }
routes:
  POST /notes: { type: mcp, groups: [AUTHENTICATED], mcp: { code: clear, description: Clears }, sql: { query: DELETE FROM notes } }
data: { read: [AUTHENTICATED], objects: { Catalog.Notes: { table: notes } } }
";
const SHOP: [&str; 2] = ["-c", "shop/routes.yaml"];
const BANK: [&str; 2] = ["-c", "bank/routes.yaml"];
/// These are all the commands that use the state and end by themselves. Only the last two do not
/// create a missing state.
const COMMANDS: [&[&str]; 6] = [
    &["token", "create", "agent"],
    &["stdio", "--as", "agent"],
    &["call", "clear"],
    &["undo", "--user", "agent", "--since", "1h"],
    &["token", "list"],
    &["journal"],
];

fn project() -> Project {
    let with_map = |project: Project, folder| {
        project
            .with(&format!("{folder}/routes.yaml"), MAP)
            .with(&format!("{folder}/data.sql"), NOTES)
    };
    ["shop", "bank"]
        .into_iter()
        .fold(Project::empty(), with_map)
}

/// Creates a state in the working directory, and returns a token from it.
fn with_former_state(project: Project) -> (Project, String) {
    let token = create(&project, &[&SHOP[..], &["--state", ".routegate"]].concat());
    (project, token)
}

/// Puts a file where the state's folder would be, so that even root cannot create the folder.
fn with_unwritable_state(project: Project) -> Project {
    project.with("shop/.routegate", "")
}

fn write_as(server: &Server, token: &str) -> u16 {
    server.bearer(token).post("/notes", json!({})).status
}

fn has_state(project: &Project, folder: &str) -> bool {
    project.path(folder).join(".routegate/state.db").exists()
}

fn warnings(log: &str) -> Vec<&str> {
    log.lines()
        .filter(|line| line.contains("warning: ") && line.contains("--state"))
        .collect()
}

#[track_caller]
fn assert_warns(log: &str, part: &str) {
    assert_eq!(
        warnings(log)
            .iter()
            .map(|line| line.contains(part))
            .collect::<Vec<_>>(),
        [true],
        "{log}"
    );
}

#[test]
fn every_command_keeps_the_state_beside_the_map() {
    for command in &COMMANDS[..4] {
        let project = project();
        let run = project.run(&[command, &SHOP[..]].concat());
        assert_eq!(run.status, 0, "{command:?}: {}", run.stderr);
        assert_eq!(
            warnings(&run.stderr).len(),
            0,
            "{command:?}: {}",
            run.stderr
        );
        assert_eq!(
            ["shop", ""].map(|folder| has_state(&project, folder)),
            [true, false],
            "{command:?}"
        );
    }
}

#[test]
fn two_maps_served_from_one_folder_do_not_share_tokens() {
    let project = project();
    let token = create(&project, &SHOP);
    assert_eq!(
        [SHOP, BANK].map(|map| write_as(&Server::start(project.clone(), &map), &token)),
        [200, 401]
    );
}

#[test]
fn a_restart_from_another_folder_keeps_the_state() {
    let project = project();
    let token = create(&project, &SHOP);
    let server = Server::start(
        project.clone().with_prelude("cd bank"),
        &["-c", "../shop/routes.yaml"],
    );
    assert_eq!(write_as(&server, &token), 200);
    assert_eq!(
        project
            .journal(&[&SHOP[..], &["--user", "agent"]].concat())
            .len(),
        1
    );
}

#[test]
fn a_state_in_a_working_directory_with_no_map_is_still_served() {
    let (project, token) = with_former_state(project());
    let server = Server::start(project, &SHOP);
    assert_eq!(write_as(&server, &token), 200);
    assert_warns(
        &server.log(),
        &format!(
            "move that folder to `{}`",
            server.path("shop/.routegate").display()
        ),
    );
}

#[test]
fn every_command_uses_a_former_state_and_says_how_to_move_it() {
    let (project, _) = with_former_state(project());
    for command in COMMANDS {
        let run = project.run(&[command, &SHOP[..]].concat());
        assert_eq!(run.status, 0, "{command:?}: {}", run.stderr);
        assert!(!has_state(&project, "shop"), "{command:?}: {}", run.stderr);
        assert_warns(&run.stderr, "move that folder");
    }
}

#[test]
fn moving_a_former_state_keeps_its_tokens_and_ends_the_warning() {
    let (project, token) = with_former_state(project());
    drop(Server::start(project.clone(), &SHOP));
    fs::rename(project.path(".routegate"), project.path("shop/.routegate")).unwrap();
    let server = Server::start(project, &SHOP);
    assert_eq!(write_as(&server, &token), 200, "{}", server.log());
    assert_eq!(warnings(&server.log()).len(), 0, "{}", server.log());
}

#[test]
fn a_state_beside_another_map_is_not_served() {
    let (project, token) = with_former_state(project().with("routes.yaml", "version: 1"));
    let server = Server::start(project, &SHOP);
    assert_eq!(write_as(&server, &token), 401);
    assert_warns(&server.log(), "beside another map");
}

#[test]
fn every_command_warns_of_a_state_beside_another_map() {
    for command in COMMANDS {
        let (project, _) = with_former_state(project().with("routes.yaml", "version: 1"));
        assert_warns(
            &project.run(&[command, &SHOP[..]].concat()).stderr,
            "beside another map",
        );
    }
}

#[test]
fn a_link_to_the_map_is_not_another_map() {
    let (project, token) = with_former_state(project());
    std::os::unix::fs::symlink("shop/routes.yaml", project.path("routes.yaml")).unwrap();
    assert_eq!(write_as(&Server::start(project, &SHOP), &token), 200);
}

#[test]
fn a_map_with_a_state_section_never_uses_a_former_state() {
    let (project, token) = with_former_state(project());
    let server = Server::start(
        project.with(
            "bank/routes.yaml",
            format!("{MAP}state: {{ postgres: '' }}"),
        ),
        &BANK,
    );
    assert_eq!(write_as(&server, &token), 401);
    assert_eq!(warnings(&server.log()).len(), 0);
}

#[test]
fn the_state_beside_the_map_wins_over_a_former_state() {
    let project = project();
    let current = create(&project, &SHOP);
    let (project, former) = with_former_state(project);
    let server = Server::start(project, &SHOP);
    assert_eq!(
        [current, former].map(|token| write_as(&server, &token)),
        [200, 401]
    );
    assert_warns(
        &server.log(),
        &format!("not the one in `{}`", server.path(".routegate").display()),
    );
}

#[test]
fn a_map_in_a_read_only_folder_uses_the_working_directory() {
    let server = Server::start(with_unwritable_state(project()), &SHOP);
    assert_eq!(write_as(&server, &create(&server, &SHOP)), 200);
    assert!(has_state(&server, ""));
    assert_warns(&server.log(), "cannot be written");
}

#[test]
fn a_map_in_a_read_only_folder_shares_no_other_maps_state() {
    let (project, foreign) =
        with_former_state(with_unwritable_state(project()).with("routes.yaml", "version: 1"));
    let server = Server::start(project, &SHOP);
    assert_eq!(
        [create(&server, &SHOP), foreign].map(|token| write_as(&server, &token)),
        [200, 401]
    );
}

#[test]
fn looking_for_a_state_leaves_nothing_behind() {
    let project = project();
    for command in &COMMANDS[4..] {
        assert!(
            project
                .run(&[command, &SHOP[..]].concat())
                .stderr
                .contains("no state at `shop/.routegate/state.db`")
        );
    }
    assert_eq!(
        ["", "shop"].map(|folder| fs::read_dir(project.path(folder)).unwrap().count()),
        [2, 2]
    );
}

#[test]
fn serve_and_stdio_warn_of_a_state_last_used_by_another_map() {
    let project = project().with("shop/other.yaml", MAP);
    drop(Server::start(project.clone(), &SHOP));
    let log = Server::start(project.clone(), &["-c", "shop/other.yaml"]).log();
    assert_warns(
        &log,
        &format!(
            "last served with another map, `{}`",
            project.path("shop/routes.yaml").display()
        ),
    );
    assert_warns(
        &project.run(&[COMMANDS[1], &SHOP[..]].concat()).stderr,
        "shop/other.yaml",
    );
}

#[test]
fn a_moved_map_is_not_another_map() {
    let project = project();
    drop(Server::start(project.clone(), &SHOP));
    fs::rename(project.path("shop"), project.path("moved")).unwrap();
    let log = Server::start(project.with_prelude("cd moved"), &[]).log();
    assert_eq!(warnings(&log), [] as [&str; 0]);
}

#[test]
fn a_read_only_state_beside_the_map_is_skipped() {
    for path in ["shop/.routegate", "shop/.routegate/state.db"] {
        assert_skipped_if_read_only(path);
    }
}

fn assert_skipped_if_read_only(path: &str) {
    let project = project();
    create(&project, &SHOP);
    let (project, token) = with_former_state(project);
    let set_mode = |mode| fs::set_permissions(project.path(path), fs::Permissions::from_mode(mode));
    set_mode(0o500).unwrap();
    // Permissions apply to root only if it lacks this capability.
    let drop_capability =
        "[ $(id -u) != 0 ] || exec setpriv --bounding-set=-dac_override \"$0\" \"$@\"";
    let server = Server::start(project.clone().with_prelude(drop_capability), &SHOP);
    set_mode(0o700).unwrap();
    assert_eq!(write_as(&server, &token), 200);
    assert_warns(&server.log(), "cannot be written");
}

#[test]
fn an_old_state_of_another_map_is_warned_of_until_it_is_opened() {
    let project = project()
        .with("routes.yaml", MAP)
        .with(".routegate/.gitignore", "*");
    project
        .state()
        .execute_batch(&own_file("tests/state/format_2/sqlite/state.sql"))
        .unwrap();
    create(&project, &SHOP);
    let list = || project.run(&[COMMANDS[4], &SHOP[..]].concat()).stderr;
    assert_warns(
        &list(),
        &format!("not the one in `{}`", project.path(".routegate").display()),
    );
    project.run(COMMANDS[4]);
    assert_eq!(warnings(&list()), [] as [&str; 0]);
}
