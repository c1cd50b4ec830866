//! `routegate init`: writes a starter map and its files.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{CommandResult, Exit, print};
use crate::export::map_schema;

const MAP: &str = include_str!("starter/routes.yaml");
const OTHER_FILES: [(&str, &str); 3] = [
    ("routes.test.yaml", include_str!("starter/routes.test.yaml")),
    ("tasks.sql", include_str!("starter/tasks.sql")),
    (
        "templates/task.md.j2",
        include_str!("starter/templates/task.md.j2"),
    ),
];

/// Write a small working map to start from
///
/// It comes with a template, the script of a SQLite database, tests, and a schema for editors. No file is ever overwritten.
#[derive(clap::Args)]
pub struct Init {
    /// The folder to write into [default: the current one]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

impl Init {
    pub fn run(self, map: &Path) -> CommandResult {
        let map = self.folder.unwrap_or_default().join(map);
        let schema = format!("{:#}\n", map_schema());
        let other_files = OTHER_FILES
            .into_iter()
            .chain([("routes.schema.json", schema.as_str())])
            .map(|(name, text)| (map.with_file_name(name), text));
        let files: Vec<_> = std::iter::once((map.clone(), MAP))
            .chain(other_files)
            .collect();
        if let Some((existing, _)) = files.iter().find(|(path, _)| path.exists()) {
            let existing = existing.display();
            return Err(Exit::Failure(format!(
                "`{existing}` already exists, so nothing was written; try `routegate init DIR`"
            )));
        }
        for (path, text) in &files {
            create(path, text).map_err(|error| {
                Exit::Failure(format!("cannot write `{}`: {error}", path.display()))
            })?;
            print(&format!("Wrote {}\n", path.display()))?;
        }
        let flag = if map == Path::new("routes.yaml") {
            String::new()
        } else {
            format!(" -c {}", map.display())
        };
        print(&format!("\nNext: routegate serve --dev{flag}\n"))
    }
}

fn create(path: &Path, text: &str) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    File::create_new(path)?.write_all(text.as_bytes())
}
