// SPDX-License-Identifier: MIT

package timewheel;

import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Finds the handler of a key. */
final class Routes {
    private final List<Handler> handlers = new ArrayList<>();
    private final byte[] prefixes;

    /** The job's error is then the message alone, as in every other worker. */
    static final class NoHandlerException extends Exception {
        private static final long serialVersionUID = 1;

        NoHandlerException() {
            super(Values.text(Native.noHandler()), null, false, false);
        }

        @Override
        public String toString() {
            return getMessage();
        }
    }

    Routes(Map<String, ? extends Handler> byPrefix) {
        ByteArrayOutputStream joined = new ByteArrayOutputStream();
        byPrefix.forEach((prefix, handler) -> {
            handlers.add(Objects.requireNonNull(handler, "handler"));
            joined.writeBytes(Values.name("a prefix", prefix));
            joined.write(0);
        });
        if (handlers.isEmpty()) {
            throw WheelException.invalid("a Worker needs at least one handler");
        }
        prefixes = joined.toByteArray();
    }

    void handle(Event event) throws Exception {
        int place = Native.matchPrefix(prefixes, handlers.size(),
                event.key().getBytes(StandardCharsets.UTF_8));
        if (place == Native.ENOENT) {
            throw new NoHandlerException();
        } else if (place < 0) {
            throw WheelException.of("work", event.key(), place);
        }
        handlers.get(place).handle(event);
    }
}
