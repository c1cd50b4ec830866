version: 1
sources:
  shop: { sqlite: shop.db }
  memory: { sqlite: ":memory:" }
#                   ^ invalid-value: path of a file
x-open: &open { public: true }
x-shop: &shop { source: shop }
routes:
  GET /which: { <<: *open, sql: { query: SELECT 1 } }
#                          ^ missing-key: `shop`, `memory`
  GET /typo: { <<: *open, sql: { source: shpo, query: SELECT 1 } }
#                                        ^ unknown-source: did you mean `shop`?
  GET /none: { <<: *open, sql: { <<: *shop } }
#                         ^ missing-key: `query`
  GET /open: { <<: *open, sql: { <<: *shop, query: "SELECT 'a" } }
#                                                          ^ invalid-sql: close the quote
  GET /marks: { <<: *open, sql: { <<: *shop, query: "SELECT ?" } }
#                                                           ^ invalid-sql: `:name`
  GET /params/{name}:
    <<: *open
    sql:
      <<: *shop
      query: |
        SELECT 'ё :not', :name -- :nor
        WHERE "ё" = :nmae
#                   ^ unknown-parameter: did you mean `name`?
  GET /writes: { <<: *open, sql: { <<: *shop, query: DELETE FROM t } }
#                                                    ^ write-in-reading-route: will refuse
  POST /commit: { <<: *open, sql: { <<: *shop, query: [DELETE FROM t, COMMIT] } }
#                                                                     ^ invalid-sql: already one transaction
  POST /attach: { <<: *open, sql: { <<: *shop, query: ATTACH 'x' AS x } }
#                                                     ^ invalid-sql: cannot run
  POST /row: { <<: *open, sql: { <<: *shop, query: DELETE FROM t, result: row } }
#                                                                         ^ invalid-sql: `RETURNING`
  POST /guard: { <<: *open, sql: { <<: *shop, query: SELECT 1, must_affect: true } }
#                                                              ^ invalid-sql: only reads
  POST /status: { <<: *open, sql: { <<: *shop, query: DELETE FROM t }, respond: { status: 400 } }
#                                                                                         ^ invalid-value: below 400
  GET /two: { <<: *open, respond: { text: a, json: b } }
#                                            ^ conflicting-keys: beside `text`
  GET /nothing: { <<: *open, respond: {} }
#                            ^ missing-handler: nothing to answer with
  GET /lost: { <<: *open, respond: { template: notes.md.j2 } }
#                                              ^ unknown-template: did you mean `note.md.j2`?
  GET /out: { <<: *open, respond: { template: ../routes.yaml } }
#                                             ^ unknown-template: there is no
  GET /found: { <<: *open, respond: { template: note.md.j2 } }
  GET /broken: { <<: *open, respond: { json: { a: "{{ 1 + }}" } } }
#                                                         ^ template-syntax: does not compile
  GET /unquoted:
    <<: *open
    respond:
      json:
        id: {id}
#           ^ unquoted-value: quote the value
        name: {{ args.name }}
#              ^ unquoted-value: quote the value
