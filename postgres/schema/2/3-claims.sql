-- SPDX-License-Identifier: MIT
-- Claiming rows, and ending claims. Nothing here waits long for an application's lock.

-- A claim lasts 4 s longer than a lease.
CREATE FUNCTION timewheel.term(q timewheel.queues) RETURNS interval
LANGUAGE sql IMMUTABLE AS $$ SELECT timewheel.span(q.lease_ns) + interval '4 seconds' $$;

-- Writes a job that the caller has locked, and ends its claim. With no ready_at it dies.
CREATE FUNCTION timewheel.release(job timewheel.jobs) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE timewheel.jobs j
    SET due_at = job.due_at, ready_at = job.ready_at, attempts = job.attempts, spared = job.spared,
        occurrences = job.occurrences, next_at = job.next_at, resume_at = job.resume_at,
        unplanned = job.unplanned, error = job.error, version = NULL, counted = false,
        replaced = false, fell_due = NULL, claimed_by = NULL, claimed_after = NULL,
        host = CASE WHEN job.ready_at IS NULL THEN j.host END,
        died_at = CASE WHEN job.ready_at IS NULL THEN clock_timestamp() END
    WHERE j.queue = job.queue AND j.key = job.key;
END $$;

-- A job that repeats is done with its occurrence, one way or the other, and waits until "ready".
CREATE FUNCTION timewheel.go_on(job timewheel.jobs, ready timestamptz) RETURNS timewheel.jobs
LANGUAGE plpgsql AS $$
BEGIN
    job.ready_at := coalesce(job.resume_at, ready);
    job.resume_at := NULL;
    job.attempts := 0;
    job.spared := false;
    job.occurrences := NULL;
    job.next_at := NULL;
    RETURN job;
END $$;

-- Applies one verdict; postgres/verdict.h has its fields. Returns NULL, or why it did not: busy if
-- the row is locked, and lost if the claim is over.
CREATE FUNCTION timewheel.apply(q timewheel.queues, wheel bigint, verdict jsonb) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    v record;
    job timewheel.jobs;
    moment timestamptz := clock_timestamp();
    outcome text;
    is_gone boolean := false;
    abandons boolean := false;
BEGIN
    SELECT * INTO v FROM jsonb_to_record(verdict) AS t(
        verb text, key text, version bigint, change bigint, attempts integer, wait_ns bigint,
        late_ns bigint, ran_ns bigint, error text, occurrences bigint, next_ns bigint,
        resume_ns bigint, is_retry boolean);
    SELECT * INTO job FROM timewheel.jobs j
    WHERE j.queue = q.queue AND j.key = v.key AND j.version = coalesce(v.version, j.version)
      AND (v.version IS NOT NULL OR (j.claimed_by = wheel AND j.claimed_after < v.change))
    FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        PERFORM FROM timewheel.jobs j
        WHERE j.queue = q.queue AND j.key = v.key AND j.version = coalesce(v.version, j.version)
          AND (v.version IS NOT NULL OR (j.claimed_by = wheel AND j.claimed_after < v.change));
        RETURN CASE WHEN FOUND THEN 'busy' ELSE 'lost' END;
    END IF;

    IF v.verb NOT IN ('give back', 'plan', 'refuse') AND NOT job.replaced THEN
        job.attempts := v.attempts;
        job.occurrences := coalesce(v.occurrences, job.occurrences, 1);
        job.next_at := coalesce(timewheel.moment(v.next_ns), job.next_at);
    END IF;
    IF v.verb = 'hold' THEN
        UPDATE timewheel.jobs j
        SET ready_at = moment + timewheel.term(q), counted = true, attempts = job.attempts,
            occurrences = job.occurrences, next_at = job.next_at
        WHERE j.queue = q.queue AND j.key = v.key;
        RETURN NULL;
    END IF;

    outcome := CASE WHEN v.verb = 'complete' THEN 'done'
                    WHEN v.verb IN ('retry', 'give up', 'refuse') THEN 'failed' END;
    IF outcome IS NOT NULL AND NOT job.replaced THEN
        job.error := CASE WHEN outcome = 'failed' THEN coalesce(v.error, '') END;
    END IF;
    IF job.replaced OR v.verb = 'give back' THEN
        -- It keeps its place in the line, unless a worker may still be at it.
        job.ready_at := greatest(coalesce(job.fell_due, job.due_at),
                                 CASE WHEN v.verb IN ('give back', 'leave')
                                      THEN moment + timewheel.span(v.wait_ns) END);
    ELSIF v.verb IN ('retry', 'snooze', 'leave') THEN
        job.ready_at := moment + timewheel.span(coalesce(v.wait_ns, 0));
    ELSIF v.verb = 'plan' THEN
        job.due_at := timewheel.moment(v.next_ns);
        job.ready_at := job.due_at;
        job.unplanned := false;
    ELSIF v.verb = 'refuse' OR NOT timewheel.repeats(job) THEN
        is_gone := v.verb = 'complete';
        job.ready_at := NULL;
    ELSIF v.version IS NULL AND job.next_at IS NULL AND job.resume_at IS NULL THEN
        -- The relay that knew which occurrences these were has gone, so they run again.
        job.ready_at := moment;
    ELSIF v.verb = 'give up' THEN
        abandons := true;
        job := timewheel.go_on(job, coalesce(timewheel.moment(v.resume_ns), job.next_at));
    ELSE
        IF job.resume_at IS NULL THEN
            job.due_at := coalesce(job.next_at, job.due_at);
        END IF;
        job := timewheel.go_on(job, job.next_at);
    END IF;

    IF is_gone THEN
        DELETE FROM timewheel.jobs j WHERE j.queue = q.queue AND j.key = v.key;
    ELSE
        PERFORM timewheel.release(job);
    END IF;
    IF outcome IS NOT NULL THEN
        INSERT INTO timewheel.notes (queue, jobs, dead, acked, retried, abandoned, outcome, at, key,
                                     attempt, late_ns, ran_ns, error)
        VALUES (q.queue, -is_gone::integer, (job.ready_at IS NULL AND NOT is_gone)::integer,
                (outcome = 'done')::integer, (v.is_retry IS TRUE)::integer, abandons::integer,
                CASE WHEN outcome = 'failed' AND job.ready_at IS NULL THEN 'dead' ELSE outcome END,
                moment, v.key, v.attempts, v.late_ns, v.ran_ns, nullif(v.error, ''));
    END IF;
    RETURN NULL;
END $$;

-- The quick way for jobs that run once and are done. Returns the places of those that it deleted.
CREATE FUNCTION timewheel.complete(of_queue text, keys text[], versions bigint[]) RETURNS bigint[]
LANGUAGE plpgsql SET lock_timeout = '20ms' AS $$
DECLARE
    places bigint[];
BEGIN
    -- As a plain join, a plan from when the table was small would read the whole queue.
    WITH gone AS (
        DELETE FROM timewheel.jobs j
        USING (SELECT d.place, (SELECT o.ctid FROM timewheel.jobs o
                                WHERE o.queue = of_queue AND o.key = d.key
                                  AND o.version = d.version AND NOT o.replaced) AS row_at
               FROM unnest(keys, versions) WITH ORDINALITY AS d(key, version, place) OFFSET 0) f
        WHERE j.ctid = f.row_at
        RETURNING f.place
    )
    SELECT array_agg(g.place) INTO places FROM gone g;
    RETURN coalesce(places, '{}');
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    RETURN '{}';
END $$;

-- For a locked row whose claim has run out. If its host did not say whether a worker had it, that
-- counts as an attempt. But such an attempt is not its last, once: one crash kills no job untried.
CREATE FUNCTION timewheel.reap(q timewheel.queues, job timewheel.jobs) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    why constant text := 'the lease ran out, since the host was lost or cut off';
    moment timestamptz := clock_timestamp();
    attempt bigint := least(job.attempts::bigint + (NOT job.counted)::integer, 2147483647);
    is_last boolean := q.attempts > 0 AND attempt >= q.attempts;
BEGIN
    job.ready_at := coalesce(job.fell_due, job.due_at);
    IF job.replaced OR job.unplanned OR (is_last AND NOT job.counted AND NOT job.spared) THEN
        job.spared := NOT job.replaced;
        PERFORM timewheel.release(job);
        RETURN;
    END IF;
    job.attempts := attempt;
    job.error := why;
    IF is_last AND timewheel.repeats(job) THEN
        job := timewheel.go_on(job, coalesce(job.next_at, moment + timewheel.term(q)));
    ELSIF is_last THEN
        job.ready_at := NULL;
    END IF;
    PERFORM timewheel.release(job);
    INSERT INTO timewheel.notes (queue, dead, abandoned, outcome, at, key, attempt, error)
    VALUES (q.queue, (job.ready_at IS NULL)::integer,
            (is_last AND job.ready_at IS NOT NULL)::integer,
            CASE WHEN job.ready_at IS NULL THEN 'dead' ELSE 'failed' END, moment, job.key, attempt,
            why);
END $$;

-- Locks up to so many rows and about 2 MiB, and returns those that can be claimed. It ends the
-- claims of the others, which have run out.
CREATE FUNCTION timewheel.lock_ready(q timewheel.queues, moment timestamptz, wanted bigint,
                                     OUT claimable tid[], OUT reaped integer)
LANGUAGE plpgsql AS $$
DECLARE
    lost tid[];
BEGIN
    SELECT array_agg(r.ctid) FILTER (WHERE r.version IS NULL AND r.bytes_before < 2097152),
           array_agg(r.ctid) FILTER (WHERE r.version IS NOT NULL)
    INTO claimable, lost
    FROM (SELECT l.ctid, l.version, sum(l.bytes) OVER (ROWS UNBOUNDED PRECEDING) - l.bytes
          FROM (SELECT j.ctid, j.version, octet_length(j.payload) AS bytes FROM timewheel.jobs j
                WHERE j.queue = q.queue AND j.ready_at <= moment
                ORDER BY j.ready_at LIMIT wanted FOR UPDATE SKIP LOCKED) l
    ) r(ctid, version, bytes_before);
    reaped := coalesce(cardinality(lost), 0);
    IF reaped > 0 THEN
        PERFORM timewheel.reap(q, j) FROM timewheel.jobs j WHERE j.ctid = ANY (lost);
    END IF;
END $$;

-- Gives back the claims of requests whose replies the relay never had, and so no worker did.
CREATE FUNCTION timewheel.disown(q timewheel.queues, unheard jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    moment timestamptz := clock_timestamp();
    job timewheel.jobs;
BEGIN
    FOR job IN
        SELECT * FROM timewheel.jobs j
        WHERE j.queue = q.queue AND j.ready_at <= moment + timewheel.term(q)
          AND j.ready_at > moment - timewheel.span((unheard->'ago_ns')::bigint)
          AND j.version BETWEEN (unheard->'first')::bigint AND (unheard->'last')::bigint
        FOR UPDATE SKIP LOCKED
    LOOP
        job.ready_at := job.fell_due;
        PERFORM timewheel.release(job);
    END LOOP;
END $$;

-- When the rate next lets more through; NULL if no delivery counts against it.
CREATE FUNCTION timewheel.end_of_oldest_burst(q timewheel.queues, moment timestamptz)
RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT min(b.last_at) + timewheel.span(q.rate_ns) FROM timewheel.bursts b
    WHERE b.queue = q.queue AND b.last_at > moment - timewheel.span(q.rate_ns) AND q.rate > 0
$$;

-- How many more the throttles let all hosts claim. A claim that waits counts as a delivery until
-- its host says what became of it, or could no longer have made one within the rate's length.
CREATE FUNCTION timewheel.allowance(q timewheel.queues, moment timestamptz) RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT greatest(0, least(
        2147483647,
        nullif(q.max_running, 0) - coalesce(sum(h.waiting + h.reserved + h.running)
                                            FILTER (WHERE h.until > moment), 0),
        nullif(q.rate, 0) - coalesce(sum(h.waiting + h.reserved), 0) -
        (SELECT coalesce(sum(b.count), 0) FROM timewheel.bursts b
         WHERE b.queue = q.queue AND b.last_at > moment - timewheel.span(q.rate_ns))))
    FROM timewheel.hosts h WHERE h.queue = q.queue AND h.until > moment - timewheel.span(q.rate_ns)
$$;

CREATE FUNCTION timewheel.count_deliveries(q timewheel.queues, deliveries bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    moment timestamptz := clock_timestamp();
BEGIN
    DELETE FROM timewheel.bursts b
    WHERE b.queue = q.queue AND b.last_at <= moment - timewheel.span(q.rate_ns);
    INSERT INTO timewheel.bursts AS b
    VALUES (q.queue, timewheel.nanoseconds(moment) / greatest(q.rate_ns / 62, 1), moment,
            deliveries)
    ON CONFLICT (queue, slot) DO UPDATE
    SET last_at = greatest(b.last_at, moment), count = b.count + deliveries;
END $$;
