# `routegate test` runs these, each on a new copy of the shop's data.
tests:
  anyone finds a tea:
    call: GET /products?name=sencha
    result:
      rows:
        - id: 3

  a visitor is shown only the catalogue:
    as: visitor
    tools: [project_info, module_info, find_products]

  the agent sees only its own region:
    as: agent
    steps:
      - call: order_receipt
        args:
          id: 1
        contains: Total
      - call: order_receipt
        args:
          id: 2
        expect: NOT_FOUND

  orders are blocked while the shop is read-only:
    as: agent
    call: place_order
    expect: READ_ONLY

  an order takes from the stock:
    as: agent
    read_only: false
    steps:
      - call: place_order
        args:
          customer: 1
          product: 6
        result:
          total_cents: 2100
      - call: find_products
        args:
          name: Needle
        result:
          rows:
            - stock: 4
