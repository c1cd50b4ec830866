# `routegate test` runs these, each on a new copy of the shop's data.
tests:
  anyone finds a tea:
    call: GET /products?name=sencha
    result:
      rows:
        - id: 3

  a visitor is shown only the catalogue:
    as: visitor
    tools: [project_info, module_info, find_products, request_status]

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

  an order is undone:
    as: agent
    read_only: false
    steps:
      - call: place_order
        args:
          customer: 1
          product: 6
      - undo: true
      - call: GET /products?name=needle
        result:
          rows:
            - stock: 5

  a small refund is made at once:
    as: agent
    read_only: false
    call: refund_packs
    args:
      order: 1
      product: 3
      quantity: 2
    result:
      refund_cents: 1800

  a refund stays within the order and the region:
    as: agent
    read_only: false
    steps:
      - call: refund_packs
        args:
          order: 2
          product: 6
        expect: NOT_FOUND
      - call: refund_packs
        args:
          order: 1
          product: 3
      - call: refund_packs
        args:
          order: 1
          product: 3
          quantity: 2
        expect: CONFLICT

  a large refund waits for a manager:
    as: agent
    read_only: false
    steps:
      - call: refund_packs
        args:
          order: 3
          product: 7
          quantity: 10
        expect: pending
      - call: POST /requests/{request}/approve
        expect: FORBIDDEN
      - call: POST /requests/{request}/approve
        as: manager
      - call: request_status
        args:
          id: "{request}"
        result:
          status: done
          result:
            refund_cents: 5000
      - undo: true
      - call: GET /products?name=rooibos
        result:
          rows:
            - stock: 60
