//! Makes the paths of a merged map relative to the folder of its root file.

use std::path::Path;

use super::{below_route, is_setting};
use crate::diagnostic::Report;
use crate::dialect::Engine;
use crate::map::{Files, MapFiles, Node};

/// Returns the scalar at `keys` as the root map would write it, if it has a path.
pub fn from_root(
    keys: &[&str],
    node: &Node,
    map_files: &MapFiles,
    files: &mut dyn Files,
    report: &Report,
) -> Option<String> {
    let text = node.text()?;
    let folder = report.folder_of(node.span);
    let folder = folder.strip_prefix(report.root_folder()).unwrap_or(folder);
    let moved = |path: &str| folder.join(path).to_string_lossy().into_owned();
    match (keys, below_route(keys)) {
        (_, Some(["respond", "template"] | ["respond", "content" | "messages", "template"])) => {
            let name = node.span.with_value(text.to_owned());
            Some(map_files.template_from_root(&name, files, report))
        }
        _ if folder == Path::new("") => None,
        (
            _,
            Some(
                ["sql" | "respond", "file"]
                | ["sql", "query", "file"]
                | ["respond", "content" | "messages", "file"],
            ),
        )
        | (["sources", _, "init" | "metadata"] | ["mcp", "license", "file"], _) => {
            Some(moved(text))
        }
        (["sources", _, key], _) if *key == Engine::EMBEDDED.dialect().key() => {
            Some(path_setting(text, moved))
        }
        (["auth", "jwt", "jwks_file"], _) => Some(path_setting(text, moved)),
        _ if is_setting(keys) => Some(with_moved_files(text, moved)),
        _ => None,
    }
}

/// Moves a path that may hold variables. If it starts with one, whose value may be absolute, only
/// that variable's default can move.
fn path_setting(text: &str, moved: impl Fn(&str) -> String) -> String {
    let text = with_moved_files(text, &moved);
    let Some((variable, rest)) = text
        .strip_prefix("${")
        .and_then(|text| text.split_once('}'))
    else {
        return moved(&text);
    };
    match variable.split_once(":-") {
        Some((name, default)) if !default.is_empty() => {
            format!("${{{name}:-{}}}{rest}", moved(default))
        }
        _ => text,
    }
}

/// Moves the path in each `${file:PATH}`. `${file:-x}` is a variable with a default.
fn with_moved_files(text: &str, moved: impl Fn(&str) -> String) -> String {
    const OPENING: &str = "${file:";
    let part = |(index, part): (usize, &str)| match part.split_once('}') {
        Some((path, rest)) if index > 0 && !path.starts_with('-') => {
            format!("{}}}{rest}", moved(path.trim()))
        }
        _ => part.to_owned(),
    };
    let parts: Vec<_> = text.split(OPENING).enumerate().map(part).collect();
    parts.join(OPENING)
}
