//! The first data of the trading company. The first group of a key tells the kind of its object.

use serde_json::{Value, json};

use super::super::Base;
use super::{
    DEFAULT_WAREHOUSE, ORGANIZATIONS, PARTNERS, PRICES, PRODUCTS, QUEUE, RECEIPTS, SALES, TITLE,
    WAREHOUSES,
};

pub const NORTH: &str = "aaaaaaaa-0000-0000-0000-000000000001";
pub const SOUTH: &str = "aaaaaaaa-0000-0000-0000-000000000002";
/// A folder of partners.
pub const BUYERS: &str = "bbbbbbbb-0000-0000-0000-000000000001";
pub const ALPHA: &str = "bbbbbbbb-0000-0000-0000-000000000002";
pub const BETA: &str = "bbbbbbbb-0000-0000-0000-000000000003";
pub const SUPPLIER: &str = "bbbbbbbb-0000-0000-0000-000000000004";
/// A partner that is marked for deletion.
pub const CLOSED: &str = "bbbbbbbb-0000-0000-0000-000000000005";
pub const TEA: &str = "cccccccc-0000-0000-0000-000000000001";
pub const COFFEE: &str = "cccccccc-0000-0000-0000-000000000002";
pub const SUGAR: &str = "cccccccc-0000-0000-0000-000000000003";
pub const DELIVERY: &str = "cccccccc-0000-0000-0000-000000000004";
pub const MAIN_WAREHOUSE: &str = "dddddddd-0000-0000-0000-000000000001";
pub const SPARE_WAREHOUSE: &str = "dddddddd-0000-0000-0000-000000000002";
/// Brings 100 of tea and 50 of coffee to the main warehouse.
pub const NORTH_RECEIPT: &str = "eeeeeeee-0000-0000-0000-000000000001";
/// Brings 40 of tea and 200 of sugar to the spare warehouse.
pub const SOUTH_RECEIPT: &str = "eeeeeeee-0000-0000-0000-000000000002";
/// Sells 10 of tea, 5 of coffee and a delivery to [`ALPHA`].
pub const NORTH_SALE: &str = "ffffffff-0000-0000-0000-000000000001";
/// Sells 20 of sugar to [`BETA`].
pub const SOUTH_SALE: &str = "ffffffff-0000-0000-0000-000000000002";
/// The only document that is not posted. It would sell 2 of [`NORTH`]'s tea to [`BETA`].
pub const DRAFT_SALE: &str = "ffffffff-0000-0000-0000-000000000003";

pub fn seed(base: &Base) {
    seed_catalogs(base);
    seed_documents(base);
    let price = |day: &str, product: &str, price: f64| json!({ "Period": format!("{day}T00:00:00"), "Номенклатура_Key": product, "Цена": price });
    base.put(PRICES, price("2025-01-01", TEA, 150.0));
    base.put(PRICES, price("2025-03-01", TEA, 165.5));
    base.put(PRICES, price("2025-01-01", COFFEE, 450.0));
    base.put(PRICES, price("2025-01-01", SUGAR, 80.0));
    base.put(
        QUEUE,
        json!({
            "Задание": "Выгрузка", "Объект": NORTH_SALE, "Объект_Type": format!("StandardODATA.{SALES}"),
            "Состояние": "Ожидает", "Попытки": 2,
        }),
    );
    base.put(TITLE, json!({ "Value": "Чайная торговля" }));
    base.put(DEFAULT_WAREHOUSE, json!({ "Value_Key": MAIN_WAREHOUSE }));
}

fn seed_catalogs(base: &Base) {
    let add = |set: &str, key: &str, name: &str, mut row: Value| {
        row["Ref_Key"] = key.into();
        row["Code"] = key[key.len() - 4..].into();
        row["Description"] = name.into();
        base.put(set, row);
    };
    let partner = |parent: Option<&str>, code: &str, region: &str, limit: u32| json!({ "Parent_Key": parent, "ИНН": code, "Регион": region, "КредитныйЛимит": limit });
    add(
        ORGANIZATIONS,
        NORTH,
        "ООО Север",
        json!({ "ИНН": "0000000011" }),
    );
    add(
        ORGANIZATIONS,
        SOUTH,
        "ООО Юг",
        json!({ "ИНН": "0000000012" }),
    );
    add(PARTNERS, BUYERS, "Покупатели", json!({ "IsFolder": true }));
    add(
        PARTNERS,
        ALPHA,
        "ООО Альфа",
        partner(Some(BUYERS), "0000000021", "Москва", 100_000),
    );
    add(
        PARTNERS,
        BETA,
        "АО Бета",
        partner(Some(BUYERS), "0000000022", "Казань", 50_000),
    );
    add(
        PARTNERS,
        SUPPLIER,
        "ООО Чайный импорт",
        partner(None, "0000000023", "Москва", 0),
    );
    add(
        PARTNERS,
        CLOSED,
        "ООО Омега",
        json!({ "Регион": "Казань", "DeletionMark": true }),
    );
    add(PRODUCTS, TEA, "Чай чёрный", json!({ "Артикул": "TEA-1" }));
    add(
        PRODUCTS,
        COFFEE,
        "Кофе в зёрнах",
        json!({ "Артикул": "COF-1" }),
    );
    add(PRODUCTS, SUGAR, "Сахар", json!({ "Артикул": "SUG-1" }));
    add(PRODUCTS, DELIVERY, "Доставка", json!({ "Услуга": true }));
    add(WAREHOUSES, MAIN_WAREHOUSE, "Основной склад", json!({}));
    add(WAREHOUSES, SPARE_WAREHOUSE, "Резервный склад", json!({}));
}

fn seed_documents(base: &Base) {
    let line = |product: &str, count: u32, price: u32, cost: u32| {
        json!({
            "Номенклатура_Key": product, "Количество": count, "Цена": price,
            "Сумма": count * price, "Себестоимость": count * cost,
        })
    };
    let add = |set: &str,
               key: &str,
               day: &str,
               [organization, warehouse]: [&str; 2],
               partner: &str,
               lines: &[Value]| {
        base.put(
            set,
            json!({
                "Ref_Key": key, "Number": key[key.len() - 9..], "Date": format!("{day}T12:00:00"),
                "Организация_Key": organization, "Склад_Key": warehouse, "Контрагент_Key": partner,
                "Товары": lines,
            }),
        );
    };
    let (north, south) = ([NORTH, MAIN_WAREHOUSE], [SOUTH, SPARE_WAREHOUSE]);
    add(
        RECEIPTS,
        NORTH_RECEIPT,
        "2025-01-10",
        north,
        SUPPLIER,
        &[line(TEA, 100, 100, 100), line(COFFEE, 50, 300, 300)],
    );
    add(
        RECEIPTS,
        SOUTH_RECEIPT,
        "2025-01-15",
        south,
        SUPPLIER,
        &[line(TEA, 40, 105, 105), line(SUGAR, 200, 50, 50)],
    );
    add(
        SALES,
        NORTH_SALE,
        "2025-02-03",
        north,
        ALPHA,
        &[line(TEA, 10, 150, 100), line(COFFEE, 5, 450, 300)],
    );
    add(
        SALES,
        SOUTH_SALE,
        "2025-02-20",
        south,
        BETA,
        &[line(SUGAR, 20, 80, 50)],
    );
    add(
        SALES,
        DRAFT_SALE,
        "2025-03-05",
        north,
        BETA,
        &[line(TEA, 2, 150, 100)],
    );
    base.put(
        SALES,
        json!([
            {
                "Ref_Key": NORTH_SALE,
                "Основание": NORTH_RECEIPT, "Основание_Type": format!("StandardODATA.{RECEIPTS}"),
                "Услуги": [{ "Номенклатура_Key": DELIVERY, "Количество": 1, "Цена": 500 }],
            },
            { "Ref_Key": DRAFT_SALE, "СуммаДокумента": 300, "Комментарий": "Черновик" },
        ]),
    );
    base.post(RECEIPTS, NORTH_RECEIPT);
    base.post(RECEIPTS, SOUTH_RECEIPT);
    base.post(SALES, NORTH_SALE);
    base.post(SALES, SOUTH_SALE);
}
