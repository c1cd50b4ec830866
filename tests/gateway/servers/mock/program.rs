//! Finds the mock server's program, and builds it if `cargo test` has not.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

const EXAMPLE: &str = "mock-mcp-server";

pub static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    let profile = Path::new(env!("CARGO_BIN_EXE_routegate")).parent().unwrap();
    let program = profile.join("examples").join(EXAMPLE);
    if !is_fresh(&program) {
        build(profile);
    }
    program
});

fn is_fresh(program: &Path) -> bool {
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    let sources = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mock_mcp")).unwrap();
    sources
        .flatten()
        .all(|source| modified(&source.path()) <= modified(program))
}

/// `cargo test --test gateway` builds no examples.
fn build(profile: &Path) {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["build", "--offline", "--example", EXAMPLE])
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    if profile.ends_with("release") {
        cargo.arg("--release");
    }
    // Build scripts that watch these variables of a test would run again.
    for (name, _) in std::env::vars() {
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    let output = cargo.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}
