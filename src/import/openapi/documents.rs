//! Loads a description and the local files that it refers to, and resolves `$ref`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::spellings::Spellings;
use crate::diagnostic::{FileId, Report};
use crate::map::{Files, Inputs, parse_yaml};
use crate::plan::{Schema, each_reference};

/// This limit also ends a cycle of references in which a symlink makes every path look new.
const MAX_FILES: usize = 10_000;
const MAX_REFERENCE_CHAIN: usize = 32;

/// The files of a description. Every `$ref` in them is rewritten as `INDEX#POINTER`, so it means
/// the same in every file.
pub struct Documents {
    paths: Vec<PathBuf>,
    /// A file that cannot be read fails only the operations that need it.
    contents: Vec<Result<Value, String>>,
    pub spellings: Spellings,
    supported_patterns: RefCell<HashMap<String, bool>>,
}

impl Documents {
    /// Returns `None`, and adds the reason to `report`, if the root file cannot be read.
    pub fn load(root: &Path, files: &mut dyn Files, report: &mut Report) -> Option<Self> {
        let mut inputs = Inputs::new(files);
        let mut documents = Self {
            paths: vec![root.to_owned()],
            contents: Vec::new(),
            spellings: Spellings::default(),
            supported_patterns: RefCell::default(),
        };
        while let Some(path) = documents.paths.get(documents.contents.len()).cloned() {
            let mut content = match documents.contents.len() {
                0 => Ok(documents.read(&path, &mut inputs, report)?),
                MAX_FILES.. => Err(format!("the description has more than {MAX_FILES} files")),
                _ if path.to_string_lossy().contains("://") => {
                    Err(format!("`{}` is not a local file", path.display()))
                }
                _ => {
                    let mut file_report = Report::default();
                    documents
                        .read(&path, &mut inputs, &mut file_report)
                        .ok_or_else(|| first_problem(&file_report))
                }
            };
            if let Ok(content) = &mut content {
                each_reference(content, &mut |target| {
                    *target = documents.rewrite_reference(target, &path)
                });
            }
            documents.contents.push(content);
        }
        Some(documents)
    }

    pub fn root(&self) -> &Value {
        self.contents[0].as_ref().unwrap_or(&Value::Null)
    }

    /// Returns whether the gateway can check this `pattern`. The result is cached, because a
    /// pattern is seen again at each use of its schema.
    pub fn is_supported_pattern(&self, pattern: &str) -> bool {
        let compile = || Schema::new(json!({ "pattern": pattern })).is_ok();
        *self
            .supported_patterns
            .borrow_mut()
            .entry(pattern.into())
            .or_insert_with(compile)
    }

    /// Returns what `value` refers to, or `None` if it is not a reference.
    pub fn target(&self, value: &Value) -> Result<Option<&Value>, String> {
        let Some((index, pointer)) = value["$ref"]
            .as_str()
            .and_then(|target| target.split_once('#'))
        else {
            return Ok(None);
        };
        let index = index.parse().unwrap_or(0);
        let found = self.contents[index]
            .as_ref()
            .map_err(Clone::clone)?
            .pointer(pointer);
        found.map(Some).ok_or_else(|| {
            format!(
                "`{}` has nothing at `#{pointer}`",
                self.paths[index].display()
            )
        })
    }

    /// Follows references from `value` until it reaches a value that is not a reference.
    pub fn resolved<'a>(&'a self, mut value: &'a Value) -> Result<&'a Value, String> {
        for _ in 0..MAX_REFERENCE_CHAIN {
            match self.target(value)? {
                Some(target) => value = target,
                None => return Ok(value),
            }
        }
        Err("a `$ref` leads back to itself".into())
    }

    fn read(&mut self, path: &Path, inputs: &mut Inputs, report: &mut Report) -> Option<Value> {
        let file = inputs.text(path, None, report)?;
        let text = report.file(file).text.clone();
        if text.trim_start().starts_with('{') {
            let value = serde_json::from_str(&text)
                .map_err(|error| report_json_error(file, &text, &error, report))
                .ok()?;
            self.spellings.add_json(&value, &text);
            return Some(value);
        }
        let node = parse_yaml(file, report).filter(|_| !report.has_errors())?;
        let value = node.to_json();
        self.spellings.add_yaml(&value, &node);
        Some(value)
    }

    /// Returns a reference as `INDEX#POINTER`, and queues its file for loading if it is new.
    fn rewrite_reference(&mut self, target: &str, from: &Path) -> String {
        let (file, pointer) = target.split_once('#').unwrap_or((target, ""));
        let [file, pointer] =
            [file, pointer].map(|part| percent_decode_str(part).decode_utf8_lossy());
        let path = match &*file {
            "" => from.to_owned(),
            remote if remote.contains("://") => remote.into(),
            local => normalize(&from.with_file_name(local)),
        };
        let index = self
            .paths
            .iter()
            .position(|known| *known == path)
            .unwrap_or_else(|| {
                self.paths.push(path);
                self.paths.len() - 1
            });
        format!("{index}#{pointer}")
    }
}

/// Turns `a/../b` into `b`, as in a URL, so that files that refer to each other are read once.
fn normalize(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for part in path {
        if part == ".." && normalized.file_name().is_some() {
            normalized.pop();
        } else if part != "." {
            normalized.push(part);
        }
    }
    normalized
}

fn report_json_error(file: FileId, text: &str, error: &serde_json::Error, report: &mut Report) {
    let line_start: usize = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1))
        .map(str::len)
        .sum();
    let at = text.floor_char_boundary(line_start + error.column().saturating_sub(1));
    report.error(
        "syntax",
        file.span(at..at),
        format!("this is not valid JSON: {error}"),
    );
}

fn first_problem(report: &Report) -> String {
    let Some(diagnostic) = report.diagnostics().first().copied() else {
        return "a file cannot be read".into();
    };
    let file = report.file(diagnostic.span.file);
    format!(
        "{}:{}: {}",
        file.path.display(),
        file.position(diagnostic.span.start).0,
        diagnostic.message
    )
}
