//! Tests the character sets and the packing of an upstream's body.

use std::io::Read;

use encoding_rs::WINDOWS_1251;
use flate2::Compression;
use flate2::read::{GzEncoder, ZlibEncoder};
use serde_json::json;

use super::serve_one;

fn packed(method: &str, text: &str) -> Vec<u8> {
    let mut packed = Vec::new();
    let level = Compression::default();
    match method {
        "deflate" => ZlibEncoder::new(text.as_bytes(), level).read_to_end(&mut packed),
        _ => GzEncoder::new(text.as_bytes(), level).read_to_end(&mut packed),
    }
    .unwrap();
    packed
}

fn tool_text(content_type: &str, body: impl AsRef<[u8]>) -> String {
    let (_mock, _server, agent) = serve_one(&format!("Content-Type: {content_type}"), body, "");
    agent.call("x", json!({})).text().to_owned()
}

#[test]
fn a_byte_order_mark_does_not_hide_json_from_a_template() {
    let text = "\u{feff}{\"n\":1}";
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases = [
        ("application/json", text.as_bytes()),
        ("text/plain", text.as_bytes()),
        ("application/json", &utf16),
    ];
    for (content_type, body) in cases {
        let header = format!("Content-Type: {content_type}");
        let keys = "respond: { json: { n: '{{ result.n }}' } }";
        let (_mock, _server, agent) = serve_one(&header, body, keys);
        assert_eq!(agent.get("/x").json(), json!({ "n": 1 }), "{body:?}");
    }
}

#[test]
fn json_loses_its_byte_order_mark_and_csv_keeps_it() {
    assert_eq!(tool_text("application/json", "\u{feff}[1]"), "[1]");
    assert_eq!(tool_text("text/csv", "\u{feff}a,b"), "\u{feff}a,b");
}

#[test]
fn a_file_that_names_a_charset_arrives_byte_for_byte() {
    let header = "Content-Type: application/pdf; charset=ISO-8859-1";
    let (_mock, _server, agent) = serve_one(header, [0xe2], "");
    let result = agent.call("x", json!({}));
    assert_eq!(result.0["content"][0]["resource"]["blob"], "4g==");
}

#[test]
fn xml_is_converted_and_then_declares_utf_8() {
    let document = |label| format!("<?xml version='1.0' encoding = \"{label}\"?><a>Чай</a>");
    let cases = [
        ("application/xml", "windows-1251"),
        ("application/xml; charset=windows-1251", "windows-1251"),
        ("application/atom+xml; charset=windows-1251", "KOI8-R"),
    ];
    for (content_type, label) in cases {
        let text = tool_text(content_type, WINDOWS_1251.encode(&document(label)).0);
        assert_eq!(text, document("UTF-8"), "{content_type}");
    }
}

#[test]
fn xml_in_utf_8_that_declares_utf_16_is_left_alone() {
    let document = "<?xml version='1.0' encoding='utf-16'?><a>Чай</a>";
    assert_eq!(tool_text("text/xml", document), document);
}

#[test]
fn a_packed_body_is_unpacked_under_each_name() {
    for method in ["x-gzip", "GZIP, identity", "deflate"] {
        let header = format!("Content-Encoding: {method}");
        let (_mock, _server, agent) = serve_one(&header, packed(method, "{\"n\":1}"), "");
        assert_eq!(agent.get("/x").text, "{\"n\":1}", "{method}");
    }
}

#[test]
fn max_response_limits_the_unpacked_size() {
    for method in ["x-gzip", "deflate"] {
        let header = format!("Content-Encoding: {method}");
        let body = packed(method, &"0".repeat(1 << 20));
        let (_mock, _server, agent) = serve_one(&header, body, "limits: { max_response: 10KiB }");
        agent.get("/x").fails(413, "TOO_LARGE");
    }
}

#[test]
fn a_body_that_cannot_be_unpacked_fails_the_call() {
    let deflated = packed("deflate", "some text");
    for (method, body) in [
        ("br", &b"x"[..]),
        ("gzip, gzip", &packed("gzip", "x")),
        ("deflate", &deflated[..5]),
    ] {
        let headers = format!("Content-Type: application/json\r\nContent-Encoding: {method}");
        let (_mock, _server, agent) = serve_one(&headers, body, "");
        agent.get("/x").fails(502, "UPSTREAM_ERROR");
    }
}

#[test]
fn a_body_may_stay_packed_if_it_is_a_file_or_nothing_reads_it() {
    let cases = [
        ("application/x-tar", "", Some("x")),
        ("application/json", "respond: { text: Done }", Some("Done")),
        (
            "application/x-tar",
            "respond: { text: '{{ result }}' }",
            None,
        ),
    ];
    for (content_type, keys, expected) in cases {
        let headers = format!("Content-Type: {content_type}\r\nContent-Encoding: zstd");
        let (_mock, _server, agent) = serve_one(&headers, "x", keys);
        let response = agent.get("/x");
        let text = (response.status == 200).then_some(response.text.as_str());
        assert_eq!(text, expected, "{keys}");
    }
}

#[test]
fn a_repeated_header_does_not_mean_that_the_body_is_packed_twice() {
    let headers = "Content-Encoding: gzip\r\nContent-Encoding: gzip";
    let (_mock, _server, agent) = serve_one(headers, packed("gzip", "text"), "");
    assert_eq!(agent.get("/x").text, "text");
}

#[test]
fn a_content_encoding_that_names_no_packing_is_ignored() {
    let (_mock, _server, agent) = serve_one("Content-Encoding: UTF-8", "text", "");
    assert_eq!(agent.get("/x").text, "text");
}
