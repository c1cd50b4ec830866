//! Why a business-data tool refuses a call. Each message says what an agent can do instead.

use super::{Language, phrase};

/// A `String` that has no field name or comment is an object's name.
#[derive(Debug)]
pub enum DataError {
    UnknownName {
        nearest: Option<String>,
    },
    NotReadable(String),
    NotWritable(String),
    OutOfScope(String),
    NoObject(String),
    NoVersion(i64),
    /// The object has changed since the version that the caller named.
    Stale {
        current: i64,
    },
    /// Another write of the object came between this write's read and its first request.
    Contended,
    /// The document is marked for deletion, so it cannot be posted.
    MarkedForDeletion,
    Ambiguous(String),
    /// Other rows refer to a row or value that the change would remove.
    ReferredTo,
    /// Other rows refer to the object, so it cannot be marked for deletion.
    InUse,
    /// The register cannot distinguish two documents of different types that have the same id.
    SharedRecorder(String),
    OtherTool {
        name: String,
        tool: &'static str,
    },
    /// The register changes only when a document is posted.
    ChangedOnlyByPosting(String),
    NotPostable(String),
    NotMarkable(String),
    Keyless(String),
    ReadOnlyView(String),
    NoPrivilege(String),
    /// The object's lines or movements cannot distinguish its key from another key.
    SharedOwner(String),
    LeftoverLines(String),
    KeyTaken(String),
    KeyNeeded {
        name: String,
        field: String,
    },
    /// The database gave no error, and did not make the change.
    Ignored,
    /// The gateway may not read every column of the table that has this name.
    Unreadable(String),
    /// A stored version lacks some columns of the table that has this name.
    VersionLacksColumns(String),
    /// A query needs more of this table than the gateway fetches for one query.
    TooManyRows {
        table: String,
        limit: usize,
    },
    /// The virtual table cannot be limited to the caller's scope. `register` can.
    UnscopedTotals {
        table: String,
        register: String,
    },
    /// The virtual table was given something else than these periods.
    BadPeriods {
        table: String,
        periods: String,
    },
}

impl DataError {
    pub(super) fn class(&self) -> (u16, &'static str) {
        match self {
            Self::NotReadable(_)
            | Self::NotWritable(_)
            | Self::OutOfScope(_)
            | Self::UnscopedTotals { .. } => (403, "FORBIDDEN"),
            Self::TooManyRows { .. } => (413, "TOO_LARGE"),
            Self::UnknownName { .. } | Self::NoObject(_) | Self::NoVersion(_) => (404, "NOT_FOUND"),
            Self::Stale { .. }
            | Self::Contended
            | Self::MarkedForDeletion
            | Self::Ambiguous(_)
            | Self::ReferredTo
            | Self::InUse
            | Self::SharedRecorder(_)
            | Self::SharedOwner(_)
            | Self::LeftoverLines(_)
            | Self::KeyTaken(_)
            | Self::Ignored
            | Self::Unreadable(_)
            | Self::VersionLacksColumns(_) => (409, "CONFLICT"),
            Self::OtherTool { .. }
            | Self::ChangedOnlyByPosting(_)
            | Self::NotPostable(_)
            | Self::NotMarkable(_)
            | Self::ReadOnlyView(_)
            | Self::NoPrivilege(_)
            | Self::KeyNeeded { .. }
            | Self::BadPeriods { .. }
            | Self::Keyless(_) => (400, "INVALID_ARGUMENT"),
        }
    }

    pub(super) fn message(&self, language: Language) -> String {
        match self {
            Self::UnknownName {
                nearest: Some(name),
            } => phrase!(
                language,
                "Nothing has this `name`. Did you mean `{name}`?",
                "С таким `name` ничего не найдено. Возможно, `{name}`?"
            ),
            Self::UnknownName { nearest: None } => phrase!(
                language,
                "Nothing has this `name`. listMetadata gives the names.",
                "С таким `name` ничего не найдено. Имена перечисляет listMetadata."
            ),
            Self::NotReadable(name) => {
                phrase!(
                    language,
                    "You are not allowed to read `{name}`.",
                    "Недостаточно прав для чтения `{name}`."
                )
            }
            Self::NotWritable(name) => {
                phrase!(
                    language,
                    "You are not allowed to write `{name}`.",
                    "Недостаточно прав для записи `{name}`."
                )
            }
            Self::OutOfScope(name) => phrase!(
                language,
                "The change would write a row of `{name}` outside your scope. Nothing was written.",
                "Изменение затронуло бы запись `{name}` вне вашей области доступа. Ничего не записано."
            ),
            Self::NoObject(name) => phrase!(
                language,
                "No `{name}` has this key. Find it with query.",
                "В `{name}` нет записи с таким ключом. Найдите её через query."
            ),
            Self::NoVersion(version) => phrase!(
                language,
                "There is no version {version} to restore. listObjectHistory gives the versions.",
                "Версии {version} для восстановления нет. Версии перечисляет listObjectHistory."
            ),
            Self::Stale { current } => phrase!(
                language,
                "The object has changed, and is now at version {current}. Nothing was written: read it again with getObject.",
                "Объект изменился, его текущая версия — {current}. Ничего не записано: прочитайте его заново через getObject."
            ),
            Self::TooManyRows { table, limit } => phrase!(
                language,
                "The query needs too much of `{table}`: at most {limit} rows are fetched for one query, and fewer if they are wide. Nothing was computed. Narrow that table in its own SELECT, by comparing a date, a reference or a number with a literal or a parameter, and name fewer columns. For totals, use a register's Balance or Turnovers.",
                "Запросу нужно слишком много данных из `{table}`: для одного запроса читается не более {limit} строк, а широких — меньше. Ничего не вычислено. Ограничьте эту таблицу в её собственном SELECT, сравнив дату, ссылку или число с литералом или параметром, и выберите меньше столбцов. Для итогов используйте Balance или Turnovers регистра."
            ),
            Self::UnscopedTotals { table, register } => phrase!(
                language,
                "`{table}` cannot be limited to your scope. Query the records of `{register}` instead.",
                "`{table}` нельзя ограничить вашей областью доступа. Запросите записи `{register}`."
            ),
            Self::BadPeriods { table, periods } => phrase!(
                language,
                "`{table}` takes ({periods}). Each is a string or a parameter with a date or a local time, such as '2025-01-31' or '2025-01-31T09:00:00', or NULL.",
                "`{table}` принимает ({periods}). Каждый аргумент — строка или параметр с датой или местным временем, например '2025-01-31' или '2025-01-31T09:00:00', либо NULL."
            ),
            Self::Contended => phrase!(
                language,
                "Another write is changing the object. Read it again with getObject, and then repeat the call. Nothing was written.",
                "Объект изменяется другой записью. Прочитайте его заново через getObject и повторите вызов. Ничего не записано."
            ),
            Self::MarkedForDeletion => phrase!(
                language,
                "A document that is marked for deletion cannot be posted. Clear the mark with setDeletionMark.",
                "Документ, помеченный на удаление, нельзя провести. Снимите пометку через setDeletionMark."
            ),
            Self::Ambiguous(name) => phrase!(
                language,
                "More than one row of `{name}` has this key.",
                "В `{name}` больше одной записи с таким ключом."
            ),
            Self::InUse => phrase!(
                language,
                "Other rows refer to the object, so it is not marked for deletion.",
                "На объект ссылаются другие записи, поэтому он не помечен на удаление."
            ),
            Self::ReferredTo => phrase!(
                language,
                "Other rows refer to a row or value that this would remove. Nothing was written.",
                "На удаляемую запись или значение ссылаются другие записи. Ничего не записано."
            ),
            Self::SharedRecorder(name) => phrase!(
                language,
                "A posted document of another type has the same id, and `{name}` cannot tell their rows apart. Nothing was written.",
                "Проведённый документ другого вида имеет тот же id, и `{name}` не различает их движения. Ничего не записано."
            ),
            Self::OtherTool { name, tool } => {
                phrase!(
                    language,
                    "Use {tool} for `{name}`.",
                    "Для `{name}` используйте {tool}."
                )
            }
            Self::ChangedOnlyByPosting(name) => phrase!(
                language,
                "`{name}` changes only when a document is posted. Use setDocumentPosted.",
                "`{name}` меняется только при проведении документов. Используйте setDocumentPosted."
            ),
            Self::NotPostable(name) => phrase!(
                language,
                "`{name}` cannot be posted.",
                "`{name}` не проводится."
            ),
            Self::NotMarkable(name) => {
                phrase!(
                    language,
                    "`{name}` has no deletion mark.",
                    "У `{name}` нет пометки удаления."
                )
            }
            Self::ReadOnlyView(name) => phrase!(
                language,
                "`{name}` is a view that the database cannot write.",
                "`{name}` — представление, в которое база данных не может писать."
            ),
            Self::NoPrivilege(name) => phrase!(
                language,
                "The database does not let the gateway make this change to `{name}`.",
                "База данных не разрешает шлюзу такое изменение `{name}`."
            ),
            Self::SharedOwner(name) => phrase!(
                language,
                "The lines or movements of `{name}` cannot tell this key from another one.",
                "Строки или движения `{name}` не отличают этот ключ от другого."
            ),
            Self::LeftoverLines(name) => phrase!(
                language,
                "Lines or movements are left under this key of `{name}`, and would become the object's. Nothing was written.",
                "Под этим ключом `{name}` остались строки или движения, и они достались бы объекту. Ничего не записано."
            ),
            Self::KeyTaken(name) => phrase!(
                language,
                "A row of `{name}` already has this key. Nothing was written.",
                "В `{name}` уже есть запись с таким ключом. Ничего не записано."
            ),
            Self::KeyNeeded { name, field } => phrase!(
                language,
                "Send `{field}`. A rule or a trigger writes the rows of `{name}`, so the database cannot tell a key that it chose.",
                "Передайте `{field}`. Записи `{name}` пишет правило или триггер, и база данных не может сообщить выбранный ею ключ."
            ),
            Self::Ignored => phrase!(
                language,
                "The database ignored the change, as a trigger, a rule or a policy can make it do. Nothing was written.",
                "База данных не выполнила изменение: так может действовать триггер, правило или политика. Ничего не записано."
            ),
            Self::Unreadable(table) => phrase!(
                language,
                "The gateway may not read every column of `{table}`, so a row deleted there could not be brought back whole. Nothing was written.",
                "Шлюзу доступны не все столбцы `{table}`, и удалённую оттуда запись нельзя было бы вернуть целиком. Ничего не записано."
            ),
            Self::VersionLacksColumns(table) => phrase!(
                language,
                "A row of `{table}` cannot be brought back whole: its version does not hold each of the table's columns.",
                "Запись `{table}` нельзя вернуть целиком: в её версии есть не все столбцы таблицы."
            ),
            Self::Keyless(name) => phrase!(
                language,
                "The rows of `{name}` have no key. Read them with query.",
                "У записей `{name}` нет ключа. Читайте их через query."
            ),
        }
    }
}
