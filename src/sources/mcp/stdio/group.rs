//! Starts a program in a process group of its own, which cannot outlive the gateway.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use self::platform::Guard;
use super::Program;

/// The variables that a program gets from the gateway. Those after `TZ` are for Windows.
#[rustfmt::skip]
const INHERITED: [&str; 17] = [
    "PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "LANG", "LC_ALL", "LC_CTYPE", "TZ",
    "SYSTEMROOT", "SYSTEMDRIVE", "PATHEXT", "TEMP", "TMP", "USERPROFILE", "APPDATA", "LOCALAPPDATA",
];

pub struct Group {
    pub child: Child,
    guard: Guard,
}

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl Group {
    /// The error is a cause for the log, and is not yet masked.
    pub async fn start(program: &Program) -> Result<(Self, Pipes), String> {
        let (name, arguments) = program.words.split_first().ok_or("it has no program")?;
        let cannot_start = |error: io::Error| format!("cannot start `{name}`: {error}");
        let folder = std::path::absolute(program.folder.join(".")).map_err(cannot_start)?;
        let inherited = INHERITED.map(|name| Some((name, std::env::var_os(name)?)));
        let mut command = Command::new(path_of(name, &folder));
        command
            .args(arguments)
            .current_dir(folder)
            .env_clear()
            .envs(inherited.into_iter().flatten())
            .envs(program.env.iter().cloned())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut guard = Guard::start(&mut command).map_err(cannot_start)?;
        let mut child = match command.spawn() {
            Ok(child) => child,
            Err(error) => {
                guard.kill();
                guard.reap().await;
                return Err(cannot_start(error));
            }
        };
        guard.adopt(&child);
        let pipes = Pipes {
            stdin: child.stdin.take().expect("it is piped"),
            stdout: child.stdout.take().expect("it is piped"),
            stderr: child.stderr.take().expect("it is piped"),
        };
        Ok((Self { child, guard }, pipes))
    }

    pub fn terminate(&self) {
        self.guard.terminate();
    }

    pub async fn kill(mut self) {
        self.guard.kill();
        // The child may have left its group.
        let _ = self.child.kill().await;
        self.guard.reap().await;
    }
}

impl Program {
    /// Whether there is a file where a start would look for the program.
    pub fn exists(&self) -> bool {
        let Some(name) = self.words.first() else {
            return false;
        };
        let own_path = self.env.iter().find(|(name, _)| name == "PATH");
        let own_path = own_path.map(|(_, value)| value.into());
        let search_path = own_path.or_else(|| std::env::var_os("PATH"));
        let folders = match search_path {
            Some(list) if !name.contains(std::path::is_separator) => {
                Vec::from_iter(std::env::split_paths(&list))
            }
            _ => vec![PathBuf::new()],
        };
        folders.iter().any(|folder| {
            let file = self.folder.join(folder).join(name);
            file.is_file()
                || file
                    .with_extension(std::env::consts::EXE_EXTENSION)
                    .is_file()
        })
    }
}

/// A bare name is looked up in `PATH`. Systems differ in where another relative path starts.
fn path_of(program: &str, folder: &Path) -> PathBuf {
    if program.contains(std::path::is_separator) {
        folder.join(program)
    } else {
        program.into()
    }
}

#[cfg(unix)]
mod platform {
    use std::io;
    use std::process::Stdio;

    use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, waitpgid};
    use tokio::process::{Child, Command};

    /// Only the gateway holds the other end of the shell's input, so `read` returns when the gateway
    /// dies, even by SIGKILL.
    const SCRIPT: &str = "trap '' HUP INT TERM; read _; kill -s TERM 0; sleep 1; kill -s KILL 0";

    /// A shell that leads the group and ends it if the gateway cannot. It starts before the program,
    /// so the program is never without it. Until it is reaped, no other group can get its id.
    pub struct Guard {
        shell: Option<Child>,
        group: Option<Pid>,
    }

    impl Guard {
        /// On a system without a shell, the program leads its own group.
        pub fn start(program: &mut Command) -> io::Result<Self> {
            let spawned = Command::new("/bin/sh")
                .args(["-c", SCRIPT, "routegate-guard"])
                .env_clear()
                .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .process_group(0)
                .spawn();
            let shell = match spawned {
                Err(error) if error.kind() == io::ErrorKind::NotFound => None,
                spawned => Some(spawned?),
            };
            let group = shell.as_ref().and_then(pid_of);
            program.process_group(Pid::as_raw(group));
            Ok(Self { shell, group })
        }

        pub fn adopt(&mut self, child: &Child) {
            self.group = self.group.or(pid_of(child));
        }

        pub fn terminate(&self) {
            self.signal(Signal::TERM);
        }

        pub fn kill(&self) {
            self.signal(Signal::KILL);
        }

        /// As process 1 of a container, the gateway inherits the orphans of the group too.
        pub async fn reap(self) {
            if let Some(mut shell) = self.shell {
                let _ = shell.wait().await;
            }
            if let Some(group) = self.group {
                while let Ok(Some(_)) = waitpgid(group, WaitOptions::empty()) {}
            }
        }

        fn signal(&self, signal: Signal) {
            if let Some(group) = self.group {
                let _ = kill_process_group(group, signal);
            }
        }
    }

    fn pid_of(child: &Child) -> Option<Pid> {
        Pid::from_raw(child.id()?.try_into().ok()?)
    }
}

/// Other systems have no process groups, so only the program itself is ended.
#[cfg(not(unix))]
mod platform {
    use tokio::process::{Child, Command};

    pub struct Guard;

    impl Guard {
        pub fn start(_: &mut Command) -> std::io::Result<Self> {
            Ok(Self)
        }

        pub fn adopt(&mut self, _: &Child) {}

        pub fn terminate(&self) {}

        pub fn kill(&self) {}

        pub async fn reap(self) {}
    }
}
