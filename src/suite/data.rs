//! Gives each database of a test its tables and rows.

use std::path::{Path, PathBuf};

use crate::diagnostic::{Report, Span, Spanned};
use crate::disk::Disk;
use crate::map::Inputs;
use crate::map::suite::Setup;
use crate::plan::{Database, Plan};
use crate::sources::sql::{copy_file, run_script};

/// What the setups say about one database.
pub struct Seed {
    /// A SQLite file to start from.
    pub copy: Option<Spanned<PathBuf>>,
    /// The script that creates the database.
    pub init: Option<Spanned<String>>,
    /// The scripts that run after `copy` or `init`.
    pub sql: Vec<Spanned<String>>,
}

/// Returns a seed for each of the plan's databases.
pub fn seeds(
    plan: &Plan,
    setups: [&Setup; 2],
    disk: &mut Disk,
    report: &mut Report,
) -> Option<Vec<Seed>> {
    let mut all = setups.iter().flat_map(|setup| &setup.data);
    let names = || plan.databases.iter().map(|database| database.name.as_str());
    if let Some(unknown) = all.find(|seed| !names().any(|name| name == *seed.name)) {
        let message = format!("the map has no database `{}`", unknown.name.value);
        report
            .error("unknown-source", unknown.name.span, message)
            .suggest(&unknown.name, names(), "name one of its `sources`");
        return None;
    }
    names()
        .map(|name| Seed::read(name, setups, disk, report))
        .collect()
}

impl Seed {
    /// The last `copy` or `init` counts, and every `sql`.
    fn read(name: &str, setups: [&Setup; 2], disk: &mut Disk, report: &mut Report) -> Option<Self> {
        let all = setups.iter().flat_map(|setup| &setup.data);
        let own: Vec<_> = all
            .filter(|data| *data.name == *name)
            .filter_map(|data| data.body.as_ref())
            .collect();
        let start = own
            .iter()
            .rfind(|data| data.copy.is_some() || data.init.is_some());
        let path_of = |name: &Spanned<String>| {
            let folder = report.file(name.span.file).folder();
            name.span.with_value(folder.join(&name.value))
        };
        let copy = start.and_then(|data| data.copy.as_ref()).map(path_of);
        let init = match start.and_then(|data| data.init.as_ref()).map(path_of) {
            Some(path) => {
                let file = Inputs::new(disk).text(&path, Some(path.span), report)?;
                Some(path.span.with_value(report.file(file).text.to_string()))
            }
            None => None,
        };
        let sql = own.iter().filter_map(|data| data.sql.clone()).collect();
        Some(Self { copy, init, sql })
    }

    /// Without `copy` and `init`, the file starts from its source's own `init`.
    pub fn create_file(
        &self,
        path: &Path,
        source: &Database,
        test: Span,
        report: &mut Report,
    ) -> Option<()> {
        let start = match (&self.copy, &self.init) {
            (Some(copy), _) => (copy.span, copy_file(copy, path)),
            (_, Some(init)) => (init.span, run_script(path, init)),
            _ => (
                test,
                run_script(path, source.init.as_deref().map_or("", String::as_str)),
            ),
        };
        let scripts = self.sql.iter().map(|sql| (sql.span, run_script(path, sql)));
        let mut results = std::iter::once(start).chain(scripts);
        if let Some((span, Err(cause))) = results.find(|(_, result)| result.is_err()) {
            report_failure(span, &cause, "it must be SQLite's own", report);
            return None;
        }
        Some(())
    }
}

pub fn report_failure(span: Span, cause: &str, hint: &str, report: &mut Report) {
    let message = format!("the test data cannot be made: {cause}");
    report.error("test-failed", span, message).hint(hint);
}
