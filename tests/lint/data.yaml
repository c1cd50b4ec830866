version: 1
mcp: { enabled: true }
groups: { SALES: {}, MANAGERS: {} }
sources:
  db: { sqlite: x.db }
  crm: { http: "https://crm.example" }
routes:
  POST /data/query: { groups: [SALES], limits: { timeout: 5s } }
  POST /data/putObject: { read_only: true }
#                         ^ invalid-override: cannot change
  POST /data/getObject: { public: true }
#                         ^ invalid-override: cannot change
data:
  read: [SALE]
#        ^ unknown-group: `SALES`
  objects:
    Catalog.Good: { table: a, hide: x, scope: { region: caller.region }, write: [] }
    Catalog.Shown: { table: a, hide: { x: {}, y: null, z: { except: [MANAGERS] } } }
    Catalog.Typo: { table: a, hide: { x: { except: [MANAGER] } } }
#                                                   ^ unknown-group: `MANAGERS`
    Catalog.Other: { table: a, hide: { x: { unless: [SALES] } } }
#                                           ^ unknown-key: in a hidden column
    Catalog.Twice: { table: a, hide: { x: {}, X: { except: SALES } } }
#                                             ^ duplicate: hidden twice
    Справочник.Товары: { table: b }
    catalog.good: { table: a }
#   ^ duplicate: same in any case
    Catalog.Loose: { table: a, scope: }
#                              ^ invalid-value: would hide no row
    Catalog.Fixed: { table: a, scope: { region: EU } }
#                                               ^ invalid-value: caller.name
    Catalog.Moving: { table: a, posted: p }
#                               ^ unknown-key: in a catalog
    Catalog.Past: { table: routegate_versions }
#                          ^ invalid-value: listObjectHistory
    Document.Order:
      table: c
      posted: p
      based_on: [Document.Ordre]
#                ^ unknown-object: `Document.Order`
      sections: { Lines: { table: d } }
#                 ^ missing-key: needs `owner`
      movements:
        AccumulationRegister.Stock: SELECT 1 AS n FROM d WHERE o = :id AND r = :region
#                                                                              ^ unknown-parameter: only `:id`
        InformationRegister.Prices: DELETE FROM d WHERE o = :id
#       ^ invalid-value: `recorder`
#                                   ^ invalid-sql: one SELECT
    Document.Return: { table: e, movements: { AccumulationRegister.Stock: SELECT 1 AS n } }
#   ^ missing-key: needs `posted`
#                                                                         ^ invalid-sql: with no `:id`
    AccumulationRegister.Stock: { table: f, recorder: o }
#                                                     ^ shared-recorder: `recorder_type`
    InformationRegister.Prices: { table: g }
    Constant.Vat: { table: h }
#   ^ missing-key: needs `column`
    Catalogue.Other: { table: i }
#   ^ invalid-value: `Catalog`
  functions:
    Good.One: { description: d, params: { id: integer }, sql: { query: "SELECT :id" } }
    Bad.One: { sql: { query: SELECT 1 } }
#   ^ missing-key: needs `description`
    Bad.Two: { description: d, public: true, http: { method: GET } }
#                              ^ unknown-key: function or procedure
#                                            ^ missing-key: needs `path`
  procedures:
    Bad.Three: { description: d }
#   ^ missing-handler: no handler
