SELECT orders.id,
       orders.placed_on,
       customers.name AS customer,
       json_group_array(json_object('product', products.name, 'quantity', line.quantity)) AS lines,
       sum(line.quantity * line.price_cents) AS total_cents
FROM orders
JOIN customers ON customers.id = orders.customer_id
JOIN order_lines AS line ON line.order_id = orders.id
JOIN products ON products.id = line.product_id
WHERE orders.id = :id AND customers.region = :region
GROUP BY orders.id
