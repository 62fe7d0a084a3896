-- SPDX-License-Identifier: MIT
-- An order has a timer for as long as it is unpaid.
CREATE TABLE t_order (
    id text PRIMARY KEY,
    status text NOT NULL DEFAULT 'unpaid',
    pay_by timestamptz NOT NULL DEFAULT now() + interval '30 minutes',
    cancelled_at timestamptz,
    cancelled_by text
);

CREATE FUNCTION time_order() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.status = 'unpaid' THEN
        PERFORM timewheel.set('unpaid', NEW.id, NEW.pay_by);
    ELSIF NEW.cancelled_by IS NULL THEN  -- else it is the job's own work, and ends as done
        PERFORM timewheel.cancel('unpaid', NEW.id);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER time_order AFTER INSERT OR UPDATE OF status ON t_order
FOR EACH ROW EXECUTE FUNCTION time_order();
