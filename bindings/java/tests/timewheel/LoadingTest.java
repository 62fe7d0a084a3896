// SPDX-License-Identifier: MIT

package timewheel;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static timewheel.Support.HOUR;
import static timewheel.Support.assertHas;
import static timewheel.Support.until;

import java.io.IOException;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LoadingTest {
    private static URLClassLoader newLoader() {
        URL jar = Wheel.class.getProtectionDomain().getCodeSource().getLocation();
        return new URLClassLoader(new URL[] {jar}, ClassLoader.getPlatformClassLoader());
    }

    private static void useAWheel(ClassLoader loader) throws Exception {
        Class<?> type = loader.loadClass(Wheel.class.getName());
        assertNotEquals(Wheel.class, type);
        Object wheel = type.getMethod("inProcess").invoke(null);
        type.getMethod("set", String.class, Duration.class).invoke(wheel, "a", HOUR);
        assertHas(type.getMethod("list").invoke(wheel).toString(), "\"a\" (PENDING");
        type.getMethod("close").invoke(wheel);
    }

    private static String refusalWith(String property, String value) throws IOException {
        String usual = System.setProperty(property, value);
        try (URLClassLoader loader = newLoader()) {
            return assertThrows(UnsatisfiedLinkError.class,
                    () -> Class.forName(Native.class.getName(), true, loader)).getMessage();
        } finally {
            System.setProperty(property, usual);
        }
    }

    @Test
    void twoClassLoadersEachHaveACopyAndLeaveNoFile(@TempDir Path folder) throws Exception {
        System.setProperty("timewheel.tmpdir", folder.toString());
        try (URLClassLoader one = newLoader(); URLClassLoader other = newLoader()) {
            useAWheel(one);
            useAWheel(other);
            useAWheel(one);
        } finally {
            System.clearProperty("timewheel.tmpdir");
        }
        assertHas(Files.readString(Path.of("/proc/self/maps")), folder + "/libtimewheel-jni");
        assertArrayEquals(new String[0], folder.toFile().list());
    }

    @Test
    void aClassLoaderCanBeCollected() throws Exception {
        WeakReference<ClassLoader> used = usedLoader();
        until(() -> {
            System.gc();
            return used.get() == null;
        });
        useAWheel(newLoader());
    }

    private static WeakReference<ClassLoader> usedLoader() throws Exception {
        try (URLClassLoader loader = newLoader()) {
            useAWheel(loader);
            return new WeakReference<>(loader);
        }
    }

    @Test
    void aRefusalNamesTheRemedy() throws IOException {
        assertHas(refusalWith("os.arch", "vax"), "no library for Linux on vax; build it");
        assertHas(refusalWith("java.io.tmpdir", "/nonexistent"), "-Dtimewheel.tmpdir=");
    }
}
