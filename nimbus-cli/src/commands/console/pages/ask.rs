//! The question before an operation that cannot be undone.

use axum::Extension;
use maud::{Markup, html};

use crate::commands::{
    console::{
        problem::Problem,
        request,
        state::Visiting,
        view::{
            messages,
            page::Page,
            parts::post,
            text::{line, type_name},
            time::due,
        },
    },
    resolver::{
        operation::{Operation, scheduled},
        view::timer_key,
    },
};

pub(crate) async fn show(Extension(visit): Visiting) -> Result<Page, Problem> {
    let (store, back) = (visit.console.store()?, visit.params.back());
    let unknown = || Problem::BadRequest("action: use forget, cancel, complete or fail".to_owned());
    let params =
        (visit.params).keeping(|name| matches!(name, "action" | "endpoint" | "id" | "pick"));
    let operation = request::operation(store, &params.with("back", back))
        .await?
        .ok_or_else(unknown)?;
    if let Some(why) = operation.refusal(store).await? {
        return Err(Problem::Refused(why, back.to_owned()));
    }
    let (action, subject, effect): (_, Markup, _) = match &operation {
        Operation::Forget(name) => (
            "Forget the endpoint",
            html! { (line(name, 255)) },
            "Its catalog, replicas and pause leave the store, until it starts again. Its messages stay, and so does its queue on the broker.",
        ),
        Operation::Cancel(id) => {
            let timer = scheduled(store, id)
                .await?
                .ok_or_else(|| Problem::stale(back))?;
            let subject = html! {
                (line(&type_name(&timer.message_type), 120)) " (" (line(timer_key(&timer).unwrap_or(id), 36)) "), due " (due(timer.due))
            };
            (
                "Cancel the message",
                subject,
                "It is never sent, and this cannot be undone.",
            )
        }
        Operation::EndHandoff(record, error) => {
            let job = record.handoffs.last().map_or("", |handoff| &handoff.label);
            let subject =
                html! { (line(job, 200)) ", for " (line(&messages::title(&record.summary), 120)) };
            match error {
                None => (
                    "Complete the handoff",
                    subject,
                    "The job counts as done, whatever it reports later, and the session goes on. This cannot be undone.",
                ),
                Some(_) => (
                    "Fail the handoff",
                    subject,
                    "The message fails and blocks its session, whatever the job reports later. It can then be resubmitted or skipped.",
                ),
            }
        }
        _ => return Err(unknown()),
    };
    let controls = html! {
        @if matches!(operation, Operation::EndHandoff(_, Some(_))) {
            label { "Why, for its history" input name="reason" required maxlength="500" autofocus; }
        }
        div.tools { a.button href=(back) { "Go back" } button.primary.danger { (action) } }
    };
    let content = html! {
        section.card.question id="question" {
            h1 { (action) "?" }
            p.name { (subject) }
            p.dim { (effect) }
            (post(&visit, back, &params, controls))
        }
    };
    Ok(Page::still(action, content))
}
