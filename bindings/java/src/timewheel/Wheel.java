// SPDX-License-Identifier: MIT

package timewheel;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * An open wheel. Any threads may use it at once, and close it meanwhile.
 *
 * <p>The calls that declare InterruptedException wait, and an interrupt or {@link #close} ends
 * them. No other call can be called off. On a relayed wheel it returns when PostgreSQL has
 * answered, and leaves the thread's interrupt status as it is. Nor can the taking of an event,
 * which might lose it; a server that hangs holds that up for 30 s at most.
 */
public final class Wheel implements AutoCloseable {
    private static final String BAD_SETTING = "a setting is out of range, or needs a lease";
    private static final Map<String, String> WORDS_OF_TUNING = Map.of(
            "EINVAL", BAD_SETTING,
            "ENOLCK", "maxRunning needs a lease",
            "EBUSY", "this wheel can gain or lose its lease only while it is empty",
            "EPERM", "a user wheel's settings are fixed, and only root may change a named"
                    + " wheel's max and maxBytes");
    private static final Map<String, String> WORDS_OF_CLOCK = Map.of(
            "EINVAL", "only Wheel.manual(...) has a clock that can be moved");

    /** What a named wheel is opened for. */
    public enum Access {
        /** Events and queries. */
        READ(Native.OPEN_READ),
        /** Requests, the answers to events among them. */
        WRITE(Native.OPEN_WRITE),
        /** Both. */
        READ_WRITE(Native.OPEN_READ | Native.OPEN_WRITE);

        private final int flags;

        Access(int flags) {
            this.flags = flags;
        }
    }

    final Handle handle;
    private final Readers readers;
    private final Syncs syncs;

    private Wheel(Handle handle) {
        this.handle = handle;
        readers = new Readers(handle);
        syncs = new Syncs(handle);
    }

    /**
     * Opens a named wheel: the module's, or a server's where TIMEWHEEL_DIR is set. A relay may
     * feed either.
     *
     * @throws WheelException with the cause and the remedy, as "timewheel doctor" gives them
     */
    public static Wheel open(String name) {
        return open(name, Access.READ_WRITE);
    }

    /** Opens a named wheel for one who may only read it, or only write. */
    public static Wheel open(String name, Access access) {
        return open(Native.NAMED, Objects.requireNonNull(name), new Settings(), access.flags);
    }

    /** Opens the user's own wheel in the module. Only a {@link Worker} gets leases there. */
    public static Wheel user() {
        return open(Native.USER, null, new Settings(), Access.READ_WRITE.flags);
    }

    /** Makes a private wheel in the module, which lasts until it is closed. */
    public static Wheel inKernel(Settings settings) {
        return open(Native.PRIVATE, null, settings, 0);
    }

    /** Makes a wheel in this process, with no lease. */
    public static Wheel inProcess() {
        return inProcess(new Settings());
    }

    /** Makes a wheel in this process, which needs no module and lasts until it is closed. */
    public static Wheel inProcess(Settings settings) {
        return open(Native.IN_PROCESS, null, settings, 0);
    }

    /** Makes an in-process wheel for tests, on which only {@link #advance} makes time pass. */
    public static Wheel manual(Settings settings) {
        return open(Native.IN_PROCESS, null, settings, Native.OPEN_MANUAL_CLOCK);
    }

    private static Wheel open(int kind, String name, Settings settings, int flags) {
        byte[] bytes = name == null ? null : Values.name("the name", name);
        long[] opened = {0};
        int error = Native.open(kind, bytes, settings.values(), flags, opened);
        if (error < 0) {
            throw WheelException.worded("open", name, error, error == Native.EINVAL && name == null
                    ? BAD_SETTING : Values.text(Native.explainOpening(error, bytes)));
        }
        Wheel wheel = new Wheel(new Handle(opened[0]));
        // The library does not take these when it opens a wheel.
        int change = settings.given(Settings.Field.MAX_RUNNING, Settings.Field.HISTORY_ROWS);
        try {
            if (change != 0) {
                wheel.tune(change, settings);
            }
        } catch (WheelException refusal) {
            wheel.close();
            throw refusal;
        }
        return wheel;
    }

    /**
     * Ends every wait with CLOSED, and stops the wheel's workers. It waits for no call. The jobs
     * of a private or in-process wheel go with it. Closing again does nothing.
     */
    @Override
    public void close() {
        handle.close();
    }

    /** Sets a job, and replaces any of the same key. */
    public void set(Job job) {
        Batch.submit(handle, "set", job.request);
    }

    /** Sets a job that is due after a delay. */
    public void set(String key, Duration delay) {
        set(Job.after(key, delay));
    }

    /** Sets a job that is due after a delay, with a payload. */
    public void set(String key, Duration delay, byte[] payload) {
        set(Job.after(key, delay).payload(payload));
    }

    /** Sets a job that is due after a delay, with a text as its payload. */
    public void set(String key, Duration delay, String payload) {
        set(Job.after(key, delay).payload(payload));
    }

    /** Sets a job that is due at a time, and follows the system clock. */
    public void set(String key, Instant time) {
        set(Job.at(key, time));
    }

    /** Sets a job that is due at a time, with a payload. */
    public void set(String key, Instant time, byte[] payload) {
        set(Job.at(key, time).payload(payload));
    }

    /** Sets a job that is due at a time, with a text as its payload. */
    public void set(String key, Instant time, String payload) {
        set(Job.at(key, time).payload(payload));
    }

    /**
     * Sets jobs in order, many to a system call. It stops at the first that fails, and
     * {@link WheelException#completed} then tells how many it set.
     */
    public void setMany(Iterable<Job> jobs) {
        Batch.submit(handle, "set", jobs, job -> job.request);
    }

    /** Removes a job. A missing one is an error only with {@link If#EXISTING}. */
    public void cancel(String key, If... conditions) {
        Batch.submit(handle, "cancel", new Request(Native.OP_CANCEL, key, conditions));
    }

    /** Removes jobs, as {@link #setMany} sets them. */
    public void cancelMany(Iterable<String> keys, If... conditions) {
        Batch.submit(handle, "cancel", keys, key -> new Request(Native.OP_CANCEL, key, conditions));
    }

    /** Makes a dead job due again, from attempt 1. */
    public void revive(String key, If... conditions) {
        Batch.submit(handle, "revive", new Request(Native.OP_REVIVE, key, conditions));
    }

    /**
     * Makes a job due after a delay, and changes nothing else.
     *
     * @throws WheelException REPEATS if it does, and BUSY if it is leased or dead
     */
    public void move(String key, Duration delay, If... conditions) {
        Batch.submit(handle, "move", new Request(Native.OP_MOVE, key, conditions).after(delay));
    }

    /** Moves a job to a time, which follows the system clock. */
    public void move(String key, Instant time, If... conditions) {
        Batch.submit(handle, "move", new Request(Native.OP_MOVE, key, conditions).at(time));
    }

    /** Makes a waiting job due. One that repeats gets an extra run, and keeps its schedule. */
    public void runNow(String key, If... conditions) {
        Batch.submit(handle, "run now", new Request(Native.OP_RUN_NOW, key, conditions));
    }

    /** Holds back events until {@link #resume}. Requests work and leases run meanwhile. */
    public void pause() {
        Batch.submit(handle, "pause", new Request(Native.OP_PAUSE, null));
    }

    /** Ends a pause. */
    public void resume() {
        Batch.submit(handle, "resume", new Request(Native.OP_RESUME, null));
    }

    /** Removes every job. */
    public void clear() {
        handle.call("clear", Native::clear);
    }

    /** Waits until all that a kept wheel has done is on disk. */
    public void sync() throws InterruptedException {
        syncs.sync();
    }

    /** Waits for one event. When it throws, it has taken none. */
    public Event next() throws InterruptedException {
        return readers.read(1, Long.MAX_VALUE).get(0);
    }

    /** Waits for one event, for at most that long. */
    public Optional<Event> next(Duration timeout) throws InterruptedException {
        return read(1, timeout).stream().findFirst();
    }

    /** Waits for an event for at most that long, and takes up to {@code most}. */
    public List<Event> read(int most, Duration timeout) throws InterruptedException {
        return readers.read(most, timeout.isNegative() ? 0 : Values.nanos("the timeout", timeout));
    }

    /** Takes up to {@code most} events that are due now. It gives none only if there are none. */
    public List<Event> poll(int most) {
        return readers.poll(most);
    }

    /** Returns the job of a key, if there is one. */
    public Optional<StoredJob> get(String key) {
        byte[] bytes = Values.name("the key", key);
        Records found = new Records(handle);
        handle.call("get", wheel -> Native.get(wheel, bytes, found));
        return found.jobs().stream().findFirst();
    }

    /** Returns every job, in no useful order. */
    public List<StoredJob> list() {
        return list(Selection.all());
    }

    /** Returns some of the jobs, each once. */
    public List<StoredJob> list(Selection selection) {
        Map<String, StoredJob> jobs = new LinkedHashMap<>();
        stream(selection).forEach(job -> jobs.put(job.key(), job));
        return new ArrayList<>(jobs.values());
    }

    /**
     * Gives some of the jobs lazily, in bounded memory. Each that exists throughout comes at least
     * once, and may come again if the wheel changes meanwhile.
     */
    public Stream<StoredJob> stream(Selection selection) {
        long[] cursor = {0};
        Supplier<List<StoredJob>> nextPage = () -> {
            Records page = new Records(handle);
            handle.call("list",
                    wheel -> Native.list(wheel, selection.prefix, selection.states, cursor, page));
            return page.jobs();
        };
        return Stream.iterate(nextPage.get(), page -> !page.isEmpty(), page -> nextPage.get())
                .flatMap(List::stream);
    }

    /** Counts jobs. It is the dry run of the next two. */
    public long count(Selection selection) {
        return sweep("count", Native.SWEEP_COUNT, selection);
    }

    /** Cancels the jobs that fit when their turn comes, and returns how many. */
    public long cancelAll(Selection selection) {
        return sweep("cancel", Native.SWEEP_CANCEL, selection);
    }

    /** Revives those of the jobs that are dead, oldest first, and returns how many. */
    public long reviveAll(Selection selection) {
        return sweep("revive", Native.SWEEP_REVIVE, selection);
    }

    private long sweep(String call, int kind, Selection selection) {
        long[] total = {0};
        try {
            handle.call(call,
                    wheel -> Native.sweep(wheel, kind, selection.prefix, selection.states, total));
        } catch (WheelException failure) {
            throw failure.after(total[0]);
        }
        return total[0];
    }

    /** Returns the question of what became of all jobs, which can be narrowed and then asked. */
    public History history() {
        return new History(handle, null, 0);
    }

    /** Returns the counters. */
    public Status status() {
        return Status.of(handle);
    }

    /** Returns the settings that can change. */
    public Config config() {
        return configure(new Settings());
    }

    /** Makes all the changes or none, and returns the settings. Running leases keep their ends. */
    public Config configure(Settings changes) {
        if (changes.given(Settings.Field.TICK, Settings.Field.CLOCK) != 0) {
            throw WheelException.invalid("a wheel's tick, slots and clock cannot change");
        }
        return tune(changes.given(Settings.Field.LEASE, Settings.Field.HISTORY_ROWS), changes);
    }

    private Config tune(int change, Settings settings) {
        long[] values = settings.values();
        handle.call("configure", WORDS_OF_TUNING, wheel -> Native.tune(wheel, change, values));
        return Config.of(values);
    }

    /** Returns the time as the wheel has it. A manual clock starts at the real time. */
    public Instant now() {
        long wheel = handle.enter("now");
        try {
            return Values.instant(Native.wallTime(wheel));
        } finally {
            handle.leave();
        }
    }

    /** Moves a manual clock on. */
    public void advance(Duration time) {
        long nanos = Values.nanos("the time", time);
        handle.call("advance", WORDS_OF_CLOCK, wheel -> Native.advance(wheel, nanos));
    }

    /** Steps the wall time of a manual clock, either way. No time passes. */
    public void setWallTime(Instant time) {
        long nanos = Values.nanos(time);
        handle.call("set the wall time", WORDS_OF_CLOCK, wheel -> Native.setWallTime(wheel, nanos));
    }
}
