//! One connection, set up so that SQLite itself enforces the limits of its role.

use std::path::Path;
use std::sync::{Arc, Weak};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::{Connection, OpenFlags};

use super::recorder::Recorder;
#[cfg(unix)]
use super::waiting_writer::WaitingWriter;
use super::{execute, functions, heap};
use crate::plan::Deadline;
use crate::sources::sql::error::DriverError;
use crate::sources::sql::{Job, MayRead, QueryResult, Role, SqlAuthor};

const CACHED_STATEMENTS: usize = 256;
const STEPS_BETWEEN_CHECKS: i32 = 1000;
/// The longest value that a read may build, unless its result is allowed to be longer.
const MAX_VALUE_BYTES: usize = 64 << 20;
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);

/// The authorizer's rule while a caller's query runs. Setting another authorizer would make the
/// connection prepare all its statements again.
type ReadRule = Arc<Mutex<Option<Arc<MayRead>>>>;

pub struct Link {
    pub connection: Connection,
    file: file_id::FileId,
    #[cfg(unix)]
    pub waiting_writer: WaitingWriter,
    may_read: ReadRule,
    recorder: Option<Box<Recorder>>,
    /// The thread that last took this connection from the idle list.
    pub thread: Option<ThreadId>,
}

impl Link {
    pub fn open(path: &Path, role: Role) -> Result<Self, DriverError> {
        let file = identify(path)?;
        // Readers do not use READ_ONLY, because such a connection cannot recover the journal of a
        // crashed writer.
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = Connection::open_with_flags(path, flags)?;
        let may_read = set_up(&mut connection, role)?;
        Ok(Self {
            connection,
            file,
            #[cfg(unix)]
            waiting_writer: WaitingWriter::watch(path)
                .map_err(|error| cannot_open(path, &error))?,
            may_read,
            recorder: None,
            thread: None,
        })
    }

    /// Reuses a connection only if its file is still at `path`. A connection follows its file
    /// through a rename or deletion, so it would return stale rows and accept writes that are then
    /// lost.
    pub fn reuse(idle: Option<Self>, path: &Path, role: Role) -> Result<Self, DriverError> {
        match idle {
            Some(link) if link.file == identify(path)? => Ok(link),
            _ => Self::open(path, role),
        }
    }

    /// From the next read until [`Self::reset`], all reads see one state of the data.
    pub fn begin(&self) -> Result<(), DriverError> {
        if self.connection.is_autocommit() {
            self.connection.prepare_cached("BEGIN")?.raw_execute()?;
        }
        Ok(())
    }

    pub fn read(&mut self, job: &Job, stop: &StopSignal) -> Result<QueryResult, DriverError> {
        if job.sql.statements.len() > 1 {
            self.begin()?;
        }
        self.run(job, stop)
    }

    pub fn run(&mut self, job: &Job, stop: &StopSignal) -> Result<QueryResult, DriverError> {
        run(&mut self.connection, &self.may_read, job, stop)
    }

    pub fn recorder(&mut self) -> Result<(&mut Recorder, &Connection), DriverError> {
        let recorder = match self.recorder.take() {
            Some(recorder) => recorder,
            None => Box::new(Recorder::new(&self.connection)?),
        };
        Ok((self.recorder.insert(recorder), &self.connection))
    }

    /// Rolls back any open transaction, and returns whether the connection can be used again.
    pub fn reset(&self) -> bool {
        self.connection.is_autocommit() || self.connection.execute_batch("ROLLBACK").is_ok()
    }
}

pub fn set_up(connection: &mut Connection, role: Role) -> Result<ReadRule, DriverError> {
    connection.busy_timeout(Duration::ZERO)?;
    connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
    // Otherwise a misspelt "column" is taken for a string.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, true)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    connection.pragma_update(None, "query_only", role == Role::Reader)?;
    // Unit tests and fuzz targets do not start as the program does.
    if !heap::is_installed() {
        connection.pragma_update(None, "hard_heap_limit", heap::MAX_BYTES)?;
    }
    let may_read = ReadRule::default();
    let rule = may_read.clone();
    connection.authorizer(Some(move |request: AuthContext<'_>| match &*rule.lock() {
        Some(may_read) => allow_only_reads(request, &**may_read),
        None => protect_settings(request),
    }))?;
    functions::add(connection)?;
    Ok(may_read)
}

pub fn run(
    connection: &mut Connection,
    rule: &ReadRule,
    job: &Job,
    stop: &StopSignal,
) -> Result<QueryResult, DriverError> {
    if job.role == Role::Reader {
        let max_length = i32::try_from(MAX_VALUE_BYTES.max(job.max_bytes)).unwrap_or(i32::MAX);
        connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, max_length)?;
    }
    let stop = stop.clone();
    connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(move || stop.is_due()))?;
    if let SqlAuthor::Caller(may_read) = &job.author {
        *rule.lock() = Some(may_read.clone());
    }
    let result = heap::within_limit(&job.author, || execute::run_job(connection, job));
    *rule.lock() = None;
    connection.progress_handler(0, None::<fn() -> bool>)?;
    result
}

fn identify(path: &Path) -> Result<file_id::FileId, DriverError> {
    file_id::get_file_id(path).map_err(|error| cannot_open(path, &error))
}

fn cannot_open(path: &Path, error: &std::io::Error) -> DriverError {
    DriverError::Unreachable(format!("cannot open `{}`: {error}", path.display()))
}

fn protect_settings(request: AuthContext<'_>) -> Authorization {
    match request.action {
        AuthAction::Attach { .. } => Authorization::Deny,
        AuthAction::Pragma {
            pragma_name,
            pragma_value: Some(_),
        } if ["query_only", "foreign_keys"]
            .iter()
            .any(|guarded| pragma_name.eq_ignore_ascii_case(guarded)) =>
        {
            Authorization::Deny
        }
        _ => Authorization::Allow,
    }
}

fn allow_only_reads(request: AuthContext<'_>, may_read: &MayRead) -> Authorization {
    let is_allowed = match request.action {
        AuthAction::Read {
            table_name,
            column_name,
        } => may_read(table_name, column_name, request.accessor),
        AuthAction::Select | AuthAction::Recursive | AuthAction::Function { .. } => true,
        _ => false,
    };
    if is_allowed {
        Authorization::Allow
    } else {
        Authorization::Deny
    }
}

/// Signals that work must end, either at a deadline or when its caller has left.
#[derive(Clone)]
pub struct StopSignal {
    deadline: Deadline,
    waiter: Option<Weak<()>>,
}

impl StopSignal {
    pub fn at(deadline: Deadline) -> Self {
        Self {
            deadline,
            waiter: None,
        }
    }

    pub fn at_or_when_dropped(deadline: Deadline) -> (Self, Arc<()>) {
        let waiter = Arc::new(());
        let stop = Self {
            deadline,
            waiter: Some(Arc::downgrade(&waiter)),
        };
        (stop, waiter)
    }

    pub fn is_due(&self) -> bool {
        self.deadline.has_passed()
            || self
                .waiter
                .as_ref()
                .is_some_and(|waiter| waiter.strong_count() == 0)
    }

    /// Repeats `attempt` while another connection holds the lock. SQLite's own wait cannot be ended
    /// early.
    pub fn retry_while_locked<T>(
        &self,
        mut attempt: impl FnMut() -> Result<T, DriverError>,
    ) -> Result<T, DriverError> {
        let started = Instant::now();
        loop {
            if self.is_due() {
                return Err(DriverError::Stopped);
            }
            match attempt() {
                Err(DriverError::Locked) if started.elapsed() < LOCK_TIMEOUT => {
                    std::thread::sleep(
                        (started.elapsed() / 4)
                            .clamp(Duration::from_micros(200), Duration::from_millis(20)),
                    );
                }
                done => return done,
            }
        }
    }
}
