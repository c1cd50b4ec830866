//! Provides a folder with a map in it, and runs commands there.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

use serde_json::Value;
use tempfile::TempDir;

use super::Server;

/// A temporary folder for a map. A clone refers to the same folder.
#[derive(Clone)]
pub struct Project {
    folder: Arc<TempDir>,
    variables: Vec<(String, String)>,
    prelude: Option<String>,
    program: String,
}

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn empty() -> Self {
        Self {
            folder: TempDir::new().unwrap().into(),
            variables: Vec::new(),
            prelude: None,
            program: env!("CARGO_BIN_EXE_routegate").into(),
        }
    }

    pub fn new(map: &str) -> Self {
        Self::empty().with("routes.yaml", map)
    }

    pub fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        self.write(name, contents);
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Each command is started by a shell that has run `prelude`, such as a `ulimit`.
    pub fn with_prelude(self, prelude: &str) -> Self {
        Self {
            prelude: Some(prelude.into()),
            ..self
        }
    }

    #[allow(dead_code, reason = "a benchmark runs an earlier build")]
    pub fn with_program(self, program: String) -> Self {
        Self { program, ..self }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path("data.db")).unwrap()
    }

    pub fn count(&self, rows: &str) -> i64 {
        self.database()
            .query_row(&format!("SELECT count(*) FROM {rows}"), [], |row| {
                row.get(0)
            })
            .unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let program = self.program.as_str();
        let mut command = Command::new(if self.prelude.is_some() {
            "sh"
        } else {
            program
        });
        if let Some(prelude) = &self.prelude {
            command.args(["-c", &format!("{prelude}; exec \"$0\" \"$@\""), program]);
        }
        command
            .args(arguments)
            .current_dir(self.folder.path())
            .env("NO_COLOR", "1")
            .envs(self.variables.clone());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        self.run_with_input(arguments, "")
    }

    pub fn run_with_input(&self, arguments: &[&str], input: &str) -> Run {
        let mut command = self.command(arguments);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(input.as_bytes())
            .unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub fn diagnostics(&self) -> Vec<Value> {
        self.run(&["lint", "--format", "json"]).json()["diagnostics"]
            .as_array()
            .unwrap()
            .clone()
    }

    pub fn journal(&self, flags: &[&str]) -> Vec<Value> {
        let run = self.run(&[&["journal", "--json"], flags].concat());
        assert_eq!(run.status, 0, "{}", run.stderr);
        run.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// Waits until the journal has at least this many records, and returns them all.
    pub fn wait_for_journal(&self, count: usize) -> Vec<Value> {
        super::eventually("the journal", || {
            Some(self.journal(&[])).filter(|records| records.len() >= count)
        })
    }

    pub fn state(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path(".routegate/state.db")).unwrap()
    }

    pub fn serve(self) -> Server {
        Server::start(self, &[])
    }
}

impl Run {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}: {}{}", self.stdout, self.stderr))
    }
}
