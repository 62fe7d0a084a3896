-- SPDX-License-Identifier: MIT
-- What a relay asks for the users of its wheel. postgres/requests.c and queries.c make the JSON.

-- A row of a relay's reply. The kinds are in postgres/exchange.h.
CREATE TYPE timewheel.reply AS (kind "char", number bigint, due_at timestamptz,
                                ready_at timestamptz, key text, payload bytea, more text);

-- Looks through up to 20,000 keys after "after", for up to "most" of the selection. "last" is
-- where to go on, or NULL at the end.
CREATE FUNCTION timewheel.select_keys(of_queue text, question jsonb, most bigint,
                                      OUT keys text[], OUT last text)
LANGUAGE plpgsql AS $$
DECLARE
    prefix text COLLATE "C" := question->>'prefix';
    after text COLLATE "C" := question->>'after';
    states integer := question->'states';
    moment timestamptz := clock_timestamp();
    candidates refcursor;
    state integer;
    budget integer := 20000;
BEGIN
    keys := '{}';
    IF states = 1 << 4 THEN
        OPEN candidates FOR SELECT j.key, 4 FROM timewheel.jobs j
        WHERE j.queue = of_queue AND j.key >= greatest(prefix, after) AND j.key <> after
          AND j.ready_at IS NULL ORDER BY j.key;
    ELSE
        OPEN candidates FOR SELECT j.key, timewheel.state_of(j, moment) FROM timewheel.jobs j
        WHERE j.queue = of_queue AND j.key >= greatest(prefix, after) AND j.key <> after
        ORDER BY j.key;
    END IF;
    WHILE budget > 0 AND cardinality(keys) < most LOOP
        FETCH candidates INTO last, state;
        IF NOT FOUND OR NOT starts_with(last, prefix) THEN
            last := NULL;
            EXIT;
        ELSIF states = 0 OR states >> state & 1 = 1 THEN
            keys := keys || last;
        END IF;
        budget := budget - 1;
    END LOOP;
    CLOSE candidates;
END $$;

CREATE FUNCTION timewheel.announce_settings(of_queue text) RETURNS void LANGUAGE sql AS $$
    UPDATE timewheel.queues q SET revision = q.revision + 1 WHERE q.queue = of_queue;
    SELECT pg_notify(timewheel.channel(of_queue), 'settings')
$$;

CREATE FUNCTION timewheel.job_in(of_queue text, request jsonb, due timestamptz)
RETURNS timewheel.jobs LANGUAGE plpgsql AS $$
DECLARE
    job timewheel.jobs := jsonb_populate_record(NULL::timewheel.jobs, request->'job');
BEGIN
    job.queue := of_queue;
    job.key := request->>'key';
    job.payload := decode(request->>'payload', 'base64');
    job.due_at := due;
    job.ready_at := greatest(due, timewheel.moment((request->'ready_ns')::bigint),
                             due + timewheel.span((request->'ready_after_ns')::bigint));
    IF request ? 'is_dead' THEN
        job.ready_at := NULL;
        job.died_at := clock_timestamp();
    ELSIF request ? 'is_extra' THEN
        job.resume_at := due;
        job.ready_at := clock_timestamp();
    END IF;
    RETURN job;
END $$;

-- Returns NULL or a fault.
CREATE FUNCTION timewheel.obey(of_queue text, request jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    verb text := request->>'verb';
    demand text := request->>'demand';
    due timestamptz := coalesce(timewheel.moment((request->'time_ns')::bigint),
                                clock_timestamp() + timewheel.span((request->'delay_ns')::bigint));
    job timewheel.jobs;
    fault text;
BEGIN
    IF verb = 'set' THEN
        RETURN timewheel.put(timewheel.job_in(of_queue, request, due), demand,
                             request ? 'keeps_phase');
    ELSIF verb IN ('pause', 'resume') THEN
        UPDATE timewheel.queues q SET paused = verb = 'pause' WHERE q.queue = of_queue;
        PERFORM timewheel.announce_settings(of_queue);
        RETURN NULL;
    END IF;
    SELECT * INTO job FROM timewheel.jobs j
    WHERE j.queue = of_queue AND j.key = request->>'key' FOR UPDATE;
    IF NOT FOUND OR (verb = 'revive' AND NOT timewheel.revive(of_queue, job.key)) THEN
        RETURN CASE WHEN demand = 'existing' THEN 'missing' END;
    ELSIF verb = 'cancel' THEN
        fault := CASE WHEN demand = 'existing' THEN timewheel.check_untouched(job) END;
        PERFORM timewheel.remove(of_queue, request->>'key', 0) WHERE fault IS NULL;
    ELSIF verb IN ('move', 'run now') THEN
        fault := timewheel.move(job, due);
    END IF;
    RETURN fault;
END $$;

-- The relay has checked the new settings beside the revision that it knows.
CREATE FUNCTION timewheel.tune(of_queue text, question jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    old timewheel.queues;
    new timewheel.queues;
BEGIN
    SELECT * INTO old FROM timewheel.queues q WHERE q.queue = of_queue FOR UPDATE;
    IF old.revision <> (question->'revision')::bigint THEN
        RETURN 'outdated';
    END IF;
    new := jsonb_populate_record(old, question->'settings');
    UPDATE timewheel.queues q
    SET (lease_ns, attempts, backoff_ns, backoff_max_ns, max_running, rate, rate_ns, history_ns,
         history_rows) =
        (new.lease_ns, new.attempts, new.backoff_ns, new.backoff_max_ns, new.max_running, new.rate,
         new.rate_ns, new.history_ns, new.history_rows)
    WHERE q.queue = of_queue;
    IF timewheel.has_history(new) AND NOT timewheel.has_history(old) AND
       old.delivered + old.cancelled > 0 THEN
        INSERT INTO timewheel.notes (queue, outcome, at, key)
        VALUES (of_queue, 'gap', clock_timestamp(), '');
    END IF;
    PERFORM timewheel.announce_settings(of_queue);
    RETURN NULL;
END $$;

-- A question that changes the queue. If a row is locked, nothing is done; the relay asks again.
CREATE FUNCTION timewheel.change(of_queue text, question jsonb) RETURNS jsonb
LANGUAGE plpgsql SET lock_timeout = '20ms' AS $$
DECLARE
    request jsonb;
    selected record;
    count bigint := 0;
    fault text;
BEGIN
    CASE question->>'kind'
    WHEN 'tune' THEN
        fault := timewheel.tune(of_queue, question);
    WHEN 'cancel' THEN
        selected := timewheel.select_keys(of_queue, question, 2000);
        SELECT count(*) INTO count FROM unnest(selected.keys) key
        WHERE timewheel.remove(of_queue, key, (question->'states')::integer);
        RETURN jsonb_build_object('count', count, 'last', selected.last);
    WHEN 'requests' THEN
        FOR request IN SELECT jsonb_array_elements(question->'requests') LOOP
            fault := timewheel.obey(of_queue, request);
            EXIT WHEN fault IS NOT NULL;
            count := count + 1;
        END LOOP;
    END CASE;
    RETURN jsonb_build_object('count', count, 'fault', fault);
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    RETURN jsonb_build_object('count', 0, 'fault', 'locked');
END $$;

-- What most jobs do not have; NULL if this one has none of it.
CREATE FUNCTION timewheel.details(job timewheel.jobs) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN job.data IS NOT NULL OR job.occurrences IS NOT NULL OR timewheel.repeats(job)
           THEN jsonb_build_object(
               'data', job.data, 'period_ns', job.period_ns, 'cron', job.cron, 'zone', job.zone,
               'unplanned', job.unplanned, 'occurrences', job.occurrences,
               'next_ns', timewheel.nanoseconds(job.next_at), 'is_extra', job.resume_at IS NOT NULL)
           END
$$;

-- In the order given, up to the first that passes 128 KiB.
CREATE FUNCTION timewheel.show_jobs(of_queue text, place bigint, keys text[], with_payloads boolean)
RETURNS SETOF timewheel.reply LANGUAGE plpgsql AS $$
DECLARE
    moment timestamptz := clock_timestamp();
    bytes bigint := 0;
    wanted text;
    job timewheel.jobs;
BEGIN
    FOREACH wanted IN ARRAY keys LOOP
        SELECT * INTO job FROM timewheel.jobs j WHERE j.queue = of_queue AND j.key = wanted;
        CONTINUE WHEN NOT FOUND;
        RETURN NEXT ('r'::"char", place, job.due_at,
                     coalesce(CASE WHEN job.replaced OR
                                        (job.version IS NOT NULL AND NOT job.counted)
                                   THEN job.fell_due ELSE job.ready_at END,
                              job.died_at, job.due_at),
                     job.key, CASE WHEN with_payloads THEN substr(job.payload, 1, 65536) END,
                     (coalesce(timewheel.details(job), '{}') || jsonb_build_object(
                         'state', timewheel.state_of(job, moment), 'attempts', job.attempts,
                         'error', job.error, 'payload_size', octet_length(job.payload)))::text
                    )::timewheel.reply;
        bytes := bytes + CASE WHEN with_payloads THEN octet_length(job.payload) ELSE 0 END;
        EXIT WHEN bytes > 131072;
    END LOOP;
END $$;

-- Looks through up to 50,000 rows, or all of one key. The last row says where to go on.
CREATE FUNCTION timewheel.show_history(q timewheel.queues, place bigint, question jsonb)
RETURNS SETOF timewheel.reply LANGUAGE plpgsql AS $$
DECLARE
    wanted text COLLATE "C" := question->>'key';
    most bigint := question->'most';
    backwards boolean := question->'backwards';
    since timestamptz := greatest(timewheel.moment((question->'since_ns')::bigint),
                                  now() - timewheel.span(q.history_ns));
    cursor bigint := question->'cursor';
    low bigint := timewheel.history_floor(q) + 1;
    high bigint := q.history_last;
    -- What the reader had yet to see is gone, or its cursor is from another database.
    is_behind boolean := NOT backwards AND (cursor > high OR cursor BETWEEN 1 AND low - 2);
    reach bigint := CASE WHEN wanted IS NULL THEN 50000 ELSE high END;
    direction text := CASE WHEN backwards THEN 'DESC' ELSE 'ASC' END;
    has_more boolean;
BEGIN
    cursor := CASE WHEN cursor <= high THEN cursor ELSE 0 END;
    IF backwards THEN
        high := coalesce(nullif(cursor, 0) - 1, high);
        has_more := high - reach >= low;
        low := greatest(low, high - reach + 1);
    ELSE
        low := greatest(low, cursor + 1);
        has_more := low + reach <= high;
        high := least(high, low + reach - 1);
    END IF;
    IF is_behind THEN
        RETURN NEXT ('h'::"char", place, clock_timestamp(), NULL, '', NULL,
                     jsonb_build_object('number', low - 1, 'outcome', 'gap')::text
                    )::timewheel.reply;
    END IF;
    RETURN QUERY EXECUTE format(
        'SELECT ''h''::"char", $1, f.at, NULL::timestamptz, f.key COLLATE "default", NULL::bytea,
                (to_jsonb(f) - ''{queue,key,at}''::text[])::text
         FROM (%s) f ORDER BY f.number %s LIMIT $7',
        (SELECT string_agg(format(
             '(SELECT * FROM timewheel.fates WHERE queue = $2 AND number BETWEEN $3 AND $4 '
             'AND at >= $5 %s ORDER BY number %s LIMIT $7)', c.condition, direction), ' UNION ALL ')
         FROM unnest(CASE WHEN wanted IS NULL THEN ARRAY['']
                          ELSE ARRAY['AND key = $6', 'AND key = '''''] END) c(condition)),
        direction)
    USING place, q.queue, low, high, since, wanted, most;
    RETURN NEXT ('a'::"char", place, NULL, NULL, NULL, NULL, jsonb_build_object(
        'has_more', has_more,
        'cursor', CASE WHEN low > high THEN greatest(cursor, CASE WHEN is_behind THEN low - 1 END)
                       WHEN backwards THEN low ELSE high END)::text)::timewheel.reply;
END $$;

-- A question that only looks. Its last row is of the kind "a".
CREATE FUNCTION timewheel.look(q timewheel.queues, place bigint, question jsonb)
RETURNS SETOF timewheel.reply LANGUAGE plpgsql AS $$
DECLARE
    keys text[] := ARRAY[question->>'key'];
    last text;
BEGIN
    IF question->>'kind' = 'history' THEN
        RETURN QUERY SELECT * FROM timewheel.show_history(q, place, question);
        RETURN;
    ELSIF question->>'kind' <> 'find' THEN
        SELECT * INTO keys, last
        FROM timewheel.select_keys(q.queue, question, (question->'most')::bigint);
    END IF;
    IF question->>'kind' <> 'count' THEN
        RETURN QUERY SELECT * FROM timewheel.show_jobs(q.queue, place, keys,
                                                       (question->'with_payloads')::boolean);
    END IF;
    RETURN NEXT ('a'::"char", place, NULL, NULL, NULL, NULL, jsonb_build_object(
        'count', cardinality(keys), 'last', last)::text)::timewheel.reply;
END $$;
