//! Finds the texts that may be secrets, although no name says so.
//!
//! A client's file was never meant to be shared, and a map is. So the import doubts more than
//! `export map` does, whose input a person has written for a repository.

use std::ops::Range;
use std::path::Path;

use crate::export::{HOLE, SecretPlace};
use crate::plan::{is_credential_variable, may_be_credential_name};

/// A variable with one of these words at the end of its name is a setting, and not a secret.
const SETTING_NAMES: &str =
    "lang all tz timezone path pythonpath classpath dir home level env mode model region encoding";
/// Programs often take a password, a key or a token after one of these.
const SHORT_OPTIONS: [&str; 5] = ["-p", "-P", "-k", "-t", "-u"];
const NAME_HINTS: [&str; 9] = [
    "access-code",
    "access_code",
    "cred",
    "pwd",
    "psw",
    "bearer",
    "jwt",
    "license",
    "webhook",
];
/// These are hints only as the last word of a name.
const SHORT_NAME_HINTS: [&str; 3] = ["pw", "pin", "otp"];
/// A container's variable follows one of these in the same word.
const JOINED_ENV_OPTIONS: [&str; 3] = ["--env=", "-e=", "-e"];
const KEY_PREFIXES: [&str; 6] = ["sk-", "sk_", "xox", "glpat-", "github_pat_", "eyJ"];
const MIN_KEY_LENGTH: usize = 20;

/// Returns the parts of the text that may be secrets as a whole. A `HOLE` stands for a reference,
/// which stays.
pub fn doubtful_parts(place: SecretPlace, text: &str) -> Vec<Range<usize>> {
    if !is_doubtful(place, text) {
        return Vec::new();
    }
    let mut parts = Vec::new();
    let mut start = 0;
    for part in text.split(HOLE) {
        let end = start + part.len();
        if part.len() == text.len() {
            parts.push(start..end);
        } else if !is_plain_beside_reference(part, start == 0) {
            parts.push(end - part.trim_start().len()..start + part.trim_end().len());
        }
        start = end + HOLE.len();
    }
    parts
}

fn is_doubtful(place: SecretPlace, text: &str) -> bool {
    match place {
        SecretPlace::Variable(name) => !is_plain_setting(name, text),
        SecretPlace::Argument { previous } => {
            let is_json = text.contains('{') && text.contains(':');
            // A secret that was found becomes a variable anyway, so only the rest is judged.
            let secrets = place.secrets_in(text);
            let shown = |(at, c)| match secrets.iter().any(|it| it.contains(&at)) {
                true => HOLE.into(),
                false => String::from(c),
            };
            let rest: String = text.char_indices().map(shown).collect();
            // A word may be a whole command line, as after `sh -c`.
            let words = Vec::from_iter(rest.split_whitespace());
            is_json
                || is_doubtful_argument(previous, &rest)
                || words
                    .windows(2)
                    .any(|it| is_doubtful_argument(it[0], it[1]))
        }
        SecretPlace::Header(_) => {
            text.contains(HOLE) && !place.secrets_in(&text.replace(HOLE, "x")).is_empty()
        }
        SecretPlace::Url => false,
    }
}

/// Whether it is only punctuation, a path below a reference, or a word such as `Bearer ` or `host=`
/// or the start of a URL before the first one.
fn is_plain_beside_reference(part: &str, is_first: bool) -> bool {
    let is_word = |word: &str| {
        word.chars()
            .all(|c| c.is_ascii_alphabetic() || "-_".contains(c))
            && is_plain_value(word)
    };
    let is_url = |(scheme, rest): (&str, &str)| {
        is_word(scheme) && is_plain_value(rest) && !rest.trim_end_matches(':').contains([':', ' '])
    };
    !has_text(part)
        || match is_first {
            true => {
                part.strip_suffix([' ', '=']).is_some_and(is_word)
                    || part.split_once("://").is_some_and(is_url)
            }
            false => part.starts_with('/') && is_plain_path(part),
        }
}

/// Only a folder's name may have a space, so that no further word passes as a part of the path.
fn is_plain_path(text: &str) -> bool {
    let is_path = text.starts_with(['/', '.', '~']) && text.contains('/') || text.ends_with(".py");
    let has_other_word = text.split(' ').skip(1).any(|word| !word.contains('/'));
    is_path && is_plain_value(text) && !text.contains(':') && !has_other_word
}

fn has_text(value: &str) -> bool {
    value.contains(char::is_alphanumeric)
}

/// Returns each value in a URL's query that is not a plain word or a small number.
pub fn query_values(text: &str) -> Vec<Range<usize>> {
    let Some((before, query)) = text.split_once('?').filter(|(it, _)| it.contains("://")) else {
        return Vec::new();
    };
    let is_in_word = |c: char| c.is_ascii_lowercase() || ",_-".contains(c);
    let is_plain = |value: &str| {
        // A region such as `eu-west-1` ends with a digit.
        let words = value
            .strip_suffix(char::is_numeric)
            .filter(|it| it.ends_with('-'));
        value.len() <= 4 || words.unwrap_or(value).chars().all(is_in_word)
    };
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
    let variable = match previous {
        "-e" | "--env" => Some(text),
        _ => JOINED_ENV_OPTIONS
            .iter()
            .find_map(|it| text.strip_prefix(it)),
    };
    let is_doubtful_variable = variable
        .and_then(|it| it.split_once('='))
        .is_some_and(|(name, value)| has_text(value) && !is_plain_setting(name, value));
    let is_doubtful_pair = |(name, value): (&str, &str)| {
        // In `--env=TOKEN=X` the value is the last part.
        let last = value
            .trim_end_matches('=')
            .rsplit('=')
            .next()
            .unwrap_or_default();
        has_text(last) && hints_at_secret(name) || looks_like_key(value)
    };
    let mut pairs = text.split([';', ' ']).filter_map(|it| it.split_once('='));
    let is_joined_password =
        text.starts_with("-p") && !text.starts_with("-port=") && text.contains(char::is_numeric);
    let is_webhook = text.starts_with('/') && has_generated_part(text) && !Path::new(text).exists();
    is_doubtful_variable
        || pairs.any(is_doubtful_pair)
        || has_password(text)
        || is_joined_password
        || is_webhook
        || looks_like_key(text)
        || has_text(text) && is_value_of_doubtful_option(previous, text)
}

/// Whether it is `user:password@host` or Oracle's `user/password@host:1521`, and not an image with
/// its digest, `npm:@scope/name` or `owner/name@version`.
fn has_password(text: &str) -> bool {
    let Some((before, host)) = text.split_once('@') else {
        return false;
    };
    if let Some((user, password)) = before.split_once('/') {
        let port = host.split([':', '/']).nth(1).unwrap_or_default();
        let is_database =
            user.contains("jdbc:") || host.starts_with("//") || port.parse::<u16>().is_ok();
        return is_database && !password.starts_with('/') && has_text(password);
    }
    let password = before.split_once(':').map(|(_, password)| password);
    password.is_some_and(has_text) && !before.starts_with("npm:")
}

fn is_value_of_doubtful_option(option: &str, text: &str) -> bool {
    if !option.starts_with('-') || option.contains('=') || text.starts_with("--") {
        return false;
    }
    let is_number = text.len() < 12 && text.chars().all(|c| c.is_ascii_digit() || ":.".contains(c));
    let is_package = text.starts_with('@') || text.contains("mcp") && !looks_like_key(text);
    let is_transport = matches!(text, "stdio" | "http" | "sse" | "streamable-http");
    let is_path = is_plain_path(text.trim_start_matches(HOLE));
    let is_usual = is_number || is_package || is_transport || is_path || text.starts_with('-');
    let is_setting = match option.rsplit(['-', '_']).next() {
        Some("mode") => is_plain_value(text),
        Some("tokens" | "timeout" | "port") => is_number && text.len() <= 6,
        Some("file" | "dir") => is_path,
        _ => false,
    };
    hints_at_secret(option) && !is_setting || SHORT_OPTIONS.contains(&option) && !is_usual
}

fn hints_at_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    may_be_credential_name(&name)
        || is_credential_variable(&name)
        || NAME_HINTS.iter().any(|hint| name.contains(hint))
        || SHORT_NAME_HINTS.contains(&name.rsplit(['-', '_']).next().unwrap_or_default())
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

fn has_generated_part(path: &str) -> bool {
    let is_generated = |run: &str| {
        let digits = run.trim_matches(char::is_alphabetic);
        let has_only_year = digits.len() == 4 && digits.starts_with("20");
        let is_mixed = !digits.is_empty() && !has_only_year && run.contains(char::is_alphabetic);
        run.len() >= if is_mixed { 16 } else { 24 }
    };
    path.split('/').any(looks_like_key)
        || path
            .split(|c: char| !c.is_ascii_alphanumeric())
            .any(is_generated)
}

/// Whether it could be a word, a locale or a list of paths.
fn is_plain_value(value: &str) -> bool {
    let is_usual = |c: char| c.is_alphanumeric() || "/\\._-+:,~ ".contains(c) || HOLE.contains(c);
    value.chars().all(is_usual) && !has_generated_part(value)
}

fn is_plain_setting(name: &str, value: &str) -> bool {
    let last_word = name.rsplit('_').next().unwrap_or_default().to_lowercase();
    let is_switch = matches!(&*value.to_lowercase(), "" | "true" | "false" | "0" | "1");
    let is_number = value.len() <= 5 && value.bytes().all(|byte| byte.is_ascii_digit());
    let is_setting = SETTING_NAMES.split(' ').any(|word| word == last_word)
        && is_plain_value(value)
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
            "--env=DSN=tea",
            "-eDSN=tea",
            "-e APP_ENV=tea!",
            "--pw tea",
            "--access-code tea",
            "--pw 1234",
            "--pw /tea",
            "-p tea.pot",
            "--db-pw=tea",
            "jdbc:oracle:thin:scott/tea@db",
            "scott/tea@db:1521/shop",
            "/services/T0/B0/q7Rw2LmZx9Tb4Vc8Nd1Kf6Hs",
            "-c serve --token one --pw two",
            "--dsn host=\0;pw=tea",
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
            "-t http",
            "-p 3.12",
            "-port=8080",
            "-u /x/srv.py",
            "-c cd \0 && exec python3 -u /x/srv.py",
            "--max-tokens 4096",
            "--auth-mode none",
            "--db-path /x/sales2026database.db",
            "-v /x/project2026folder:/data",
            "-e GITHUB_TOKEN",
            "-e LOG_LEVEL=debug",
            "--no-auth --verbose",
            "--env=LOG_LEVEL=debug",
            "--env=TOKEN=\0",
            "--token=\0",
            "owner/name@v1.2",
            "postgres://anna:\0@db:5432/shop",
            "-c exec server --port 80",
            "--local-timezone=Europe/London",
        ];
        assert_eq!(doubted(&cases), [""; 0]);
    }
}
