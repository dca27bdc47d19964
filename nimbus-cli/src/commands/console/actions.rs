//! Resubmit and skip. Each form says what the operator saw, so that a repeated request, or a
//! second operator's, does nothing.

use std::time::{SystemTime, UNIX_EPOCH};

use axum::{Extension, response::Redirect};
use nimbus_core::store::{ActionKind, Query, StoreError, Summary};
use nimbus_resolver::{SqlStore, operator::Selection};

use super::{
    filter::Filter,
    page::{Problem, Visit, Visiting},
    pages::message::by_number,
    params::Params,
    view::text::counted,
};

/// The parameter that tells the next page what was done.
pub(super) const DONE: &str = "done";
/// More than any page has rows.
const MOST_PICKS: usize = 200;

/// How an action is named.
#[derive(Clone, Copy)]
pub(super) struct Verb {
    pub kind: ActionKind,
    pub label: &'static str,
    pub past: &'static str,
}

pub(super) const RESUBMIT: Verb = Verb {
    kind: ActionKind::Resubmit,
    label: "Resubmit",
    past: "Resubmitted",
};

pub(super) const SKIP: Verb = Verb {
    kind: ActionKind::Skip,
    label: "Skip",
    past: "Skipped",
};

impl Verb {
    pub(super) fn named(name: &str) -> Option<Self> {
        [RESUBMIT, SKIP]
            .into_iter()
            .find(|verb| verb.kind.to_string() == name)
    }

    pub(super) fn of(params: &Params) -> Result<Self, Problem> {
        (params.get("action").and_then(Self::named))
            .ok_or_else(|| Problem::BadRequest("action: use resubmit or skip".to_owned()))
    }
}

/// Names one message as it is now. Whatever happens to it changes this.
pub(super) fn pick(message: &Summary) -> String {
    let changed = message.updated_at.duration_since(UNIX_EPOCH);
    let changed = changed.unwrap_or_default().as_nanos();
    format!("{}.{}.{changed}", message.sequence, message.attempts)
}

/// The message alone, if it allows the action.
pub(super) async fn select_one(
    store: &SqlStore,
    message: &Summary,
    kind: ActionKind,
) -> Result<Selection, StoreError> {
    let mut query = Query::default();
    query.endpoint = Some(message.endpoint.clone());
    query.message_id = Some(message.message_id.clone());
    store.select(&query, None, kind).await
}

/// The picked messages that are unchanged and allow the action, in the order in which to act.
pub(super) async fn picked(
    store: &SqlStore,
    params: &Params,
    kind: ActionKind,
) -> Result<Vec<(Summary, Selection)>, Problem> {
    let picks = Vec::from_iter(params.all("pick"));
    if picks.len() > MOST_PICKS {
        let why = format!("pick: at most {MOST_PICKS} at once; use a filter for more");
        return Err(Problem::BadRequest(why));
    }
    let mut found = Vec::new();
    for seen in picks {
        let number = seen.split('.').next().unwrap_or_default();
        let Some(message) = by_number(store, number).await? else {
            continue;
        };
        let selection = select_one(store, &message, kind).await?;
        // Read again, after selecting: the selection guards only against what happens later.
        let current = by_number(store, number).await?;
        if selection.count() == 1 && current.is_some_and(|current| pick(&current) == seen) {
            found.push((message, selection));
        }
    }
    found.sort_by_key(|(message, _)| message.sequence);
    found.dedup_by_key(|(message, _)| message.sequence);
    // Skipping a blocker first would release, and run, what was to be skipped too.
    if kind == ActionKind::Skip {
        found.reverse();
    }
    Ok(found)
}

pub(super) async fn act(Extension(visit): Visiting) -> Result<Redirect, Problem> {
    // A task of its own finishes even if the browser leaves.
    tokio::spawn(carry_out(visit))
        .await
        .map_err(|error| Problem::Interrupted(error.to_string()))?
}

async fn carry_out(visit: Visit) -> Result<Redirect, Problem> {
    let (store, form) = (visit.console.store()?, &visit.params);
    let kind = Verb::of(form)?.kind;
    let stale = || Problem::Stale(form.back().to_owned());
    let (selections, asked) = if let Some(search) = form.get("search") {
        let filter = Filter::parse(&Params::parse(search.trim_start_matches('?').as_bytes()))?;
        let selection = store.select(&filter.query, filter.group(), kind).await?;
        if form.get("seen") != Some(&selection.fingerprint()) {
            return Err(stale());
        }
        let count = selection.count();
        (vec![selection], count)
    } else {
        let picked = picked(store, form, kind).await?;
        let selections = picked.into_iter().map(|(_, selection)| selection);
        (selections.collect(), form.all("pick").count() as u64)
    };

    let (by, mut acted) = (visit.operator.signature(), 0);
    for selection in &selections {
        let count = store.act_on(selection, &by, SystemTime::now()).await;
        acted += count.map_err(|error| Problem::Interrupted(error.to_string()))?;
    }
    if acted == 0 {
        return Err(stale());
    }
    let (path, query) = form.back().split_once('?').unwrap_or((form.back(), ""));
    let done = format!("{kind}.{acted}.{}", asked.saturating_sub(acted));
    let back = Params::parse(query.as_bytes()).with(DONE, done);
    Ok(Redirect::to(&back.url(path)))
}

/// What the last action did, in words.
pub(super) fn report(params: &Params) -> Option<String> {
    let mut parts = params.get(DONE)?.split('.');
    let verb = Verb::named(parts.next()?)?;
    let mut count = || parts.next()?.parse::<u64>().ok();
    let mut report = format!("{} {}.", verb.past, counted(count()?, "message"));
    if let left @ 1.. = count()? {
        report += &format!(
            " Left {} that had changed since you looked.",
            counted(left, "message")
        );
    }
    if verb.kind == ActionKind::Resubmit {
        report += " A running service starts within a second; a stopped one, when it starts.";
    }
    Some(report)
}
