//! Reads the `auth` section.

use std::time::Duration;

use super::oauth::params;
use super::platform::LongDuration;
use super::scalar::{FromNode, parse_scalar};
use super::secret::mark_secret;
use super::section::{Section, SectionKeys, expect_mapping};
use super::variables::contains_variable;
use super::yaml::{MapEntry, Node};
use crate::diagnostic::{Report, Spanned};
use crate::plan::{
    ClaimMapping, Jwt, KeySet, Provider, Setting, SignIn, parse_duration, resource_url,
};

const AUTH: SectionKeys = SectionKeys {
    label: "`auth`",
    known: &["jwt", "sign_in"],
};
const JWT: SectionKeys = SectionKeys {
    label: "`auth.jwt`",
    known: &[
        "issuer",
        "audience",
        "resource",
        "scopes",
        "jwks_url",
        "jwks_file",
        "user_claim",
        "groups_claim",
        "groups",
        "read_only",
    ],
};
const SIGN_IN: SectionKeys = SectionKeys {
    label: "`auth.sign_in`",
    known: &[
        "url",
        "token_lifetime",
        "grant_lifetime",
        "refresh_grace",
        "client_documents",
        "provider",
    ],
};
const PROVIDER: SectionKeys = SectionKeys {
    label: "`auth.sign_in.provider`",
    known: &[
        "issuer",
        "client_id",
        "client_secret",
        "scopes",
        "params",
        "user_claim",
        "groups_claim",
        "groups",
    ],
};

/// The parameters of an authorization request that keep a sign-in safe, and those that would
/// override them or show the secret to the browser.
const OWN_PARAMS: [&str; 12] = [
    "client_id",
    "client_secret",
    "code_challenge",
    "code_challenge_method",
    "nonce",
    "redirect_uri",
    "request",
    "request_uri",
    "response_mode",
    "response_type",
    "scope",
    "state",
];

const TOKEN_LIFETIME: Duration = Duration::from_secs(60 * 60);
const MAX_GRACE: Duration = Duration::from_secs(60);
const GRANT_LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

#[derive(Default)]
pub struct Auth {
    pub jwt: Option<Jwt>,
    pub sign_in: Option<SignIn>,
}

impl FromNode for Auth {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &AUTH, report)?;
        Some(Self {
            jwt: section.get("jwt"),
            sign_in: section.get("sign_in"),
        })
    }
}

impl FromNode for Jwt {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &JWT, report)?;
        let issuer = section.require("issuer", "give the `iss` of its tokens");
        let audience = section.require(
            "audience",
            "give the endpoint's public URL, which tokens must name in `aud`",
        );
        let keys = match section.one_of(&["jwks_url", "jwks_file"]) {
            Some("jwks_file") => section.get("jwks_file").map(|file: Spanned<Setting>| {
                let folder = section.report.folder_of(file.span).to_owned();
                (file, KeySet::File(folder))
            }),
            _ => section
                .require(
                    "jwks_url",
                    "say where the issuer's keys are, or give `jwks_file`",
                )
                .map(|url| (url, KeySet::Url)),
        };
        let resource = resource(&mut section);
        let scopes = scopes(&mut section).unwrap_or_default();
        let claims = claim_mapping(&mut section);
        let read_only = section.get_or("read_only", false);
        let (keys_location, keys) = keys?;
        Some(Self {
            issuer: issuer?,
            audience: audience?,
            resource,
            scopes,
            keys_location,
            keys,
            claims,
            read_only,
        })
    }
}

impl FromNode for SignIn {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &SIGN_IN, report)?;
        let url = section.require(
            "url",
            "give the gateway's public address, such as https://gw.example",
        );
        let mut lifetime = |key, default| {
            let written = section.get(key);
            written.map_or(default, |LongDuration(lifetime)| lifetime)
        };
        Some(Self {
            token_lifetime: lifetime("token_lifetime", TOKEN_LIFETIME),
            grant_lifetime: lifetime("grant_lifetime", GRANT_LIFETIME),
            refresh_grace: section
                .get("refresh_grace")
                .map_or(Duration::ZERO, |Grace(time)| time),
            client_documents: section.get_or("client_documents", true),
            provider: section.get("provider"),
            url: url?,
        })
    }
}

struct Grace(Duration);

impl FromNode for Grace {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let hint = "give it with a unit, such as `10s`, or remove the key";
        parse_scalar(node, "a time of up to a minute", hint, report, |text| {
            parse_duration(text)
                .filter(|time| *time <= MAX_GRACE)
                .map(Self)
        })
    }
}

impl FromNode for Provider {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &PROVIDER, report)?;
        if let Some(secret) = section.node("client_secret") {
            mark_secret(secret, section.report);
        }
        let issuer = section.require("issuer", "give the provider's issuer URL");
        let client_id = section.require("client_id", "write `client_id: \"${NAME}\"`");
        Some(Self {
            client_secret: section.get("client_secret"),
            params: params(
                &mut section,
                &OWN_PARAMS,
                "remove it, or use a key of `provider`, such as `scopes`",
            ),
            scopes: scopes(&mut section),
            claims: claim_mapping(&mut section),
            issuer: issuer?,
            client_id: client_id?,
        })
    }
}

fn resource(section: &mut Section) -> Option<Spanned<Setting>> {
    let setting: Spanned<Setting> = section.get("resource")?;
    if let Some(text) = setting.fixed_text()
        && let Err(problem) = resource_url(&text)
    {
        section
            .report
            .error("invalid-value", setting.span, problem)
            .hint("give the public URL of the MCP endpoint");
    }
    Some(setting)
}

/// A scope as RFC 6749 defines it, so it can stand in a list and in a quoted header value.
struct Scope(String);

impl FromNode for Scope {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let hint = "write each scope as an item of a list, in ASCII, \
                    with no space, double quote, backslash or variable";
        let is_allowed = |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\');
        parse_scalar(node, "the name of a scope", hint, report, |text| {
            let is_scope = !text.is_empty() && text.bytes().all(is_allowed);
            (is_scope && !contains_variable(text)).then(|| Self(text.into()))
        })
    }
}

fn scopes(section: &mut Section) -> Option<Vec<String>> {
    let scopes: Vec<Scope> = section.get("scopes")?;
    Some(scopes.into_iter().map(|Scope(scope)| scope).collect())
}

fn claim_mapping(section: &mut Section) -> ClaimMapping {
    let groups = section.node("groups").map(|node| {
        let entries = expect_mapping(node, section.report).unwrap_or_default();
        let read = |entry: &MapEntry| {
            let groups = Vec::read(&entry.value, section.report)?;
            Some((entry.key.to_string(), groups))
        };
        entries.iter().filter_map(read).collect()
    });
    ClaimMapping {
        user_claim: section.get("user_claim"),
        groups_claim: section.get("groups_claim"),
        groups,
    }
}
