//! Reads the segments, keys, arguments and options of a request's address.

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::configuration::Set;
use super::refusal::{Outcome, Refusal};
use super::tokens::{Sort, Token, tokens};
use super::values::{Type, find};

pub const PUBLICATION: &str = "/trade";
pub const ROOT: &str = "/odata/standard.odata";

pub struct Segment {
    pub name: String,
    /// What stands in parentheses, if there are any. A lone key has an empty name.
    pub arguments: Option<Vec<Argument>>,
}

pub struct Argument {
    pub name: String,
    pub sort: Sort,
    pub value: Value,
}

pub struct Options(pub Vec<(String, String)>);

pub fn decode(text: &str) -> Outcome<String> {
    let decoded = percent_decode_str(text).decode_utf8();
    decoded
        .map(String::from)
        .map_err(|_| Refusal::new(400, 6, "Адрес записан не в UTF-8"))
}

pub fn segments(path: &str) -> Outcome<Vec<Segment>> {
    let mut quoted = false;
    let divides = |letter| {
        quoted ^= letter == '\'';
        letter == '/' && !quoted
    };
    path.split(divides).map(segment).collect()
}

fn segment(text: &str) -> Outcome<Segment> {
    let Some((name, rest)) = text.split_once('(') else {
        return Ok(Segment {
            name: text.to_owned(),
            arguments: None,
        });
    };
    let tokens = tokens(
        rest.strip_suffix(')')
            .ok_or_else(|| Refusal::segment(text))?,
    )?;
    let argument = |tokens: &[Token]| {
        let (name, sort, value) = match tokens {
            [Token::Literal(sort, value)] => ("", sort, value),
            [
                Token::Word(name),
                Token::Sign('='),
                Token::Literal(sort, value),
            ] => (name.as_str(), sort, value),
            _ => return Err(Refusal::segment(text)),
        };
        Ok(Argument {
            name: name.to_owned(),
            sort: *sort,
            value: value.clone(),
        })
    };
    let arguments = match tokens.is_empty() {
        true => Vec::new(),
        false => tokens
            .split(|token| *token == Token::Sign(','))
            .map(argument)
            .collect::<Outcome<_>>()?,
    };
    Ok(Segment {
        name: name.to_owned(),
        arguments: Some(arguments),
    })
}

/// Returns a key as the fields of a row.
pub fn key(set: &Set, arguments: &[Argument]) -> Outcome<Value> {
    let mut key = json!({});
    for Argument { name, sort, value } in arguments {
        let part = match &set.key[..] {
            [only] if name.is_empty() => only,
            parts => find(parts, name).ok_or_else(|| Refusal::segment(name))?,
        };
        key[&part.name] = match (&part.kind, sort) {
            (Type::Int64, Sort::Number) => value.to_string().into(),
            (Type::Composite, Sort::String) => value.clone(),
            (kind, _) if Sort::of(kind) == *sort => value.clone(),
            _ => {
                return Err(Refusal::new(
                    400,
                    1,
                    format!("Неверный тип ключа {}", part.name),
                ));
            }
        };
    }
    match set.key.iter().find(|part| key.get(&part.name).is_none()) {
        Some(part) => Err(Refusal::new(
            400,
            7,
            format!("Не указана часть ключа {}", part.name),
        )),
        None => Ok(key),
    }
}

impl Options {
    /// Names are not decoded, so `%24top` is an unknown option.
    pub fn parse(query: &str) -> Outcome<Self> {
        if query.contains('+') {
            return Err(Refusal::business(
                "Операция не разрешена в предложении \"ГДЕ\"",
            ));
        }
        let mut options = Self(Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some((name, value)) if options.get(name).is_none() => {
                    options.0.push((name.to_owned(), decode(value)?));
                }
                _ => return Err(Refusal::option(pair)),
            }
        }
        Ok(options)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        let found = self.0.iter().find(|(given, _)| given == name);
        found.map(|(_, value)| value.as_str())
    }

    /// `$format` is known everywhere.
    pub fn allow(&self, known: &[&str]) -> Outcome<()> {
        let unknown = |name: &str| name != "$format" && !known.contains(&name);
        match self.0.iter().find(|(name, _)| unknown(name)) {
            Some((name, _)) => Err(Refusal::option(name)),
            None => Ok(()),
        }
    }

    pub fn parsed<T: std::str::FromStr>(&self, name: &str) -> Outcome<Option<T>> {
        let parse = |value: &str| value.parse().map_err(|_| Refusal::option(name));
        self.get(name).map(parse).transpose()
    }

    pub fn list(&self, name: &str) -> Vec<&str> {
        self.get(name)
            .into_iter()
            .flat_map(|list| list.split(','))
            .map(str::trim)
            .collect()
    }
}
