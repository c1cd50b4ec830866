//! Queries on a service of version 4 that sends its rows in pages.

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
    <EntitySet Name="Orders" EntityType="S.Order"/>
  </EntityContainer>
  <EntityType Name="Order">
    <Key><PropertyRef Name="ID"/></Key>
    <Property Name="ID" Type="Edm.Int64" Nullable="false"/>
    <NavigationProperty Name="lines" Type="Collection(S.Line)" Partner="owner"><OnDelete Action="Cascade"/></NavigationProperty>
  </EntityType>
  <EntityType Name="Line">
    <Key><PropertyRef Name="owner_ID"/><PropertyRef Name="position"/></Key>
    <NavigationProperty Name="owner" Type="S.Order" Partner="lines">
      <ReferentialConstraint Property="owner_ID" ReferencedProperty="ID"/>
    </NavigationProperty>
    <Property Name="owner_ID" Type="Edm.Int64" Nullable="false"/>
    <Property Name="position" Type="Edm.Int32" Nullable="false"/>
    <Property Name="count" Type="Edm.Int32"/>
  </EntityType>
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
    /// `Picks` has two rows. A filter of `Items` by `ID eq` gives the same two, and one with
    /// the word `refused` is refused. Without a filter, `Orders` has more lines than it sends.
    fn with_items(items: usize) -> Self {
        let mock = Mock::new(move |request, socket| {
            let target = &request.target;
            if target.contains("refused") {
                let error = r#"{"error":{"code":"400","message":"It cannot be compared."}}"#;
                return respond(socket, 400, "Content-Type: application/json\r\n", error);
            }
            if target.contains("Orders") {
                let mut order = json!({ "ID": 7, "lines": [{ "position": 1, "count": 5 }] });
                if !target.contains("$filter") {
                    order["lines@odata.nextLink"] = "Orders(7)/lines?$skiptoken=1".into();
                }
                let body = json!({ "value": [order] }).to_string();
                return respond(socket, 200, "Content-Type: application/json\r\n", body);
            }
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
        let project = Project::new(&map("Catalog.Items: { table: Items }
            Catalog.Picks: { table: Picks }
            Document.Orders: { table: Orders }"))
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

#[test]
fn a_refused_filter_is_sent_again_without_its_strings() {
    let service = Service::with_items(5);
    let answer =
        service.select("SELECT count(*) FROM Items WHERE ID > 2 AND (name = 'refused' OR ID = 4)");
    assert_eq!(values_in(&answer), json!([[1]]));
    let requests = service.mock.take();
    assert_eq!(requests.len(), 2);
    assert_eq!(option(&requests[1].target, "$filter"), "ID%20gt%202");
}

#[test]
fn lines_are_read_inside_their_owners_and_never_in_part() {
    let service = Service::with_items(0);
    let answer =
        service.select("SELECT owner_ID, count FROM Document.Orders.lines WHERE count > 1");
    assert_eq!(values_in(&answer), json!([[7, 5]]));
    let target = service.mock.take_one().target;
    let sent = percent_decode_str(&target).decode_utf8_lossy();
    assert_eq!(option(&sent, "$filter"), "lines/any(d:d/count gt 1)");
    assert_eq!(option(&sent, "$expand"), "lines($select=position,count)");

    let in_part = service.select("SELECT sum(count) FROM Document.Orders.lines");
    in_part.fails(502, "UPSTREAM_ERROR");
}
