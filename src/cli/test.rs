//! `routegate test`: runs files of tests and prints the results.

use std::io;
use std::path::{Path, PathBuf};

use super::test_source::{self, SourceUrl};
use super::{CommandResult, Exit, compile_plan, or_print_errors, print};
use crate::diagnostic::Report;
use crate::disk::Disk;
use crate::map::{self, Inputs};
use crate::suite::{self, Failed, Servers};

/// Run a map's tests, on throwaway SQLite data and canned upstream answers
///
/// Without --source, no real source is reached. No variable is read. Exits with 1 if a test fails.
#[derive(clap::Args)]
pub struct Test {
    /// The files of tests [default: routes.test.yaml, or NAME.test.yaml beside the map that -c names]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Run the SQL of this PostgreSQL or MySQL source on the server at URL, and leave its data as it was
    #[arg(long = "source", value_name = "NAME=URL")]
    sources: Vec<String>,
}

impl Test {
    pub fn run(mut self, named_map: Option<&Path>) -> CommandResult {
        if self.files.is_empty() {
            self.files.push(
                named_map
                    .unwrap_or(Path::new("routes.yaml"))
                    .with_extension("test.yaml"),
            );
        }
        let sources = SourceUrl::parse_all(&self.sources)?;
        let servers = test_source::servers(&sources)?;
        let mut results = Vec::new();
        for file in &self.files {
            // A URL with a space in it may have been split, and may hold a password.
            if !file.exists() && !sources.is_empty() && file.to_string_lossy().contains(['=', '@'])
            {
                let message = "an argument is no file of tests; put quotes around NAME=URL";
                return Err(Exit::Usage(message.into()));
            }
            if !file.exists() {
                return Err(Exit::Failure(format!(
                    "there is no `{}`; `routegate init` writes an example",
                    file.display()
                )));
            }
            results.extend(run_file(file, named_map, &sources, &servers)?);
        }
        let passed = results.iter().filter(|passed| **passed).count();
        print(&format!(
            "\n{passed} passed, {} failed.\n",
            results.len() - passed
        ))?;
        if passed == results.len() {
            Ok(())
        } else {
            Err(Exit::Findings)
        }
    }
}

/// Runs the tests of one file, and returns whether each one passed.
fn run_file(
    file: &Path,
    named_map: Option<&Path>,
    sources: &[SourceUrl],
    servers: &Servers,
) -> Result<Vec<bool>, Exit> {
    let mut disk = Disk::default();
    let mut report = Report::default();
    let suite = map::suite::load(file, &mut Inputs::new(&mut disk), &mut report);
    let suite = or_print_errors(suite, &report)?;
    let same_name_map = file
        .to_str()
        .and_then(|file| file.strip_suffix(".test.yaml"))
        .map(|stem| PathBuf::from(format!("{stem}.yaml")));
    let map = match (named_map, &suite.map) {
        (_, Some(named_in_file)) => file.with_file_name(&named_in_file.value),
        (Some(named), None) => named.into(),
        (None, None) => same_name_map
            .filter(|map| map.exists())
            .unwrap_or_else(|| "routes.yaml".into()),
    };
    let plan = compile_plan(&map)?;
    for source in sources {
        source.check(&plan)?;
    }

    let mut results = Vec::new();
    for (name, test) in suite
        .tests
        .iter()
        .filter_map(|test| Some((&test.name, test.body.as_ref()?)))
    {
        let passed = match suite::run_test(test, &suite, &map, servers, &mut disk, &mut report) {
            Ok(()) => true,
            Err(Failed::Reported) => false,
            Err(Failed::Run(cause)) => return Err(Exit::Failure(cause)),
        };
        results.push(passed);
        print(&format!(
            "{} {}\n",
            if passed { "ok    " } else { "FAILED" },
            name.replace(char::is_control, " ")
        ))?;
    }
    if report.has_errors() {
        print(&format!("\n{}\n", report.to_text(&io::stdout()).trim_end()))?;
    }
    Ok(results)
}
