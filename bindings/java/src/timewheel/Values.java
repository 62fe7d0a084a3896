// SPDX-License-Identifier: MIT

package timewheel;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.TimeUnit;

/** Text and times, as the library has them. */
final class Values {
    private static final char REPLACEMENT = '\uFFFD';

    private Values() {
    }

    /** For a key or its like, which must not become another on the way. */
    static byte[] name(String what, String text) {
        if (text.indexOf('\0') >= 0) {
            throw WheelException.invalid(what + " has a NUL in it");
        }
        return exact(what, text);
    }

    static byte[] exact(String what, String text) {
        for (int at = 0; at < text.length(); at = text.offsetByCodePoints(at, 1)) {
            if (isLoneSurrogate(text.codePointAt(at))) {
                throw WheelException.invalid(what + " has half a surrogate pair in it");
            }
        }
        return text.getBytes(StandardCharsets.UTF_8);
    }

    /** No error is refused. The library cuts it, so this keeps only a little more than that. */
    static byte[] error(String text) {
        StringBuilder mended = new StringBuilder();
        for (int at = 0; at < text.length() && at <= Native.ERROR_MAX;
                at = text.offsetByCodePoints(at, 1)) {
            int point = text.codePointAt(at);
            mended.appendCodePoint(point == 0 || isLoneSurrogate(point) ? REPLACEMENT : point);
        }
        return mended.toString().getBytes(StandardCharsets.UTF_8);
    }

    private static boolean isLoneSurrogate(int point) {
        return point >= Character.MIN_SURROGATE && point <= Character.MAX_SURROGATE;
    }

    static String text(byte[] bytes) {
        return bytes == null ? null : new String(bytes, StandardCharsets.UTF_8);
    }

    /** It saturates, and the library refuses what is too far off. */
    static long nanos(String what, Duration duration) {
        if (duration.isNegative()) {
            throw WheelException.invalid(what + " is negative");
        }
        return TimeUnit.NANOSECONDS.convert(duration);
    }

    static long nanos(Instant time) {
        if (time.isBefore(Instant.EPOCH)) {
            throw WheelException.invalid("the time is before 1970");
        }
        return nanos("the time", Duration.ofSeconds(time.getEpochSecond(), time.getNano()));
    }

    static Instant instant(long nanos) {
        return Instant.ofEpochSecond(0, nanos);
    }

    /** For a message: short, and with nothing that a terminal or a log would act on. */
    static String quote(String key) {
        final int longest = 80;
        StringBuilder quoted = new StringBuilder("\"");
        key.codePoints().limit(longest).forEach(point -> quoted.appendCodePoint(
                Character.isISOControl(point) || isLoneSurrogate(point) ? REPLACEMENT : point));
        return quoted + (key.codePointCount(0, key.length()) > longest ? "\"..." : "\"");
    }
}
