//! Finds the fields of an object that look like secrets.

use std::collections::BTreeSet;

use crate::dialect::Kind;
use crate::import::names::snake_case;
use crate::import::secrets::is_secret_field;
use crate::plan::{ObjectKind, TYPE_SUFFIX};
use crate::sources::odata::{Edm, EntitySet, Property, RowType, Schema};

/// Russian puts the noun before the words that describe it, as in `УдалитьПарольSMTP`. These are
/// transliterated.
const SECRET_WORDS: [&str; 10] = [
    "parol",
    "token",
    "sekret",
    "sekretnyi_kliuch",
    "sekretnyi_kod",
    "zakrytyi_kliuch",
    "kliuch_dostupa",
    "kliuch_api",
    "api_kliuch",
    "kliuch_shifrovaniia",
];
/// The standard configurations keep the passwords of other systems in registers of this name.
const SECURE_STORAGE: &str = "БезопасноеХранилищеДанных";

pub fn is_secure_storage(name: &str) -> bool {
    name.contains(SECURE_STORAGE)
}

/// The fields of the object's sections count too. `name` is the object's name without its kind.
pub fn secrets_of<'a>(
    set: &'a EntitySet,
    kind: ObjectKind,
    name: &str,
    schema: &'a Schema,
) -> BTreeSet<&'a str> {
    let lines = set.sections.iter().map(|section| &section.row);
    let mut secrets = BTreeSet::new();
    for row in [&schema.rows_of(set).row].into_iter().chain(lines) {
        for property in &row.properties {
            // A constant's name says what its one field holds.
            let meaning = match property
                .name
                .strip_suffix("_Base64Data")
                .unwrap_or(&property.name)
            {
                "Value" if kind == ObjectKind::Constant => name,
                own => own,
            };
            if kind_of(property).is_some_and(|kind| is_secret(meaning, kind, name, row)) {
                secrets.insert(property.name.as_str());
            }
        }
    }
    secrets
}

fn is_secret(name: &str, kind: Kind, owner: &str, row: &RowType) -> bool {
    let has_secret_word = || {
        // An abbreviation in Latin letters is a word of its own, as in `APIКлюч`.
        let letters: Vec<_> = name.chars().collect();
        let runs = letters.chunk_by(|one, next| one.is_ascii() == next.is_ascii());
        let runs: Vec<_> = runs
            .map(|run| snake_case(&String::from_iter(run)))
            .collect();
        let words = format!("_{}_", runs.join("_"));
        let mut secret_words = SECRET_WORDS.iter();
        secret_words.any(|word| words.contains(&format!("_{word}_")))
    };
    let siblings = row.properties.iter().map(|field| field.name.as_str());
    is_secret_field(name, kind, owner, siblings)
        || kind == Kind::Text && !name.is_ascii() && has_secret_word()
}

/// Returns `None` for a property that cannot hold a secret, such as a reference.
fn kind_of(property: &Property) -> Option<Kind> {
    match property.edm {
        Edm::String if property.name.ends_with(TYPE_SUFFIX) => None,
        Edm::Guid if property.name.ends_with("_Key") || property.reference.is_some() => None,
        Edm::String | Edm::Guid | Edm::Binary => Some(Kind::Text),
        Edm::Integer | Edm::Int64 | Edm::Double | Edm::Decimal => Some(Kind::Number),
        _ => None,
    }
}
