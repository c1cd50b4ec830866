//! Makes metadata as large as that of a real trading base.

use super::configuration::Configuration;
use super::metadata::metadata;
use super::object::Object;
use super::values::{Type, reference};

/// Each group of objects gives ten sets.
const GROUPS: usize = 400;

/// Returns about 17 MB with 4,000 sets.
pub fn large_metadata() -> String {
    let mut configuration = Configuration::default();
    for group in 0..GROUPS {
        let named = |name: &str| format!("{name}{group}");
        let names: Vec<_> = (0..36)
            .map(|index| format!("РеквизитУчета{index}"))
            .collect();
        let columns: Vec<_> = (names.iter().enumerate())
            .map(|(index, name)| (name.as_str(), kind(group, index)))
            .collect();
        let filled = |object: Object, count: usize| {
            (columns[..count].iter()).fold(object, |object, (name, kind)| {
                object.field(name, kind.clone())
            })
        };
        let register = |object: Object| {
            filled(object, 10)
                .dimension("Объект", kind(group, 0))
                .resource("Сумма", Type::Money)
        };
        let recorder = named("Document_ОперацияУчета");
        configuration = configuration
            .with(
                filled(Object::catalog(&named("ОбъектыУчета")), 32)
                    .hierarchical()
                    .section("Свойства", &columns[..6]),
            )
            .with(
                filled(Object::document(&named("ОперацияУчета")), 36)
                    .section("Товары", &columns[..20])
                    .section("Услуги", &columns[..10]),
            )
            .with(register(Object::balance_register(
                &named("ОстаткиУчета"),
                &[&recorder],
            )))
            .with(register(
                Object::information_register(&named("пр_Сведения")).periodic(),
            ))
            .with(register(Object::information_register(&named("Настройки"))))
            .with(Object::constant(&named("ИспользоватьУчет"), Type::Bool));
    }
    metadata(&configuration)
}

fn kind(group: usize, index: usize) -> Type {
    match index % 6 {
        0 => reference(&format!("Catalog_ОбъектыУчета{}", (group + index) % GROUPS)),
        1 => Type::String(50),
        2 => Type::Money,
        3 => Type::Bool,
        4 => Type::Date,
        _ => Type::Composite,
    }
}
