-- Which sites grew most from one build to the next, in bytes at the peak, as the mean over the
-- complete runs of each build. With one run of each, that is `memtrace diff --at peak`.
WITH builds AS (
  SELECT build, count(*) AS run_count, row_number() OVER (ORDER BY min(started), build) AS place
  FROM runs
  WHERE complete
  GROUP BY build
),
levels AS (
  SELECT builds.place, sites.site_id, sum(sites.peak_bytes) / max(builds.run_count) AS bytes
  FROM sites
  JOIN runs ON runs.run = sites.run AND runs.complete
  JOIN builds ON builds.build = runs.build
  GROUP BY builds.place, sites.site_id
),
growth AS (
  SELECT place, site_id, CAST(round(sum(bytes)) AS BIGINT) AS bytes
  FROM (SELECT place, site_id, bytes FROM levels
        UNION ALL
        SELECT place + 1, site_id, -bytes FROM levels) AS both_builds
  GROUP BY place, site_id
),
names AS (
  SELECT DISTINCT sites.site_id, sites.heap, sites.function, callers.function AS caller
  FROM sites
  LEFT JOIN frames AS callers
    ON callers.run = sites.run AND callers.stack_id = sites.stack_id AND callers.depth = 1
)
SELECT earlier.build AS from_build, later.build AS to_build, growth.bytes AS growth_bytes,
       names.heap, names.function, coalesce(names.caller, '') AS caller, growth.site_id
FROM growth
JOIN builds AS later ON later.place = growth.place
JOIN builds AS earlier ON earlier.place = growth.place - 1
JOIN names ON names.site_id = growth.site_id
WHERE growth.bytes > 0
ORDER BY growth.bytes DESC, growth.place, growth.site_id
LIMIT 20;
