//! The base of a small trading company.

mod handlers;
mod seed;

pub use seed::*;

use super::{Base, Configuration, Object, Type, User, reference};

pub const ORGANIZATIONS: &str = "Catalog_Организации";
pub const PARTNERS: &str = "Catalog_Контрагенты";
pub const PRODUCTS: &str = "Catalog_Номенклатура";
pub const WAREHOUSES: &str = "Catalog_Склады";
pub const RECEIPTS: &str = "Document_ПоступлениеТоваров";
pub const SALES: &str = "Document_РеализацияТоваров";
pub const STOCK: &str = "AccumulationRegister_ТоварыНаСкладах";
pub const REVENUE: &str = "AccumulationRegister_Продажи";
pub const PRICES: &str = "InformationRegister_Цены";
pub const QUEUE: &str = "InformationRegister_пр_Очередь";
pub const PURCHASE_PRICES: &str = "InformationRegister_ЦеныПоставщиков";
pub const TITLE: &str = "Constant_ЗаголовокСистемы";
pub const DEFAULT_WAREHOUSE: &str = "Constant_ОсновнойСклад";

/// The name and the password of the user who has all rights.
pub const ADMINISTRATOR: (&str, &str) = ("Администратор", "admin-пароль");
/// Sees the documents and movements of [`NORTH`] only, and no purchase prices.
pub const MANAGER: (&str, &str) = ("Менеджер", "manager-password");
/// Reads everything and writes nothing.
pub const AUDITOR: (&str, &str) = ("auditor", "auditor-password");
pub const USERS: [(&str, &str); 3] = [ADMINISTRATOR, MANAGER, AUDITOR];

/// Serves the base with its first data on a free loopback port.
pub fn start() -> Base {
    let base = Base::start(configuration());
    seed(&base);
    base
}

pub fn configuration() -> Configuration {
    let manager = [RECEIPTS, SALES, STOCK, REVENUE].iter().fold(
        User::new(MANAGER.0, MANAGER.1).deny(PURCHASE_PRICES),
        |user, object| user.only_rows(object, |row| row["Организация_Key"] == NORTH),
    );
    let objects = catalogs().into_iter().chain(documents()).chain(registers());
    objects
        .fold(Configuration::default(), Configuration::with)
        .with(Object::constant("ЗаголовокСистемы", Type::String(50)))
        .with(Object::constant("ОсновнойСклад", reference(WAREHOUSES)))
        .user(User::new(ADMINISTRATOR.0, ADMINISTRATOR.1))
        .user(manager)
        .user(User::new(AUDITOR.0, AUDITOR.1).read_only())
        .function("trade/credit", handlers::credit)
}

fn catalogs() -> [Object; 4] {
    [
        Object::catalog("Организации").field("ИНН", Type::String(12)),
        Object::catalog("Контрагенты")
            .hierarchical()
            .field("ИНН", Type::String(12))
            .field("Регион", Type::String(25))
            .field("КредитныйЛимит", Type::Money)
            .on_write(handlers::check_partner),
        Object::catalog("Номенклатура")
            .field("Артикул", Type::String(15))
            .field("Услуга", Type::Bool),
        Object::catalog("Склады"),
    ]
}

fn documents() -> [Object; 2] {
    let line = [
        ("Номенклатура", reference(PRODUCTS)),
        ("Количество", Type::Number),
        ("Цена", Type::Money),
        ("Сумма", Type::Money),
        ("Себестоимость", Type::Money),
    ];
    let document = |name| {
        Object::document(name)
            .field("Организация", reference(ORGANIZATIONS))
            .field("Контрагент", reference(PARTNERS))
            .field("Склад", reference(WAREHOUSES))
            .field("Комментарий", Type::String(100))
            .field("СуммаДокумента", Type::Money)
            .field("Основание", Type::Composite)
            .section("Товары", &line)
            .on_write(handlers::recompute)
    };
    [
        document("ПоступлениеТоваров").on_post(handlers::post_receipt),
        document("РеализацияТоваров")
            .section("Услуги", &line[..4])
            .on_post(handlers::post_sale),
    ]
}

fn registers() -> [Object; 5] {
    [
        Object::balance_register("ТоварыНаСкладах", &[RECEIPTS, SALES])
            .dimension("Организация", reference(ORGANIZATIONS))
            .dimension("Склад", reference(WAREHOUSES))
            .dimension("Номенклатура", reference(PRODUCTS))
            .resource("Количество", Type::Number),
        Object::turnover_register("Продажи", &[SALES])
            .dimension("Организация", reference(ORGANIZATIONS))
            .dimension("Контрагент", reference(PARTNERS))
            .dimension("Номенклатура", reference(PRODUCTS))
            .resource("Количество", Type::Number)
            .resource("Сумма", Type::Money),
        Object::information_register("Цены")
            .periodic()
            .dimension("Номенклатура", reference(PRODUCTS))
            .resource("Цена", Type::Money),
        Object::information_register("пр_Очередь")
            .dimension("Задание", Type::String(30))
            .dimension("Объект", Type::Composite)
            .resource("Состояние", Type::String(20))
            .resource("Попытки", Type::Int64),
        Object::information_register("ЦеныПоставщиков")
            .periodic()
            .recorded_by(&[RECEIPTS])
            .dimension("Контрагент", reference(PARTNERS))
            .dimension("Номенклатура", reference(PRODUCTS))
            .resource("Цена", Type::Money),
    ]
}
