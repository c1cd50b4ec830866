# The map under which the requests of `requests_6.sql` were made. Never edit it.
version: 1
groups: { CLERKS: {}, MANAGERS: {} }
users:
  ann: { groups: [CLERKS], token: ann, password: ann, attrs: { store: 1 } }
  max: { groups: [MANAGERS], token: max }
sources:
  db: { sqlite: "${DB}" }
routes:
  POST /refunds:
    groups: [CLERKS]
    params: { amount: integer, pin: { type: string, secret: true }, store: { type: integer, from: caller.store } }
    approve: { by: [MANAGERS], when: args.amount > 0, summary: "Refund {{ args.amount }}", expires: 36000d }
    sql: { query: "INSERT INTO refunds (amount, store, pin) VALUES (:amount, :store, :pin)" }
