-- Gives each row of t_order its timers, with no change to the application. It runs as
-- the role that creates it, so the application needs no new privilege either.
CREATE FUNCTION order_timers() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (OLD.oid, OLD.status) IS NOT DISTINCT FROM (NEW.oid, NEW.status) THEN
        RETURN NULL;
    END IF;
    IF OLD.status IN ('unpaid', 'finished') THEN
        PERFORM timewheel.cancel('orders', OLD.status || ':' || OLD.oid);
    END IF;
    IF NEW.status = 'unpaid' THEN
        PERFORM timewheel.set('orders', 'unpaid:' || NEW.oid, now() + interval '30 minutes');
    ELSIF NEW.status = 'finished' THEN
        PERFORM timewheel.set('orders', 'finished:' || NEW.oid, now() + interval '48 hours');
    END IF;
    RETURN NULL;
END $$;
REVOKE ALL ON FUNCTION order_timers() FROM PUBLIC;

CREATE TRIGGER order_timers AFTER INSERT OR DELETE OR UPDATE OF oid, status ON t_order
FOR EACH ROW EXECUTE FUNCTION order_timers();
