-- Unlike sensors.sql: triggers, foreign keys, subqueries, dates and a full-text index.
PRAGMA foreign_keys = ON;
CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT UNIQUE COLLATE NOCASE, spent REAL DEFAULT 0);
CREATE TABLE sale(customer REFERENCES customer, day TEXT, price REAL CHECK (price > 0), item TEXT);
CREATE VIRTUAL TABLE search USING fts5(item);
CREATE TRIGGER sold AFTER INSERT ON sale BEGIN
    UPDATE customer SET spent = spent + new.price WHERE id = new.customer;
END;
INSERT INTO customer(name) SELECT 'Shop ' || hex(value * 7919) FROM generate_series(1, 3000);
INSERT INTO sale SELECT value * 31 % 3000 + 1, date('2020-01-01', value % 1400 || ' days'), 1 + value % 977 / 7.0,
    'part' || (value % 613) || ' size' || (value % 17) || ' lot' || (value % 2003) FROM generate_series(1, 45000);
INSERT INTO search SELECT item FROM sale;
SELECT count(*) FROM search WHERE search MATCH 'part1* AND size3';
SELECT strftime('%Y-%m', day) month, count(DISTINCT customer) FROM sale GROUP BY month ORDER BY 2 LIMIT 1;
SELECT count(*) FROM customer WHERE spent > (SELECT avg(price) * 15 FROM sale WHERE sale.rowid BETWEEN id AND id + 99);
SELECT count(*) FROM (SELECT upper(replace(item, 'lot', '#')) FROM sale EXCEPT SELECT name FROM customer);
DELETE FROM sale WHERE item GLOB '*size1[0-4]*';
VACUUM;
