//! `import mcp` writes a route for each tool, resource and prompt of other MCP servers.
#![allow(dead_code)]

mod definition;
mod drafts;
mod fields;
mod schema;

#[allow(unused_imports)]
pub use definition::{Argument, Definition};
