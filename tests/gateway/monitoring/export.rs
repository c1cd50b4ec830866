//! Tests the `OTEL_` variables, and collectors that do not work.

use std::net::TcpListener;

use rustls::pki_types::PrivateKeyDer;

use super::collector::{Collector, ENDPOINT, PARENT, TRACE, stop, traced_agent};
use super::{NOTE, PING, crm, project};
use crate::support::{Mock, Project, eventually, free_port, respond};

const LOSS: &str = "spans are being lost";

fn with(project: Project, variables: &[(&str, &str)]) -> Project {
    let set = |project: Project, (name, value): &(&str, &str)| project.env(name, value);
    variables.iter().fold(project, set)
}

#[test]
fn the_variables_shape_the_export() {
    let collector = Collector::start();
    let variables = [
        (ENDPOINT, &*format!("{}/otlp/", collector.url())),
        ("OTEL_EXPORTER_OTLP_HEADERS", "x-key=open%20sesame"),
        ("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip"),
        ("OTEL_SERVICE_NAME", "shop"),
        (
            "OTEL_RESOURCE_ATTRIBUTES",
            "team=sales%2C east,service.name=other",
        ),
        ("OTEL_EXPORTER_OTLP_TRACES_HEADERS", ""),
        ("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "1"),
    ];
    let mut server = with(project("", NOTE), &variables).serve();
    traced_agent(&server).get("/notes/1");
    let exported = collector.after_stop_of(&mut server);
    assert_eq!(exported.requests.len(), 2);
    let request = &exported.requests[0];
    assert_eq!(request.target, "/otlp/v1/traces");
    assert_eq!(
        ["x-key", "content-encoding", "content-type"].map(|name| request.header(name).unwrap()),
        ["open sesame", "gzip", "application/x-protobuf"]
    );
    assert_eq!(
        ["service.name", "team"].map(|key| &exported.resource[key]),
        ["shop", "sales, east"]
    );
}

#[test]
fn the_endpoint_for_traces_is_used_as_it_is_with_its_own_authority() {
    let certified = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(certified.signing_key.serialize_der().into());
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let tls = rustls::ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certified.cert.der().clone()], key);
    let collector = Collector(Mock::at(0, Some(tls.unwrap()), |_, socket| {
        respond(socket, 200, "", "")
    }));
    let url = format!("https://localhost:{}/in?k=1", collector.0.address.port());
    let targets = ["", "ca.pem"].map(|authority| {
        let mut server = project("", NOTE)
            .with("ca.pem", certified.cert.pem())
            .env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &url)
            .env("OTEL_EXPORTER_OTLP_CERTIFICATE", authority)
            .serve();
        traced_agent(&server).get("/notes/1");
        let requests = collector.after_stop_of(&mut server).requests;
        Vec::from_iter(requests.into_iter().map(|request| request.target))
    });
    assert_eq!(targets, [vec![], vec!["/in?k=1"]]);
}

#[test]
fn while_traces_are_off_nothing_is_exported_or_passed_on() {
    for (variable, warning) in [
        ((ENDPOINT, ""), None),
        (("OTEL_SDK_DISABLED", "TRUE"), None),
        (("OTEL_TRACES_EXPORTER", "none"), None),
        (("OTEL_TRACES_EXPORTER", "zipkin"), Some("only otlp")),
        (("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"), Some("is grpc")),
        ((ENDPOINT, "localhost:4318"), Some("is not a URL")),
        (("OTEL_EXPORTER_OTLP_CERTIFICATE", "no.pem"), Some("no.pem")),
    ] {
        let (collector, mock) = (Collector::start(), Mock::always_ok());
        let variables = [(ENDPOINT, &*collector.url()), variable];
        let mut server = with(project(&crm(&mock, ""), PING), &variables).serve();
        traced_agent(&server).get("/ping").json();
        assert_eq!(collector.after_stop_of(&mut server).requests.len(), 0);
        assert_eq!(mock.take_one().header("traceparent"), None);
        let log = server.log();
        assert!(!log.contains("trace_id"), "{log}");
        assert_eq!(
            log.matches(warning.unwrap_or("Z warning: ")).count(),
            usize::from(warning.is_some()),
            "{log}"
        );
    }
}

#[test]
fn a_value_that_cannot_be_honoured_is_named_and_traces_go_on() {
    let variables = [
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json"),
        ("OTEL_EXPORTER_OTLP_COMPRESSION", "zstd"),
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "10s"),
        ("OTEL_BSP_MAX_QUEUE_SIZE", "99999999999999"),
        ("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "0"),
        ("OTEL_TRACES_SAMPLER", "xray"),
        (
            "OTEL_EXPORTER_OTLP_HEADERS",
            "a=1,Authorization: Basic hunter2==",
        ),
        ("OTEL_RESOURCE_ATTRIBUTES", "team"),
        ("OTEL_PROPAGATORS", "b3,tracecontext"),
    ];
    let collector = Collector::start();
    let mut server = collector.serve(with(project("", NOTE), &variables));
    traced_agent(&server).get("/notes/1");
    let exported = collector.after_stop_of(&mut server);
    assert_eq!(exported.tree(PARENT).len(), 2);
    assert_eq!(exported.resource["service.name"], "routegate");
    assert_eq!(
        variables.map(|(name, _)| server.log().matches(name).count()),
        [1; 9]
    );
    assert!(!server.log().contains("hunter2"));
}

#[test]
fn a_sampler_is_read_in_any_case_and_with_spaces() {
    for (sampler, ratio, spans, warnings) in [
        ("ALWAYS_OFF ", "", 0, 0),
        ("traceidratio", "0 ", 0, 0),
        ("ParentBased_TraceIdRatio", "0", 2, 0),
        ("traceidratio", "10", 2, 1),
    ] {
        let variables = [
            ("OTEL_TRACES_SAMPLER", sampler),
            ("OTEL_TRACES_SAMPLER_ARG", ratio),
        ];
        let collector = Collector::start();
        let mut server = collector.serve(with(project("", NOTE), &variables));
        traced_agent(&server).get("/notes/1");
        let exported = collector.after_stop_of(&mut server).tree(PARENT).len();
        let warned = server.log().matches("OTEL_TRACES_SAMPLER").count();
        assert_eq!((exported, warned), (spans, warnings), "{variables:?}");
    }
}

#[test]
fn a_trace_that_is_not_sampled_is_passed_on_and_not_exported() {
    for (flags, sampler) in [("00", "parentbased_always_on"), ("01", "always_off")] {
        let (collector, mock) = (Collector::start(), Mock::always_ok());
        let project = project(&crm(&mock, ""), PING).env("OTEL_TRACES_SAMPLER", sampler);
        let mut server = collector.serve(project);
        let context = format!("00-{TRACE}-{PARENT}-{flags}");
        let agent = server.bearer("agent").header("traceparent", &context);
        agent.get("/ping");
        assert_eq!(collector.after_stop_of(&mut server).spans.len(), 0);
        let sent = mock.take_one();
        let parts = Vec::from_iter(sent.header("traceparent").unwrap().split('-'));
        assert_eq!([parts[1], parts[3]], [TRACE, "00"]);
    }
}

#[test]
fn without_a_propagator_no_context_comes_in_or_goes_on() {
    let (collector, mock) = (Collector::start(), Mock::always_ok());
    let project = project(&crm(&mock, ""), PING).env("OTEL_PROPAGATORS", "none");
    let mut server = collector.serve(project);
    traced_agent(&server).get("/ping");
    let exported = collector.after_stop_of(&mut server);
    assert_eq!(exported.tree(""), ["GET /api/ping", "  GET"]);
    assert_eq!(mock.take_one().header("traceparent"), None);
}

/// The export's timeout is an hour, so a call or a stop that waited for it would fail the test.
#[test]
fn a_collector_that_does_not_work_holds_up_nothing_and_is_reported_once() {
    let never_reading = TcpListener::bind("127.0.0.1:0").unwrap();
    let refusing = Mock::new(|_, socket| respond(socket, 401, "", ""));
    for port in [
        free_port(),
        never_reading.local_addr().unwrap().port(),
        refusing.address.port(),
    ] {
        let variables = [
            (ENDPOINT, &*format!("http://127.0.0.1:{port}")),
            ("OTEL_BSP_MAX_QUEUE_SIZE", "8"),
            ("OTEL_BSP_EXPORT_TIMEOUT", "3600000"),
            ("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000"),
        ];
        let mut server = with(project("", NOTE), &variables).serve();
        let agent = traced_agent(&server);
        for _ in 0..100 {
            assert_eq!(agent.get("/notes/1").status, 200);
        }
        stop(&mut server);
        assert_eq!(server.log().matches(LOSS).count(), 1);
    }
}

#[test]
fn a_collector_that_starts_late_gets_the_later_spans() {
    let port = free_port();
    let variables = [
        (ENDPOINT, &*format!("http://127.0.0.1:{port}")),
        ("OTEL_BSP_SCHEDULE_DELAY", "10"),
    ];
    let server = with(project("", NOTE), &variables).serve();
    server.anonymous().get("/up");
    server.wait_for_log(LOSS);
    let collector = Collector(Mock::at(port, None, |_, it| respond(it, 200, "", "")));
    traced_agent(&server).get("/notes/1");
    eventually("a span", || {
        collector.take().holds("SELECT db").then_some(())
    });
}
