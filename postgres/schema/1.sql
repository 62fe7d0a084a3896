-- SPDX-License-Identifier: MIT
-- Version 1. Once released, this file stays as it is, and 2.sql upgrades it.
--
-- A function that runs as its owner fixes its search path, with pg_temp last, and
-- names its tables in full. So no object of the caller's can stand in for ours.

CREATE SCHEMA timewheel;

CREATE TABLE timewheel.installed (version integer NOT NULL);
INSERT INTO timewheel.installed VALUES (0);

CREATE TABLE timewheel.jobs (
    due_at timestamptz NOT NULL,
    -- When it may be claimed: at due_at, after a back-off, or as a claim ends. NULL if dead.
    ready_at timestamptz,
    -- The fence. Each claim writes a new one, and whatever ends the claim clears it.
    version bigint,
    attempts integer NOT NULL DEFAULT 0,
    -- The attempt of this claim has been counted.
    counted boolean NOT NULL DEFAULT false,
    -- It has outlived one lost claim that would have been its last attempt.
    spared boolean NOT NULL DEFAULT false,
    queue text COLLATE "C" NOT NULL,
    key text COLLATE "C" NOT NULL,
    host text,
    payload bytea NOT NULL DEFAULT '',
    PRIMARY KEY (queue, key)
) WITH (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 10000);

CREATE INDEX jobs_ready ON timewheel.jobs (queue, ready_at) WHERE ready_at IS NOT NULL;

CREATE VIEW timewheel.timers AS
SELECT queue, key,
       CASE WHEN ready_at IS NULL THEN 'dead'
            WHEN version IS NOT NULL AND ready_at > statement_timestamp() THEN 'claimed'
            ELSE 'pending' END AS state,
       due_at, attempts, payload, host, ready_at
FROM timewheel.jobs;

CREATE FUNCTION timewheel.schema_version() RETURNS integer
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS 'SELECT version FROM timewheel.installed';

-- For applications

CREATE FUNCTION timewheel.check_name(what text, value text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF value IS NULL OR octet_length(value) NOT BETWEEN 1 AND 255 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('a %s has 1 to 255 bytes', what);
    ELSIF value COLLATE "C" ~ E'[\\u0001-\\u001f\\u007f-\\u009f]' THEN
        RAISE invalid_parameter_value USING MESSAGE = format('a %s has no control character', what);
    END IF;
END $$;

CREATE FUNCTION timewheel.set(queue text, key text, due_at timestamptz, payload bytea DEFAULT '')
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM timewheel.check_name('queue''s name', queue), timewheel.check_name('key', key);
    IF due_at IS NULL OR NOT isfinite(due_at) THEN
        RAISE invalid_parameter_value USING MESSAGE = 'due_at must be a finite time';
    ELSIF payload IS NULL OR octet_length(payload) > 65536 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a payload has 0 to 65536 bytes, and is not NULL';
    END IF;
    INSERT INTO timewheel.jobs (queue, key, due_at, ready_at, payload)
    VALUES (queue, key, due_at, due_at, payload)
    ON CONFLICT ON CONSTRAINT jobs_pkey DO UPDATE
    SET due_at = excluded.due_at, ready_at = excluded.ready_at, payload = excluded.payload,
        version = NULL, attempts = 0, spared = false, host = NULL;
END $$;

CREATE FUNCTION timewheel.set(queue text, key text, due_at timestamptz, payload text)
RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$ SELECT timewheel.set(queue, key, due_at, convert_to(payload, 'UTF8')) $$;

CREATE FUNCTION timewheel.cancel(queue text, key text) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM timewheel.jobs j
    WHERE j.queue = cancel.queue COLLATE "C" AND j.key = cancel.key COLLATE "C";
    RETURN FOUND;
END $$;

CREATE FUNCTION timewheel.revive(queue text, key text) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    UPDATE timewheel.jobs j SET ready_at = j.due_at, attempts = 0, spared = false, host = NULL
    WHERE j.queue = revive.queue COLLATE "C" AND j.key = revive.key COLLATE "C"
      AND j.ready_at IS NULL;
    RETURN FOUND;
END $$;

-- Telling the relays

-- Microseconds since 1970, held within what a relay can count in nanoseconds.
CREATE FUNCTION timewheel.microseconds(moment timestamptz) RETURNS bigint
LANGUAGE sql STABLE
AS 'SELECT (least(greatest(extract(epoch FROM moment), 0), 8e9) * 1e6)::bigint';

CREATE FUNCTION timewheel.channel(queue text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$ SELECT 'timewheel_' || left(encode(sha256(convert_to(queue, 'UTF8')), 'hex'), 32) $$;

-- Relays look every 30 s, so they need to hear only of the next minute, and of a
-- transaction's rows only the earliest. That is judged at the commit, which may be late.
CREATE FUNCTION timewheel.announce() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    channel text;
    ready bigint;
BEGIN
    IF NEW.ready_at < clock_timestamp() + interval '1 minute' THEN
        channel := timewheel.channel(NEW.queue);
        ready := timewheel.microseconds(NEW.ready_at);
        IF current_setting('timewheel.announced_on', true) = channel THEN
            IF current_setting('timewheel.announced')::bigint <= ready THEN
                RETURN NULL;
            END IF;
        END IF;
        PERFORM pg_notify(channel, ready::text),
                set_config('timewheel.announced_on', channel, true),
                set_config('timewheel.announced', ready::text, true);
    END IF;
    RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER announce AFTER INSERT OR UPDATE ON timewheel.jobs
DEFERRABLE INITIALLY DEFERRED FOR EACH ROW
WHEN (NEW.version IS NULL AND NEW.ready_at < clock_timestamp() + interval '1 day')
EXECUTE FUNCTION timewheel.announce();

-- For relays. Neither step waits for a row that an application has locked.

-- Applies a relay's verdicts. Returns the places of those that were not applied: 'busy'
-- if the row is locked, and 'lost' if it has another version or is gone.
CREATE FUNCTION timewheel.settle(of_queue text, keys text[], versions bigint[], verbs "char"[],
                                 counts integer[], delays_us bigint[])
RETURNS TABLE (kind text, place bigint) LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY
    WITH verdict AS MATERIALIZED (
        SELECT v.*, (SELECT j.ctid FROM timewheel.jobs j
                     WHERE j.queue = of_queue AND j.key = v.key AND j.version = v.version
                     FOR UPDATE SKIP LOCKED) AS locked
        FROM unnest(keys, versions, verbs, counts, delays_us)
             WITH ORDINALITY AS v(key, version, verb, attempts, delay_us, n)
    ), completed AS (
        DELETE FROM timewheel.jobs j
        WHERE j.ctid = ANY (ARRAY(SELECT locked FROM verdict WHERE verb = 'c' AND locked IS NOT NULL))
    ), changed AS (
        -- 'h' holds a job that waits, 'w' one that a worker has; 'r' releases and 'b' buries.
        UPDATE timewheel.jobs j
        SET ready_at = CASE WHEN v.verb = 'b' THEN NULL
                            WHEN v.delay_us = 0 THEN j.due_at  -- it keeps its place in the line
                            ELSE clock_timestamp() + v.delay_us * interval '1 microsecond' END,
            version = CASE WHEN v.verb IN ('h', 'w') THEN j.version END,
            host = CASE WHEN v.verb <> 'r' THEN j.host END,
            attempts = v.attempts, counted = v.verb = 'w'
        FROM verdict v WHERE j.ctid = v.locked AND v.verb <> 'c'
    )
    SELECT CASE WHEN (SELECT j.version FROM timewheel.jobs j
                      WHERE j.queue = of_queue AND j.key = v.key) = v.version
                THEN 'busy' ELSE 'lost' END, v.n
    FROM verdict v WHERE v.locked IS NULL;
END $$;

-- Claims up to so many rows and about 2 MiB. A row out of attempts dies, and has no version.
CREATE FUNCTION timewheel.claim(of_queue text, by_host text, moment timestamptz, wanted integer,
                                first_version bigint, term_us bigint, most_attempts bigint)
RETURNS SETOF timewheel.jobs LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY
    WITH ready AS MATERIALIZED (
        SELECT j.ctid AS locked, j.ready_at, j.attempts, j.spared, octet_length(j.payload) AS bytes,
               -- A host was lost with it, and did not say whether a worker had it.
               j.version IS NOT NULL AND NOT j.counted AS in_doubt
        FROM timewheel.jobs j WHERE j.queue = of_queue AND j.ready_at <= moment
        ORDER BY j.ready_at LIMIT wanted FOR UPDATE SKIP LOCKED
    ), judged AS MATERIALIZED (
        SELECT r.locked, s.spare, m.made, most_attempts > 0 AND m.made >= most_attempts AS dies,
               row_number() OVER earlier AS n, sum(r.bytes) OVER earlier - r.bytes AS bytes_before
        FROM ready r,
             LATERAL (SELECT r.in_doubt AND NOT r.spared
                             AND r.attempts + 1::bigint = most_attempts AS spare) s,
             LATERAL (SELECT least(r.attempts::bigint + (r.in_doubt AND NOT s.spare)::integer,
                                   2147483647) AS made) m
        WINDOW earlier AS (ORDER BY r.ready_at ROWS UNBOUNDED PRECEDING)
    )
    UPDATE timewheel.jobs j
    SET ready_at = CASE WHEN NOT c.dies THEN moment + term_us * interval '1 microsecond' END,
        version = CASE WHEN NOT c.dies THEN first_version + c.n - 1 END,
        host = CASE WHEN c.dies THEN j.host ELSE by_host END,
        attempts = c.made, counted = false, spared = j.spared OR c.spare
    FROM judged c WHERE j.ctid = c.locked AND c.bytes_before < 2097152
    RETURNING j.*;
END $$;

-- A relay's one statement. Besides what settle() gives, the kinds of row and their numbers are:
--   job, dead  a claimed row, or one that died instead: its version
--   overdue    rows that are ready were left
--   next       when the next row is ready, if that is within a minute
--   now        the time
-- A queue's size swings faster than its statistics follow, so the plans are pinned.
CREATE FUNCTION timewheel.exchange(schema integer, of_queue text, by_host text, wanted integer,
                                   first_version bigint, term_us bigint, most_attempts bigint,
                                   keys text[], versions bigint[], verbs "char"[],
                                   counts integer[], delays_us bigint[])
RETURNS TABLE (kind text, number bigint, attempts bigint, due_us bigint, key text, payload bytea)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan SET jit = off SET enable_seqscan = off
SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
DECLARE
    moment timestamptz;
BEGIN
    IF schema IS DISTINCT FROM (SELECT i.version FROM timewheel.installed i) THEN
        RAISE 'the schema is no longer of version %', schema;
    END IF;
    IF cardinality(keys) > 0 THEN
        RETURN QUERY SELECT s.kind, s.place, 0::bigint, 0::bigint, '', ''::bytea
        FROM timewheel.settle(of_queue, keys, versions, verbs, counts, delays_us) s;
    END IF;
    moment := clock_timestamp();
    IF wanted > 0 THEN
        -- A row that was not made by set() may be of any size. One byte too many gets it refused.
        RETURN QUERY
        SELECT CASE WHEN c.version IS NULL THEN 'dead' ELSE 'job' END, coalesce(c.version, 0),
               c.attempts::bigint, timewheel.microseconds(c.due_at),
               c.key COLLATE "default", substr(c.payload, 1, 65537)
        FROM timewheel.claim(of_queue, by_host, moment, wanted, first_version, term_us,
                             most_attempts) c
        ORDER BY c.version;
    END IF;
    RETURN QUERY
    SELECT t.kind, timewheel.microseconds(t.at), 0::bigint, 0::bigint, '', ''::bytea
    FROM (VALUES ('overdue', (SELECT j.ready_at FROM timewheel.jobs j
                              WHERE j.queue = of_queue AND j.ready_at <= moment
                              ORDER BY j.ready_at DESC LIMIT 1)),
                 ('next', (SELECT j.ready_at FROM timewheel.jobs j
                           WHERE j.queue = of_queue AND j.ready_at > moment
                             AND j.ready_at < moment + interval '1 minute'
                           ORDER BY j.ready_at LIMIT 1)),
                 ('now', clock_timestamp())) t(kind, at)
    WHERE t.at IS NOT NULL;
END $$;

REVOKE ALL ON ALL FUNCTIONS IN SCHEMA timewheel FROM PUBLIC;
-- These tell nothing of any timer, and still take USAGE on the schema.
GRANT EXECUTE ON FUNCTION timewheel.schema_version(), timewheel.channel(text) TO PUBLIC;
