//! Compiled templates, and how values are escaped in each kind of output.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, LazyLock, OnceLock};

use minijinja::machinery::{Token, tokenize};
use minijinja::value::ValueKind;
use minijinja::{
    AutoEscape, Environment, Error, ErrorKind, Output, State, UndefinedBehavior, Value,
};

use super::template_analysis::{Analysis, AnswerUse, Read, Variable, analyze};
use crate::call::XmlDocument;
use crate::diagnostic::Spanned;

/// The number of engine steps that take about a millisecond.
const QUICK_FUEL: u64 = 50_000;
/// The limit on engine steps for a template that loops. It takes well under a second, and is far
/// above what 1000 rows need.
const FULL_FUEL: u64 = 10_000_000;
const CSV: &str = "csv";

/// A template with everything that it includes.
#[derive(Clone)]
pub struct Template {
    environment: Arc<Environment<'static>>,
    /// The template as it is in the map, if `environment` has a checked form of it.
    written: Option<Arc<Environment<'static>>>,
    name: String,
    /// Each name that the template reads and does not set, such as `args.id`.
    pub names: Arc<[Spanned<String>]>,
    pub result_form: ResultForm,
    analysis: OnceLock<Arc<Analysis>>,
}

/// How a template wants the handler's result.
#[derive(Clone, Copy)]
pub enum ResultForm {
    /// XML is a tree only if the template looks into it.
    ByUse,
    /// XML is always a tree.
    Tree,
    /// As `Tree`, and JSON is found in a careless body too, because a missed error would count as
    /// a success.
    Data,
}

impl Template {
    /// Returns a new environment, to which the compiler adds a template and its includes.
    pub fn environment() -> Environment<'static> {
        static BASE: LazyLock<Environment<'static>> = LazyLock::new(|| {
            let mut environment = Environment::new();
            environment.set_undefined_behavior(UndefinedBehavior::Strict);
            environment.set_fuel(Some(QUICK_FUEL));
            environment.set_auto_escape_callback(escaping_for);
            environment.set_formatter(write_value);
            environment.add_filter("as_list", as_list);
            environment
        });
        BASE.clone()
    }

    pub fn new(environment: Environment<'static>, name: &str, names: Vec<Spanned<String>>) -> Self {
        Self {
            environment: Arc::new(environment),
            written: None,
            name: name.to_owned(),
            names: names.into(),
            result_form: ResultForm::ByUse,
            analysis: OnceLock::new(),
        }
    }

    pub fn reading(self, result_form: ResultForm) -> Self {
        Self {
            result_form,
            ..self
        }
    }

    /// Returns a copy that renders the template of the same name in `environment`. Every analysis
    /// still reads this one.
    pub fn running_as(self, environment: Environment<'static>) -> Self {
        Self {
            written: Some(self.environment),
            environment: Arc::new(environment),
            ..self
        }
    }

    fn written(&self) -> &Environment<'static> {
        self.written.as_ref().unwrap_or(&self.environment)
    }

    /// Returns the text of the template and of everything that it includes, by name.
    pub fn sources(&self) -> BTreeMap<&str, String> {
        self.written()
            .templates()
            .map(|(name, template)| (name, template.source().to_owned()))
            .collect()
    }

    /// Like `sources`, but without comments and without the spacing inside tags.
    pub fn tokens(&self) -> BTreeMap<&str, String> {
        let tokens = |source: &str| {
            let mut text = String::new();
            for token in tokenize(source, false, self.environment.syntax().clone()) {
                match token {
                    Ok((Token::TemplateData(data), _)) => text.extend(data.escape_default()),
                    // Escaped text contains no line break, so it cannot be mistaken for a token.
                    Ok((token, _)) => text += &format!("\n{token:?}\n"),
                    Err(_) => return source.to_owned(),
                }
            }
            text
        };
        self.written()
            .templates()
            .map(|(name, template)| (name, tokens(template.source())))
            .collect()
    }

    /// Returns each use that the template may make of `caller` and `args`.
    pub fn reads(&self) -> &[Read] {
        &self.analysis().reads
    }

    pub fn answer_use(&self) -> AnswerUse {
        self.analysis().answer
    }

    /// The first call parses the template again.
    fn analysis(&self) -> &Analysis {
        self.analysis
            .get_or_init(|| analyze(self.written(), &self.name).into())
    }

    /// Whether the template may read this variable. `false` means that it certainly does not.
    pub fn may_read(&self, variable: &Variable) -> bool {
        // The common cases are decided without parsing again, which would slow down every reload.
        let is_named_directly = |name: &Spanned<String>| match (variable, name.split_once('.')) {
            (Variable::Argument(argument), Some(("args", member))) => argument == member,
            (Variable::Caller(value), Some(("caller", member))) => value.name() == Some(member),
            _ => false,
        };
        let words: &[&str] = if let Variable::Caller(_) = variable {
            &["caller", "debug"]
        } else {
            &["args", "debug"]
        };
        let is_mentioned = || {
            self.written()
                .templates()
                .any(|(_, template)| words.iter().any(|word| template.source().contains(word)))
        };
        if self.names.iter().any(is_named_directly) {
            return true;
        }
        is_mentioned()
            && self
                .reads()
                .iter()
                .any(|read| read.variable.includes(variable))
    }

    /// Whether the template sets the name itself, gives it a default or tests whether it is
    /// defined.
    pub fn handles_undefined(&self, name: &str) -> bool {
        let guards = [
            format!("set{name}="),
            format!("{name}|default"),
            format!("{name}isdefined"),
            format!("{name}isundefined"),
            format!("{name}isnotdefined"),
        ];
        self.sources()
            .values()
            .map(|text| text.replace(char::is_whitespace, ""))
            .any(|text| guards.iter().any(|guard| text.contains(guard)))
    }

    /// Returns the name without `.j2`. The remaining extension is the type of the output.
    pub fn output_name(name: &str) -> &str {
        [".j2", ".jinja2", ".jinja"]
            .iter()
            .find_map(|suffix| name.strip_suffix(suffix))
            .unwrap_or(name)
    }

    pub fn makes_json(&self) -> bool {
        matches!(escaping_for(&self.name), AutoEscape::Json)
    }

    /// Returns a copy in which a missing value, and any member of one, is written as nothing.
    pub fn lenient(&self) -> Self {
        let mut environment = Environment::clone(&self.environment);
        environment.set_undefined_behavior(UndefinedBehavior::Chainable);
        Self {
            environment: Arc::new(environment),
            ..self.clone()
        }
    }

    /// Returns a copy that may run for much longer. A template normally runs out of fuel after
    /// about a millisecond.
    pub fn with_full_fuel(&self) -> Self {
        let mut environment = Environment::clone(&self.environment);
        environment.set_fuel(Some(FULL_FUEL));
        Self {
            environment: Arc::new(environment),
            ..self.clone()
        }
    }

    pub fn render(&self, context: &Value, out: impl io::Write) -> Result<(), Error> {
        self.environment
            .get_template(&self.name)?
            .render_captured_to(context.clone(), out)
            .map(drop)
    }
}

fn escaping_for(name: &str) -> AutoEscape {
    let extension = Template::output_name(name)
        .rsplit('.')
        .next()
        .unwrap_or_default();
    match extension.to_ascii_lowercase().as_str() {
        "json" => AutoEscape::Json,
        "html" | "htm" | "xhtml" | "xml" | "svg" => AutoEscape::Html,
        CSV => AutoEscape::Custom(CSV.into()),
        _ => AutoEscape::None,
    }
}

/// The filter for a value that may be missing, one item or a list, as an element of XML is.
fn as_list(value: &Value) -> Value {
    match value.kind() {
        ValueKind::Undefined | ValueKind::None => Vec::<Value>::new().into(),
        ValueKind::Seq | ValueKind::Iterable => value.clone(),
        _ => vec![value.clone()].into(),
    }
}

fn write_value(out: &mut Output, state: &mut State, value: &Value) -> Result<(), Error> {
    let document = value.downcast_object_ref::<XmlDocument>();
    let value = document.map_or(value, |document| &document.text);
    refuse_undefined_members(value, 0)?;
    if value.is_safe() || matches!(state.auto_escape(), AutoEscape::Json) {
        return minijinja::escape_formatter(out, state, value);
    }
    // The engine would print Python's `None`, `True` and `{'a': 1}`.
    let text = match value.kind() {
        ValueKind::None | ValueKind::Undefined => return Ok(()),
        ValueKind::Number => return Ok(write!(out, "{value}")?),
        ValueKind::String => value.clone(),
        _ => serde_json::to_string(value)
            .map_err(|error| Error::new(ErrorKind::BadSerialization, error.to_string()))?
            .into(),
    };
    match state.auto_escape() {
        AutoEscape::Custom(_) => Ok(out.write_str(&csv_field(text.as_str().unwrap_or_default()))?),
        _ => minijinja::escape_formatter(out, state, &text),
    }
}

/// Fails if any member of the value is undefined. Strict mode misses `{'a': row.typo}`, which would
/// be written as null.
fn refuse_undefined_members(value: &Value, depth: usize) -> Result<(), Error> {
    const MAX_DEPTH: usize = 128;
    let kind = value.kind();
    if depth > 0 && kind == ValueKind::Undefined {
        return Err(Error::new(
            ErrorKind::UndefinedError,
            "a member of this value is undefined",
        ));
    }
    if depth < MAX_DEPTH && matches!(kind, ValueKind::Seq | ValueKind::Map) {
        for item in value.try_iter()? {
            let member = if kind == ValueKind::Map {
                value.get_item(&item)?
            } else {
                item
            };
            refuse_undefined_members(&member, depth + 1)?;
        }
    }
    Ok(())
}

/// Escapes one CSV field, so that a spreadsheet shows it as text and never runs it as a formula.
pub fn csv_field(text: &str) -> String {
    let is_number = text
        .strip_prefix('-')
        .is_some_and(|rest| rest.bytes().all(|b| b.is_ascii_digit() || b == b'.'));
    let guard = if text.starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_number {
        "'"
    } else {
        ""
    };
    if text.contains([',', ';', '\t', '"', '\r', '\n']) {
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{guard}{text}")
    }
}
