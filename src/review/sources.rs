//! Differences in the systems behind the routes. An address is never printed: it may hold a password.

use std::path::{Component, Path, PathBuf};

use super::change::{Diff, Impact};
use super::policy::Policy;
use crate::compile::words_of;
use crate::plan::{Database, Engine, Service, Setting};

/// A source, in a form that is the same wherever the map lies and whichever of its files names it.
struct Source<'a> {
    name: &'a str,
    address: Address<'a>,
    init: Option<&'a str>,
}

#[derive(PartialEq)]
enum Address<'a> {
    File(PathBuf),
    /// A SQLite path with a variable, and the folder that it starts from.
    VariableFile(PathBuf, &'a Setting),
    Server(Engine, &'a Setting),
    /// A URL and its headers.
    Service(&'a Setting, Vec<(String, &'a Setting)>),
}

pub fn compare(old: &Policy, new: &Policy, diff: &mut Diff) {
    let earlier = sources_of(old);
    for Source {
        name,
        address,
        init,
    } in sources_of(new)
    {
        let by_name = earlier.iter().find(|before| before.name == name);
        // A new source does nothing until a handler uses it, and that is a change of the handler.
        let Some(before) =
            by_name.or_else(|| earlier.iter().find(|before| before.address == address))
        else {
            continue;
        };
        let subject = format!("source {name}");
        if before.address != address {
            diff.add(
                Impact::Review,
                &subject,
                "its address or credentials have changed",
            );
        }
        let words = |script: Option<&str>| script.map(|script| words_of(script, Engine::Sqlite));
        diff.add_changed(
            &subject,
            [(
                "`init` script",
                before.init != init && words(before.init) != words(init),
            )],
        );
    }
}

/// Whether a source of each map is one source: it has kept its name, or else its address.
pub fn are_same((old, before): (&Policy, &str), (new, after): (&Policy, &str)) -> bool {
    let address = |policy, name| {
        sources_of(policy)
            .into_iter()
            .find(|own| own.name == name)
            .map(|own| own.address)
    };
    before == after || address(old, before) == address(new, after)
}

/// The path as it is from the folder of the root map.
pub fn relative_to_root(path: &Path, policy: &Policy) -> PathBuf {
    normalized(path.strip_prefix(&policy.disk.folder).unwrap_or(path))
}

fn normalized(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => {
                plain.pop();
            }
            other => plain.push(other),
        }
    }
    plain
}

fn sources_of<'a>(policy: &Policy<'a>) -> Vec<Source<'a>> {
    let database = |Database {
                        name,
                        span: _,
                        engine,
                        folder,
                        address,
                        init,
                    }: &'a Database| {
        let address = match (
            engine,
            address
                .literal()
                .filter(|text| address.value == Setting::text(text)),
        ) {
            (Engine::Sqlite, Some(file)) => {
                Address::File(normalized(&relative_to_root(folder, policy).join(file)))
            }
            (Engine::Sqlite, None) => {
                Address::VariableFile(relative_to_root(folder, policy), address)
            }
            (Engine::Postgres | Engine::Mysql, _) => Address::Server(*engine, address),
        };
        Source {
            name,
            address,
            init: init.as_ref().map(|script| script.as_str()),
        }
    };
    let service = |Service { name, url, headers }: &'a Service| {
        let mut headers: Vec<_> = headers
            .iter()
            .map(|(name, value)| (name.to_lowercase(), &value.value))
            .collect();
        headers.sort_by(|one, other| one.0.cmp(&other.0));
        Source {
            name,
            address: Address::Service(url, headers),
            init: None,
        }
    };
    policy
        .plan
        .databases
        .iter()
        .map(database)
        .chain(policy.plan.services.iter().map(service))
        .collect()
}
