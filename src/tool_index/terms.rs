//! Splits text into search terms, so that `listOrders`, `get_orders` and "show me the order" match
//! each other.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use bm25::Tokenizer;
use rust_stemmers::{Algorithm, Stemmer};

/// Terms are truncated to this many letters, because a stemmer alone does not match `react` with
/// `reaction`.
const TERM_LENGTH: usize = 5;

/// Groups of words that count as one term: read, create, update, delete, and an API's `/me`.
const SYNONYMS: [&str; 5] = [
    "get list read show see view find search fetch lookup what which who получить список показать найти прочитать",
    "create add make new send start open upload setup создать добавить отправить",
    "update edit change modify rename set изменить обновить переименовать",
    "delete remove cancel revoke clear удалить отменить",
    "my me i self own мой мои я",
];

/// Maps the stem of each synonym to its index in `SYNONYMS`.
static SYNONYM_GROUPS: LazyLock<HashMap<String, usize>> = LazyLock::new(|| {
    let words = SYNONYMS
        .iter()
        .enumerate()
        .flat_map(|(group, words)| words.split(' ').map(move |word| (word, group)));
    words.map(|(word, group)| (stem(word), group)).collect()
});
static STOP_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    ["en", "ru"]
        .into_iter()
        .flat_map(stop_words::get)
        .copied()
        .collect()
});

/// Turns English and Russian text into search terms.
pub struct TermTokenizer;

impl Tokenizer for TermTokenizer {
    fn tokenize(&self, text: &str) -> Vec<String> {
        let term = |word: &str| match stem(word) {
            stem if let Some(group) = SYNONYM_GROUPS.get(&stem) => Some(format!("meaning {group}")),
            _ if word.is_empty() || STOP_WORDS.contains(word) => None,
            stem if stem.chars().all(char::is_alphabetic) => {
                Some(stem.chars().take(TERM_LENGTH).collect())
            }
            stem => Some(stem),
        };
        split_camel_case_and_lowercase(text)
            .replace("set up", "setup")
            .split(|c: char| !c.is_alphanumeric())
            .filter_map(term)
            .collect()
    }
}

fn split_camel_case_and_lowercase(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(character);
    }
    spaced.to_lowercase()
}

fn stem(word: &str) -> String {
    let algorithm = if word.is_ascii() {
        Algorithm::English
    } else {
        Algorithm::Russian
    };
    Stemmer::create(algorithm).stem(word).into()
}
