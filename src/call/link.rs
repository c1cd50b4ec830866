//! Parses the `Link` header of RFC 8288.

use std::collections::BTreeMap;
use std::sync::Arc;

/// One link of a header.
struct Link<'a> {
    target: &'a str,
    /// The relation types, separated by spaces.
    rel: Option<String>,
    /// A link with an anchor starts from another resource, and not from this response.
    has_anchor: bool,
}

/// Returns the first target of each relation type, as it is written. The types are in lower case.
/// A part of the header that is not a link is skipped.
pub fn links(header: &str) -> BTreeMap<String, Arc<str>> {
    let mut found = BTreeMap::new();
    let mut rest = header;
    while let Some(link) = take_link(&mut rest) {
        let Some(rel) = link.rel.filter(|_| !link.has_anchor) else {
            continue;
        };
        // The types share one target, so that memory stays linear in the size of the header.
        let target = Arc::<str>::from(link.target);
        for name in rel.to_ascii_lowercase().split_ascii_whitespace() {
            found.entry(name.into()).or_insert(target.clone());
        }
    }
    found
}

fn take_link<'a>(rest: &mut &'a str) -> Option<Link<'a>> {
    let (_, from_target) = rest.split_once('<')?;
    let (target, parameters) = from_target.split_once('>')?;
    *rest = parameters;
    let mut link = Link {
        target: target.trim(),
        rel: None,
        has_anchor: false,
    };
    while take_mark(rest, ';') {
        let name = take_until(rest, &['=', ';', ',']);
        let value = take_mark(rest, '=').then(|| take_value(rest));
        // Only the first `rel` counts.
        if name.eq_ignore_ascii_case("rel") && link.rel.is_none() {
            link.rel = value;
        }
        link.has_anchor |= name.eq_ignore_ascii_case("anchor");
    }
    Some(link)
}

fn take_value(rest: &mut &str) -> String {
    if !take_mark(rest, '"') {
        return take_until(rest, &[';', ',']).to_owned();
    }
    let mut value = String::new();
    let mut characters = rest.chars();
    while let Some(character) = characters.next() {
        match character {
            '"' => break,
            '\\' => value.extend(characters.next()),
            _ => value.push(character),
        }
    }
    *rest = characters.as_str();
    value
}

/// Takes the mark if nothing but spaces comes before it.
fn take_mark(rest: &mut &str, mark: char) -> bool {
    let after = rest.trim_start().strip_prefix(mark);
    *rest = after.unwrap_or(rest);
    after.is_some()
}

fn take_until<'a>(rest: &mut &'a str, ends: &[char]) -> &'a str {
    let (taken, after) = rest.split_at(rest.find(ends).unwrap_or(rest.len()));
    *rest = after;
    taken.trim()
}

#[cfg(test)]
mod tests {
    use super::links;

    #[test]
    fn each_form_of_the_header_gives_its_links() {
        let cases = [
            (r#"</a>; rel="next""#, "next=/a"),
            ("</a>;rel=next,</b> ; REL = Last", "last=/b next=/a"),
            ("</a?ids=1,2;x=3>; rel=next", "next=/a?ids=1,2;x=3"),
            (r#"</a>; rel="next  last""#, "last=/a next=/a"),
            (
                r#"</a>; rel="https://x.example/r""#,
                "https://x.example/r=/a",
            ),
            (r#"</a>; title="x\", </b>; rel=prev"; rel=next"#, "next=/a"),
            (
                "</a>; crossorigin; title*=UTF-8''%C3%A4; rel=next",
                "next=/a",
            ),
            ("</a>; rel=next; rel=prev", "next=/a"),
            (r##"</a>; rel=next; anchor="#part", </b>; rel=up"##, "up=/b"),
            (",, junk, </a>, </b>; rel=next,", "next=/b"),
            ("</a; rel=next", ""),
            ("</a>; rel=next, </b>; rel=next", "next=/a"),
            ("", ""),
        ];
        for (header, expected) in cases {
            let found: Vec<_> = links(header)
                .iter()
                .map(|(rel, target)| format!("{rel}={target}"))
                .collect();
            assert_eq!(found.join(" "), expected, "{header}");
        }
    }
}
