-- The tables of $FLEET as views, for DuckDB. `moment` holds $AT, in seconds.
CREATE TEMPORARY MACRO fleet(name) AS TABLE
SELECT * FROM read_parquet(getenv('FLEET') || '/run=*/' || name || '.parquet',
                           union_by_name = true, hive_partitioning = true, hive_types = {'run': VARCHAR});

CREATE TEMPORARY VIEW runs AS FROM fleet('runs');
CREATE TEMPORARY VIEW blocks AS FROM fleet('blocks');
CREATE TEMPORARY VIEW sites AS FROM fleet('sites');
CREATE TEMPORARY VIEW frames AS FROM fleet('frames');
CREATE TEMPORARY VIEW scopes AS FROM fleet('scopes');
CREATE TEMPORARY VIEW marks AS FROM fleet('marks');
CREATE TEMPORARY VIEW moment AS
SELECT CAST(round(try_cast(getenv('AT') AS DOUBLE) * 1e9) AS BIGINT) AS time_ns;
