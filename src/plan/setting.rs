//! Settings that may contain `${VAR}` and `${VAR:-default}`. The variables are expanded only when a
//! plan is served.

use crate::call::url_encoded;

/// A text from the map whose variables are not yet expanded.
#[derive(Clone, PartialEq)]
pub struct Setting(Vec<Part>);

#[derive(Clone, PartialEq)]
enum Part {
    Text(String),
    Variable {
        name: String,
        default: Option<String>,
    },
}

impl Setting {
    pub fn parse(mut text: &str) -> Result<Self, &'static str> {
        let mut parts = Vec::new();
        while let Some((before, after)) = text.split_once("${") {
            let (inside, rest) = after.split_once('}').ok_or("`${` is not closed by `}`")?;
            let (name, default) = match inside.split_once(":-") {
                Some((name, default)) => (name, Some(default.to_owned())),
                None => (inside, None),
            };
            if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                return Err("a variable's name is made of letters, digits and `_`");
            }
            if default
                .as_ref()
                .is_some_and(|default| default.contains("${"))
            {
                return Err("a default cannot hold another variable");
            }
            if !before.is_empty() {
                parts.push(Part::Text(before.to_owned()));
            }
            parts.push(Part::Variable {
                name: name.to_owned(),
                default,
            });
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

    /// Returns the setting with each variable replaced by its own name.
    pub fn with_names_for_values(&self) -> Self {
        Self::text(&self.expand(|name| Some(name.into())).unwrap_or_default())
    }

    /// Returns the expanded text. The error is the name of a variable that has neither a value nor
    /// a default.
    pub fn expand(&self, lookup: impl Fn(&str) -> Option<String>) -> Result<String, &str> {
        self.0.iter().map(|part| part.expand(&lookup)).collect()
    }

    /// Like `expand`, but percent-encodes a variable that is a URL's password or query value, so
    /// that it cannot end that part early. A `%` is left unchanged, so that a value which is
    /// already encoded is not encoded twice.
    pub fn expand_url(&self, lookup: impl Fn(&str) -> Option<String>) -> Result<String, &str> {
        let mut url = String::new();
        for (index, part) in self.0.iter().enumerate() {
            let precedes_host =
                matches!(self.0.get(index + 1), Some(Part::Text(next)) if next.starts_with('@'));
            let is_password = precedes_host && url.ends_with(':');
            let needs_encoding = url.contains("://") && (is_password || url.ends_with('='));
            match (part, part.expand(&lookup)?) {
                (Part::Variable { .. }, value) if needs_encoding => {
                    url.push_str(&url_encoded(&value).replace("%25", "%"))
                }
                (_, text) => url.push_str(&text),
            }
        }
        Ok(url)
    }

    /// Returns the value of each variable.
    pub fn values(&self, lookup: impl Fn(&str) -> Option<String>) -> Vec<String> {
        let variables = self
            .0
            .iter()
            .filter(|part| matches!(part, Part::Variable { .. }));
        variables
            .map(|variable| variable.expand(&lookup).unwrap_or_default())
            .collect()
    }

    /// Returns the text as it is when no variable is set. Returns `None` if that text is empty, or
    /// if a variable has no default.
    pub fn literal(&self) -> Option<String> {
        self.expand(|_| None).ok().filter(|text| !text.is_empty())
    }

    /// Returns the text with each variable replaced by its default, or by `placeholder` if it has
    /// no default.
    pub fn written_with(&self, placeholder: &str) -> String {
        self.0
            .iter()
            .map(|part| part.expand(|_| None).unwrap_or_else(|_| placeholder.into()))
            .collect()
    }

    /// Whether the map itself contains a value: there is no variable, or a variable has a default
    /// that is not empty.
    pub fn has_written_value(&self) -> bool {
        let defaults = self.values(|_| None);
        defaults.is_empty() || defaults.iter().any(|default| !default.is_empty())
    }

    /// Whether the setting is only `${VAR}`, so that showing it reveals no secret.
    pub fn is_only_a_variable(&self) -> bool {
        match &self.0[..] {
            [Part::Variable { default, .. }] => default.as_ref().is_none_or(String::is_empty),
            _ => false,
        }
    }
}

impl Part {
    fn expand(&self, lookup: impl Fn(&str) -> Option<String>) -> Result<String, &str> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            // As in a shell, the default also replaces an empty value.
            Self::Variable { name, default } => lookup(name)
                .filter(|value| !value.is_empty())
                .or_else(|| default.clone())
                .ok_or(name.as_str()),
        }
    }
}
