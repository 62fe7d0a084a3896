// SPDX-License-Identifier: MIT

package timewheel;

import java.util.List;
import java.util.Map;
import java.util.Objects;

/** A call was refused, or has failed. The message names the call, the key and the cause. */
public final class WheelException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** The kinds of failure that a program may want to tell apart. */
    public enum Reason {
        /** There is no such job, receipt, wheel or device. */
        NOT_FOUND("no such job, or none in that state", "ENOENT"),
        /** The key is in use, with {@link If#NEW}. */
        EXISTS("the key is in use", "EEXIST"),
        /** A reader has had the job, or it is dead. */
        BUSY("a reader has had the job, it is dead, or the wheel is being restored", "EBUSY"),
        /** The wheel has reached its limit on jobs or on bytes. */
        FULL("the wheel is full", "ENOSPC"),
        /** A key or a payload is too long. */
        TOO_LONG("a key has at most 255 bytes, and a payload 65536", "EMSGSIZE"),
        /** A time is too far off. */
        TOO_FAR("the time is too far off", "ERANGE"),
        /** A key, a rule, a zone, a setting or a duration makes no sense. */
        INVALID("a key is empty or has a control character, or the arguments contradict each other",
                "EINVAL"),
        /** A worker or an answer needs a lease. */
        NO_LEASE("the wheel has no lease, so a job is gone once it is read; give it one with"
                + " Settings.lease(...)", "ENOLCK"),
        /** A job that repeats cannot be moved. */
        REPEATS("the job repeats, so it has no one time to move; set it again", "EDOM"),
        /** The wheel is not kept on a disk. */
        NO_HISTORY("the wheel is not kept on a disk, so it has no history", "ENODATA"),
        /** The caller may not do that, or has not opened the wheel for it. */
        DENIED("this user may not do that, or the wheel is not open for it",
                "EPERM", "EACCES", "EBADF"),
        /** The wheel's server or keeper is not running. The request was not done. */
        NOT_RUNNING(null, "ECONNREFUSED"),
        /** A relay has no database. The request was not done. */
        NO_DATABASE(null, "ENOTCONN"),
        /** A transaction keeps the job's row locked. The request was not done. */
        LOCKED(null, "EDEADLK"),
        /** No answer came from a server or a database. The request may have been done. */
        CUT_OFF(null, "ECONNRESET", "ETIMEDOUT"),
        /** The wheel was destroyed. */
        GONE("the wheel was destroyed", "ENODEV"),
        /** The wheel is closed. */
        CLOSED("the wheel is closed"),
        /** Anything else; see {@link WheelException#errno}. */
        OTHER(null);

        // Null where the library has the words. The system's own speak of files and disks.
        private final String words;
        private final List<String> errnos;

        Reason(String words, String... errnos) {
            this.words = words;
            this.errnos = List.of(errnos);
        }

        private static Reason of(String errno) {
            for (Reason reason : values()) {
                if (reason.errnos.contains(errno)) {
                    return reason;
                }
            }
            return OTHER;
        }
    }

    private final Reason reason;
    private final String errno;
    private long completed;

    private WheelException(String message, Reason reason, String errno) {
        super(message);
        this.reason = reason;
        this.errno = errno;
    }

    static WheelException of(String call, String key, int error) {
        return of(call, key, error, Map.of());
    }

    /** With the words that some errnos have in this call. */
    static WheelException of(String call, String key, int error, Map<String, String> rewording) {
        String errno = Objects.toString(Values.text(Native.nameError(error)), "errno " + -error);
        Reason reason = Reason.of(errno);
        String words = rewording.getOrDefault(errno, reason.words);
        return new WheelException(subject(call, key)
                + (words == null ? Values.text(Native.explain(error)) : words), reason, errno);
    }

    static WheelException worded(String call, String key, int error, String words) {
        WheelException usual = of(call, key, error);
        return words == null || words.isEmpty() ? usual
                : new WheelException(subject(call, key) + words, usual.reason, usual.errno);
    }

    static WheelException invalid(String words) {
        return new WheelException(words, Reason.INVALID, "EINVAL");
    }

    static WheelException closed(String call) {
        return new WheelException(subject(call, null) + Reason.CLOSED.words, Reason.CLOSED, "");
    }

    private static String subject(String call, String key) {
        return call + (key == null ? "" : " " + Values.quote(key)) + ": ";
    }

    WheelException after(long count) {
        completed += count;
        return this;
    }

    /** Returns the kind of failure. */
    public Reason reason() {
        return reason;
    }

    /** Returns the name that the C library has for it, such as "ENOSPC"; empty for CLOSED. */
    public String errno() {
        return errno;
    }

    /** Returns how many jobs a call for many had dealt with before it failed. */
    public long completed() {
        return completed;
    }
}
