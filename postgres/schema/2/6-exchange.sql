-- SPDX-License-Identifier: MIT
-- A relay's one function. A round has two steps, each a transaction; postgres/exchange.c has both.

-- The first step. It ends under the queue's lock, and so has only one small row of output. The
-- second follows at once, and its commit is the one that waits for the disk and the standby.
CREATE FUNCTION timewheel.settle_step(of_queue text, relay jsonb, keys text[], versions bigint[],
                                      attempts bigint[], lates bigint[], rans bigint[])
RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    wheel bigint := relay->'wheel';
    q timewheel.queues;
    done bigint[] := '{}';
    unapplied jsonb := '{}';
    answers jsonb := '[]';
    wanted bigint := 0;
    moment timestamptz;
    is_behind boolean := false;
    trimmed_from bigint;
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    SELECT * INTO q FROM timewheel.queues t WHERE t.queue = of_queue;
    IF NOT FOUND THEN
        INSERT INTO timewheel.queues (queue, lease_ns, attempts, backoff_ns, backoff_max_ns,
                                      max_running, rate, rate_ns, history_ns, history_rows)
        SELECT of_queue, s.lease_ns, s.attempts, s.backoff_ns, s.backoff_max_ns, s.max_running,
               s.rate, s.rate_ns, s.history_ns, s.history_rows
        FROM jsonb_populate_record(NULL::timewheel.queues, relay->'settings') s
        ON CONFLICT (queue) DO NOTHING;
        SELECT * INTO q FROM timewheel.queues t WHERE t.queue = of_queue;
    END IF;
    -- This comes first, since what the step itself changes is counted only at its end.
    IF relay ? 'tidies' AND NOT timewheel.has_many_notes(of_queue) THEN
        PERFORM timewheel.recount_if_small(of_queue);
    END IF;
    IF relay ? 'unheard' THEN
        PERFORM timewheel.disown(q, relay->'unheard');
    END IF;

    IF cardinality(keys) > 0 THEN
        done := timewheel.complete(of_queue, keys, versions);
    END IF;
    -- The places of the arrays' verdicts come after those of the others.
    IF cardinality(done) < cardinality(keys) OR relay ? 'verdicts' THEN
        SELECT jsonb_object_agg(r.why, r.places) INTO unapplied
        FROM (SELECT a.why, jsonb_agg(a.place) AS places
              FROM (SELECT timewheel.apply(q, wheel, v.verdict) AS why, v.place
                    FROM (SELECT * FROM jsonb_array_elements(relay->'verdicts')
                                        WITH ORDINALITY AS t(verdict, place)
                          UNION ALL
                          SELECT jsonb_build_object('verb', 'complete', 'key', keys[n],
                                                    'version', versions[n], 'attempts', attempts[n],
                                                    'late_ns', lates[n], 'ran_ns', rans[n]),
                                 n + coalesce(jsonb_array_length(relay->'verdicts'), 0)
                          FROM generate_subscripts(keys, 1) n WHERE n <> ALL (done)) v
                    OFFSET 0) a
              WHERE a.why IS NOT NULL GROUP BY a.why) r;
    END IF;
    IF relay ? 'changes' THEN
        SELECT jsonb_agg(timewheel.change(of_queue, c)) INTO answers
        FROM jsonb_array_elements(relay->'changes') c;
    END IF;

    SELECT * INTO q FROM timewheel.queues t WHERE t.queue = of_queue FOR UPDATE;
    moment := clock_timestamp();
    IF relay ? 'tidies' THEN
        -- A restore of only the data brings history, but leaves a queue's row that was there.
        SELECT greatest(q.history_last, max(f.number)) INTO q.history_last FROM timewheel.fates f
        WHERE f.queue = of_queue;
        DELETE FROM timewheel.hosts h WHERE h.ctid = ANY (ARRAY(
            SELECT o.ctid FROM timewheel.hosts o WHERE o.queue = of_queue
               AND (o.until < moment - timewheel.span(q.rate_ns) OR
                    o.session = (relay->'old_session')::bigint)
            FOR UPDATE SKIP LOCKED));
    END IF;
    IF EXISTS (SELECT FROM timewheel.notes n WHERE n.queue = of_queue) THEN
        is_behind := timewheel.has_many_notes(of_queue);
        q := timewheel.fold_notes(q);
    END IF;
    IF cardinality(done) > 0 AND timewheel.has_history(q) THEN
        INSERT INTO timewheel.fates (queue, number, at, key, outcome, attempt, late_ns, ran_ns)
        SELECT of_queue, q.history_last + row_number() OVER (), moment, d.key, 'done', d.attempt,
               d.late, d.ran
        FROM unnest(keys, attempts, lates, rans)
             WITH ORDINALITY AS d(key, attempt, late, ran, place)
        WHERE cardinality(done) = cardinality(keys) OR d.place = ANY (done);
        q.history_last := q.history_last + cardinality(done);
    END IF;
    IF relay ? 'tidies' OR relay @> '{"changes": [{"kind": "tune"}]}' OR
       timewheel.history_floor(q) > q.history_first + 1000 THEN
        trimmed_from := q.history_first;
        q.history_first := timewheel.trim_history(q);
        is_behind := is_behind OR q.history_first - trimmed_from >= 20000;
    END IF;
    UPDATE timewheel.queues t
    SET (history_first, history_last, dead, sets, replaced, cancelled, retried, abandoned) =
        (q.history_first, q.history_last, q.dead, q.sets, q.replaced, q.cancelled, q.retried,
         q.abandoned),
        jobs = q.jobs - cardinality(done), acked = q.acked + cardinality(done),
        delivered = q.delivered + (relay->'delivered')::bigint,
        redelivered = q.redelivered + (relay->'redelivered')::bigint,
        -- The sum starts again when it is full, as it soon is of deadlines from 1970.
        lateness = ARRAY(SELECT (coalesce(q.lateness[l.n], 0) + l.more::numeric) % 9e18
                         FROM jsonb_array_elements(relay->'lateness') WITH ORDINALITY AS l(more, n))
    WHERE t.queue = of_queue;

    INSERT INTO timewheel.hosts
    VALUES (of_queue, (relay->'session')::bigint, moment + timewheel.term(q),
            (relay->'waiting')::bigint, (relay->'running')::bigint, 0,
            timewheel.moment((relay->'waiting_since_ns')::bigint),
            moment - timewheel.span((relay->'running_for_ns')::bigint))
    ON CONFLICT (queue, session) DO UPDATE
    SET (until, waiting, running, reserved, waiting_since, running_since) =
        (excluded.until, excluded.waiting, excluded.running, 0, excluded.waiting_since,
         excluded.running_since);
    IF q.rate > 0 AND (relay->'against_rate')::bigint > 0 THEN
        PERFORM timewheel.count_deliveries(q, (relay->'against_rate')::bigint);
    END IF;
    IF (q.rate > 0 OR q.max_running > 0) AND NOT q.paused THEN
        wanted := least((relay->'wanted')::bigint, timewheel.allowance(q, moment));
        UPDATE timewheel.hosts h
        SET reserved = (SELECT count(*) FROM (SELECT FROM timewheel.jobs j
                                              WHERE j.queue = of_queue AND j.ready_at <= moment
                                              ORDER BY j.ready_at LIMIT wanted) r)
        WHERE h.queue = of_queue AND h.session = (relay->'session')::bigint AND wanted > 0;
    END IF;
    RETURN jsonb_build_object('unapplied', unapplied, 'answers', answers, 'is_behind', is_behind);
END $$;

-- The second step. It takes no lock that another host would wait for.
CREATE FUNCTION timewheel.claim_step(of_queue text, relay jsonb) RETURNS SETOF timewheel.reply
LANGUAGE plpgsql AS $$
DECLARE
    me bigint := relay->'session';
    new_version bigint := relay->'version';
    wheel bigint := relay->'wheel';
    after_change bigint := relay->'change';
    by_host text := relay->>'host';
    wanted bigint := relay->'wanted';
    moment timestamptz := clock_timestamp();
    q timewheel.queues;
    claimable tid[];
    reaped integer := 0;
    oldest timestamptz;
    claim_end timestamptz;
    next_at timestamptz;
    is_overdue boolean;
    is_throttled boolean;
BEGIN
    SELECT * INTO q FROM timewheel.queues t WHERE t.queue = of_queue;
    IF NOT FOUND THEN
        RAISE 'the queue''s settings are gone';
    END IF;
    is_throttled := q.rate > 0 OR q.max_running > 0;
    IF q.paused THEN
        wanted := 0;
    ELSIF is_throttled THEN
        SELECT least(wanted, coalesce(sum(h.reserved), 0)) INTO wanted FROM timewheel.hosts h
        WHERE h.queue = of_queue AND h.session = me;
    END IF;
    IF wanted > 0 THEN
        SELECT * INTO claimable, reaped FROM timewheel.lock_ready(q, moment, wanted);
    END IF;
    claim_end := moment + timewheel.term(q);
    IF claimable IS NOT NULL THEN
        SELECT j.ready_at INTO oldest FROM timewheel.jobs j WHERE j.ctid = claimable[1];
        -- A row that was not made by set() may be of any size. One byte too many gets it refused.
        RETURN QUERY
        UPDATE timewheel.jobs j
        SET fell_due = j.ready_at, ready_at = claim_end, version = new_version,
            counted = false, host = by_host, claimed_by = wheel, claimed_after = after_change
        WHERE j.ctid = ANY (claimable)
        RETURNING 'j'::"char", j.attempts::bigint, j.due_at, j.fell_due, j.key COLLATE "default",
                  substr(j.payload, 1, 65537), timewheel.details(j)::text;
    END IF;
    -- After a first step this must write, or its commit would not wait.
    IF claimable IS NOT NULL OR relay ? 'has_settled' THEN
        INSERT INTO timewheel.hosts AS h
        VALUES (of_queue, me, claim_end, coalesce(cardinality(claimable), 0), 0, 0, oldest)
        ON CONFLICT (queue, session) DO UPDATE
        SET until = excluded.until, waiting = h.waiting + excluded.waiting, reserved = 0,
            waiting_since = least(h.waiting_since, oldest);
    END IF;

    IF relay ? 'looks' THEN
        RETURN QUERY
        SELECT r.* FROM jsonb_array_elements(relay->'looks') WITH ORDINALITY AS l(one, n),
                        timewheel.look(q, l.n - 1, l.one) r;
    END IF;
    is_overdue := NOT q.paused AND (SELECT j.ready_at FROM timewheel.jobs j
                                    WHERE j.queue = of_queue AND j.ready_at <= moment
                                    ORDER BY j.ready_at DESC LIMIT 1) IS NOT NULL;
    -- A relay that leaves a backlog behind asks again as soon as it has room.
    IF claimable IS NULL OR NOT is_overdue THEN
        SELECT j.ready_at INTO next_at FROM timewheel.jobs j
        WHERE j.queue = of_queue AND j.ready_at > moment
          AND j.ready_at < moment + interval '1 minute'
        ORDER BY j.ready_at LIMIT 1;
    END IF;
    IF is_throttled THEN
        next_at := least(next_at, timewheel.end_of_oldest_burst(q, moment));
    END IF;
    RETURN NEXT ('s'::"char", NULL, NULL, NULL, NULL, NULL, jsonb_build_object(
        'reaped', reaped, 'next_ns', timewheel.nanoseconds(next_at), 'lease_ns', q.lease_ns,
        'overdue', is_overdue,
        'settings', CASE WHEN q.revision <> (relay->'revision')::bigint THEN to_jsonb(q) END,
        'counters', CASE WHEN relay ? 'wants_counters'
                         THEN timewheel.counters(of_queue, moment) END,
        'needs_tidying', CASE WHEN relay ? 'wants_counters' THEN timewheel.needs_tidying(q) END,
        'now_ns', timewheel.nanoseconds(clock_timestamp()))::text)::timewheel.reply;
END $$;

ALTER FUNCTION timewheel.exchange RENAME TO old_exchange;

-- Any keys are those of jobs that run once and are done, with their numbers in the other arrays.
CREATE FUNCTION timewheel.exchange(schema integer, step text, of_queue text, relay jsonb,
                                   keys text[] DEFAULT NULL, versions bigint[] DEFAULT NULL,
                                   attempts bigint[] DEFAULT NULL, lates bigint[] DEFAULT NULL,
                                   rans bigint[] DEFAULT NULL)
RETURNS SETOF timewheel.reply
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan SET jit = off SET enable_seqscan = off
SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
BEGIN
    IF schema IS DISTINCT FROM (SELECT i.version FROM timewheel.installed i) THEN
        RAISE 'the schema is no longer of version %', schema;
    ELSIF step = 'claim' THEN
        RETURN QUERY SELECT * FROM timewheel.claim_step(of_queue, relay);
    ELSE
        RETURN NEXT ('v'::"char", NULL, NULL, NULL, NULL, NULL,
                     timewheel.settle_step(of_queue, relay, keys, versions, attempts, lates,
                                           rans)::text)::timewheel.reply;
    END IF;
END $$;

-- A new function is nobody's at first. Those of version 1 stay as they were granted.
DO $$
BEGIN
    EXECUTE format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', (
        SELECT string_agg(p.oid::regprocedure::text, ', ') FROM pg_proc p
        WHERE p.pronamespace = 'timewheel'::regnamespace
          AND p.proname NOT IN ('schema_version', 'channel', 'set', 'cancel', 'revive',
                                'old_exchange')));
END $$;

-- Whoever had a right has its successor, and those of its kind.
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        WITH rights AS (
            SELECT 'EXECUTE ON FUNCTION ' || new.oid::regprocedure AS what, old.proacl AS holders
            FROM (VALUES ('old_exchange', 'exchange'), ('set', 'set_every'), ('set', 'set_cron')
                 ) t(elder, heir)
            JOIN pg_proc old ON old.proname = t.elder
            JOIN pg_proc new ON new.proname = t.heir AND new.pronamespace = old.pronamespace
            WHERE old.pronamespace = 'timewheel'::regnamespace
            UNION ALL
            SELECT 'SELECT ON timewheel.history', relacl FROM pg_class
            WHERE oid = 'timewheel.timers'::regclass
        )
        SELECT format('GRANT %s TO %s %s', r.what,
                      CASE WHEN a.grantee = 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END,
                      CASE WHEN a.is_grantable THEN 'WITH GRANT OPTION' END)
        FROM rights r, aclexplode(r.holders) a WHERE a.privilege_type IN ('EXECUTE', 'SELECT')
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;

DROP FUNCTION timewheel.old_exchange, timewheel.claim, timewheel.settle;
