//! Packages a release as the workflow does, and runs the manual's CI jobs with it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output};

use super::{texts, yaml};
use crate::support::{Project, own_file};

const MAP: &str = "{ version: 1, extends: maps/base.yaml }";
const BASE: &str = "
version: 1
groups: { SALES: {} }
users: { ann: { groups: [SALES], token: '${ANN}' } }
routes:
  GET /note: { groups: [SALES], respond: { template: note.j2 } }";

#[derive(Clone, Copy, Debug)]
enum Service {
    GitHub,
    GitLab,
}

const SERVICES: [Service; 2] = [Service::GitHub, Service::GitLab];

fn shell(folder: &Project, script: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(["-ec", script]).current_dir(folder.path(""));
    command.envs([
        ("GIT_CONFIG_GLOBAL", "/dev/null"),
        ("GIT_CONFIG_NOSYSTEM", "1"),
    ]);
    command
}

fn write_program(folder: &Project, name: &str, script: &str) {
    folder.write(name, script);
    fs::set_permissions(folder.path(name), fs::Permissions::from_mode(0o755)).unwrap();
}

/// Runs the workflow's steps after the build. A script stands for the binary, which is slow to pack.
fn release(tag: &str) -> Option<Project> {
    let folder = Project::empty().with("LICENSE", own_file("LICENSE"));
    let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    let program = format!(
        "#!/bin/sh\nexec '{}' \"$@\"",
        env!("CARGO_BIN_EXE_routegate")
    );
    write_program(
        &folder,
        &format!("target/{target}/release/routegate"),
        &program,
    );
    write_program(&folder, ".ci/package", &own_file(".ci/package"));
    let workflow = yaml(&own_file(".github/workflows/release.yml"));
    let passes = |(job, name): (&str, &str)| {
        let mut steps = workflow["jobs"][job]["steps"].as_array().unwrap().iter();
        let step = steps.find(|step| step["name"] == name).unwrap();
        let mut command = shell(&folder, step["run"].as_str().unwrap());
        command.envs([
            ("TARGET", &*target),
            ("GITHUB_REF_TYPE", "tag"),
            ("GITHUB_REF_NAME", tag),
        ]);
        command.output().unwrap().status.success()
    };
    let steps = [("build", "Package"), ("publish", "Checksums")];
    steps.into_iter().all(passes).then_some(folder)
}

/// A runner's checkout of a pull request, which it keeps between jobs.
struct Runner {
    checkout: Project,
    release: Project,
}

impl Runner {
    fn new(base: &[(&str, &str)], changes: &[(&str, &str)]) -> Self {
        let checkout = Project::empty().with("README", "");
        let commit =
            "git add -A; git -c user.name=t -c user.email=t@example.invalid commit -qm change";
        for (files, script) in [
            (
                base,
                format!(
                    "git init -qb main; {commit}; git remote add origin \"$PWD\"; git fetch -q origin"
                ),
            ),
            (changes, format!("git switch -qc change; {commit}")),
        ] {
            for (name, text) in files {
                checkout.write(name, text);
            }
            assert!(shell(&checkout, &script).status().unwrap().success());
        }
        let release = release(concat!("v", env!("CARGO_PKG_VERSION"))).unwrap();
        Self { checkout, release }
    }

    /// Returns whether the job passed, and what it printed or posted.
    fn run(&self, service: Service) -> (bool, String) {
        let guide = own_file("docs/guides/ci.md");
        let block = guide.split("```yml\n").nth(service as usize + 1).unwrap();
        let recipe = yaml(block.split("```").next().unwrap());
        let temporary = Project::empty().with("path", "");
        write_program(&temporary, "bin/gh", "#!/bin/sh\ncat \"$5\"");
        let base = shell(&self.checkout, "git rev-parse main")
            .output()
            .unwrap()
            .stdout;
        let run = |script: &str| {
            let added = temporary.read("path").replace('\n', ":");
            let path = format!(
                "{added}{}:{}",
                temporary.path("bin").display(),
                std::env::var("PATH").unwrap()
            );
            let mut command = shell(&self.checkout, script);
            command
                .env("PATH", path)
                .env(
                    "ROUTEGATE_RELEASE",
                    format!("file://{}", self.release.path("dist").display()),
                )
                .envs(["TMPDIR", "RUNNER_TEMP"].map(|name| (name, temporary.path(""))))
                .env("GITHUB_PATH", temporary.path("path"))
                .envs([("GITHUB_BASE_REF", "main"), ("PULL_REQUEST", "1")])
                .env("CI_PROJECT_DIR", self.checkout.path(""))
                .env(
                    "CI_MERGE_REQUEST_DIFF_BASE_SHA",
                    str::from_utf8(&base).unwrap().trim(),
                );
            command.output().unwrap()
        };
        let mut outputs = Vec::<Output>::new();
        let has_passed = |outputs: &[Output]| outputs.iter().all(|output| output.status.success());
        match service {
            Service::GitLab => outputs.push(run(&texts(&recipe["route-map"]["script"]).join("\n"))),
            Service::GitHub => {
                for step in recipe["jobs"]["route-map"]["steps"].as_array().unwrap() {
                    if has_passed(&outputs) || step["if"] == "always()" {
                        outputs.extend(step["run"].as_str().map(run));
                    }
                }
            }
        }
        let printed = outputs
            .iter()
            .flat_map(|output| [&output.stdout, &output.stderr]);
        (
            has_passed(&outputs),
            printed
                .map(|bytes| String::from_utf8_lossy(bytes))
                .collect(),
        )
    }

    fn assert_jobs(&self, passes: bool, words: &str) {
        for service in SERVICES {
            let (passed, printed) = self.run(service);
            assert_eq!(passed, passes, "{service:?}: {printed}");
            assert!(printed.contains(words), "{service:?}: {printed}");
        }
    }
}

const FILES: [(&str, &str); 3] = [
    ("routes.yaml", MAP),
    ("maps/base.yaml", BASE),
    ("maps/templates/note.j2", "Hello"),
];

#[test]
#[ignore = "needs Git and curl"]
fn a_map_without_tests_passes_twice_in_one_checkout() {
    let runner = Runner::new(&FILES, &[("README", "More")]);
    runner.assert_jobs(true, "No ");
    runner.assert_jobs(true, "No ");
    assert!(!runner.checkout.path(".git/worktrees").exists());
}

#[test]
#[ignore = "needs Git and curl"]
fn the_first_map_shows_all_that_it_grants() {
    Runner::new(&[], &FILES).assert_jobs(false, "GET /note");
}

#[test]
#[ignore = "needs Git and curl"]
fn an_edit_of_a_base_maps_template_is_to_review() {
    Runner::new(&FILES, &[("maps/templates/note.j2", "Bye")]).assert_jobs(false, "To review");
}

#[test]
#[ignore = "needs Git and curl"]
fn a_failing_test_fails_the_job() {
    let tests = ("routes.test.yaml", "tests: { t: { call: GET /note } }");
    Runner::new(&FILES, &[tests]).assert_jobs(false, "1 failed");
}

#[test]
#[ignore = "needs Git and curl"]
fn a_damaged_download_is_not_run() {
    let runner = Runner::new(&FILES, &[("README", "More")]);
    let mut damage = shell(&runner.release, "echo >> dist/routegate-*");
    assert!(damage.status().unwrap().success());
    runner.assert_jobs(false, "did NOT match");
}

#[test]
fn a_tag_of_another_version_is_not_released() {
    assert!(release(concat!("v", env!("CARGO_PKG_VERSION"))).is_some());
    assert!(release("v0.0.0").is_none());
}
