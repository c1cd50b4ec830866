# What the `query` and `envelope` targets call, over the shop of the business-data tests.
version: 1
mcp: { enabled: true }
journal: { enabled: false }
limits: { timeout: 200ms, max_response: 64KiB }
groups:
  SALES: { profiles: [user] }
users:
  eva: { groups: [NATIVE_MCP_CLIENT, SALES], attrs: { region: EU } }
sources:
  db: { sqlite: shop.db, init: shop.sql }
x-sales: &sales { type: mcp, groups: [SALES] }
routes:
  GET /products:
    <<: *sales
    mcp: { code: find, description: Finds products, output: { properties: { rows: array } } }
    params:
      text: { type: string, default: "" }
      ids: { type: array, items: integer }
      day: { type: string, format: date }
      filter: { type: object, properties: { cheap: boolean, under: number } }
    sql: { query: "SELECT id, name FROM products WHERE instr(name, :text) OR id IN (:ids) OR :day = :filter" }
  GET /files:
    <<: *sales
    mcp: { kind: resource, uri: "shop://files/{+path}{?page}", code: file, description: Repeats its address }
    params: { path: string, page: { type: integer, default: 1 } }
    respond: { json: { path: "{{ args.path }}", page: "{{ args.page }}" } }
  GET /letter:
    <<: *sales
    mcp:
      kind: prompt
      code: letter
      description: A letter about a product
      complete: { product: { route: GET /products, field: name, argument: text } }
    params: { product: { type: string, required: true }, tone: { enum: [warm, firm], default: warm } }
    respond: { messages: ["Write a {{ args.tone }} letter about {{ args.product }}"] }
  GET /report:
    <<: *sales
    mcp: { code: report, description: Makes a report, confirm: [{ message: "How long?", ask: [pages] }] }
    params: { pages: integer }
    respond: { text: "{{ args.pages }}" }
data:
  read: [SALES]
  objects:
    Catalog.Products: { table: products }
    Catalog.Customers: { table: customers, hide: [card_no], scope: { region: caller.region } }
    Document.Order:
      table: orders
      hide: [cost]
      scope: { region: caller.region }
      sections: { Lines: { table: order_lines, owner: order_id } }
    InformationRegister.Prices: { table: prices, dimensions: [product_id], period: since, resources: [price] }
    Constant.Currency: { table: settings, column: currency }
