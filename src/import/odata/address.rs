//! Finds a service's root from a URL as people paste it.

use percent_encoding::percent_decode_str;
use url::Url;

use crate::import::names::to_ascii;
use crate::plan::may_be_credential_name;

const ONEC_ROOT: &str = "/odata/standard.odata";

pub struct Pasted {
    /// The places where the service may be, the likeliest first. None has a user or a password.
    pub roots: Vec<Url>,
    pub user: Option<String>,
    pub password: Option<String>,
}

impl Pasted {
    /// The error never repeats the text, which may hold a password.
    pub fn parse(text: &str) -> Result<Self, String> {
        let url = Url::parse(text.trim()).ok();
        // A sign that ends the host early would leave the rest of a password in the path.
        let is_whole = |url: &Url| !url[url::Position::BeforePath..].contains('@');
        let mut url = url
            .filter(|url| matches!(url.scheme(), "http" | "https") && is_whole(url))
            .ok_or(
                "the address is not a URL such as https://host/base; \
                 give a password that has signs in ONEC_PASSWORD",
            )?;
        let decoded = |part: &str| {
            let text = percent_decode_str(part).decode_utf8_lossy();
            (!text.is_empty()).then(|| text.into_owned())
        };
        let (user, password) = (decoded(url.username()), url.password().and_then(decoded));
        let _ = url.set_username("").and(url.set_password(None));
        url.set_fragment(None);
        Ok(Self {
            roots: roots(&url),
            user,
            password,
        })
    }
}

fn roots(url: &Url) -> Vec<Url> {
    let at = |path: &str, query: &str| {
        let mut root = url.clone();
        root.set_path(path);
        root.set_query(Some(query).filter(|query| !query.is_empty()));
        root
    };
    // The query of a link to 1C's web client may hold a password, and OData needs none of it.
    // A base may itself be named like a language, so the path as it was typed comes first.
    let onec = |base: &str| {
        let bases = [base, without_language(base)];
        let mut roots = Vec::from(bases.map(|base| at(&format!("{base}{ONEC_ROOT}"), "")));
        roots.dedup();
        roots
    };
    let other = |path: &str| {
        let pairs = url.query().unwrap_or_default().split('&');
        let own = pairs.filter(|pair| !pair.starts_with('$') && !pair.starts_with("%24"));
        vec![at(path, &own.collect::<Vec<_>>().join("&"))]
    };
    let path = url.path().trim_end_matches('/');
    let lowercase = path.to_ascii_lowercase();
    if let Some(end) = lowercase.find(ONEC_ROOT) {
        return onec(&path[..end]);
    }
    let mut suffixes = ["/$metadata", "/%24metadata"].into_iter();
    let likeliest_first = match suffixes.find_map(|suffix| path.strip_suffix(suffix)) {
        Some(root) => [other(root), onec(root)],
        None if lowercase.contains("/odata") => [
            other(path),
            onec(path.strip_suffix("/odata").unwrap_or(path)),
        ],
        None => [onec(path), other(path)],
    };
    likeliest_first.concat()
}

/// The web client adds its language to the base's path, as in `/trade/ru_RU` or `/trade/ru`.
fn without_language(path: &str) -> &str {
    let is_language = |segment: &str| match segment.split_once('_') {
        Some((language, country)) => {
            language.len() == 2
                && country.len() == 2
                && country.bytes().all(|letter| letter.is_ascii_uppercase())
        }
        None => matches!(segment, "ru" | "en"),
    };
    match path.rsplit_once('/') {
        Some((base, last)) if !base.is_empty() && is_language(last) => base,
        _ => path,
    }
}

/// Returns the root as a map writes it, and the variables that stand for the keys in its query.
pub fn written(root: &Url) -> (String, Vec<String>) {
    let mut variables = Vec::new();
    let mut text = root[..url::Position::AfterPath].to_owned();
    let pairs = root.query().into_iter().flat_map(|query| query.split('&'));
    for (index, pair) in pairs.enumerate() {
        text.push(if index == 0 { '?' } else { '&' });
        match pair.split_once('=') {
            Some((name, _)) if may_be_credential_name(name) => {
                let variable = format!("ODATA_{}", to_ascii(name, "").to_uppercase());
                text += &format!("{name}=${{{variable}}}");
                variables.push(variable);
            }
            _ => text += pair,
        }
    }
    (text, variables)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_root(text: &str) -> String {
        written(&Pasted::parse(text).unwrap().roots[0]).0
    }

    #[test]
    fn each_link_to_a_base_leads_to_its_root() {
        for tail in [
            "",
            "/",
            "/ru/",
            "/ru_RU/?N=anna&P=secret#e1cib/list",
            "/odata/standard.odata/",
            "/OData/Standard.odata/%24metadata",
            "/ru_RU/odata/standard.odata/Catalog_X?$format=json",
        ] {
            let roots = Pasted::parse(&format!("https://anna:secret@host/trade{tail}"))
                .unwrap()
                .roots;
            let is_root = |root: &Url| root.as_str() == "https://host/trade/odata/standard.odata";
            assert!(roots.iter().take(2).any(is_root), "{tail}");
        }
        let named_like_a_language = "http://host/1c/bp_KZ/odata/standard.odata";
        assert_eq!(first_root(named_like_a_language), named_like_a_language);
        assert_eq!(
            first_root("http://host/ut_11"),
            "http://host/ut_11/odata/standard.odata"
        );
    }

    #[test]
    fn another_service_keeps_its_query_without_its_key() {
        let root = first_root("https://host/v4/shop/$metadata?client=1&api_key=abc&$format=xml");
        assert_eq!(
            root,
            "https://host/v4/shop?client=1&api_key=${ODATA_API_KEY}"
        );
    }
}
