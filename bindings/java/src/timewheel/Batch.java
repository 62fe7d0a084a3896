// SPDX-License-Identifier: MIT

package timewheel;

import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.function.Function;

/** Requests on their way to the library, packed as jni/jobs.c reads them. */
final class Batch {
    // This bounds the memory for copies of payloads.
    private static final int MOST = 256;
    private static final int NUMBERS_EACH = 11;

    private final Handle handle;
    private final String call;
    private final List<String> keys = new ArrayList<>();
    private final ByteArrayOutputStream texts = new ByteArrayOutputStream();
    private long[] numbers = new long[NUMBERS_EACH];
    private long completed;

    private Batch(Handle handle, String call) {
        this.handle = handle;
        this.call = call;
    }

    static void submit(Handle handle, String call, Request request) {
        submit(handle, call, List.of(request), Function.identity());
    }

    /** In order. All before the first that fails take effect. */
    static <T> void submit(Handle handle, String call, Iterable<T> items,
            Function<T, Request> toRequest) {
        Batch batch = new Batch(handle, call);
        Iterator<T> next = items.iterator();
        while (batch.fill(next, toRequest)) {
            batch.flush();
        }
        batch.flush();
    }

    /** Returns whether it is full. */
    private <T> boolean fill(Iterator<T> items, Function<T, Request> toRequest) {
        try {
            while (keys.size() < MOST && items.hasNext()) {
                add(toRequest.apply(items.next()));
            }
        } catch (RuntimeException failure) {
            flush();
            throw failure instanceof WheelException refusal ? refusal.after(completed) : failure;
        }
        return keys.size() == MOST;
    }

    private void add(Request request) {
        byte[] payload = request.payload == null || request.payload.length == 0 ? null
                : request.payload;
        CronRule rule = request.rule;
        long[] packed = {
            request.op, request.flags, request.when, request.period, request.data,
            payload == null ? 0 : keptOf(payload),
            put(request.key == null ? null : Values.name("the key", request.key)), put(payload),
            put(rule == null ? null : rule.rule), put(rule == null ? null : rule.zone),
            put(request.error == null ? null : Values.error(request.error)),
        };
        int at = keys.size() * NUMBERS_EACH;
        if (at == numbers.length) {
            numbers = Arrays.copyOf(numbers, 2 * at);
        }
        System.arraycopy(packed, 0, numbers, at, NUMBERS_EACH);
        keys.add(request.key);
    }

    // Of a field that is too long, enough is kept to be refused.
    private static int keptOf(byte[] field) {
        return Math.min(field.length, Native.PAYLOAD_MAX + 1);
    }

    private int put(byte[] field) {
        if (field == null) {
            return -1;
        }
        int place = texts.size();
        texts.write(field, 0, keptOf(field));
        texts.write(0);
        return place;
    }

    private void flush() {
        if (keys.isEmpty()) {
            return;
        }
        byte[] bytes = texts.toByteArray();
        long[] done = {0};
        int result;
        try {
            result = handle.attempt(call,
                    wheel -> Native.submit(wheel, numbers, bytes, keys.size(), done));
        } catch (WheelException closed) {
            throw closed.after(completed);
        }
        completed += done[0];
        if (result < 0) {
            String key = done[0] < keys.size() ? keys.get((int) done[0]) : null;
            throw WheelException.of(call, key, result).after(completed);
        }
        keys.clear();
        texts.reset();
    }
}
