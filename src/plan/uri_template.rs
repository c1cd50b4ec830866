//! The URI of another server's resource, with variables that each call fills in.

use serde_json::{Map, Value};

use crate::call::url_encoded;

/// The part of RFC 6570 that has `{a}`, `{+a}` and `{?a,b}`.
#[derive(Clone)]
pub struct UriTemplate {
    pub text: String,
    pieces: Vec<Piece>,
}

#[derive(Clone)]
enum Piece {
    Text(String),
    /// `{a}`
    Segment(String),
    /// `{+a}`, whose value may have slashes.
    Path(String),
    /// `{?a,b}`
    Query(Vec<String>),
}

impl UriTemplate {
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split('{');
        let start = parts.next().filter(|start| start.contains(':'))?;
        let mut pieces = vec![Piece::Text(start.into())];
        for part in parts {
            let (inside, rest) = part.split_once('}')?;
            pieces.push(match inside.split_at_checked(1) {
                Some(("+", name)) => Piece::Path(name.into()),
                Some(("?", names)) => Piece::Query(names.split(',').map(Into::into).collect()),
                _ => Piece::Segment(inside.into()),
            });
            pieces.push(Piece::Text(rest.into()));
        }
        let text = text.into();
        let template = Self { text, pieces };
        let is_name = |name: &str| {
            name.starts_with(|first: char| first.is_alphanumeric() || first == '_')
                && !name.contains([',', '*', ':', '}'])
        };
        let is_valid = template.variables().all(is_name);
        is_valid.then_some(template)
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        let names = self.pieces.iter().flat_map(|piece| match piece {
            Piece::Text(_) => &[][..],
            Piece::Segment(name) | Piece::Path(name) => std::slice::from_ref(name),
            Piece::Query(names) => names,
        });
        names.map(String::as_str)
    }

    /// Whether the URI cannot be made without this variable.
    pub fn needs(&self, variable: &str) -> bool {
        let mut pieces = self.pieces.iter();
        pieces.any(
            |piece| matches!(piece, Piece::Segment(name) | Piece::Path(name) if name == variable),
        )
    }

    /// Describes each place of the variable by what decides how its value restricts the URI: all that
    /// comes before it, the sign that ends it, and any `..`. In a query, only its name counts.
    pub fn places_of(&self, variable: &str) -> impl Iterator<Item = String> {
        let outline = |pieces: &[Piece]| String::from_iter(pieces.iter().map(Piece::outline));
        let place = move |(index, piece): (usize, &Piece)| match piece {
            Piece::Segment(name) | Piece::Path(name) if name == variable => {
                let after = outline(&self.pieces[index + 1..]);
                let ending = (after.chars().next(), after.contains(".."));
                Some(format!("{}{ending:?}", outline(&self.pieces[..index])))
            }
            Piece::Query(names) if names.iter().any(|name| name == variable) => {
                Some(format!("?{variable}"))
            }
            _ => None,
        };
        self.pieces.iter().enumerate().filter_map(place)
    }

    /// Returns the URI. The error is the name of a variable whose value is missing, or would lead
    /// out of the part of the URI that it stands in.
    pub fn expand(&self, values: &Map<String, Value>) -> Result<String, &str> {
        let text_of = |name: &String| match values.get(name)? {
            Value::Null => None,
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        };
        let mut uri = String::new();
        for piece in &self.pieces {
            match piece {
                Piece::Text(text) => uri += text,
                Piece::Segment(name) => {
                    let text = text_of(name).filter(|text| stays_in_place(text));
                    uri += &url_encoded(&text.ok_or(name.as_str())?);
                }
                Piece::Path(name) => {
                    let text = text_of(name).filter(|text| stays_in_place(text));
                    let text = text.ok_or(name.as_str())?;
                    uri += &Vec::from_iter(text.split('/').map(url_encoded)).join("/");
                }
                Piece::Query(names) => {
                    for (name, text) in names.iter().filter_map(|it| Some((it, text_of(it)?))) {
                        let separator = if uri.contains('?') { '&' } else { '?' };
                        uri += &format!("{separator}{name}={}", url_encoded(&text));
                    }
                }
            }
        }
        Ok(uri)
    }
}

impl Piece {
    /// Returns the piece without the names of its variables.
    fn outline(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Segment(_) => "{}",
            Self::Path(_) => "{+}",
            Self::Query(_) => "",
        }
    }
}

/// Many servers decode a value and join it to a folder, so even an encoded slash counts here.
fn stays_in_place(text: &str) -> bool {
    let mut segments = text.split(['/', '\\']);
    !text.is_empty()
        && !text.starts_with(['/', '\\'])
        && segments.all(|segment| !matches!(segment, "." | ".."))
}
