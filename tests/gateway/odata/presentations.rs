//! Tests the presentations that `getObject` puts beside references, and what `getMetadata` says.

use serde_json::{Value, json};

use super::base::trade::{self, *};
use super::base::{Fault, Switch};
use super::gateway::{ALL_OBJECTS, Gateway, PARTNER, PRICE, SALE, TASK, map, project};
use crate::support::{Mock, respond};

const PARTNER_NAME: &str = "Контрагент____Presentation";
const PRODUCT_NAME: &str = "Номенклатура____Presentation";

/// Opens every object, and gives this one other settings.
fn with_settings(object: &str, settings: &str) -> Gateway {
    let plain = format!("{object}: {{}}");
    Gateway::open(&ALL_OBJECTS.replace(&plain, &format!("{object}: {settings}")))
}

fn sale(gateway: &Gateway, id: &str) -> Value {
    gateway.get(SALE, id)["data"].take()
}

fn base_on(gateway: &Gateway, set: &str, key: &str) {
    let basis = json!({
        "Ref_Key": DRAFT_SALE, "Основание": key, "Основание_Type": format!("StandardODATA.{set}"),
    });
    gateway.base.put(SALES, basis);
}

#[test]
fn each_filled_reference_is_followed_by_its_presentation_for_one_more_request() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let data = sale(&gateway, NORTH_SALE);
    assert_eq!(gateway.base.take_requests().len(), 2);
    let names: Vec<_> = data.as_object().unwrap().keys().collect();
    assert!(
        names
            .windows(2)
            .any(|pair| pair == ["Контрагент_Key", PARTNER_NAME])
    );
    assert_eq!(data[PARTNER_NAME], "ООО Альфа");
    assert_eq!(data["Товары"][0][PRODUCT_NAME], "Чай чёрный");
    assert_eq!(data["Товары"][1][PRODUCT_NAME], "Кофе в зёрнах");
    assert_eq!(data["Услуги"][0][PRODUCT_NAME], "Доставка");
    let basis = data["Основание____Presentation"].as_str().unwrap();
    assert!(basis.starts_with("ПоступлениеТоваров"), "{basis}");

    let orphan = gateway.get(PARTNER, SUPPLIER);
    assert_eq!(gateway.base.take_requests().len(), 1);
    assert!(!orphan.to_string().contains("Presentation"));
}

#[test]
fn records_constants_and_composite_fields_have_presentations() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let price = json!({ "Period": "2025-01-01T00:00:00", "Номенклатура_Key": TEA });
    assert_eq!(
        gateway.get(PRICE, price)["data"][PRODUCT_NAME],
        "Чай чёрный"
    );
    let warehouse = gateway.get("Constant.ОсновнойСклад", Value::Null);
    assert_eq!(warehouse["data"]["Value____Presentation"], "Основной склад");
    let id = json!({
        "Задание": "Выгрузка", "Объект": NORTH_SALE, "Объект_Type": format!("StandardODATA.{SALES}"),
    });
    let task = gateway.get(TASK, id)["data"].take();
    let text = task["Объект____Presentation"].as_str().unwrap();
    assert!(text.starts_with("РеализацияТоваров 000000001"), "{text}");
    let written = json!({ "name": TASK, "record": task });
    assert_eq!(
        gateway.send("writeInformationRegister", written).status,
        200
    );
}

#[test]
fn a_presentation_shows_nothing_that_the_caller_could_not_read() {
    let outside = Gateway::open("Document.РеализацияТоваров: {}");
    assert!(
        !sale(&outside, NORTH_SALE)
            .to_string()
            .contains("Presentation")
    );
    assert_eq!(outside.base.take_requests().len(), 1);

    for settings in ["{ read: [] }", "{ hide: [Description] }"] {
        let gateway = with_settings(PARTNER, settings);
        let data = sale(&gateway, NORTH_SALE);
        assert!(!data.to_string().contains("Альфа"), "{settings}");
        assert_eq!(data["Склад____Presentation"], "Основной склад");
    }
    let hidden = with_settings(SALE, "{ hide: [Контрагент_Key, Номенклатура_Key] }");
    let text = sale(&hidden, NORTH_SALE).to_string();
    assert!(!text.contains("Альфа") && !text.contains("Чай"), "{text}");

    for settings in [
        "{ hide: [Number] }",
        "{ hide: [Комментарий] }",
        "{ hide: [Товары] }",
        "{ hide: [Себестоимость] }",
        "{ scope: { Организация_Key: caller.organization } }",
    ] {
        let gateway = with_settings("Document.ПоступлениеТоваров", settings);
        base_on(&gateway, RECEIPTS, SOUTH_RECEIPT);
        let data = sale(&gateway, DRAFT_SALE);
        assert_eq!(data.get("Основание____Presentation"), None, "{settings}");
    }
}

#[test]
fn an_exception_to_hide_shows_the_presentation_to_its_group_alone() {
    let gateway = with_settings(PARTNER, "{ hide: { Description: { except: [WRITERS] } } }");
    assert_eq!(sale(&gateway, NORTH_SALE)[PARTNER_NAME], "ООО Альфа");
    let reader = gateway.server.bearer("reader");
    let read = reader.call("getObject", json!({ "name": SALE, "id": NORTH_SALE }));
    assert_eq!(read.json()["data"].get(PARTNER_NAME), None);
}

#[test]
fn an_item_with_a_hidden_field_or_a_scope_is_presented_by_its_name_if_it_is_in_scope() {
    let objects = ALL_OBJECTS
        .replace("Контрагенты: {}", "Контрагенты: { hide: [ИНН] }")
        .replace(
            "Организации: {}",
            "Организации: { scope: { Ref_Key: caller.organization } }",
        );
    let gateway = Gateway::open(&objects);
    let own = sale(&gateway, NORTH_SALE);
    assert_eq!(gateway.base.take_requests().len(), 2);
    assert_eq!(own[PARTNER_NAME], "ООО Альфа");
    assert_eq!(own["Организация____Presentation"], "ООО Север");
    assert_eq!(own["Товары"][0][PRODUCT_NAME], "Чай чёрный");
    let other = sale(&gateway, SOUTH_SALE);
    assert_eq!(other[PARTNER_NAME], "АО Бета");
    assert_eq!(other.get("Организация____Presentation"), None);

    gateway.base.switch(Switch::IgnoreFilters, true);
    for _ in 0..8 {
        let text = sale(&gateway, NORTH_SALE).to_string();
        assert!(!text.contains("Бета") && !text.contains("Юг"), "{text}");
    }
}

#[test]
fn a_change_between_the_two_requests_mislabels_nothing() {
    let gateway = Gateway::open(ALL_OBJECTS);
    gateway.base.before(2, |base| {
        let lines = [SUGAR, TEA].map(|product| json!({ "Номенклатура_Key": product }));
        let changes = json!({ "Ref_Key": NORTH_SALE, "Контрагент_Key": BETA, "Товары": lines });
        base.put(SALES, changes);
    });
    let data = sale(&gateway, NORTH_SALE);
    assert_eq!(
        (&data["Контрагент_Key"], data.get(PARTNER_NAME)),
        (&json!(ALPHA), None)
    );
    assert_eq!(data["Товары"][0][PRODUCT_NAME], "Чай чёрный");
    assert_eq!(data["Товары"][1].get(PRODUCT_NAME), None);
}

#[test]
fn a_base_that_presents_no_lines_still_presents_the_objects_own_references() {
    let gateway = Gateway::open(ALL_OBJECTS);
    gateway.base.switch(Switch::RefuseLinePresentations, true);
    for requests in [3, 2] {
        let data = sale(&gateway, NORTH_SALE);
        assert_eq!(data["Контрагент____Presentation"], "ООО Альфа");
        assert_eq!(gateway.base.take_requests().len(), requests);
    }
}

#[test]
fn the_object_is_returned_if_its_presentations_fail_or_hang() {
    let map = map(ALL_OBJECTS).replace("metadata:", "retry: 3, metadata:");
    let gateway = Gateway::over(trade::start(), &(map + "limits: { timeout: 4s }\n"));
    gateway.base.fail(2, Fault::BadGatewayBefore);
    let data = sale(&gateway, NORTH_SALE);
    assert_eq!(
        (&data["Контрагент_Key"], data.get(PARTNER_NAME)),
        (&json!(ALPHA), None)
    );
    assert_eq!(gateway.base.take_requests().len(), 2);
    let _hold = gateway.base.hold(2);
    assert_eq!(sale(&gateway, NORTH_SALE), data);
}

#[test]
fn what_was_read_can_be_sent_back_and_no_version_or_journal_holds_a_presentation() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let mut data = sale(&gateway, DRAFT_SALE);
    data["Комментарий"] = "Срочно".into();
    data["Товары"][0]["Количество"] = 1.into();
    assert_eq!(gateway.put(SALE, DRAFT_SALE, data.clone()).status, 200);
    data["Ref_Key"] = Value::Null;
    gateway.call("postObject", json!({ "name": SALE, "data": data }));
    let writes = gateway.take_writes();
    assert_eq!(writes.len(), 2);
    assert!(
        writes
            .iter()
            .all(|write| !write.body.contains("Presentation"))
    );
    let history = gateway.call(
        "listObjectHistory",
        json!({ "name": SALE, "id": DRAFT_SALE }),
    );
    assert!(!history.to_string().contains("Presentation"));

    let journal = json!(gateway.server.journal(&[])).to_string();
    assert!(
        journal.contains("Срочно") && !journal.contains("Бета"),
        "{journal}"
    );

    let by_name = gateway.put(SALE, DRAFT_SALE, json!({ PARTNER_NAME: "ООО Альфа" }));
    assert!(
        by_name
            .fails(400, "INVALID_ARGUMENT")
            .contains(PARTNER_NAME)
    );
}

#[test]
fn a_service_of_version_4_is_asked_for_no_presentation() {
    let metadata = r#"<edmx:Edmx Version="4.0" xmlns:edmx="http://docs.oasis-open.org/odata/ns/edmx">
<edmx:DataServices><Schema Namespace="Shop" xmlns="http://docs.oasis-open.org/odata/ns/edm">
  <EntityType Name="Item">
    <Key><PropertyRef Name="ID"/></Key>
    <Property Name="ID" Type="Edm.Guid" Nullable="false"/>
    <Property Name="Description" Type="Edm.String"/>
    <Property Name="Parent_Key" Type="Edm.Guid"/>
    <NavigationProperty Name="Parent" Type="Shop.Item">
      <ReferentialConstraint Property="Parent_Key" ReferencedProperty="ID"/>
    </NavigationProperty>
  </EntityType>
  <EntityContainer Name="All">
    <EntitySet Name="Items" EntityType="Shop.Item">
      <NavigationPropertyBinding Path="Parent" Target="Items"/>
    </EntitySet>
  </EntityContainer>
</Schema></edmx:DataServices></edmx:Edmx>"#;
    let item = json!({ "ID": TEA, "Description": "Tea", "Parent_Key": COFFEE });
    let body = item.to_string();
    let service = Mock::new(move |_, socket| respond(socket, 200, "", &body));
    let server = project(&trade::start(), &map("Catalog.Items: { table: Items }"))
        .with("base.edmx", metadata)
        .env("BASE", &format!("http://{}", service.address))
        .serve();
    let call = |tool, arguments| server.bearer("north").call(tool, arguments).json();
    let described = call("getMetadata", json!({ "name": "Catalog.Items" }));
    assert_eq!(described["attributes"][2]["references"], "Catalog.Items");
    let read = call("getObject", json!({ "name": "Catalog.Items", "id": TEA }));
    assert_eq!(read["data"], item);
    assert_eq!(service.take().len(), 1);
}

#[test]
fn metadata_explains_composite_fields_and_keys_and_omits_what_is_hidden() {
    let describe = |gateway: &Gateway| gateway.call("getMetadata", json!({ "name": SALE }));
    let whole = describe(&Gateway::open(ALL_OBJECTS));
    let mut attributes = whole["attributes"].as_array().unwrap().iter();
    let basis = attributes.find(|field| field["name"] == "Основание");
    assert_eq!(basis.unwrap()["type_field"], "Основание_Type");
    let notes = whole["notes"].to_string();
    assert!(
        notes.contains("`Ref_Key`") && notes.contains("`type_field`"),
        "{notes}"
    );

    let gateway = with_settings(SALE, "{ hide: [Основание, Услуги, Себестоимость] }");
    let text = describe(&gateway).to_string();
    for absent in ["Основание", "Услуги", "Себестоимость", "type_field"]
    {
        assert!(!text.contains(absent), "{absent}: {text}");
    }
}
