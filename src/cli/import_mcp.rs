//! `routegate import mcp`: its flags, and its connection to each server.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use super::{Exit, print_to_stderr};
use crate::diagnostic::Report;
use crate::import::Draft;
use crate::import::mcp::{self, Address, Client, Lists, Server};
use crate::memory::Account;
use crate::plan::{Deadline, Plan, PublicationKind, parse_duration};
use crate::runtime::LoneServer;
use crate::sources::mcp::{ListKind, MAX_LIST_BYTES, Response, Terms};
use crate::sources::{BACKGROUND, Environment};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("address").required(true).args(["url", "from", "command"])))]
pub struct ImportMcp {
    /// The URL of a server that speaks Streamable HTTP
    url: Option<String>,
    /// A client's file with `mcpServers` or `servers`; its programs are started
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Only the server of that file with this name; may be repeated
    #[arg(long = "server", value_name = "NAME", conflicts_with_all = ["url", "command"])]
    servers: Vec<String>,
    /// The name of the source, which starts each tool's name [default: from the URL or the command]
    #[arg(long, conflicts_with = "from")]
    name: Option<String>,
    /// A header for the URL; may be repeated
    #[arg(long = "header", value_name = "NAME: VALUE", conflicts_with_all = ["from", "command"])]
    headers: Vec<String>,
    /// A variable for the command; without a value it is passed on; may be repeated
    #[arg(long, value_name = "NAME[=VALUE]", conflicts_with_all = ["from", "url"])]
    env: Vec<String>,
    /// How long each server may take to start and to list what it has
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = parse_timeout)]
    timeout: Duration,
    /// The program that is the server, and its arguments
    #[arg(last = true)]
    command: Vec<String>,
}

impl ImportMcp {
    pub fn draft(self) -> Result<Draft, Exit> {
        let servers = match &self.from {
            Some(file) => mcp::read_client_file(file, &self.servers).map_err(Exit::Failure)?,
            None => vec![Server::new(self.name.clone(), self.address())],
        };
        Ok(mcp::draft(&servers, &self))
    }

    /// Clap does not parse the headers and the variables, because its errors repeat a value.
    fn address(&self) -> Result<Address, String> {
        let header = |text: &String| {
            let (name, value) = text
                .split_once(':')
                .ok_or("write a header as 'NAME: VALUE'")?;
            Ok((name.trim().into(), value.into()))
        };
        let variable = |text: &String| match text.split_once('=') {
            Some((name, value)) => (name.into(), value.into()),
            None => (text.clone(), format!("${{{text}}}")),
        };
        Ok(match &self.url {
            Some(url) => Address::Url {
                url: url.clone(),
                headers: self
                    .headers
                    .iter()
                    .map(header)
                    .collect::<Result<_, &str>>()?,
            },
            None => Address::Command {
                words: self.command.clone(),
                env: self.env.iter().map(variable).collect(),
                cwd: None,
            },
        })
    }
}

impl Client for ImportMcp {
    fn announce(&self, line: &str) {
        print_to_stderr(&format!("{line}\n"));
    }

    fn list(&self, plan: &Plan, variables: HashMap<String, String>) -> Result<Lists, String> {
        let mut environment = Environment::default();
        environment.variables = variables;
        let mut report = Report::default();
        let bind = |source| LoneServer::bind_in(&mut environment, plan, source, &mut report);
        let bound = plan.servers.first().and_then(bind);
        let Some(server) = bound.as_ref().and_then(|bound| bound.servers.all.first()) else {
            let errors = report.diagnostics().into_iter();
            return Err(Vec::from_iter(errors.map(|error| &*error.message)).join("; "));
        };
        let terms = Terms {
            memory: Account::UNCOUNTED,
            caller: "",
            writes: false,
            max_bytes: MAX_LIST_BYTES,
            deadline: Deadline::after(self.timeout),
            progress: None,
        };
        let mut lists = Lists::default();
        for (list, kind) in [
            (ListKind::Tools, PublicationKind::Tool),
            (ListKind::Resources, PublicationKind::Resource),
            (ListKind::ResourceTemplates, PublicationKind::Resource),
            (ListKind::Prompts, PublicationKind::Prompt),
        ] {
            let request = Response::noting_masks(server.list(list, terms));
            let (listed, masked) = BACKGROUND.block_on(request);
            lists.masked.extend(masked);
            match listed {
                Ok(entries) => lists
                    .entries
                    .extend(entries.into_iter().map(|it| (kind, it))),
                Err(_) if list == ListKind::Tools && terms.deadline.has_passed() => {
                    return Err("it gave no list of tools in time; see `--timeout`".into());
                }
                Err(failure) if list == ListKind::Tools => return Err(failure.for_operator()),
                Err(failure) => lists.failures.push(format!(
                    "its `{}` are left out: {}",
                    list.key(),
                    failure.for_operator()
                )),
            }
        }
        Ok(lists)
    }
}

fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    let is_usable = |time: &Duration| !time.is_zero() && *time <= Duration::from_hours(24);
    let time = parse_duration(text).filter(is_usable);
    time.ok_or("give a time of up to 24h with a unit, such as 30s")
}
