//! The part of the fuzz target `upstream` that reads an MCP server's messages.

use bytes::Bytes;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::Response;
use super::message::{Incoming, id_in_end, id_in_start};

/// Checks that a result goes to the call with its id, and that the gateway replies only with JSON.
pub fn message(input: &[u8]) -> bool {
    let ids = [id_in_start(input), id_in_end(input)];
    let whole: Option<Value> = serde_json::from_slice(input).ok();
    match Incoming::parse(&Bytes::copy_from_slice(input)) {
        // An empty result stands for one that cannot be read.
        Some(Incoming::Response(Some(id), Response::Result(result))) if !result.is_empty() => {
            assert!(serde_json::from_slice::<IgnoredAny>(&result).is_ok());
            if let Some(whole) = whole {
                let sent = whole["id"].to_string();
                assert_eq!(sent.trim_matches('"').parse(), Ok(id));
                assert_eq!(
                    serde_json::from_slice::<Value>(&result).unwrap(),
                    whole["result"]
                );
                // A message that is too long to read must be given to the same call.
                assert!(ids.iter().flatten().all(|found| *found == id), "{ids:?}");
            }
        }
        Some(Incoming::Request(reply)) => {
            assert!(serde_json::from_slice::<IgnoredAny>(&reply).is_ok());
        }
        Some(Incoming::Other) | None => return false,
        Some(_) => {}
    }
    true
}
