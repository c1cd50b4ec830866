//! The bodies of the fuzz targets in `tests/fuzz`. Only fuzzing and test builds include them.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use serde_yaml::Value as Yaml;
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::call::{links, parse_xml};
use crate::compile::compile;
use crate::diagnostic::Report;
use crate::export;
use crate::import::{self, Description, Imported, Options};
use crate::map::{Files, Inputs, MapEntry, Node, NodeKind, parse_yaml};
use crate::mcp;
use crate::observe::Log;
use crate::pipeline::Context;
use crate::plan::{GateState, Origin, Plan};
use crate::review::{self, Policy};
use crate::runtime::{Snapshot, StateLocation};
use crate::server;
use crate::sources::{odata, sql};

const ROOT: &str = "routes.yaml";
/// The input before this marker is the root file. The input after it is every other file.
const FILE_BREAK: &str = "\n--8<--\n";

/// With these, a query's conditions pass the fences, and hidden columns could decide the order.
const INDEXES: &str = "
    CREATE INDEX by_name ON customers (name); CREATE INDEX by_card ON customers (deleted, card_no);
    CREATE INDEX by_customer ON orders (customer_id); CREATE INDEX by_cost ON order_lines (order_id, cost);";
/// Changes all that the caller may not see.
const OTHER_SECRETS: &str = "
    DELETE FROM order_lines WHERE order_id = 2; DELETE FROM orders WHERE id = 2; DELETE FROM customers WHERE id = 2;
    INSERT INTO customers (id, name, region) VALUES (4, '1', 'US'); UPDATE customers SET card_no = id;
    UPDATE order_lines SET cost = -id; UPDATE settings SET api_key = 'other'; DELETE FROM vault; DELETE FROM salaries;";

type Shop = (Arc<Snapshot>, Runtime, TempDir);

thread_local! {
    static SHOP: Shop = shop("");
    static OTHER_SHOP: Shop = shop(OTHER_SECRETS);
}

/// Checks that a map either compiles or has an error, and that a plan can be exported and compared.
pub fn map(input: &[u8]) {
    if let Some(plan) = compile_checked(TwoFiles::split(input)) {
        export::openapi(&plan, GateState::Active, None);
        let policy = Policy::new(&plan, GateState::Active);
        review::diff(&policy, &policy);
    }
}

/// Checks that nothing in an XML document or a `Link` header expands.
pub fn answer(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    if let Ok(tree) = parse_xml(&text) {
        // JSON needs at most six bytes for one byte of text.
        assert!(tree.to_string().len() <= 6 * text.len(), "{tree}");
    }
    for target in links(&text).values() {
        assert!(text.contains(&**target), "{target}");
    }
}

/// Checks that each name in a schema leads to something that the schema has.
pub fn edmx(input: &[u8]) {
    let Ok(schema) = odata::edmx::parse(input) else {
        return;
    };
    for set in schema.sets.values() {
        let key = &set.row.key;
        assert!(key.iter().all(|part| set.row.property(part).is_some()));
        let lines = set.sections.iter().map(|section| &section.row);
        let computed = set.virtual_tables.iter().map(|table| &table.row);
        let rows = [&set.row].into_iter().chain(lines).chain(computed);
        let properties = rows.flat_map(|row| &row.properties);
        let targets = properties.filter_map(|field| Some(&*field.reference.as_ref()?.set));
        let parts = set.sections.iter().map(|section| &section.set);
        let parts = parts.chain([&set.records]).filter_map(Option::as_deref);
        for name in targets.chain(parts) {
            assert!(schema.sets.contains_key(name), "{name}");
        }
    }
}

/// Checks that serde_yaml finds the same values in any file that it can read too.
pub fn yaml(input: &[u8]) {
    let mut report = Report::default();
    let Some(file) =
        Inputs::new(&mut TwoFiles::split(input)).text(Path::new(ROOT), None, &mut report)
    else {
        return;
    };
    let ours = parse_yaml(file, &mut report);
    let text = &report.file(file).text;
    report.to_plain_text();
    if !report.has_errors()
        && !serde_yaml_may_differ(text)
        && let Some(ours) = ours
        && !ours.entries().is_empty()
        && let Ok(theirs) = serde_yaml::from_str(text)
    {
        assert!(
            is_same(&ours, &theirs),
            "{:?} is not {theirs:?}",
            ours.to_json()
        );
    }
}

/// Detects syntax that serde_yaml reads differently, because it follows YAML 1.1 and does not apply
/// `<<` by itself.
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
    let is_same_entry = |(ours, (key, value)): (&MapEntry, (&Yaml, _))| {
        key.as_str().is_none_or(|key| *ours.key == *key) && is_same(&ours.value, value)
    };
    match (&ours.kind, theirs) {
        (NodeKind::Map(ours), Yaml::Mapping(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(is_same_entry)
        }
        (NodeKind::List(ours), Yaml::Sequence(theirs)) => {
            ours.len() == theirs.len()
                && ours
                    .iter()
                    .zip(theirs)
                    .all(|(ours, theirs)| is_same(ours, theirs))
        }
        (NodeKind::Text(_), Yaml::Number(number)) => !number.is_finite(),
        _ => serde_json::to_value(theirs).is_ok_and(|theirs| ours.to_json() == theirs),
    }
}

/// Checks, in each dialect, that every parameter's marker is where the plan says it is.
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
    let Some((plan, route)) = plan
        .as_ref()
        .and_then(|plan| Some((plan, plan.routes.last()?)))
    else {
        return;
    };
    let mut forms = Vec::new();
    for sql in route.operation().sql() {
        let dialect = plan.databases[sql.database].engine.dialect();
        forms.push(sql.clone());
        for value in [None, Some(json!("given"))] {
            let args = route.params.iter().map(|_| value.clone()).collect();
            forms.push(sql.with_filters_decided(&args, dialect));
        }
    }
    for statement in forms.iter().flat_map(|sql| &sql.statements) {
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

/// Checks that no query returns a hidden value, or has a response that depends on one.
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
    let other = OTHER_SHOP.with(|shop| respond_in(shop, query_call(&text).as_bytes()));
    let is_repeatable = || {
        !text.to_lowercase().contains("random")
            && !response.contains("TIMEOUT")
            && !other.contains("TIMEOUT")
            && respond(query_call(&text)) == response
    };
    assert!(other == response || !is_repeatable(), "{response}\n{other}");
}

/// Checks that the response to any message is JSON or empty.
pub fn envelope(input: &[u8]) {
    let response = respond(input);
    assert!(
        response.is_empty() || serde_json::from_str::<IgnoredAny>(&response).is_ok(),
        "{response}"
    );
}

/// Checks that the map that is imported from any description compiles.
pub fn import_openapi(input: &[u8]) {
    let mut report = Report::default();
    let description = Description::load(Path::new(ROOT), &mut TwoFiles::split(input), &mut report);
    report.to_plain_text();
    if let Some(description) = description {
        let draft = description.draft(&Options::default()).unwrap();
        check_imported(draft.finish());
    }
}

/// Checks that the map that is imported from any SQLite schema compiles. Each line of the input is
/// the text after `CREATE` in one statement.
pub fn import_database(input: &[u8]) {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("shop.db");
    for line in String::from_utf8_lossy(input).lines() {
        let _ = sql::run_script(&file, &format!("CREATE {}", line.replace(';', "")));
    }
    for draft in [false, true]
        .into_iter()
        .flat_map(|as_objects| import::database(file.to_str().unwrap(), as_objects))
    {
        check_imported(draft.finish());
    }
}

fn check_imported(Imported { map, count, .. }: Imported) {
    if count > 0 {
        let files = TwoFiles {
            root: map.clone().into(),
            other: Bytes::new(),
        };
        assert!(compile_checked(files).is_some(), "{map}");
    }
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
    let arguments = json!({ "text": text, "params": values.collect::<Value>() });
    let params = json!({ "name": "query", "arguments": arguments });
    json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }).to_string()
}

/// Returns the endpoint's response to a user who may read only part of a shop's data.
fn respond(message: impl AsRef<[u8]>) -> String {
    SHOP.with(|shop| respond_in(shop, message.as_ref()))
}

fn respond_in((snapshot, runtime, _): &Shop, message: &[u8]) -> String {
    let caller = snapshot.plan.user("eva").unwrap().caller.clone();
    let mut cx = Context::new(snapshot, Origin::Absent, None);
    cx.record.caller = Some(Arc::clone(&caller));
    let client = mcp::Client {
        caller: &caller,
        choice: &mcp::ViewChoice::default(),
        headers: None,
        session: None,
    };
    match runtime.block_on(mcp::serve(&mut cx, &client, message)) {
        Ok(mcp::Response::Complete { body, .. }) => {
            String::from_utf8(body.pieces().flatten().collect()).unwrap()
        }
        Ok(_) | Err(_) => String::new(),
    }
}

fn shop(changes: &str) -> Shop {
    let folder = TempDir::new().unwrap();
    let tables =
        include_str!("../tests/gateway/data/shop.sql").replace("{counter}", "INTEGER PRIMARY KEY");
    std::fs::write(folder.path().join("shop.sql"), tables + INDEXES + changes).unwrap();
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

/// A root file, and one text that every other path reads.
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
        let is_root = path == Path::new(ROOT);
        let contents = if is_root { &self.root } else { &self.other };
        Ok(contents.clone())
    }

    fn matching(&mut self, folder: &Path, _: &str) -> io::Result<Vec<PathBuf>> {
        Ok(vec![folder.join("other.yaml")])
    }

    fn identity(&mut self, path: &Path) -> PathBuf {
        let is_root = path == Path::new(ROOT);
        if is_root { ROOT } else { "other.yaml" }.into()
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

    /// A seed that is refused at once would give the fuzzer nothing to build on.
    #[test]
    fn the_seeds_pass_their_targets_and_reach_past_the_first_check() {
        let targets = [
            ("sql", sql as fn(&[u8])),
            ("query", query),
            ("envelope", envelope),
            ("answer", answer),
            ("edmx", edmx),
        ];
        for (name, target) in targets {
            for seed in seeds(name).lines() {
                target(seed.as_bytes());
            }
        }
        let calls: Vec<_> = seeds("query").lines().map(query_call).collect();
        for message in seeds("envelope")
            .lines()
            .chain(calls.iter().map(String::as_str))
        {
            let response = respond(message);
            assert!(!response.contains("\"error\":"), "{message}: {response}");
            assert!(
                !response.contains("\"isError\":true"),
                "{message}: {response}"
            );
        }
        for seed in seeds("answer").lines() {
            assert!(parse_xml(seed).is_ok() || !links(seed).is_empty(), "{seed}");
        }
        for seed in seeds("edmx").lines() {
            assert_eq!(odata::edmx::parse(seed.as_bytes()).unwrap().sets.len(), 2);
        }
        map(include_bytes!("../tests/fuzz/routes.yaml"));
        yaml(seeds("yaml").as_bytes());
        import_openapi(seeds("import_openapi").as_bytes());
        import_database(seeds("import_database").as_bytes());
    }
}
