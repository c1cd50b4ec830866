//! What can be wrong with one argument. An error never repeats the value, which may be a secret.

use super::{ArgumentLocation, Language, phrase};

#[derive(Debug)]
pub struct ArgumentError {
    /// The argument's name, with the path inside it where there is one: `lines[2].qty`.
    pub argument: String,
    pub problem: Problem,
}

#[derive(Debug)]
pub enum Problem {
    Missing,
    Undeclared {
        nearest: Option<String>,
    },
    Misplaced(ArgumentLocation),
    Repeated,
    NotUtf8,
    NotJson(String),
    NotAnObject,
    Multipart,
    Incomplete,
    Type(Vec<&'static str>),
    IntegerRange,
    Inexact,
    OneOf(String),
    Compared {
        sign: &'static str,
        limit: String,
    },
    Length {
        sign: &'static str,
        limit: u64,
    },
    Items {
        sign: &'static str,
        limit: u64,
    },
    Pattern(String),
    Date,
    Format(String),
    /// The value violates this JSON Schema keyword, which has no variant of its own.
    Keyword(String),
    Before(String),
    /// The argument cannot be sent together with this one.
    Excluded(&'static str),
    /// The cursor was changed, or is for another caller, route or set of arguments.
    ForeignCursor,
    /// The rows that the cursor points to have changed.
    LostCursor,
    /// The database refused the value, with this message.
    Rejected(String),
    /// The lines of a section give more different sets of fields than this.
    TooManyShapes(usize),
    LeavesPath,
    LeavesUri,
    NotHeaderText,
    NotFileName,
    HoldsDelimiter(char),
    /// The argument would set this name at the upstream, and the caller may not set it.
    Replaces(String),
    Time,
    /// The time has a zone, and the store keeps only the time on its own clock.
    HasZone,
    /// The reference leads to no instance.
    Dangling,
    NoSuchField {
        nearest: Option<String>,
    },
    Unchangeable,
    /// Only this tool can change the field.
    ChangedBy(&'static str),
    /// The argument must be an object with these key fields.
    Key(String),
    NotSql(String),
    NoValue(String),
    NotOneSelect,
    TooComplex,
    /// A piece of SQL that `query` does not run.
    Unlisted(String),
    OtherDialect {
        what: &'static str,
        alternative: &'static str,
    },
    NoSuchTable {
        name: String,
        nearest: Option<String>,
    },
}

impl ArgumentError {
    const MAX_NAME_BYTES: usize = 120;

    pub fn new(argument: &str, problem: Problem) -> Self {
        Self {
            argument: argument[..argument.floor_char_boundary(Self::MAX_NAME_BYTES)].to_owned(),
            problem,
        }
    }

    pub fn message(&self, language: Language) -> String {
        format!("`{}` {}", self.argument, self.problem.predicate(language))
    }
}

impl Problem {
    fn predicate(&self, language: Language) -> String {
        match self {
            Self::Missing => phrase!(language, "is required", "обязателен"),
            Self::Undeclared { nearest: None } => {
                phrase!(language, "is not a known argument", "не предусмотрен")
            }
            Self::Undeclared {
                nearest: Some(name),
            } => phrase!(
                language,
                "is not a known argument (did you mean `{name}`?)",
                "не предусмотрен (возможно, `{name}`?)"
            ),
            Self::Misplaced(ArgumentLocation::Path) => {
                phrase!(language, "belongs in the path", "передаётся в пути")
            }
            Self::Misplaced(ArgumentLocation::Query) => {
                phrase!(
                    language,
                    "belongs in the query string",
                    "передаётся в строке запроса"
                )
            }
            Self::Misplaced(ArgumentLocation::Header) => {
                phrase!(language, "belongs in a header", "передаётся в заголовке")
            }
            Self::Misplaced(ArgumentLocation::Body | ArgumentLocation::WholeBody) => {
                phrase!(language, "belongs in the body", "передаётся в теле запроса")
            }
            Self::Repeated => phrase!(language, "is given more than once", "передан несколько раз"),
            Self::NotUtf8 => phrase!(
                language,
                "is not UTF-8 text",
                "передан не в кодировке UTF-8"
            ),
            Self::NotJson(cause) => phrase!(
                language,
                "is not valid JSON: {cause}",
                "содержит неверный JSON: {cause}"
            ),
            Self::NotAnObject => phrase!(
                language,
                "must be a JSON object",
                "должен быть объектом JSON"
            ),
            Self::Multipart => phrase!(
                language,
                "must be JSON or a URL-encoded form, not multipart",
                "должен быть JSON или формой urlencoded, а не multipart"
            ),
            Self::Incomplete => phrase!(language, "did not arrive whole", "получен не полностью"),
            Self::Type(types) => {
                let names: Vec<_> = types.iter().map(|name| type_name(name, language)).collect();
                let names = names.join(&phrase!(language, " or ", " или "));
                phrase!(language, "must be {names}", "должен быть {names}")
            }
            Self::IntegerRange => phrase!(
                language,
                "must be an integer that fits in 64 bits",
                "должен быть целым числом, которое помещается в 64 бита"
            ),
            Self::Inexact => phrase!(
                language,
                "has a number that would be rounded: give at most 17 digits, or an integer that fits in 64 bits",
                "содержит число, которое было бы округлено: допустимо до 17 цифр или целое в пределах 64 бит"
            ),
            Self::OneOf(options) => phrase!(
                language,
                "must be one of {options}",
                "должен быть одним из {options}"
            ),
            Self::Compared { sign, limit } => phrase!(
                language,
                "must be {sign} {limit}",
                "должен быть {sign} {limit}"
            ),
            Self::Length { sign, limit } => {
                phrase!(
                    language,
                    "must have {sign} {limit} characters",
                    "должен иметь длину {sign} {limit}"
                )
            }
            Self::Items { sign, limit } => {
                phrase!(
                    language,
                    "must have {sign} {limit} items",
                    "должен иметь число элементов {sign} {limit}"
                )
            }
            Self::Pattern(pattern) => {
                phrase!(
                    language,
                    "must match the pattern {pattern}",
                    "должен соответствовать шаблону {pattern}"
                )
            }
            Self::Date => phrase!(
                language,
                "must be a date such as 2025-01-31",
                "должен быть датой вида 2025-01-31"
            ),
            Self::Format(format) => phrase!(
                language,
                "must be a valid {format}",
                "должен иметь формат {format}"
            ),
            Self::TooManyShapes(max) => phrase!(
                language,
                "has lines with more than {max} different sets of fields; give each line the same fields",
                "содержит строки с более чем {max} разными наборами полей; задайте во всех строках одни и те же поля"
            ),
            Self::Keyword(keyword) => {
                phrase!(
                    language,
                    "does not meet `{keyword}` of its schema",
                    "нарушает условие `{keyword}` своей схемы"
                )
            }
            Self::Rejected(reason) => {
                phrase!(
                    language,
                    "is refused by the database: {reason}",
                    "отклонён базой данных: {reason}"
                )
            }
            Self::LeavesPath => phrase!(
                language,
                "goes into a path, so it cannot be empty or hold the segment `.` or `..`",
                "попадает в путь, поэтому не может быть пустым или содержать сегмент `.` или `..`"
            ),
            Self::LeavesUri => phrase!(
                language,
                "goes into a URI, so it cannot be empty, start with a slash or hold the segment `.` or `..`",
                "попадает в URI, поэтому не может быть пустым, начинаться с косой черты или содержать сегмент `.` или `..`"
            ),
            Self::NotHeaderText => phrase!(
                language,
                "goes into a header, so it cannot hold a line break or a control character",
                "попадает в заголовок, поэтому не может содержать перевод строки или управляющий символ"
            ),
            Self::NotFileName => phrase!(
                language,
                "must give a file's name without a folder",
                "должен задавать имя файла без папки"
            ),
            Self::HoldsDelimiter(sign) => phrase!(
                language,
                "cannot have an item that holds `{sign}`, which separates its items",
                "не может иметь элемент со знаком `{sign}`: им разделяются элементы"
            ),
            Self::Replaces(name) => phrase!(
                language,
                "may not set `{name}`",
                "не может задавать `{name}`"
            ),
            Self::HasZone => phrase!(
                language,
                "must have no time zone: give the base's local time, such as 2025-01-31T09:00:00",
                "не должен содержать часовой пояс: укажите местное время базы, например 2025-01-31T09:00:00"
            ),
            Self::Dangling => phrase!(
                language,
                "refers to nothing in the base; find the key with query",
                "ссылается на несуществующий объект; найдите ключ через query"
            ),
            Self::Time => phrase!(
                language,
                "must be a time such as 2025-01-31T09:00:00",
                "должен быть временем вида 2025-01-31T09:00:00"
            ),
            Self::NoSuchField {
                nearest: Some(name),
            } => phrase!(
                language,
                "is not a field of this object (did you mean `{name}`?)",
                "не является реквизитом объекта (возможно, `{name}`?)"
            ),
            Self::NoSuchField { nearest: None } => phrase!(
                language,
                "is not a field of this object (getMetadata lists them)",
                "не является реквизитом объекта (их перечисляет getMetadata)"
            ),
            Self::Unchangeable => phrase!(
                language,
                "cannot be set or changed",
                "нельзя задать или изменить"
            ),
            Self::ChangedBy(tool) => phrase!(
                language,
                "is changed only by {tool}",
                "меняется только через {tool}"
            ),
            Self::Key(fields) => {
                phrase!(
                    language,
                    "must be an object with {fields}",
                    "должен быть объектом с полями {fields}"
                )
            }
            Self::NotSql(cause) => phrase!(
                language,
                "is not valid SQL: {cause}",
                "содержит ошибку SQL: {cause}"
            ),
            Self::NoValue(name) => {
                phrase!(
                    language,
                    "uses `:{name}`, which `params` lacks",
                    "использует `:{name}`, которого нет в `params`"
                )
            }
            Self::NotOneSelect => {
                phrase!(
                    language,
                    "must be one SELECT, which only reads",
                    "должен быть одним читающим запросом SELECT"
                )
            }
            Self::TooComplex => phrase!(
                language,
                "is too long or too deeply nested (pass long lists in `params`)",
                "слишком длинный или слишком глубоко вложен (длинные списки передавайте в `params`)"
            ),
            Self::Unlisted(what) => {
                phrase!(
                    language,
                    "uses `{what}`, which is not allowed",
                    "содержит `{what}`, что не разрешено"
                )
            }
            Self::OtherDialect { what, alternative } => phrase!(
                language,
                "uses `{what}`, which does not work here (write `{alternative}`)",
                "содержит `{what}`, что здесь не работает (пишите `{alternative}`)"
            ),
            Self::NoSuchTable {
                name,
                nearest: Some(meant),
            } => phrase!(
                language,
                "names `{name}`, which is no table that you may read (did you mean `{meant}`?)",
                "обращается к `{name}`, а среди доступных вам таблиц такой нет (возможно, `{meant}`?)"
            ),
            Self::NoSuchTable {
                name,
                nearest: None,
            } => phrase!(
                language,
                "names `{name}`, which is no table that you may read (getMetadata gives an object's table)",
                "обращается к `{name}`, а среди доступных вам таблиц такой нет (таблицу объекта сообщает getMetadata)"
            ),
            Self::ForeignCursor => phrase!(
                language,
                "does not belong to this call (send `next` unchanged and with the same arguments, or leave `cursor` out to start again)",
                "не относится к этому вызову (передайте `next` без изменений и с теми же аргументами или начните заново без `cursor`)"
            ),
            Self::LostCursor => phrase!(
                language,
                "points to rows that have since changed (leave `cursor` out to start again)",
                "указывает на строки, которые с тех пор изменились (начните заново без `cursor`)"
            ),
            Self::Excluded(other) => phrase!(
                language,
                "cannot be used together with `{other}`",
                "нельзя передать вместе с `{other}`"
            ),
            Self::Before(other) => phrase!(
                language,
                "must not be before `{other}`",
                "не может быть раньше `{other}`"
            ),
        }
    }
}

fn type_name(json_type: &str, language: Language) -> String {
    match json_type {
        "string" => phrase!(language, "a string", "строкой"),
        "integer" => phrase!(language, "an integer", "целым числом"),
        "number" => phrase!(language, "a number", "числом"),
        "boolean" => phrase!(language, "a boolean", "логическим значением"),
        "array" => phrase!(language, "an array", "массивом"),
        "object" => phrase!(language, "an object", "объектом"),
        other => other.to_owned(),
    }
}
