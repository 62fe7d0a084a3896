-- SPDX-License-Identifier: MIT
-- Requests, for applications and for relays alike. The inner functions return NULL or a fault:
-- exists, missing, busy, repeats; or claimed, if a host has been asked to give the job back.

-- As TIMEWHEEL_STATE_*: 1 is pending, 2 due, 3 leased and 4 dead.
CREATE FUNCTION timewheel.state_of(job timewheel.jobs, moment timestamptz) RETURNS integer
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN job.ready_at IS NULL THEN 4
                WHEN job.replaced THEN 1
                WHEN job.ready_at <= moment THEN 2
                WHEN job.version IS NULL THEN 1
                WHEN job.counted THEN 3 ELSE 2 END
$$;

CREATE FUNCTION timewheel.is_claimed(job timewheel.jobs) RETURNS boolean
LANGUAGE sql AS 'SELECT job.version IS NOT NULL AND job.ready_at > clock_timestamp()';

CREATE FUNCTION timewheel.repeats(job timewheel.jobs) RETURNS boolean
LANGUAGE sql IMMUTABLE AS 'SELECT job.period_ns IS NOT NULL OR job.cron IS NOT NULL';

-- Has the host that holds the job look at it again. One that no worker has yet is given back.
-- Any role may listen, so it gets a name that only its host can work out; see postgres/claims.c.
CREATE FUNCTION timewheel.recall(job timewheel.jobs) RETURNS text LANGUAGE sql AS $$
    SELECT pg_notify(timewheel.channel(job.queue), 'recall ' || left(encode(
        sha256(convert_to(job.version || ' ' || job.key, 'UTF8')), 'hex'), 16));
    SELECT 'claimed'
$$;

-- Success must mean that the job is never delivered as it was.
CREATE FUNCTION timewheel.check_untouched(job timewheel.jobs) RETURNS text LANGUAGE sql AS $$
    SELECT CASE WHEN job.replaced THEN NULL
                WHEN job.ready_at IS NULL OR job.attempts > 0 OR job.occurrences IS NOT NULL
                THEN 'busy'
                WHEN job.version IS NOT NULL THEN timewheel.recall(job) END
$$;

-- A transaction's first job gets a note. The others of that queue share one, at the commit.
CREATE FUNCTION timewheel.count_new_job(of_queue text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    uncounted bigint := nullif(current_setting('timewheel.uncounted', true), '');
BEGIN
    IF current_setting('timewheel.counting', true) IS DISTINCT FROM of_queue THEN
        INSERT INTO timewheel.notes (queue, jobs, sets) VALUES (of_queue, 1, 1);
        IF uncounted IS NULL THEN
            PERFORM set_config('timewheel.counting', of_queue, true);
        END IF;
        RETURN;
    END IF;
    PERFORM set_config('timewheel.uncounted', (coalesce(uncounted, 0) + 1)::text, true);
    IF uncounted IS NULL THEN
        INSERT INTO timewheel.notes (queue, is_open) VALUES (of_queue, true);
    END IF;
END $$;

CREATE FUNCTION timewheel.close_count() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    uncounted bigint := nullif(current_setting('timewheel.uncounted', true), '');
BEGIN
    IF uncounted IS NOT NULL THEN
        INSERT INTO timewheel.notes (queue, jobs, sets) VALUES (NEW.queue, uncounted, uncounted);
        PERFORM set_config('timewheel.uncounted', '', true);
    END IF;
    RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER close_count AFTER INSERT ON timewheel.notes
DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.is_open)
EXECUTE FUNCTION timewheel.close_count();

-- Sets a job. "demand" is new, existing or NULL. With "keeps_phase", a job that has the same period
-- or rule only gets the data and the payload. Of "job" it takes no column of a claim.
CREATE FUNCTION timewheel.put(job timewheel.jobs, demand text, keeps_phase boolean) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    old timewheel.jobs;
    held boolean;
    fault text;
BEGIN
    LOOP
        IF demand IS DISTINCT FROM 'existing' THEN
            INSERT INTO timewheel.jobs (queue, key, due_at, ready_at, payload, data, period_ns,
                                        cron, zone, unplanned, attempts, occurrences, resume_at,
                                        error, died_at)
            VALUES (job.queue, job.key, job.due_at, job.ready_at, job.payload, job.data,
                    job.period_ns, job.cron, job.zone, job.unplanned IS TRUE,
                    coalesce(job.attempts, 0), job.occurrences, job.resume_at, job.error,
                    job.died_at)
            ON CONFLICT ON CONSTRAINT jobs_pkey DO NOTHING;
            IF FOUND AND job.ready_at IS NULL THEN
                INSERT INTO timewheel.notes (queue, jobs, dead, sets) VALUES (job.queue, 1, 1, 1);
                RETURN NULL;
            ELSIF FOUND THEN
                PERFORM timewheel.count_new_job(job.queue);
                RETURN NULL;
            ELSIF demand = 'new' THEN
                RETURN 'exists';
            END IF;
        END IF;
        SELECT * INTO old FROM timewheel.jobs j
        WHERE j.queue = job.queue AND j.key = job.key FOR UPDATE;
        EXIT WHEN FOUND;
        IF demand = 'existing' THEN
            RETURN 'missing';
        END IF;
    END LOOP;
    IF demand = 'existing' THEN
        fault := timewheel.check_untouched(old);
        IF fault IS NOT NULL THEN
            RETURN fault;
        END IF;
    END IF;

    INSERT INTO timewheel.notes (queue, sets, replaced, dead)
    VALUES (job.queue, 1, 1, (job.ready_at IS NULL)::integer - (old.ready_at IS NULL)::integer);
    IF keeps_phase AND old.ready_at IS NOT NULL AND
       (old.period_ns, old.cron, old.zone) IS NOT DISTINCT FROM (job.period_ns, job.cron, job.zone)
    THEN
        UPDATE timewheel.jobs j SET payload = job.payload, data = job.data
        WHERE j.queue = job.queue AND j.key = job.key
          AND (j.payload, j.data) IS DISTINCT FROM (job.payload, job.data);
        RETURN NULL;
    END IF;

    held := timewheel.is_claimed(old) AND job.ready_at IS NOT NULL;
    UPDATE timewheel.jobs j
    SET due_at = job.due_at, payload = job.payload, data = job.data, period_ns = job.period_ns,
        cron = job.cron, zone = job.zone, unplanned = job.unplanned IS TRUE,
        attempts = coalesce(job.attempts, 0), occurrences = job.occurrences, next_at = NULL,
        resume_at = job.resume_at, error = job.error, died_at = job.died_at, spared = false,
        host = NULL, replaced = held,
        version = CASE WHEN held THEN j.version END,
        ready_at = CASE WHEN held THEN j.ready_at ELSE job.ready_at END,
        fell_due = CASE WHEN held THEN job.ready_at END
    WHERE j.queue = job.queue AND j.key = job.key;
    IF timewheel.is_claimed(old) THEN
        PERFORM timewheel.recall(old);
    END IF;
    RETURN NULL;
END $$;

-- It takes one key, since for an array a plan from when the table was small reads the whole queue.
CREATE FUNCTION timewheel.remove(of_queue text, of_key text, states integer) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    job timewheel.jobs;
BEGIN
    DELETE FROM timewheel.jobs j
    WHERE j.queue = of_queue COLLATE "C" AND j.key = of_key COLLATE "C"
      AND (states = 0 OR states >> timewheel.state_of(j, clock_timestamp()) & 1 = 1)
    RETURNING * INTO job;
    IF NOT FOUND THEN
        RETURN false;
    ELSIF timewheel.is_claimed(job) THEN
        PERFORM timewheel.recall(job);
    END IF;
    INSERT INTO timewheel.notes (queue, jobs, dead, outcome, at, key, attempt)
    VALUES (of_queue, -1, -(job.ready_at IS NULL)::integer, 'cancelled', clock_timestamp(), of_key,
            job.attempts);
    RETURN true;
END $$;

-- "due" is NULL to run it now.
CREATE FUNCTION timewheel.move(job timewheel.jobs, due timestamptz) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    moment timestamptz := clock_timestamp();
    state integer := timewheel.state_of(job, moment);
    -- While it is held back, this is where its ready_at waits.
    ready timestamptz := CASE WHEN job.replaced THEN job.fell_due ELSE job.ready_at END;
BEGIN
    IF due IS NOT NULL AND timewheel.repeats(job) THEN
        RETURN 'repeats';
    ELSIF state >= 3 THEN
        RETURN 'busy';
    ELSIF due IS NULL AND state = 2 THEN
        RETURN NULL;
    ELSIF job.version IS NOT NULL AND NOT job.replaced THEN
        RETURN timewheel.recall(job);
    END IF;
    IF NOT timewheel.repeats(job) THEN
        job.due_at := coalesce(due, least(job.due_at, moment));
    ELSIF job.occurrences IS NULL AND job.attempts = 0 AND ready > moment AND
          (job.cron IS NOT NULL OR job.due_at > moment) THEN
        job.resume_at := ready;
    END IF;
    ready := coalesce(due, least(ready, moment));
    UPDATE timewheel.jobs j
    SET due_at = job.due_at, resume_at = job.resume_at,
        ready_at = CASE WHEN j.replaced THEN j.ready_at ELSE ready END,
        fell_due = CASE WHEN j.replaced THEN ready END
    WHERE j.queue = job.queue AND j.key = job.key;
    RETURN NULL;
END $$;

-- For applications

CREATE FUNCTION timewheel.new_job(queue text, key text, due_at timestamptz, payload bytea)
RETURNS timewheel.jobs LANGUAGE plpgsql AS $$
DECLARE
    job timewheel.jobs;
BEGIN
    PERFORM timewheel.check_name('queue''s name', queue), timewheel.check_name('key', key);
    IF due_at IS NULL OR NOT isfinite(due_at) THEN
        RAISE invalid_parameter_value USING MESSAGE = 'due_at must be a finite time';
    ELSIF payload IS NULL OR octet_length(payload) > 65536 THEN
        RAISE invalid_parameter_value USING MESSAGE =
            'a payload has 0 to 65536 bytes, and is not NULL';
    END IF;
    job.queue := queue;
    job.key := key;
    job.due_at := due_at;
    job.ready_at := due_at;
    job.payload := payload;
    RETURN job;
END $$;

CREATE OR REPLACE FUNCTION timewheel.set(queue text, key text, due_at timestamptz,
                                         payload bytea DEFAULT '')
RETURNS void LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
DECLARE
    fault text;
BEGIN
    fault := timewheel.put(timewheel.new_job(queue, key, due_at, payload), NULL, false);
END $$;

-- With no first_at it is first due in one period, and setting that period again keeps the phase.
CREATE FUNCTION timewheel.set_every(queue text, key text, period interval, payload bytea DEFAULT '',
                                    first_at timestamptz DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
DECLARE
    job timewheel.jobs;
BEGIN
    IF period IS NULL OR extract(year FROM period) <> 0 OR extract(month FROM period) <> 0 OR
       period <= interval '0' OR period > interval '36525 days' THEN
        RAISE invalid_parameter_value USING MESSAGE =
            'a period is above 0 and up to 36525 days; for months use timewheel.set_cron';
    END IF;
    job := timewheel.new_job(queue, key, coalesce(first_at, clock_timestamp() +
                             extract(epoch FROM period) * interval '1 second'), payload);
    job.period_ns := extract(epoch FROM period) * 1000000000;
    PERFORM timewheel.put(job, NULL, first_at IS NULL);
END $$;

CREATE FUNCTION timewheel.set_every(queue text, key text, period interval, payload text,
                                    first_at timestamptz DEFAULT NULL)
RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$ SELECT timewheel.set_every(queue, key, period, convert_to(payload, 'UTF8'), first_at) $$;

-- Only a relay can read a rule. If that fails, the job is dead, and its error says why.
CREATE FUNCTION timewheel.set_cron(queue text, key text, rule text, zone text,
                                   payload bytea DEFAULT '')
RETURNS void LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
DECLARE
    job timewheel.jobs := timewheel.new_job(queue, key, clock_timestamp(), payload);
BEGIN
    job.cron := btrim(regexp_replace(rule, '\s+', ' ', 'g'));
    job.zone := zone;
    job.unplanned := true;
    IF job.cron IS NULL OR job.cron !~ '^(@[[:alpha:]]+|\S+( \S+){4,6})$' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a rule has five fields, as in ''0 9 * * *''';
    ELSIF zone IS NULL OR zone = '' OR octet_length(job.cron || zone) > 254 THEN
        RAISE invalid_parameter_value USING MESSAGE =
            'a rule needs a zone such as ''Europe/Berlin'', and the two have 254 bytes at most';
    END IF;
    PERFORM job.due_at AT TIME ZONE zone, timewheel.put(job, NULL, true);
END $$;

CREATE FUNCTION timewheel.set_cron(queue text, key text, rule text, zone text, payload text)
RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$ SELECT timewheel.set_cron(queue, key, rule, zone, convert_to(payload, 'UTF8')) $$;

CREATE OR REPLACE FUNCTION timewheel.cancel(queue text, key text) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN timewheel.remove(queue, key, 0);
END $$;

CREATE OR REPLACE FUNCTION timewheel.revive(queue text, key text) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
BEGIN
    UPDATE timewheel.jobs j
    SET ready_at = greatest(j.due_at, clock_timestamp()), attempts = 0, occurrences = NULL,
        next_at = NULL, spared = false, host = NULL, died_at = NULL
    WHERE j.queue = revive.queue COLLATE "C" AND j.key = revive.key COLLATE "C"
      AND j.ready_at IS NULL;
    IF FOUND THEN
        INSERT INTO timewheel.notes (queue, dead) VALUES (revive.queue, -1);
    END IF;
    RETURN FOUND;
END $$;
