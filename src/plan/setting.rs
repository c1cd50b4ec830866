//! Settings that may refer to variables, files and the caller's secrets. They are expanded only
//! when a plan is served.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use super::expanded::{Expanded, Piece};

/// A text from the map whose references are not yet expanded.
#[derive(Clone, PartialEq)]
pub struct Setting(Vec<Part>);

#[derive(Clone, PartialEq)]
enum Part {
    Text(String),
    Reference {
        to: Reference,
        default: Option<String>,
    },
    /// `${secret:NAME}`, which has another value for each caller.
    Secret(String),
}

/// A value from outside the map that is the same for all callers.
#[derive(Clone, PartialEq)]
pub enum Reference {
    Variable(String),
    File(FilePath),
}

/// A path that a map names, as in `${file:PATH}`.
#[derive(Clone)]
pub struct FilePath {
    pub on_disk: PathBuf,
    /// The path from the folder of the root map.
    from_root: PathBuf,
}

impl FilePath {
    /// `path` is relative to `folder`, and `root` is the folder of the root map.
    pub fn new(path: &Path, folder: &Path, root: &Path) -> Self {
        let on_disk = folder.join(path);
        // A path that is written as absolute does not move with its map.
        let start = if path.is_absolute() {
            Path::new("")
        } else {
            root
        };
        let from_root = relative_to(&on_disk, start);
        Self { on_disk, from_root }
    }
}

/// `diff` compares maps that are in different folders. They may be two checkouts, each with its own
/// copy of a file, or they may share the file.
impl PartialEq for FilePath {
    fn eq(&self, other: &Self) -> bool {
        let absolute = |path: &Self| {
            let path = std::path::absolute(Path::new(".").join(&path.on_disk)).ok()?;
            Some(relative_to(&path, Path::new("")))
        };
        self.from_root == other.from_root
            || absolute(self).is_some_and(|path| Some(path) == absolute(other))
    }
}

/// Writes the reference as a map does.
impl fmt::Display for Reference {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(formatter, "${{{name}}}"),
            Self::File(path) => write!(formatter, "${{file:{}}}", path.from_root.display()),
        }
    }
}

impl Setting {
    pub fn parse(mut text: &str) -> Result<Self, &'static str> {
        let mut parts = Vec::new();
        while let Some((before, after)) = text.split_once("${") {
            let (inside, rest) = after.split_once('}').ok_or("`${` is not closed by `}`")?;
            if !before.is_empty() {
                parts.push(Part::Text(before.to_owned()));
            }
            parts.push(Part::parse(inside)?);
            text = rest;
        }
        if !text.is_empty() {
            parts.push(Part::Text(text.to_owned()));
        }
        Ok(Self(parts))
    }

    pub fn text(text: &str) -> Self {
        Self(vec![Part::Text(text.into())])
    }

    /// Makes the paths of files relative to `folder`. `root` is the folder of the root map.
    pub fn in_folder(mut self, folder: &Path, root: &Path) -> Self {
        for part in &mut self.0 {
            if let Part::Reference {
                to: Reference::File(path),
                ..
            } = part
            {
                *path = FilePath::new(&path.on_disk, folder, root);
            }
        }
        self
    }

    /// Returns the setting with each variable and file replaced by its own name.
    pub fn with_names_for_values(&self) -> Self {
        let named = |part: &Part| match part {
            Part::Reference { to, .. } => Part::Text(match to {
                Reference::Variable(name) => name.clone(),
                Reference::File(path) => path.from_root.to_string_lossy().into(),
            }),
            Part::Text(_) | Part::Secret(_) => part.clone(),
        };
        Self(self.0.iter().map(named).collect())
    }

    /// Replaces each variable and file by its value. The error is that of the first lookup that
    /// fails and has no default.
    pub fn expand<E>(
        &self,
        mut lookup: impl FnMut(&Reference) -> Result<String, E>,
    ) -> Result<Expanded, E> {
        let piece = |part: &Part| match part {
            Part::Text(text) => Ok(Piece::Text(text.clone())),
            Part::Secret(name) => Ok(Piece::Secret(name.clone())),
            Part::Reference { to, default } => lookup(to)
                .or_else(|error| default.clone().ok_or(error))
                .map(|value| Piece::Value {
                    value,
                    variable: match to {
                        Reference::Variable(name) => Some(name.clone()),
                        Reference::File(_) => None,
                    },
                }),
        };
        self.0.iter().map(piece).collect()
    }

    /// Returns the name in each `${secret:NAME}`.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|part| match part {
            Part::Secret(name) => Some(name.as_str()),
            Part::Text(_) | Part::Reference { .. } => None,
        })
    }

    /// Returns the text as it is when no variable is set. Returns `None` if that text is empty, or
    /// if a part has no value then.
    pub fn literal(&self) -> Option<String> {
        let text: Option<String> = self.0.iter().map(Part::written).collect();
        text.filter(|text| !text.is_empty())
    }

    /// Returns the text if it has no reference, so that it is the same wherever the map is served.
    pub fn fixed_text(&self) -> Option<String> {
        self.literal().filter(|text| *self == Self::text(text))
    }

    /// Returns the text with each reference replaced by its default, or by `placeholder` if it has
    /// no default.
    pub fn written_with(&self, placeholder: &str) -> String {
        self.0
            .iter()
            .map(|part| part.written().unwrap_or(placeholder))
            .collect()
    }

    /// Like `written_with`, but `placeholder` also stands for an empty default.
    pub fn written_without_gaps(&self, placeholder: &str) -> String {
        let shown = self
            .0
            .iter()
            .map(|part| part.written().filter(|text| !text.is_empty()));
        shown.map(|text| text.unwrap_or(placeholder)).collect()
    }

    /// Whether the map itself contains a value: there is no reference, or a variable has a default
    /// that is not empty.
    pub fn has_written_value(&self) -> bool {
        let references = || self.0.iter().filter(|part| !matches!(part, Part::Text(_)));
        references().next().is_none() || references().any(Part::shows_a_value)
    }

    pub fn is_blank(&self) -> bool {
        let is_blank = |part: &Part| matches!(part, Part::Text(text) if text.trim().is_empty());
        self.0.iter().all(is_blank)
    }

    /// Whether it has no value while its variables are unset, as `Bearer ${TOKEN:-}` has none.
    pub fn is_optional(&self) -> bool {
        !self.has_written_value() && self.0.iter().all(|part| part.written().is_some())
    }

    /// Whether the setting is only one reference, so that showing it reveals no secret.
    pub fn is_only_a_variable(&self) -> bool {
        matches!(&self.0[..], [part] if !part.shows_a_value())
    }
}

impl Part {
    /// Parses what stands between `${` and `}`.
    fn parse(inside: &str) -> Result<Self, &'static str> {
        let (name, default) = match inside.split_once(":-") {
            Some((name, default)) => (name, Some(default.to_owned())),
            None => (inside, None),
        };
        let to = match name.split_once(':') {
            Some(("file" | "secret", _)) if default.is_some() => {
                return Err("only a variable can have a default");
            }
            Some(("file", path)) if path.trim().is_empty() => {
                return Err("`${file:PATH}` needs a path");
            }
            Some(("file", path)) if path.contains("${") => {
                return Err("a file's path cannot hold a variable");
            }
            Some(("file", path)) => Reference::File(FilePath {
                on_disk: path.trim().into(),
                from_root: path.trim().into(),
            }),
            Some(("secret", name)) if is_secret_name(name) => return Ok(Self::Secret(name.into())),
            Some(("secret", _)) => return Err(SECRET_NAME_RULE),
            _ if is_name(name, "_") => Reference::Variable(name.into()),
            _ => return Err("a variable's name is made of letters, digits and `_`"),
        };
        if default.as_ref().is_some_and(|text| text.contains("${")) {
            return Err("a default cannot hold another variable");
        }
        Ok(Self::Reference { to, default })
    }

    /// Returns the value that the map itself gives to this part.
    fn written(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Reference { default, .. } => default.as_deref(),
            Self::Secret(_) => None,
        }
    }

    fn shows_a_value(&self) -> bool {
        self.written().is_some_and(|text| !text.is_empty())
    }
}

pub const SECRET_NAME_RULE: &str = "a secret's name is made of Latin letters, digits, `_` and `-`";

pub fn is_secret_name(name: &str) -> bool {
    is_name(name, "_-") && !name.starts_with('-')
}

fn is_name(name: &str, signs: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || signs.contains(c);
    !name.is_empty() && name.chars().all(is_allowed)
}

/// Returns the path from `folder`, with `.` and `..` resolved without reading the file system.
fn relative_to(path: &Path, folder: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for part in path.strip_prefix(folder).unwrap_or(path).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if result.file_name().is_some() => {
                result.pop();
            }
            other => result.push(other),
        }
    }
    result
}
