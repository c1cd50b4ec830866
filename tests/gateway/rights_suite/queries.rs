//! The tool `query` reads only what the other tools may read.

use serde_json::json;

use super::firm::*;
use super::rows::*;

on_every_store!(
    each_table_has_only_the_rows_in_scope,
    no_join_or_subquery_reaches_further,
    a_limit_counts_only_the_rows_in_scope,
    an_error_tells_nothing_of_a_row_out_of_scope,
    a_hidden_column_is_like_an_unknown_one,
    an_object_that_the_caller_cannot_read_is_no_table,
);

fn each_table_has_only_the_rows_in_scope(firm: &Firm) {
    for (table, counts) in [
        (CUSTOMERS, [0, 1, 1, 2, 3]),
        ("Catalog.Products", [1, 1, 1, 1, 1]),
        (ORDER, [0, 1, 1, 2, 2]),
        ("Document.Order.Lines", [0, 2, 1, 3, 3]),
        ("[Document_Order_Lines]", [0, 2, 1, 3, 3]),
        (INVOICE, [0, 1, 1, 2, 2]),
        ("Document.Invoice.Lines", [0, 1, 1, 2, 2]),
        ("AccumulationRegister.Stock", [0, 2, 1, 3, 3]),
        ("AccumulationRegister.Debts", [0, 0, 1, 1, 1]),
        (PRICES, [0, 1, 1, 2, 2]),
        (LIMITS, [0, 1, 1, 2, 2]),
    ] {
        let users = ["nowhere", "north", "south", "both", "boss"];
        for (user, count) in users.into_iter().zip(counts) {
            let rows = firm.select(user, &format!("SELECT * FROM {table}"));
            assert_eq!(rows.len(), count, "{user}: {table}");
            let counted = firm.select(user, &format!("SELECT count(*) FROM {table}"));
            assert_eq!(counted, [count.to_string()], "{user}: {table}");
        }
    }
}

fn no_join_or_subquery_reaches_further(firm: &Firm) {
    let by_key = format!("SELECT [Number] FROM Document.Order WHERE [Ref_Key] = '{SOUTH_ORDER}'");
    let lines_by_key =
        format!("SELECT [Item] FROM Document.Order.Lines WHERE [Ref_Key] = '{SOUTH_ORDER}'");
    let cases: [(&str, &[&str]); 11] = [
        (&by_key, &[]),
        (&lines_by_key, &[]),
        ("SELECT [Description] FROM Catalog.Customers WHERE [Region] = 'south'", &[]),
        ("SELECT [Description] FROM Catalog.Customers WHERE [Region] <> 'north' OR 1 = 1", &["Harbour"]),
        ("SELECT o.[Number], c.[Description] FROM Document.Order o
          LEFT JOIN Catalog.Customers c ON c.[Ref_Key] = o.[Customer_Key]", &["N-1|null"]),
        ("SELECT l.[Item] FROM Document.Invoice i JOIN Document.Order.Lines l ON l.[Ref_Key] = i.[Order_Key]", &[]),
        ("SELECT [Number] FROM Document.Order WHERE [Customer_Key] IN (SELECT [Ref_Key] FROM Catalog.Customers)", &[]),
        ("SELECT (SELECT max([Price]) FROM InformationRegister.Prices) AS price", &["10"]),
        ("SELECT [Region], sum([Quantity]) FROM AccumulationRegister.Stock GROUP BY 1", &["north|5"]),
        ("SELECT [Amount] FROM InformationRegister.Limits UNION ALL SELECT [Amount] FROM AccumulationRegister.Debts", &["100"]),
        ("WITH [Catalog_Customers] AS (SELECT [Customer_Key] AS [Ref_Key], 'north' AS [Region] FROM Document.Order)
          SELECT [Number] FROM Document.Invoice", &["N-2"]),
    ];
    for (sql, rows) in cases {
        assert_eq!(firm.select("north", sql), rows, "{sql}");
    }
}

fn a_limit_counts_only_the_rows_in_scope(firm: &Firm) {
    for (sql, row) in [
        (
            "SELECT [Price] FROM InformationRegister.Prices ORDER BY [Price] DESC",
            "10",
        ),
        (
            "SELECT [Amount] FROM Document.Invoice ORDER BY [Amount] DESC",
            "10",
        ),
        (
            "SELECT [Quantity] FROM Document.Order.Lines ORDER BY [Quantity] DESC",
            "3",
        ),
    ] {
        assert_eq!(firm.select("north", &format!("{sql} LIMIT 1")), [row]);
    }
    let mut first = query("SELECT [Number] FROM Document.Order", json!({}));
    first.1["limit"] = 1.into();
    assert_eq!(firm.allowed("north", &first)["truncated"], false);
}

/// The condition overflows for the one value that a southern row has.
fn an_error_tells_nothing_of_a_row_out_of_scope(firm: &Firm) {
    for (table, column, value) in [
        (PRICES, "Price", 70),
        ("Document.Order.Lines", "Quantity", 70),
        (INVOICE, "Amount", 700),
    ] {
        let overflow = format!("abs(-9223372036854775807 - [{column}] / {value}) > 0");
        let sql = format!("SELECT [{column}] FROM {table} WHERE {overflow}");
        assert!(!firm.select("north", &sql).is_empty(), "{sql}");
        firm.refused("south", &query(&sql, json!({})), "INVALID_ARGUMENT");
    }
}

fn a_hidden_column_is_like_an_unknown_one(firm: &Firm) {
    for (hidden, sql) in [
        ("Card", "SELECT c.[?] FROM Catalog.Customers c"),
        (
            "Phone",
            "SELECT 1 FROM Catalog.Customers c WHERE c.[?] LIKE 'S%'",
        ),
        ("Margin", "SELECT 1 FROM Document.Order o ORDER BY o.[?]"),
        (
            "Cost",
            "SELECT count(*) FROM Document.Order.Lines l GROUP BY l.[?]",
        ),
        (
            "Cost",
            "SELECT max(s.[?]) FROM AccumulationRegister.Stock s",
        ),
        (
            "Margin",
            "SELECT p.[?] FROM (SELECT * FROM InformationRegister.Prices) p",
        ),
        ("Description", "SELECT a.[?] FROM Catalog.Agents a"),
    ] {
        let message = |column: &str| {
            let call = query(&sql.replace('?', column), json!({}));
            let message = firm.refused("north", &call, "INVALID_ARGUMENT");
            message.replace(column, "?")
        };
        assert_eq!(message(hidden), message("Zzzz"));
    }
    let phone = "SELECT [Phone] FROM Catalog.Customers WHERE [Region] = 'north'";
    assert_eq!(firm.select("boss", phone), ["SECRET phone north"]);
}

fn an_object_that_the_caller_cannot_read_is_no_table(firm: &Firm) {
    for (user, table) in [
        ("north", "Catalog.Staff"),
        ("north", "[Catalog_Staff]"),
        ("nomad", CUSTOMERS),
        ("nomad", "Document.Order.Lines"),
    ] {
        let sql = format!("SELECT 1 FROM Catalog.Products WHERE EXISTS (SELECT 1 FROM {table})");
        let response = firm.send(user, &query(&sql, json!({})));
        assert!([400, 403].contains(&response.status), "{response:?}");
        assert_eq!(firm.select("boss", &sql), ["1"]);
    }
}
