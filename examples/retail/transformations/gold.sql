CREATE OR REFRESH MATERIALIZED VIEW gold.daily_sales
COMMENT 'Sales for each day and category'
AS SELECT to_date(placed_at) AS day, category, count(*) AS orders, sum(amount) AS sales
FROM silver.orders
GROUP BY to_date(placed_at), category;

CREATE OR REFRESH MATERIALIZED VIEW gold.city_sales
COMMENT 'Sales by where the customer lived at the time'
AS SELECT c.city, count(DISTINCT c.id) AS customers, sum(o.amount) AS sales
FROM silver.orders o
JOIN silver.customers c
  ON o.customer_id = c.id
 AND o.placed_at >= c.__START_AT.changed_at
 AND (c.__END_AT IS NULL OR o.placed_at < c.__END_AT.changed_at)
GROUP BY c.city;

CREATE OR REFRESH MATERIALIZED VIEW gold.best_sellers
COMMENT 'The two products of each category that sold the most units'
AS SELECT * FROM (
  SELECT category, product, sum(units) AS units,
         row_number() OVER (PARTITION BY category ORDER BY sum(units) DESC, product) AS place
  FROM silver.orders
  WHERE category IS NOT NULL
  GROUP BY category, product
)
WHERE place <= 2;
