//! Runs the mock MCP server as a child process. Its first argument is the folder of its script.

mod behaviours;
mod folder;
mod protocol;

use std::io::{self, Write};
use std::sync::Arc;
use std::thread;

use serde_json::{Value, json};

use self::folder::Folder;
use self::protocol::{Channel, Session};

struct Stdout;

impl Channel for Stdout {
    fn send(&mut self, message: &Value) -> io::Result<()> {
        self.send_raw(format!("{message}\n").as_bytes())
    }

    fn send_raw(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut stdout = io::stdout().lock();
        stdout.write_all(bytes)?;
        stdout.flush()
    }

    fn check_open(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn main() {
    let folder = Folder(std::env::args_os().nth(1).expect("a folder").into());
    folder.log(json!({ "event": "started" }));
    let script = folder.script();
    if let Some(text) = script["fail_start"].as_str() {
        eprintln!("{text}");
        std::process::exit(3);
    }
    let session = Arc::new(Session::new(folder.clone(), None));
    if script["generation"] != "modern" {
        let session = session.clone();
        let seen = folder.announcements();
        thread::spawn(move || session.announce_changes(seen, None, &mut Stdout));
    }
    for line in io::stdin().lines().map_while(Result::ok) {
        let message: Value = serde_json::from_str(&line).unwrap_or(Value::String(line));
        folder.log(json!({ "message": message }));
        if !session.receive(&message) {
            continue;
        }
        let session = session.clone();
        thread::spawn(move || {
            if session.answer(&message, &mut Stdout).is_err() {
                std::process::exit(1);
            }
        });
    }
    folder.log(json!({ "event": "input closed" }));
    while script["ignore_end_of_input"] == true && folder.exists() {
        folder::pause();
    }
}
