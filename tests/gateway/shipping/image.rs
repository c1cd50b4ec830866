//! Tests the Dockerfile.

use std::path::Path;
use std::process::Command;

use super::{texts, yaml};
use crate::support::{Client, Daemon, Project, free_port, own_file, signal, tea_shop};

/// Returns the arguments of each `CMD`: first the health check's, then the image's.
fn commands() -> Vec<Vec<String>> {
    let words = |list| texts(&yaml(list)).into_iter().map(String::from).collect();
    let dockerfile = own_file("Dockerfile");
    let lines = dockerfile.lines().map(str::trim);
    let lists = lines.filter_map(|line| line.strip_prefix("CMD "));
    lists.map(words).collect()
}

/// Runs the image's health check. Without a `path`, it has the image's own.
pub fn is_healthy(port: u16, path: Option<&str>) -> bool {
    let dockerfile = own_file("Dockerfile");
    let defaults = dockerfile
        .lines()
        .filter_map(|line| line.strip_prefix("ENV "));
    let defaults = defaults.flat_map(str::split_whitespace);
    let words = commands().remove(0);
    let mut check = Command::new(&words[0]);
    check
        .args(&words[1..])
        .envs(defaults.filter_map(|pair| pair.split_once('=')))
        .envs(path.map(|path| ("HEALTH_PATH", path)))
        .env("HEALTH_PORT", port.to_string());
    check.output().unwrap().status.success()
}

/// Starts the gateway as a container would, but on loopback and with its state in the project.
pub fn start(project: &Project, arguments: &[&str]) -> Daemon {
    let (port, logs) = (free_port(), Project::empty());
    let local = |word: &&str| {
        word.replace("0.0.0.0:8080", &format!("127.0.0.1:{port}"))
            .replace("/var/lib/routegate", "state")
    };
    let mut command = project.command(&[]);
    command.args(arguments.iter().map(local));
    command.stderr(std::fs::File::create(logs.path("stderr.log")).unwrap());
    Daemon::start(&mut command, port, logs)
}

#[test]
fn the_health_check_passes_only_while_the_command_serves() {
    let project = tea_shop();
    let command = commands().remove(1);
    let mut gateway = start(
        &project,
        &Vec::from_iter(command.iter().map(String::as_str)),
    );
    let client = Client::new(&format!("http://127.0.0.1:{}/api", gateway.port));
    assert_eq!(client.get("/products").status, 200);
    assert!(project.path("state/state.db").exists());
    assert!(is_healthy(gateway.port, None));
    assert!(!is_healthy(gateway.port, Some("/api/missing")));
    signal(&gateway.process, "-TERM");
    assert!(gateway.process.wait().unwrap().success());
    assert!(!is_healthy(gateway.port, None));
}

#[test]
fn the_build_context_has_every_file_that_is_compiled_in() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let context = Project::empty();
    let ignored = own_file(".dockerignore");
    let kept = ignored.lines().filter_map(|line| line.strip_prefix('!'));
    let mut copy = Command::new("cp");
    copy.args(["-r", "--parents"])
        .args(kept)
        .arg(context.path(""));
    assert!(copy.current_dir(root).status().unwrap().success());

    let mut manifest = Command::new(env!("CARGO"));
    manifest.args(["metadata", "--no-deps", "--offline", "--format-version=1"]);
    let read = manifest.current_dir(context.path("")).output().unwrap();
    assert!(read.status.success(), "{read:?}");

    let mut included = 0;
    for file in glob::glob(context.path("src/**/*.rs").to_str().unwrap()).unwrap() {
        let file = file.unwrap();
        // Only tests and fuzzing compile that folder.
        if file.starts_with(context.path("src/fuzz")) {
            continue;
        }
        let code = std::fs::read_to_string(&file).unwrap();
        for macro_name in ["include_str!(\"", "include_bytes!(\""] {
            for rest in code.split(macro_name).skip(1) {
                let path = file.with_file_name(rest.split('"').next().unwrap());
                assert!(path.exists(), "{}", path.display());
                included += 1;
            }
        }
    }
    assert!(included > 0);
}
