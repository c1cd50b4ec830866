//! Guesses from its name and type whether a column holds a password or another credential.
//!
//! The end of a name says what a column is: `reset_token` is a token, and `token_type` is a type.

use crate::dialect::{Column, Kind, Table};
use crate::import::names::snake_case;

/// A name that ends with one of these is a secret. Underscores and digits do not count.
const SECRETS: &str = "password passwords passwd passwrd pswd pwd passphrase passcode secret \
    secrets token jwt credential credentials apikey appkey authkey accesskey secretkey \
    privatekey privkey signingkey encryptionkey masterkey sessionkey activationkey resetkey \
    resetcode recoverycode recoverycodes backupcodes verificationcode securitycode securityanswer \
    secretanswer passwordanswer securitystamp seedphrase authenticationstring connectionstring \
    secretcode pincode otp otpcode otpseed cvv cvc \
    parol parolia passwort kennwort contrasena motdepasse";
/// These end like a secret, but only mark a place in a list.
const BOOKMARKS: &str = "pagetoken nexttoken synctoken continuationtoken";
/// These have other meanings too, as in `boarding_pass`. They count alone, or after an owner.
const SHORT_SECRETS: &str = "pass pw pin salt senha";
const OWNERS: &str = "user usr admin account login member customer card db smtp ftp mail email \
    wifi proxy auth hash hashed encrypted crypted old new temp";
/// These follow a secret's name to say how it is stored, as in `password_hash`.
const FORMS: &str = "hashed hash digest salt encrypted enc ciphertext cipher bcrypt scrypt argon \
    argonid pbkdf crypt md sha plaintext plain text value raw hex base pem json hint key old new \
    clear confirmation history khesh";
/// These say nothing alone, so the table names them: in `api_keys`, `key_hash` is an API key's hash.
const NAMED_BY_TABLE: &str = "key hash digest value";
/// A name that starts with one of these is a flag, as `has_password` is.
const QUESTIONS: &str = "is has needs requires require must use uses can show allow force";
/// Of all secrets, only these are stored as numbers.
const NUMERIC_SECRETS: &str = "pin otp cvv cvc code";
/// Beside one of these columns, a PIN code is an Indian postal code.
const ADDRESS_PARTS: &str = "city district street";

pub fn of(table: &Table) -> impl Iterator<Item = &Column> {
    let columns = table.columns.iter();
    columns.filter(|column| is_secret(table, column))
}

pub fn is_secret(table: &Table, column: &Column) -> bool {
    let siblings = table.columns.iter().map(|other| other.name.as_str());
    is_secret_field(&column.name, column.kind, &table.name, siblings)
}

/// `owner` is the name of the field's table, and `siblings` are the names of all its fields.
pub fn is_secret_field<'a>(
    name: &str,
    kind: Kind,
    owner: &str,
    mut siblings: impl Iterator<Item = &'a str>,
) -> bool {
    let name = snake_case(name);
    let first_word = name.split('_').next().unwrap_or_default();
    if words(QUESTIONS).any(|word| word == first_word) {
        return false;
    }
    let name = letters(&name);
    let is_address = |other| ends_with_any(&letters(&snake_case(other)), ADDRESS_PARTS);
    if name.ends_with("pincode") && siblings.any(is_address) {
        return false;
    }
    let is_secret_name = |name: &str| {
        std::iter::successors(Some(name), |name| without_form(name))
            .any(|name| names_a_secret(name) && may_hold(kind, name))
    };
    let qualified = || {
        format!(
            "{}{name}",
            letters(&snake_case(owner)).trim_end_matches('s')
        )
    };
    is_secret_name(&name) || (is_named_by_table(&name) && is_secret_name(&qualified()))
}

/// Whether the name has only words such as `key` and `hashed`.
fn is_named_by_table(name: &str) -> bool {
    let mut stems = std::iter::successors(Some(name), |name| without_form(name));
    words(NAMED_BY_TABLE).any(|word| name.contains(word)) && stems.any(str::is_empty)
}

fn without_form(name: &str) -> Option<&str> {
    words(FORMS).find_map(|form| name.strip_suffix(form))
}

fn names_a_secret(name: &str) -> bool {
    let is_owner = |start: &str| start.is_empty() || words(OWNERS).any(|owner| owner == start);
    ends_with_any(name, SECRETS) && !ends_with_any(name, BOOKMARKS)
        || words(SHORT_SECRETS).any(|short| name.strip_suffix(short).is_some_and(is_owner))
}

fn may_hold(kind: Kind, secret: &str) -> bool {
    match kind {
        Kind::Boolean | Kind::Date | Kind::LocalDateTime | Kind::ZonedDateTime => false,
        Kind::Integer | Kind::Number | Kind::Float32 | Kind::Decimal => {
            ends_with_any(secret, NUMERIC_SECRETS)
        }
        _ => true,
    }
}

fn ends_with_any(name: &str, list: &'static str) -> bool {
    words(list).any(|end| name.ends_with(end))
}

fn words(list: &'static str) -> impl Iterator<Item = &'static str> {
    list.split(' ')
}

fn letters(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphabetic(), "")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dialect::Engine;
    use crate::dialect::examples::{column, table};

    /// Each case is `name`, `table.name` or `name:type`.
    fn secrets_among(cases: &str) -> Vec<&str> {
        let check = |case: &&str| {
            let (name, declared) = case.split_once(':').unwrap_or((case, "text"));
            let (table_name, name) = name.split_once('.').unwrap_or(("users", name));
            let column = column(Engine::EMBEDDED.dialect(), name, declared);
            is_secret(&table("", table_name), &column)
        };
        cases.split_whitespace().filter(check).collect()
    }

    #[test]
    fn a_secret_is_known_by_any_usual_name() {
        let cases = "password password_hash PasswordHash PASSWORDHASH encrypted_password passwd \
            password_digest:blob pwd user_pass pass_hash pw_hash password2 password_sha256 salt \
            password_salt Пароль ХешПароля APIKey api_key_hash client_secret remember_token token \
            private_key_pem totp_secret recovery_codes:json pin:integer pin_code card_cvv:integer \
            SecurityStamp api_keys.key passwords.hash secrets.value api_keys.key_hash hash_salt salt_value \
            api_keys.hashed_key api_tokens.encrypted_value password_argon2id password_pbkdf2 \
            password_scrypt";
        assert_eq!(
            secrets_among(cases),
            Vec::from_iter(cases.split_whitespace())
        );
    }

    #[test]
    fn a_pin_code_in_an_address_is_not_a_secret() {
        let mut shops = table("", "shops");
        let dialect = Engine::EMBEDDED.dialect();
        shops.columns = ["pin_code", "city"]
            .map(|name| column(dialect, name, "text"))
            .into();
        assert!(!is_secret(&shops, &shops.columns[0]));
    }

    #[test]
    fn an_innocent_column_is_not_a_secret() {
        let cases = "password_changed_at password_expires:date has_password change_password:integer \
            password_policy token_type token_id total_tokens:integer next_page_token secretary \
            passport passenger bypass boarding_pass compass pass:boolean salt:real basalt map_pin \
            spin public_key api_key_id sort_key key value hash commit_hash postal_code \
            settings.key settings.value files.hash tokens.name cache.key_hash api_keys.key_prefix";
        assert_eq!(secrets_among(cases), [""; 0]);
    }
}
