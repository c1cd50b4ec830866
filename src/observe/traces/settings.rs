//! Reads the standard `OTEL_` variables, and warns of each that cannot be honoured.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use http::{HeaderName, HeaderValue};
use opentelemetry_sdk::trace::Sampler;
use percent_encoding::percent_decode_str;
use url::Url;

use crate::observe::Log;
use crate::trace::key;

const MAX_MILLIS: u64 = 3_600_000;
/// The queue's memory is allocated at the start.
const MAX_QUEUED_SPANS: u64 = 1 << 18;
const UNSUPPORTED: [&str; 3] = [
    "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT",
    "OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT",
    "OTEL_CONFIG_FILE",
];

pub struct Settings {
    /// The whole URL that spans are posted to. It may hold a secret.
    pub endpoint: Url,
    /// These may hold secrets too.
    pub headers: Vec<(String, String)>,
    /// What the collector is told about the process. A later attribute replaces an earlier one.
    pub resource: Vec<(String, String)>,
    pub sampler: Sampler,
    pub timeout: Duration,
    pub compresses: bool,
    /// The file of the authorities that sign the collector's certificate.
    pub authorities: Option<PathBuf>,
    /// The files of the gateway's own certificate and key.
    pub identity: Option<(PathBuf, PathBuf)>,
    pub propagates: bool,
    pub queue_size: usize,
    pub batch_size: usize,
    pub batch_delay: Duration,
}

/// A variable that is set and is not blank.
struct Variable {
    name: String,
    value: String,
}

impl Settings {
    /// Returns `None` if nobody has asked for traces. The error says why there can be none.
    pub fn read(log: &Log) -> Result<Option<Self>, String> {
        let is_disabled = Variable::named("OTEL_SDK_DISABLED").is_some_and(|it| it.is("true"));
        let Some(endpoint) = Variable::of_exporter("ENDPOINT").filter(|_| !is_disabled) else {
            return Ok(None);
        };
        if !is_listed("OTEL_TRACES_EXPORTER", "otlp", log) {
            return Ok(None);
        }
        check_protocol(log)?;
        let endpoint = endpoint_url(&endpoint)?;
        for variable in UNSUPPORTED.into_iter().filter_map(Variable::named) {
            variable.ignore("it is not supported", log);
        }
        let number = |variable: Option<Variable>, default, max| {
            let given = variable.and_then(|variable| variable.number(1..=max, log));
            given.unwrap_or(default)
        };
        let millis =
            |variable, default| Duration::from_millis(number(variable, default, MAX_MILLIS));
        let size =
            |name, default| number(Variable::named(name), default, MAX_QUEUED_SPANS) as usize;
        let file = |name| Variable::of_exporter(name).map(|it| PathBuf::from(it.value));
        let identity = match (file("CLIENT_CERTIFICATE"), file("CLIENT_KEY")) {
            (Some(chain), Some(key)) => Some((chain, key)),
            (None, None) => None,
            _ => return Err("a client certificate and its key must be given together".into()),
        };
        Ok(Some(Self {
            endpoint,
            headers: headers(log),
            resource: resource(log),
            sampler: sampler(log),
            timeout: millis(Variable::of_exporter("TIMEOUT"), 10_000)
                .min(millis(Variable::named("OTEL_BSP_EXPORT_TIMEOUT"), 30_000)),
            compresses: compresses(log),
            authorities: file("CERTIFICATE"),
            identity,
            propagates: is_listed("OTEL_PROPAGATORS", "tracecontext", log),
            queue_size: size("OTEL_BSP_MAX_QUEUE_SIZE", 2048),
            batch_size: size("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", 512),
            batch_delay: millis(Variable::named("OTEL_BSP_SCHEDULE_DELAY"), 5000),
        }))
    }
}

impl Variable {
    fn named(name: &str) -> Option<Self> {
        let value = std::env::var(name).ok()?.trim().to_owned();
        let name = name.into();
        (!value.is_empty()).then_some(Self { name, value })
    }

    /// The form for traces wins over the one for all signals.
    fn of_exporter(setting: &str) -> Option<Self> {
        Self::named(&format!("OTEL_EXPORTER_OTLP_TRACES_{setting}"))
            .or_else(|| Self::named(&format!("OTEL_EXPORTER_OTLP_{setting}")))
    }

    fn is(&self, word: &str) -> bool {
        self.value.eq_ignore_ascii_case(word)
    }

    fn number(&self, range: RangeInclusive<u64>, log: &Log) -> Option<u64> {
        let number = self.value.parse().ok().filter(|it| range.contains(it));
        if number.is_none() {
            let (least, most) = range.into_inner();
            self.ignore(&format!("it is not a number from {least} to {most}"), log);
        }
        number
    }

    /// Reads `name=value,name=value`. A warning never repeats an entry, which may hold a secret.
    fn pairs(&self, is_valid: fn(&str, &str) -> bool, log: &Log) -> Vec<(String, String)> {
        let read = |entry: &str| {
            let (name, value) = entry.split_once('=')?;
            let (name, value) = (
                name.trim(),
                percent_decode_str(value.trim()).decode_utf8().ok()?,
            );
            is_valid(name, &value).then(|| (name.to_owned(), value.into_owned()))
        };
        let mut pairs = Vec::new();
        for (number, entry) in (1..).zip(self.value.split(',')) {
            match read(entry) {
                Some(pair) => pairs.push(pair),
                None if entry.trim().is_empty() => {}
                None => log.warn(&format!(
                    "entry {number} of {} is ignored: it is not a valid name=value",
                    self.name
                )),
            }
        }
        pairs
    }

    fn ignore(&self, reason: &str, log: &Log) {
        let Self { name, value } = self;
        log.warn(&format!("{name}={value:?} is ignored: {reason}"));
    }
}

/// The error never repeats the value, which may hold a secret.
fn endpoint_url(Variable { name, value }: &Variable) -> Result<Url, String> {
    let url = Url::parse(value).ok();
    let mut url = url
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| format!("{name} is not a URL such as http://localhost:4318"))?;
    if !name.contains("_TRACES_") {
        url.set_path(&format!("{}/v1/traces", url.path().trim_end_matches('/')));
    }
    Ok(url)
}

/// Returns whether a list has the one entry that the gateway supports, which is also the default.
fn is_listed(name: &str, supported: &str, log: &Log) -> bool {
    let Some(variable) = Variable::named(name) else {
        return true;
    };
    let list = variable.value.to_ascii_lowercase();
    let entries = list.split(',').map(str::trim);
    let (ours, others): (Vec<_>, Vec<_>) = entries
        .filter(|entry| !matches!(*entry, "" | "none"))
        .partition(|entry| *entry == supported);
    if !others.is_empty() {
        log.warn(&format!(
            "{others:?} in {name} is ignored: only {supported} is supported"
        ));
    }
    !ours.is_empty()
}

fn check_protocol(log: &Log) -> Result<(), String> {
    match Variable::of_exporter("PROTOCOL") {
        Some(protocol) if protocol.is("grpc") => Err(format!(
            "{} is grpc, and only http/protobuf is supported; a collector takes that on port 4318",
            protocol.name
        )),
        Some(protocol) if !protocol.is("http/protobuf") => {
            protocol.ignore("spans are sent as http/protobuf", log);
            Ok(())
        }
        _ => Ok(()),
    }
}

fn compresses(log: &Log) -> bool {
    let Some(compression) = Variable::of_exporter("COMPRESSION") else {
        return false;
    };
    if !compression.is("gzip") && !compression.is("none") {
        compression.ignore("only gzip is supported", log);
    }
    compression.is("gzip")
}

fn headers(log: &Log) -> Vec<(String, String)> {
    let is_valid = |name: &str, value: &str| {
        HeaderName::try_from(name).is_ok() && HeaderValue::try_from(value).is_ok()
    };
    Variable::of_exporter("HEADERS").map_or_else(Vec::new, |it| it.pairs(is_valid, log))
}

fn resource(log: &Log) -> Vec<(String, String)> {
    let mut attributes = Variable::named("OTEL_RESOURCE_ATTRIBUTES")
        .map_or_else(Vec::new, |it| it.pairs(|name, _| !name.is_empty(), log));
    let name = Variable::named("OTEL_SERVICE_NAME");
    attributes.extend(name.map(|it| (key::SERVICE_NAME.into(), it.value)));
    attributes
}

/// The SDK would read these itself, but it silently samples every trace if it cannot.
fn sampler(log: &Log) -> Sampler {
    let after_parent = |root| Sampler::ParentBased(Box::new(root));
    let Some(variable) = Variable::named("OTEL_TRACES_SAMPLER") else {
        return after_parent(Sampler::AlwaysOn);
    };
    let name = variable.value.to_ascii_lowercase();
    let root_name = name.strip_prefix("parentbased_");
    let root = match root_name.unwrap_or(&name) {
        "always_on" => Sampler::AlwaysOn,
        "always_off" => Sampler::AlwaysOff,
        "traceidratio" => Sampler::TraceIdRatioBased(ratio(log).unwrap_or(1.0)),
        _ => {
            variable.ignore("this sampler is not supported", log);
            return after_parent(Sampler::AlwaysOn);
        }
    };
    match root_name {
        Some(_) => after_parent(root),
        None => root,
    }
}

fn ratio(log: &Log) -> Option<f64> {
    let variable = Variable::named("OTEL_TRACES_SAMPLER_ARG")?;
    let ratio = variable
        .value
        .parse()
        .ok()
        .filter(|it| (0.0..=1.0).contains(it));
    if ratio.is_none() {
        variable.ignore("it is not a number from 0 to 1, so the ratio is 1", log);
    }
    ratio
}
