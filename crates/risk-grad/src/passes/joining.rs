//! Tasks within a task, whose requests go into the same passes.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

/// Runs `tasks` in step, and returns their results in order.
pub async fn side_by_side<F: Future>(tasks: impl IntoIterator<Item = F>) -> Vec<F::Output> {
    let mut tasks: Vec<_> = tasks.into_iter().map(|task| (Box::pin(task), None)).collect();
    poll_fn(|context| {
        let unfinished = tasks
            .iter_mut()
            .filter_map(|(task, result)| (!advance(task.as_mut(), result, context)).then_some(()));
        if unfinished.count() == 0 { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
    tasks.into_iter().filter_map(|(_, result)| result).collect()
}

/// The same for two tasks of any types.
pub async fn both<A: Future, B: Future>(first: A, second: B) -> (A::Output, B::Output) {
    let (mut first, mut second) = (pin!(first), pin!(second));
    let mut results = (None, None);
    poll_fn(|context| {
        let are_done = advance(first.as_mut(), &mut results.0, context)
            & advance(second.as_mut(), &mut results.1, context);
        let done = are_done.then(|| results.0.take().zip(results.1.take()));
        done.flatten().map_or(Poll::Pending, Poll::Ready)
    })
    .await
}

/// Runs `task` until it waits, unless it has its `result`. Returns whether it now has.
pub(super) fn advance<F: Future>(
    task: Pin<&mut F>,
    result: &mut Option<F::Output>,
    context: &mut Context,
) -> bool {
    if result.is_none()
        && let Poll::Ready(value) = task.poll(context)
    {
        *result = Some(value);
    }
    result.is_some()
}
