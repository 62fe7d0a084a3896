// SPDX-License-Identifier: MIT

package timewheel;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.function.Executable;

/** What the suites share. */
final class Support {
    static final Duration HOUR = Duration.ofHours(1);
    static final Instant LONG_AGO = Instant.parse("2001-01-01T00:00:00Z");

    private Support() {
    }

    /** A thread with a result. */
    static final class Background<T> extends FutureTask<T> {
        final Thread thread = Errands.daemon(this, "test");

        Background(Callable<T> work) {
            super(work);
            thread.start();
        }

        Background<T> asleep() throws InterruptedException {
            until(() -> Set.of(Thread.State.WAITING, Thread.State.TIMED_WAITING)
                    .contains(thread.getState()));
            return this;
        }

        Throwable failure() {
            return assertThrows(ExecutionException.class, () -> get(20, TimeUnit.SECONDS))
                    .getCause();
        }
    }

    /** The wheel "orders", with a server in the TIMEWHEEL_DIR that the script "test" has made. */
    static final class Server implements AutoCloseable {
        final Process process;
        final Wheel wheel;

        Server() throws IOException {
            process = new ProcessBuilder("timewheel", "serve", "orders", "--lease", "1h").start();
            assertTrue(process.errorReader().lines().anyMatch(line -> line.contains("serving at")));
            wheel = Wheel.open("orders");
        }

        @Override
        public void close() throws IOException {
            wheel.close();
            signal(process, "CONT");
            command("timewheel", "destroy", "orders", "--force");
            process.onExit().join();
        }
    }

    static Settings leased() {
        return new Settings().lease(HOUR);
    }

    static void command(String... words) throws IOException {
        assertEquals(0, new ProcessBuilder(words).start().onExit().join().exitValue());
    }

    static void signal(Process process, String name) throws IOException {
        command("sh", "-c", "kill -" + name + " " + process.pid());
    }

    /** Starts another JVM on the tests' classes. Its errors join its output. */
    static Process java(String... arguments) throws IOException {
        List<String> words = new ArrayList<>(List.of(System.getProperty("java.home") + "/bin/java",
                "-Xcheck:jni", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
                "--enable-native-access=ALL-UNNAMED",
                "-cp", System.getProperty("java.class.path")));
        words.addAll(List.of(arguments));
        return new ProcessBuilder(words).redirectErrorStream(true).start();
    }

    /** Returns the rest of its output, which is also shown, so that a warning of JNI counts. */
    static String outputOf(Process process, int status) throws InterruptedException {
        String output = process.inputReader().lines().collect(Collectors.joining("\n"));
        output.lines().forEach(line -> System.out.println("# " + line));
        assertEquals(status, process.waitFor(), output);
        return output;
    }

    /** The suite's time limit ends it. */
    static void until(BooleanSupplier condition) throws InterruptedException {
        while (!condition.getAsBoolean()) {
            Thread.sleep(5);
        }
    }

    static WheelException refused(WheelException.Reason reason, Executable call) {
        WheelException refusal = assertThrows(WheelException.class, call);
        assertEquals(reason, refusal.reason(), refusal.getMessage());
        return refusal;
    }

    static void assertHas(String text, String part) {
        assertTrue(text.contains(part), text);
    }

    /** Counts only the kinds that wheels use, since the JVM opens files at any time. */
    static long descriptors() {
        return Stream.of(new File("/proc/self/fd").listFiles()).filter(link -> {
            try {
                return Files.readSymbolicLink(link.toPath()).toString()
                        .matches("(anon_inode|socket):.*");
            } catch (IOException closedMeanwhile) {
                return false;
            }
        }).count();
    }
}
