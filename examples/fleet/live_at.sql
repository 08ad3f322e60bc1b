-- Live bytes at a time, for each run and heap: `memtrace heap --at T --by heap` on all runs at once.
SELECT blocks.run, sites.heap, sum(blocks.size) AS bytes, count(*) AS blocks
FROM blocks
JOIN sites ON sites.run = blocks.run AND sites.site_id = blocks.site_id
JOIN runs ON runs.run = blocks.run
WHERE blocks.birth_ns <= (SELECT time_ns FROM moment)
  AND (blocks.death_ns IS NULL OR blocks.death_ns > (SELECT time_ns FROM moment))
  AND (SELECT time_ns FROM moment) BETWEEN runs.start_ns AND runs.end_ns
GROUP BY blocks.run, sites.heap
ORDER BY blocks.run, sites.heap;
