//! Queries on a service of version 4 that sends its rows in pages, and ignores every filter.

use percent_encoding::percent_decode_str;
use serde_json::json;

use super::{option, values_in};
use crate::odata::gateway::map;
use crate::support::{Mock, Project, Response, Server, respond};

const PAGE: usize = 20_000;
const METADATA: &str = r#"<edmx:Edmx Version="4.0" xmlns:edmx="http://docs.oasis-open.org/odata/ns/edmx">
<edmx:DataServices><Schema Namespace="S" xmlns="http://docs.oasis-open.org/odata/ns/edm">
  <EntityContainer Name="C">
    <EntitySet Name="Items" EntityType="S.Item"/>
    <EntitySet Name="Picks" EntityType="S.Item"/>
  </EntityContainer>
  <EntityType Name="Item">
    <Key><PropertyRef Name="ID"/></Key>
    <Property Name="ID" Type="Edm.Int64" Nullable="false"/>
    <Property Name="name" Type="Edm.String"/>
    <Property Name="day" Type="Edm.Date"/>
    <Property Name="at" Type="Edm.DateTimeOffset"/>
  </EntityType>
</Schema></edmx:DataServices></edmx:Edmx>"#;

struct Service {
    mock: Mock,
    server: Server,
}

impl Service {
    /// `Picks` has two rows. A filter of `Items` by `ID eq` gives the same two.
    fn with_items(items: usize) -> Self {
        let mock = Mock::new(move |request, socket| {
            let target = &request.target;
            let is_short = target.contains("Picks") || target.contains("ID%20eq");
            let top: usize = option(target, "$top").parse().unwrap();
            let end = top.min(if is_short { 2 } else { items });
            let first = option(target, "$skiptoken").parse().unwrap_or(0);
            let last = end.min(first + PAGE);
            let rows: Vec<_> = (first..last)
                .map(|id| format!(r#"{{"ID":{id}}}"#))
                .collect();
            let next = format!(r#","@odata.nextLink":"Items?$top={top}&$skiptoken={last}""#);
            let next = if last < end { &next } else { "" };
            let body = format!(r#"{{"value":[{}]{next}}}"#, rows.join(","));
            respond(socket, 200, "Content-Type: application/json\r\n", body)
        });
        let project = Project::new(&map(
            "Catalog.Items: { table: Items }\nCatalog.Picks: { table: Picks }",
        ))
        .with("base.edmx", METADATA)
        .env("BASE", &format!("http://{}/shop", mock.address))
        .env("ONEC_USER", "user")
        .env("ONEC_PASSWORD", "a-password");
        Self {
            mock,
            server: project.serve(),
        }
    }

    fn select(&self, text: &str) -> Response {
        self.mock.take();
        self.server
            .bearer("north")
            .post("/data/query", json!({ "text": text }))
    }
}

#[test]
fn a_total_has_the_rows_of_every_page() {
    let service = Service::with_items(100_000);
    let answer = service.select("SELECT count(*), max(ID) FROM Items");
    assert_eq!(values_in(&answer), json!([[100_000, 99_999]]));
    assert_eq!(service.mock.take().len(), 5);
}

#[test]
fn a_table_past_the_bound_is_refused_unless_a_join_or_a_limit_narrows_it() {
    let service = Service::with_items(100_001);
    let message = service
        .select("SELECT count(*) FROM Items")
        .fails(413, "TOO_LARGE");
    assert!(message.contains("`Catalog.Items`"), "{message}");
    let joined = service.select("SELECT count(*) FROM Items JOIN Picks USING (ID)");
    assert_eq!(values_in(&joined), json!([[2]]));
    assert_eq!(
        values_in(&service.select("SELECT ID FROM Items LIMIT 1")),
        json!([[0]])
    );
}

#[test]
fn only_what_version_4_compares_as_sql_does_is_sent() {
    let service = Service::with_items(0);
    for (condition, filter) in [
        ("name LIKE '%Tea%'", ""),
        ("name LIKE '%tea 500%'", "contains(name,'500')"),
        ("name = 'Tea '", "name eq 'Tea '"),
        ("day <= '2025-02-01'", "day lt 2025-02-02"),
        ("day >= '2025-02-01T09:00'", "day ge 2025-02-02"),
        (
            "\"at\" > '2025-02-01T09:00:00.5Z'",
            "at ge 2025-02-01T09:00:00Z",
        ),
    ] {
        values_in(&service.select(&format!("SELECT count(*) FROM Picks WHERE {condition}")));
        let target = service.mock.take_one().target;
        let sent = percent_decode_str(option(&target, "$filter")).decode_utf8_lossy();
        assert_eq!(sent, filter, "{condition}");
    }
}
