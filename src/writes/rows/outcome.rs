//! What became of an attempt to take a call back. It shows the keys of rows, and no other value.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::call::{Failure, Language, phrase};
use crate::plan::Route;

pub enum TakenBack {
    Skipped(SkipReason),
    Restored(Restored),
}

/// What the undo of one call has written.
pub struct Restored {
    /// Each row that the call had changed.
    pub rows: Vec<ChangedRow>,
    /// What triggers wrote besides, in those rows or in others.
    pub by_triggers: Vec<ChangedRow>,
    /// The tables that the call may have changed through a foreign key, and that it did not record.
    pub unrecorded_tables: Vec<String>,
    /// The `tables` of its route, at the time of the call.
    pub listed: Vec<String>,
}

pub struct ChangedRow {
    pub table: String,
    /// This is `None` if only the table is known.
    pub key: Option<Map<String, Value>>,
    pub action: RowAction,
    /// The columns that an update has changed.
    pub columns: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum RowAction {
    Delete,
    Insert,
    Update,
}

/// Why a call is not undone. A row is given as its table and its key.
pub enum SkipReason {
    AlreadyUndone,
    LaterFormat,
    TableAltered { table: String },
    UnclearKey { table: String },
    KeyTaken { table: String },
    OtherRows { table: String, harm: Harm },
    RowChanged { row: String },
    RowReferred { row: String, by: String },
    ReferrersHidden { row: String, by: String },
    ParentMissing { row: String, parent: String },
    Ignored { row: String },
    Refused(Box<Failure>),
}

/// What an undo would do to rows that are not the call's own.
#[derive(Clone, Copy)]
pub enum Harm {
    Change,
    /// Only the table of an update is known, and a foreign key could have made it.
    PossibleChange,
    Duplicate,
}

/// Why the work on a call stops.
pub(super) enum Stop {
    Skip(SkipReason),
    /// The transaction cannot go on.
    Fail(Failure),
}

impl From<SkipReason> for Stop {
    fn from(reason: SkipReason) -> Self {
        Self::Skip(reason)
    }
}

/// A statement that the database refuses skips one call. A timeout or an outage ends the undo.
impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        if failure.status() <= 500 {
            Self::Skip(SkipReason::Refused(Box::new(failure)))
        } else {
            Self::Fail(failure)
        }
    }
}

impl Restored {
    /// Returns what the reader must know although the call is undone, if there is anything.
    pub fn warning(&self, route: Option<&Route>, language: Language) -> Option<String> {
        let mut warnings = Vec::new();
        let listed = || self.listed.iter().map(String::as_str);
        let unlisted = route
            .into_iter()
            .flat_map(|route| route.writes_outside(listed()));
        let unlisted = BTreeSet::from_iter(unlisted.map(|(_, table)| table));
        if !unlisted.is_empty() {
            let tables = Vec::from_iter(unlisted).join("`, `");
            warnings.push(phrase!(
                language,
                "The route also writes to `{tables}`, which `tables` did not list. Only the listed tables are restored.",
                "Маршрут пишет и в `{tables}`, чего не было в списке `tables`. Восстановлены только таблицы из списка."
            ));
        }
        if !self.unrecorded_tables.is_empty() {
            let tables = self.unrecorded_tables.join("`, `");
            warnings.push(phrase!(
                language,
                "A foreign key may have changed rows in `{tables}` too. They were not recorded, so they are not restored.",
                "Внешний ключ мог изменить и строки в `{tables}`. Они не были записаны, поэтому не восстановлены."
            ));
        }
        if self.rows.is_empty() {
            warnings.push(phrase!(
                language,
                "The call changed no row in the listed tables, so nothing is restored.",
                "Вызов не изменил ни одной строки в таблицах из списка, поэтому ничего не восстановлено."
            ));
        }
        (!warnings.is_empty()).then(|| warnings.join(" "))
    }
}

impl ChangedRow {
    pub(super) fn somewhere_in(table: &str, action: RowAction) -> Self {
        Self {
            table: table.into(),
            key: None,
            action,
            columns: Vec::new(),
        }
    }

    pub fn to_json(&self) -> Value {
        let mut row = json!({ "table": self.table, "key": self.key, "action": self.action.name() });
        if !self.columns.is_empty() {
            row["columns"] = json!(self.columns);
        }
        row
    }
}

impl RowAction {
    pub fn name(self) -> &'static str {
        match self {
            Self::Delete => "delete",
            Self::Insert => "insert",
            Self::Update => "update",
        }
    }
}

impl Harm {
    fn message(self, table: &str, language: Language) -> String {
        match self {
            Self::Change => phrase!(
                language,
                "A trigger or a foreign key would delete or change rows in `{table}` that the call did not record.",
                "Триггер или внешний ключ удалил бы или изменил строки в `{table}`, которых нет в записи вызова."
            ),
            Self::PossibleChange => phrase!(
                language,
                "A foreign key might change rows in `{table}` that the call did not record. For an exact check, list `{table}` in `tables` and run the script of `routegate export triggers` again.",
                "Внешний ключ мог бы изменить строки в `{table}`, которых нет в записи вызова. Для точной проверки добавьте `{table}` в `tables` и снова выполните скрипт из `routegate export triggers`."
            ),
            Self::Duplicate => phrase!(
                language,
                "A trigger would insert a row into `{table}` that may duplicate a restored row.",
                "Триггер вставил бы в `{table}` строку, которая может дублировать восстановленную."
            ),
        }
    }
}

impl SkipReason {
    pub fn message(&self, language: Language) -> String {
        match self {
            Self::AlreadyUndone => phrase!(language, "It is already undone.", "Он уже отменён."),
            Self::LaterFormat => phrase!(
                language,
                "This release of the gateway cannot read its record.",
                "Эта версия шлюза не может прочитать его запись."
            ),
            Self::TableAltered { table } => phrase!(
                language,
                "The table `{table}` has been altered or dropped since.",
                "С тех пор структура таблицы `{table}` изменилась, или таблица удалена."
            ),
            Self::UnclearKey { table } => phrase!(
                language,
                "A row of `{table}` has an empty key, or shares its key with another row.",
                "У строки таблицы `{table}` ключ пуст или совпадает с ключом другой строки."
            ),
            Self::KeyTaken { table } => phrase!(
                language,
                "Rows of `{table}` have exchanged their keys, and no order of writes gives them back.",
                "Строки таблицы `{table}` обменялись ключами, и никакой порядок записи их не возвращает."
            ),
            Self::OtherRows { table, harm } => harm.message(table, language),
            Self::RowChanged { row } => phrase!(
                language,
                "The row {row} has changed since.",
                "С тех пор строка {row} изменилась."
            ),
            Self::RowReferred { row, by } => phrase!(
                language,
                "Other rows, in `{by}`, refer to the row {row}.",
                "На строку {row} ссылаются другие строки, из `{by}`."
            ),
            Self::ReferrersHidden { row, by } => phrase!(
                language,
                "Rows in `{by}` may refer to the row {row}, and the gateway may not read them.",
                "Строки из `{by}` могут ссылаться на строку {row}, а шлюз не вправе их читать."
            ),
            Self::ParentMissing { row, parent } => phrase!(
                language,
                "The row {row} would refer to a row that `{parent}` no longer has.",
                "Строка {row} ссылалась бы на строку, которой больше нет в `{parent}`."
            ),
            Self::Ignored { row } => phrase!(
                language,
                "The database did not put the row {row} back: a trigger, a rule or a policy prevents that.",
                "База данных не вернула строку {row}: этому мешает триггер, правило или политика."
            ),
            Self::Refused(failure) => {
                // The statement is the gateway's own, so its error quotes nothing of the map.
                let cause = match &**failure {
                    Failure::Constraint(cause) | Failure::Internal { cause } => cause.clone(),
                    other => other.message(language),
                };
                phrase!(
                    language,
                    "The database refuses to undo it: {cause}",
                    "База данных отказывается его отменить: {cause}"
                )
            }
        }
    }
}
