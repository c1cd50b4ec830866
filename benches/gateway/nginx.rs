//! The floor: one nginx process that sends fixed bytes and keeps no log.

use std::net::TcpStream;
use std::process::{Child, Command};

use crate::support::{Project, eventually, free_port};

pub struct Nginx {
    pub process: Child,
    pub url: String,
    _folder: Project,
}

impl Nginx {
    pub fn returning(answer: &str) -> Self {
        let address = format!("127.0.0.1:{}", free_port());
        let temporary: String =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path tmp;")).concat();
        let configuration = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
                {temporary} access_log off; keepalive_requests 100000000; open_file_cache max=10;
                server {{ listen {address}; root .; }}
            }}"
        );
        let folder = Project::empty().with("nginx.conf", configuration).with("answer", answer);
        let mut nginx = Command::new("nginx");
        nginx.arg("-p").arg(folder.path("")).args(["-c", "nginx.conf", "-e", "stderr"]);
        let process = nginx.spawn().expect("nginx is on the PATH");
        eventually("nginx to listen", || TcpStream::connect(&address).ok());
        Self { process, url: format!("http://{address}/answer"), _folder: folder }
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
