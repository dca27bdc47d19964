//! One page of records, by any combination of filters.
//!
//! Planners guess badly at filters that are each common and together rare, so the index is chosen
//! here. The table `counts` lists which streams (an endpoint and a type) have which statuses, and
//! a page is the merge of the newest records of each that matches.

use std::ops::Range;

use nimbus_core::Result;
use nimbus_core::store::{Query, Status};

use super::errors::{ErrorFilter, Phrase};
use crate::db::{Dialect, Transaction, Value, values};
use crate::table::key::{escape, key};
use crate::table::{self, BLOCK, Stored, nanos};

/// How far to count an index's matches when choosing between two.
const PROBE_LIMIT: i64 = 50_000;
/// The fewest records that a search by error reads at once.
const SCAN_STEP: usize = 100;

/// The columns that can lead a search, each with its own index.
const MESSAGE_ID: &str = "message_id";
const SESSION: &str = "session_key";
const CONVERSATION: &str = "conversation_id";
const FAILURE_GROUP: &str = "failure_group";
const STATUS: &str = "status";
/// The columns that pick streams.
const ENDPOINT: &str = "endpoint";
const MESSAGE_TYPE: &str = "message_type";

/// A column, and the key that it must equal.
type Filter = (&'static str, String);

#[derive(Default)]
struct Parameters(Vec<Value>);

impl Parameters {
    fn add(&mut self, value: impl Into<Value>) -> String {
        self.0.push(value.into());
        format!("${}", self.0.len())
    }
}

/// The statuses that a match can have.
pub(super) fn statuses(query: &Query, errors: Option<&ErrorFilter>) -> Vec<Status> {
    let by_text = errors.is_some_and(|errors| errors.text.is_some());
    let possible = |status: &Status| match query.status {
        // A record loses its error when it completes.
        Some(only) => *status == only && !(by_text && only == Status::Completed),
        None => !by_text || status.is_failure(),
    };
    Status::ALL.iter().copied().filter(possible).collect()
}

/// The records that match, newest first.
pub(crate) async fn page(
    tx: &mut Transaction,
    query: &Query,
    errors: Option<&ErrorFilter>,
) -> Result<Vec<Stored>> {
    let group = errors.and_then(|errors| errors.group.as_deref());
    let Some(text) = errors.and_then(|errors| errors.text.as_deref()) else {
        return candidates(tx, query, group, &[]).await;
    };
    // No index holds errors, so this reads the failures until the page is full.
    let (phrase, size) = (Phrase::new(text), query.page_size());
    let step = size.max(SCAN_STEP);
    let mut found = Vec::new();
    for status in statuses(query, errors) {
        let (mut query, enough) = (query.clone(), found.len().saturating_add(size));
        (query.status, query.limit) = (Some(status), Some(step));
        let mut more = true;
        while more && found.len() < enough {
            let page = candidates(tx, &query, group, &phrase.clues()).await?;
            more = page.len() == step;
            query.before = page.last().map(|stored| stored.entry.sequence);
            found.extend(page.into_iter().filter(|stored| {
                (stored.entry.state.reason.as_deref()).is_some_and(|error| phrase.is_in(error))
            }));
        }
    }
    found.sort_unstable_by_key(|stored| std::cmp::Reverse(stored.entry.sequence));
    found.truncate(size);
    Ok(found)
}

/// The records that match, and have each clue somewhere in their history.
async fn candidates(
    tx: &mut Transaction,
    query: &Query,
    failure_group: Option<&str>,
    clues: &[&str],
) -> Result<Vec<Stored>> {
    let filters = [
        (MESSAGE_ID, query.message_id.as_deref().map(key)),
        (SESSION, query.session.as_deref().map(key)),
        (CONVERSATION, query.conversation_id.as_deref().map(key)),
        (FAILURE_GROUP, failure_group.map(key)),
        (STATUS, query.status.map(|status| status.to_string())),
        (ENDPOINT, query.endpoint.as_deref().map(escape)),
        (MESSAGE_TYPE, query.message_type.as_deref().map(key)),
    ];
    let filters = Vec::from_iter(
        filters
            .into_iter()
            .filter_map(|(name, key)| Some((name, key?))),
    );
    let ids = id_range(tx, query).await?;
    let lead = leading_column(tx, &filters).await?;

    let mut parameters = Parameters::default();
    let limit = parameters.add(query.page_size());
    let order = if lead.is_some() { "sequence" } else { "id" };
    let (first, end) = (parameters.add(ids.start), parameters.add(ids.end));
    let mut conditions = format!("m.{order} >= {first} AND m.{order} < {end}");
    for (time, comparison) in [(query.since, ">="), (query.until, "<")] {
        if let Some(time) = time {
            let time = parameters.add(nanos(time));
            conditions += &format!(" AND m.received_at {comparison} {time}");
        }
    }
    for clue in clues {
        let history = match tx.dialect {
            Dialect::Sqlite => "CAST(m.history AS TEXT) LIKE",
            Dialect::Postgres => "encode(m.history, 'escape') COLLATE \"C\" ILIKE",
        };
        conditions += &format!(" AND {history} {}", parameters.add(format!("%{clue}%")));
    }
    let by_stream = matches!(lead, Some(SESSION | CONVERSATION | STATUS));
    for (column, key) in &filters {
        let picks_streams = matches!(*column, ENDPOINT | MESSAGE_TYPE) && by_stream;
        if picks_streams || (*column == STATUS && lead == Some(STATUS)) {
            continue;
        }
        // With the `||` no index applies.
        let hidden = if lead == Some(column) { "" } else { " || ''" };
        conditions += &format!(" AND m.{column}{hidden} = {}", parameters.add(key.as_str()));
    }
    let newest = |conditions: &str| {
        format!(
            "SELECT m.sequence FROM messages m WHERE {conditions}
             ORDER BY m.{order} DESC LIMIT {limit}"
        )
    };
    let picks = if by_stream {
        let join = match lead {
            Some(STATUS) => "m.stream = s.stream AND m.status = s.status",
            _ => "m.stream = s.stream",
        };
        let streams = streams(&filters, lead, &mut parameters);
        let each = newest(&format!("{join} AND {conditions}"));
        let picks = tx.dialect.for_each(&streams, &each);
        format!("{picks} ORDER BY 1 DESC LIMIT {limit}")
    } else {
        newest(&conditions)
    };
    let condition = format!("id {}", tx.dialect.among(&picks));
    let mut page = table::select(tx, &condition, parameters.0).await?;
    page.reverse();
    Ok(page)
}

/// The table `s` of the streams that can hold a match, with their statuses if the status leads.
fn streams(filters: &[Filter], lead: Option<&str>, parameters: &mut Parameters) -> String {
    let columns = match lead {
        Some(STATUS) => "stream, status",
        _ => "DISTINCT stream",
    };
    let mut streams = counts(filters, parameters);
    for (column, key) in filters {
        // One look at its index rules out a stream that would be read to its end in vain.
        if matches!(*column, SESSION | CONVERSATION) && lead != Some(column) {
            streams += &format!(
                " AND (
                    SELECT 1 FROM messages m WHERE m.{column} = {} AND m.stream = counts.stream
                    ORDER BY m.sequence LIMIT 1
                 ) IS NOT NULL",
                parameters.add(key.as_str())
            );
        }
    }
    format!("(SELECT {columns} {streams}) s")
}

/// The `FROM` and `WHERE` for the rows of `counts` that the filters leave.
fn counts(filters: &[Filter], parameters: &mut Parameters) -> String {
    let mut sql = "FROM counts WHERE total > 0".to_owned();
    for (column, key) in filters {
        if matches!(*column, ENDPOINT | MESSAGE_TYPE | STATUS) {
            sql += &format!(" AND {column} = {}", parameters.add(key.as_str()));
        }
    }
    sql
}

/// The ids outside which nothing can match.
async fn id_range(tx: &mut Transaction, query: &Query) -> Result<Range<i64>> {
    let end = query.before.map_or(i64::MAX, table::id);
    if query.since.is_none() && query.until.is_none() {
        return Ok(0..end);
    }
    let blocks = "SELECT COALESCE(min(block), 0), COALESCE(max(block) + 1, 0)
        FROM spans WHERE latest >= $1 AND earliest < $2";
    let since = query.since.map_or(i64::MIN, nanos);
    let until = query.until.map_or(i64::MAX, nanos);
    let rows = tx.fetch(blocks, values![since, until]).await?;
    match rows.first() {
        Some(row) => Ok(row.int(0)? * BLOCK..end.min(row.int(1)? * BLOCK)),
        None => Ok(0..0),
    }
}

/// The filtered column with the fewest matches, or none where there is no filter but time.
async fn leading_column(tx: &mut Transaction, filters: &[Filter]) -> Result<Option<&'static str>> {
    let indexed = |(column, _): &&Filter| !matches!(*column, ENDPOINT | MESSAGE_TYPE);
    let candidates = Vec::from_iter(filters.iter().filter(indexed));
    let (mut best, mut fewest) = match candidates[..] {
        [] => return Ok((!filters.is_empty()).then_some(STATUS)),
        [(column, _)] | [(column @ MESSAGE_ID, _), ..] => return Ok(Some(*column)),
        [(column, _), ..] => (*column, PROBE_LIMIT),
    };
    // The status comes first: its count is known, and limits how far the others are counted.
    for (column, key) in candidates.into_iter().rev() {
        let mut parameters = Parameters::default();
        let sql = if *column == STATUS {
            let counts = counts(filters, &mut parameters);
            format!("SELECT CAST(COALESCE(sum(total), 0) AS BIGINT) {counts}")
        } else {
            let (key, limit) = (parameters.add(key.as_str()), parameters.add(fewest));
            let mut matches = format!("SELECT m.sequence FROM messages m WHERE m.{column} = {key}");
            if *column != FAILURE_GROUP {
                let streams = streams(filters, Some(column), &mut parameters);
                let each = format!("{matches} AND m.stream = s.stream ORDER BY 1 LIMIT {limit}");
                matches = tx.dialect.for_each(&streams, &each);
            }
            format!("SELECT count(*) FROM ({matches} LIMIT {limit}) matches")
        };
        let matches = tx.ints(&sql, parameters.0).await?.pop().unwrap_or(0);
        if matches < fewest {
            (best, fewest) = (column, matches);
        }
    }
    Ok(Some(best))
}
