// SPDX-License-Identifier: MIT

package timewheel;

import java.util.Objects;

/** What a handler has thrown, as its job's error and in the log. Nothing here throws. */
final class Failures {
    private static final int MOST_CAUSES = 4;

    private Failures() {
    }

    /** The exception, its causes, and as many of the handler's calls as fit. */
    static String describe(Throwable failure) {
        StringBuilder text = new StringBuilder(headline(failure));
        try {
            Throwable cause = failure.getCause();
            for (int shown = 0; cause != null && shown < MOST_CAUSES; shown++) {
                text.append("\nCaused by: ").append(headline(cause));
                cause = cause.getCause();
            }
            int size = Values.error(text.toString()).length;
            for (StackTraceElement frame : failure.getStackTrace()) {
                String line = "\n    at " + frame;
                size += Values.error(line).length;
                if (size > Native.ERROR_MAX
                        || frame.getClassName().equals(Routes.class.getName())) {
                    break;
                }
                text.append(line);
            }
        } catch (Throwable unprintable) {
            return text.toString();
        }
        return text.toString();
    }

    private static String headline(Throwable failure) {
        try {
            return Objects.requireNonNull(failure.toString());
        } catch (Throwable unprintable) {
            return failure.getClass().getName() + ": (its message cannot be shown)";
        }
    }

    static void log(Event event, Throwable failure) {
        log(Values.quote(event.key()) + ", attempt " + event.attempt(), failure);
    }

    static void log(String subject, Throwable failure) {
        String line = "timewheel: " + subject;
        try {
            // java.util.logging closes its handlers as soon as the JVM begins to shut down.
            if (!Shutdown.hasBegun()) {
                System.getLogger("timewheel").log(System.Logger.Level.WARNING, line, failure);
                return;
            }
        } catch (Throwable unprintable) {
            line += " (the logger has failed)";
        }
        System.err.println(line + ": " + describe(failure));
    }
}
