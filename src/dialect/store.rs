//! How the gateway's own state is stored on an engine.

/// The rules of an engine that can be the state database.
///
/// A script is a list of statements, separated by semicolons.
pub trait StoreDialect: Sync {
    /// The definition of a primary key that the database numbers, never giving a number twice.
    fn counter_column(&self) -> &'static str;

    /// How to create a state in format 1. `tables` is the script that creates its tables.
    fn setup(&self, tables: &str) -> StoreSetup;

    /// A query that returns the format of the state as `number`.
    fn format_query(&self) -> &'static str;

    /// The statements of one transaction that runs the script `steps` and records the new `format`.
    fn upgrade_statements(&self, steps: &str, format: u64) -> Vec<String>;

    /// An expression for the database's time, in whole microseconds since 1970.
    fn clock_micros(&self) -> &'static str;

    /// The condition that a journal record's `comment` matches the pattern that is bound to `?`.
    fn comment_matches(&self) -> &'static str;

    /// The pattern for a text that contains `part`, ignoring case. It lists both cases of each
    /// letter, because a database may know the cases of Latin letters only.
    fn contains_pattern(&self, part: &str) -> String;

    /// An expression for the integer `field` of the JSON object that a text column has.
    fn json_integer(&self, column: &str, field: &str) -> String;

    /// A cheap query that returns, as `number`, at least as many bytes as the journal takes.
    fn journal_bytes_query(&self) -> &'static str;

    /// A statement that takes the lock with the number that is bound to `?`, until its transaction
    /// ends. Returns `None` if the engine runs only one writer at a time.
    fn lock_statement(&self) -> Option<&'static str>;

    /// Returns `None` if the state is not a file on the gateway's own disk.
    fn file_queries(&self) -> Option<FileQueries>;
}

/// The queries that look after a state that is a file.
pub struct FileQueries {
    /// Copies the write-ahead log into the file, so that the log's space is used again.
    pub checkpoint: &'static str,
    /// Returns, as `number`, the bytes inside the file that new rows can take.
    pub unused_bytes: &'static str,
    /// Returns, as `quick_check`, `ok` or the first damage that it finds in the file.
    pub quick_check: &'static str,
    /// A part of the error of a query that meets such damage.
    pub corruption_message: &'static str,
}

/// How a state database is created.
pub enum StoreSetup {
    /// If the file is missing, this script creates it.
    File { script: String },
    /// The tables are created in a database that exists. Each query returns `number`, which is 0
    /// or missing for "no".
    Server {
        /// Asks whether the database can store any text.
        accepts_any_text_query: &'static str,
        /// The error for a database that cannot.
        encoding_error: &'static str,
        /// Asks whether the tables exist.
        exists_query: &'static str,
        script: String,
    },
}
