//! The business rules of the trading company.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::super::values::{amount, number, text};
use super::super::{Data, Movements};
use super::{PARTNERS, PRODUCTS, PURCHASE_PRICES, REVENUE, STOCK};

pub fn check_partner(partner: &mut Value) -> Result<(), String> {
    let code = text(&partner["ИНН"]);
    match [0, 10, 12].contains(&code.len()) && code.bytes().all(|digit| digit.is_ascii_digit()) {
        true => Ok(()),
        false => Err("ИНН должен состоять из 10 или 12 цифр".to_owned()),
    }
}

/// Sums are computed here, whatever was sent.
pub fn recompute(document: &mut Value) -> Result<(), String> {
    let mut total = 0.0;
    for section in ["Товары", "Услуги"] {
        for line in document
            .get_mut(section)
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
        {
            if amount(&line["Количество"]) < 0.0 {
                return Err("Количество не может быть отрицательным".to_owned());
            }
            let sum = (amount(&line["Количество"]) * amount(&line["Цена"]) * 100.0).round() / 100.0;
            line["Сумма"] = sum.into();
            total += sum;
        }
    }
    document["СуммаДокумента"] = total.into();
    Ok(())
}

pub fn post_receipt(document: &Value, _: &Data) -> Result<Movements, String> {
    let mut movements = Movements::new();
    for line in lines(document, "Товары") {
        movements.push((STOCK, stock_record(document, line, "Receipt")));
        let price = record(document, line);
        let same = |earlier: &Value| earlier["Номенклатура_Key"] == line["Номенклатура_Key"];
        movements.retain(|(register, earlier)| *register != PURCHASE_PRICES || !same(earlier));
        movements.push((PURCHASE_PRICES, price));
    }
    Ok(movements)
}

pub fn post_sale(document: &Value, data: &Data) -> Result<Movements, String> {
    let mut movements = Movements::new();
    let mut taken = HashMap::new();
    for line in lines(document, "Товары") {
        let product = text(&line["Номенклатура_Key"]);
        let place = json!({
            "Организация_Key": document["Организация_Key"],
            "Склад_Key": document["Склад_Key"],
            "Номенклатура_Key": product,
        });
        let needed = taken.entry(product).or_insert(0.0);
        *needed += amount(&line["Количество"]);
        let lack = *needed - data.total(STOCK, &place, "Количество");
        if lack > 0.0 {
            let name = data.presentation(PRODUCTS, product);
            return Err(format!(
                "Недостаточно товара «{name}» на складе: не хватает {lack}"
            ));
        }
        movements.push((STOCK, stock_record(document, line, "Expense")));
    }
    let sold = lines(document, "Товары").chain(lines(document, "Услуги"));
    movements.extend(sold.map(|line| (REVENUE, record(document, line))));
    Ok(movements)
}

/// Tells how much of its credit limit the partner in `partner` has left.
pub fn credit(arguments: &Value, data: &Data) -> Result<Value, String> {
    let key = text(&arguments["partner"]);
    let partner = data.get(PARTNERS, key).ok_or("Контрагент не найден")?;
    let limit = amount(&partner["КредитныйЛимит"]);
    let sold = data.total(REVENUE, &json!({ "Контрагент_Key": key }), "Сумма");
    Ok(json!({ "limit": number(limit), "sold": number(sold), "available": number(limit - sold) }))
}

fn lines<'a>(document: &'a Value, section: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    document[section].as_array().into_iter().flatten()
}

/// Each register takes the fields that it knows.
fn record(document: &Value, line: &Value) -> Value {
    let mut record = line.clone();
    for name in ["Организация_Key", "Контрагент_Key", "Склад_Key"] {
        record[name] = document[name].clone();
    }
    record
}

fn stock_record(document: &Value, line: &Value, direction: &str) -> Value {
    let mut record = record(document, line);
    record["RecordType"] = direction.into();
    record
}
