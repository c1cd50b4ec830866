//! The request that a route sends to an HTTP service, with a place for each argument.

use super::{Method, Pattern};
use crate::call::ArgumentLocation;

pub struct Upstream {
    /// An index into the plan's services.
    pub service: usize,
    pub method: Method,
    pub path: Vec<PathPiece>,
    /// What follows `?` in the written path.
    pub fixed_query: String,
    pub query: Vec<Field>,
    pub headers: Vec<Field>,
    pub body: Option<Payload>,
}

pub enum PathPiece {
    Text(String),
    Placeholder(Field),
}

/// One named value of the request.
pub struct Field {
    pub name: String,
    /// Whom to blame when the value cannot be sent.
    pub argument: String,
    pub value: Pattern,
    pub style: Style,
    pub explode: bool,
}

pub struct Payload {
    /// The body as one value. `fields` are added to it.
    pub whole: Option<Field>,
    pub fields: Vec<Field>,
    pub encoding: Encoding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Json,
    Form,
    /// A string's own text.
    Text,
    /// The bytes that a string holds in Base64.
    Bytes,
}

/// How OpenAPI writes a list or an object where only text fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Simple,
    Label,
    Matrix,
    Form,
    SpaceDelimited,
    PipeDelimited,
    DeepObject,
}

impl Upstream {
    /// The fields that travel as text: those of the path, the query, the headers and a form.
    pub fn text_fields(&self) -> impl Iterator<Item = &Field> {
        let form = self
            .body
            .iter()
            .filter(|body| body.encoding == Encoding::Form);
        let in_form = form.flat_map(|form| form.whole.iter().chain(&form.fields));
        self.placeholders()
            .chain(&self.query)
            .chain(&self.headers)
            .chain(in_form)
    }
}

impl Style {
    pub const NAMED: [(&'static str, Self); 7] = [
        ("simple", Self::Simple),
        ("label", Self::Label),
        ("matrix", Self::Matrix),
        ("form", Self::Form),
        ("spaceDelimited", Self::SpaceDelimited),
        ("pipeDelimited", Self::PipeDelimited),
        ("deepObject", Self::DeepObject),
    ];

    /// The styles that work in `place`, the default first.
    pub fn all_for(place: ArgumentLocation) -> &'static [Self] {
        match place {
            ArgumentLocation::Path => &[Self::Simple, Self::Label, Self::Matrix],
            ArgumentLocation::Header => &[Self::Simple],
            ArgumentLocation::Query | ArgumentLocation::Body | ArgumentLocation::WholeBody => &[
                Self::Form,
                Self::SpaceDelimited,
                Self::PipeDelimited,
                Self::DeepObject,
            ],
        }
    }

    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }
}

/// Whether a service might read one name as the other. Many ignore case, and take `a[b]` for a part of `a`.
pub fn names_overlap(one: &str, other: &str) -> bool {
    let (one, other) = (one.trim().to_lowercase(), other.trim().to_lowercase());
    let rest = one
        .strip_prefix(&other)
        .or_else(|| other.strip_prefix(&one));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
}

/// Headers that say where a request goes or where it ends. Only the HTTP client sets them.
pub fn is_framing_header(name: &str) -> bool {
    let framing = [
        "host",
        "content-length",
        "transfer-encoding",
        "connection",
        "upgrade",
        "te",
        "expect",
        "accept-encoding",
    ];
    framing
        .iter()
        .any(|header| name.eq_ignore_ascii_case(header))
}

/// Headers through which a caller could become someone else, or make a request another one.
pub fn is_guarded_header(name: &str) -> bool {
    let guarded = [
        "authorization",
        "proxy-authorization",
        "cookie",
        "content-type",
        "x-http-method-override",
        "x-http-method",
        "x-method-override",
        "x-forwarded-host",
        "x-original-url",
        "x-rewrite-url",
    ];
    is_framing_header(name) || guarded.iter().any(|header| is_same_header(name, header))
}

/// CGI and its heirs read `X_Key` as `X-Key`.
pub fn is_same_header(one: &str, other: &str) -> bool {
    one.replace('_', "-")
        .eq_ignore_ascii_case(&other.replace('_', "-"))
}
