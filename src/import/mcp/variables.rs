//! Rewrites a server's settings for a map: a client's references and all secrets become variables.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::doubt;
use super::server::Server;
use crate::export::{SecretPlace, replace_secrets};
use crate::import::draft::AGENT_TOKEN;
use crate::import::names::{snake_case, to_ascii};
use crate::plan::{Setting, is_credential_variable, is_public_in};

/// A shorter value could be in a description by chance.
const MIN_SECRET_LENGTH: usize = 8;

/// The names of the variables that the whole map has so far.
pub struct Variables(HashSet<String>);

/// The variables of one source.
#[derive(Default)]
pub struct Needs {
    /// The variables that must be set when the map is served.
    pub names: Vec<String>,
    /// The values that the map leaves out, for the import's own connection.
    pub values: HashMap<String, String>,
    /// The variables that are known to hold a credential, with their values.
    credentials: Vec<(String, String)>,
}

/// Rewrites the settings of one source.
pub struct Rewriter<'a> {
    pub source: &'a str,
    pub folder: &'a Path,
    pub variables: &'a mut Variables,
    pub needs: Needs,
}

impl Variables {
    /// A new variable never takes a name that a server refers to, or that the map itself uses.
    pub fn new(servers: &[Server]) -> Self {
        let addresses = servers.iter().filter_map(|it| it.address.as_ref().ok());
        let mut names = vec![AGENT_TOKEN.to_owned()];
        for text in addresses.flat_map(|address| address.texts()) {
            translate(text, Path::new(""), &mut names);
        }
        Self(names.into_iter().collect())
    }
}

impl Rewriter<'_> {
    /// Returns the text as a setting of the map. `label` goes into the name of a new variable.
    pub fn setting(&mut self, place: SecretPlace, label: &str, text: &str) -> String {
        let mut referred = Vec::new();
        let Some(translated) = translate(text, self.folder, &mut referred) else {
            return self.secret(label, text);
        };
        for name in referred {
            if is_credential_variable(&name) {
                let value = std::env::var(&name).unwrap_or_default();
                self.needs.credentials.push((name.clone(), value));
            }
            if translated.contains(&format!("${{{name}}}")) {
                self.needs.add(name);
            }
        }
        let known = place.secrets_in(&translated);
        let words = translated.split([' ', '=', '"', '\'']);
        let urls = Vec::from_iter(words.filter_map(|word| Url::parse(word).ok()));
        let find = |text: &str| {
            let mut secrets = place.secrets_in(text);
            secrets.extend(doubt::doubtful_parts(place, text));
            secrets.extend(doubt::query_values(text));
            secrets
        };
        replace_secrets(&translated, find, |own_name, value| {
            let name = own_name.map_or_else(|| self.new_name(label), str::to_owned);
            if !known.is_empty() && !urls.iter().any(|url| is_public_in(url, value)) {
                self.needs.credentials.push((name.clone(), value.into()));
            }
            // A variable's default gives way to its value.
            if own_name.is_none() || std::env::var_os(&name).is_none() {
                self.needs.values.insert(name.clone(), value.into());
            }
            self.needs.add(name.clone());
            name
        })
    }

    /// Returns a new variable that stands for the whole text.
    pub fn secret(&mut self, label: &str, text: &str) -> String {
        let name = self.new_name(label);
        self.needs.credentials.push((name.clone(), text.into()));
        self.needs.values.insert(name.clone(), text.into());
        self.needs.add(name.clone());
        format!("${{{name}}}")
    }

    fn new_name(&mut self, label: &str) -> String {
        let prefix = format!("{}_", to_ascii(self.source, "").to_uppercase());
        let label = variable_name(label);
        let stem = format!("{prefix}{}", label.strip_prefix(&prefix).unwrap_or(&label));
        let numbered = (2..).map(|number| format!("{stem}_{number}"));
        let mut names = std::iter::once(stem.clone()).chain(numbered);
        let is_new = |name: &String| self.variables.0.insert(name.clone());
        names.find(is_new).unwrap_or_default()
    }
}

impl Needs {
    fn add(&mut self, name: String) {
        if !self.names.contains(&name) {
            self.names.push(name);
        }
    }

    fn credentials(&self) -> impl Iterator<Item = &(String, String)> {
        let all = self.credentials.iter();
        all.filter(|(_, value)| value.len() >= MIN_SECRET_LENGTH)
    }

    /// Says which variable has this credential as its value, or as a part of it.
    pub fn describe(&self, credential: &str) -> String {
        let has_it = |name: &&String| {
            let value = self.values.get(*name).cloned();
            let value = value
                .or_else(|| std::env::var(name).ok())
                .unwrap_or_default();
            let decoded = percent_decode_str(&value).decode_utf8_lossy();
            value.contains(credential) || decoded.contains(credential)
        };
        match self.names.iter().find(has_it) {
            Some(name) => format!("a secret of `{name}`"),
            None => "a credential of its source".into(),
        }
    }

    /// Describes a credential that the server has put into one of its definitions.
    pub fn repeated_in(&self, listed: &Value) -> Option<String> {
        let text = listed.to_string();
        let is_repeated = |(_, value): &&(String, String)| {
            let quoted = Value::from(value.as_str()).to_string();
            text.contains(&quoted[1..quoted.len() - 1])
        };
        let (name, _) = self.credentials().find(is_repeated)?;
        Some(format!("a secret of `{name}`"))
    }

    /// Writes the name of its variable in place of each credential.
    pub fn mask(&self, text: &str) -> String {
        let mask = |text: String, (name, value): &(String, String)| {
            text.replace(value, &format!("${{{name}}}"))
        };
        self.credentials().fold(text.into(), mask)
    }
}

/// Spells a client's references as a map does, and adds their variables to `names`. Returns `None`
/// if the text has a `${` that is no reference, since a map cannot write that as text.
fn translate(text: &str, folder: &Path, names: &mut Vec<String>) -> Option<String> {
    let mut parts = text.split("${");
    let mut translated = parts.next()?.to_owned();
    let mut found = Vec::new();
    for part in parts {
        let (inside, rest) = part.split_once('}')?;
        let variable = match inside.split_once(':') {
            Some(("env", name)) => name.into(),
            Some(("input", id)) => variable_name(id),
            _ if inside == "userHome" => "HOME".into(),
            _ if let Some(known) = fixed_value(inside, folder) => {
                translated.extend([&known, rest]);
                continue;
            }
            _ => inside.to_owned(),
        };
        let name = variable.split(":-").next()?;
        if name.contains(':') {
            return None;
        }
        found.push(name.to_owned());
        translated += &format!("${{{variable}}}{rest}");
    }
    Setting::parse(&translated).ok()?;
    names.extend(found);
    Some(translated)
}

/// Returns the value of one of the references that editors fill in themselves.
fn fixed_value(name: &str, folder: &Path) -> Option<String> {
    Some(match name {
        "workspaceFolder" | "workspaceRoot" => folder.to_string_lossy().into(),
        "workspaceFolderBasename" => folder.file_name()?.to_string_lossy().into(),
        "pathSeparator" | "/" => std::path::MAIN_SEPARATOR.into(),
        _ => return None,
    })
}

fn variable_name(label: &str) -> String {
    snake_case(label).to_uppercase()
}
