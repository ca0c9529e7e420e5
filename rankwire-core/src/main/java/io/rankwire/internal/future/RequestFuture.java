package io.rankwire.internal.future;

import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.os.RunningClock;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.progress.Completion;
import io.rankwire.internal.progress.Wait;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A request's future, or a stage that depends on it. Waiting for one is a {@link Wait}, with its timeout and its reports. */
final class RequestFuture<T extends @Nullable Object> extends CompletableFuture<T> {
    private static final long LOOK_MILLIS = 50;

    private final Callbacks callbacks;
    private final Callbacks.Source source;

    RequestFuture(Callbacks callbacks, Callbacks.Source source) {
        this.callbacks = callbacks;
        this.source = source;
    }

    @Override
    public <U extends @Nullable Object> CompletableFuture<U> newIncompleteFuture() {
        return new RequestFuture<>(callbacks, source);
    }

    @Override
    public Executor defaultExecutor() {
        return callbacks;
    }

    @Override
    public <U extends @Nullable Object> CompletableFuture<U> handle(
            BiFunction<? super T, Throwable, ? extends U> handler) {
        onHandlerAdded();
        return super.handle(handler);
    }

    @Override
    public CompletableFuture<T> whenComplete(BiConsumer<? super T, ? super Throwable> action) {
        onHandlerAdded();
        return super.whenComplete(action);
    }

    @Override
    public CompletableFuture<T> exceptionally(Function<Throwable, ? extends T> handler) {
        onHandlerAdded();
        return super.exceptionally(handler);
    }

    @Override
    public <U extends @Nullable Object> CompletableFuture<U> handleAsync(
            BiFunction<? super T, Throwable, ? extends U> handler) {
        onHandlerAdded();
        return super.handleAsync(handler);
    }

    @Override
    public <U extends @Nullable Object> CompletableFuture<U> handleAsync(
            BiFunction<? super T, Throwable, ? extends U> handler, Executor executor) {
        onHandlerAdded();
        return super.handleAsync(handler, executor);
    }

    @Override
    public CompletableFuture<T> whenCompleteAsync(BiConsumer<? super T, ? super Throwable> action) {
        onHandlerAdded();
        return super.whenCompleteAsync(action);
    }

    @Override
    public CompletableFuture<T> whenCompleteAsync(BiConsumer<? super T, ? super Throwable> action, Executor executor) {
        onHandlerAdded();
        return super.whenCompleteAsync(action, executor);
    }

    @Override
    public CompletableFuture<T> exceptionallyAsync(Function<Throwable, ? extends T> handler) {
        onHandlerAdded();
        return super.exceptionallyAsync(handler);
    }

    @Override
    public CompletableFuture<T> exceptionallyAsync(Function<Throwable, ? extends T> handler, Executor executor) {
        onHandlerAdded();
        return super.exceptionallyAsync(handler, executor);
    }

    @Override
    public CompletableFuture<T> exceptionallyCompose(Function<Throwable, ? extends CompletionStage<T>> handler) {
        onHandlerAdded();
        return super.exceptionallyCompose(handler);
    }

    @Override
    public CompletableFuture<T> exceptionallyComposeAsync(Function<Throwable, ? extends CompletionStage<T>> handler) {
        onHandlerAdded();
        return super.exceptionallyComposeAsync(handler);
    }

    @Override
    public CompletableFuture<T> exceptionallyComposeAsync(
            Function<Throwable, ? extends CompletionStage<T>> handler, Executor executor) {
        onHandlerAdded();
        return super.exceptionallyComposeAsync(handler, executor);
    }

    @Override
    public T getNow(T valueIfAbsent) {
        return isDone() ? join() : valueIfAbsent;
    }

    @Override
    public Throwable exceptionNow() {
        return given(super.exceptionNow());
    }

    /** The error that reaches this stage may be another request's, as after {@code thenCompose}. */
    private void onHandlerAdded() {
        source.onHandled();
        var _ = super.whenComplete((_, error) -> callbacks.onGiven(error));
    }

    /** Notes that the program is being given the error. A wait that ends before the request does tells it nothing. */
    private <E extends Throwable> E given(E error) {
        source.onHandled();
        callbacks.onGiven(error);
        return error;
    }

    @Override
    public T get(long limit, TimeUnit unit) throws InterruptedException, ExecutionException, TimeoutException {
        try {
            return super.get(limit, unit);
        } catch (ExecutionException e) {
            throw given(e);
        }
    }

    @Override
    public T get() throws InterruptedException, ExecutionException {
        await(RunningClock.nanoTime());
        try {
            return super.get();
        } catch (ExecutionException e) {
            throw given(e);
        }
    }

    /** As with any future, an interrupt is left for later. */
    @Override
    public T join() {
        long startNanos = RunningClock.nanoTime();
        boolean interrupted = false;
        try {
            while (!isDone()) {
                try {
                    await(startNanos);
                } catch (InterruptedException e) {
                    interrupted = true;
                }
            }
            return super.join();
        } catch (CompletionException e) {
            throw given(e);
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** A pool may need another thread to run what this one waits for. */
    private void await(long startNanos) throws InterruptedException {
        ForkJoinPool.managedBlock(new ForkJoinPool.ManagedBlocker() {
            @Override
            public boolean block() throws InterruptedException {
                try {
                    step(RunningClock.nanoTime() - startNanos);
                } catch (Failure failure) {
                    throw source.exception.apply(failure);
                }
                return isDone();
            }

            @Override
            public boolean isReleasable() {
                return isDone();
            }
        });
    }

    /** Once its own request has ended, a stage may wait for one that a callback has made, as in {@code thenCompose}. */
    private void step(long spentNanos) throws InterruptedException {
        Operation own = source.pending();
        boolean isOwn = own != null && !own.hasEnded();
        Completion pending = isOwn ? own : callbacks.awaitedByAny();
        long timeoutNanos = Math.max(callbacks.progress.timeoutNanos, source.timeoutNanos);
        if (pending != null) {
            try {
                Wait.untilEither(pending, this, isOwn ? source.timeoutNanos : timeoutNanos, spentNanos);
            } catch (Failure.Interrupted e) {
                Thread.interrupted();
                throw new InterruptedException(e.getMessage());
            }
        }
        if (spentNanos >= timeoutNanos && !isDone()) {
            throw new Failure.Timeout(callbacks.progress.who()
                    + ": the wait for a future's callbacks timed out after " + Words.duration(timeoutNanos)
                    + "; if they are only slow, raise the timeout (RANKWIRE_TIMEOUT)");
        }
        try {
            super.get(LOOK_MILLIS, TimeUnit.MILLISECONDS);
        } catch (TimeoutException | ExecutionException | CancellationException e) {
            // The caller looks again.
        }
    }
}
