//! Runs other programs that serve on loopback until they are dropped.

use std::fs::File;
use std::net::TcpStream;
use std::process::{Child, Command};

use super::{Project, eventually, free_port};

pub struct Daemon {
    pub process: Child,
    pub port: u16,
    #[allow(
        dead_code,
        reason = "the tests only keep it, and the benchmark writes in it"
    )]
    pub folder: Project,
}

impl Daemon {
    /// Starts nginx as one process with no log. `http` goes inside the `http` block, and `location`
    /// inside the server's `location` block.
    pub fn nginx(folder: Project, http: &str, location: &str) -> Self {
        let port = free_port();
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path tmp;"))
            .concat();
        let server = format!("server {{ listen 127.0.0.1:{port}; location / {{ {location} }} }}");
        let head = "daemon off; master_process off; pid nginx.pid; events {}";
        folder.write(
            "nginx.conf",
            format!("{head} http {{ {temporary} access_log off; {http} {server} }}"),
        );
        Self::start(
            Command::new("nginx").arg("-p").arg(folder.path("")).args([
                "-c",
                "nginx.conf",
                "-e",
                "error.log",
            ]),
            port,
            folder,
        )
    }

    pub fn redis(port: u16) -> Self {
        let options = [
            "--bind",
            "127.0.0.1",
            "--save",
            "",
            "--port",
            &port.to_string(),
        ];
        Self::start(
            Command::new("redis-server").args(options),
            port,
            Project::empty(),
        )
    }

    pub fn start(command: &mut Command, port: u16, folder: Project) -> Self {
        let log = File::create(folder.path("stdout.log")).unwrap();
        let process = command
            .stdout(log)
            .spawn()
            .unwrap_or_else(|error| panic!("{command:?}: {error}"));
        eventually("the daemon to listen", || {
            TcpStream::connect(("127.0.0.1", port)).ok()
        });
        Self {
            process,
            port,
            folder,
        }
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
