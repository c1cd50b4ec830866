version: 1
mcp:
  enabled: true
  read_only: false
  builtin_tools: false
  toolsets:
    orders: ["*_order", order]
groups: { SALES: {}, STOCK: {} }
users:
  anna: { groups: [NATIVE_MCP_CLIENT, SALES], token: anna, attrs: { region: EU } }
  carl: { groups: [NATIVE_MCP_CLIENT, SALES], token: carl, attrs: { region: US } }
  boris: { groups: [NATIVE_MCP_CLIENT, STOCK], token: boris }
sources:
  db: { sqlite: data.db, init: data.sql }
x-sales: &sales { type: mcp, groups: [SALES] }

routes:
  GET /terms:
    type: mcp
    groups: [AUTHENTICATED]
    mcp: { kind: resource, uri: "shop://условия", code: terms, title: Terms, description: The terms of sale }
    respond: { text: Pay in 30 days }

  GET /orders/{id}:
    <<: *sales
    mcp:
      kind: resource
      uri: "shop://orders/{id}"
      code: order
      description: One order
      complete: { id: { route: GET /orders } }
    params: { id: integer, region: { from: caller.region } }
    sql: { query: "SELECT id, customer FROM orders WHERE id = :id AND region = :region", result: row }

  GET /files:
    <<: *sales
    mcp: { kind: resource, uri: "shop://files/{+path}{?page}", code: file, description: Repeats its address }
    params: { path: string, page: { type: integer, default: 1 } }
    respond: { json: { path: "{{ args.path }}", page: "{{ args.page }}" } }

  GET /orders:
    <<: *sales
    mcp: { code: find_order, description: Finds the orders of a customer }
    params: { text: { type: string, default: "" }, region: { from: caller.region } }
    sql: { query: "SELECT id, customer FROM orders WHERE region = :region AND instr(customer, :text) > 0 ORDER BY id" }

  GET /letter:
    type: mcp
    groups: [SALES, STOCK]
    mcp:
      kind: prompt
      code: letter
      description: A letter to a customer
      complete: { customer: { route: GET /orders, field: customer, argument: text } }
    params:
      customer: { type: string, required: true, description: Who it is to }
      tone: { enum: [warm, Formal, firm], default: warm }
      lines: { type: integer, default: 3 }
    respond:
      messages:
        - "Write a {{ args.tone }} letter to {{ args.customer }} in {{ args.lines + 0 }} lines"
        - { role: assistant, text: Dear }

  GET /stock:
    type: mcp
    groups: [STOCK]
    mcp: { code: countStock, description: Считает остатки товаров на складе }
    respond: { json: { left: 4 } }

  DELETE /orders/{id}:
    <<: *sales
    mcp: { code: cancel_order, description: Cancels an order, confirm: "Cancel order {{ args.id }}?" }
    params: { id: integer }
    sql: { query: "INSERT INTO log VALUES ('cancelled ' || :id)" }

  POST /refunds:
    <<: *sales
    mcp:
      code: refund
      description: Pays money back
      confirm:
        - { message: "How much of order {{ args.id }}?", ask: [amount, reason] }
        - "Pay {{ args.amount }} back?"
    params:
      id: { type: integer, required: true }
      amount: { type: integer, required: true, maximum: 100, multipleOf: 5 }
      reason: { enum: [late, broken], default: late }
    sql: { query: "INSERT INTO log VALUES (:id || ' refunded ' || :amount || ' ' || :reason)" }
