//! The bodies of the targets in `tests/fuzz`. No build but a fuzzer's or a test's has them.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use serde_yaml::Value as Yaml;
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::compile::compile;
use crate::diagnostic::Report;
use crate::export;
use crate::import::{self, Imported, Selection};
use crate::map::{Entry, Files, Inputs, Kind, Node, parse_yaml};
use crate::mcp;
use crate::observe::Log;
use crate::pipeline::Context;
use crate::plan::{GateState, Origin, Plan};
use crate::review::{self, Policy};
use crate::runtime::{Snapshot, StateLocation};
use crate::server;
use crate::sources::sql;

const ROOT: &str = "routes.yaml";
/// What stands before it is the root file, and what follows is every other.
const FILE_BREAK: &str = "\n--8<--\n";

/// A map is explained or compiled, and one that compiles can be described and compared.
pub fn map(input: &[u8]) {
    if let Some(plan) = compile_checked(TwoFiles::split(input)) {
        export::openapi(&plan, GateState::Active, None);
        let policy = Policy::new(&plan, GateState::Active);
        review::diff(&policy, &policy);
    }
}

/// Where serde_yaml can read a file too, it finds the same values.
pub fn yaml(input: &[u8]) {
    let mut report = Report::default();
    let Some(file) =
        Inputs::new(&mut TwoFiles::split(input)).text(Path::new(ROOT), None, &mut report)
    else {
        return;
    };
    let (ours, text) = (parse_yaml(file, &mut report), &report.file(file).text);
    report.to_plain_text();
    if !report.has_errors()
        && !serde_yaml_may_differ(text)
        && let Some((ours, theirs)) = ours
            .filter(|ours| !ours.entries().is_empty())
            .zip(serde_yaml::from_str(text).ok())
    {
        assert!(
            is_same(&ours, &theirs),
            "{:?} is not {theirs:?}",
            ours.to_json()
        );
    }
}

/// serde_yaml also merges nothing by itself.
fn serde_yaml_may_differ(text: &str) -> bool {
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let odd_anchor = |rest: &str| {
        rest.trim_start_matches(is_name)
            .starts_with(['?', ':', '%', '@', '`'])
    };
    text.contains("<<")
        || text.contains(['\u{85}', '\u{2028}', '\u{2029}'])
        || text.split(['&', '*']).skip(1).any(odd_anchor)
        || text
            .split('?')
            .skip(1)
            .any(|rest| !rest.starts_with(char::is_whitespace))
}

fn is_same(ours: &Node, theirs: &Yaml) -> bool {
    let is_same_entry = |(ours, (key, value)): (&Entry, (&Yaml, _))| {
        key.as_str().is_none_or(|key| *ours.key == *key) && is_same(&ours.value, value)
    };
    match (&ours.kind, theirs) {
        (Kind::Map(ours), Yaml::Mapping(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(is_same_entry)
        }
        (Kind::List(ours), Yaml::Sequence(theirs)) => {
            ours.len() == theirs.len()
                && ours
                    .iter()
                    .zip(theirs)
                    .all(|(ours, theirs)| is_same(ours, theirs))
        }
        (Kind::Text(_), Yaml::Number(number)) => !number.is_finite(),
        _ => serde_json::to_value(theirs).is_ok_and(|theirs| ours.to_json() == theirs),
    }
}

/// In each dialect, the marker of every parameter stands where the plan says.
pub fn sql(input: &[u8]) {
    let Some((engine, text)) = input.split_first() else {
        return;
    };
    let engine =
        ["sqlite: db", "postgres: postgres://db", "mysql: mysql://db"][usize::from(*engine) % 3];
    let route = "{ public: true, params: { a: string, b: array }, sql: { file: query.sql } }";
    let map =
        format!("version: 1\nsources: {{ db: {{ {engine} }} }}\nroutes: {{ POST /x: {route} }}");
    let plan = compile_checked(TwoFiles {
        root: map.into(),
        other: Bytes::copy_from_slice(text),
    });
    let Some(route) = plan.as_ref().and_then(|plan| plan.routes.last()) else {
        return;
    };
    for statement in route
        .operation()
        .sql()
        .iter()
        .flat_map(|sql| &sql.statements)
    {
        let is_marker = |text: &str| {
            ["?", " $", " = ANY($", " <> ALL($"]
                .iter()
                .any(|marker| text.starts_with(marker))
        };
        assert!(
            statement
                .slots
                .iter()
                .all(|slot| is_marker(&statement.text[slot.at..]))
        );
    }
}

/// No query shows its caller a hidden value.
pub fn query(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let response = respond(query_call(&text));
    let hidden = ["SECRET-4111", "SECRET Diner", "SECRET vault", "SECRET-key"];
    assert!(
        hidden
            .iter()
            .all(|value| !response.contains(value) || text.contains(value)),
        "{response}"
    );
}

/// Whatever is sent, the answer is JSON or nothing.
pub fn envelope(input: &[u8]) {
    let response = respond(input);
    assert!(
        response.is_empty() || serde_json::from_str::<IgnoredAny>(&response).is_ok(),
        "{response}"
    );
}

pub fn import_openapi(input: &[u8]) {
    let (all, mut report) = (
        Selection {
            tags: Vec::new(),
            paths: Vec::new(),
            methods: Vec::new(),
        },
        Report::default(),
    );
    let draft = import::openapi(
        Path::new(ROOT),
        &all,
        None,
        &mut TwoFiles::split(input),
        &mut report,
    );
    report.to_plain_text();
    draft
        .into_iter()
        .for_each(|draft| check_imported(draft.finish()));
}

/// Each line is what follows CREATE in a statement.
pub fn import_database(input: &[u8]) {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("shop.db");
    for line in String::from_utf8_lossy(input).lines() {
        let _ = sql::sqlite::run_script(&file, &format!("CREATE {}", line.replace(';', "")));
    }
    for draft in [false, true]
        .into_iter()
        .flat_map(|as_objects| import::database(file.to_str().unwrap(), as_objects))
    {
        check_imported(draft.finish());
    }
}

fn check_imported(Imported { map, count, .. }: Imported) {
    assert!(
        count == 0
            || compile_checked(TwoFiles {
                root: map.clone().into(),
                other: Bytes::new()
            })
            .is_some(),
        "{map}"
    );
}

fn compile_checked(mut files: TwoFiles) -> Option<Plan> {
    let (plan, report) = compile(Path::new(ROOT), &mut files);
    assert_eq!(plan.is_none(), report.has_errors());
    report.to_plain_text();
    plan
}

fn query_call(text: &str) -> String {
    let values = [("a", json!(1)), ("b", json!(["x"]))]
        .into_iter()
        .filter(|(name, _)| text.contains(&format!(":{name}")));
    let params = json!({ "name": "query", "arguments": { "text": text, "params": values.collect::<Value>() } });
    json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }).to_string()
}

/// The endpoint's answer to a user who can read a part of a shop.
fn respond(message: impl AsRef<[u8]>) -> String {
    thread_local! {
        static SHOP: (Arc<Snapshot>, Runtime, TempDir) = shop();
    }
    SHOP.with(|(snapshot, runtime, _)| {
        let caller = snapshot.plan.user("eva").unwrap().caller.clone();
        let mut cx = Context::new(snapshot, Origin::Absent, None);
        cx.record.caller = Some(Arc::clone(&caller));
        let client = mcp::Client {
            caller: &caller,
            choice: &mcp::ViewChoice::default(),
            headers: None,
        };
        match runtime.block_on(mcp::serve(&mut cx, &client, message.as_ref())) {
            Ok(mcp::Response::Complete { body, .. }) => {
                String::from_utf8(body.pieces().flatten().collect()).unwrap()
            }
            Ok(mcp::Response::Stream(_)) | Err(_) => String::new(),
        }
    })
}

fn shop() -> (Arc<Snapshot>, Runtime, TempDir) {
    let folder = TempDir::new().unwrap();
    let tables =
        include_str!("../tests/gateway/data/shop.sql").replace("{counter}", "INTEGER PRIMARY KEY");
    std::fs::write(folder.path().join("shop.sql"), tables).unwrap();
    std::fs::write(
        folder.path().join(ROOT),
        include_str!("../tests/fuzz/routes.yaml"),
    )
    .unwrap();
    let map = folder.path().join(ROOT);
    let loaded = server::load_first(&map, StateLocation::BesideMap(&map), Log::silent(), false);
    let snapshot = loaded
        .snapshot
        .unwrap_or_else(|| panic!("{}", loaded.report.to_plain_text()));
    (
        Arc::new(snapshot),
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap(),
        folder,
    )
}

struct TwoFiles {
    root: Bytes,
    other: Bytes,
}

impl TwoFiles {
    fn split(input: &[u8]) -> Self {
        let at = input
            .windows(FILE_BREAK.len())
            .position(|part| part == FILE_BREAK.as_bytes());
        let (root, other) = at.map_or((input, &[][..]), |at| {
            (&input[..=at], &input[at + FILE_BREAK.len()..])
        });
        Self {
            root: Bytes::copy_from_slice(root),
            other: Bytes::copy_from_slice(other),
        }
    }
}

impl Files for TwoFiles {
    fn read(&mut self, path: &Path) -> io::Result<Bytes> {
        Ok(if path == Path::new(ROOT) {
            &self.root
        } else {
            &self.other
        }
        .clone())
    }

    fn matching(&mut self, folder: &Path, _: &str) -> io::Result<Vec<PathBuf>> {
        Ok(vec![folder.join("other.yaml")])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seeds(target: &str) -> String {
        std::fs::read_to_string(format!(
            "{}/tests/fuzz/seeds/{target}.txt",
            env!("CARGO_MANIFEST_DIR")
        ))
        .unwrap()
    }

    /// A seed that is refused at once would teach the fuzzer nothing.
    #[test]
    fn the_seeds_pass_their_targets_and_reach_past_the_first_check() {
        let targets = [
            ("sql", sql as fn(&[u8])),
            ("query", query),
            ("envelope", envelope),
        ];
        for (name, target) in targets {
            seeds(name).lines().for_each(|seed| target(seed.as_bytes()));
        }
        let calls: Vec<_> = seeds("query").lines().map(query_call).collect();
        for message in seeds("envelope")
            .lines()
            .chain(calls.iter().map(String::as_str))
        {
            let response = respond(message);
            assert!(
                !response.contains("\"error\":") && !response.contains("\"isError\":true"),
                "{message}: {response}"
            );
        }
        map(include_bytes!("../tests/fuzz/routes.yaml"));
        yaml(seeds("yaml").as_bytes());
        import_openapi(seeds("import_openapi").as_bytes());
        import_database(seeds("import_database").as_bytes());
    }
}
