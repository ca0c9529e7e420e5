package io.rankwire.internal.store;

import io.rankwire.store.Store;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A process that uses a file store, for {@link FileStoreTest}. */
final class FileStoreUser {
    static final int STORES = 2;
    static final int ADDS = 200;

    private FileStoreUser() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        Path path = Path.of(args[1]);
        if (args[0].equals("linger")) {
            for (int user = 0; user < Integer.parseInt(args[2]); user++) {
                Store.file(path, 2).set("old", "address");
            }
            System.out.println("open");
            System.in.readAllBytes();
        } else {
            count(path, Integer.parseInt(args[2]) * STORES);
        }
    }

    private static void count(Path path, int worldSize) throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < STORES; i++) {
            threads.add(Thread.ofPlatform().start(() -> {
                try (Store store = Store.file(path, worldSize)) {
                    meet(store, "start", worldSize);
                    for (int add = 0; add < ADDS; add++) {
                        store.add("n", 1);
                    }
                    meet(store, "end", worldSize);
                    System.out.println(store.getString("n"));
                }
            }));
        }
        for (Thread thread : threads) {
            thread.join();
        }
    }

    private static void meet(Store store, String place, int parties) {
        if (store.add(place, 1) == parties) {
            store.set(place + "/all", "");
        }
        store.await(List.of(place + "/all"));
    }
}
