//! Reads a source's `oauth` section.

use super::scalar::{FromNode, parse_choice, parse_scalar};
use super::secret::mark_secret;
use super::section::{Section, SectionKeys, expect_mapping};
use super::variables::contains_variable;
use super::yaml::Node;
use crate::call::url_encoded;
use crate::diagnostic::{Report, Spanned};
use crate::plan::{ClientAuth, Method, OAuth, Setting, may_be_credential_name};

const OAUTH: SectionKeys = SectionKeys {
    label: "`oauth`",
    known: &[
        "token_url",
        "method",
        "client_id",
        "client_secret",
        "client_auth",
        "refresh_token",
        "scopes",
        "params",
        "query_param",
    ],
};

/// The fields of a token request that the other keys fill.
const OWN_FIELDS: [&str; 5] = [
    "grant_type",
    "client_id",
    "client_secret",
    "refresh_token",
    "scope",
];

impl FromNode for OAuth {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &OAUTH, report)?;
        for key in ["client_secret", "refresh_token"] {
            if let Some(secret) = section.node(key) {
                mark_secret(secret, section.report);
            }
        }
        if let Some(url) = section.node("token_url")
            && url.text().is_some_and(|text| text.contains('?'))
        {
            mark_secret(url, section.report);
        }
        check_grant(&mut section);
        let token_url = section.require("token_url", "give the URL of the token endpoint");
        let client_id = section.require("client_id", "write `client_id: \"${NAME}\"`");
        let method = section
            .get("method")
            .map_or(Method::Post, |TokenMethod(method)| method);
        // RFC 6749 obliges every server to accept Basic. One that wants a GET does not follow it.
        let default_auth = match method {
            Method::Get => ClientAuth::Body,
            _ => ClientAuth::Basic,
        };
        let client_secret = section.get("client_secret");
        let client_auth = section.get_or("client_auth", default_auth);
        let refresh_token = section.get("refresh_token");
        let scopes: Vec<Scope> = section.get_or_default("scopes");
        let hint = "use the keys of `oauth`, such as `scopes`";
        let params = params(&mut section, &OWN_FIELDS, hint);
        let query_param = section.get("query_param").map(|QueryParam(name)| name);
        Some(Self {
            token_url: token_url?,
            method,
            client_id: client_id?,
            client_secret,
            client_auth,
            refresh_token,
            scopes: scopes.into_iter().map(|Scope(scope)| scope).collect(),
            params,
            query_param,
        })
    }
}

fn check_grant(section: &mut Section) {
    if section.has("client_secret") {
        return;
    }
    if !section.has("refresh_token") {
        let message = "`oauth` needs `client_secret`, `refresh_token` or both";
        section
            .report
            .error("missing-key", section.span, message)
            .hint("write `client_secret: \"${NAME}\"`");
    } else if let Some(span) = section.key("client_auth") {
        let message = "`client_auth` works only beside `client_secret`";
        section
            .report
            .error("conflicting-keys", span, message)
            .hint("remove it");
    }
}

/// Reads the key `params`. `hint` is for a name that is one of `own_fields`.
pub(super) fn params(
    section: &mut Section,
    own_fields: &[&str],
    hint: &'static str,
) -> Vec<(String, Spanned<Setting>)> {
    let mut params = Vec::new();
    let Some(node) = section.node("params") else {
        return params;
    };
    let report = &mut *section.report;
    for param in expect_mapping(node, report).unwrap_or_default() {
        if may_be_credential_name(&param.key) {
            mark_secret(&param.value, report);
        }
        if own_fields.contains(&&*param.key) {
            report
                .error(
                    "invalid-value",
                    param.span,
                    "the gateway sets this field itself",
                )
                .hint(hint);
        } else if let Some(value) = Spanned::read(&param.value, report) {
            params.push((param.key.to_string(), value));
        }
    }
    params.sort_by(|one, other| one.0.cmp(&other.0));
    params
}

impl FromNode for ClientAuth {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let options = [("basic", Self::Basic), ("body", Self::Body)];
        parse_choice(node, "client authentication", &options, report)
    }
}

struct TokenMethod(Method);

impl FromNode for TokenMethod {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let options = [Method::Post, Method::Get].map(|method| (method.name(), method));
        parse_choice(node, "token request method", &options, report).map(Self)
    }
}

struct Scope(String);

impl FromNode for Scope {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let hint = "write the scope itself; a variable is not expanded here";
        parse_scalar(node, "the name of a scope", hint, report, |text| {
            (!text.is_empty() && !contains_variable(text)).then(|| Self(text.into()))
        })
    }
}

struct QueryParam(String);

impl FromNode for QueryParam {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let hint = "use Latin letters, digits, `_` and `-`, as in `access_token`";
        parse_scalar(node, "the name of a parameter", hint, report, |text| {
            (!text.is_empty() && url_encoded(text) == text).then(|| Self(text.into()))
        })
    }
}
