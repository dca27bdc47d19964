//! The store's [`Timers`].

use std::time::SystemTime;

use bytes::Bytes;
use nimbus_core::store::{DueTimers, StoreError, Timer, Timers};
use nimbus_core::{BoxFuture, Result};
use serde::{Deserialize, Serialize};

use crate::SqlStore;
use crate::db::{Access, Row, Transaction, Value, values};
use crate::schema::lock::lock_timers;
use crate::table::key::{escape, key, unescape};
use crate::table::{nanos, time};

#[derive(Serialize, Deserialize)]
struct Content {
    message_type: String,
    lane: String,
    parcel: String,
}

impl Timers for SqlStore {
    fn schedule<'a>(&'a self, timer: &'a Timer) -> BoxFuture<'a, Result<(), StoreError>> {
        Box::pin(self.run(async {
            let content = serde_json::to_vec(&Content {
                message_type: timer.message_type.clone(),
                lane: timer.lane.clone(),
                parcel: timer.parcel.clone(),
            })?;
            let mut tx = self.db().begin(Access::Write).await?;
            let sequence = tx.ints(tx.dialect.new_ids(), values![1usize]).await?.pop();
            let insert = "INSERT INTO timers VALUES ($1, $2, $3, $4, $5, NULL, 0, 0, NULL, $6)
                ON CONFLICT (message_id) DO NOTHING";
            let values = values![
                escape(&timer.message_id),
                escape(&timer.sender),
                nanos(timer.due),
                sequence,
                key(&timer.lane),
                Bytes::from(content),
            ];
            tx.fetch(insert, values).await?;
            tx.commit().await
        }))
    }

    fn waiting<'a>(
        &'a self,
        message_id: &'a str,
    ) -> BoxFuture<'a, Result<Option<Timer>, StoreError>> {
        Box::pin(self.read(async move |tx| {
            let waiting = "message_id = $1 AND is_being_sent = 0";
            Ok(select(tx, waiting, values![escape(message_id)])
                .await?
                .pop())
        }))
    }

    fn upcoming(&self, limit: usize) -> BoxFuture<'_, Result<Vec<Timer>, StoreError>> {
        Box::pin(self.scheduled(limit))
    }

    fn cancel<'a>(&'a self, message_id: &'a str) -> BoxFuture<'a, Result<bool, StoreError>> {
        let delete = "DELETE FROM timers WHERE message_id = $1 AND is_being_sent = 0 RETURNING due";
        Box::pin(async move { Ok(self.change(delete, values![escape(message_id)]).await? > 0) })
    }

    fn take_due<'a>(
        &'a self,
        senders: &'a [String],
        now: SystemTime,
        held_until: SystemTime,
        limit: usize,
    ) -> BoxFuture<'a, Result<DueTimers, StoreError>> {
        Box::pin(async move {
            let (mut due, busy) = self.read(async |tx| look(tx, senders, now).await).await?;
            let mut ids = Vec::new();
            for sender in busy {
                let room = limit - ids.len();
                ids.extend(self.run(self.take(&sender, now, held_until, room)).await?);
            }
            if !ids.is_empty() {
                let taken = format!("message_id {}", self.db().dialect().in_list("$1"));
                let taken = format!("{taken} ORDER BY due, sequence");
                due.timers = (self.read(async |tx| select(tx, &taken, values![ids]).await)).await?;
            }
            Ok(due)
        })
    }

    fn sent<'a>(&'a self, message_ids: &'a [String]) -> BoxFuture<'a, Result<(), StoreError>> {
        let among_ids = self.db().dialect().in_list("$1");
        let delete = format!("DELETE FROM timers WHERE message_id {among_ids}");
        Box::pin(async move { (self.change(&delete, values![keys(message_ids)]).await).map(drop) })
    }

    fn put_back<'a>(
        &'a self,
        message_ids: &'a [String],
        error: &'a str,
        held_until: SystemTime,
    ) -> BoxFuture<'a, Result<(), StoreError>> {
        let update = format!(
            "UPDATE timers SET held_until = $2, is_being_sent = 0, failures = failures + 1,
                error = $3 WHERE message_id {}",
            self.db().dialect().in_list("$1")
        );
        let error = Bytes::from(error.to_owned());
        let values = values![keys(message_ids), nanos(held_until), error];
        Box::pin(async move { self.change(&update, values).await.map(drop) })
    }
}

impl SqlStore {
    /// The scheduled messages that are due first, of any sender.
    #[doc(hidden)]
    pub async fn scheduled(&self, limit: usize) -> Result<Vec<Timer>, StoreError> {
        self.read_additions(async |tx| {
            let next = "SELECT sender FROM timers WHERE sender > $1 ORDER BY sender LIMIT 1";
            let (mut timers, mut sender) = (Vec::new(), String::new());
            while let Some(row) = tx.fetch(next, values![sender]).await?.pop() {
                sender = row.text(0)?.to_owned();
                let first = "sender = $1 ORDER BY due, sequence LIMIT $2";
                timers.extend(select(tx, first, values![&*sender, limit]).await?);
            }
            timers.sort_by_key(|timer| timer.due);
            timers.truncate(limit);
            Ok(timers)
        })
        .await
    }

    /// Holds one sender's due timers, and gives their keys.
    async fn take(
        &self,
        sender: &str,
        now: SystemTime,
        held_until: SystemTime,
        limit: usize,
    ) -> Result<Vec<String>> {
        let mut tx = lock_timers(self.db(), sender).await?;
        let free = tx.dialect.among(
            "SELECT message_id FROM timers WHERE sender = $1 AND due <= $2 AND lane NOT IN (
                SELECT lane FROM timers WHERE sender = $1 AND held_until > $2
             ) ORDER BY due, sequence LIMIT $3",
        );
        let hold = format!(
            "UPDATE timers SET held_until = $4, is_being_sent = 1 WHERE message_id {free}
             RETURNING message_id"
        );
        let rows = (tx.fetch(&hold, values![sender, nanos(now), limit, nanos(held_until)])).await?;
        tx.commit().await?;
        rows.iter().map(|row| Ok(row.text(0)?.to_owned())).collect()
    }

    /// Runs one statement, and counts the rows that it returns.
    async fn change(&self, statement: &str, values: Vec<Value>) -> Result<usize, StoreError> {
        self.run(async {
            let mut tx = self.db().begin(Access::Write).await?;
            let rows = tx.fetch(statement, values).await?;
            tx.commit().await?;
            Ok(rows.len())
        })
        .await
    }
}

/// All of the answer but its timers, and the keys of the senders that have any due.
async fn look(
    tx: &mut Transaction,
    senders: &[String],
    now: SystemTime,
) -> Result<(DueTimers, Vec<String>)> {
    let first = |column: &str, rest: &str| {
        format!("(SELECT {column} FROM timers WHERE sender = list.value AND {rest} LIMIT 1)")
    };
    let sql = format!(
        "SELECT list.value, {}, {}, {} FROM {}",
        first("due", "due <= $2 ORDER BY due"),
        first("due", "due > $2 ORDER BY due"),
        first(
            "error",
            "held_until IS NOT NULL AND error IS NOT NULL ORDER BY held_until"
        ),
        tx.dialect.list("$1")
    );
    let (mut due, mut busy) = (DueTimers::default(), Vec::new());
    for row in tx.fetch(&sql, values![keys(senders), nanos(now)]).await? {
        if let Some(earliest) = row.maybe_int(1)? {
            busy.push((earliest, row.text(0)?.to_owned()));
        }
        due.next_due = (due.next_due.into_iter().chain(row.maybe_int(2)?.map(time))).min();
        due.error = due.error.or(error(&row, 3)?);
    }
    busy.sort();
    Ok((due, busy.into_iter().map(|(_, sender)| sender).collect()))
}

async fn select(tx: &mut Transaction, condition: &str, values: Vec<Value>) -> Result<Vec<Timer>> {
    let columns = "message_id, sender, due, failures, error, content";
    let sql = format!("SELECT {columns} FROM timers WHERE {condition}");
    let rows = tx.fetch(&sql, values).await?;
    let timers = rows.into_iter().map(|row| {
        let content: Content = serde_json::from_slice(row.blob(5)?)?;
        let (id, sender) = (unescape(row.text(0)?)?, unescape(row.text(1)?)?);
        let mut timer = Timer::new(id, sender, time(row.int(2)?), content.parcel);
        (timer.message_type, timer.lane) = (content.message_type, content.lane);
        (timer.failures, timer.error) = (row.int(3)?.try_into()?, error(&row, 4)?);
        Ok(timer)
    });
    timers.collect()
}

fn error(row: &Row, column: usize) -> Result<Option<String>> {
    let bytes = row.maybe_blob(column)?;
    Ok(bytes.map(|bytes| String::from_utf8_lossy(bytes).into_owned()))
}

fn keys(texts: &[String]) -> Vec<String> {
    Vec::from_iter(texts.iter().map(|text| escape(text)))
}
