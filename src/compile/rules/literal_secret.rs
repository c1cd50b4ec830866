//! A map is shared and committed, so a credential should not stand in it.

use url::Url;

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{Plan, Setting, names_a_credential};

pub fn check(_: &RouteMap, plan: &Plan, report: &mut Report) {
    check_users(plan, report);
    let databases = plan.databases.iter().map(|database| (&database.name, &database.address));
    let addresses = databases.chain(plan.services.iter().map(|service| (&service.name, &service.url)));
    let state = "state".to_owned();
    let addresses =
        addresses.chain([&plan.state.postgres, &plan.state.redis].into_iter().flatten().map(|url| (&state, url)));
    let headers = plan.services.iter().flat_map(|service| service.headers.iter().map(move |header| (service, header)));
    let literal_headers = headers
        .filter(|(_, (name, value))| names_a_credential(name) && value.values(|_| None).is_empty())
        .map(|(service, (_, value))| (&service.name, value));
    for (source, setting) in addresses.filter(|(_, address)| spells_a_secret(address)).chain(literal_headers) {
        let message = format!("a credential of the source `{source}` is written in the map");
        report.warning("literal-secret", setting.span, message).hint("write \"${NAME}\" in its place");
    }
}

fn spells_a_secret(address: &Setting) -> bool {
    let Some(url) = address.literal().and_then(|text| Url::parse(&text).ok()) else { return false };
    url.password().is_some() || url.query_pairs().any(|(key, value)| names_a_credential(&key) && !value.is_empty())
}

fn check_users(plan: &Plan, report: &mut Report) {
    for user in &plan.users {
        let credentials = [
            (
                "token",
                &user.token,
                "sha256:",
                "write \"${NAME}\" to read it from a variable, or its digest as \"sha256:HEX\"",
            ),
            ("password", &user.password, "$argon2", "write \"${NAME}\", or the hash that `routegate password` prints"),
        ];
        for (key, setting, hash_prefix, hint) in credentials {
            if let Some(setting) = setting
                && setting.literal().is_some_and(|text| !text.to_ascii_lowercase().starts_with(hash_prefix))
            {
                let message = format!("the {key} of `{}` is written in the map", user.name.value);
                report.warning("literal-secret", setting.span, message).hint(hint);
            }
        }
    }
}
