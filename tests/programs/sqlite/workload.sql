-- Works the parser, the planner, the B-tree, the pager and the built-in functions.
PRAGMA page_size = 1024;
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA synchronous = OFF;
PRAGMA cache_size = 50;
PRAGMA foreign_keys = ON;

CREATE TABLE shop(id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE COLLATE NOCASE, zone INT DEFAULT 3);
CREATE TABLE sale(
  id INTEGER PRIMARY KEY, shop INT REFERENCES shop ON DELETE CASCADE ON UPDATE CASCADE,
  amount INT CHECK (amount <> 13), price REAL, note TEXT, data BLOB, total AS (amount * price));
CREATE TABLE tally(key TEXT PRIMARY KEY, hits INT NOT NULL) WITHOUT ROWID, STRICT;
CREATE TRIGGER counted AFTER INSERT ON sale WHEN new.id % 7 = 0 BEGIN
  INSERT INTO tally VALUES ('shop ' || new.shop, 1) ON CONFLICT DO UPDATE SET hits = hits + 1;
END;
CREATE VIEW busy AS SELECT shop, count(*) AS sales, sum(amount) AS amount FROM sale GROUP BY shop;

BEGIN;
WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 40)
INSERT INTO shop(name, zone) SELECT printf('%c-%03d', char(65 + i % 26), i), i % 5 FROM n;
-- The amounts take every width that a record can store.
WITH RECURSIVE n(i, x) AS (VALUES (1, 1) UNION ALL SELECT i + 1, x * 48271 % 2147483647 FROM n WHERE i < 3000)
INSERT OR IGNORE INTO sale(shop, amount, price, note, data)
SELECT 1 + x % 37, ((x - 1073741823) << 20) >> (i % 52), x % 10000 / 16.0,
       iif(i % 11, hex(x) || ' item ' || i, NULL), zeroblob(iif(i % 97, i % 20, 3000)) FROM n;
CREATE INDEX by_shop ON sale(shop, price DESC);
CREATE INDEX by_note ON sale(lower(note)) WHERE note IS NOT NULL;
CREATE INDEX by_amount ON sale(amount);
COMMIT;
ANALYZE;

SELECT count(*), count(note), sum(amount), min(amount), max(amount), avg(price), total(price), sum(length(data)) FROM sale;
SELECT name, sales, amount FROM shop LEFT JOIN busy ON shop = id ORDER BY sales DESC, name LIMIT 8 OFFSET 2;
SELECT zone, count(DISTINCT amount % 10), group_concat(DISTINCT shop ORDER BY shop) FROM sale JOIN shop ON shop.id = shop GROUP BY 1 HAVING count(*) > 5;
SELECT count(*), count(a.key), count(b.id) FROM tally a FULL JOIN shop b ON a.hits = b.id;
SELECT count(*) FROM sale a, sale b WHERE a.price = b.price AND a.id < b.id;
SELECT id FROM sale WHERE shop IN (3, 5) AND price BETWEEN 100 AND 110 OR amount = -1 AND id < 400 ORDER BY id;
SELECT count(*) FROM sale s WHERE EXISTS (SELECT 1 FROM sale WHERE amount = s.amount + 1) AND (shop, id) > (20, 5);
SELECT count(*) FILTER (WHERE note LIKE '%3_4%item 1%'), sum(note GLOB '*[0-3]9 i*') FROM sale;
SELECT zone FROM shop UNION SELECT hits FROM tally EXCEPT SELECT 2 INTERSECT SELECT id FROM sale ORDER BY 1 DESC;
SELECT id, rank() OVER w, lag(price) OVER w, ntile(4) OVER w, cume_dist() OVER w,
       sum(amount) OVER (w ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING),
       max(price) OVER (ORDER BY id RANGE 5 PRECEDING EXCLUDE CURRENT ROW)
FROM sale WHERE id < 30 WINDOW w AS (PARTITION BY shop % 3 ORDER BY price, id);
EXPLAIN QUERY PLAN SELECT * FROM shop, sale WHERE shop = shop.id AND zone = 2 ORDER BY price;
EXPLAIN SELECT note FROM sale WHERE lower(note) > 'a' AND note IS NOT NULL;

WITH v(x) AS (VALUES (0), (-1), (7), (2147483648), (9223372036854775807), (-9223372036854775808), (0.1), (-2.5e300), ('12abc'), (NULL), (x'3432'))
SELECT a.x + b.x, a.x - b.x, a.x * b.x, a.x / b.x, a.x % b.x, a.x << b.x, a.x & ~b.x, a.x < b.x, CAST(a.x AS INT), CAST(b.x AS REAL), quote(a.x) FROM v a, v b;
SELECT round(2.567, 2), abs(-4), sign(-0.5), floor(-1.5), sqrt(2), round(ln(10), 9), round(pow(2, 0.3), 9), 1e-310, 0x7fffffffffff;
SELECT printf('%,d|%10.3f|%-6s|%x|%e|%g|%Q|%!.20g', 1234567890, 3.14159, 'ab', -1, 12345.678, 1e-5, 'it''s', 0.1);
SELECT substr('héllo wörld', -5, 3), instr('banana', 'nan'), replace('banana', 'an', '€'), trim('xxaxx', 'x'), upper('mixed'), unicode('€'), hex(unhex('c0ffee')), concat_ws('-', 1, NULL, 2.5), nullif(1, 1), typeof(1.0);
SELECT date('2024-02-29', '+1 year', 'start of month', 'weekday 3'), datetime(1e9, 'unixepoch', '-90 minutes'), julianday('2000-01-01 18:00'), strftime('%j %W %s %f', '1999-12-31 23:59:58.5'), timediff('2020-03-01', '1987-11-23');
SELECT json_set('{"a":[1,2.5,{"b":null}]}', '$.a[#]', json('true'), '$.c', 'x"y'), '{"k":[5,6]}' ->> '$.k[1]', json_patch('{"a":1,"b":2}', '{"a":null}'), hex(jsonb('{a:0x10, b:[.5,],}'));
SELECT fullkey, type, atom FROM json_tree((SELECT json_group_object(name, json_array(id, zone)) FROM shop WHERE id < 4));

-- Each of these is refused.
INSERT INTO shop(name) VALUES ('b-001');
INSERT INTO sale(shop, amount) VALUES (999, 1);
INSERT INTO sale(shop, amount) VALUES (1, 13);
INSERT INTO tally VALUES ('text', 'not a number');
SELECT sum(9223372036854775807) FROM shop;

SAVEPOINT outer_work;
UPDATE sale SET note = note || note, price = price * 1.5 WHERE id % 3 = 0;
SAVEPOINT inner_work;
DELETE FROM sale WHERE id > 100;
ROLLBACK TO inner_work;
UPDATE shop SET id = id + 100 WHERE zone = 1 RETURNING id, name;
UPDATE tally SET hits = hits + sales FROM busy WHERE key = 'shop ' || shop;
DELETE FROM shop WHERE zone = 2;
RELEASE outer_work;
PRAGMA incremental_vacuum;
ALTER TABLE sale RENAME COLUMN amount TO quantity;
ALTER TABLE shop ADD COLUMN opened TEXT DEFAULT 'never';
ALTER TABLE sale DROP COLUMN data;
ALTER TABLE tally RENAME TO score;
DROP INDEX by_note;
VACUUM;
PRAGMA journal_mode = WAL;
REPLACE INTO score SELECT note, id FROM sale WHERE note IS NOT NULL AND id % 4 = 0;
REINDEX;
PRAGMA wal_checkpoint(TRUNCATE);
PRAGMA journal_mode = DELETE;
SELECT count(*), sum(quantity), total(price), (SELECT sum(hits) FROM score) FROM sale;
SELECT name, sql FROM sqlite_schema ORDER BY name;
SELECT name, type FROM pragma_table_xinfo('sale');
PRAGMA integrity_check;
PRAGMA page_count;
