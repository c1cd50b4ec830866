//! Makes a server's command run the same from any folder, since a map's commands run in the map's
//! own folder.

use std::path::Path;

/// Runs the words after the first in the folder that the first names.
pub const IN_FOLDER: [&str; 3] = ["sh", "-c", r#"cd "$0" && exec "$@""#];
/// These start another program, which is the server.
#[rustfmt::skip]
const LAUNCHERS: [&str; 22] = [
    "npx", "pnpx", "bunx", "npm", "pnpm", "yarn", "bun", "deno", "node", "uv", "uvx", "pipx", "python",
    "docker", "podman", "cmd", "sh", "env", "run", "exec", "dlx", "tool",
];
/// These parts of a program's name say nothing about what it serves.
const FILLERS: [&str; 5] = ["mcp", "server", "index", "main", "py"];

/// Splits a command that is written as one line, as some clients allow.
pub fn split(words: &[String], folder: &Path) -> Result<Vec<String>, String> {
    match words {
        [line] if line.contains(' ') && !folder.join(line).exists() => {
            if line.contains(['"', '\'']) {
                return Err("its command has quotes; give each argument by itself".into());
            }
            Ok(line.split_whitespace().map(Into::into).collect())
        }
        _ => Ok(words.into()),
    }
}

/// Returns the word with an absolute path, if it is a relative one. A bare name such as `run` may
/// be no path, even if a file has that name.
pub fn with_absolute_path(word: &str, is_program: bool, folder: &Path) -> Option<String> {
    let (option, path) = match word.split_once('=') {
        Some((name, path)) if name.starts_with('-') => (&word[..=name.len()], path),
        _ => ("", word),
    };
    let is_explicit = matches!(path.split('/').next(), Some("." | ".."));
    let is_like_path = path.contains('/') || path.contains('.') && !is_program;
    let is_relative = Path::new(path).is_relative()
        && (is_explicit || is_like_path && folder.join(path).exists());
    is_relative.then(|| format!("{option}{}", absolute(path, folder)))
}

pub fn absolute(path: &str, folder: &Path) -> String {
    let joined: std::path::PathBuf = folder.join(path).components().collect();
    joined.to_string_lossy().into()
}

/// Writes out a leading `~`, which only a shell would read.
pub fn with_home(path: &str) -> String {
    match path.strip_prefix("~/") {
        Some(rest) => format!("${{HOME}}/{rest}"),
        None => path.into(),
    }
}

/// Suggests a source's name: `filesystem` for `npx -y @scope/server-filesystem@1.2 /srv`.
pub fn suggested_name(words: &[String]) -> Option<String> {
    let mut previous = "";
    for word in words {
        // An option's value may be a secret.
        let is_value =
            previous.starts_with('-') && !matches!(previous, "-y" | "--yes" | "-m" | "-i" | "--rm");
        previous = word;
        let file = word.rsplit(['/', '\\']).next()?;
        let stem = file.split(['@', ':', '.']).next()?;
        let is_launcher = LAUNCHERS.contains(&stem.trim_end_matches(char::is_numeric));
        if is_value || is_launcher || word.starts_with('-') || word.contains(['=', ' ']) {
            continue;
        }
        let parts = stem.split(['-', '_']).filter(|it| !FILLERS.contains(it));
        return Some(Vec::from_iter(parts).join("-"));
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_suggests_the_name_of_its_server() {
        for (command, name) in [
            ("npx -y @scope/server-filesystem@1.2 /srv", "filesystem"),
            ("uvx mcp-server-time --local-timezone UTC", "time"),
            ("/opt/venv/bin/python3.12 -m mcp_server_git", "git"),
            (
                "docker run -i --rm -e TOKEN ghcr.io/a/github-mcp:1",
                "github",
            ),
            ("uv --directory /srv/a run weather.py", "weather"),
            ("env KEY=abc ./tea-shop", "tea-shop"),
        ] {
            let words: Vec<_> = command.split(' ').map(String::from).collect();
            assert_eq!(suggested_name(&words).as_deref(), Some(name));
        }
    }
}
