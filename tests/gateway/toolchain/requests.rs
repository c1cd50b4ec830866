//! Tests what `lint` finds in the requests that a map sends to services.

use serde_json::{Value, json};

use crate::support::Project;

fn project(attrs: Value, params: Value, http: Value) -> Project {
    let map = json!({
        "version": 1,
        "users": { "agent": { "attrs": attrs } },
        "sources": { "crm": { "http": "https://crm.example" } },
        "routes": { "POST /a": { "groups": ["AUTHENTICATED"], "params": params, "http": http } },
    });
    Project::new(&serde_yaml::to_string(&map).unwrap())
}

fn reports(project: &Project, rule: &str) -> bool {
    project
        .diagnostics()
        .iter()
        .any(|found| found["rule"] == rule)
}

fn is_quoted(schema: Value, filter: &str) -> bool {
    reports(
        &project(
            json!({}),
            json!({ "name": schema }),
            json!({ "query": { "$filter": filter } }),
        ),
        "quoted-argument",
    )
}

#[test]
fn free_text_between_quotes_is_reported_however_it_gets_there() {
    for (filter, is_reported) in [
        (
            "region eq '{{ caller.name }}' and name eq '{{ args.name }}'",
            true,
        ),
        ("name eq '{{ args['name'] | trim }}'", true),
        ("name like \"%{{ args.name }}%\"", true),
        ("id eq guid'{{ args.name }}'", true),
        (
            "{{ \"name eq '\" ~ args.name ~ \"'\" if args.name else none }}",
            true,
        ),
        (
            "{% set wanted = args.name | lower %}name eq '{{ wanted }}'",
            true,
        ),
        (
            "{% for word in args.name | split %}name eq '{{ word }}' or {% endfor %}false",
            true,
        ),
        ("name eq \"{{ args.name | replace(\"'\", \"''\") }}\"", true),
        ("name like N'%{{ args.name }}%'", true),
        (
            "{% for key, value in args.name | items %}{{ key }} eq '{{ value }}'{% endfor %}",
            true,
        ),
        ("name eq '{{ args.name | replace(\"'\", \"''\") }}'", false),
        (
            "{% set wanted = args.name | replace(\"'\", \"''\") %}name eq '{{ wanted }}'",
            false,
        ),
        ("region eq 'north' and {{ args.name }} eq 'x'", false),
        ("name eq '{{ 'a' if args.name else 'b' }}'", false),
        ("It's ready for {{ args.name }}, and it's free", false),
    ] {
        assert_eq!(is_quoted(json!("string"), filter), is_reported, "{filter}");
    }
}

#[test]
fn an_argument_that_cannot_contain_a_quote_may_be_quoted() {
    for (schema, is_reported) in [
        (json!({ "type": "string", "pattern": "^.{1,50}$" }), true),
        (json!({ "type": "string", "format": "email" }), true),
        (
            json!({ "type": "string", "minLength": 4, "maxLength": 10 }),
            true,
        ),
        (json!({ "type": "string", "pattern": "^ORD-" }), true),
        (json!({ "type": "string", "pattern": "^\\S+ \\S+$" }), true),
        (
            json!({ "type": "array", "items": { "type": "object" } }),
            true,
        ),
        (
            json!({ "type": "array", "items": { "type": "integer" } }),
            false,
        ),
        (
            json!({ "type": "string", "pattern": "^(ORD|INV)-\\d+$" }),
            false,
        ),
        (
            json!({ "type": "array", "items": { "type": "string" } }),
            true,
        ),
        (json!({ "type": "string", "pattern": "^[^']*$" }), false),
        (json!({ "type": "string", "format": "date" }), false),
        (
            json!({ "anyOf": [{ "enum": ["a"] }, { "type": "string" }] }),
            true,
        ),
        (
            json!({ "anyOf": [{ "enum": ["a"] }, { "type": "integer" }] }),
            false,
        ),
        (json!({ "enum": ["a", "b"] }), false),
        (json!("integer"), false),
        (json!({ "from": "caller.name" }), false),
    ] {
        assert_eq!(
            is_quoted(schema.clone(), "name eq '{{ args.name }}'"),
            is_reported,
            "{schema}"
        );
    }
}

#[test]
fn quotes_count_in_a_path_a_header_and_a_body() {
    for (http, is_reported) in [
        (json!({ "path": "/Customers('{name}')" }), true),
        (
            json!({ "headers": { "X-Filter": "name eq '{{ args.name }}'" } }),
            true,
        ),
        (
            json!({ "body": { "query": "{ customer(name: \"{{ args.name }}\") { id } }" } }),
            true,
        ),
        (
            json!({ "body": "{ \"name\": {{ args.name }}, \"kind\": \"a\" }" }),
            false,
        ),
        (
            json!({ "headers": { "Content-Type": "text/xml" }, "body": "<a name=\"{{ args.name }}\"/>" }),
            false,
        ),
        (
            json!({ "headers": { "Content-Type": "text/xml" }, "body": "<q>name = '{{ args.name }}'</q>" }),
            true,
        ),
    ] {
        let project = project(
            json!({}),
            json!({ "name": { "type": "string", "required": true } }),
            http.clone(),
        );
        assert_eq!(reports(&project, "quoted-argument"), is_reported, "{http}");
    }
}

#[test]
fn an_attribute_that_is_a_credential_is_reported() {
    let in_header = |name: &str, value: &str| json!({ "headers": { name: value } });
    for (attribute, params, http, is_reported) in [
        ("api_key", json!({}), json!({}), true),
        (
            "crm",
            json!({}),
            in_header("X-Api-Key", "{{ caller.crm }}"),
            true,
        ),
        (
            "crm",
            json!({}),
            in_header("Authorization", "Bearer {{ caller['crm'] }}"),
            true,
        ),
        (
            "crm",
            json!({ "access_token": { "from": "caller.crm" } }),
            json!({}),
            true,
        ),
        ("secret_key", json!({}), json!({}), true),
        (
            "crm",
            json!({}),
            in_header("X-Token", "{% if caller.crm == 'a' %}1{% endif %}"),
            false,
        ),
        (
            "crm",
            json!({}),
            in_header("X-Author", "{{ caller.crm }}"),
            false,
        ),
    ] {
        let project = project(
            json!({ attribute: "example-0123456789abcdef" }),
            params,
            http.clone(),
        );
        assert_eq!(
            reports(&project, "literal-secret"),
            is_reported,
            "{attribute} {http}"
        );
    }
}

#[test]
fn a_credential_inside_an_attribute_is_reported() {
    assert!(reports(
        &project(
            json!({ "crm": { "api_key": "example" } }),
            json!({}),
            json!({})
        ),
        "literal-secret"
    ));
}

#[test]
fn the_excerpt_of_a_credential_attribute_is_redacted() {
    let http = json!({ "headers": { "X-Api-Key": "{{ caller.crm }}" } });
    let run = project(
        json!({ "crm": "example-0123456789abcdef" }),
        json!({}),
        http,
    )
    .run(&["lint"]);
    let printed = run.stdout + &run.stderr;
    assert!(
        printed.contains("crm: ************************"),
        "{printed}"
    );
}

#[test]
fn a_variable_that_would_be_sent_unexpanded_is_reported() {
    for (attrs, params, http, is_reported) in [
        (
            json!({}),
            json!({}),
            json!({ "headers": { "X-Tenant": "${TENANT}" } }),
            true,
        ),
        (
            json!({}),
            json!({}),
            json!({ "query": { "tenant": "eu-${TENANT:-main}" } }),
            true,
        ),
        (
            json!({}),
            json!({}),
            json!({ "body": { "tenants": ["${TENANT}"] } }),
            true,
        ),
        (
            json!({}),
            json!({ "tenant": { "default": "${TENANT}" } }),
            json!({}),
            true,
        ),
        (
            json!({ "tenant": "eu-${TENANT}" }),
            json!({}),
            json!({}),
            true,
        ),
        (
            json!({}),
            json!({ "sum": "number" }),
            json!({ "body": { "text": "${{ args.sum }}" } }),
            false,
        ),
    ] {
        let project = project(attrs.clone(), params.clone(), http.clone());
        assert_eq!(
            reports(&project, "unexpanded-variable"),
            is_reported,
            "{attrs} {params} {http}"
        );
    }
}
