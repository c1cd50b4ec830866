version: 1
sources:
  shop: { sqlite: shop.db }
  api: { http: "https://api.example" }
x-list: &list { public: true, sql: { query: SELECT id FROM t } }
x-page: &page { items: "{{ result }}", next: "{{ result.next }}" }
groups: { STAFF: {} }
routes:
  POST /writes: { <<: *list, page: { key: id } }
#                            ^ invalid-page: only a reading route
  GET /row: { public: true, sql: { query: SELECT 1 AS id, result: row }, page: { key: id } }
#                                                                        ^ invalid-page: a list of rows
  GET /upstream: { public: true, http: { path: /a }, page: { items: a, next: b, as: start } }
#                                                                   ^ invalid-page: not a list of rows
#                                                                            ^ invalid-page: never end
  GET /plain: { public: true, respond: { text: a }, page: { key: id } }
#                                                   ^ invalid-page: only a route with `sql` or `http`
  POST /sends: { public: true, http: {}, page: { <<: *page } }
#                                        ^ invalid-page: only a reading route
  GET /fixed: { public: true, http: { path: "/a?start=0" }, page: { <<: *page, as: start } }
#                                                                                  ^ invalid-page: a fixed value
  GET /from: { groups: [STAFF], params: { start: { from: caller.name } }, http: {}, page: { <<: *page, as: start } }
#                                                                                                          ^ invalid-page: a fixed value
  GET /xml: { public: true, read_only: true, http: { method: POST, body: "[1]" }, page: { <<: *page, as: start } }
#                                                                                                        ^ invalid-page: cannot add
  GET /url: { public: true, http: { query: { a: "{{ args.cursor }}" } }, page: { <<: *page } }
#                                                                        ^ invalid-page: has no value
  GET /keyless: { <<: *list, page: { sort: id } }
#                            ^ missing-key: `key`
  GET /empty: { <<: *list, page: { key: [] } }
#                          ^ invalid-page: names no column
  GET /twice: { <<: *list, page: { key: [id, id] } }
#                                            ^ invalid-page: twice
  GET /minus: { <<: *list, page: { key: id, sort: [-id] } }
#                                                  ^ invalid-page: descending
  GET /taken: { <<: *list, params: { cursor: string }, page: { key: id } }
#                                    ^ invalid-page: adds the argument `cursor`
  GET /text: { <<: *list, params: { limit: string }, page: { key: id } }
#                                   ^ invalid-page: must be an integer
  GET /own: { public: true, params: { limit: integer }, sql: { query: "SELECT 1 AS id LIMIT :limit" }, page: { key: id } }
#                                     ^ invalid-page: cannot use it
  GET /order: { public: true, sql: { query: SELECT id FROM t ORDER BY id DESC }, page: { key: id } }
#                                                            ^ ignored-order: replaces this order
  GET /same: { public: true, sql: { query: SELECT id FROM t ORDER BY t.id ASC }, page: { key: id } }
