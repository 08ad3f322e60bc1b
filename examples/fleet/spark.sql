-- The tables of $FLEET as views, for Spark. `moment` holds $AT, in seconds.
SET spark.sql.sources.partitionColumnTypeInference.enabled = false;

CREATE TEMPORARY VIEW runs USING parquet
OPTIONS (path '${env:FLEET}/run=*/runs.parquet', basePath '${env:FLEET}');
CREATE TEMPORARY VIEW blocks USING parquet
OPTIONS (path '${env:FLEET}/run=*/blocks.parquet', basePath '${env:FLEET}');
CREATE TEMPORARY VIEW sites USING parquet
OPTIONS (path '${env:FLEET}/run=*/sites.parquet', basePath '${env:FLEET}');
CREATE TEMPORARY VIEW frames USING parquet
OPTIONS (path '${env:FLEET}/run=*/frames.parquet', basePath '${env:FLEET}');
CREATE TEMPORARY VIEW scopes USING parquet
OPTIONS (path '${env:FLEET}/run=*/scopes.parquet', basePath '${env:FLEET}');
CREATE TEMPORARY VIEW marks USING parquet
OPTIONS (path '${env:FLEET}/run=*/marks.parquet', basePath '${env:FLEET}');
CREATE TEMPORARY VIEW moment AS
SELECT CAST(round(try_cast('${env:AT}' AS DOUBLE) * 1e9) AS BIGINT) AS time_ns;
