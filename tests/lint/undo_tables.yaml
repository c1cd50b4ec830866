version: 1
sources:
  shop: { sqlite: shop.db }
  old: { mysql: "${OLD}" }
  api: { http: "https://api.example" }
x-write: &write { public: true, sql: { source: shop, query: "INSERT INTO t VALUES (1)" } }
routes:
  GET /read: { public: true, sql: { source: shop, query: SELECT 1 }, undo: { tables: [t] } }
#                                                                    ^ invalid-undo: nothing to undo
  POST /http: { public: true, http: { path: /a }, undo: { tables: [t] } }
#                                                 ^ invalid-undo: writes to one database
  POST /mysql: { public: true, sql: { source: old, query: "INSERT INTO t VALUES (1)" }, undo: { tables: [t] } }
#                                                                                       ^ invalid-undo: only on SQLite and PostgreSQL
  POST /schema: { public: true, sql: { source: shop, query: DROP TABLE t }, undo: { tables: [t] } }
#                                                           ^ invalid-undo: change of the schema
  POST /empty: { <<: *write, undo: { tables: [] } }
#                            ^ invalid-undo: from 1 to 100
  POST /twice: { <<: *write, undo: { tables: [t, t] } }
#                                                ^ invalid-undo: listed twice
  POST /nameless: { <<: *write, undo: { tables: [sales.] } }
#                                                ^ invalid-undo: a table's name
  POST /own: { <<: *write, undo: { tables: [routegate_versions] } }
#                                           ^ invalid-undo: its own tables
  POST /fine: { <<: *write, undo: { tables: [t, sales.t] } }
