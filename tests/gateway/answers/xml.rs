//! Tests an XML answer in templates.

use serde_json::{Value, json};

use super::serve_one;
use crate::support::Mock;

const XML: &str = "Content-Type: application/xml";
const ORDER: &str = "<order id='7'><item>Tea</item><item>Cups</item></order>";
const WITH_ENTITY: &str = "<!DOCTYPE a [<!ENTITY x 'y'>]><a>&x;</a>";

fn value_of(template: &str, header: &str, body: &str) -> Value {
    let keys = format!("respond: {{ json: \"{template}\" }}");
    let (_mock, _server, agent) = serve_one(header, body, &keys);
    agent.get("/x").json()
}

fn refusal_of(body: &str) -> Value {
    let error = value_of("{{ result.a }}", XML, body)["error"].take();
    assert_eq!(error["code"], "UPSTREAM_ERROR", "{error}");
    error["message"].clone()
}

#[test]
fn a_template_that_names_a_member_gets_the_tree() {
    let tree = json!({ "@id": "7", "item": ["Tea", "Cups"] });
    assert_eq!(value_of("{{ result.order }}", XML, ORDER), tree);
    assert_eq!(value_of("{{ result['order'] }}", XML, ORDER), tree);
    let through_macro = "{% macro id(r) %}{{ r.order['@id'] }}{% endmacro %}{{ id(result) }}";
    assert_eq!(value_of(through_macro, XML, ORDER), "7");
}

#[test]
fn a_declaration_marks_xml_of_another_type() {
    let body = "\u{feff}<?xml version='1.0'?><a>Чай</a>";
    let value = value_of("{{ result.a }}", "Content-Type: text/plain", body);
    assert_eq!(value, "Чай");
}

#[test]
fn the_tree_can_be_had_without_the_name_of_its_root() {
    let xml = "<a><b>1</b></a>";
    for (template, expected) in [
        ("{{ result }}", json!({ "a": { "b": "1" } })),
        ("{{ result is mapping }}", json!(true)),
        ("{{ result | items | list }}", json!([["a", { "b": "1" }]])),
        ("{% for name in result %}{{ name }}{% endfor %}", json!("a")),
    ] {
        assert_eq!(value_of(template, XML, xml), expected);
        let refusal = value_of(template, XML, WITH_ENTITY);
        assert_eq!(refusal["error"]["code"], "UPSTREAM_ERROR", "{template}");
    }
}

#[test]
fn result_in_a_text_or_a_member_is_the_text_of_the_document() {
    let keys = "respond: { json: { xml: '{{ result }}' } }";
    let (_mock, _server, agent) = serve_one(XML, WITH_ENTITY, keys);
    assert_eq!(agent.get("/x").json()["xml"], WITH_ENTITY);
    let by_kind = "{% if result is string %}{{ result }}{% else %}{{ result.id }}{% endif %}";
    assert_eq!(value_of(by_kind, XML, WITH_ENTITY), WITH_ENTITY);
    let as_text = "{{ [result[1:6], 'Tea' in result, result | length] }}";
    assert_eq!(
        value_of(as_text, XML, ORDER),
        json!(["order", true, ORDER.len()])
    );
    let beside_a_member = "{{ result.id | default(result) }} {{ result | upper }}";
    assert_eq!(
        value_of(beside_a_member, XML, ORDER),
        format!("{ORDER} {}", ORDER.to_uppercase())
    );
}

#[test]
fn as_list_gives_a_list_for_none_one_or_many() {
    for (body, items) in [
        ("<a/>", json!([])),
        ("<a><b>1</b></a>", json!(["1"])),
        ("<a><b k='1'/></a>", json!([{ "@k": "1" }])),
        ("<a><b>1</b><b>2</b></a>", json!(["1", "2"])),
    ] {
        assert_eq!(value_of("{{ result.a.b | as_list }}", XML, body), items);
    }
}

#[test]
fn a_route_with_no_template_passes_xml_through() {
    let (_mock, _server, agent) = serve_one(XML, WITH_ENTITY, "");
    assert_eq!(agent.get("/x").text, WITH_ENTITY);
}

#[test]
fn entities_that_expand_or_point_outside_are_refused() {
    let outside = Mock::always_ok();
    let url = format!("http://{}/e", outside.address);
    let levels: String = (1..10)
        .map(|level| {
            format!(
                "<!ENTITY e{level} '{}'>",
                format!("&e{};", level - 1).repeat(10)
            )
        })
        .collect();
    for body in [
        format!("<!DOCTYPE a [<!ENTITY e0 'ha'>{levels}]><a>&e9;</a>"),
        format!("<!DOCTYPE a [<!ENTITY e SYSTEM '{url}'>]><a>&e;</a>"),
        format!("<!DOCTYPE a [<!ENTITY % e SYSTEM '{url}'> %e;]><a/>"),
        format!("<!DOCTYPE a SYSTEM '{url}'><a>&e;</a>"),
    ] {
        assert_eq!(
            refusal_of(&body),
            "The service's XML is refused: it has entities of its own, \
             which the gateway neither expands nor fetches."
        );
    }
    assert_eq!(outside.total_connections(), 0);
}

#[test]
fn deep_or_malformed_xml_is_refused_with_the_reason() {
    assert_eq!(
        refusal_of(&"<a>".repeat(500_000)),
        "The service's XML is refused: it is nested deeper than 60 levels."
    );
    assert_eq!(
        refusal_of("<a></b>"),
        "The service's XML is refused: it is not well-formed at byte 3."
    );
}
