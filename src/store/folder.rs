//! Finds the folder of a SQLite state when `--state` names none, and warns when two maps share one.

use std::path::{Path, PathBuf};

use super::Store;
use crate::plan::{StateSettings, digest};

const NAME: &str = ".routegate";
const DEFAULT_MAP: &str = "routes.yaml";

pub struct StateFolder {
    pub path: PathBuf,
    pub warning: Option<String>,
}

/// The state is beside the map. Earlier releases put it in the working directory, unless the map
/// had a `state` section. A state that is there stays in use if it can belong to this map.
pub fn find(map: &Path, settings: &StateSettings) -> StateFolder {
    let beside = folder_of(map).join(NAME);
    let former = settings.folder.join(NAME);
    if is_same(folder_of(map), &settings.folder) {
        return StateFolder {
            path: beside,
            warning: None,
        };
    }
    let has_other_map = Path::new(DEFAULT_MAP).exists() && !is_same(Path::new(DEFAULT_MAP), map);
    // The other map would use a `.routegate` that is beside it.
    let fallback = if has_other_map {
        PathBuf::from(unique_folder_name(map))
    } else {
        former.clone()
    };
    let [shown_beside, shown_former, shown_fallback] =
        [&beside, &former, &fallback].map(|path| display_path(path));

    let is_writable = can_write(&beside);
    if Store::exists_in(&beside) && is_writable {
        // Once this release has opened a state beside another map, the state counts as that map's.
        let unused = if Store::exists_in(&fallback) {
            Some(&fallback)
        } else if Store::exists_in(&former) && Store::predates_format_3(&former) {
            Some(&former)
        } else {
            None
        };
        let warning = unused
            .filter(|unused| !is_same(unused, &beside))
            .map(|unused| {
                format!(
                    "the state beside the map is in use, and not the one in `{}`; \
                 if that one has this map's tokens and journal, name it with `--state`",
                    display_path(unused)
                )
            });
        return StateFolder {
            path: beside,
            warning,
        };
    }
    let unused_warning = (has_other_map && Store::exists_in(&former)).then(|| {
        format!(
            "the state in `{shown_former}` is not used, because it lies beside another map; \
             if it has this map's tokens and journal, name it with `--state`"
        )
    });
    if Store::exists_in(&fallback) && is_writable {
        let warning = format!(
            "the state in `{shown_fallback}` is found only from this working directory; \
             stop the gateway and move that folder to `{shown_beside}` \
             (copy it if another map uses it too), or name it with `--state`"
        );
        return StateFolder {
            path: fallback,
            warning: Some(warning),
        };
    }
    if is_writable {
        return StateFolder {
            path: beside,
            warning: unused_warning,
        };
    }
    let warning = format!(
        "`{shown_beside}` cannot be written, so the state is in `{shown_fallback}` and is \
         found only from this working directory; give it a lasting place with `--state`"
    );
    let warning = match unused_warning {
        Some(other) => format!("{warning}. Also, {other}"),
        None => warning,
    };
    StateFolder {
        path: fallback,
        warning: Some(warning),
    }
}

/// Records in the store that `map` is served, and returns a warning if another map was served last.
pub async fn note_served_map(store: &Store, map: &Path) -> Option<String> {
    let folder = absolute(store.folder()?);
    let home = folder_of(&folder);
    // A map beside its state is recorded by its file name alone, so that the two can move together.
    let name = if is_same(home, folder_of(map)) {
        map.file_name()?.into()
    } else {
        absolute(map)
    };
    let name = name.to_string_lossy();
    // If the store fails, the next code that uses it reports that.
    let last = store.replace_served_map(&name).await.ok()??;
    let last_path = home.join(&last);
    (last != name && !is_same(&last_path, map)).then(|| {
        format!(
            "the state in `{}` was last served with another map, `{}`; maps that share a state \
             accept each other's tokens, so give each its own with `--state`",
            folder.display(),
            last_path.display()
        )
    })
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

fn unique_folder_name(map: &Path) -> String {
    let folder = canonical(folder_of(map)).unwrap_or_default();
    let path = folder.join(map.file_name().unwrap_or_default());
    format!(
        "{NAME}-{}",
        hex::encode(&digest(path.as_os_str().as_encoded_bytes())[..6])
    )
}

/// This tries to create a file, because permissions do not show a read-only mount.
fn can_write(folder: &Path) -> bool {
    let place = if folder.symlink_metadata().is_ok() {
        folder
    } else {
        folder_of(folder)
    };
    tempfile::Builder::new()
        .prefix(".routegate-probe-")
        .tempfile_in(place)
        .is_ok()
        && !Store::is_read_only_in(folder)
}

fn is_same(one: &Path, other: &Path) -> bool {
    one == other || canonical(one).is_some_and(|one| Some(one) == canonical(other))
}

/// The empty path is the working directory.
fn canonical(path: &Path) -> Option<PathBuf> {
    Path::new(".").join(path).canonicalize().ok()
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.into())
}

fn display_path(path: &Path) -> String {
    absolute(path).display().to_string()
}
