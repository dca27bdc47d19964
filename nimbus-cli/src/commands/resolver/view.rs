//! Records for people and for programs. Everything in them is a stranger's text.

use std::time::SystemTime;

use nimbus_core::__tooling::envelope::format_time;
use nimbus_core::store::Summary;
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

fn to_the_second(time: SystemTime) -> String {
    let text = format_time(time);
    match text.split_once('.') {
        Some((whole, _)) => format!("{whole}Z"),
        None => text,
    }
}
