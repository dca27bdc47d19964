//! What has happened to a message, and around it.

use maud::{Markup, html};
use nimbus_core::store::{Action, Attempt, HandoffEnd, Query, Record, Store, StoreError, Summary};
use nimbus_resolver::SqlStore;

use crate::commands::console::{
    params::Params,
    target::Verb,
    view::{
        messages,
        parts::{badge, search_link, tone},
        text::{block, line, type_name},
        time::{between, moment},
    },
};

pub(super) const MOST_OF_ERROR: usize = 8000;
const MOST_STEPS: usize = 100;
/// How many messages of a conversation are shown before this one, and how many of its latest.
const AROUND: usize = 50;

enum Step<'a> {
    Attempt(&'a Attempt),
    /// With its position.
    Action(usize, &'a Action),
    HandoffEnd(&'a str, &'a HandoffEnd),
}

/// Its attempts and the operators' actions, as one list.
pub(super) fn attempts(record: &Record, edits: &[(usize, impl AsRef<[u8]>)]) -> Markup {
    let attempts = (record.attempts.iter()).map(|each| (each.started_at, Step::Attempt(each)));
    let actions = (record.actions.iter().enumerate())
        .map(|(position, each)| (each.at, Step::Action(position, each)));
    let ends = record.handoffs.iter().filter_map(|handoff| {
        let end = handoff.end.as_ref()?;
        Some((end.at, Step::HandoffEnd(&handoff.label, end)))
    });
    let mut steps = Vec::from_iter(attempts.chain(actions).chain(ends));
    steps.sort_by_key(|(time, _)| *time);
    let hidden = steps.len().saturating_sub(MOST_STEPS);
    html! {
        section.card id="history" {
            header { h2 { "Attempts and actions" } }
            @if steps.is_empty() { p.more { "No handler has finished an attempt." } } @else {
                @if hidden > 0 { p.more { "These are the latest " (MOST_STEPS) ". " code { "nb show" } " prints all." } }
                ol.timeline {
                    @for (time, step) in &steps[hidden..] {
                        @match step {
                            Step::Attempt(attempt) => (self::attempt(attempt)),
                            Step::Action(position, action) => li.busy {
                                div.grow {
                                    @if let Some((_, replaced)) = edits.iter().find(|(edit, _)| edit == position) {
                                        strong { "Edited and resubmitted" } " by " (line(&action.by, 100))
                                        details.replaced {
                                            summary { "What it replaced" }
                                            (block(replaced, MOST_OF_ERROR))
                                            a href={ (messages::url(&record.summary)) "/bytes?replaced=" (position) } { "Download" }
                                        }
                                    } @else {
                                        strong { (Verb::named(&action.kind.to_string()).map_or("Acted on", |verb| verb.past)) }
                                        " by " (line(&action.by, 100))
                                    }
                                }
                                span.dim { (moment(*time)) }
                            },
                            Step::HandoffEnd(job, end) => li.(if end.error.is_some() { "bad" } else { "good" }) {
                                div.grow {
                                    strong { "Handoff " (line(job, 200)) }
                                    @if end.error.is_some() { " failed by " } @else { " completed by " } (line(&end.by, 100))
                                    @if let Some(error) = &end.error { (block(error, MOST_OF_ERROR)) }
                                }
                                span.dim { (moment(*time)) }
                            },
                        }
                    }
                }
            }
        }
    }
}

fn attempt(attempt: &Attempt) -> Markup {
    let failed = attempt.error.is_some();
    html! {
        li.(if failed { "bad" } else { "good" }) {
            div.grow {
                strong { "Attempt " (attempt.number) }
                @if failed { " failed after " } @else { " succeeded in " }
                (between(attempt.started_at, attempt.finished_at))
                @if !attempt.succeeded.is_empty() {
                    div.dim { "Done: " span.mono { (line(&attempt.succeeded.join(", "), 500)) } }
                }
                @if let Some(error) = &attempt.error { (block(error, MOST_OF_ERROR)) }
            }
            span.dim { (moment(attempt.started_at)) }
        }
    }
}

/// Its conversation in order of arrival, or without one, the same message at every endpoint.
pub(super) async fn conversation(
    store: &SqlStore,
    message: &Summary,
) -> Result<Markup, StoreError> {
    let mut query = Query::default();
    let (title, all) = if let Some(id) = &message.conversation_id {
        query.conversation_id = Some(id.clone());
        ("Conversation", Params::of("conversation", id))
    } else {
        query.message_id = Some(message.message_id.clone());
        ("Deliveries", Params::of("id", &message.message_id))
    };
    query.limit = Some(AROUND);
    let mut found = store.find(&query).await?;
    let mut whole = found.len() < AROUND;
    if let Some(oldest) = found.last().filter(|_| !whole) {
        // The latest need not include this one.
        let adjoining = oldest.sequence <= message.sequence + 1;
        query.before = Some(oldest.sequence.min(message.sequence + 1));
        let earlier = store.find(&query).await?;
        whole = adjoining && earlier.len() < AROUND;
        found.extend(earlier);
    }
    found.reverse();
    let start = found.first().unwrap_or(message).received_at;
    Ok(html! {
        section.card id="conversation" {
            header { h2 { (title) } (search_link(&all, html! { "Open in search" })) }
            @if !whole { p.more { "It is long: these are the messages up to this one, and the latest." } }
            ol.timeline {
                @for each in &found {
                    @let current = each.sequence == message.sequence;
                    li.(tone(each.status)).current[current] id={ "c" (each.sequence) } {
                        div.grow {
                            @if current { strong { (line(&type_name(&each.message_type), 60)) } }
                            @else { (messages::link(each)) }
                            span.dim { " at " (line(&each.endpoint, 40)) }
                        }
                        (badge(each.status))
                        span.dim.offset { "+" (between(start, each.received_at)) }
                    }
                }
            }
        }
    })
}
