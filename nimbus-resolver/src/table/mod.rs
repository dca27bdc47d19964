//! How a record is spelled in the table `messages`.

mod history;
pub(crate) mod key;
pub(crate) mod pattern;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use nimbus_core::__tooling::ledger::{Entry, State};
use nimbus_core::Result;
use nimbus_core::store::{Arrival, Status};

use crate::db::{Row, Transaction, Value, values};
use key::{digest, escape, is_digest, key, unescape};

/// Where an unresolved record is in its lane. The higher, the more it holds its session.
pub(crate) const LIVE: i64 = 1;
pub(crate) const PARKED: i64 = 2;
pub(crate) const DEFERRED: i64 = 3;
pub(crate) const BLOCKING: i64 = 4;

/// Added to the sequence of a head that has a lease, so that a claim never has to step over it.
pub(crate) const LEASED_HEAD: i64 = 1 << 62;

/// How many ids share a row of `spans`.
pub(crate) const BLOCK: i64 = 2048;

/// The columns that are written once, after `id`, in the order of [`fixed_values`].
pub(crate) const FIXED: &str = "sequence, received_at, stream, endpoint, message_id, \
    message_type, session_key, conversation_id, long_texts";
/// The columns that change, in the order of [`state_values`].
pub(crate) const STATE: &str =
    "status, updated_at, lease_until, starts, kept_by_broker, place, lane, history, failure_group";

/// A record as it was read.
pub(crate) struct Stored {
    pub(crate) endpoint: String,
    /// Its bytes are empty unless they were asked for.
    pub(crate) entry: Entry,
    pub(crate) failure_group: Option<String>,
}

/// Reads the records that meet a condition, in order of arrival and without their bytes.
pub(crate) async fn select(
    tx: &mut Transaction,
    condition: &str,
    values: Vec<Value>,
) -> Result<Vec<Stored>> {
    // A null that PostgreSQL can tell the type of.
    select_with(tx, "NULLIF(history, history)", condition, values).await
}

/// Like [`select`], with the bytes.
pub(crate) async fn select_whole(
    tx: &mut Transaction,
    condition: &str,
    values: Vec<Value>,
) -> Result<Vec<Stored>> {
    let bytes = "(SELECT bytes FROM bodies WHERE bodies.id = messages.id)";
    select_with(tx, bytes, condition, values).await
}

async fn select_with(
    tx: &mut Transaction,
    bytes: &str,
    condition: &str,
    values: Vec<Value>,
) -> Result<Vec<Stored>> {
    let sql = format!("SELECT {FIXED}, {STATE}, {bytes} FROM messages WHERE {condition}");
    let rows = tx.fetch(&sql, values).await?;
    let mut records = rows.into_iter().map(decode).collect::<Result<Vec<_>>>()?;
    records.sort_unstable_by_key(|stored| stored.entry.sequence);
    Ok(records)
}

fn decode(row: Row) -> Result<Stored> {
    let long_texts: BTreeMap<String, String> = match row.maybe_blob(8)? {
        Some(json) => serde_json::from_slice(json)?,
        None => BTreeMap::new(),
    };
    let text = |key: &str| -> Result<Arc<str>> {
        Ok(match long_texts.get(key) {
            Some(text) => text.as_str().into(),
            None => unescape(key)?.into(),
        })
    };
    let bytes = Bytes::copy_from_slice(row.maybe_blob(18)?.unwrap_or_default());
    let mut arrival = Arrival::new(text(row.text(4)?)?, bytes, time(row.int(1)?));
    arrival.message_type = text(row.text(5)?)?;
    arrival.session = row.maybe_text(6)?.map(text).transpose()?;
    arrival.conversation_id = row.maybe_text(7)?.map(text).transpose()?;
    arrival.ordered = row.maybe_text(15)?.is_some_and(|l| l.starts_with('s'));

    let mut entry = Entry::new(row.count(0)?, arrival);
    let state = &mut entry.state;
    state.status = row.text(9)?.parse()?;
    state.updated_at = time(row.int(10)?);
    state.lease = row.maybe_int(11)?.map(time);
    state.starts = row.int(12)?.try_into()?;
    state.kept_by_broker = row.int(13)? != 0;
    let place = row.maybe_int(14)?;
    state.parked = matches!(place, Some(PARKED | DEFERRED));
    state.blocks = place == Some(BLOCKING);
    if let Some(json) = row.maybe_blob(16)? {
        history::decode(json, state)?;
    }
    Ok(Stored {
        endpoint: unescape(row.text(3)?)?,
        entry,
        failure_group: row.maybe_text(17)?.map(str::to_owned),
    })
}

pub(crate) fn fixed_values(
    id: i64,
    endpoint: &str,
    stream: &str,
    arrival: &Arrival,
) -> Result<Vec<Value>> {
    let mut long_texts = BTreeMap::new();
    let mut keep = |text: &Arc<str>| {
        let key = key(text);
        if is_digest(&key) {
            long_texts.insert(key.clone(), text.to_string());
        }
        key
    };
    let mut row = values![
        id,
        nanos(arrival.received_at),
        stream,
        escape(endpoint),
        keep(&arrival.message_id),
        keep(&arrival.message_type),
        arrival.session.as_ref().map(&mut keep),
        arrival.conversation_id.as_ref().map(&mut keep),
    ];
    let json = (!long_texts.is_empty()).then(|| serde_json::to_vec(&long_texts));
    row.push(json.transpose()?.into());
    Ok(row)
}

pub(crate) fn state_values(entry: &Entry, failure_group: Option<String>) -> Result<Vec<Value>> {
    let state = &entry.state;
    let place = place(state);
    Ok(values![
        state.status.as_str(),
        nanos(state.updated_at),
        state.lease.map(nanos),
        i64::from(state.starts),
        i64::from(state.kept_by_broker),
        place,
        place.map(|_| lane(&entry.arrival, state)),
        history::encode(state)?,
        failure_group,
    ])
}

pub(crate) fn place(state: &State) -> Option<i64> {
    match state.status {
        Status::Pending if state.parked => Some(PARKED),
        Status::Pending => state.ordered.then_some(LIVE),
        Status::Deferred => Some(DEFERRED),
        _ => state.blocks.then_some(BLOCKING),
    }
}

/// The line in which an unresolved record waits: its session's, or one of its own.
pub(crate) fn lane(arrival: &Arrival, state: &State) -> String {
    match arrival.session.as_ref().filter(|_| state.ordered) {
        Some(session) => session_lane(session),
        None => format!("m{}", key(&arrival.message_id)),
    }
}

pub(crate) fn session_lane(session: &str) -> String {
    format!("s{}", key(session))
}

/// The group of a failure that waits for an operator.
pub(crate) fn failure_group(stream: &str, state: &State) -> Option<String> {
    (state.status.is_failure() && !state.kept_by_broker).then(|| {
        let pattern = pattern::pattern(state.reason.as_deref().unwrap_or_default());
        digest(&[stream, state.status.as_str(), &pattern])
    })
}

/// A record's id in SQL. One that is too large is larger than any that is stored.
pub(crate) fn id(sequence: u64) -> i64 {
    sequence.try_into().unwrap_or(i64::MAX)
}

/// Nanoseconds since 1970, held at the limits outside the years 1678 to 2262.
pub(crate) fn nanos(time: SystemTime) -> i64 {
    match time.duration_since(UNIX_EPOCH) {
        Ok(after) => i64::try_from(after.as_nanos()).unwrap_or(i64::MAX),
        Err(before) => i64::try_from(before.duration().as_nanos()).map_or(i64::MIN, |n| -n),
    }
}

pub(crate) fn time(nanos: i64) -> SystemTime {
    let distance = Duration::from_nanos(nanos.unsigned_abs());
    if nanos < 0 {
        UNIX_EPOCH - distance
    } else {
        UNIX_EPOCH + distance
    }
}
