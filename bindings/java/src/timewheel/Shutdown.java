// SPDX-License-Identifier: MIT

package timewheel;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Gives the workers that run their grace when the JVM shuts down. */
final class Shutdown {
    private static final long BETWEEN_LOOKS_MS = 500;
    private static final Set<Shift> SHIFTS = new HashSet<>();
    // There is one only while a worker runs, since it would keep the class loader alive.
    private static Thread hook;
    private static volatile boolean begun;

    private Shutdown() {
    }

    static boolean hasBegun() {
        return begun;
    }

    /** Throws IllegalStateException if the JVM is shutting down. */
    static synchronized void add(Shift shift) {
        if (begun) {
            throw new IllegalStateException("the JVM is shutting down");
        }
        if (hook == null) {
            Thread thread = new Thread(Shutdown::stopAll, "timewheel-shutdown");
            Runtime.getRuntime().addShutdownHook(thread);
            hook = thread;
        }
        SHIFTS.add(shift);
    }

    static synchronized void remove(Shift shift) {
        if (SHIFTS.remove(shift) && SHIFTS.isEmpty()) {
            try {
                Runtime.getRuntime().removeShutdownHook(hook);
                hook = null;
            } catch (IllegalStateException shuttingDown) {
                begun = true;
            }
        }
    }

    private static synchronized List<Shift> begin() {
        begun = true;
        return List.copyOf(SHIFTS);
    }

    private static void stopAll() {
        List<Shift> shifts = begin();
        // First, since a short grace would hand their jobs back.
        shifts.forEach(Shift::failHandlersThatExit);
        shifts.forEach(shift -> shift.stop(false));
        atSignal(() -> shifts.forEach(shift -> shift.stop(true)));
        CompletableFuture<Void> all = CompletableFuture.allOf(
                shifts.stream().map(shift -> shift.ended).toArray(CompletableFuture<?>[]::new));
        while (!all.isDone()) {
            shifts.forEach(Shift::failHandlersThatExit);
            all.copy().completeOnTimeout(null, BETWEEN_LOOKS_MS, TimeUnit.MILLISECONDS).join();
        }
        shifts.forEach(Shift::awaitReports);
    }

    /**
     * Takes SIGTERM and SIGINT from the JVM, which ignores them once it is shutting down. It does
     * nothing on a runtime without the module jdk.unsupported, and under -Xrs.
     */
    static void atSignal(Runnable action) {
        try {
            Class<?> signal = Class.forName("sun.misc.Signal");
            Class<?> handlerType = Class.forName("sun.misc.SignalHandler");
            MethodHandle run = MethodHandles.publicLookup()
                    .findVirtual(Runnable.class, "run", MethodType.methodType(void.class));
            Object handler = MethodHandleProxies.asInterfaceInstance(handlerType,
                    MethodHandles.dropArguments(run.bindTo(action), 0, signal));
            for (String name : List.of("TERM", "INT")) {
                signal.getMethod("handle", signal, handlerType).invoke(null,
                        signal.getConstructor(String.class).newInstance(name), handler);
            }
        } catch (ReflectiveOperationException unavailable) {
            return;
        }
    }
}
