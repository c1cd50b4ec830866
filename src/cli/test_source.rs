//! The flag `--source` of `routegate test`. No message here repeats a URL, which may hold a password.

use super::{CommandResult, Exit, unknown_name};
use crate::dialect::Location;
use crate::plan::Plan;
use crate::server::stop_requested;
use crate::sources::BACKGROUND;
use crate::suite::Servers;

pub struct SourceUrl<'a> {
    name: &'a str,
    url: &'a str,
}

impl<'a> SourceUrl<'a> {
    /// This is not left to clap, whose errors quote the value.
    pub fn parse_all(values: &'a [String]) -> Result<Vec<Self>, Exit> {
        let mut all = Vec::<Self>::new();
        for value in values {
            let (name, url) = value.split_once('=').unwrap_or_default();
            if name.is_empty() || name.contains([':', '/', '@']) {
                let message = "`--source` takes NAME=URL, where NAME is a source of the map";
                return Err(Exit::Usage(message.into()));
            }
            if url.trim().is_empty() {
                return Err(Exit::Usage(format!("`--source {name}=` has no URL")));
            }
            if all.iter().any(|earlier| earlier.name == name) {
                return Err(Exit::Usage(format!("`--source` names `{name}` twice")));
            }
            all.push(Self { name, url });
        }
        Ok(all)
    }

    /// Checks that the map has this source, and that the URL is for its engine.
    pub fn check(&self, plan: &Plan) -> CommandResult {
        let name = self.name;
        let refuse = |problem: &str| Err(Exit::Failure(format!("the source `{name}` {problem}")));
        let Some(source) = plan.databases.iter().find(|source| source.name == name) else {
            let services = plan.services.iter().map(|source| &source.name);
            let mut others = services.chain(plan.servers.iter().map(|source| &source.name));
            if others.any(|other| other == name) {
                return refuse("is not a database; give its responses under `upstream`");
            }
            let databases = plan.databases.iter().map(|source| source.name.as_str());
            return Err(unknown_name("source", name, databases));
        };
        let dialect = source.engine.dialect();
        let engine = dialect.key();
        match (dialect.location(), self.url.trim().split_once("://")) {
            (Location::File, _) => refuse(&format!(
                "is a `{engine}` file, and `--source` is only for a source on a database server"
            )),
            (Location::Server { url_schemes }, Some((scheme, _)))
                if !scheme.contains('=') && !url_schemes.contains(&scheme) =>
            {
                refuse(&format!(
                    "is `{engine}`, so its URL must start with {engine}://"
                ))
            }
            (Location::Server { .. }, _) => Ok(()),
        }
    }
}

/// With a server, the command handles Ctrl-C itself, so that it can remove the test's data.
pub fn servers(sources: &[SourceUrl]) -> Result<Servers, Exit> {
    if sources.is_empty() {
        return Ok(Servers::none());
    }
    let _runtime = BACKGROUND.enter();
    let stop = stop_requested().map_err(|error| Exit::Failure(error.to_string()))?;
    let urls = sources.iter().map(|it| (it.name.into(), it.url.into()));
    Ok(Servers::new(urls.collect(), stop))
}
