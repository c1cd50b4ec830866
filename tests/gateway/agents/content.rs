//! Tests images, audio, embedded resources and several items in one result.

use serde_json::json;

use crate::support::{Mock, respond, serve_routes};

#[test]
fn items_come_from_files_templates_and_rows() {
    let (server, agent) = serve_routes(
        "CREATE TABLE photos AS SELECT 'image/png' AS type, x'89504e47' AS bytes",
        "",
    );
    server.reload(|project| {
        project.write("hush.wav", "RIFF");
        project.write("templates/card.html.j2", "<b>{{ args.name }}</b>");
        let routes = "
  GET /card:
    <<: *tool
    mcp: { code: card, description: d }
    params: { name: string }
    sql: { query: SELECT * FROM photos, result: row }
    respond:
      content:
        - 'For {{ args.name }}'
        - { base64: '{{ result.bytes }}', content_type: '{{ result.type }}' }
        - { base64: '{{ none }}', content_type: image/png }
        - file: hush.wav
        - { template: card.html.j2, uri: 'cards://{{ args.name | urlencode }}' }
        - result: true";
        project.write("routes.yaml", project.read("routes.yaml") + routes);
    });
    let content = json!([
        { "type": "text", "text": "For <a>" },
        { "type": "image", "data": "iVBORw==", "mimeType": "image/png" },
        { "type": "audio", "data": "UklGRg==", "mimeType": "audio/wav" },
        { "type": "resource", "resource": { "uri": "cards://%3Ca%3E", "mimeType": "text/html", "text": "<b>&lt;a&gt;</b>" } },
        { "type": "text", "text": r#"{"type":"image/png","bytes":"iVBORw=="}"# },
    ]);
    assert_eq!(
        agent.call("card", json!({ "name": "<a>" })).0,
        json!({ "content": content, "isError": false })
    );
    assert_eq!(
        agent.get("/card?name=%3Ca%3E").json(),
        json!({ "content": content })
    );
}

#[test]
fn an_upstreams_body_becomes_one_content_item() {
    let mock = Mock::new(|request, socket| match request.target.ends_with("/chart") {
        true => respond(socket, 200, "Content-Type: image/png\r\n", b"\x89PNG"),
        false => respond(
            socket,
            200,
            "Content-Type: application/json\r\n",
            r#"{"content":[{"type":"image"}]}"#,
        ),
    });
    let (_server, agent) = mock.serve(
        "
  GET /chart: { <<: *tool, mcp: { code: chart, description: d }, http: { path: /chart }, respond: { content: [Sales, result: true] } }
  GET /raw: { <<: *tool, mcp: { code: raw, description: d }, http: { path: /raw } }",
    );
    assert_eq!(
        agent.call("chart", json!({})).0["content"],
        json!([{ "type": "text", "text": "Sales" }, { "type": "image", "data": "iVBORw==", "mimeType": "image/png" }])
    );
    assert_eq!(agent.call("raw", json!({})).0["content"][0]["type"], "text");
}
