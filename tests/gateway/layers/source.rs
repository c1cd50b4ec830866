//! Reads the product's source as tokens, so that comments and messages do not count as code.

use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// A path from the root of the crate, such as `["plan", "Route"]`.
pub type ItemPath = Vec<String>;

pub struct SourceFile {
    /// The path below `src/`, such as `plan/route.rs`.
    pub name: String,
    pub module: ItemPath,
    /// The identifiers, literals, punctuation and brackets, without the unit tests.
    pub tokens: Vec<String>,
}

/// An item of the crate that a file names, in a `use` or in its code.
pub struct Import {
    pub path: ItemPath,
    /// The name that a `use` gives to the item. Other files may import the item by that name too.
    pub local_name: Option<String>,
}

/// Reads every Rust file in the folders of `src/`, except those of unit tests and of fuzzing.
pub fn read_all() -> Vec<SourceFile> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let read = |path: &Path| {
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap();
        SourceFile::new(name, &fs::read_to_string(path).unwrap())
    };
    glob::glob(&format!("{}/*/**/*.rs", root.display()))
        .unwrap()
        .map(Result::unwrap)
        .filter(|path| !path.ends_with("tests.rs") && !path.ends_with("fuzz.rs"))
        .filter(|path| !path.starts_with(root.join("fuzz")))
        .map(|path| read(&path))
        .collect()
}

impl SourceFile {
    pub fn new(name: &str, text: &str) -> Self {
        // Clippy makes sure that nothing follows a file's test module.
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let mut tokens = Vec::new();
        flatten(code.parse().unwrap(), &mut tokens);
        let module = name.trim_end_matches(".rs").trim_end_matches("/mod");
        Self {
            name: name.into(),
            module: module.split('/').map(str::to_owned).collect(),
            tokens,
        }
    }

    pub fn is_in(&self, paths: &[&str]) -> bool {
        paths.iter().any(|path| self.name.starts_with(path))
    }

    pub fn has(&self, sequence: &[&str]) -> bool {
        let mut windows = self.tokens.windows(sequence.len());
        windows.any(|window| window == sequence)
    }

    /// Every path is read from the file's own module, so inline modules are not supported.
    pub fn imports(&self) -> Vec<Import> {
        let tokens: Vec<_> = self.tokens.iter().map(String::as_str).collect();
        let mut imports: Vec<Import> = Vec::new();
        let mut rest = &tokens[..];
        while let [first, after @ ..] = rest {
            let before = &tokens[..tokens.len() - rest.len()];
            let is_use = before.ends_with(&["use"]);
            let is_child = || is_use && self.has(&["mod", first, ";"]);
            let has_name = |import: &&Import| import.local_name.as_deref() == Some(first);
            if before.ends_with(&["::"]) || !after.starts_with(&["::"]) {
                rest = after;
            } else if matches!(*first, "crate" | "super" | "self") || is_child() {
                read_path(&mut rest, self.module.clone(), is_use, &mut imports);
            } else if let Some(imported) = imports.iter().find(has_name) {
                // This is a path such as `objects::sql`, after `use crate::objects`.
                rest = &after[1..];
                read_path(&mut rest, imported.path.clone(), is_use, &mut imports);
            } else {
                rest = after;
            }
        }
        imports
    }
}

/// Reads one path from the start of `rest`. A list in braces gives an import for each member.
fn read_path(rest: &mut &[&str], mut path: ItemPath, is_use: bool, imports: &mut Vec<Import>) {
    loop {
        match *rest.split_off_first().unwrap() {
            "{" => {
                while rest[0] != "}" {
                    read_path(rest, path.clone(), is_use, imports);
                    *rest = rest.strip_prefix(&[","]).unwrap_or(rest);
                }
                *rest = &rest[1..];
                return;
            }
            "crate" => path.clear(),
            "super" => path.truncate(path.len() - 1),
            "self" => {}
            name => path.push(name.into()),
        }
        match rest.strip_prefix(&["::"]) {
            Some(after) => *rest = after,
            None => break,
        }
    }
    let mut name = path.last().cloned();
    if let ["as", alias, after @ ..] = rest {
        name = Some((*alias).into());
        *rest = after;
    }
    imports.push(Import {
        path,
        local_name: name.filter(|name| is_use && name != "*"),
    });
}

fn flatten(stream: TokenStream, tokens: &mut Vec<String>) {
    for tree in stream {
        match tree {
            TokenTree::Group(group) => {
                let brackets = match group.delimiter() {
                    Delimiter::Brace => ["{", "}"],
                    Delimiter::Bracket => ["[", "]"],
                    Delimiter::Parenthesis | Delimiter::None => ["(", ")"],
                };
                tokens.push(brackets[0].into());
                flatten(group.stream(), tokens);
                tokens.push(brackets[1].into());
            }
            TokenTree::Punct(punct)
                if punct.as_char() == ':' && tokens.last().is_some_and(|last| last == ":") =>
            {
                tokens.last_mut().unwrap().push(':');
            }
            other => tokens.push(other.to_string()),
        }
    }
}
