//! The targets for what `import` reads.

use std::collections::HashMap;
use std::path::Path;

use bytes::Bytes;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::files::{ROOT, TwoFiles, compile_checked};
use crate::diagnostic::Report;
use crate::import::mcp::{Address, Client, Lists, Server};
use crate::import::{self, Description, Imported, Options};
use crate::plan::{Plan, PublicationKind};
use crate::sources::sql;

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

/// Checks that the map compiles that is imported from any OData metadata, any MCP client's file or
/// any lists of an MCP server. No server is started or asked.
pub fn import_source(input: &[u8]) -> bool {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("input");
    std::fs::write(&file, input).unwrap();
    let draft = if let Ok(draft) = import::odata(file.to_str().unwrap(), &[]) {
        draft
    } else if let Ok(servers) = import::mcp::read_client_file(&file, &[]) {
        let tool = json!({ "name": "read", "inputSchema": { "type": "object" } });
        import::mcp::draft(&servers, &Listed(json!({ "tools": [tool] })))
    } else if let Ok(lists) = serde_json::from_slice(input) {
        let (url, headers) = ("https://mcp.invalid".into(), Vec::new());
        let server = Server::new(None, Ok(Address::Url { url, headers }));
        import::mcp::draft(&[server], &Listed(lists))
    } else {
        return false;
    };
    let imported = draft.finish();
    let has_routes = imported.count > 0;
    check_imported(imported);
    has_routes
}

/// Stands for every MCP server, and gives these lists.
struct Listed(Value);

impl Client for Listed {
    fn announce(&self, _: &str) {}

    fn list(&self, _: &Plan, _: HashMap<String, String>) -> Result<Lists, String> {
        let mut lists = Lists::default();
        for (key, kind) in [
            ("tools", PublicationKind::Tool),
            ("prompts", PublicationKind::Prompt),
            ("resources", PublicationKind::Resource),
        ] {
            let entries = self.0[key].as_array().into_iter().flatten();
            lists
                .entries
                .extend(entries.map(|entry| (kind, entry.clone())));
        }
        Ok(lists)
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
