//! A map is shared and committed, so a credential should not stand in it.

use url::Url;

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{Handler, Plan, Setting, names_a_credential};

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    check_users(plan, report);
    let databases = plan.databases.iter().map(|database| (&database.name, &database.address));
    let addresses = databases.chain(plan.services.iter().map(|service| (&service.name, &service.url)));
    let state = "state".to_owned();
    let addresses =
        addresses.chain([&plan.state.postgres, &plan.state.redis].into_iter().flatten().map(|url| (&state, url)));
    let headers = plan.services.iter().flat_map(|service| service.headers.iter().map(move |header| (service, header)));
    let literal_headers = headers
        .filter(|(_, (name, value))| names_a_credential(name) && value.has_written_value())
        .map(|(service, (_, value))| (&service.name, value));
    for (source, setting) in addresses.filter(|(_, address)| spells_a_secret(address)).chain(literal_headers) {
        let message = format!("a credential of the source `{source}` is written in the map");
        report.warning("literal-secret", setting.span, message).hint("write \"${NAME}\" in its place");
    }
    for (written, route) in map.routes.iter().zip(&plan.routes) {
        if let (Some(http), Handler::Http(upstream)) = (&written.http, &route.handler)
            && upstream.written_credentials().next().is_some()
        {
            let hint = "move it to the source's URL or `headers`, as \"${NAME}\"";
            report.warning("literal-secret", http.span, "a credential is written in this request").hint(hint);
        }
    }
}

fn spells_a_secret(address: &Setting) -> bool {
    // A digit can stand for a host, a port or a password.
    const STAND_IN: &str = "7";
    let Ok(url) = Url::parse(&address.written_with(STAND_IN)) else { return false };
    let in_query = url.query_pairs().filter(|(key, _)| names_a_credential(key)).map(|(_, value)| value);
    in_query.chain(url.password().map(Into::into)).any(|value| !value.is_empty() && value != STAND_IN)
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
