//! What a message holds.

use maud::{Markup, html};
use nimbus_core::{Envelope, ReadError, store::Record};

use crate::commands::console::view::{
    json, messages,
    parts::{contract_url, shared},
    text::{block, counted, line},
    time::moment,
};

const MOST_BYTES: usize = 32 * 1024;
const MOST_HEADERS: usize = 100;
const MOST_OF_VALUE: usize = 500;

pub(super) fn body(
    record: &Record,
    envelope: Result<&Envelope, &ReadError>,
    is_edited: bool,
) -> Markup {
    let size = counted(record.bytes.len() as u64, "byte");
    html! {
        section.card id="body" {
            header {
                h2 { "Body" @if is_edited { " " span.tag.held { "edited" } } }
                a href={ (messages::url(&record.summary)) "/bytes" } { "Download (" (size) ")" }
            }
            @match envelope {
                Ok(envelope) => {
                    (json::pretty(&String::from_utf8_lossy(envelope.body())))
                    details id="envelope" {
                        summary { @if is_edited { "The whole envelope" } @else { "The envelope as it arrived" } }
                        (block(&record.bytes, MOST_BYTES))
                    }
                }
                Err(error) => {
                    p.more { "Shown as it arrived, since it is not a readable envelope: " (line(&error.to_string(), 300)) }
                    (block(&record.bytes, MOST_BYTES))
                }
            }
        }
    }
}

pub(super) fn metadata(record: &Record, envelope: Option<&Envelope>) -> Markup {
    let message = &record.summary;
    let linked = |name, value: Option<&str>| value.map(|value| shared(name, value, MOST_OF_VALUE));
    let contract = line(&message.message_type, MOST_OF_VALUE);
    let contract = contract_url(&message.message_type)
        .map(|url| html! { a href=(url) { (contract) } })
        .or_else(|| (!message.message_type.is_empty()).then_some(contract));
    let mut facts = vec![
        ("Type", contract),
        ("Message id", linked("id", Some(&message.message_id))),
        ("Session key", linked("session", message.session.as_deref())),
        (
            "Conversation",
            linked("conversation", message.conversation_id.as_deref()),
        ),
        (
            "Replica",
            message
                .owner
                .as_deref()
                .map(|owner| line(owner, MOST_OF_VALUE)),
        ),
        ("Received (UTC)", Some(moment(message.received_at))),
        ("Last changed (UTC)", Some(moment(message.updated_at))),
    ];
    if let Some(envelope) = envelope {
        let text = |value: Option<&str>| value.map(|value| line(value, MOST_OF_VALUE));
        let bases = Vec::from_iter(envelope.message_types().skip(1)).join(", ");
        let host = envelope.host().unwrap_or_default();
        facts.extend([
            ("Sent (UTC)", envelope.sent_time().map(moment)),
            ("Expires (UTC)", envelope.expiration_time().map(moment)),
            (
                "Also a",
                text(Some(&*bases).filter(|bases| !bases.is_empty())),
            ),
            ("Source", text(envelope.source_address())),
            ("Destination", text(envelope.destination_address())),
            ("Reply to", text(envelope.response_address())),
            ("Faults to", text(envelope.fault_address())),
            ("Request id", text(envelope.request_id())),
            ("Correlation id", text(envelope.correlation_id())),
            ("Initiator id", text(envelope.initiator_id())),
            ("Sending machine", text(host.machine_name.as_deref())),
            ("Sending process", text(host.process_name.as_deref())),
        ]);
    }
    html! {
        section.card id="facts" {
            header { h2 { "Details" } }
            dl { @for (name, value) in facts { @if let Some(value) = value { dt { (name) } dd { (value) } } } }
        }
        @if let Some(envelope) = envelope { (headers(envelope)) }
    }
}

fn headers(envelope: &Envelope) -> Markup {
    let headers = envelope.headers();
    html! {
        section.card id="headers" {
            header { h2 { "Headers" } }
            @if headers.is_empty() { p.more { "It has none." } } @else {
                dl {
                    @for (name, value) in headers.iter().take(MOST_HEADERS) {
                        dt { (line(name, 100)) }
                        dd { (line(&value.as_str().map_or_else(|| value.to_string(), str::to_owned), MOST_OF_VALUE)) }
                    }
                }
            }
            @if headers.len() > MOST_HEADERS {
                p.more { "The download has " (counted((headers.len() - MOST_HEADERS) as u64, "more header")) "." }
            }
        }
    }
}
