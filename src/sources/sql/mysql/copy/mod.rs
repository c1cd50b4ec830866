//! Gives a test a database of its own, and drops it afterwards.
//!
//! A transaction cannot isolate a test here. A change of schema commits, some tables have no
//! rollback, and a rollback does not take back AUTO_INCREMENT.

mod contents;

use std::sync::{Arc, mpsc};
use std::time::Duration;

use futures_util::future::LocalBoxFuture;

use super::Settings;
use super::confinement::Confinement;
use super::connection::Connection;
use crate::call::Failure;
use crate::sources::sql::error::DriverError;
use crate::sources::sql::isolation::{Contents, Isolation};
use crate::sources::sql::link::with_timeout;
use crate::sources::{BACKGROUND, CONNECT_TIMEOUT};

const PREFIX: &str = "routegate_test_";
const RANDOM_DIGITS: usize = 16;
const DROP_TIMEOUT: Duration = Duration::from_secs(30);

const OBJECTS: &str = "SELECT table_schema, table_name FROM information_schema.tables \
    UNION ALL SELECT routine_schema, routine_name FROM information_schema.routines";

pub struct TestCopy {
    settings: Arc<Settings>,
    confinement: Arc<Confinement>,
    /// It holds a lock that has the copy's name, and so tells other runs that the copy is in use.
    owner: Connection,
    left_out: Vec<String>,
}

impl TestCopy {
    pub async fn create(settings: Settings, contents: Contents) -> Result<Self, String> {
        if contents == Contents::Existing && settings.database.is_none() {
            return Err("its URL names no database to take the tables from".into());
        }
        let created = Self::create_empty(settings).await;
        let mut copy = created.map_err(|error| error.to_string())?;
        if contents == Contents::Existing {
            let fill =
                async { contents::copy(&mut copy.connect().await?, &copy.confinement).await };
            let filled = fill.await;
            copy.left_out =
                filled.map_err(|cause| format!("its database cannot be copied: {cause}"))?;
        }
        Ok(copy)
    }

    /// Returns the settings for the test's calls.
    pub fn redirect(&self, settings: Settings) -> Settings {
        Settings {
            database: Some(self.confinement.copy.clone()),
            confinement: Some(self.confinement.clone()),
            ..settings
        }
    }

    async fn create_empty(settings: Settings) -> Result<Self, DriverError> {
        let mut owner = open(&settings).await?;
        let mut databases = owner.select("SHOW DATABASES").await?.concat();
        for name in databases.iter().filter(|name| is_copy(name)) {
            // A run that was killed has left it. It may belong to another account.
            if owner
                .select(&format!("SELECT IS_FREE_LOCK('{name}')"))
                .await?
                == [["1"]]
            {
                let _ = with_timeout(DROP_TIMEOUT, remove(&settings, name)).await;
            }
        }
        // Nothing can be written there.
        databases.retain(|name| name != "information_schema");
        let objects = owner.select(OBJECTS).await?.into_iter();
        let objects = objects.filter_map(|row| <[String; 2]>::try_from(row).ok());
        let random = getrandom::u64().map_err(Failure::internal)?;
        let name = format!("{PREFIX}{random:0RANDOM_DIGITS$x}");
        let confinement = Confinement {
            copy: name.clone(),
            original: settings.database.clone().unwrap_or_default(),
            databases: databases.iter().map(|name| name.to_lowercase()).collect(),
            objects: objects
                .map(|[database, name]| (database.to_lowercase(), name.to_lowercase()))
                .collect(),
        };
        owner.run(&format!("DO GET_LOCK('{name}', 0)")).await?;
        let collation = owner.select("SELECT @@collation_database").await?;
        let create = format!(
            "CREATE DATABASE {name} COLLATE {}",
            collation.concat().concat()
        );
        let mut copy = Self {
            settings: Arc::new(settings),
            confinement: Arc::new(confinement),
            owner,
            left_out: Vec::new(),
        };
        copy.owner.run(&create).await.map_err(|cause| {
            DriverError::Statement(format!(
                "a test needs a database of its own, so its account needs \
                 GRANT ALL ON `routegate\\_test\\_%`.* ({cause})"
            ))
        })?;
        Ok(copy)
    }

    async fn connect(&self) -> Result<Connection, DriverError> {
        let mut connection = open(&self.settings).await?;
        let name = &self.confinement.copy;
        let enter = format!("USE {name}; SET NAMES utf8mb4; SET autocommit = 1");
        connection.run(&enter).await?;
        Ok(connection)
    }
}

impl Isolation for TestCopy {
    fn left_out(&self) -> &[String] {
        &self.left_out
    }

    fn run_script<'a>(&'a self, script: &'a str) -> LocalBoxFuture<'a, Result<(), String>> {
        Box::pin(async move {
            let script = self.confinement.confine(script)?;
            let run = async {
                let mut connection = self.connect().await?;
                // The server refuses a script that has no statement.
                connection.run(&format!("DO 0; {script}")).await?;
                connection.run("COMMIT").await
            };
            run.await.map_err(|error| error.to_string())
        })
    }
}

/// If this fails, the next run drops the copy.
impl Drop for TestCopy {
    fn drop(&mut self) {
        let (settings, name) = (self.settings.clone(), self.confinement.copy.clone());
        let (done, wait) = mpsc::channel::<()>();
        BACKGROUND.spawn(async move {
            let _ = with_timeout(DROP_TIMEOUT, remove(&settings, &name)).await;
            drop(done);
        });
        let _ = wait.recv();
    }
}

async fn open(settings: &Settings) -> Result<Connection, DriverError> {
    with_timeout(CONNECT_TIMEOUT, Connection::open(settings)).await
}

fn is_copy(name: &str) -> bool {
    name.strip_prefix(PREFIX).is_some_and(|digits| {
        digits.len() == RANDOM_DIGITS && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
    })
}

/// A statement that still runs in the copy would hold up the drop, so its session is ended first.
async fn remove(settings: &Settings, name: &str) -> Result<(), DriverError> {
    let mut connection = open(settings).await?;
    let sessions = format!("SELECT id FROM information_schema.processlist WHERE db = '{name}'");
    for session in connection.select(&sessions).await?.concat() {
        let _ = connection.run(&format!("KILL {session}")).await;
    }
    let drop = format!("DROP DATABASE IF EXISTS {name}");
    connection.run(&drop).await
}
