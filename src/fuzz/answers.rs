//! The targets for what a service or an MCP server sends.

use crate::call::{links, parse_xml};
use crate::sources::{http, mcp, odata};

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

/// Reads the input as an MCP server's message, and as a body with its encoding.
pub fn upstream(input: &[u8]) -> bool {
    mcp::fuzz::message(input) | http::fuzz::body(input)
}
