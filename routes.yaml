# A small tea shop. `cargo run --release -- serve --dev` serves it, and each save goes live.
version: 1

project:
  name: Tea Shop

mcp:
  enabled: true
  read_only: true # false lets agents place orders
  instructions: A tea shop's catalogue and orders. Prices are in cents.

groups:
  SALES:
    title: Sales desk
  MANAGERS:
    title: Approve large refunds
  OWNERS:
    profiles: [admin] # opens the console

users:
  agent:
    groups: [NATIVE_MCP_CLIENT, NATIVE_MCP_ORDER, SALES]
    token: "${AGENT_TOKEN}"
    attrs:
      region: north
  visitor:
    groups: [NATIVE_MCP_CLIENT]
    token: "${VISITOR_TOKEN}"
    read_only: true
  manager: # not an MCP client, so no agent has this token
    groups: [MANAGERS]
    token: "${MANAGER_TOKEN:-}"
  owner:
    groups: [NATIVE_MCP_CLIENT, OWNERS, SALES]
    token: "${OWNER_TOKEN}"
    attrs:
      region: north

sources:
  shop:
    sqlite: examples/shop/shop.db
    init: examples/shop/shop.sql

routes:
  GET /prices.csv:
    public: true
    sql:
      query: SELECT name, kind, price_cents FROM products ORDER BY name
    respond:
      template: prices.csv.j2

  GET /products:
    type: mcp
    public: true
    mcp:
      code: find_products
      description: Find teas by part of the name or by kind
    params:
      name:
        type: string
        description: Part of the name
      kinds:
        type: array
        description: The kinds to keep
        items:
          enum: [black, green, oolong, white, herbal]
    sql:
      query: |
        SELECT id, name, kind, price_cents, stock FROM products
        WHERE (:name IS NULL OR name LIKE '%' || :name || '%')
          AND (:kinds IS NULL OR kind IN (:kinds))
        ORDER BY id

  GET /customers:
    type: mcp
    groups: [SALES]
    mcp:
      code: my_customers
      description: The customers of the caller's own region
    params:
      region:
        from: caller.region
    sql:
      query: SELECT id, name FROM customers WHERE region = :region ORDER BY name

  GET /orders/{id}:
    type: mcp
    groups: [SALES]
    mcp:
      code: order_receipt
      description: One order of the caller's region, as a receipt
    params:
      id:
        type: integer
        description: The order's number
      region:
        from: caller.region
    sql:
      result: row
      file: examples/shop/receipt.sql
    respond:
      template: receipt.md.j2

  # Overrides the built-in orders_list, so that it counts the shop's orders.
  GET /mcp/orders:
    sql:
      result: row
      query: |
        SELECT count(*) AS count FROM orders
        WHERE (:date_from IS NULL OR placed_on >= :date_from)
          AND (:date_to IS NULL OR placed_on <= :date_to)

  POST /orders:
    type: mcp
    groups: [SALES]
    mcp:
      code: place_order
      description: Order one product for a customer of the caller's region
      destructive: false
    params:
      customer:
        type: integer
        required: true
        description: The customer's id, from my_customers
      product:
        type: integer
        required: true
        description: The product's id, from find_products
      quantity:
        type: integer
        minimum: 1
        default: 1
        description: How many packs
      region:
        from: caller.region
    sql:
      result: row
      query:
        - query: INSERT INTO orders (customer_id) SELECT id FROM customers WHERE id = :customer AND region = :region
          must_affect: true
        - query: UPDATE products SET stock = stock - :quantity WHERE id = :product
          must_affect: true
        - |
          INSERT INTO order_lines (order_id, product_id, quantity, price_cents)
          SELECT last_insert_rowid(), id, :quantity, price_cents FROM products WHERE id = :product
          RETURNING order_id AS id, quantity * price_cents AS total_cents
    respond:
      status: 201
    undo:
      tables: [orders, order_lines, products]

  POST /refunds:
    type: mcp
    groups: [SALES]
    mcp:
      code: refund_packs
      description: Take packs of one product back from an order, and refund them
    params:
      order:
        type: integer
        required: true
        description: The order's number
      product:
        type: integer
        required: true
        description: The product's id, from find_products
      quantity:
        type: integer
        minimum: 1
        default: 1
        description: How many packs
      region:
        from: caller.region
    approve:
      by: [MANAGERS]
      when: args.quantity > 2
      summary: Refund {{ args.quantity }} packs of product {{ args.product }} on order {{ args.order }}
    steps:
      - id: line
        sql:
          result: row
          query: |
            SELECT quantity, price_cents FROM order_lines
            JOIN orders ON orders.id = order_id
            JOIN customers ON customers.id = customer_id
            WHERE order_id = :order AND product_id = :product AND region = :region
        else: No order {{ args.order }} in your region has this product
      - require: args.quantity <= steps.line.quantity
        else: The order has only {{ steps.line.quantity }} packs of it
      - sql:
          query:
            - DELETE FROM order_lines WHERE order_id = :order AND product_id = :product AND quantity = :quantity
            - UPDATE order_lines SET quantity = quantity - :quantity WHERE order_id = :order AND product_id = :product
            - UPDATE products SET stock = stock + :quantity WHERE id = :product
    respond:
      json:
        refund_cents: "{{ args.quantity * steps.line.price_cents }}"
    undo:
      tables: [order_lines, products]
