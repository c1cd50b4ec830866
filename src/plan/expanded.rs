//! A setting whose variables and files have their values, and the text or URL that it makes.

use std::collections::HashMap;

use crate::call::url_encoded;

/// A setting after expansion. It still knows which pieces came from outside the map.
#[derive(Clone, Default)]
pub struct Expanded(Vec<Piece>);

#[derive(Clone)]
pub enum Piece {
    Text(String),
    /// The value of a variable or a file.
    Value {
        value: String,
        variable: Option<String>,
    },
    /// A caller's secret. Its name stands for it until `with_secrets` is called.
    Secret(String),
}

impl FromIterator<Piece> for Expanded {
    fn from_iter<I: IntoIterator<Item = Piece>>(pieces: I) -> Self {
        Self(pieces.into_iter().collect())
    }
}

impl From<&str> for Expanded {
    fn from(text: &str) -> Self {
        Self(vec![Piece::Text(text.into())])
    }
}

impl Expanded {
    /// Gives each `${secret:NAME}` its value.
    pub fn with_secrets(&self, values: &HashMap<String, String>) -> Self {
        let filled = |piece: &Piece| match piece {
            Piece::Secret(name) => Piece::Secret(values.get(name).cloned().unwrap_or_default()),
            Piece::Text(_) | Piece::Value { .. } => piece.clone(),
        };
        self.0.iter().map(filled).collect()
    }

    pub fn text(&self) -> String {
        self.0.iter().map(Piece::text).collect()
    }

    /// Like `text`, but percent-encodes a value that is a URL's password or query value, so that it
    /// cannot end that part early. A `%` is left unchanged, so that a value which is already
    /// encoded is not encoded twice.
    ///
    /// A caller's secret is always text, without the white space around it. Only its `/` keeps its meaning, and only in the path.
    pub fn url(&self) -> String {
        let mut url = String::new();
        for (index, piece) in self.0.iter().enumerate() {
            let precedes_host =
                matches!(self.0.get(index + 1), Some(Piece::Text(next)) if next.starts_with('@'));
            let is_password = precedes_host && url.ends_with(':');
            let needs_encoding = url.contains("://") && (is_password || url.ends_with('='));
            match piece {
                Piece::Value { value, .. } if needs_encoding => {
                    url.push_str(&url_encoded(value).replace("%25", "%"))
                }
                Piece::Secret(secret) if url.contains('?') => {
                    url.push_str(&url_encoded(secret.trim()))
                }
                Piece::Secret(secret) => url.push_str(&path_encoded(secret.trim())),
                _ => url.push_str(piece.text()),
            }
        }
        url
    }

    /// Whether each of the caller's secrets in this URL comes after the host.
    pub fn has_secrets_only_after_host(&self) -> bool {
        let is_secret = |piece: &Piece| matches!(piece, Piece::Secret(_));
        let Some(first) = self.0.iter().position(is_secret) else {
            return true;
        };
        let start = Self(self.0[..first].to_vec()).url().to_ascii_lowercase();
        let from_host = ["https:", "http:"]
            .iter()
            .find_map(|scheme| start.trim_start().strip_prefix(scheme))
            .unwrap_or(&start);
        from_host
            .trim_start_matches(|c: char| matches!(c, '/' | '\\') || c.is_whitespace())
            .contains(['/', '?'])
    }

    /// Fails if a caller's secret could take this URL to another host, or out of its path.
    pub fn check_secrets_in_url(&self) -> Result<(), &'static str> {
        if self.secrets().next().is_none() {
            return Ok(());
        }
        if !self.has_secrets_only_after_host() {
            return Err("a caller's secret is a part of its host");
        }
        // No encoding hides these segments from a server.
        let url = self.url().to_ascii_lowercase().replace("%2e", ".");
        let mut segments = url
            .trim_end()
            .split('?')
            .take(1)
            .flat_map(|path| path.split('/'));
        if segments.any(|segment| matches!(segment, "." | "..")) {
            return Err("its path would have the segment `.` or `..`");
        }
        Ok(())
    }

    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter(|piece| matches!(piece, Piece::Secret(_)))
            .map(|piece| piece.text().trim())
    }

    /// Returns the name and the value of each variable.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Value { value, variable } => Some((variable.as_deref()?, value.as_str())),
            Piece::Text(_) | Piece::Secret(_) => None,
        })
    }

    /// Returns each value that came from outside the map.
    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter(|piece| !matches!(piece, Piece::Text(_)))
            .map(Piece::text)
    }
}

/// Keeps `:` too, which some services expect as it is in a key.
fn path_encoded(text: &str) -> String {
    url_encoded(text).replace("%2F", "/").replace("%3A", ":")
}

impl Piece {
    fn text(&self) -> &str {
        match self {
            Self::Text(text) | Self::Value { value: text, .. } | Self::Secret(text) => text,
        }
    }
}
