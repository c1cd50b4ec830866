//! `routegate test`: runs files of tests and prints the results.

use std::io;
use std::path::{Path, PathBuf};

use super::{CommandResult, Exit, compile_plan, or_print_errors, print};
use crate::diagnostic::Report;
use crate::disk::Disk;
use crate::map::{self, Inputs};
use crate::suite;

/// Run a map's tests, on throwaway SQLite data and canned upstream answers
///
/// No real source is reached and no variable is read. Exits with 1 if a test fails.
#[derive(clap::Args)]
pub struct Test {
    /// The files of tests [default: routes.test.yaml, or NAME.test.yaml beside the map that -c names]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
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
        let mut results = Vec::new();
        for file in &self.files {
            if !file.exists() {
                return Err(Exit::Failure(format!(
                    "there is no `{}`; `routegate init` writes an example",
                    file.display()
                )));
            }
            results.extend(run_file(file, named_map)?);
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
fn run_file(file: &Path, named_map: Option<&Path>) -> Result<Vec<bool>, Exit> {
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
    compile_plan(&map)?;

    let mut results = Vec::new();
    for (name, test) in suite
        .tests
        .iter()
        .filter_map(|test| Some((&test.name, test.body.as_ref()?)))
    {
        let passed = suite::run_test(test, &suite, &map, &mut disk, &mut report);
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
