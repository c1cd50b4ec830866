//! Reads the servers from the configuration file of an MCP client.

use std::path::Path;

use serde_json::Value;

use super::server::{Address, Server};
use crate::call::items;
use crate::diagnostic::quoted_list;
use crate::disk;

/// Where Claude and Cursor, VS Code's `mcp.json` and its settings keep the servers.
const LISTS: [&str; 3] = ["/mcpServers", "/servers", "/mcp/servers"];
const URL_KEYS: [&str; 3] = ["url", "serverUrl", "httpUrl"];
const TYPE_KEYS: [&str; 3] = ["type", "transport", "transportType"];
const TOOL_KEYS: [&str; 2] = ["disabledTools", "excludeTools"];
#[rustfmt::skip]
const OTHER_KEYS: [&str; 7] = ["command", "args", "env", "cwd", "headers", "disabled", "enabled"];
/// A project keeps its client's file in one of these folders.
const SETTINGS_FOLDERS: [&str; 2] = [".vscode", ".cursor"];

/// Returns the file's servers, or only those that `chosen` names. No error repeats a value of the
/// file, since any of them may be a secret.
pub fn read(path: &Path, chosen: &[String]) -> Result<Vec<Server>, String> {
    let shown = path.display();
    let bytes = disk::read(path).map_err(|error| format!("cannot read `{shown}`: {error}"))?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed || text.contains('\0') {
        return Err(format!("`{shown}` is not UTF-8 text; save it as UTF-8"));
    }
    let file: Value = jsonc_parser::parse_to_serde_value(&text, &Default::default())
        .map_err(|error| format!("`{shown}` is not valid JSON: {error}"))?;
    let mut lists = LISTS.iter().filter_map(|at| file.pointer(at)?.as_object());
    let entries = lists
        .find(|entries| !entries.is_empty())
        .ok_or_else(|| format!("`{shown}` has no servers under `mcpServers` or `servers`"))?;
    if let Some(unknown) = chosen.iter().find(|name| !entries.contains_key(*name)) {
        let names = quoted_list(entries.keys().map(String::as_str));
        return Err(format!("`{shown}` has no `{unknown}`; it has {names}"));
    }
    let path = std::path::absolute(path).map_err(|error| error.to_string())?;
    let mut folder = path.parent().unwrap_or(&path);
    if SETTINGS_FOLDERS.iter().any(|name| folder.ends_with(name)) {
        folder = folder.parent().unwrap_or(folder);
    }
    let server = |(name, entry): (&String, &Value)| Server {
        folder: folder.to_owned(),
        disabled_tools: (TOOL_KEYS.iter().flat_map(|key| items(&entry[key])))
            .filter_map(text_of)
            .collect(),
        unread_keys: (entry.as_object().into_iter().flat_map(|entry| entry.keys()))
            .filter(|key| !is_read(key))
            .cloned()
            .collect(),
        ..Server::new(Some(name.clone()), address(entry))
    };
    let is_chosen = |(name, _): &(&String, _)| chosen.is_empty() || chosen.contains(name);
    Ok(entries.iter().filter(is_chosen).map(server).collect())
}

fn is_read(key: &str) -> bool {
    let lists = [&URL_KEYS[..], &TYPE_KEYS, &TOOL_KEYS, &OTHER_KEYS];
    lists.iter().any(|keys| keys.contains(&key))
}

fn address(entry: &Value) -> Result<Address, String> {
    let says = |key: &str, word: &str| {
        text_of(&entry[key]).is_some_and(|text| text.trim().eq_ignore_ascii_case(word))
    };
    if says("disabled", "true") || says("enabled", "false") {
        return Err("the file disables it".into());
    }
    if TYPE_KEYS.iter().any(|key| says(key, "sse")) {
        return Err(
            "it uses the old SSE transport, which MCP has replaced with Streamable HTTP; \
             most servers have that at a URL that ends with /mcp"
                .into(),
        );
    }
    let filled = |key: &str| {
        let text = entry[key].as_str().map(str::trim);
        text.filter(|text| !text.is_empty()).map(str::to_owned)
    };
    let url = URL_KEYS.into_iter().find_map(filled);
    let command = filled("command");
    if command.is_some() && url.is_some() {
        return Err("it has both `command` and a URL; remove one".into());
    }
    if let Some(url) = url {
        let headers = pairs(entry, "headers")?;
        return Ok(Address::Url { url, headers });
    }
    let mut words = vec![command.ok_or("it has no `command` and no `url` that is a text")?];
    if !entry["args"].is_null() {
        let arguments = entry["args"].as_array().ok_or("`args` is not a list")?;
        for argument in arguments {
            words.push(text_of(argument).ok_or("an item of `args` is not a text")?);
        }
    }
    Ok(Address::Command {
        words,
        env: pairs(entry, "env")?,
        cwd: filled("cwd"),
    })
}

/// Reads `env` or `headers`. A null value stands for an entry that is not set.
fn pairs(entry: &Value, key: &str) -> Result<Vec<(String, String)>, String> {
    let members = match &entry[key] {
        Value::Null => return Ok(Vec::new()),
        Value::Object(members) => members.iter().filter(|(_, value)| !value.is_null()),
        _ => return Err(format!("`{key}` is not an object")),
    };
    let pair = |(name, value): (&String, &Value)| {
        let text = text_of(value).ok_or_else(|| format!("`{key}.{name}` is not a text"))?;
        Ok((name.clone(), text))
    };
    members.map(pair).collect()
}

fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
