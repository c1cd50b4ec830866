//! Binds a plan's sources to drivers, with their variables expanded. A source that cannot be bound
//! is reported and left out.

use std::sync::Arc;

use super::State;
use crate::call::url_encoded;
use crate::diagnostic::Report;
use crate::plan::{self, Plan};
use crate::sources::http::Service;
use crate::sources::sql::Database;
use crate::sources::{Binding, variable};

pub fn databases(plan: &Plan, state: &State, report: &mut Report) -> Vec<Arc<Database>> {
    let bind = |source: &plan::Database| {
        let mut binding = Binding {
            name: &source.name,
            report,
        };
        let address = binding.expanded(&source.address, source.address.expand_url(variable))?;
        binding.usable(source.address.span, state.database(source, &address))
    };
    plan.databases.iter().filter_map(bind).collect()
}

pub fn services(plan: &Plan, report: &mut Report) -> Vec<Service> {
    let bind = |source: &plan::Service| {
        let mut binding = Binding {
            name: &source.name,
            report,
        };
        let url = binding.expanded(&source.url, source.url.expand_url(variable));
        let mut headers = Vec::new();
        let mut secrets = Vec::new();
        for (name, setting) in &source.headers {
            let Some(value) = binding.expanded(setting, setting.expand(variable)) else {
                continue;
            };
            let variables = setting.values(variable);
            // If all variables of a header are empty, as in `Bearer ${KEY:-}` with no key, it is
            // not sent. It would fail the calls that need no credential.
            if variables.is_empty() || variables.iter().any(|value| !value.is_empty()) {
                headers.push((name.as_str(), value));
            }
            secrets.extend(variables.iter().map(|value| value.trim().to_owned()));
        }
        // A variable after the host is often an API key, whatever its name is.
        let tail = url
            .as_ref()
            .and_then(|url| Some(url.splitn(4, ['/', '?']).nth(3)?.to_owned()))
            .unwrap_or_default();
        let is_in_tail =
            |value: &String| tail.contains(value) || tail.contains(&*url_encoded(value));
        secrets.extend(source.url.values(variable).into_iter().filter(is_in_tail));
        let service = Service::new(&source.name, &url?, &headers, secrets, source.connections);
        binding.usable(source.url.span, service)
    };
    plan.services.iter().filter_map(bind).collect()
}
