package io.rankwire.internal.store.server;

import io.rankwire.internal.store.Key;
import io.rankwire.internal.store.Table;
import io.rankwire.internal.store.wire.Outbox;
import io.rankwire.internal.store.wire.Protocol;
import java.net.ProtocolException;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a server does for its admitted clients: it holds the keys, the queues and the waits. Server thread only. */
final class StoreService implements Table.Observer {
    /** One connection, as the service sees it. */
    interface Client {
        Outbox replies();

        /** Tells that the answer to a wait has been added to the replies, maybe during another client's request. */
        void released();
    }

    private static final byte[] EMPTY = {};

    private final Table table = new Table(this);
    private final Map<Key, ArrayDeque<byte[]>> queues = new HashMap<>();
    private final Map<Client, Wait> waitsByClient = new HashMap<>();

    /** Each wait is filed under the first key that it lacks. */
    private final Map<Key, Set<Wait>> waitsByKey = new HashMap<>();

    private static final class Wait {
        final Client client;
        final List<Key> keys;

        /** For a barrier, the number that its counter must reach. */
        final @Nullable Long arrivals;

        int next;

        Wait(Client client, List<Key> keys, @Nullable Long arrivals) {
            this.client = client;
            this.keys = keys;
            this.arrivals = arrivals;
        }
    }

    /** Carries out a whole request. After an exception the client must be dropped. */
    void execute(RequestParser request, Client client) throws ProtocolException {
        Outbox reply = client.replies();
        switch (request.op()) {
            case SET, MULTI_SET -> {
                for (int field = 0; field < request.fieldCount(); field += 2) {
                    table.set(request.key(field), request.bytes(field + 1));
                }
            }
            case GET, MULTI_GET -> {
                for (Key key : request.keys()) {
                    byte[] value = table.get(key);
                    reply.putValue(value == null ? EMPTY : value);
                }
            }
            case COMPARE_SET -> reply.putValue(table.compareSet(request.key(0), request.bytes(1), request.bytes(2)));
            case ADD -> reply.putLong(table.add(request.key(0), request.number(1)));
            case APPEND -> table.append(request.key(0), request.bytes(1));
            case DELETE -> reply.putLong(table.delete(request.key(0)) ? 1 : 0);
            case CHECK -> reply.putByte(allExist(request.keys()) ? Protocol.READY : Protocol.NOT_READY);
            case COUNT -> reply.putLong(table.size());
            case LIST_KEYS -> reply.putKeys(table.keys());
            case PING -> reply.putInt((int) request.number(0));
            case WAIT -> begin(new Wait(client, request.keys(), null));
            case BARRIER -> {
                table.add(request.key(0), 1);
                begin(new Wait(client, List.of(request.key(0)), request.number(1)));
            }
            case CANCEL_WAIT -> {
                withdraw(client);
                reply.putByte(Protocol.CANCELLED);
            }
            case QUEUE_PUSH -> push(request.key(0), request.bytes(1));
            case QUEUE_POP -> pop(request.key(0), reply);
            case QUEUE_LENGTH -> {
                ArrayDeque<byte[]> queue = queues.get(request.key(0));
                reply.putLong(queue == null ? 0 : queue.size());
            }
            case VALIDATE -> throw new ProtocolException("a second greeting");
            case AUTHENTICATE -> {
                reply.putLong(Protocol.TOKEN_UNKNOWN);
                throw new ProtocolException("the client has a token, and none is asked for");
            }
        }
    }

    /** Returns whether a request may be one step of a {@code get}, which checks its key first and looks twice at an empty value. */
    boolean mayPrecedeMore(RequestParser request) throws ProtocolException {
        return switch (request.op()) {
            case CHECK, COMPARE_SET -> true;
            case GET, MULTI_GET ->
                request.keys().stream().map(table::get).anyMatch(value -> value == null || value.length == 0);
            default -> false;
        };
    }

    /** Forgets a client's wait, if it has one. */
    void withdraw(Client client) {
        Wait wait = waitsByClient.remove(client);
        if (wait != null) {
            Key key = wait.keys.get(wait.next);
            Set<Wait> waits = waitsByKey.get(key);
            if (waits != null && waits.remove(wait) && waits.isEmpty()) {
                waitsByKey.remove(key);
            }
        }
    }

    @Override
    public void changed(Key key, byte @Nullable [] value) {
        Set<Wait> waits = waitsByKey.remove(key);
        if (waits != null) {
            for (Wait wait : waits) {
                advance(wait);
            }
        }
    }

    private void begin(Wait wait) throws ProtocolException {
        if (waitsByClient.putIfAbsent(wait.client, wait) != null) {
            throw new ProtocolException("a second wait on one connection");
        }
        advance(wait);
    }

    private void advance(Wait wait) {
        for (; wait.next < wait.keys.size(); wait.next++) {
            Key key = wait.keys.get(wait.next);
            if (wait.arrivals == null ? !exists(key) : !table.hasReached(key, wait.arrivals)) {
                waitsByKey.computeIfAbsent(key, _ -> new LinkedHashSet<>()).add(wait);
                return;
            }
        }
        waitsByClient.remove(wait.client);
        wait.client.replies().putByte(Protocol.READY);
        wait.client.released();
    }

    private boolean exists(Key key) {
        return table.contains(key) || queues.containsKey(key);
    }

    private boolean allExist(List<Key> keys) {
        for (Key key : keys) {
            if (!exists(key)) {
                return false;
            }
        }
        return true;
    }

    private void push(Key key, byte[] value) {
        queues.computeIfAbsent(key, _ -> new ArrayDeque<>()).add(value);
        changed(key, value);
    }

    private void pop(Key key, Outbox reply) {
        ArrayDeque<byte[]> queue = queues.get(key);
        if (queue == null) {
            reply.putLong(0);
            return;
        }
        reply.putLong(queue.size()).putValue(queue.remove());
        if (queue.isEmpty()) {
            queues.remove(key);
        }
    }
}
