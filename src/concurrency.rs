//! Taking a lock, and moving long work off the threads that serve calls.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::runtime::{Handle, RuntimeFlavor};
use tokio_util::sync::CancellationToken;

/// A panic under the lock has cost its own call, and must not cost every later one.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs a long computation here, while this thread's other calls move to another.
pub(crate) fn run_blocking<T>(work: impl FnOnce() -> T) -> T {
    let can_hand_over =
        Handle::try_current().is_ok_and(|runtime| runtime.runtime_flavor() == RuntimeFlavor::MultiThread);
    if can_hand_over { tokio::task::block_in_place(work) } else { work() }
}

/// As [`run_blocking`], for work that waits for the store between its computations. It runs to its end even if the
/// caller gives up. None if it panics, or if the runtime stops first.
pub(crate) async fn detached<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> Option<T> {
    let (runtime, stopped) = (Handle::current(), CancellationToken::new());
    // A runtime that stops drops its tasks and then waits for its threads, so the task tells the thread to leave.
    let guard = stopped.clone().drop_guard();
    let thread = tokio::task::spawn_blocking(move || runtime.block_on(stopped.run_until_cancelled_owned(work)));
    #[expect(clippy::disallowed_methods, reason = "nobody has been told that it is done, so shutdown need not wait")]
    let task = tokio::spawn(async move {
        let _guard = guard;
        thread.await
    });
    task.await.ok()?.ok()?
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn detached_work_outlives_a_caller_that_gives_up() {
        let ((start, started), (resume, resumed), (finish, finished)) =
            (oneshot::channel(), oneshot::channel(), oneshot::channel());
        let work = detached(async move {
            start.send(()).unwrap();
            finish.send(resumed.await.unwrap()).unwrap();
        });
        tokio::select! {
            _ = work => panic!("the work cannot have ended"),
            _ = started => {}
        }
        resume.send(7).unwrap();
        assert_eq!(finished.await, Ok(7));
    }
}
