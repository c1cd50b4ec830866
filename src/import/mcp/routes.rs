//! Writes the route that forwards one tool, resource or prompt.

use serde_json::{Map, Value, json};

use super::codes::Codes;
use super::definition::{Definition, Entry};
use super::uris::Uris;
use crate::import::draft::{Draft, TOOL_GROUP};
use crate::import::names::{ArgumentKeys, RESERVED_SEGMENTS, to_ascii};
use crate::import::yaml::{escaped, indented};
use crate::plan::{Method, PublicationKind, digest, is_portable_name};

const READ_ONLY_LINE: &str = "\n    read_only: true";
const READ_ONLY_COMMENT: &str = " # only the server's word (readOnlyHint): check it";
/// A map's file can have 32 MiB.
const MAX_BYTES_OF_SOURCE: usize = 8 << 20;
const MAX_NOTES_OF_ROUTE: usize = 20;
/// A name in a message is cut at this many bytes.
const MAX_SHOWN_NAME: usize = 200;

/// What one source offers.
pub struct Listing {
    pub name: String,
    pub entries: Vec<Entry>,
}

pub fn add(listings: &[Listing], draft: &mut Draft) {
    let uris = Uris(listings.iter().flat_map(Listing::uris).collect());
    let mut codes = Codes::default();
    for Listing { name, entries } in listings {
        if entries.is_empty() {
            draft.note(&format!("`{name}` offers nothing that could be imported"));
        }
        let mut bytes = 0;
        for (entry, code) in entries.iter().zip(codes.claim(name, entries)) {
            let Entry {
                kind,
                definition,
                digest,
            } = entry;
            let origin = origin(name, *kind, &definition.target);
            let is_resource = *kind == PublicationKind::Resource;
            let uri = is_resource.then(|| uris.published(name, &definition.target));
            if let Some(uri) = uri.as_ref().filter(|uri| **uri != definition.target) {
                draft.note(&format!("{origin} is published as `{uri}`"));
            }
            let route = Route {
                source: name,
                kind: *kind,
                definition,
                digest,
                code,
                uri,
            };
            let text = route.text();
            if bytes + text.len() > MAX_BYTES_OF_SOURCE {
                let most = MAX_BYTES_OF_SOURCE >> 20;
                draft.skip(&origin, &format!("a server's routes can take {most} MiB"));
                continue;
            }
            bytes += text.len();
            if !definition.not_kept.is_empty() {
                draft.note(&format!("{origin} is not kept whole; see its comment"));
            }
            draft.add_text(&origin, text);
        }
    }
}

/// Prepares a route that is switched off, for the case that the tool is skipped. It tells
/// `server-drift` that the map leaves the tool out on purpose.
pub fn add_stand_in(source: &str, tool: &str, origin: &str, draft: &mut Draft) {
    if !tool.is_empty() && tool.len() <= MAX_SHOWN_NAME {
        let key = format!("POST /{source}/skipped/{}", hex::encode(&digest(tool)[..6]));
        let route = json!({ "enabled": false, "forward": { "source": source, "tool": tool } });
        draft.add_stand_in(origin, indented(&json!({ key: route })) + "\n");
    }
}

/// Names a definition in a message.
pub fn origin(source: &str, kind: PublicationKind, target: &str) -> String {
    let target = &target[..target.floor_char_boundary(MAX_SHOWN_NAME)];
    format!("the {} `{target}` of `{source}`", kind.name())
}

/// Counts the routes of an imported map that read only by their server's word.
pub fn count_suggested_reads(map: &str) -> usize {
    let line = format!("{READ_ONLY_LINE}{READ_ONLY_COMMENT}");
    map.matches(&line).count()
}

impl Listing {
    fn uris(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.entries.iter();
        all.filter(|entry| entry.kind == PublicationKind::Resource)
            .map(|entry| (self.name.as_str(), entry.definition.target.as_str()))
    }
}

struct Route<'a> {
    source: &'a str,
    kind: PublicationKind,
    definition: &'a Definition,
    digest: &'a str,
    code: String,
    uri: Option<String>,
}

impl Route<'_> {
    fn text(&self) -> String {
        let mut route = json!({ "type": "mcp", "groups": TOOL_GROUP });
        if self.is_tool() && self.definition.read_only {
            route["read_only"] = true.into();
        }
        route["mcp"] = self.publication();
        if !self.definition.arguments.is_empty() {
            route["params"] = self.params().into();
        }
        route["forward"] = json!({
            "source": self.source,
            self.kind.name(): self.definition.target,
            "imported": self.digest,
        });
        // A server's text is indented further, so it cannot be taken for this line.
        let commented = format!("{READ_ONLY_LINE}{READ_ONLY_COMMENT}");
        let yaml = indented(&json!({ self.key(): route })).replacen(READ_ONLY_LINE, &commented, 1);
        format!("{}{yaml}\n", self.comments())
    }

    fn comments(&self) -> String {
        let notes = &self.definition.not_kept;
        let comment = |note: &String| format!("  # Note: {}\n", escaped(note));
        let mut text: String = notes.iter().take(MAX_NOTES_OF_ROUTE).map(comment).collect();
        if notes.len() > MAX_NOTES_OF_ROUTE {
            text += &comment(&format!("and {} more", notes.len() - MAX_NOTES_OF_ROUTE));
        }
        text
    }

    fn is_tool(&self) -> bool {
        self.kind == PublicationKind::Tool
    }

    fn method(&self) -> Method {
        if self.is_tool() {
            Method::Post
        } else {
            Method::Get
        }
    }

    fn key(&self) -> String {
        let (method, source) = (self.method().name(), self.source);
        let is_reserved = RESERVED_SEGMENTS.contains(&source) || source == "requests";
        let suffix = if is_reserved { ".server" } else { "" };
        let name = &self.code[source.len() + 1..];
        match self.is_tool() {
            true => format!("{method} /{source}{suffix}/{name}"),
            false => format!("{method} /{source}{suffix}/{}s/{name}", self.kind.name()),
        }
    }

    fn publication(&self) -> Value {
        let definition = self.definition;
        let mut description = definition.description.clone();
        // The compiler trims it, and with a last line break it is written as a block of lines.
        if description.contains('\n') {
            description.push('\n');
        }
        let mut section = json!({
            "kind": (!self.is_tool()).then(|| self.kind.name()),
            "uri": self.uri,
            "code": self.code,
            "title": definition.title,
            "description": description,
            "destructive": definition.destructive,
            "idempotent": definition.idempotent,
            "output": definition.output,
        });
        if let Some(keys) = section.as_object_mut() {
            keys.retain(|_, value| !value.is_null());
        }
        section
    }

    fn params(&self) -> Map<String, Value> {
        let arguments = &self.definition.arguments;
        // A resource's URI names its arguments, and agents do not see them as keys.
        let is_usable = |name: &str| is_portable_name(name) || self.uri.is_some();
        let mut keys = ArgumentKeys::default();
        for argument in arguments.iter().filter(|it| is_usable(&it.name)) {
            keys.claim(&argument.name, "");
        }
        let mut params = Map::new();
        for argument in arguments {
            let mut param = argument.schema.clone();
            let mut key = argument.name.clone();
            if argument.required {
                param["required"] = true.into();
            }
            if !is_usable(&key) {
                key = keys.claim(&to_ascii(&key, ".-"), "argument");
                param["as"] = argument.name.as_str().into();
            }
            // A key that starts with `x-` is read as an argument only if it has `in`.
            if key.starts_with("x-") {
                param["in"] = if self.is_tool() { "body" } else { "query" }.into();
            }
            params.insert(key, param);
        }
        params
    }
}
