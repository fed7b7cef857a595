settings: {file: shop.db}
tests:
  - tool: sql_execute
    args: {sql: "CREATE TABLE stock (item, price); INSERT INTO stock VALUES ('tea', 3), ('jam', 5)"}
    expect: {stdout: "2 rows changed\n"}
  - name: a query cannot write
    tool: sql_query
    args: {sql: DELETE FROM stock}
    contains: {error: not authorized}
  - name: a failure changes nothing
    tool: sql_execute
    args: {sql: DELETE FROM stock; nonsense}
    contains: {error: syntax}
  - tool: sql_query
    args: {sql: SELECT * FROM stock ORDER BY price}
    expect: {stdout: "item | price\ntea | 3\njam | 5\n"}
