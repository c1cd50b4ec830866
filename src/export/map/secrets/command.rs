//! Finds the secrets in the command and the variables of an MCP server.

use std::ops::Range;

use super::{
    from_offset, in_credential_header, in_url, is_credential, is_like_key, is_usual_scheme,
    named_values, node_at, words,
};
use crate::map::{Node, NodeKind};
use crate::plan::credential_in_argument;

/// Returns the word before this one, if the node is a word of a source's command.
pub fn word_before<'n>(keys: &[&str], node: &Node, root: &'n Node) -> Option<&'n str> {
    let ["sources", _, "mcp"] = keys else {
        return None;
    };
    let NodeKind::List(words) = &node_at(root, keys)?.kind else {
        return None;
    };
    let position = words.iter().position(|word| std::ptr::eq(word, node))?;
    Some(
        words[..position]
            .last()
            .and_then(Node::text)
            .unwrap_or_default(),
    )
}

/// Finds the secrets in a program's argument or variable. Most of these are paths and the names of
/// packages, so length alone proves nothing.
pub fn in_argument(previous: &str, text: &str) -> Vec<Range<usize>> {
    let mut secrets = match credential_in_argument(previous, text) {
        Some(start) => from_offset(start, in_credential_header(&text[start..])),
        None => Vec::new(),
    };
    let mut last_word = "";
    for range in words(text, " \"'") {
        let word = &text[range.clone()];
        // A command may have a whole command line as one argument, as `sh -c` does.
        let named = credential_in_argument(last_word, word).filter(|_| range.len() < text.len());
        let named = named.or(is_usual_scheme(last_word).then_some(0));
        let found = match (named, word.find("://")) {
            (Some(start), _) => from_offset(start, in_credential_header(&word[start..])),
            (None, Some(colon)) => {
                let start = word[..colon].rfind('=').map_or(0, |at| at + 1);
                from_offset(start, in_url(&word[start..]))
            }
            (None, None) => words(word, "=,;\0")
                .filter(|part| is_generated(&word[part.clone()]))
                .collect(),
        };
        secrets.extend(from_offset(range.start, found));
        last_word = word;
    }
    secrets.extend(named_values(text, is_credential));
    secrets
}

/// Whether a word that is no path and no package has a part like that of `ghp_16C7e42F292c69`.
fn is_generated(word: &str) -> bool {
    let mut parts = word.split(|c: char| !c.is_ascii_alphanumeric());
    !word.contains(['/', '@'])
        && parts.any(|part| is_like_key(part) && part.contains(char::is_numeric))
}
