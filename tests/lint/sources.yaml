version: 1
x-open: &open { public: true }
sources:
  pg: { postgres: "postgres://me:hunter2@db.example/shop" }
#                 ^ literal-secret: the source `pg`
  my: { mysql: "mysql://me:${PASSWORD}@db.example/shop", init: shop.sql }
#                                                        ^ conflicting-keys: only beside `sqlite`
  bare: { http: api.example }
#               ^ invalid-value: not a URL
  keyed: { http: "https://api.example", headers: { X-Api-Key: hunter2 } }
#                                                             ^ literal-secret: the source `keyed`
  both: { sqlite: a.db, postgres: "${URL}" }
#                       ^ conflicting-keys: cannot stand beside
routes:
  POST /a: { <<: *open, sql: { source: my, query: DROP TABLE t } }
#                                                 ^ invalid-sql: starts with `DROP`
  GET /b: { <<: *open, sql: { source: pg, query: SELECT $1 } }
#                                                       ^ invalid-sql: nothing would be bound
  POST /c: { <<: *open, sql: { source: pg, max_affected: 1, query: WITH d AS (DELETE FROM t) SELECT 1 } }
#                                                        ^ invalid-sql: does not count
  GET /d: { <<: *open, sql: { source: pg, query: WITH d AS (DELETE FROM t) SELECT 1 } }
#                                                ^ write-in-reading-route: will refuse
  GET /e: { <<: *open, params: { n: { minimum: 5 } }, respond: { text: x } }
#                                              ^ loose-schema: any text passes
  GET /f: { <<: *open, params: { at: { type: string, format: datetime } }, respond: { text: x } }
#                                                            ^ loose-schema: `date-time`
