//! Shortens a text to a size. JSON stays JSON where it can, and loses only its longest values.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::{Cut, ELLIPSIS, Language};

/// A value this short is never cut, because it may be a key or a date.
const MIN_VALUE_BYTES: usize = 64;
/// Deeper values are not looked into, because each level reads its text again.
const MAX_DEPTH: usize = 16;

pub struct Shortener {
    /// The most bytes of the text and its warning together.
    pub max_bytes: usize,
    pub language: Language,
    /// Whether a list that is cut ends with an ellipsis, so that it cannot be written back.
    pub marks_lists: bool,
}

/// One attempt to shorten JSON.
struct Pass {
    marks_lists: bool,
    cut_paths: Vec<String>,
}

impl Shortener {
    /// Returns the start of the text.
    pub fn text<'t>(&self, text: &'t str, cut: &Cut) -> &'t str {
        &text[..text.floor_char_boundary(self.room(cut))]
    }

    /// Returns `None` if the text is not a JSON object or list, or if it has too many short values.
    pub fn json(&self, text: &str, cut: &Cut) -> Option<(String, Cut)> {
        let json = serde_json::from_str::<&RawValue>(text).ok()?.get();
        let mut budget = json.starts_with(['{', '[']).then(|| self.room(cut))?;
        loop {
            let mut pass = Pass {
                marks_lists: self.marks_lists,
                cut_paths: Vec::new(),
            };
            let shortened = pass.value(json, budget, "", 0);
            let cut = Cut {
                values: pass.cut_paths,
                ..cut.clone()
            };
            if shortened.len() > budget {
                return None;
            }
            // The warning has grown by the names of the values.
            budget = self.room(&cut);
            if shortened.len() <= budget {
                return Some((shortened, cut));
            }
        }
    }

    /// Returns how many bytes the warning leaves for the text.
    pub fn room(&self, cut: &Cut) -> usize {
        self.max_bytes
            .saturating_sub(cut.warning(self.language).len())
    }
}

impl Pass {
    /// The result is longer than `budget` if the value cannot be made that short.
    fn value(&mut self, json: &str, budget: usize, path: &str, depth: usize) -> String {
        let budget = budget.max(MIN_VALUE_BYTES);
        let shortened = match json.as_bytes() {
            _ if json.len() <= budget || depth > MAX_DEPTH => None,
            [b'"', ..] => self.string(json, budget, path),
            [b'[', ..] => self.list(json, budget, path, depth),
            [b'{', ..] => self.object(json, budget, path, depth),
            _ => None,
        };
        shortened.unwrap_or_else(|| json.into())
    }

    fn string(&mut self, json: &str, budget: usize, path: &str) -> Option<String> {
        let end = json.floor_char_boundary(budget - ELLIPSIS.len() - 1);
        // The end moves back until it is outside any escape.
        let mut candidates = (end.saturating_sub(12)..=end)
            .rev()
            .filter_map(|end| Some(format!("{}{ELLIPSIS}\"", json.get(..end)?)));
        let shortened = candidates.find(|text| serde_json::from_str::<String>(text).is_ok())?;
        self.cut_paths.push(path.into());
        Some(shortened)
    }

    /// Keeps whole items from the start. If none fits, it shortens the first.
    fn list(&mut self, json: &str, budget: usize, path: &str, depth: usize) -> Option<String> {
        let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
        let mark = if self.marks_lists && items.len() > 1 {
            format!(",\"{ELLIPSIS}\"")
        } else {
            String::new()
        };
        let budget = budget - mark.len() - "[]".len();
        let (first, others) = items.split_first()?;
        let mut kept = self.value(first.get(), budget, &format!("{path}[0]"), depth + 1);
        for item in others {
            if kept.len() + 1 + item.get().len() > budget {
                self.cut_paths
                    .push(if path.is_empty() { "[]" } else { path }.into());
                return Some(format!("[{kept}{mark}]"));
            }
            kept.push(',');
            kept.push_str(item.get());
        }
        Some(format!("[{kept}]"))
    }

    /// Each member gets an equal share of what the shorter members have left.
    fn object(&mut self, json: &str, budget: usize, path: &str, depth: usize) -> Option<String> {
        let mut members: BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
        if depth == 0 {
            // Half a cursor is of no use.
            members.retain(|name, value| name != "next" || !value.get().starts_with('"'));
        }
        let mut members: Vec<_> = members
            .iter()
            .map(|(name, value)| (name, value.get()))
            .collect();
        members.sort_by_key(|(_, value)| value.len());
        let values_size: usize = members.iter().map(|(_, value)| value.len()).sum();
        let mut left = budget.saturating_sub(json.len() - values_size);
        let mut replacements = BTreeMap::new();
        for (index, (name, value)) in members.iter().enumerate() {
            let dot = if path.is_empty() { "" } else { "." };
            let share = left / (members.len() - index);
            let shortened = self.value(value, share, &format!("{path}{dot}{name}"), depth + 1);
            left = left.saturating_sub(shortened.len());
            let start = value.as_ptr().addr() - json.as_ptr().addr();
            replacements.insert(start, (start + value.len(), shortened));
        }
        let mut out = String::new();
        let mut copied = 0;
        for (start, (end, shortened)) in replacements {
            out.push_str(&json[copied..start]);
            out.push_str(&shortened);
            copied = end;
        }
        Some(out + &json[copied..])
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::call::Advice;

    fn shorten(text: &str, max_bytes: usize) -> Option<(String, Cut)> {
        let shortener = Shortener {
            max_bytes,
            language: Language::English,
            marks_lists: false,
        };
        shortener.json(text, &Cut::new(Advice::Narrow))
    }

    #[test]
    fn json_stays_valid_and_within_every_size() {
        let escapes = r#"ё\"\\\n\ud83d\ude00\u0001"#.repeat(60);
        let text = format!(r#"{{ "a": "{escapes}", "b": [{{"c": "{escapes}"}}, 1], "d": 1.10 }}"#);
        for max_bytes in 500..1500 {
            let (shortened, cut) = shorten(&text, max_bytes).unwrap();
            assert!(shortened.len() + cut.warning(Language::English).len() <= max_bytes);
            serde_json::from_str::<Value>(&shortened).unwrap();
        }
    }

    #[test]
    fn only_the_longest_values_are_cut() {
        let text = json!({ "long": "x".repeat(5000), "short": "y".repeat(200), "id": 7 });
        let (_, cut) = shorten(&text.to_string(), 1000).unwrap();
        assert_eq!(cut.values, ["long"]);
    }

    #[test]
    fn a_number_keeps_its_digits() {
        let text = format!(
            r#"{{"a":"{}","n":12345678901234567890123.10}}"#,
            "x".repeat(5000)
        );
        let (shortened, _) = shorten(&text, 1000).unwrap();
        assert!(shortened.ends_with(r#"…","n":12345678901234567890123.10}"#));
    }

    #[test]
    fn json_that_is_too_wide_or_too_deep_is_not_shortened() {
        let wide: Value = (0..1000).map(|number| (number.to_string(), 1)).collect();
        assert!(shorten(&wide.to_string(), 1000).is_none());
        assert!(shorten(&("[".repeat(100_000) + &"]".repeat(100_000)), 1000).is_none());
    }
}
