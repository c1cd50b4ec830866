//! `routegate import`: prints a map made from an OpenAPI description, a database, an OData
//! service or other MCP servers.

use std::path::PathBuf;

use super::import_mcp::ImportMcp;
use super::{CommandResult, Exit, or_print_errors, print, print_to_stderr};
use crate::diagnostic::Report;
use crate::disk::Disk;
use crate::import::{self, Description, Imported, Options, Selection};

/// Print a whole map made from an API's description, a database, a 1C base or other MCP servers
///
/// The map is read-only until you say otherwise. What could not be imported is named on standard error.
#[derive(clap::Subcommand)]
pub enum Import {
    /// A tool for each operation of a Swagger 2.0 or OpenAPI 3 description
    #[command(
        after_help = "Example:\n  routegate import openapi api.yaml --tag orders --method get > routes.yaml"
    )]
    Openapi {
        /// The description, in JSON or YAML
        file: PathBuf,
        /// Only operations with this tag; may be repeated
        #[arg(long = "tag", value_name = "TAG")]
        tags: Vec<String>,
        /// Only this path and those below it; `*` matches any text; may be repeated
        #[arg(long = "path", value_name = "PATH")]
        paths: Vec<String>,
        /// Only operations with this method; may be repeated
        #[arg(long = "method", value_name = "METHOD", value_delimiter = ',')]
        methods: Vec<String>,
        /// Where the API is served [default: the description's first server]
        #[arg(long)]
        url: Option<String>,
        /// Fix an argument of every operation to text, '${VAR}' or caller.ATTR; may be repeated
        #[arg(long = "pin", value_name = "NAME=VALUE", value_parser = parse_pin)]
        pins: Vec<(String, String)>,
    },
    /// A list tool for each table and view, and a get tool for each that has a key
    #[command(
        after_help = "Example:\n  routegate import database postgres://user:password@host/shop > routes.yaml"
    )]
    Database {
        /// A SQLite file, or a postgres:// or mysql:// URL
        #[arg(value_name = "URL_OR_FILE")]
        address: String,
        /// Describe the tables as business objects, in a `data` section
        #[arg(long)]
        data: bool,
    },
    /// A business object for each catalog, document, register and constant of a 1C base, or for each set of an OData 4 service
    ///
    /// The user and the password come from ONEC_USER and ONEC_PASSWORD, or from the URL.
    #[command(
        after_help = "Example:\n  routegate import odata https://host/base --object 'Catalog.*' > routes.yaml"
    )]
    Odata {
        /// The address of the base or the service, or a saved copy of its `$metadata`
        #[arg(value_name = "URL_OR_FILE")]
        address: String,
        /// Only objects with this name; `*` matches any text; may be repeated
        #[arg(long = "object", value_name = "PATTERN")]
        objects: Vec<String>,
    },
    /// A route for each tool, resource and prompt of other MCP servers
    ///
    /// Secrets in the URL, the headers, the variables and the command become variables of the map.
    #[command(after_help = "Examples:
  routegate import mcp https://issues.example/mcp --header 'Authorization: Bearer ${TOKEN}' > issues.yaml
  routegate import mcp --name docs -- npx -y @modelcontextprotocol/server-filesystem /srv/docs > docs.yaml
  routegate import mcp --from claude_desktop_config.json > servers.yaml")]
    Mcp(ImportMcp),
}

impl Import {
    pub fn run(self) -> CommandResult {
        let what = match self {
            Self::Database { data: true, .. } | Self::Odata { .. } => "Objects",
            Self::Mcp(_) => "Tools, resources and prompts",
            Self::Database { .. } | Self::Openapi { .. } => "Tools",
        };
        let draft = match self {
            Self::Openapi {
                file,
                tags,
                paths,
                methods,
                url,
                pins,
            } => {
                let mut report = Report::default();
                let selection = Selection {
                    tags,
                    paths,
                    methods,
                };
                let description = Description::load(&file, &mut Disk::default(), &mut report);
                let options = Options {
                    selection,
                    url,
                    pins,
                };
                or_print_errors(description, &report)?
                    .draft(&options)
                    .map_err(Exit::Failure)?
            }
            Self::Database { address, data } => {
                import::database(&address, data).map_err(Exit::Failure)?
            }
            Self::Odata { address, objects } => {
                import::odata(&address, &objects).map_err(Exit::Failure)?
            }
            Self::Mcp(flags) => flags.draft()?,
        };
        let Imported { map, count, notes } = draft.finish();
        for note in &notes {
            print_to_stderr(&format!("{note}\n"));
        }
        if count == 0 {
            return Err(Exit::Failure(
                "nothing was found that could be imported".into(),
            ));
        }
        print(&map)?;
        if let reads @ 1.. = import::mcp::count_suggested_reads(&map) {
            print_to_stderr(&format!(
                "Tools marked `read_only` only on their server's word: {reads}. Check each one.\n"
            ));
        }
        print_to_stderr(&format!(
            "{what} imported: {count}. \
             Save the map as routes.yaml, then run `routegate serve --dev`.\n"
        ));
        Ok(())
    }
}

fn parse_pin(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some(("", _)) | None => Err("write it as NAME=VALUE"),
        Some((_, "")) => {
            Err("the value is empty; put '${VAR}' in single quotes, or the shell expands it")
        }
        Some((name, value)) => Ok((name.into(), value.into())),
    }
}
