//! A map is shared and committed, so a credential should not stand in it.

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::Plan;

pub fn check(_: &RouteMap, plan: &Plan, report: &mut Report) {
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
