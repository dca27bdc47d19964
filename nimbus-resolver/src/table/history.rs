//! A record's reason, attempts, actions and custody, as the JSON in its `history` column.
//!
//! A program without custody drops what it does not know when it changes a record. That is right:
//! the record then has no owner, and the one it had is fenced off.

use std::borrow::Cow;

use nimbus_core::__tooling::ledger::{Kept, State};
use nimbus_core::Result;
use nimbus_core::store::{Action, ActionKind, Attempt, Handoff, HandoffEnd};
use serde::{Deserialize, Serialize};

use super::{nanos, time};

#[derive(Serialize, Deserialize)]
struct History<'a> {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reason: Option<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    attempts: Vec<StoredAttempt<'a>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    actions: Vec<StoredAction<'a>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    owner: Option<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "is_false")]
    waits: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    interrupted: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    request: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    notes: Option<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    handoffs: Vec<StoredHandoff>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    early_end: Option<StoredEnd>,
}

fn is_false(flag: &bool) -> bool {
    !flag
}

#[derive(Serialize, Deserialize)]
struct StoredHandoff {
    label: String,
    handler: String,
    attempt: u32,
    deadline: i64,
    end: Option<StoredEnd>,
}

#[derive(Serialize, Deserialize)]
struct StoredEnd {
    error: Option<String>,
    by: String,
    at: i64,
}

impl From<&HandoffEnd> for StoredEnd {
    fn from(end: &HandoffEnd) -> Self {
        Self {
            error: end.error.clone(),
            by: end.by.clone(),
            at: nanos(end.at),
        }
    }
}

impl From<StoredEnd> for HandoffEnd {
    fn from(stored: StoredEnd) -> Self {
        Self::new(stored.error, stored.by, time(stored.at))
    }
}

#[derive(Serialize, Deserialize)]
struct StoredAttempt<'a> {
    number: u32,
    from: i64,
    to: i64,
    succeeded: Vec<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    error: Option<Cow<'a, str>>,
}

#[derive(Serialize, Deserialize)]
struct StoredAction<'a> {
    kind: String,
    by: Cow<'a, str>,
    at: i64,
}

pub(super) fn encode(state: &State) -> Result<Option<Vec<u8>>> {
    let kept = &state.kept;
    let has_none = state.reason.is_none() && state.attempts.is_empty() && state.actions.is_empty();
    if has_none && *kept == Kept::default() {
        return Ok(None);
    }
    let attempts = state.attempts.iter().map(|attempt| StoredAttempt {
        number: attempt.number,
        from: nanos(attempt.started_at),
        to: nanos(attempt.finished_at),
        succeeded: Vec::from_iter(attempt.succeeded.iter().map(|name| Cow::from(&**name))),
        error: attempt.error.as_deref().map(Cow::from),
    });
    let actions = state.actions.iter().map(|action| StoredAction {
        kind: action.kind.to_string(),
        by: Cow::from(&action.by),
        at: nanos(action.at),
    });
    let handoffs = kept.handoffs.iter().map(|handoff| StoredHandoff {
        label: handoff.label.clone(),
        handler: handoff.handler.clone(),
        attempt: handoff.attempt,
        deadline: nanos(handoff.deadline),
        end: handoff.end.as_ref().map(Into::into),
    });
    Ok(Some(serde_json::to_vec(&History {
        reason: state.reason.as_deref().map(Cow::from),
        attempts: attempts.collect(),
        actions: actions.collect(),
        owner: kept.owner.as_deref().map(Cow::from),
        waits: kept.waits,
        interrupted: kept.interrupted,
        request: kept.is_request,
        notes: kept.notes.as_deref().map(Cow::from),
        handoffs: handoffs.collect(),
        early_end: kept.early_end.as_deref().map(Into::into),
    })?))
}

pub(super) fn decode(json: &[u8], state: &mut State) -> Result<()> {
    let history: History = serde_json::from_slice(json)?;
    state.reason = history.reason.map(Cow::into_owned);
    let handoffs = history.handoffs.into_iter().map(|stored| {
        let deadline = time(stored.deadline);
        let mut handoff = Handoff::new(stored.label, stored.handler, stored.attempt, deadline);
        handoff.end = stored.end.map(Into::into);
        handoff
    });
    state.kept = Kept {
        owner: history.owner.map(Into::into),
        waits: history.waits,
        interrupted: history.interrupted,
        is_request: history.request,
        notes: history.notes.map(Into::into),
        handoffs: handoffs.collect(),
        early_end: history.early_end.map(|end| Box::new(end.into())),
    };
    for stored in history.attempts {
        let mut attempt = Attempt::new(stored.number, time(stored.from), time(stored.to));
        attempt.succeeded = stored.succeeded.into_iter().map(Into::into).collect();
        attempt.error = stored.error.map(Cow::into_owned);
        state.attempts.push(attempt);
    }
    for stored in history.actions {
        let kind = match stored.kind.as_str() {
            "resubmit" => ActionKind::Resubmit,
            "skip" => ActionKind::Skip,
            other => return Err(format!("a record has the unknown action {other:?}").into()),
        };
        (state.actions).push(Action::new(kind, stored.by, time(stored.at)));
    }
    Ok(())
}
