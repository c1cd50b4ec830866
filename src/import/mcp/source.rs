//! Writes a server's entry of `sources`, without its secrets.

use std::path::Path;

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};
use url::Url;

use super::command;
use super::server::{Address, Server};
use super::variables::{Needs, Rewriter, Variables};
use crate::diagnostic::quoted_list;
use crate::export::SecretPlace;
use crate::import::names::{to_ascii, unique_codes};

/// This leaves half of a code for the name of the tool.
const MAX_NAME_LENGTH: usize = 31;
const DEFAULT_NAME: &str = "server";

pub struct Source {
    pub section: Value,
    pub needs: Needs,
    pub notes: Vec<String>,
}

impl Source {
    /// Masks the reason why the server could not be asked, and adds what to try.
    pub fn explain(&self, reason: &str) -> String {
        let url = self.section["mcp"].as_str().unwrap_or_default();
        let path = url.split('?').next().unwrap_or_default();
        let hint = if reason.contains("status 401") {
            "; give its credential with `--header 'NAME: VALUE'`, or in `headers` of a client's file"
        } else if path.trim_end_matches('/').ends_with("/sse") {
            "; the old SSE transport is not supported, so try /mcp in place of /sse"
        } else {
            ""
        };
        self.needs.mask(reason.trim_end_matches([':', ' '])) + hint
    }

    pub fn announcement(&self, name: &str) -> String {
        match &self.section["mcp"] {
            Value::Array(words) => {
                let words = Vec::from_iter(words.iter().filter_map(Value::as_str));
                format!("starting `{name}`: {}", words.join(" "))
            }
            url => format!("asking `{name}` at {}", url.as_str().unwrap_or_default()),
        }
    }
}

/// Returns the name of each server's source. It can start a code, a path and a URI.
pub fn names(servers: &[Server]) -> Vec<String> {
    let preferred = |server: &Server| {
        let given = server.name.clone().or_else(|| suggested_name(server));
        let given = given.unwrap_or_default();
        let name = match to_ascii(&given, "-").trim_matches(['-', '_']) {
            "" => DEFAULT_NAME.into(),
            // A map ignores a key that starts with `x-`.
            name if name.starts_with("x-") => name.replacen('-', "_", 1),
            name if name.starts_with(char::is_numeric) => format!("{DEFAULT_NAME}_{name}"),
            name => name.into(),
        };
        (name, given)
    };
    let preferred: Vec<_> = servers.iter().map(preferred).collect();
    let unique = unique_codes(&preferred, MAX_NAME_LENGTH).into_iter();
    let choose = |(unique, (name, given)): (String, (String, String))| {
        let is_exact = name == given && name.len() <= MAX_NAME_LENGTH;
        if is_exact { name } else { unique }
    };
    unique.zip(preferred).map(choose).collect()
}

fn suggested_name(server: &Server) -> Option<String> {
    match server.address.as_ref().ok()? {
        Address::Command { words, .. } => {
            command::suggested_name(&command::split(words, &server.folder).ok()?)
        }
        Address::Url { url, .. } => {
            let url = Url::parse(url).ok()?;
            let mut labels = url.domain()?.split('.');
            let own = labels.find(|label| !matches!(*label, "mcp" | "api" | "www"));
            own.map(Into::into)
        }
    }
}

pub fn write(server: &Server, name: &str, variables: &mut Variables) -> Result<Source, String> {
    let mut rewriter = Rewriter {
        source: name,
        folder: &server.folder,
        variables,
        needs: Needs::default(),
    };
    let mut notes = Vec::new();
    if !server.unread_keys.is_empty() {
        let keys = quoted_list(server.unread_keys.iter().map(String::as_str));
        notes.push(format!("the import does not read {keys}"));
    }
    let section = match server.address.as_ref().map_err(Clone::clone)? {
        Address::Command { words, env, cwd } => {
            of_command(words, env, cwd.as_deref(), &mut rewriter, &mut notes)?
        }
        Address::Url { url, headers } => of_url(url, headers, &mut rewriter)?,
    };
    Ok(Source {
        section,
        needs: rewriter.needs,
        notes,
    })
}

fn of_command(
    words: &[String],
    env: &[(String, String)],
    cwd: Option<&str>,
    rewriter: &mut Rewriter,
    notes: &mut Vec<String>,
) -> Result<Value, String> {
    let folder = rewriter.folder;
    let words = command::split(words, folder)?;
    let mut written = Vec::new();
    if let Some(cwd) = cwd.map(command::with_home) {
        let cwd = match cwd.starts_with("${") {
            true => cwd,
            false => command::absolute(&cwd, folder),
        };
        written.extend(command::IN_FOLDER.map(String::from));
        written.push(rewriter.setting(SecretPlace::Argument { previous: "" }, "FOLDER", &cwd));
    }
    let mut anchored = |setting: String, is_program: bool| {
        if cwd.is_some() {
            return setting;
        }
        let absolute = command::with_absolute_path(&setting, is_program, folder);
        let path = folder.join(&setting);
        let is_bare = Path::new(&setting).is_relative() && path.parent() == Some(folder);
        if absolute.is_none() && !is_program && is_bare && path.exists() {
            notes.push(format!(
                "if `{setting}` is a path, make it absolute, since a command runs in its map's folder"
            ));
        }
        absolute.unwrap_or(setting)
    };
    let mut previous = "";
    let mut replaced = Vec::new();
    for (position, word) in words.iter().enumerate() {
        let text = match position {
            0 => command::with_home(word),
            _ => word.clone(),
        };
        let place = SecretPlace::Argument { previous };
        let known = rewriter.needs.names.len();
        let setting = rewriter.setting(place, label(previous, word), &text);
        let Needs { names, values, .. } = &rewriter.needs;
        for name in names[known..].iter().filter(|it| values.contains_key(*it)) {
            // The word as it is written has no secret.
            let option = written.last().filter(|it| it.starts_with('-'));
            let after = option
                .map(|it| format!(", after `{it}`"))
                .unwrap_or_default();
            replaced.push(format!(
                "`{name}` replaces text of argument {position}{after}"
            ));
        }
        written.push(anchored(setting, position == 0));
        previous = word;
    }
    let mut section = json!({ "mcp": written });
    for (name, value) in env {
        if name.is_empty() || name.contains('=') || name == "<<" {
            return Err("a key of `env` cannot name a variable".into());
        }
        let setting = rewriter.setting(SecretPlace::Variable(name), name, value);
        section["env"][name] = anchored(setting, true).into();
    }
    notes.extend(replaced);
    Ok(section)
}

/// Returns what a variable for this argument is named after. It is never a part of a value.
fn label<'a>(previous: &'a str, word: &'a str) -> &'a str {
    let is_option = |text: &str| {
        let is_word = |c: char| c.is_ascii_alphabetic() || c == '-';
        text.starts_with("--") && text.len() > 2 && text.chars().all(is_word)
    };
    let own = word.split_once('=').map(|(name, _)| name);
    let mut options = own.into_iter().chain([previous]);
    options.find(|it| is_option(it)).unwrap_or("ARGUMENT")
}

fn of_url(
    url: &str,
    headers: &[(String, String)],
    rewriter: &mut Rewriter,
) -> Result<Value, String> {
    let mut url = url.split('#').next().unwrap_or_default().to_owned();
    let mut section = json!({ "mcp": null });
    // No error repeats the URL, which may have a password.
    if !url.contains("${") {
        let parsed = Url::parse(&url).ok();
        let mut parsed = parsed
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or("its URL must start with http:// or https://; a command goes after `--`")?;
        let password = parsed.password().unwrap_or_default();
        for (key, value) in [("user", parsed.username()), ("password", password)] {
            if !value.is_empty() {
                let value = percent_decode_str(value).decode_utf8_lossy();
                section[key] = rewriter.secret(key, &value).into();
            }
        }
        let _ = parsed.set_username("").and(parsed.set_password(None));
        url = parsed.into();
    }
    section["mcp"] = rewriter.setting(SecretPlace::Url, "URL_KEY", &url).into();
    let mut written = Map::new();
    for (name, value) in headers {
        let setting = rewriter.setting(SecretPlace::Header(name), name, value.trim());
        written.insert(name.clone(), setting.into());
    }
    if !written.is_empty() {
        section["headers"] = written.into();
    }
    Ok(section)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_that_asks_for_a_credential_gets_a_hint() {
        let source = Source {
            section: json!({ "mcp": "https://a.example/mcp" }),
            needs: Needs::default(),
            notes: Vec::new(),
        };
        let text = source.explain("status 401: ");
        assert!(
            text.starts_with("status 401; give its credential with `--header"),
            "{text}"
        );
    }
}
