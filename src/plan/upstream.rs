//! The request that a route sends to an HTTP service, with the location of each argument.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{ErrorRule, Method, Pattern, UpstreamPage, is_credential_name};
use crate::call::ArgumentLocation;

/// The compiled `http` section of a route.
pub struct Upstream {
    /// An index into the plan's services.
    pub service: usize,
    pub method: Method,
    pub path: Vec<PathPiece>,
    /// The text that follows `?` in the written path.
    pub fixed_query: String,
    pub query: Vec<Field>,
    pub headers: Vec<Field>,
    pub body: Option<Payload>,
    pub errors: Vec<ErrorRule>,
    pub source_errors: Arc<[ErrorRule]>,
    pub page: Option<Box<UpstreamPage>>,
}

pub enum PathPiece {
    Text(String),
    Placeholder(Field),
}

/// One named value of the request.
pub struct Field {
    pub name: String,
    /// The argument that an error names when the value cannot be sent.
    pub argument: String,
    pub value: Pattern,
    pub style: Style,
    pub explode: bool,
}

/// The body of an upstream request.
pub struct Payload {
    /// The body as one value. `fields` are added to it.
    pub whole: Option<Field>,
    pub fields: Vec<Field>,
    pub encoding: Encoding,
    /// The parts of a multipart body whose schemas say how they are sent, by name.
    pub part_formats: BTreeMap<String, PartFormat>,
    /// The names of the files in a multipart body. Each field has the name of its part.
    pub filenames: Vec<Field>,
}

/// How a field of a multipart body is sent, with the media type of its parts.
#[derive(Debug)]
pub enum PartFormat {
    /// The value is a file in Base64, or a list of such files.
    File(Option<String>),
    /// The value is one part, even if it is a list.
    Whole(String),
    /// Each item of the value is a part.
    Items(String),
}

/// How the body of an upstream request is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Json,
    Form,
    Multipart,
    /// The body is the text of a string.
    Text,
    /// The body is the bytes that a Base64 string decodes to.
    Bytes,
}

/// An OpenAPI style, which defines how a list or an object is written as text.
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
    /// Returns the rules of `errors`, in the order in which they are tried.
    pub fn error_rules(&self) -> impl Iterator<Item = &ErrorRule> {
        self.errors.iter().chain(self.source_errors.iter())
    }

    /// Returns the fields that are sent as text: those in the path, the query, the headers and a
    /// form.
    pub fn text_fields(&self) -> impl Iterator<Item = &Field> {
        let form = self
            .body
            .iter()
            .filter(|body| matches!(body.encoding, Encoding::Form | Encoding::Multipart));
        let in_form = form.flat_map(|form| form.whole.iter().chain(&form.fields));
        self.placeholders()
            .chain(&self.query)
            .chain(&self.headers)
            .chain(in_form)
    }

    /// Returns the literal values that the route sends under a name such as `api_key`.
    pub fn written_credentials(&self) -> impl Iterator<Item = String> {
        let literal = |field: &Field| match &field.value {
            Pattern::Literal(value) => Some((field.name.clone(), value.as_str()?.to_owned())),
            _ => None,
        };
        let in_fields = self.query.iter().chain(&self.headers).filter_map(literal);
        let in_fixed_query = url::form_urlencoded::parse(self.fixed_query.as_bytes()).into_owned();
        in_fields
            .chain(in_fixed_query)
            .filter(|(name, value)| is_credential_name(name) && !value.is_empty())
            .map(|(_, value)| value)
    }

    /// Returns the fields in the path.
    pub fn placeholders(&self) -> impl Iterator<Item = &Field> {
        self.path.iter().filter_map(|piece| {
            if let PathPiece::Placeholder(field) = piece {
                Some(field)
            } else {
                None
            }
        })
    }

    /// Returns all fields: those in the path, the query, the headers and the body.
    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        let in_body = self
            .body
            .iter()
            .flat_map(|body| body.whole.iter().chain(&body.fields).chain(&body.filenames));
        self.placeholders()
            .chain(&self.query)
            .chain(&self.headers)
            .chain(in_body)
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

    /// Returns the styles that work in this location. The first is the default.
    pub fn all_for(location: ArgumentLocation) -> &'static [Self] {
        match location {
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

/// Whether a service might read one name as the other. Many services ignore case, and read `a[b]`
/// as a member of `a`.
pub fn names_overlap(one: &str, other: &str) -> bool {
    let one = one.trim().to_lowercase();
    let other = other.trim().to_lowercase();
    let rest = one
        .strip_prefix(&other)
        .or_else(|| other.strip_prefix(&one));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
}

/// Whether this header controls where a request goes or where it ends. Only the HTTP client sets
/// such headers.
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

/// Whether a caller could use this header to act as someone else, or to turn the request into a
/// different one.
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

/// Whether a service may read two header names as the same. CGI and the frameworks that follow it
/// read `X_Key` as `X-Key`.
pub fn is_same_header(one: &str, other: &str) -> bool {
    one.replace('_', "-")
        .eq_ignore_ascii_case(&other.replace('_', "-"))
}
