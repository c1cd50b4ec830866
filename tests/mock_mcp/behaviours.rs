//! Runs the mock server's built-in tools. They can be called even if the script does not list them.
//!
//! | Tool | Arguments | What it does |
//! |---|---|---|
//! | `echo` | any | Returns its arguments as JSON text. So does any other tool that the script lists |
//! | `whoami` | | Returns `pid`, `session`, `env`, `cwd` and `args` |
//! | `count` | | Returns how often this session has called it |
//! | `wait` | `key` (`"wait"`) | Waits until the key is released or the call is cancelled |
//! | `progress` | `steps` (3), `repeats` (0), `key` | Sends progress, repeats the last value ten times a second, and then waits for the key if there is one |
//! | `crash` | | Exits, or closes the connection, before it answers |
//! | `fail` | `text` | Returns `isError` |
//! | `large` | `bytes` (1 MiB) | Returns a text of that size |
//! | `flood` | `stream` (`"stdout"` or `"stderr"`), `bytes` (no end), `line` | Repeats `line`, which is by default text with no line break |
//! | `ask` | `method` (`"ping"`), `params` | Sends the client a request, and returns its whole response |
//! | `announce` | `list` (`"tools"`) | Announces a list change on the call's own channel |
//! | `grandchild` | | Starts a process that ignores TERM, and returns its `pid` |

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Map, Value, json};

use super::protocol::{Channel, Session, Stop, error, lists, notification};

pub struct Call<'a> {
    pub session: &'a Session,
    pub request: &'a Value,
    pub channel: &'a mut dyn Channel,
}

fn text(text: impl ToString) -> Value {
    json!({ "content": [{ "type": "text", "text": text.to_string() }] })
}

impl Call<'_> {
    pub fn run(mut self, script: &Value, name: &str) -> Result<Value, Stop> {
        let arguments = &self.request["params"]["arguments"];
        let string = |name: &str, default| arguments[name].as_str().unwrap_or(default);
        match script["behaviours"][name].as_str().unwrap_or(name) {
            "echo" => Ok(text(arguments)),
            "whoami" => Ok(text(self.whoami())),
            "count" => Ok(text(self.session.counter.fetch_add(1, SeqCst) + 1)),
            "wait" => self.wait(string("key", "wait")),
            "progress" => self.progress(arguments),
            "crash" => Err(Stop::Crash),
            "fail" => {
                let mut result = text(string("text", "it failed"));
                result["isError"] = true.into();
                Ok(result)
            }
            "large" => Ok(text(
                "x".repeat(arguments["bytes"].as_u64().unwrap_or(1 << 20) as usize),
            )),
            "flood" => self.flood(arguments),
            "ask" => self.ask(string("method", "ping"), arguments.get("params")),
            "announce" => {
                let method = format!("notifications/{}/list_changed", string("list", "tools"));
                self.channel.send(&notification(&method, json!({})))?;
                Ok(text("announced"))
            }
            "grandchild" => Ok(text(json!({ "pid": self.grandchild()? }))),
            _ if lists(script, "tools", name) => Ok(text(arguments)),
            _ => Err(error(-32602, &format!("Unknown tool: {name}"))),
        }
    }

    fn whoami(&self) -> Value {
        let env: Map<_, _> = std::env::vars()
            .map(|(name, value)| (name, value.into()))
            .collect();
        json!({
            "pid": std::process::id(),
            "session": self.session.id,
            "env": env,
            "cwd": std::env::current_dir().ok(),
            "args": std::env::args().skip(2).collect::<Vec<_>>(),
        })
    }

    fn wait(&mut self, key: &str) -> Result<Value, Stop> {
        let released = || self.session.folder.is_released(key);
        self.session
            .wait_until(self.request, self.channel, released)?;
        Ok(text("released"))
    }

    fn progress(&mut self, arguments: &Value) -> Result<Value, Stop> {
        let total = arguments["steps"].as_u64().unwrap_or(3);
        if let Some(token) = self.request["params"]["_meta"].get("progressToken") {
            for step in 1..=total {
                let params = json!({ "progressToken": token, "progress": step, "total": total, "message": format!("step {step}") });
                self.channel
                    .send(&notification("notifications/progress", params))?;
            }
            for _ in 0..arguments["repeats"].as_u64().unwrap_or(0) {
                std::thread::sleep(std::time::Duration::from_millis(100));
                let params = json!({ "progressToken": token, "progress": total });
                self.channel
                    .send(&notification("notifications/progress", params))?;
            }
        }
        if let Some(key) = arguments["key"].as_str() {
            self.wait(key)?;
        }
        Ok(text("done"))
    }

    fn flood(&mut self, arguments: &Value) -> Result<Value, Stop> {
        let line = arguments["line"].as_str().unwrap_or("x");
        let block = line.repeat(1 + 8192 / line.len());
        let mut left = arguments["bytes"].as_u64().unwrap_or(u64::MAX);
        while left > 0 && self.session.folder.exists() {
            if arguments["stream"] == "stderr" {
                io::stderr().write_all(block.as_bytes())?;
            } else {
                self.channel.send_raw(block.as_bytes())?;
            }
            left = left.saturating_sub(block.len() as u64);
        }
        Ok(text("flooded"))
    }

    fn ask(&mut self, method: &str, params: Option<&Value>) -> Result<Value, Stop> {
        // A server numbers its requests by itself, so their ids may be those of the client's.
        let id = &self.request["id"];
        let params = params.cloned().unwrap_or(json!({}));
        self.channel
            .send(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }))?;
        let key = id.to_string();
        let answers = || self.session.answers.lock().unwrap();
        self.session
            .wait_until(self.request, self.channel, || answers().contains_key(&key))?;
        Ok(text(answers().remove(&key).unwrap_or_default()))
    }

    /// The grandchild stays only as long as the test's folder, in case the gateway leaves it.
    fn grandchild(&self) -> io::Result<u32> {
        let script = r#"trap '' TERM HUP INT; echo; while [ -d "$0" ]; do sleep 1; done"#;
        let mut child = Command::new("/bin/sh")
            .args(["-c", script])
            .arg(&self.session.folder.0)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()?;
        // Its first line shows that the trap is set.
        io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0])?;
        let pid = child.id();
        self.session
            .folder
            .log(json!({ "event": "grandchild", "grandchild": pid }));
        std::thread::spawn(move || child.wait());
        Ok(pid)
    }
}
