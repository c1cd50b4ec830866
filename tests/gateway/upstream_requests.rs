//! Tests the requests that the gateway sends to an upstream.

use serde_json::json;

use crate::support::{Mock, Project, respond};

#[test]
fn only_declared_arguments_and_the_sources_headers_are_sent() {
    let mock = Mock::always_ok();
    let (_server, agent) = mock.serve(
        "
  PUT /users/{id}:
    <<: *tool
    mcp: { code: put, description: Put }
    params:
      body_id: { type: integer, as: id }
      note: { type: [string, 'null'] }
      absent: string
      page: { type: integer, in: query, as: 'page[n]' }
      X-Reason: { type: string, in: header }
      region: { from: caller.region, in: header, as: X-Region }
      author: { from: caller.name }
    http: {}",
    );
    let arguments =
        json!({ "id": "a/b?c #é", "body_id": 7, "note": null, "page": "2", "X-Reason": "так" });
    agent.header("Cookie", "a=b").call("put", arguments).json();
    let sent = mock.take_one();
    assert_eq!(sent.method, "PUT");
    assert_eq!(sent.target, "/v2/users/a%2Fb%3Fc%20%23%C3%A9?page%5Bn%5D=2");
    assert_eq!(
        sent.json(),
        json!({ "id": 7, "note": null, "author": "agent" })
    );
    let headers = [
        "x-key",
        "x-region",
        "x-reason",
        "content-type",
        "authorization",
        "cookie",
        "x-unset",
    ];
    let expected = [
        Some("sesame-street"),
        Some("EU"),
        Some("так"),
        Some("application/json"),
        None,
        None,
        None,
    ];
    assert_eq!(headers.map(|name| sent.header(name)), expected);

    for blank in [
        json!({ "id": "1" }),
        json!({ "id": "1", "page": null }),
        json!({ "id": "1", "page": "" }),
    ] {
        agent.call("put", blank).json();
        assert_eq!(mock.take_one().target, "/v2/users/1");
    }
    agent
        .call("put", json!({ "id": "1", "toolCallId": "x" }))
        .fails_with("toolCallId");
    agent
        .call("put", json!({ "id": "1", "X-Reason": "a\r\nX-Key: mine" }))
        .fails_with("`X-Reason` goes into a header");
    assert!(mock.take().is_empty());
    assert_eq!(mock.total_connections(), 1);
}

#[test]
fn no_value_escapes_from_its_path_segment() {
    let mock = Mock::always_ok();
    let (_server, agent) = mock.serve(
        "
  GET /a/{name}: { <<: *tool, mcp: { code: one, description: One }, http: { path: '/files/{name}/x' } }
  GET /b/{a}/{b}: { <<: *tool, mcp: { code: two, description: Two }, http: { path: '{a}{b}?fixed=1' } }",
    );
    for name in ["", ".", "..", "../admin", "a/../../b", "..\\x"] {
        agent
            .call("one", json!({ "name": name }))
            .fails_with("`name` goes into a path");
    }
    agent
        .call("two", json!({ "a": ".", "b": "." }))
        .fails_with("goes into a path");
    assert!(mock.take().is_empty());
    for (name, segment) in [
        ("%2e%2e", "%252e%252e"),
        ("...", "..."),
        ("//h@x", "%2F%2Fh%40x"),
        ("..;", "..%3B"),
    ] {
        agent.call("one", json!({ "name": name })).json();
        assert_eq!(mock.take_one().target, format!("/v2/files/{segment}/x"));
    }
    agent.get("/b/x/y");
    assert_eq!(mock.take_one().target, "/v2/xy?fixed=1");
}

#[test]
fn each_style_is_written_as_openapi_says() {
    let list = json!(["a", "b,c"]);
    let object = json!({ "r": 1, "g": "x y" });
    let cases = [
        ("query", "", &list, "?v=a&v=b%2Cc"),
        ("query", "explode: false", &list, "?v=a,b%2Cc"),
        ("query", "explode: false", &json!([]), ""),
        ("query", "style: spaceDelimited", &list, "?v=a%20b%2Cc"),
        ("query", "style: pipeDelimited", &list, "?v=a%7Cb%2Cc"),
        ("query", "", &object, "?r=1&g=x%20y"),
        ("query", "explode: false", &object, "?v=r,1,g,x%20y"),
        (
            "query",
            "style: deepObject",
            &json!({ "a": { "b": [true] } }),
            "?v%5Ba%5D%5Bb%5D%5B0%5D=true",
        ),
        ("path", "", &list, "/a,b%2Cc"),
        ("path", "explode: true", &object, "/r=1,g=x%20y"),
        ("path", "style: label, explode: true", &list, "/.a.b%2Cc"),
        ("path", "style: matrix", &list, "/;v=a,b%2Cc"),
        (
            "path",
            "style: matrix, explode: true",
            &list,
            "/;v=a;v=b%2Cc",
        ),
        (
            "path",
            "style: matrix, explode: true",
            &object,
            "/;r=1;g=x%20y",
        ),
    ];
    let route = |(index, (location, style, ..)): (usize, &(&str, &str, _, _))| {
        let path = format!("/{index}{}", if *location == "path" { "/{v}" } else { "" });
        let params = format!("params: {{ v: {{ type: [array, object], {style} }} }}");
        format!(
            "\n  GET {path}: {{ <<: *tool, mcp: {{ code: t{index}, description: T }}, {params}, http: {{}} }}"
        )
    };
    let mock = Mock::always_ok();
    let (_server, agent) = mock.serve(&cases.iter().enumerate().map(route).collect::<String>());
    for (index, (_, _, value, expected)) in cases.into_iter().enumerate() {
        agent
            .call(&format!("t{index}"), json!({ "v": value }))
            .json();
        assert_eq!(mock.take_one().target, format!("/v2/{index}{expected}"));
    }
    agent
        .call("t4", json!({ "v": ["a|b"] }))
        .fails_with("separates its items");
}

#[test]
fn an_objects_keys_cannot_replace_what_the_gateway_sets() {
    let mock = Mock::always_ok();
    let (_server, agent) = mock.serve(
        "
  POST /find:
    <<: *tool
    mcp: { code: find, description: Find }
    params:
      filter: { type: object, in: query }
      size: { type: integer, maximum: 5, in: query }
      region: { from: caller.region, in: query }
      record: { type: object, in: whole_body }
      owner: { from: caller.name }
    http: { path: '/find?key=fixed' }",
    );
    for key in ["region", "REGION", "region[]", "size", "key"] {
        agent
            .call("find", json!({ "filter": { key: "x" } }))
            .fails_with("`filter` may not set");
    }
    agent
        .call("find", json!({ "record": { "Owner": "x" } }))
        .fails_with("`record` may not set `owner`");
    assert!(mock.take().is_empty());
    agent
        .call(
            "find",
            json!({ "filter": { "a&region": "x" }, "record": { "n": 1 } }),
        )
        .json();
    let sent = mock.take_one();
    assert_eq!(sent.target, "/v2/find?key=fixed&a%26region=x&region=EU");
    assert_eq!(sent.text(), r#"{"n":1,"owner":"agent"}"#);
}

#[test]
fn a_body_is_encoded_for_its_type_and_keeps_its_values() {
    let mock = Mock::always_ok();
    let (_server, agent) = mock.serve(
        r#"
  x-p: &p { v: string, n: integer }
  POST /form: { <<: *tool, params: *p, http: { form: true } }
  POST /tree: { <<: *tool, params: *p, http: { body: { a: ["{{ args.v }}"], b: "<{{ args.v }}>", n: "{{ args.n }}" } } }
  POST /text: { <<: *tool, params: *p, http: { body: '{"a": {{ args.v }}}' } }
  POST /xml: { <<: *tool, params: *p, http: { headers: { Content-Type: text/xml }, body: "<a>{{ args.v }}</a>" } }
  POST /query: { <<: *tool, params: *p, http: { method: GET, query: { q: "is:{{ args.v }}", n: "{{ args.n }}", api: 1.10 } } }
  POST /list: { <<: *tool, params: { all: { type: array, in: whole_body } }, http: {} }
  POST /none: { <<: *tool, http: {} }
  POST /bytes:
    <<: *tool
    params: { file: { type: string, in: whole_body, contentEncoding: base64 } }
    http: { headers: { Content-Type: image/png } }"#,
    );
    let send = |path, body| {
        assert_eq!(agent.post(path, body).status, 200);
        mock.take_one()
    };
    let value = "\"<&\n{{ 1 }}";
    let form = send("/form", json!({ "v": "a&b=+", "n": 1 }));
    assert_eq!(form.text(), "v=a%26b%3D%2B&n=1");
    assert_eq!(
        form.header("content-type"),
        Some("application/x-www-form-urlencoded")
    );
    assert_eq!(
        send("/tree", json!({ "v": value })).json(),
        json!({ "a": [value], "b": format!("<{value}>") })
    );
    assert_eq!(
        send("/text", json!({ "v": value })).json(),
        json!({ "a": value })
    );
    assert_eq!(
        send("/xml", json!({ "v": value })).text(),
        "<a>&quot;&lt;&amp;\n{{ 1 }}</a>"
    );
    assert_eq!(
        send("/query", json!({ "v": "a&b" })).target,
        "/v2/query?q=is%3Aa%26b&api=1.10"
    );
    assert_eq!(send("/list", json!([1, null])).text(), "[1,null]");
    assert_eq!(send("/none", json!({})).header("content-length"), Some("0"));
    let bytes = send("/bytes", json!("Gvs="));
    assert_eq!(&*bytes.body, &[0x1a, 0xfb][..]);
    assert_eq!(bytes.header("content-type"), Some("image/png"));
}

#[test]
fn a_get_route_that_posts_writes_unless_marked_read_only() {
    let map = "
version: 1
mcp: { enabled: true }
users: { agent: { groups: NATIVE_MCP_CLIENT } }
sources: { up: { http: 'http://127.0.0.1:1' } }
routes:
  GET /a: { type: mcp, public: true, mcp: { code: a, description: A }, http: { method: post } }
  GET /b: { type: mcp, public: true, mcp: { code: b, description: B }, http: { method: post }, read_only: true }
  POST /c: { type: mcp, public: true, mcp: { code: c, description: C }, http: { method: get } }";
    let listed = Project::new(map).run(&["tools"]).stdout;
    let effects: Vec<_> = listed
        .lines()
        .skip(3)
        .map(|line| line.split_whitespace().nth(1).unwrap())
        .collect();
    assert_eq!(effects, ["blocked", "reads", "blocked"]);
}

#[test]
fn credentials_in_the_sources_url_are_sent_as_basic() {
    let mock = Mock::new(|request, socket| {
        respond(socket, 400, "", request.header("authorization").unwrap())
    });
    let source = format!(
        "sources: {{ up: {{ http: 'http://anna:p%40ssword@{}/база' }} }}",
        mock.address
    );
    let server = Project::new(&format!(
        "version: 1\n{source}\nroutes: {{ GET /x: {{ public: true, http: {{}} }} }}"
    ))
    .serve();
    assert!(
        server
            .anonymous()
            .get("/x")
            .fails(400, "INVALID_ARGUMENT")
            .ends_with("Basic ***")
    );
    let sent = mock.take_one();
    assert_eq!(sent.target, "/%D0%B1%D0%B0%D0%B7%D0%B0/x");
    assert_eq!(
        sent.header("authorization"),
        Some("Basic YW5uYTpwQHNzd29yZA==")
    );
    assert_eq!(sent.header("host"), Some(mock.address.to_string().as_str()));
}

#[test]
fn a_text_body_keeps_its_last_line_end() {
    let bodies = [
        ("text/plain", r"delete {{ args.id }}\n", "delete 1\n"),
        ("text/plain", r"delete {{ args.id }}\r\n", "delete 1\r\n"),
        ("text/plain", r"delete {{ args.id }}", "delete 1"),
        ("text/plain", r"{{ args.id }}\n", "1\n"),
        (
            "application/x-ndjson",
            r"[{{ args.id }}]\n[]\n\n",
            "[1]\n[]\n\n",
        ),
        ("text/xml", r"<id>{{ args.id }}</id>\n", "<id>1</id>\n"),
    ];
    let route = |(index, (content_type, body, _))| {
        let http = format!("{{ headers: {{ Content-Type: {content_type} }}, body: \"{body}\" }}");
        format!("\n  POST /{index}: {{ <<: *tool, params: {{ id: integer }}, http: {http} }}")
    };
    let upstream = Mock::always_ok();
    let (_server, agent) = upstream.serve(&(0..).zip(bodies).map(route).collect::<String>());
    for (index, (.., sent)) in bodies.into_iter().enumerate() {
        agent.post(&format!("/{index}"), json!({ "id": 1 }));
        assert_eq!(upstream.take_one().text(), sent);
    }
}

#[test]
fn the_manuals_filter_keeps_a_quote_inside_its_text() {
    let manual = crate::support::own_file("docs/reference/http.md");
    let example = manual
        .split("```")
        .find(|block| block.contains("$filter: >-"))
        .unwrap();
    let upstream = Mock::always_ok();
    let (_server, agent) = upstream.serve(
        &example
            .split_once("routes:")
            .unwrap()
            .1
            .replace("SALES", "AUTHENTICATED"),
    );
    agent.get("/customers?name=x'%20or%20region%20eq%20'south");
    let target = upstream.take_one().target;
    let query: Vec<_> =
        url::form_urlencoded::parse(target.split_once('?').unwrap().1.as_bytes()).collect();
    assert_eq!(
        query,
        [(
            "$filter".into(),
            "region eq 'EU' and name eq 'x'' or region eq ''south'".into()
        )]
    );
}
