//! Finds the folder that a template is loaded from.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::files::Files;
use crate::diagnostic::{FileId, Report, Span, Spanned};

const FOLDER: &str = "templates";

/// The YAML files of a map.
#[derive(Clone)]
pub struct MapFiles {
    /// For each file, the map file that it is or that includes it.
    pub(super) owners: HashMap<FileId, FileId>,
}

impl MapFiles {
    /// Returns the `templates/` next to the map file that holds `span`, or that includes its file.
    pub fn templates_folder(&self, span: Span, report: &Report) -> PathBuf {
        let folder = match self.owners.get(&span.file) {
            Some(owner) => report.file(*owner).folder(),
            None => report.root_folder(),
        };
        folder.join(FOLDER)
    }

    /// Returns the folder of the template that `name` refers to, and its name below that folder. An
    /// included file looks first in the `templates/` next to itself.
    pub fn find_template(
        &self,
        name: &Spanned<String>,
        files: &mut dyn Files,
        report: &Report,
    ) -> (PathBuf, Spanned<String>) {
        let here = report.folder_of(name.span);
        if let Some((path, below)) = split_at_other_folder(name) {
            let below = name.span.with_value(below.into());
            return (here.join(path).join(FOLDER), below);
        }
        let local = here.join(FOLDER);
        let shared = self.templates_folder(name.span, report);
        let is_local = local != shared && files.read(&local.join(&name.value)).is_ok();
        (if is_local { local } else { shared }, name.clone())
    }

    /// Returns the name under which the root map would find the same template.
    pub fn template_from_root(
        &self,
        name: &Spanned<String>,
        files: &mut dyn Files,
        report: &Report,
    ) -> String {
        let (folder, name) = self.find_template(name, files, report);
        let from_root = folder.strip_prefix(report.root_folder()).unwrap_or(&folder);
        if from_root == Path::new(FOLDER) {
            return name.value;
        }
        let path = Path::new("..").join(from_root).join(name.value);
        path.to_string_lossy().into()
    }
}

/// Splits a name that leads to another `templates/`, such as `../vendor/templates/a.j2`. Returns
/// the folder around that one, as a path from the map file, and the name below it.
fn split_at_other_folder(name: &str) -> Option<(&str, &str)> {
    let absolute = || name.starts_with('/').then_some(name);
    name.strip_prefix("../")
        .or_else(absolute)?
        .rsplit_once("/templates/")
}
