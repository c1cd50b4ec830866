version: 1
mcp: { enabled: true, read_only: false, builtin_tools: false }
state: { postgres: "${STATE:-}", key: "${KEY:-}" }
groups:
  CLERKS: { profiles: [user, export_functions] }
  MANAGERS: { profiles: [user] }
  OWNERS: {}
users:
  ann: { groups: [NATIVE_MCP_CLIENT, CLERKS], token: "${ANN}", password: ann, attrs: { store: 1 } }
  bob: { groups: [NATIVE_MCP_CLIENT, CLERKS], token: bob, attrs: { store: 2 } }
  meg: { groups: [MANAGERS, CLERKS], token: meg, password: meg, attrs: { store: 1 } }
  max: { groups: [MANAGERS, OWNERS], token: max }
  olga: { groups: [OWNERS], token: olga }
sources:
  db: { ENGINE: "${DB}" }
  bank: { http: "${BANK}" }
routes:
  POST /refunds:
    type: mcp
    groups: [CLERKS]
    mcp:
      code: refund
      description: Pay money back to a customer
      output: { type: object, properties: { amount: { $ref: "#/$defs/sum" } }, required: [amount], $defs: { sum: { type: integer } } }
    params:
      amount: { type: integer, required: true, description: In euros }
      pin: { type: string, secret: true, description: The card's PIN }
      store: { type: integer, from: caller.store }
    approve:
      by: [MANAGERS]
      when: args.amount > 20
      summary: Refund {{ args.amount }} with {{ args.pin }}
    sql:
      result: row
      query: INSERT INTO refunds (amount, store, pin) VALUES (:amount, :store, :pin) RETURNING amount, pin
  POST /payments:
    groups: [CLERKS]
    params: { id: { type: integer, required: true } }
    approve: { by: [MANAGERS] }
    http: { path: /pay }
