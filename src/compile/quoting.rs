//! Finds the arguments that a template writes between quotes.

use std::collections::HashMap;

use minijinja::machinery::{Token, tokenize};

const QUOTES: [char; 2] = ['\'', '"'];
/// After one of these filters, a value contains no unescaped quote.
const SAFE_FILTERS: [&str; 9] = [
    "urlencode",
    "tojson",
    "e",
    "escape",
    "int",
    "float",
    "bool",
    "length",
    "count",
];

/// One place where a template writes an argument.
#[derive(Clone)]
pub struct Insertion {
    pub argument: String,
    /// The member that is written, if only one is, as in `args.filter.name`.
    pub member: Option<String>,
    /// The quote characters that the filters on the value escape.
    escaped: Vec<char>,
}

/// The text that a template writes if every branch is taken once, and the arguments within it.
#[derive(Default)]
pub struct Outline {
    text: Vec<char>,
    /// Each insertion is paired with the length of the text before it.
    insertions: Vec<(usize, Insertion)>,
}

/// The arguments that each name from `set`, `with` or `for` refers to.
type Aliases = HashMap<String, Vec<Insertion>>;

impl Insertion {
    pub fn of(argument: &str) -> Self {
        Self {
            argument: argument.into(),
            member: None,
            escaped: Vec::new(),
        }
    }
}

impl Outline {
    pub fn of_template(name: &str, source: &str) -> Self {
        let mut outline = Self::default();
        if !source.contains(QUOTES) {
            return outline;
        }
        let mut is_in_tag = false;
        let tokens = tokenize(source, false, Default::default())
            .map_while(Result::ok)
            .map(|(token, _)| token);
        let tokens: Vec<_> = tokens.collect();
        let mut aliases = Aliases::new();
        let ends_a_part = |token: &Token| {
            matches!(
                token,
                Token::TemplateData(_) | Token::VariableEnd | Token::BlockEnd
            )
        };
        for part in tokens.split_inclusive(ends_a_part) {
            match part {
                // In JSON and inside an XML tag, quotes are part of the body's own syntax, and the
                // engine escapes them in values.
                [Token::TemplateData(_)] if name.ends_with(".json") => {}
                [Token::TemplateData(text)] if name.ends_with(".xml") => {
                    for piece in text.split_inclusive(['<', '>']) {
                        outline.add_text(if is_in_tag { " " } else { piece });
                        is_in_tag = piece.ends_with('<') || (is_in_tag && !piece.ends_with('>'));
                    }
                }
                [Token::TemplateData(text)] => outline.add_text(text),
                [Token::VariableStart, expression @ .., _] => {
                    outline.add_expression(expression, &aliases)
                }
                [
                    Token::BlockStart,
                    Token::Ident("set" | "with" | "for"),
                    assignment @ ..,
                    _,
                ] => {
                    outline.add_aliases(assignment, &mut aliases);
                }
                _ => {}
            }
        }
        outline
    }

    pub fn add_text(&mut self, text: &str) {
        self.text.extend(text.chars());
    }

    pub fn add(&mut self, insertion: Insertion) {
        self.insertions.push((self.text.len(), insertion));
    }

    /// Returns each insertion that is inside a pair of quotes and does not escape them, together
    /// with the quote character.
    pub fn unescaped_in_quotes(&self) -> Vec<(&Insertion, char)> {
        let mut found = Vec::new();
        let mut open: Option<(char, Vec<&Insertion>)> = None;
        let mut insertions = self.insertions.iter().peekable();
        for (at, character) in self.text.iter().copied().enumerate() {
            while let Some((_, insertion)) = insertions.next_if(|(before, _)| *before == at) {
                if let Some((_, inside)) = &mut open {
                    inside.push(insertion);
                }
            }
            if let Some((quote, inside)) = open.take_if(|(quote, _)| *quote == character) {
                for insertion in inside {
                    if !insertion.escaped.contains(&quote) {
                        found.push((insertion, quote));
                    }
                }
            } else if open.is_none() && QUOTES.contains(&character) {
                let precedes_a_value = insertions
                    .peek()
                    .is_some_and(|(before, _)| *before == at + 1);
                if precedes_a_value || !self.is_apostrophe(at) {
                    open = Some((character, Vec::new()));
                }
            }
        }
        found
    }

    /// Distinguishes an apostrophe, as in `it's`, from a quote, as in `N'%`.
    fn is_apostrophe(&self, at: usize) -> bool {
        let before = self.text[..at].last();
        let after = self.text.get(at + 1);
        before.is_some_and(|c| c.is_alphabetic())
            && after.is_none_or(|c| c.is_alphabetic() || c.is_whitespace())
    }

    /// Adds the arguments and the string literals of an expression. The literals matter because
    /// they can contain the quotes, as in `"name eq '" ~ args.name ~ "'"`.
    fn add_expression(&mut self, expression: &[Token], aliases: &Aliases) {
        for operand in operands(expression) {
            let found = insertions(operand, aliases);
            if found.is_empty()
                && let Some(text) = operand.iter().find_map(text_of)
            {
                self.add_text(text);
            }
            for insertion in found {
                self.add(insertion);
            }
        }
    }

    /// Records the names that an assignment defines. A value that is joined from several parts is
    /// also added to the outline, because it may contain quotes of its own.
    fn add_aliases(&mut self, assignment: &[Token], aliases: &mut Aliases) {
        let sign = assignment
            .iter()
            .position(|token| matches!(token, Token::Assign | Token::Ident("in")));
        let (targets, value) = assignment.split_at(sign.unwrap_or(assignment.len()));
        let mut found: Vec<_> = operands(value)
            .flat_map(|operand| insertions(operand, aliases))
            .collect();
        // Duplicates are removed, because each alias in a chain could otherwise double the list.
        found.sort_by(|one, other| {
            (&one.argument, &one.escaped).cmp(&(&other.argument, &other.escaped))
        });
        found.dedup_by(|later, first| later.argument == first.argument);
        if operands(value).nth(1).is_some() {
            self.add_expression(value, aliases);
        }
        for target in targets {
            if let Token::Ident(alias) = target {
                aliases.insert((*alias).into(), found.clone());
            }
        }
    }
}

/// Returns the values that an expression joins or chooses from. The condition after `if` is left
/// out, because it is not written.
fn operands<'t, 's>(expression: &'t [Token<'s>]) -> impl Iterator<Item = &'t [Token<'s>]> {
    let branches = expression.split(|token| matches!(token, Token::Ident("else")));
    let values = branches.filter_map(|branch| {
        branch
            .split(|token| matches!(token, Token::Ident("if")))
            .next()
    });
    values.flat_map(|value| value.split(|token| matches!(token, Token::Tilde | Token::Plus)))
}

/// Returns the arguments that an operand writes, directly or through an alias.
fn insertions(operand: &[Token], aliases: &Aliases) -> Vec<Insertion> {
    let escaped: Vec<_> = QUOTES
        .into_iter()
        .filter(|quote| escapes(operand, *quote))
        .collect();
    let mut found = Vec::new();
    for (at, token) in operand.iter().enumerate() {
        match token {
            _ if matches!(operand[..at].last(), Some(Token::Dot | Token::Pipe)) => {}
            Token::Ident("args") => {
                if let Some((argument, rest)) = member_of(&operand[at + 1..]) {
                    found.push(Insertion {
                        member: member_of(rest).map(|(member, _)| member.into()),
                        ..Insertion::of(argument)
                    });
                }
            }
            Token::Ident(name) => found.extend(aliases.get(*name).into_iter().flatten().cloned()),
            _ => {}
        }
    }
    for insertion in &mut found {
        insertion.escaped = QUOTES
            .into_iter()
            .filter(|quote| escaped.contains(quote) || insertion.escaped.contains(quote))
            .collect();
    }
    found
}

/// Returns the name in a leading `.name` or `['name']`, and the tokens after it.
fn member_of<'t, 's>(tokens: &'t [Token<'s>]) -> Option<(&'t str, &'t [Token<'s>])> {
    match tokens {
        [Token::Dot, Token::Ident(name), rest @ ..] => Some((name, rest)),
        [Token::BracketOpen, name, Token::BracketClose, rest @ ..] => Some((text_of(name)?, rest)),
        _ => None,
    }
}

/// Whether a filter in the operand escapes this quote character.
fn escapes(operand: &[Token], quote: char) -> bool {
    let is_quote = |token| text_of(token).is_some_and(|text| text.chars().eq([quote]));
    (0..operand.len()).any(|at| match &operand[at..] {
        [
            Token::Pipe,
            Token::Ident("replace"),
            Token::ParenOpen,
            replaced,
            ..,
        ] => is_quote(replaced),
        [
            Token::Pipe,
            Token::Ident("map"),
            Token::ParenOpen,
            Token::Str("replace"),
            Token::Comma,
            replaced,
            ..,
        ] => is_quote(replaced),
        [Token::Pipe, Token::Ident(filter), ..] => SAFE_FILTERS.contains(filter),
        _ => false,
    })
}

fn text_of<'t>(token: &'t Token) -> Option<&'t str> {
    match token {
        Token::Str(text) => Some(text),
        Token::String(text) => Some(text),
        _ => None,
    }
}
