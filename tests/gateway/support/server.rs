//! Starts `routegate serve`, and observes it while it runs.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::ops::Deref;
use std::process::Child;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{Client, Project};

pub struct Server {
    project: Project,
    pub process: Child,
    pub address: String,
    /// The address with the base path that the server started with.
    pub url: String,
}

/// Waits for something that must happen. The timeout only ends a test that has already failed.
pub fn eventually<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(
            started.elapsed() < Duration::from_secs(30),
            "gave up waiting for {what}"
        );
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Reads the next response, and returns its status.
pub fn status_of(mut stream: &TcpStream) -> u16 {
    let mut start = [0; 4096];
    stream
        .set_read_timeout(Some(Duration::from_secs(30)))
        .unwrap();
    assert!(
        stream.read(&mut start).unwrap() > 0,
        "the connection was closed with no response"
    );
    str::from_utf8(&start[9..12]).unwrap().parse().unwrap()
}

impl Server {
    pub fn start(project: Project, flags: &[&str]) -> Self {
        let mut command = project.command(&["serve", "--listen", "127.0.0.1:0"]);
        let file = |name| File::create(project.path(name)).unwrap();
        let mut process = command
            .args(flags)
            .stdout(file("stdout.log"))
            .stderr(file("stderr.log"))
            .spawn()
            .unwrap();
        let url = eventually("the server to listen", || {
            let log = project.read("stderr.log");
            assert!(
                process.try_wait().unwrap().is_none(),
                "the server stopped:\n{}",
                project.read("stderr.log")
            );
            Some(
                log.split_once("listening on ")?
                    .1
                    .split_once(": ")?
                    .0
                    .to_owned(),
            )
        });
        let address = url.split('/').nth(2).unwrap().to_owned();
        Self {
            project,
            process,
            address,
            url,
        }
    }

    pub fn anonymous(&self) -> Client {
        Client::new(&self.url)
    }

    pub fn bearer(&self, token: &str) -> Client {
        self.anonymous()
            .header("Authorization", &format!("Bearer {token}"))
    }

    pub fn basic(&self, name: &str, password: &str) -> Client {
        let pair = BASE64_STANDARD.encode(format!("{name}:{password}"));
        self.anonymous()
            .header("Authorization", &format!("Basic {pair}"))
    }

    /// Sends a request's head and `body`, which may be incomplete. `headers` has one header on each
    /// line.
    pub fn begin_request(
        &self,
        token: &str,
        request: &str,
        headers: &str,
        body: &str,
    ) -> TcpStream {
        let (method, path) = request.split_once(' ').unwrap();
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let head = format!(
            "{method} /api{path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n{headers}\r\n"
        );
        stream.write_all((head + body).as_bytes()).unwrap();
        stream
    }

    pub fn log(&self) -> String {
        self.read("stderr.log")
    }

    /// Waits for a line of the log that contains `text`, and returns the first one.
    pub fn wait_for_log(&self, text: &str) -> String {
        eventually(text, || {
            self.log()
                .lines()
                .find(|line| line.contains(text))
                .map(str::to_owned)
        })
    }

    /// Makes a change, and waits until the server has accepted it.
    pub fn reload(&self, change: impl FnOnce(&Project)) {
        self.change_until("reloaded: ", change);
    }

    pub fn reload_map(&self, map: &str) {
        self.reload(|project| project.write("routes.yaml", map));
    }

    pub fn refuse_reload(&self, change: impl FnOnce(&Project)) {
        self.change_until("reload refused: ", change);
    }

    fn change_until(&self, notice: &str, change: impl FnOnce(&Project)) {
        let before = self.log().len();
        change(&self.project);
        eventually(notice, || {
            self.log()[before..].contains(notice).then_some(())
        });
    }
}

impl Deref for Server {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            let log = self.log();
            eprintln!(
                "The server's log ends:\n{}",
                &log[log.floor_char_boundary(log.len().saturating_sub(3000))..]
            );
        }
    }
}
