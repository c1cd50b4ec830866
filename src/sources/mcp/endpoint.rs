//! Where a server is, with its settings expanded, and what must be masked in its words.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::json;

use super::credentials;
use super::stdio::Program;
use crate::call::{abridged, redacted};
use crate::plan::{self, Digest, Expanded, digest};
use crate::sources::Binding;
use crate::sources::http::{MIN_SECRET_LENGTH, Service, Settings};

/// The most bytes of a server's error or of its message about progress.
const MAX_EXCERPT_BYTES: usize = 1000;

pub struct Endpoint {
    pub(super) name: String,
    pub(super) address: Address,
    credentials: Vec<String>,
    secrets_id: Option<Digest>,
}

pub(super) enum Address {
    Command(Arc<Program>),
    Http(Arc<Service>),
}

/// The settings of a command that can hold a caller's secret.
pub struct CommandSettings<'a> {
    words: Vec<Expanded>,
    env: Vec<(&'a str, Expanded)>,
    folder: &'a Path,
}

impl<'a> CommandSettings<'a> {
    /// Expands every setting before it gives up, so that all missing values are reported.
    pub fn bind(command: &'a plan::Command, binding: &mut Binding) -> Option<Self> {
        let words = command.words.iter();
        let words: Vec<_> = words
            .map(|word| binding.expand_at(word, command.words.span))
            .collect();
        let env = command.env.iter();
        let env: Vec<_> = env
            .map(|(name, value)| Some((name.as_str(), binding.expand(value)?)))
            .collect();
        Some(Self {
            words: words.into_iter().collect::<Option<_>>()?,
            env: env.into_iter().collect::<Option<_>>()?,
            folder: &command.folder,
        })
    }

    pub fn with_secrets(&self, values: &HashMap<String, String>) -> Self {
        let filled = |setting: &Expanded| setting.with_secrets(values);
        Self {
            words: self.words.iter().map(filled).collect(),
            env: Vec::from_iter(self.env.iter().map(|(name, it)| (*name, filled(it)))),
            folder: self.folder,
        }
    }

    /// An argument is named by its option, as in `--token X` and `--token=X`. A value may also
    /// begin with a name of its own, as in `Authorization: Bearer X`.
    fn credentials(&self) -> Vec<String> {
        let mut found = Vec::new();
        let mut option = String::new();
        for word in &self.words {
            let text = word.text();
            let (start, value) = text.split_once('=').unzip();
            let name = [&option, start.unwrap_or_default(), label_of(&text)].join(" ");
            found.extend(credentials::in_setting(&name, word));
            let is_option = text.starts_with('-') && value.is_none();
            option = if is_option { text } else { String::new() };
        }
        for (name, value) in &self.env {
            let name = [name, label_of(&value.text())].join(" ");
            found.extend(credentials::in_setting(&name, value));
        }
        found
    }
}

impl Endpoint {
    pub fn command(name: &str, settings: &CommandSettings, secrets_id: Option<Digest>) -> Self {
        let CommandSettings { words, env, folder } = settings;
        let credentials = worth_masking(settings.credentials());
        let all = words.iter().chain(env.iter().map(|(_, value)| value));
        let values = all.flat_map(Expanded::values).map(|it| it.trim().into());
        let program = Program {
            words: words.iter().map(Expanded::text).collect(),
            env: Vec::from_iter(env.iter().map(|(name, it)| (name.to_string(), it.text()))),
            folder: folder.into(),
            secrets: worth_masking(values.chain(credentials.clone()).collect()),
        };
        Self {
            name: name.into(),
            address: Address::Command(program.into()),
            credentials,
            secrets_id,
        }
    }

    /// `settings` are those that the service was made from.
    pub fn http(service: Service, settings: &Settings) -> Self {
        let others = [
            ("", &settings.url),
            ("", &settings.user),
            ("password", &settings.password),
        ];
        let named = settings.headers.iter().map(|(name, value)| (*name, value));
        let found = named
            .chain(others)
            .flat_map(|(name, value)| credentials::in_setting(name, value));
        Self {
            name: service.name().into(),
            credentials: worth_masking(found.chain(service.basic_credentials()).collect()),
            secrets_id: service.secrets_id,
            address: Address::Http(service.with_event_streams().into()),
        }
    }

    pub(super) fn is_command(&self) -> bool {
        matches!(self.address, Address::Command(_))
    }

    /// Is the same for two endpoints only if one can take the place of the other.
    pub(super) fn fingerprint(&self) -> Digest {
        let address = match &self.address {
            Address::Command(program) => {
                let folder = program.folder.to_string_lossy();
                json!([program.words, program.env, folder, program.secrets])
            }
            Address::Http(service) => json!(service.fingerprint()),
        };
        digest(json!([self.name, address, self.credentials, self.secrets_id]).to_string())
    }

    /// An error holds no data that masking could garble, so it loses every value from outside the
    /// map, as the log does.
    pub(super) fn redact_in(&self, text: &str) -> String {
        match &self.address {
            Address::Command(program) => redacted(text, &program.secrets),
            Address::Http(service) => service.redact_in(text),
        }
    }

    /// Returns the start of the text, with the source's credentials masked.
    pub(super) fn excerpt(&self, text: &str) -> String {
        self.redact_in(&abridged(text, MAX_EXCERPT_BYTES))
    }

    pub(super) fn mask_result(&self, result: Bytes) -> Bytes {
        let result = credentials::masked(result, &self.credentials);
        match &self.address {
            Address::Command(_) => result,
            Address::Http(service) => credentials::masked(result, &service.oauth_secrets()),
        }
    }
}

/// Returns the text before the first colon, or nothing if there is none.
fn label_of(text: &str) -> &str {
    text.split_once(':').map_or("", |(label, _)| label)
}

fn worth_masking(mut values: Vec<String>) -> Vec<String> {
    values.retain(|value| value.len() >= MIN_SECRET_LENGTH);
    values.sort_unstable();
    values.dedup();
    values
}
