package io.rankwire.gloo.internal.wire;

import io.rankwire.internal.diagnose.Warnings;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Compares what a group's PyTorch members announce for each collective with what this rank posts for it. Gloo says nothing
 * of a call but its kind, which is in the slot. But it announces every send and every receive, and among ranks that agree
 * each of those has its counterpart. Guarded by the engine's lock.
 */
public final class Audit {
    /** By the kinds in {@link Slots}. */
    private static final String[] CALLS = {
        "", "gather", "all_gather", "reduce", "all_reduce", "scatter", "broadcast", "barrier", "all_to_all"
    };

    /** One member's part in one collective. The counts are of its announcements, less this rank's counterparts. */
    private static final class Balance {
        int kind;
        long sends;
        long receives;
    }

    /** One collective, from its first announcement or its start here until its end here. */
    public final class Account {
        private final int number;
        private final Map<Integer, Balance> members = new HashMap<>();
        private @Nullable Consumer<String> onDisagreement;
        private int kind;
        private boolean allPosted;

        private Account(int number) {
            this.number = number;
        }

        private Balance with(int member) {
            return members.computeIfAbsent(member, _ -> new Balance());
        }

        public void onSend(int member) {
            with(member).receives--;
        }

        public void onReceive(int member) {
            with(member).sends--;
        }

        /** Notes that this rank will post nothing more. */
        public void onAllPosted() {
            allPosted = true;
            members.forEach(this::check);
        }

        private void check(int member, Balance balance) {
            if (balance.kind != 0 && balance.kind != kind) {
                report("rank " + member + " is in PyTorch's " + CALLS[balance.kind]);
            } else if (allPosted && (balance.sends > 0 || balance.receives > 0)) {
                report("rank " + member + (balance.sends > 0 ? " sends" : " expects")
                        + " more than this call has in common with it, so it has another root or a larger tensor");
            }
        }

        private void report(String how) {
            if (onDisagreement != null) {
                onDisagreement.accept(how);
            }
        }

        /** Notes that all that this rank posted has been done. */
        public void close() {
            accounts.remove(number);
            // A collective can overtake earlier ones, and those must not count as closed.
            for (; unclosedFrom - number <= 0; unclosedFrom++) {
                if (unclosedFrom != number) {
                    accounts.computeIfAbsent(unclosedFrom, Account::new);
                }
            }
        }
    }

    private final String subject;

    /** By PyTorch's numbers, which wrap around. */
    private final Map<Integer, Account> accounts = new HashMap<>();

    /** A collective with a lower number is closed, unless it has an account. */
    private int unclosedFrom;

    private long started;

    private @Nullable String lateDisagreement;

    /** The subject names this rank and the group. */
    public Audit(String subject) {
        this.subject = subject;
    }

    /** Starts a collective here. The action may run before this returns. */
    public Account open(long number, int kind, Consumer<String> onDisagreement) {
        started = Math.max(started, number + 1);
        Account account = accounts.computeIfAbsent((int) number, Account::new);
        account.kind = kind;
        account.onDisagreement = onDisagreement;
        if (lateDisagreement != null) {
            account.report(lateDisagreement);
        }
        account.members.forEach(account::check);
        return account;
    }

    /** Returns how many collectives have started here. */
    long started() {
        return started;
    }

    void onAnnounced(int member, long slot, boolean isSend) {
        int kind = Slots.kind(slot);
        if (kind == 0) {
            return;
        }
        int number = Slots.number(slot);
        if (number - unclosedFrom < 0 && !accounts.containsKey(number)) {
            onLate(number, member, kind);
            return;
        }
        Account account = accounts.computeIfAbsent(number, Account::new);
        Balance balance = account.with(member);
        balance.kind = kind;
        balance.sends += isSend ? 1 : 0;
        balance.receives += isSend ? 0 : 1;
        account.check(member, balance);
    }

    /** The call has returned, and the program may make no other. */
    private void onLate(int number, int member, int kind) {
        if (lateDisagreement != null) {
            return;
        }
        String how = "rank " + member + " is still in PyTorch's " + CALLS[kind] + " as collective #"
                + (Integer.toUnsignedLong(number) + 1) + ", which this rank has finished as another call";
        lateDisagreement = how;
        Warnings.log(subject + ", " + how + ". Its result here may be wrong, and later collectives fail");
        accounts.values().stream().filter(later -> later.number - number > 0).forEach(later -> later.report(how));
    }
}
