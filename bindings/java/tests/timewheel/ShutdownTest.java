// SPDX-License-Identifier: MIT

package timewheel;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static timewheel.Support.HOUR;
import static timewheel.Support.LONG_AGO;
import static timewheel.Support.assertHas;
import static timewheel.Support.java;
import static timewheel.Support.outputOf;
import static timewheel.Support.signal;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import timewheel.Support.Server;

class ShutdownTest {
    private static final int ENDED_BY_SIGTERM = 143;

    /** A program with only a worker, whose grace in milliseconds is its argument. */
    static final class Program {
        private Program() {
        }

        public static void main(String[] arguments) {
            try (Wheel wheel = Wheel.open("orders")) {
                new Worker(wheel, Program::handle)
                        .grace(Duration.ofMillis(Long.parseLong(arguments[0]))).run();
            }
        }

        private static void handle(Event event) throws InterruptedException {
            System.out.println("started");
            if (event.text().equals("exit")) {
                System.exit(7);
            }
            while (!Shutdown.hasBegun()) {
                Thread.sleep(10);
            }
            System.out.println("shutting down");
            Thread.sleep(Long.parseLong(event.text()));
        }
    }

    private Server server;
    private Process program;

    @BeforeEach
    void serve() throws IOException {
        server = new Server();
    }

    @AfterEach
    void end() throws IOException {
        program.destroyForcibly();
        server.close();
    }

    private void start(String behaviour, Duration grace) throws IOException {
        server.wheel.set("a", LONG_AGO, behaviour);
        program = java(Program.class.getName(), Long.toString(grace.toMillis()));
        assertEquals("started", program.inputReader().readLine());
    }

    private void terminate() throws IOException {
        signal(program, "TERM");
        assertEquals("shutting down", program.inputReader().readLine());
    }

    private void assertHandedBack() throws InterruptedException {
        outputOf(program, ENDED_BY_SIGTERM);
        assertEquals(1, server.wheel.poll(1).get(0).attempt());
    }

    @Test
    void sigtermLetsAHandlerFinish() throws Exception {
        start("300", HOUR);
        server.wheel.set("b", LONG_AGO, "0");
        terminate();
        assertEquals("", outputOf(program, ENDED_BY_SIGTERM));
        assertEquals(List.of("b"), server.wheel.list().stream().map(StoredJob::key).toList());
    }

    @Test
    void afterTheGraceTheJobIsHandedBack() throws Exception {
        start("3600000", Duration.ofMillis(300));
        terminate();
        assertHandedBack();
    }

    @Test
    void aSecondSignalEndsTheGrace() throws Exception {
        start("3600000", HOUR);
        terminate();
        // One that comes before the hook has taken over the signals is ignored.
        while (!program.waitFor(200, TimeUnit.MILLISECONDS)) {
            program.toHandle().destroy();
        }
        assertHandedBack();
    }

    @Test
    void aHandlerThatExitsHasUsedAnAttempt() throws Exception {
        start("exit", Duration.ZERO);
        assertHas(outputOf(program, 7), "the handler called System.exit");
        StoredJob job = server.wheel.get("a").orElseThrow();
        assertEquals(List.of(State.PENDING, 1), List.of(job.state(), job.attempt()));
        assertHas(job.error().orElseThrow(), "ShutdownTest$Program.handle");
    }
}
