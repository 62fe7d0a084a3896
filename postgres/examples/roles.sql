-- The least privileges. Grant these roles to those that log in.
CREATE ROLE timewheel_application;
CREATE ROLE timewheel_relay;
CREATE ROLE timewheel_operator;
GRANT USAGE ON SCHEMA timewheel TO timewheel_application, timewheel_relay, timewheel_operator;

GRANT EXECUTE ON FUNCTION
    timewheel.set(text, text, timestamptz, bytea), timewheel.set(text, text, timestamptz, text),
    timewheel.set_every(text, text, interval, bytea, timestamptz),
    timewheel.set_every(text, text, interval, text, timestamptz),
    timewheel.set_cron(text, text, text, text, bytea),
    timewheel.set_cron(text, text, text, text, text),
    timewheel.cancel TO timewheel_application;
GRANT EXECUTE ON FUNCTION timewheel.exchange TO timewheel_relay;
GRANT EXECUTE ON FUNCTION timewheel.revive, timewheel.cancel TO timewheel_operator;
GRANT SELECT ON timewheel.timers, timewheel.history TO timewheel_operator;
