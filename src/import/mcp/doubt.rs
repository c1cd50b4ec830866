//! Finds the texts that may be secrets, although no name says so.
//!
//! A client's file was never meant to be shared, and a map is. So the import doubts more than
//! `export map` does, whose input a person has written for a repository.

use std::ops::Range;
use std::path::Path;

use crate::export::SecretPlace;
use crate::plan::{is_credential_variable, may_be_credential_name};

/// A variable with one of these words at the end of its name is a setting, and not a secret.
const SETTING_NAMES: &str = "lang all tz timezone path dir home level env mode region encoding";
/// Programs often take a password, a key or a token after one of these.
const SHORT_OPTIONS: [&str; 5] = ["-p", "-P", "-k", "-t", "-u"];
const NAME_HINTS: [&str; 5] = ["cred", "pwd", "bearer", "jwt", "license"];
const KEY_PREFIXES: [&str; 6] = ["sk-", "sk_", "xox", "glpat-", "github_pat_", "eyJ"];
const MIN_KEY_LENGTH: usize = 20;

/// Whether the whole text may be a secret.
pub fn is_doubtful(place: SecretPlace, text: &str) -> bool {
    match place {
        SecretPlace::Variable(name) => !is_plain_setting(name, text),
        SecretPlace::Argument { previous } => {
            let is_json = text.contains('{') && text.contains(':');
            // If a secret was found in it, the rest of the word can stay.
            is_json || place.secrets_in(text).is_empty() && is_doubtful_argument(previous, text)
        }
        SecretPlace::Url | SecretPlace::Header(_) => false,
    }
}

/// Returns each value in a URL's query that is not a plain word or a small number.
pub fn query_values(text: &str) -> Vec<Range<usize>> {
    let Some((before, query)) = text.split_once('?').filter(|(it, _)| it.contains("://")) else {
        return Vec::new();
    };
    let is_in_word = |c: char| c.is_ascii_lowercase() || ",_-".contains(c);
    let is_plain = |value: &str| value.len() <= 4 || value.chars().all(is_in_word);
    let mut values = Vec::new();
    let mut end = before.len();
    for pair in query.split('&') {
        end += 1 + pair.len();
        let value = pair.split_once('=').map_or(pair, |(_, value)| value);
        values.extend((!is_plain(value)).then_some(end - value.len()..end));
    }
    values
}

fn is_doubtful_argument(previous: &str, text: &str) -> bool {
    let is_doubtful_pair = |(name, value): (&str, &str)| match previous {
        "-e" | "--env" => !is_plain_setting(name, value),
        _ => hints_at_secret(name) || looks_like_key(value),
    };
    let mut pairs = text.split([';', ' ']).filter_map(|it| it.split_once('='));
    // This is `user:password@host`, and not an image with its digest or `npm:@scope/name`.
    let has_password = text.split_once('@').is_some_and(|(before, _)| {
        before.contains(':') && !before.contains('/') && !before.starts_with("npm:")
    });
    let is_joined_password = text.starts_with("-p") && text.contains(char::is_numeric);
    pairs.any(is_doubtful_pair)
        || has_password
        || is_joined_password
        || looks_like_key(text)
        || is_value_of_doubtful_option(previous, text)
}

fn is_value_of_doubtful_option(option: &str, text: &str) -> bool {
    if !option.starts_with('-') || option.contains('=') || text.starts_with("--") {
        return false;
    }
    let is_port = text.len() < 12 && text.chars().all(|c| c.is_ascii_digit() || c == ':');
    let is_package = text.starts_with('@') || text.contains("mcp") && !looks_like_key(text);
    let is_usual = is_port || is_package || text == "stdio" || text.starts_with('-');
    hints_at_secret(option) || SHORT_OPTIONS.contains(&option) && !is_usual
}

fn hints_at_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    may_be_credential_name(&name)
        || is_credential_variable(&name)
        || NAME_HINTS.iter().any(|hint| name.contains(hint))
}

/// Whether it is a long run of letters and digits, as a UUID or a key in Base64 is.
fn looks_like_key(text: &str) -> bool {
    let is_in_key = |c: char| c.is_ascii_alphanumeric() || "-_+/=".contains(c);
    let is_path =
        text.contains('/') && (text.starts_with('/') || !text.contains(char::is_uppercase));
    KEY_PREFIXES.iter().any(|prefix| text.starts_with(prefix))
        || text.len() >= MIN_KEY_LENGTH
            && text.chars().all(is_in_key)
            && text.matches(char::is_numeric).count() >= 2
            && !text.starts_with('-')
            && !is_path
}

fn is_plain_setting(name: &str, value: &str) -> bool {
    let last_word = name.rsplit('_').next().unwrap_or_default().to_lowercase();
    let is_switch = matches!(&*value.to_lowercase(), "" | "true" | "false" | "0" | "1");
    let is_number = value.len() <= 5 && value.bytes().all(|byte| byte.is_ascii_digit());
    let is_setting = SETTING_NAMES.split(' ').any(|word| word == last_word)
        || is_number && matches!(&*last_word, "port" | "timeout")
        || value.starts_with('/') && Path::new(value).exists();
    is_switch || is_setting && !hints_at_secret(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each case is an argument, after the one before it and a space if that matters.
    fn doubted<'a>(cases: &[&'a str]) -> Vec<&'a str> {
        let is_doubted = |case: &&str| {
            let (previous, text) = case.split_once(' ').unwrap_or(("", case));
            is_doubtful(SecretPlace::Argument { previous }, text)
        };
        cases.iter().copied().filter(is_doubted).collect()
    }

    #[test]
    fn an_argument_that_may_be_a_secret_is_doubted() {
        let cases = [
            "Server=db;Pwd=tea",
            "sk-tea",
            "--bearer tea",
            "--bearer=tea",
            "--auth mcp_tea",
            "anna:tea@tcp(db)/shop",
            "123e4567-e89b-12d3-a456-4266",
            "wJalrXUtn/K7MDENG/bPxRfi2CY",
            "-ptea10",
            "-e DSN=tea",
        ];
        assert_eq!(doubted(&cases), cases);
    }

    #[test]
    fn a_usual_argument_is_not_doubted() {
        let cases = [
            "-y @scope/server-filesystem@2026.8.31",
            "mcp-server-time==2026.10.19",
            "awslabs.aws-documentation-mcp-server@latest",
            "npm:@scope/server",
            "ghcr.io/team/server@sha256:4c7e42f292c6912e77",
            "/srv/Reports2026/january",
            "-p 8080:80",
            "-t stdio",
            "-e GITHUB_TOKEN",
            "-e LOG_LEVEL=debug",
            "--no-auth --verbose",
            "--local-timezone=Europe/London",
        ];
        assert_eq!(doubted(&cases), [""; 0]);
    }
}
