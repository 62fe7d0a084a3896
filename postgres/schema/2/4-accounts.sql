-- SPDX-License-Identifier: MIT
-- A queue's counters and history. Those that write are called under the queue's lock.

CREATE FUNCTION timewheel.has_history(q timewheel.queues) RETURNS boolean
LANGUAGE sql IMMUTABLE AS 'SELECT q.history_ns > 0 AND q.history_rows > 0';

-- Returns the queue with up to 10,000 notes in it, for the caller to write.
CREATE FUNCTION timewheel.fold_notes(q timewheel.queues) RETURNS timewheel.queues
LANGUAGE plpgsql AS $$
BEGIN
    WITH taken AS (
        DELETE FROM timewheel.notes n
        WHERE n.ctid = ANY (ARRAY(SELECT o.ctid FROM timewheel.notes o WHERE o.queue = q.queue
                                  ORDER BY o.number LIMIT 10000))
        RETURNING n.*
    ), recorded AS (
        INSERT INTO timewheel.fates (queue, number, at, key, outcome, attempt, late_ns, ran_ns,
                                     error)
        SELECT q.queue, q.history_last + row_number() OVER (ORDER BY t.number), t.at, t.key,
               t.outcome, nullif(t.attempt, 0), t.late_ns, t.ran_ns, t.error
        FROM taken t WHERE t.outcome IS NOT NULL AND timewheel.has_history(q)
    )
    SELECT q.jobs + coalesce(sum(t.jobs), 0), q.dead + coalesce(sum(t.dead), 0),
           q.sets + coalesce(sum(t.sets), 0), q.replaced + coalesce(sum(t.replaced), 0),
           q.cancelled + count(*) FILTER (WHERE t.outcome = 'cancelled'),
           q.acked + coalesce(sum(t.acked), 0), q.retried + coalesce(sum(t.retried), 0),
           q.abandoned + coalesce(sum(t.abandoned), 0),
           q.history_last + count(t.outcome) FILTER (WHERE timewheel.has_history(q))
    INTO q.jobs, q.dead, q.sets, q.replaced, q.cancelled, q.acked, q.retried, q.abandoned,
         q.history_last
    FROM taken t;
    RETURN q;
END $$;

-- Whether there are more than fold_notes() takes.
CREATE FUNCTION timewheel.has_many_notes(of_queue text) RETURNS boolean LANGUAGE sql STABLE
AS 'SELECT EXISTS (SELECT FROM timewheel.notes n WHERE n.queue = of_queue OFFSET 10000)';

-- Rows up to this number count as gone even if they are not yet, and so do those that are too old.
CREATE FUNCTION timewheel.history_floor(q timewheel.queues) RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$
    SELECT greatest(q.history_first - 1,
                    q.history_last -
                    CASE WHEN timewheel.has_history(q) THEN q.history_rows ELSE 0 END)
$$;

CREATE FUNCTION timewheel.needs_tidying(q timewheel.queues) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT timewheel.history_floor(q) >= q.history_first
        OR EXISTS (SELECT FROM timewheel.notes n WHERE n.queue = q.queue)
        OR EXISTS (SELECT FROM timewheel.fates f
                   WHERE f.queue = q.queue AND f.number = q.history_first
                     AND f.at < now() - timewheel.span(q.history_ns))
$$;

-- Deletes up to 20,000 rows of history that are past keeping. Returns the first that is left.
CREATE FUNCTION timewheel.trim_history(q timewheel.queues) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    furthest bigint := least(q.history_first + 20000, q.history_last + 1);
    kept bigint;
BEGIN
    SELECT f.number INTO kept FROM timewheel.fates f
    WHERE f.queue = q.queue AND f.number > timewheel.history_floor(q) AND f.number < furthest
      AND f.at >= now() - timewheel.span(q.history_ns)
    ORDER BY f.number LIMIT 1;
    kept := coalesce(kept, furthest);
    DELETE FROM timewheel.fates f
    WHERE f.queue = q.queue AND f.number >= q.history_first AND f.number < kept;
    RETURN kept;
END $$;

-- Exact up to 100,000. Beyond that, counting would take too long, and it goes by a sample.
CREATE FUNCTION timewheel.count_ready(of_queue text, moment timestamptz, living bigint)
RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    most constant bigint := 100000;
    ready bigint;
    pages bigint;
BEGIN
    SELECT count(*) INTO ready FROM (SELECT FROM timewheel.jobs j
                                     WHERE j.queue = of_queue AND j.ready_at <= moment
                                     ORDER BY j.ready_at LIMIT most + 1) r;
    IF ready <= most THEN
        RETURN ready;
    END IF;
    pages := pg_relation_size('timewheel.jobs') / current_setting('block_size')::bigint;
    RETURN (SELECT greatest(ready, living * count(*) FILTER (WHERE j.ready_at <= moment) /
                                   nullif(count(j.ready_at), 0))
            FROM timewheel.jobs j TABLESAMPLE SYSTEM (least(100, 300000.0 / pages))
            WHERE j.queue = of_queue);
END $$;

-- As struct timewheel_counters. It is STABLE so that all of it is of one moment.
CREATE FUNCTION timewheel.counters(of_queue text, moment timestamptz) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    q timewheel.queues;
    noted record;
    held record;
    due bigint;
    oldest timestamptz;
BEGIN
    SELECT * INTO q FROM timewheel.queues t WHERE t.queue = of_queue;
    SELECT q.jobs + coalesce(sum(n.jobs), 0) AS jobs, q.dead + coalesce(sum(n.dead), 0) AS dead,
           q.sets + coalesce(sum(n.sets), 0) AS set,
           q.replaced + coalesce(sum(n.replaced), 0) AS replaced,
           q.cancelled + count(*) FILTER (WHERE n.outcome = 'cancelled') AS cancelled,
           q.acked + coalesce(sum(n.acked), 0) AS acked,
           q.retried + coalesce(sum(n.retried), 0) AS retried,
           q.abandoned + coalesce(sum(n.abandoned), 0) AS abandoned
    INTO noted FROM timewheel.notes n WHERE n.queue = of_queue;
    SELECT coalesce(sum(h.waiting), 0) AS waiting, coalesce(sum(h.running), 0) AS running,
           min(h.waiting_since) AS waiting_since, min(h.running_since) AS running_since
    INTO held FROM timewheel.hosts h WHERE h.queue = of_queue AND h.until > moment;

    held.running := least(held.running, greatest(noted.jobs - noted.dead, 0));
    due := least(timewheel.count_ready(of_queue, moment, (noted.jobs - noted.dead)::bigint) +
                 held.waiting, greatest(noted.jobs - noted.dead - held.running, 0));
    oldest := least(held.waiting_since, (SELECT min(j.ready_at) FROM timewheel.jobs j
                                         WHERE j.queue = of_queue AND j.ready_at <= moment));
    RETURN to_jsonb(noted) || jsonb_build_object(
        'pending', greatest(noted.jobs - noted.dead - held.running - due, 0), 'due', due,
        'leased', held.running, 'delivered', q.delivered, 'redelivered', q.redelivered,
        'lateness', q.lateness,
        'failing', (SELECT count(*) FROM timewheel.jobs j
                    WHERE j.queue = of_queue AND j.error IS NOT NULL
                      AND (j.period_ns IS NOT NULL OR j.cron IS NOT NULL)),
        'oldest_due_ns', timewheel.nanoseconds(moment) - timewheel.nanoseconds(oldest),
        'oldest_running_ns',
        timewheel.nanoseconds(moment) - timewheel.nanoseconds(held.running_since),
        'throttled', due > held.waiting AND timewheel.allowance(q, moment) = 0);
END $$;

-- Rows that were written or deleted past the functions make the counts wrong. This mends a queue
-- that is small enough to count often; "timewheel-postgres install" mends any.
CREATE FUNCTION timewheel.recount_if_small(of_queue text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT count(*) FROM (SELECT FROM timewheel.jobs j WHERE j.queue = of_queue LIMIT 10001) t)
       <= 10000 THEN
        PERFORM timewheel.recount(of_queue);
    END IF;
END $$;
