//! A record's reason, attempts and actions, as the JSON in its `history` column.

use std::borrow::Cow;

use nimbus_core::__tooling::ledger::State;
use nimbus_core::Result;
use nimbus_core::store::{Action, ActionKind, Attempt};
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
    if state.reason.is_none() && state.attempts.is_empty() && state.actions.is_empty() {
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
    Ok(Some(serde_json::to_vec(&History {
        reason: state.reason.as_deref().map(Cow::from),
        attempts: attempts.collect(),
        actions: actions.collect(),
    })?))
}

pub(super) fn decode(json: &[u8], state: &mut State) -> Result<()> {
    let history: History = serde_json::from_slice(json)?;
    state.reason = history.reason.map(Cow::into_owned);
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
