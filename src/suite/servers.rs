//! `test --source`: the database servers that run a test's SQL in place of SQLite.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Either, Shared, pending, select};

use super::data::{Seed, report_failure};
use crate::diagnostic::{Report, Span, Spanned};
use crate::dialect::lex::lex;
use crate::export::trigger_scripts;
use crate::plan::{self, Plan};
use crate::sources::BACKGROUND;
use crate::sources::sql::{Contents, Database, Isolation};

/// The URL for each source that `--source` names.
pub struct Servers {
    urls: Vec<(String, String)>,
    /// It completes when the person stops the command.
    stop: Shared<BoxFuture<'static, ()>>,
}

/// One test's data on a server.
pub struct ServerData {
    pub database: Arc<Database>,
    /// Why the triggers for undo are missing. It matters only to a test that fails.
    pub trigger_problem: Option<String>,
    pub isolation: Box<dyn Isolation>,
}

/// Why a test did not pass.
pub enum Failed {
    /// The report has the reason, and the other tests go on.
    Reported,
    /// No more tests can run.
    Run(String),
}

impl Servers {
    pub fn none() -> Self {
        Self::new(Vec::new(), pending())
    }

    pub fn new(
        urls: Vec<(String, String)>,
        stop: impl Future<Output = ()> + Send + 'static,
    ) -> Self {
        let stop = stop.boxed().shared();
        Self { urls, stop }
    }

    pub fn url(&self, source: &str) -> Option<&str> {
        let (_, url) = self.urls.iter().find(|(name, _)| name == source)?;
        Some(url)
    }

    /// A stop drops the work and then the test's data, which the end of the process would not.
    pub async fn until_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T, Failed> {
        match select(self.stop.clone(), Box::pin(work)).await {
            Either::Left(_) => Err(Failed::Run("the tests were interrupted".into())),
            Either::Right((done, _)) => Ok(done),
        }
    }

    /// Returns `None` if the source runs on SQLite.
    pub fn prepare(
        &self,
        plan: &Plan,
        source: &plan::Database,
        seed: &Seed,
        report: &mut Report,
    ) -> Result<Option<ServerData>, Failed> {
        let Some(url) = self.url(&source.name) else {
            return Ok(None);
        };
        if let Some(copy) = &seed.copy {
            let hint = "use `init`, or leave both out to start from the server's tables";
            let cause = "a server cannot start from a SQLite file";
            report_failure(copy.span, cause, hint, report);
            return Err(Failed::Reported);
        }
        let prepared = BACKGROUND.block_on(self.until_stopped(prepare(plan, source, url, seed)))?;
        match prepared {
            Ok(data) => Ok(Some(data)),
            Err(Problem::Server(cause)) => Err(Failed::Run(format!(
                "the tests cannot use the server of `{}`: {cause}",
                source.name
            ))),
            Err(Problem::Script(span, cause)) => {
                let hint = "with `--source`, it runs on that server";
                report_failure(span, &cause, hint, report);
                Err(Failed::Reported)
            }
        }
    }
}

enum Problem {
    Server(String),
    Script(Span, String),
}

async fn prepare(
    plan: &Plan,
    source: &plan::Database,
    url: &str,
    seed: &Seed,
) -> Result<ServerData, Problem> {
    let start = async |contents| {
        let opening = Database::for_test(&source.name, source.engine, url, contents);
        let (database, isolation) = opening.await.map_err(Problem::Server)?;
        for script in seed.init.iter().chain(&seed.sql) {
            let ran = isolation.run_script(script).await;
            ran.map_err(|cause| Problem::Script(script.span, cause))?;
        }
        let database = Arc::new(database);
        Ok(ServerData {
            database,
            trigger_problem: None,
            isolation,
        })
    };
    let mut data = if seed.init.is_some() {
        start(Contents::Empty).await?
    } else {
        match start(Contents::Existing).await {
            // The test brings its own tables, and the server may have them too.
            Err(first) if seed.sql.iter().any(|sql| creates_table(sql, source)) => {
                start(Contents::Empty).await.map_err(|_| first)?
            }
            started => started?,
        }
    };
    for (name, script) in trigger_scripts(plan) {
        if name == source.name {
            // A test may lack a recorded table that it does not need.
            data.trigger_problem = data.isolation.run_script(&script).await.err();
        }
    }
    Ok(data)
}

fn creates_table(sql: &Spanned<String>, source: &plan::Database) -> bool {
    lex(sql, source.engine.dialect()).is_ok_and(|lexed| {
        let mut pairs = lexed.lexemes.windows(2);
        pairs.any(|pair| pair[0].is("CREATE") && pair[1].is("TABLE"))
    })
}
