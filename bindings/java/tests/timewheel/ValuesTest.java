// SPDX-License-Identifier: MIT

package timewheel;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static timewheel.Support.HOUR;
import static timewheel.Support.assertHas;
import static timewheel.Support.leased;
import static timewheel.Support.refused;

import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import timewheel.WheelException.Reason;

class ValuesTest {
    private final Wheel wheel = Wheel.manual(leased());

    @AfterEach
    void close() {
        wheel.close();
    }

    @Test
    void aKeyIsMeasuredInRealUtf8() {
        // In JNI's own encoding each of these would take six bytes.
        String longest = "🕰".repeat(63) + "abc";
        wheel.set(longest, HOUR, "🕰\0");
        StoredJob job = wheel.list(Selection.prefix("🕰")).get(0);
        assertEquals(longest, job.key());
        assertArrayEquals(new byte[] {(byte) 0xf0, (byte) 0x9f, (byte) 0x95, (byte) 0xb0, 0},
                job.payload());
        refused(Reason.TOO_LONG, () -> wheel.set(longest + "d", HOUR));
    }

    @Test
    void textThatUtf8LacksNeverNamesAnotherJob() {
        wheel.set("a", HOUR);
        wheel.set("a?", HOUR);
        for (String key : List.of("a\ud83d", "a\udd70", "a\0")) {
            refused(Reason.INVALID, () -> wheel.set(key, HOUR));
            refused(Reason.INVALID, () -> wheel.cancel(key));
            refused(Reason.INVALID, () -> wheel.get(key));
            refused(Reason.INVALID, () -> wheel.cancelAll(Selection.prefix(key)));
            refused(Reason.INVALID, () -> Wheel.open(key));
        }
        refused(Reason.INVALID, () -> wheel.set("b", HOUR, "\ud83d"));
        assertThrows(NullPointerException.class, () -> wheel.cancel(null));
        assertEquals(2, wheel.count(Selection.all()));
    }

    @Test
    void aMessageNamesTheCallAndTheKeyAsPlainText() {
        String message = refused(Reason.INVALID, () -> wheel.set("a\033[2J", HOUR)).getMessage();
        assertHas(message, "set \"a\ufffd[2J\": ");
        assertHas(refused(Reason.NOT_FOUND, () -> Wheel.open("missing")).getMessage(),
                "timewheel create");
    }

    @Test
    void timesOutOfRangeDoNotWrapAround() {
        refused(Reason.TOO_FAR, () -> wheel.set("a", Duration.ofSeconds(Long.MAX_VALUE)));
        refused(Reason.TOO_FAR, () -> wheel.set("a", Instant.MAX));
        refused(Reason.INVALID, () -> wheel.set("a", Instant.MIN));
        refused(Reason.INVALID, () -> wheel.set("a", Duration.ofNanos(-1)));
        refused(Reason.INVALID, () -> Job.every("a", Duration.ZERO));
        refused(Reason.INVALID, () -> new Settings().attempts(-1));
        refused(Reason.INVALID, () -> wheel.configure(new Settings().tick(HOUR)));
        assertEquals(List.of(), wheel.list());
    }

    @Test
    void deadlinesAreOnTheWallClock() {
        Instant noon = Instant.parse("2027-03-27T12:00:00Z");
        wheel.advance(HOUR);
        wheel.setWallTime(noon);
        wheel.set("delay", HOUR);
        wheel.set("time", noon.plus(HOUR));
        wheel.set(Job.cron("rule", "0 13 * * *", ZoneOffset.UTC));
        assertEquals(noon, wheel.now());
        assertEquals(Collections.nCopies(3, noon.plus(HOUR)),
                wheel.list().stream().map(StoredJob::deadline).toList());
    }

    @Test
    void aRuleNeedsNoWheel() {
        CronRule rule = CronRule.of("0 9 * * mon-fri", ZoneId.of("Europe/Berlin"));
        assertEquals(Optional.of(Instant.parse("2027-03-29T07:00:00Z")),
                rule.next(Instant.parse("2027-03-26T08:00:00Z")));
        assertEquals(Optional.empty(), rule.next(Instant.MAX));
        assertHas(refused(Reason.INVALID, () -> CronRule.of("61 * * * *", ZoneOffset.UTC))
                .getMessage(), "minute");
        refused(Reason.INVALID, () -> CronRule.of("@daily", ZoneOffset.ofHours(2)));
    }

    @Test
    void aBatchTellsHowFarItGot() {
        List<String> keys = IntStream.range(0, 600).mapToObj(number -> "k" + number).toList();
        for (String bad : List.of("refused by the package\0", "refused by the library\n")) {
            List<String> all = new ArrayList<>(keys);
            all.add(300, bad);
            assertEquals(300, refused(Reason.INVALID, () -> wheel.setMany(
                    all.stream().map(key -> Job.after(key, HOUR)).toList())).completed());
            assertEquals(300,
                    refused(Reason.NOT_FOUND, () -> wheel.cancelMany(keys, If.EXISTING))
                            .completed());
        }
    }

    @Test
    void whatComesBeforeANullTakesEffect() {
        wheel.set("a", HOUR);
        assertThrows(NullPointerException.class,
                () -> wheel.setMany(Arrays.asList(Job.after("b", HOUR), null)));
        assertEquals(2, wheel.list().size());
    }

    @Test
    void aStreamFetchesOnlyWhatIsRead() {
        wheel.setMany(IntStream.range(0, 20_000).mapToObj(n -> Job.after("k" + n, HOUR)).toList());
        assertEquals(20_000, wheel.stream(Selection.all()).map(StoredJob::key).distinct().count());
        Iterator<StoredJob> jobs = wheel.stream(Selection.all()).iterator();
        jobs.next();
        wheel.close();
        refused(Reason.CLOSED, () -> jobs.forEachRemaining(StoredJob::key));
    }

    @Test
    void eachSettingAndCounterIsInItsPlace() {
        Settings settings = leased().attempts(2).backoff(Duration.ofSeconds(3)).max(50)
                .backoffMax(Duration.ofSeconds(4)).maxBytes(6000).maxRunning(7).historyRows(10)
                .rate(new Rate(80, Duration.ofSeconds(8))).history(Duration.ofSeconds(9))
                .tick(Duration.ofMillis(10));
        try (Wheel tuned = Wheel.manual(settings)) {
            assertEquals(new Config(HOUR, 2, Duration.ofSeconds(3), Duration.ofSeconds(4), 50, 6000,
                    7, new Rate(80, Duration.ofSeconds(8)), Duration.ofSeconds(9), 10),
                    tuned.config());
            for (String key : "a b c d e f g h i".split(" ")) {
                tuned.set(key, Duration.ZERO);
            }
            tuned.cancelMany(List.of("g", "h", "i"));
            tuned.advance(Duration.ofSeconds(1));
            List<Event> events = tuned.poll(4);
            events.get(0).ack();
            events.get(1).retry(HOUR);
            events.get(2).retry(HOUR);
            Status status = tuned.status();
            assertEquals(new Status(status.instance(), Duration.ofMillis(10), false, false, false,
                    2, 2, 1, 0, 0, 5, Duration.ofSeconds(1), status.oldestRunning(), 9, 3, 4, 1, 2,
                    0), status);
        }
    }
}
