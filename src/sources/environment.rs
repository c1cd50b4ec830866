//! Finds the values of `${NAME}` and `${file:PATH}`.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use crate::disk::Disk;
use crate::plan::Reference;

/// The variables and files that one binding of a plan reads.
#[derive(Default)]
pub struct Environment {
    /// The files are read through this, so that they are watched.
    pub disk: Disk,
    /// Values that take the place of the process's own variables.
    pub variables: HashMap<String, String>,
    /// What the snapshot that is being served has read.
    served: FileTexts,
    read: FileTexts,
    rotation: Rotation,
}

/// Which settings get the text that a file has now. The others keep the served one.
#[derive(Clone, Copy, Default)]
pub enum Rotation {
    #[default]
    All,
    OnlyUsers,
}

/// The text of each file that a binding asked for, or `None` if it had none.
#[derive(Clone, Default)]
pub struct FileTexts(HashMap<PathBuf, Option<String>>);

/// Why a reference has no value.
pub enum NoValue {
    Variable(String),
    File { path: PathBuf, cause: String },
}

impl fmt::Display for NoValue {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(formatter, "`{name}` is not set"),
            Self::File { path, cause } => {
                write!(formatter, "cannot read `{}`: {cause}", path.display())
            }
        }
    }
}

impl Environment {
    pub fn new(disk: Disk, served: FileTexts, rotation: Rotation) -> Self {
        Self {
            disk,
            variables: HashMap::new(),
            served,
            read: FileTexts::default(),
            rotation,
        }
    }

    /// Whether this is the last try to follow the users' files, after a full rotation has failed.
    pub fn follows_only_users(&self) -> bool {
        matches!(self.rotation, Rotation::OnlyUsers)
    }

    /// As in a shell, an empty value counts as no value.
    pub fn value(&mut self, reference: &Reference) -> Result<String, NoValue> {
        match reference {
            Reference::Variable(name) => (self.variables.get(name).cloned())
                .or_else(|| std::env::var(name).ok())
                .filter(|value| !value.is_empty())
                .ok_or_else(|| NoValue::Variable(name.clone())),
            Reference::File(file) => {
                let path = file.on_disk.clone();
                let text = read_text(&mut self.disk, &path);
                let known = self.read.0.entry(path.clone());
                known.or_insert_with(|| text.clone().ok());
                text.map_err(|cause| NoValue::File { path, cause })
            }
        }
    }

    /// Like `value`, for a setting that is not a user's.
    pub fn shared_value(&mut self, reference: &Reference) -> Result<String, NoValue> {
        if let Reference::File(file) = reference
            && self.follows_only_users()
            && let Some(text) = self.keep_served_text(&file.on_disk)
        {
            return Ok(text);
        }
        self.value(reference)
    }

    /// Returns the text that the served snapshot has for a file that cannot be used now, and keeps
    /// it for the next reload.
    pub fn keep_served_text(&mut self, path: &Path) -> Option<String> {
        let text = self.served.0.get(path)?.clone()?;
        self.read.0.insert(path.to_owned(), Some(text.clone()));
        Some(text)
    }

    pub fn file_texts(&self) -> FileTexts {
        self.read.clone()
    }
}

impl FileTexts {
    /// Reads every file again, so that `disk` watches them all, and returns whether any differs.
    pub fn have_changed(&self, disk: &mut Disk) -> bool {
        let differs = |(path, text): &(&PathBuf, &Option<String>)| {
            read_text(disk, path).ok().as_ref() != text.as_ref()
        };
        self.0.iter().filter(differs).count() > 0
    }
}

/// Returns the file's text, without a byte order mark and without its last line end.
fn read_text(disk: &mut Disk, path: &Path) -> Result<String, String> {
    let bytes = disk.read_secret(path).map_err(|error| error.to_string())?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed || text.contains('\0') {
        return Err("it is not UTF-8 text".into());
    }
    if text.trim().is_empty() {
        return Err("it is empty".into());
    }
    let text = text.strip_suffix('\n').unwrap_or(&text);
    Ok(text.strip_suffix('\r').unwrap_or(text).into())
}
