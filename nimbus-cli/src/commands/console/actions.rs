//! The only code that changes the store. Each form says what the operator saw, so that a second
//! operator's does nothing.

use std::time::{Duration, SystemTime};

use axum::{Extension, response::Redirect};
use nimbus_core::store::{ActionKind, StoreError, Summary};
use tokio::{
    sync::watch::Sender,
    time::{sleep, timeout},
};

use super::{
    params::Params,
    problem::Problem,
    receipts::{DONE, Progress, Report},
    request,
    state::{Visit, Visiting},
    target::{Target, Verb},
    view::{messages, text::counted},
};
use crate::commands::resolver::operation::Operation;

/// After this the operator gets a page, which says that the action goes on.
const PATIENCE: Duration = Duration::from_secs(15);
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(1);
/// A report links to this many messages at most.
const MOST_LINKS: usize = 5;

/// Whatever was or may have been done ends in a redirect, so that reloading repeats nothing.
pub(super) async fn act(Extension(visit): Visiting) -> Result<Redirect, Problem> {
    let back = visit.params.back().to_owned();
    let (mut receipt, sender) = (visit.console.receipts).open(&visit.operator, &visit.params);
    if let Some(progress) = sender {
        // A task of its own finishes even if the browser leaves.
        tokio::spawn(async move {
            progress.send_replace(match carry_out(&visit, &progress).await {
                Ok(report) => Progress::Done(report),
                Err(Problem::StoreDown(cause)) => Progress::NotDone(cause),
                Err(problem) => Progress::Refused(problem),
            });
        });
    }
    let ended = (receipt.progress).wait_for(|progress| !matches!(progress, Progress::Running));
    if let Ok(Ok(progress)) = timeout(PATIENCE, ended).await
        && let Progress::Refused(problem) = &*progress
    {
        return Err(problem.clone());
    }
    let (path, query) = back.split_once('?').unwrap_or((&back, ""));
    let back = Params::parse(query.as_bytes()).with(DONE, &receipt.id);
    Ok(Redirect::to(&back.url(path)))
}

async fn carry_out(visit: &Visit, progress: &Sender<Progress>) -> Result<Report, Problem> {
    let (store, back) = (visit.console.store()?, visit.params.back());
    let Some(operation) = request::operation(store, &visit.params).await? else {
        return resubmit_or_skip(visit, progress).await;
    };
    if let Some(why) = operation.refusal(store).await? {
        return Err(Problem::Refused(why, back.to_owned()));
    }
    let (by, at) = (visit.operator.signature(), SystemTime::now());
    let mut text = operation.report();
    match operation.apply(store, &by, at).await {
        Ok(true) => {}
        Ok(false) => return Err(Problem::stale(back)),
        Err(error) => {
            if !find_out(progress, &error, || operation.has_happened(store, &by, at)).await {
                return Err(error.into());
            }
            // Neither a cancelled message nor a sent one leaves a trace in the schedule.
            if matches!(operation, Operation::Cancel(_)) {
                text = "The message is no longer scheduled: it was cancelled, unless it came due while the store was down.".to_owned();
            }
        }
    }
    if matches!(operation, Operation::Forget(_)) {
        visit.console.catalogs.expire().await;
    }
    let links = match &operation {
        Operation::EndHandoff(record, _) | Operation::Edit(record, _) => {
            vec![link(&record.summary)]
        }
        _ => Vec::new(),
    };
    Ok(Report { text, links })
}

fn link(message: &Summary) -> (String, String) {
    (messages::title(message), messages::url(message))
}

async fn resubmit_or_skip(visit: &Visit, progress: &Sender<Progress>) -> Result<Report, Problem> {
    let (store, form) = (visit.console.store()?, &visit.params);
    let verb = Verb::of(form)?;
    let target = Target::find(store, form, verb.kind).await?;
    let selection = &target.selection;
    // Picks name each message as it was seen. A search could find others by now.
    let is_as_seen =
        form.get("all").is_none() || form.get("seen") == Some(&selection.fingerprint());
    let stale = || Problem::stale(form.back());
    if selection.count() == 0 || !is_as_seen {
        return Err(stale());
    }
    let few = Some(selection.sequences()).filter(|all| all.len() <= MOST_LINKS);
    let linked = store.numbered(&few.unwrap_or_default()).await?;

    let (by, at) = (visit.operator.signature(), SystemTime::now());
    let (acted, why_left) = match store.act_on(selection, &by, at).await {
        Ok(0) => return Err(stale()),
        Ok(acted) => (acted, "that had changed since you looked"),
        Err(error) => match find_out(progress, &error, || store.acted_on(selection, &by, at)).await
        {
            0 => return Err(error.into()),
            acted => (acted, "because the store failed"),
        },
    };
    let mut text = format!("{} {}.", verb.past, counted(acted, "message"));
    if let left @ 1.. = selection.count() + target.left_out - acted {
        text += &format!(" Left {} {why_left}.", counted(left, "message"));
    }
    if verb.kind == ActionKind::Resubmit {
        text += " A running service starts within a second; a stopped or paused one, when it runs again.";
    }
    let links = linked.iter().map(link).collect();
    Ok(Report { text, links })
}

/// A write that failed may have been committed. This asks the store until it can tell.
async fn find_out<T, Answer: Future<Output = Result<T, StoreError>>>(
    progress: &Sender<Progress>,
    error: &StoreError,
    ask: impl Fn() -> Answer,
) -> T {
    progress.send_replace(Progress::Unknown(error.to_string()));
    loop {
        sleep(ASK_AGAIN_AFTER).await;
        if let Ok(answer) = ask().await {
            return answer;
        }
    }
}
