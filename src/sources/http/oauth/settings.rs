//! A source's `oauth` section with its values, and the digests that name and protect its tokens.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::diagnostic::Spanned;
use crate::plan::{
    self, ClientAuth, Digest, Expanded, Method, Setting, digest, may_be_credential_name,
};
use crate::sources::Binding;
use crate::sources::http::{MIN_SECRET_LENGTH, Proxy, Transport};

#[derive(Clone)]
pub struct Settings {
    pub(super) source: String,
    pub(super) token_url: Expanded,
    pub(super) method: Method,
    pub(super) client_id: String,
    pub(super) client_secret: Option<String>,
    pub(super) client_auth: ClientAuth,
    /// The one that the map gives. The server may have replaced it since.
    pub(super) refresh_token: Option<String>,
    /// The fields that say which token is wanted: `scope` and the `params`.
    pub(super) fields: Vec<(String, String)>,
    /// What the `params` take from variables and files, which may be a credential under any name.
    param_values: Vec<String>,
    pub(super) query_param: Option<String>,
    pub(super) proxy: Option<Arc<Proxy>>,
}

impl Settings {
    /// Returns `None` after reporting a problem. It also does so if every credential is empty: as
    /// with a header, the calls that need no credential can then still be made.
    pub fn bind(oauth: &plan::OAuth, transport: &Transport, binding: &mut Binding) -> Option<Self> {
        let token_url = binding.expand(&oauth.token_url);
        let mut value = |setting: &Spanned<Setting>| unless_blank(&binding.expand(setting)?);
        let client_id = value(&oauth.client_id);
        let client_secret = oauth.client_secret.as_ref().and_then(&mut value);
        let refresh_token = oauth.refresh_token.as_ref().and_then(&mut value);
        let scope = (!oauth.scopes.is_empty()).then(|| ("scope".into(), oauth.scopes.join(" ")));
        let mut fields = Vec::from_iter(scope);
        let mut param_values = Vec::new();
        for (name, setting) in &oauth.params {
            let param = binding.expand(setting).unwrap_or_default();
            fields.extend(unless_blank(&param).map(|text| (name.clone(), text)));
            param_values.extend(param.values().map(|value| value.trim().to_owned()));
        }

        let client_id = match (
            client_id,
            client_secret.is_some() || refresh_token.is_some(),
        ) {
            _ if binding.report.has_errors() => return None,
            (None, false) => return None,
            (None, true) => Err("its `client_id` is empty".into()),
            (Some(_), false) => Err("it has no `client_secret` and no `refresh_token`".into()),
            (Some(client_id), true) => Ok(client_id),
        };
        Some(Self {
            source: binding.name.into(),
            token_url: token_url?,
            method: oauth.method,
            client_id: binding.usable(oauth.client_id.span, client_id)?,
            client_secret,
            client_auth: oauth.client_auth,
            refresh_token,
            fields,
            param_values,
            query_param: oauth.query_param.clone(),
            proxy: transport.proxy.clone(),
        })
    }

    pub(super) fn secrets(&self) -> Vec<String> {
        let fields = self.fields.iter();
        let fields = fields.filter(|(name, _)| may_be_credential_name(name));
        (self.client_secret.iter())
            .chain(&self.refresh_token)
            .chain(&self.param_values)
            .chain(fields.map(|(_, value)| value))
            .filter(|secret| secret.len() >= MIN_SECRET_LENGTH)
            .cloned()
            .collect()
    }

    /// The id of the grant's record in the store.
    pub(super) fn record_id(&self, identity: &[u8]) -> String {
        hex::encode(self.derive("id", identity, Value::Null))
    }

    /// The key that encrypts the record.
    pub(super) fn record_key(&self, identity: &[u8]) -> Digest {
        self.derive("key", identity, Value::Null)
    }

    /// The name of the access token in the record. Sources that share a refresh token may ask for
    /// different scopes.
    pub(super) fn token_name(&self) -> String {
        hex::encode(digest(
            json!([self.token_url.url(), self.fields]).to_string(),
        ))
    }

    /// Differs wherever the token request does, so that a corrected setting is tried at once.
    pub(super) fn fingerprint(&self, identity: &[u8]) -> Digest {
        let request = json!([
            self.token_name(),
            self.method.name(),
            self.client_secret,
            self.client_auth == ClientAuth::Basic,
        ]);
        self.derive("fingerprint", identity, request)
    }

    /// A change here loses every stored refresh token. They depend only on the configured one and
    /// its client, so that they outlive any other edit of the map.
    fn derive(&self, purpose: &str, identity: &[u8], more: Value) -> Digest {
        let grant = match &self.refresh_token {
            Some(token) => json!(["refresh_token", token]),
            None => json!([
                "client_credentials",
                self.client_secret,
                self.token_name(),
                hex::encode(identity),
            ]),
        };
        digest(json!(["oauth", purpose, self.client_id, grant, more]).to_string())
    }
}

fn unless_blank(setting: &Expanded) -> Option<String> {
    Some(setting.text().trim().to_owned()).filter(|text| !text.is_empty())
}
