-- Many small transactions, and so many system calls.
CREATE TABLE readings (value);
.once /tmp/calls/inserts.sql
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 20)
SELECT 'INSERT INTO readings VALUES (' || n || ');' FROM numbers;
.read /tmp/calls/inserts.sql
