//! Records for people and for programs. Everything in them is a stranger's text.

use std::time::SystemTime;

use nimbus_core::__tooling::envelope::format_time;
use nimbus_core::store::{Summary, Timer};
use nimbus_resolver::operator::{Pause, Selection};
use serde_json::{Value, json};

use crate::output::{self, printable};

pub(super) fn summary_json(summary: &Summary) -> Value {
    json!({
        "sequence": summary.sequence,
        "endpoint": summary.endpoint,
        "messageId": summary.message_id,
        "messageType": summary.message_type,
        "session": summary.session,
        "conversationId": summary.conversation_id,
        "status": summary.status.as_str(),
        "reason": summary.reason,
        "blocksSession": summary.blocks_session,
        "attemptCount": summary.attempts,
        "receivedAt": format_time(summary.received_at),
        "updatedAt": format_time(summary.updated_at),
        "owner": summary.owner,
        "waitsUntil": summary.waits_until.map(format_time),
        "callerAnswered": summary.caller_answered,
    })
}

pub(super) fn table(summaries: &[Summary]) -> String {
    let rows = summaries.iter().map(|summary| {
        let blocks = if summary.blocks_session {
            ", blocks"
        } else {
            ""
        };
        [
            clip(&summary.message_id, 64),
            to_the_second(summary.received_at),
            clip(&summary.endpoint, 64),
            clip(short_type(&summary.message_type), 40),
            clip(summary.session.as_deref().unwrap_or("-"), 40),
            format!("{}{blocks}", summary.status),
            clip(summary.reason.as_deref().unwrap_or_default(), 60),
        ]
    });
    let headings = [
        "ID", "RECEIVED", "ENDPOINT", "TYPE", "SESSION", "STATUS", "REASON",
    ];
    output::table(headings, rows)
}

/// One printable line of about `most` characters at most.
pub(super) fn clip(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}...", printable(&text[..end])),
        None => printable(text).into_owned(),
    }
}

/// `ChargePayment` for `urn:message:Shop:ChargePayment`. A generic type keeps its arguments.
pub(super) fn short_type(urn: &str) -> &str {
    let name_end = urn.find('[').unwrap_or(urn.len());
    match &urn[urn[..name_end].rfind(':').map_or(0, |colon| colon + 1)..] {
        "" => "-",
        name => name,
    }
}

pub(super) fn messages(count: u64) -> String {
    format!("{count} message{}", if count == 1 { "" } else { "s" })
}

pub(super) fn to_the_second(time: SystemTime) -> String {
    let text = format_time(time);
    match text.split_once('.') {
        Some((whole, _)) => format!("{whole}Z"),
        None => text,
    }
}

/// Why running a request again may do its work twice.
pub(crate) const CALLER_ANSWERED: &str =
    "It is a request whose caller has had a fault or a timeout, and may have asked again.";

/// Why a resubmit by filter takes fewer messages than match.
pub(crate) fn requests_left_out(selection: &Selection) -> Option<String> {
    let requests = match selection.answered_requests() {
        0 => return None,
        1 => "1 request, whose caller has".to_owned(),
        count => format!("{count} requests, whose callers have"),
    };
    Some(format!(
        "Left out: {requests} had a fault or a timeout and may have asked again. A request is resubmitted only on its own."
    ))
}

pub(super) fn paused(pause: &Pause) -> String {
    let (endpoint, by) = (clip(&pause.endpoint, 255), clip(&pause.by, 200));
    format!(
        "{endpoint} is paused: by {by}, at {}.",
        to_the_second(pause.at)
    )
}

/// A scheduled message's session key.
pub(crate) fn timer_key(timer: &Timer) -> Option<&str> {
    (timer.lane != timer.message_id).then_some(&timer.lane)
}

/// A table of `things`, of which there may be none or `more`.
pub(super) fn first_of<const N: usize>(
    things: &str,
    headings: [&str; N],
    rows: impl ExactSizeIterator<Item = [String; N]>,
    more: bool,
) -> String {
    match (rows.len(), more) {
        (0, _) => format!("There are no {things}."),
        (_, false) => output::table(headings, rows),
        (_, true) => output::table(headings, rows) + "\nThere are more: raise --limit",
    }
}
