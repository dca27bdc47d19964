//! The messages that a resubmit or skip applies to. The confirmation and the action both find them
//! here, so the one says what the other does.

use std::time::UNIX_EPOCH;

use nimbus_core::store::{ActionKind, Record, Store, StoreError, Summary};
use nimbus_resolver::{SqlStore, operator::Selection};

use super::{filter::Filter, params::Params, problem::Problem};
use crate::commands::resolver::filter::select_one;

/// More than any page has rows.
const MOST_PICKS: usize = 200;
/// The parameter that narrows a target: to one error by its id, or to [`FAILURES`].
pub(super) const ONLY: &str = "only";
pub(super) const FAILURES: &str = "failures";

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

pub(super) struct Target {
    pub selection: Selection,
    /// What finds the same messages again, and none that arrive later.
    pub params: Params,
    /// How many picked messages have changed, or do not allow the action.
    pub left_out: u64,
}

impl Target {
    pub(super) async fn find(
        store: &SqlStore,
        params: &Params,
        kind: ActionKind,
    ) -> Result<Self, Problem> {
        // Without `all`, ticking no box would mean every message.
        let mut target = match params.get("all") {
            Some(_) => Self::searched(store, params, kind).await?,
            None => Self::picked(store, params, kind).await?,
        };
        for only in params.all(ONLY) {
            match only {
                FAILURES => target.selection.keep_failures(),
                id => target.selection.keep_error(id),
            }
            target.params = target.params.and(ONLY, only);
        }
        Ok(target)
    }

    async fn searched(
        store: &SqlStore,
        params: &Params,
        kind: ActionKind,
    ) -> Result<Self, Problem> {
        let filter = Filter::read(store, params).await?;
        let selection = (store.select(&filter.query, Some(&filter.errors), kind)).await?;
        let params = filter.pinned().with("before", selection.before());
        Ok(Self {
            params: params.with("all", "yes"),
            selection,
            left_out: 0,
        })
    }

    async fn picked(store: &SqlStore, params: &Params, kind: ActionKind) -> Result<Self, Problem> {
        if params.all("pick").count() > MOST_PICKS {
            let why = format!("pick: at most {MOST_PICKS} at once; use a filter for more");
            return Err(Problem::BadRequest(why));
        }
        let mut target = Self {
            selection: Selection::empty(kind),
            params: Params::default(),
            left_out: 0,
        };
        for seen in params.all("pick") {
            match unchanged(store, seen, kind).await? {
                Some(selection) => {
                    target.selection.merge(selection);
                    target.params = target.params.and("pick", seen);
                }
                None => target.left_out += 1,
            }
        }
        Ok(target)
    }
}

/// Names one message as it is now. Whatever happens to it changes this.
pub(super) fn pick(message: &Summary) -> String {
    let changed = message.updated_at.duration_since(UNIX_EPOCH);
    let changed = changed.unwrap_or_default().as_nanos();
    format!("{}.{}.{changed}", message.sequence, message.attempts)
}

/// The message whose number in the store a text, such as a [`pick`], starts with.
pub(super) async fn by_number(store: &SqlStore, text: &str) -> Result<Option<Summary>, StoreError> {
    let number = text.split('.').next().and_then(|n| n.parse().ok());
    Ok(store.numbered(number.as_slice()).await?.pop())
}

const GONE: Problem = Problem::NotFound(
    "The store has no such message. Completed and skipped ones are dropped after its retention.",
);

pub(super) async fn record(store: &SqlStore, number: &str) -> Result<Record, Problem> {
    let message = by_number(store, number).await?.ok_or(GONE)?;
    let record = store.record(&message.endpoint, &message.message_id).await?;
    record.ok_or(GONE)
}

/// The picked message, if it is as it was seen and allows the action.
async fn unchanged(
    store: &SqlStore,
    seen: &str,
    kind: ActionKind,
) -> Result<Option<Selection>, StoreError> {
    let Some(message) = by_number(store, seen).await? else {
        return Ok(None);
    };
    let selection = select_one(store, &message, kind).await?;
    // Read again, after selecting: the selection guards only against what happens later.
    let current = by_number(store, seen).await?;
    let is_same = current.is_some_and(|current| pick(&current) == seen);
    Ok((is_same && selection.count() == 1).then_some(selection))
}
