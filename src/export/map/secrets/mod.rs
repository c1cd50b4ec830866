//! Takes the secrets out of a merged map.
//!
//! Where variables work, a secret becomes a variable, so that the map works again once it is set.
//! Elsewhere it becomes `***`. In doubt, a text counts as a secret.

mod command;

use std::collections::HashSet;
use std::ops::Range;

use self::command::{in_argument, word_before};
use super::{below_route, is_setting, rewrite};
use crate::diagnostic::Report;
use crate::map::{Node, NodeKind, parse_boolean};
use crate::plan::{
    ConnectionOption, ConnectionString, digest, is_credential_name, is_credential_variable,
    may_be_credential_name,
};

const MASK: &str = "***";
/// Stands for a variable that has no default, in the text that is searched for secrets.
pub const HOLE: &str = "\0";
/// A shorter word beside a variable, such as `id` or `v2`, is not a credential by itself.
const MIN_WORD_LENGTH: usize = 8;
/// Any other header of a source may hold a credential, whatever its name.
const HARMLESS_HEADERS: [&str; 7] = [
    "accept",
    "accept-charset",
    "accept-language",
    "cache-control",
    "content-language",
    "content-type",
    "user-agent",
];

/// Returns the map without its secrets, and a note for each value that has changed.
pub fn remove(root: &Node, report: &Report) -> (Node, Vec<String>) {
    let mut notes = Vec::new();
    let mut variables = HashSet::new();
    let cleaned = rewrite(root, &mut Vec::new(), &mut |keys, node| {
        let text = node
            .text()
            .filter(|_| !matches!(node.kind, NodeKind::Bool(..)))?;
        let (cleaned, remedy) = match keys {
            ["users", _, "token" | "password"] if is_hash(text) => return None,
            // A digest signs in the same token, so the map works as it is.
            ["users", _, "token"] if !text.contains("${") => {
                return Some(format!("sha256:{}", hex::encode(digest(text.trim()))));
            }
            ["sources", _, "pins", _] if text.starts_with("caller.") => return None,
            _ if is_setting(keys) => {
                let (cleaned, names) = with_variables(keys, node, root, &mut variables)?;
                (cleaned, format!("set {}", names.join(" and ")))
            }
            _ => (
                masked(keys, text, root, report)?,
                format!("replace `{MASK}`"),
            ),
        };
        let place = keys.join(".").replace(|c: char| c.is_control(), " ");
        notes.push(format!("a secret in `{place}` is left out: {remedy}"));
        Some(cleaned)
    });
    (cleaned, notes)
}

fn is_hash(credential: &str) -> bool {
    let credential = credential.trim().to_ascii_lowercase();
    credential.starts_with("sha256:") || credential.starts_with("$argon2")
}

/// Masks a secret in a value where variables do not work. Returns `None` if it has no secret.
fn masked(keys: &[&str], text: &str, root: &Node, report: &Report) -> Option<String> {
    let names_credential = |keys: &[&str]| keys.iter().any(|key| is_credential(key, text));
    let is_secret = match (keys, below_route(keys)) {
        (["users", _, "attrs", names @ ..], _) => {
            // The lint has marked each attribute that a request sends as a credential.
            let attribute = keys.get(..4).and_then(|keys| node_at(root, keys));
            names_credential(names) || attribute.is_some_and(|node| report.is_redacted(node.span))
        }
        _ if text.contains("{{") || text.contains("{%") => false,
        (_, Some(["http", "path"] | ["forward", "resource"])) => {
            let mut masked = text.to_owned();
            for value in named_values(text, is_credential).into_iter().rev() {
                masked.replace_range(value, MASK);
            }
            return (masked != text).then_some(masked);
        }
        (_, Some(["http", "headers", name])) if may_be_credential_name(name) => true,
        (
            _,
            Some(
                ["http", "query" | "headers" | "body", names @ ..]
                | ["forward", "arguments", names @ ..],
            ),
        ) => names_credential(names),
        (_, Some(["params", below @ ..])) => {
            // An argument or a member may have the name of a keyword.
            let holds_value = |at: &usize| {
                matches!(below[*at], "default" | "const" | "examples")
                    && below[at - 1] != "properties"
            };
            let keyword = (1..below.len()).find(holds_value)?;
            let param = node_at(root, &keys[..=keys.len() - below.len()])?;
            let written = |key| param.get(key).and_then(Node::text);
            written("secret").and_then(parse_boolean) == Some(true)
                || names_credential(&below[keyword - 1..])
                || names_credential(written("as").as_slice())
        }
        _ => false,
    };
    (is_secret && !text.is_empty()).then(|| MASK.into())
}

/// Replaces each secret in a setting with a new variable, and drops each default that is a secret.
/// Returns the text with the variables that must now be set, or `None` if it has no secret.
fn with_variables(
    keys: &[&str],
    node: &Node,
    root: &Node,
    taken: &mut HashSet<String>,
) -> Option<(String, Vec<String>)> {
    let find = |searched: &str| match word_before(keys, node, root) {
        Some(previous) => in_argument(previous, searched),
        None => find_secrets(keys, searched, root),
    };
    let mut names = Vec::new();
    let cleaned = replace_secrets(node.text()?, find, |own_name, _| {
        let name = own_name.map_or_else(|| new_variable(keys, taken), str::to_owned);
        names.push(name.clone());
        name
    });
    (!names.is_empty()).then_some((cleaned, names))
}

/// Writes a variable in place of each range that `find` returns for a setting. `variable` gets the
/// secret and returns the name. For a default, it also gets the name that the variable has.
pub fn replace_secrets(
    setting: &str,
    find: impl FnOnce(&str) -> Vec<Range<usize>>,
    mut variable: impl FnMut(Option<&str>, &str) -> String,
) -> String {
    let pieces = pieces(setting);
    let searched: String = pieces.iter().map(Piece::searched).collect();
    let secrets = find(&searched);
    let is_secret = |at: usize| secrets.iter().any(|secret| secret.contains(&at));
    let mut cleaned = String::new();
    let mut start = 0;
    for piece in &pieces {
        let end = start + piece.searched().len();
        match *piece {
            Piece::Reference { name, default, .. }
                if !default.is_empty() && !is_hash(default) && (start..end).any(is_secret) =>
            {
                cleaned += &format!("${{{}}}", variable(Some(name), default));
            }
            Piece::Reference { written, .. } => cleaned += written,
            Piece::Text(text) => {
                let marked: Vec<_> = (text.char_indices())
                    .map(|(offset, character)| (is_secret(start + offset), character))
                    .collect();
                for run in marked.chunk_by(|one, next| one.0 == next.0) {
                    let text: String = run.iter().map(|(_, character)| character).collect();
                    cleaned += &match run[0].0 {
                        true => format!("${{{}}}", variable(None, &text)),
                        false => text,
                    };
                }
            }
        }
        start = end;
    }
    cleaned
}

/// A setting of a source, for which the rest of the map does not matter.
#[derive(Clone, Copy)]
pub enum SecretPlace<'a> {
    Url,
    Header(&'a str),
    Variable(&'a str),
    Argument { previous: &'a str },
}

impl SecretPlace<'_> {
    /// Returns the ranges of the text that may be secrets.
    pub fn secrets_in(self, text: &str) -> Vec<Range<usize>> {
        match self {
            Self::Url => in_url(text),
            Self::Header(name) if is_harmless_header(name) => in_plain_field(name, text),
            Self::Header(_) => in_credential_header(text),
            Self::Variable(name) if is_credential_variable(name) => in_credential_header(text),
            Self::Variable(_) => in_argument("", text),
            Self::Argument { previous } => in_argument(previous, text),
        }
    }
}

/// A part of a setting, as it is written.
enum Piece<'t> {
    Text(&'t str),
    Reference {
        written: &'t str,
        name: &'t str,
        default: &'t str,
    },
}

impl Piece<'_> {
    fn searched(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Reference { default: "", .. } => HOLE,
            Self::Reference { default, .. } => default,
        }
    }
}

fn pieces(mut text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some(start) = text.find("${")
        && let Some(length) = text[start..].find('}')
    {
        let written = &text[start..=start + length];
        let inside = &written[2..length];
        let (name, default) = inside.split_once(":-").unwrap_or((inside, ""));
        pieces.push(Piece::Text(&text[..start]));
        pieces.push(Piece::Reference {
            written,
            name,
            default,
        });
        text = &text[start + length + 1..];
    }
    pieces.push(Piece::Text(text));
    pieces
}

/// Returns a name such as `SECRET_CRM_HEADERS_AUTHORIZATION` that no other secret has.
fn new_variable(keys: &[&str], taken: &mut HashSet<String>) -> String {
    let place = keys[1..].join("_").to_ascii_uppercase();
    let stem = place.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let mut name = format!("SECRET_{stem}");
    let mut number = 1;
    while !taken.insert(name.clone()) {
        number += 1;
        name = format!("SECRET_{stem}_{number}");
    }
    name
}

/// Returns the ranges of a setting's text that may be secrets.
fn find_secrets(keys: &[&str], text: &str, root: &Node) -> Vec<Range<usize>> {
    match keys {
        ["users", _, "token" | "password"] | ["users", _, "secrets", _] | ["state", "key"] => {
            rest_of(text, 0)
        }
        ["sources", _, "headers", name] => SecretPlace::Header(name).secrets_in(text),
        ["sources", _, "oauth", "params", name]
        | ["auth", "sign_in", "provider", "params", name] => in_plain_field(name, text),
        ["sources", _, "env", name] => SecretPlace::Variable(name).secrets_in(text),
        // A user without a password is how some services take their key.
        ["sources", source, "user"] if is_like_key(text) || !has_password(source, root) => {
            rest_of(text, 0)
        }
        [.., key] if is_credential_name(key) => rest_of(text, 0),
        ["sources", _, "pins", name] if is_credential(name, text) => rest_of(text, 0),
        ["sources", _, "pins", _] => named_values(text, is_credential),
        [.., "http" | "odata" | "mcp" | "proxy" | "token_url"] => in_url(text),
        ["sources", _, _] | ["state", _] if let Some(words) = ConnectionString::parse(text) => {
            in_connection_string(&words, text)
        }
        _ if text.contains("://") => in_url(text),
        _ => named_values(text, may_be_credential),
    }
}

/// Finds the secrets in a field that seldom has one.
fn in_plain_field(name: &str, text: &str) -> Vec<Range<usize>> {
    if may_be_credential_name(name) || text.split(' ').next().is_some_and(is_usual_scheme) {
        return in_credential_header(text);
    }
    let mut secrets = named_values(text, may_be_credential);
    secrets.extend(words(text, " ,;=").filter(|word| is_like_key(&text[word.clone()])));
    secrets
}

fn from_offset(offset: usize, ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let moved = |range: Range<usize>| offset + range.start..offset + range.end;
    ranges.into_iter().map(moved).collect()
}

fn is_harmless_header(name: &str) -> bool {
    HARMLESS_HEADERS.contains(&&*name.to_ascii_lowercase())
}

fn is_usual_scheme(word: &str) -> bool {
    matches!(&*word.to_ascii_lowercase(), "bearer" | "basic")
}

fn has_password(source: &str, root: &Node) -> bool {
    let password = node_at(root, &["sources", source, "password"]).and_then(Node::text);
    password.is_some_and(|password| !password.trim().is_empty())
}

fn node_at<'n>(root: &'n Node, keys: &[&str]) -> Option<&'n Node> {
    keys.iter().try_fold(root, |node, key| node.get(key))
}

/// Whether a field holds a credential, where most fields hold data. A name such as `key` is not
/// enough there.
fn is_credential(name: &str, value: &str) -> bool {
    is_credential_name(name) || may_be_credential_name(name) && is_like_key(value)
}

/// Like `is_credential`, for a setting, where the name alone decides.
fn may_be_credential(name: &str, _value: &str) -> bool {
    may_be_credential_name(name)
}

fn rest_of(text: &str, start: usize) -> Vec<Range<usize>> {
    std::iter::once(start..text.len()).collect()
}

/// The scheme of a header, such as `Bearer`, stays. So do the short words around a variable.
fn in_credential_header(text: &str) -> Vec<Range<usize>> {
    let is_scheme = |word: &str| word.chars().all(|c| c.is_ascii_alphabetic() || c == '-');
    let has_variable = text.contains(HOLE);
    let start = match text.split_once(' ') {
        Some((scheme, _)) if is_usual_scheme(scheme) || has_variable && is_scheme(scheme) => {
            scheme.len() + 1
        }
        _ => 0,
    };
    if !has_variable {
        return rest_of(text, start);
    }
    let is_value = |word: &Range<usize>| {
        let is_long = word.len() >= MIN_WORD_LENGTH || text[..word.start].ends_with('=');
        word.start >= start && is_long && !text[word.end..].starts_with('=')
            || text[word.end..].starts_with("==")
    };
    words(text, " ,;:=\"\0").filter(is_value).collect()
}

fn in_url(text: &str) -> Vec<Range<usize>> {
    let mut secrets = named_values(text, may_be_credential);
    let start = text.find("://").map_or(0, |at| at + "://".len());
    let end = text[start..].find('?').map_or(text.len(), |at| start + at);
    let mut host = start;
    // A password may hold a `?` that is not encoded.
    let at_sign = text[start..end].rfind('@').or_else(|| {
        let has_path = text[start..end].contains('/');
        text[start..].rfind('@').filter(|_| !has_path)
    });
    if let Some(length) = at_sign {
        host = start + length + 1;
        let user_info = &text[start..start + length];
        let (user, password) = user_info.split_once(':').unwrap_or((user_info, ""));
        if !password.is_empty() {
            secrets.push(start + user.len() + 1..start + length);
        }
        // Some services take their key as the user, with no password or a fixed one.
        if is_like_key(user) || password.is_empty() && text.starts_with("http") {
            secrets.push(start..start + user.len());
        }
    }
    // A webhook keeps its key in its path. The path of a database's URL is only its name.
    if start == 0 || text.starts_with("http") {
        let path = text[host..]
            .find(['/', '?'])
            .map_or(text.len(), |at| host + at);
        let is_key = |word: &Range<usize>| word.start > path && is_like_key(&text[word.clone()]);
        secrets.extend(words(text, "/?&=").filter(is_key));
    }
    secrets
}

fn in_connection_string(words: &ConnectionString, text: &str) -> Vec<Range<usize>> {
    // A value may hold further options, as it does if the value before it is left out.
    let is_secret = |option: &&ConnectionOption| {
        may_be_credential_name(option.key)
            || option.value.contains('=') && may_be_credential_name(&option.value)
    };
    let secrets = words.options.iter().filter(is_secret);
    let mut secrets: Vec<_> = secrets.map(|option| option.range.clone()).collect();
    if !words.is_well_formed {
        // A password that lacks its quotes may go on after a space.
        secrets.extend(secrets.first().map(|first| first.start..text.len()));
    }
    // A URL may have been pasted with the name of its variable.
    let mut others = words.options.iter().filter(|option| !is_secret(option));
    if let Some(url) = others.find(|option| option.value.contains("://")) {
        let start = url.range.start;
        secrets.extend(from_offset(start, in_url(&text[start..])));
    }
    secrets
}

/// Returns the value of each `name=value` that is a secret.
fn named_values(text: &str, is_secret: fn(&str, &str) -> bool) -> Vec<Range<usize>> {
    let value = |pair: Range<usize>| {
        let (name, value) = text[pair.clone()].split_once('=')?;
        is_secret(name, value).then(|| pair.start + name.len() + 1..pair.end)
    };
    let values = words(text, "?& ").filter_map(value);
    values.filter(|value| !value.is_empty()).collect()
}

fn words<'t>(text: &'t str, separators: &'t str) -> impl Iterator<Item = Range<usize>> + 't {
    let mut start = 0;
    text.split(|c| separators.contains(c)).map(move |word| {
        let range = start..start + word.len();
        start = range.end + 1;
        range
    })
}

/// Whether a word looks generated: it is long, or it is fairly long and mixes letters with digits.
fn is_like_key(word: &str) -> bool {
    let has = |test: fn(&u8) -> bool| word.as_bytes().iter().any(test);
    let is_mixed = has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic);
    let length = if is_mixed { 12 } else { 16 };
    let is_one_word = word.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let is_base64 = is_mixed && has(u8::is_ascii_uppercase) && !word.contains(['.', '-', ':']);
    let is_media_type_or_url = word.contains('/') && !is_base64;
    is_one_word && word.len() >= length || word.len() >= 20 && !is_media_type_or_url
}
